"""The end of links that accepts them: what an actor puts in front of its service."""

import asyncio
import time
from collections import deque
from typing import Any, Protocol

from swarms_ray.errors import PeerLost
from swarms_ray.messaging.link import Handler, Link, Peer

# Each parked exchange is a chance to reply without being polled. A few are enough.
_MOST_PARKED = 4


class Service(Protocol):
    """The plain class behind an actor."""

    async def handle(self, request: Any, peer: Peer) -> Any: ...

    async def close(self) -> None: ...


class _Accepted(Link):
    def __init__(self, handler: Handler) -> None:
        super().__init__(handler)
        self.ended = asyncio.Event()
        self._parked: deque[asyncio.Future[bytes]] = deque()

    def exchange(self, batch: bytes) -> asyncio.Future[bytes]:
        reply: asyncio.Future[bytes] = self._loop.create_future()
        self._parked.append(reply)
        self._receive(batch)
        if len(self._parked) > _MOST_PARKED:
            self._parked.popleft().set_result(self._pack())
        elif self._mailbox.frames:
            self._mailbox.schedule()
        return reply

    async def end(self) -> None:
        await asyncio.gather(*self.close("The requester is gone."), return_exceptions=True)
        while self._parked:
            self._parked.popleft().set_exception(PeerLost("The link was closed."))
        self.ended.set()

    def _flush(self) -> None:
        if self._parked and self._mailbox.frames:
            self._parked.popleft().set_result(self._pack())


class Port:
    """Holds each exchange until there is something to say, whichever request that answers.

    So a reply never waits for a slower one that arrived in the same batch.
    """

    def __init__(self, service: Service) -> None:
        self.service = service
        # An ended link stays as None, so that a late batch cannot revive it.
        self._links: dict[str, _Accepted | None] = {}
        self._last_active = time.monotonic()

    async def exchange(self, link_id: str, batch: bytes) -> bytes:
        self._last_active = time.monotonic()
        return await asyncio.shield(self._link(link_id).exchange(batch))

    async def wait_until_ended(self, link_id: str) -> None:
        await self._link(link_id).ended.wait()

    async def end(self, link_id: str) -> None:
        link, self._links[link_id] = self._links.get(link_id), None
        if link:
            await link.end()

    def idle_seconds(self) -> float:
        if any(link and link.open_calls() for link in self._links.values()):
            self._last_active = time.monotonic()
        return time.monotonic() - self._last_active

    def _link(self, link_id: str) -> _Accepted:
        if link_id not in self._links:
            self._links[link_id] = _Accepted(self.service.handle)
        if (link := self._links[link_id]) is None:
            raise PeerLost("The link was closed.")
        return link
