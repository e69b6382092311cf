"""PlannerWorkerSwarm: a planner makes subtasks, agents do them, and a judge decides when to stop."""

from swarms_ray.caller.bindings import Bindings
from swarms_ray.options import Count, Seconds, Trimmed
from swarms_ray.plans.forms import Filling, Form
from swarms_ray.plans.planner_worker import SUBTASKS, VERDICT, PlannerWorkerSwarmPlan, Timed
from swarms_ray.prompts.teams import PLAN_FORMAT, PLANNER, VERDICT_FORMAT, WORK_JUDGE
from swarms_ray.structs.answer import OutputType
from swarms_ray.structs.drawing import Sketch
from swarms_ray.structs.members import Members
from swarms_ray.structs.team import BuiltIns, Rounds, Team


class PlannerWorkerSwarm(BuiltIns, Team):
    """Agents take the subtasks in turn, and each starts once those it depends on are done."""

    agents: Members
    planner_model_name: Trimmed | None = None
    judge_model_name: Trimmed | None = None
    max_loops: Rounds = 1
    max_workers: Count | None = None
    task_timeout: Seconds | None = None
    output_type: OutputType | None = "dict-all-except-first"

    def _build_plan(self, bindings: Bindings) -> PlannerWorkerSwarmPlan:
        def filling(name: str, prompt: str, model: str | None, form: Form, how: str) -> Filling:
            member = bindings.plan_of(self.decider(name, prompt, model))
            return Filling(name=name, member=member, form=form, instruction=how)

        return PlannerWorkerSwarmPlan(
            name=self.name,
            planner=filling("Planner", PLANNER, self.planner_model_name, SUBTASKS, PLAN_FORMAT),
            workers=tuple(
                Timed(name=label, member=bindings.plan_of(agent), seconds=self.task_timeout)
                for label, agent in zip(self.enough(self.agents), self.agents, strict=True)
            ),
            judge=filling("Judge", WORK_JUDGE, self.judge_model_name, VERDICT, VERDICT_FORMAT),
            loops=self.max_loops,
            at_once=self.max_workers,
        )

    def sketch(self) -> Sketch:
        sketch = Sketch()
        planner, judge = sketch.add("Planner"), sketch.add("Judge")
        for label, agent in zip(self.enough(self.agents), self.agents, strict=True):
            sketch.chain(planner, sketch.add(label, agent), judge)
        sketch.repeat(judge, planner, self.max_loops)
        return sketch
