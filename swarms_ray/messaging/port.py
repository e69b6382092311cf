"""The end of links that accepts them: what an actor puts in front of its service."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from swarms_ray.errors import PeerLost
from swarms_ray.messaging.link import Handler, Link, Peer
from swarms_ray.messaging.mailbox import Pacing
from swarms_ray.messaging.sockets import BatchSocket, Invitation, invite

# Each parked exchange is a chance to reply without being polled. A few are enough.
_MOST_PARKED = 4


class Service:
    """The plain class behind an actor."""

    async def handle(self, request: Any, peer: Peer) -> Any:
        raise NotImplementedError

    async def close(self) -> None:
        """Let go of connections and files."""

    def report(self) -> dict[str, Any]:
        """What `swarms-ray status` shows of it."""
        return {}


class _Accepted(Link):
    def __init__(self, handler: Handler) -> None:
        super().__init__(handler)
        self.ended = asyncio.Event()

    async def end(self) -> None:
        await asyncio.gather(*self.close("The requester is gone."), return_exceptions=True)
        self.ended.set()


class _OverExchanges(_Accepted):
    """Holds each exchange until there is something to say, whichever request that answers.

    So a reply never waits for a slower one that arrived in the same batch.
    """

    def __init__(self, handler: Handler) -> None:
        super().__init__(handler)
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
        await super().end()
        while self._parked:
            self._parked.popleft().set_exception(PeerLost("The link was closed."))

    def _flush(self) -> None:
        if self._parked and self._mailbox.frames:
            self._parked.popleft().set_result(self._pack())


class _OverSocket(_Accepted):
    def __init__(self, handler: Handler, on_lost: Callable[[], None]) -> None:
        super().__init__(handler)
        self.socket = BatchSocket(self._deliver, on_lost)
        self._mailbox.pacing = Pacing.SOCKET

    def _deliver(self, batch: memoryview) -> None:
        if not self.closed:
            self._receive(batch)

    def _flush(self) -> None:
        if self._mailbox.frames:
            self.socket.send(self._pack())


class Port:
    def __init__(self, service: Service) -> None:
        self.service = service
        # An ended link over exchanges stays as None, so that a late batch cannot revive it.
        self._links: dict[str, _Accepted | None] = {}
        self._ending: set[asyncio.Task[None]] = set()
        self._last_active = time.monotonic()

    async def invite(self, link_id: str) -> Invitation:
        """Offer a dialer on this node a socket, in place of exchanges."""
        self._last_active = time.monotonic()
        return await invite(lambda: self.accept_socket(link_id))

    def accept_socket(self, link_id: str) -> BatchSocket:
        def on_lost() -> None:
            self._ending.add(ending := asyncio.create_task(self.end(link_id)))
            ending.add_done_callback(self._ending.discard)

        link = self._links[link_id] = _OverSocket(self._handle, on_lost)
        return link.socket

    async def exchange(self, link_id: str, batch: bytes) -> bytes:
        return await asyncio.shield(self._link(link_id).exchange(batch))

    async def wait_until_ended(self, link_id: str) -> None:
        await self._link(link_id).ended.wait()

    async def end(self, link_id: str) -> None:
        link, self._links[link_id] = self._links.get(link_id), None
        if isinstance(link, _OverSocket):
            del self._links[link_id]
        if link:
            await link.end()

    def open_calls(self) -> int:
        return sum(link.open_calls() for link in self._links.values() if link)

    def idle_seconds(self) -> float:
        if self.open_calls():
            self._last_active = time.monotonic()
        return time.monotonic() - self._last_active

    def _handle(self, request: Any, peer: Peer) -> Awaitable[Any]:
        self._last_active = time.monotonic()
        return self.service.handle(request, peer)

    def _link(self, link_id: str) -> _OverExchanges:
        if link_id not in self._links:
            self._links[link_id] = _OverExchanges(self._handle)
        if not isinstance(link := self._links[link_id], _OverExchanges):
            raise PeerLost("The link was closed.")
        return link
