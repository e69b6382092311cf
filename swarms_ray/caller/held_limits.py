"""Keeps this process's limits in force at the limiter, for as long as the process lives."""

import asyncio
from contextlib import suppress

from swarms_ray.errors import PeerLost
from swarms_ray.limits.protocol import LIMITER, HoldLimits, Quota
from swarms_ray.messaging.network import Network


class HeldLimits:
    def __init__(self) -> None:
        self.quotas: dict[str, Quota] = {}
        self._held: tuple[Network | None, dict[str, Quota]] = None, {}
        self._holding: asyncio.Task[None] | None = None
        self._in_force = asyncio.Event()

    async def hold(self, network: Network) -> None:
        """Return once `quotas` apply. Earlier ones are dropped only then, so there is no gap."""
        if not (self.quotas or self._holding):
            return
        if self._held == (network, self.quotas):
            await self._in_force.wait()
            return
        earlier, self._held = self._holding, (network, self.quotas)
        self._in_force = in_force = asyncio.Event()
        self._holding = asyncio.create_task(
            _stay(network, HoldLimits(self.quotas), in_force, earlier)
        )
        await in_force.wait()

    def drop(self) -> None:
        if self._holding:
            self._holding.cancel()
        self._holding, self._held = None, (None, {})


async def _stay(
    network: Network,
    request: HoldLimits,
    in_force: asyncio.Event,
    earlier: asyncio.Task[None] | None,
) -> None:
    def take_over(note: None = None) -> None:
        in_force.set()
        if earlier:
            earlier.cancel()

    try:
        while True:
            link = network.link(LIMITER)
            with suppress(PeerLost):
                await link.call(request, on_note=take_over)
            if link.hung_up:
                return
    finally:
        take_over()
