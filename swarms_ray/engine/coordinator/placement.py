"""Decides which actor holds which agent."""

from swarms_ray.engine.plan import Plan
from swarms_ray.engine.spec import AgentSpec
from swarms_ray.messaging.link import Link
from swarms_ray.messaging.network import Address, Network
from swarms_ray.models.remote import first_address

# An actor is a process of about 60 MB, and more of them than cores adds no speed. Eight still
# gives each agent of an ordinary swarm its own on a laptop.
SMALLEST_ACTOR_BUDGET = 8
_MOST_AGENTS_REMEMBERED = 4096


class Placement:
    """An agent gets an actor of its own while the budget lasts.

    After that it takes over the actor that has been idle longest, or shares the least busy one.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._actor_of: dict[int, Address] = {}
        # Least recently used first.
        self._agents_of: dict[Address, list[int]] = {}
        self._prepared: Plan | None = None

    def link(self, spec: AgentSpec) -> Link:
        agent = _identity(spec)
        address = self._actor_of.get(agent) or self._place(agent)
        self._agents_of[address] = self._agents_of.pop(address)
        return self._network.link(address)

    def prepare(self, plan: Plan) -> None:
        """Start a plan's actors now, while its first model call is under way."""
        if plan == self._prepared:
            return
        self._prepared = plan
        for spec in plan.walk():
            if isinstance(spec, AgentSpec):
                if self._has_room():
                    self.link(spec)
                if spec.route.transport in ("litellm", "embedded"):
                    self._network.link(first_address(spec.route))

    def _has_room(self) -> bool:
        return len(self._agents_of) < max(SMALLEST_ACTOR_BUDGET, self._network.cpus)

    def _place(self, agent: int) -> Address:
        if self._has_room():
            address = Address("agent", len(self._agents_of))
        else:
            address = min(self._agents_of, key=self._network.open_calls)
        agents = self._agents_of.setdefault(address, [])
        if not self._network.open_calls(address) or len(agents) >= _MOST_AGENTS_REMEMBERED:
            while agents:
                del self._actor_of[agents.pop()]
        agents.append(agent)
        self._actor_of[agent] = address
        return address


def _identity(spec: AgentSpec) -> int:
    return hash((spec.name, spec.instructions, spec.instructions_source, spec.route.model))
