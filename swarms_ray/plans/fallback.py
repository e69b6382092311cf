"""SwarmRouter with `fallback_swarms`: each swarm in turn, until one answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from swarms_ray.engine.plan import Outcome, Plan, Task
from swarms_ray.errors import SwarmError, SwarmRouterRunError
from swarms_ray.plans.hierarchy import may_go_around

if TYPE_CHECKING:
    from swarms_ray.engine.coordinator.run import Run


class SwarmRouterPlan(Plan, frozen=True, kw_only=True, cache_hash=True):
    types: tuple[str, ...]
    swarms: tuple[Plan, ...]

    async def play(self, run: Run, task: Task) -> Outcome:
        failures: list[dict[str, str]] = []
        for swarm_type, swarm in zip(self.types, self.swarms, strict=True):
            try:
                outcome = await run.ask(swarm_type, swarm, task)
            except SwarmError as error:
                if not may_go_around(error):
                    raise
                failures.append({"agent": swarm_type, "error": str(error)})
            else:
                outcome.failures = failures + outcome.failures
                return outcome
        reasons = " ".join(f"{each['agent']}: {each['error']}" for each in failures)
        raise SwarmRouterRunError(f"Every swarm of {self.name} failed. {reasons}")
