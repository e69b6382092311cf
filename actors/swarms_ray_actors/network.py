"""Reaches actors by name, and starts the ones that are not there."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from swarms_ray.fingerprint import digest
from swarms_ray.messaging.dialer import Line
from swarms_ray.messaging.network import Address, Network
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


class RayNetwork(Network):
    def __init__(self, site: Site, *, owns_actors: bool = False) -> None:
        super().__init__(site.cpus, site.is_shared)
        self._site = site
        self._owns_actors = owns_actors

    async def _open(self, address: Address) -> Line:
        actor = await asyncio.to_thread(self._find_or_start, address)
        return _RayLine(actor, self._owns_actors)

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


class _RayLine:
    def __init__(self, actor: Any, owns_actor: bool) -> None:
        self._actor = actor
        self._owns_actor = owns_actor
        self._id = secrets.token_hex(8)
        self._exchange = actor.exchange
        self._held = actor.hold.remote(self._id)
        self._watched = actor.watch.remote(self._id, [self._held])

    def exchange(self, batch: bytes) -> asyncio.Future[bytes]:
        return asyncio.wrap_future(self._exchange.remote(self._id, batch).future())

    async def hang_up(self) -> None:
        with suppress(ray.exceptions.RayError, TimeoutError):
            async with asyncio.timeout(_HANG_UP_SECONDS):
                await self._actor.hang_up.remote(self._id, self._owns_actor)
