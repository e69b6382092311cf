"""The transports that live in other actors: litellm gateways and embedded engines."""

import asyncio
import time
from weakref import WeakSet

from swarms_ray.errors import PeerLost
from swarms_ray.messaging.link import Link, Ping
from swarms_ray.messaging.network import Address, Network
from swarms_ray.models.call import Completion, ModelCall, OnText
from swarms_ray.models.route import Route

# The note by which a gateway says that it is short of CPU. Every other note is text.
OVERLOADED = None

_CALM_SECONDS_BEFORE_SHRINKING = 60


def first_address(route: Route) -> Address:
    if route.transport == "embedded":
        return Address("engine", route.target)
    return Address("gateway", 0)


class RemoteTransport:
    """Uses one gateway, and adds more, up to one for each CPU, while they report overload."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._gateways = [Address("gateway", 0)]
        self._answering: WeakSet[Link] = WeakSet()
        self._growing: asyncio.Task[None] | None = None
        self._changed_at = 0.0

    def is_ready(self, route: Route) -> bool:
        return self._network.link(first_address(route)) in self._answering

    async def wait_until_ready(self, route: Route) -> None:
        link = self._network.link(first_address(route))
        await link.call(Ping())
        self._answering.add(link)

    async def complete(self, call: ModelCall, on_text: OnText) -> Completion:
        def on_note(note: str | None) -> None:
            if note is OVERLOADED:
                self._on_overload()
            else:
                on_text(note)

        embedded = call.route.transport == "embedded"
        address = first_address(call.route) if embedded else self._least_busy_gateway()
        try:
            return await self._network.link(address).call(call, on_note=on_note)
        except PeerLost:
            if address in self._gateways[1:]:
                del self._gateways[self._gateways.index(address) :]
            raise

    def _least_busy_gateway(self) -> Address:
        calm_for = time.monotonic() - self._changed_at
        if len(self._gateways) > 1 and calm_for > _CALM_SECONDS_BEFORE_SHRINKING:
            self._gateways.pop()
            self._changed_at = time.monotonic()
        return min(self._gateways, key=self._network.open_calls)

    def _on_overload(self) -> None:
        self._changed_at = time.monotonic()
        if len(self._gateways) < self._network.cpus and (not self._growing or self._growing.done()):
            self._growing = asyncio.create_task(self._grow())

    async def _grow(self) -> None:
        # It gets calls only once it has imported litellm.
        address = Address("gateway", len(self._gateways))
        try:
            await self._network.link(address).call(Ping())
        except PeerLost:
            return
        if address.slot == len(self._gateways):
            self._gateways.append(address)
