"""Reaches actors by name, and starts the ones that are not there."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from swarms_ray.fingerprint import digest
from swarms_ray.messaging.dialer import Dialer, ExchangeLine, Line
from swarms_ray.messaging.network import Address, Network
from swarms_ray.messaging.sockets import SocketLine
from swarms_ray.version import __version__

# Releases never share actors, so their messages need not be compatible.
NAMESPACE = f"swarms-ray-{__version__}"

# A link keeps a few calls parked, and that is all that this has to allow for.
_MOST_PARKED_CALLS = 10_000
_HANG_UP_SECONDS = 5


class Site(NamedTuple):
    """What every actor must know of its runtime. Without `idle_seconds`, actors end with Ray."""

    cpus: int
    is_shared: bool
    idle_seconds: float | None
    uses_sockets: bool


class RayNetwork(Network):
    def __init__(self, site: Site, *, owns_actors: bool = False) -> None:
        super().__init__(site.cpus, site.is_shared)
        self._site = site
        self._owns_actors = owns_actors

    async def _open(self, address: Address, dialer: Dialer) -> Line:
        actor = await asyncio.to_thread(self._find_or_start, address)
        link_id = secrets.token_hex(8)

        async def end_calls() -> None:
            with suppress(ray.exceptions.RayError, TimeoutError):
                async with asyncio.timeout(_HANG_UP_SECONDS):
                    await actor.hang_up.remote(link_id, self._owns_actors and dialer.hung_up)

        node = ray.get_runtime_context().get_node_id() if self._site.uses_sockets else None
        if invitation := await actor.invite.remote(link_id, node):
            line = SocketLine(dialer, end_calls)
            await line.accept(invitation)
            return line
        return _RayLine(dialer, actor, link_id, end_calls)

    def _find_or_start(self, address: Address) -> Any:
        from swarms_ray_actors.actors import ACTORS

        name = f"{address.role}-{address.slot}"
        placement: Any = "SPREAD"
        if address.role in ("coordinator", "engine"):
            # These open files of the caller's: the journal, and a model's weights.
            node = ray.get_runtime_context().get_node_id()
            name = f"{address.role}-{digest(node, address.slot)[:8]}"
            placement = NodeAffinitySchedulingStrategy(node, soft=False)
        return (
            ACTORS[address.role]
            .options(
                name=name,
                namespace=NAMESPACE,
                lifetime="detached",
                get_if_exists=True,
                num_cpus=0,
                scheduling_strategy=placement,
                max_concurrency=_MOST_PARKED_CALLS,
                enable_task_events=False,
            )
            .remote(address, self._site)
        )


class _RayLine(ExchangeLine):
    def __init__(
        self, dialer: Dialer, actor: Any, link_id: str, end_calls: Callable[[], Awaitable[None]]
    ) -> None:
        super().__init__(dialer)
        self._actor = actor
        self._id = link_id
        self._end_calls = end_calls
        self._held = actor.hold.remote(link_id)
        self._watched = actor.watch.remote(link_id, [self._held])

    async def hang_up(self) -> None:
        await self._end_calls()

    def _exchange(self, batch: bytes) -> asyncio.Future[bytes]:
        return asyncio.wrap_future(self._actor.exchange.remote(self._id, batch).future())
