"""`@plan`: an ordinary async function as a structure."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, overload

from pydantic import AfterValidator, Field

from swarms_ray.agents.describe import function_name
from swarms_ray.agents.finding import neighbours
from swarms_ray.agents.settings import AgentSettings
from swarms_ray.caller.bindings import Bindings
from swarms_ray.caller.directing import RemoteRun
from swarms_ray.engine.plan import Outcome, Task
from swarms_ray.errors import ConfigError
from swarms_ray.options import Name
from swarms_ray.plans.own import UsersPlan
from swarms_ray.structs.drawing import Sketch
from swarms_ray.structs.members import Members, description_of
from swarms_ray.structs.plan_run import PlanRun as PlanRun
from swarms_ray.structs.structure import Structure

PlanFunction = Callable[[PlanRun, str], Awaitable[Any]]


def _a_plan(function: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        try:
            inspect.signature(function).bind("run", "task")
        except TypeError:
            pass
        else:
            return function
    raise ConfigError("A plan is an async function of two arguments: async def name(run, task).")


class OwnPlan(Structure):
    """The function runs in this process, and its steps run in the actors.

    It may ask anyone. Those listed in `agents` are also checked before it starts.
    """

    function: Annotated[Any, AfterValidator(_a_plan)]
    name: Name = Field(default_factory=lambda given: function_name(given.get("function")))
    description: str = Field(default_factory=lambda given: description_of(given.get("function")))
    agents: Members = Field(default_factory=list)

    def __init__(self, /, *values: Any, **settings: Any) -> None:
        super().__init__(*values, **settings)

    def _build_plan(self, bindings: Bindings) -> UsersPlan:
        for member in self.agents:
            bindings.plan_of(member)
        # A run sends events only if someone listens from its start, as an agent that prints does.
        for agent in self._named_agents():
            bindings.ref_of(agent)

        async def direct(remote: RemoteRun, task: Task) -> Outcome:
            return await PlanRun(remote, bindings, task).play(self.name, self.function)

        return UsersPlan(name=self.name, director=bindings.add_director(direct))

    def present(self, outcome: Outcome, run_id: str, bindings: Bindings) -> Any:
        result = super().present(outcome, run_id, bindings)
        if outcome.value is not None and not self.output_type:
            result.output = outcome.value
        return result

    def sketch(self) -> Sketch:
        return Sketch.around(self.name, self.agents or self._named_agents())

    def _named_agents(self) -> list[AgentSettings]:
        named = neighbours(self.function)
        return list(dict.fromkeys(each for each in named if isinstance(each, AgentSettings)))


@overload
def plan(function: PlanFunction, /, **settings: Any) -> OwnPlan: ...
@overload
def plan(**settings: Any) -> Callable[[PlanFunction], OwnPlan]: ...
def plan(function: PlanFunction | None = None, /, **settings: Any) -> Any:
    """Turn `async def name(run, task)` into a structure, as `@plan` or `@plan(name=…)`."""
    if function is None:
        return lambda function: OwnPlan(function=function, **settings)
    return OwnPlan(function=function, **settings)
