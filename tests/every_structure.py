"""One factory for each kind of structure. All of them work against an unscripted ModelServer.

A factory takes `tools` for its first working agent. Its result has `run_id`, `usage` and `messages`.
"""

import asyncio
from functools import partial

import swarms_ray
from swarms_ray import Agent, GraphWorkflow, HeavySwarm, SwarmRouter, plan
from swarms_ray.structs.ma_blocks import Aggregate


def team(tools=(), names="abc"):
    first, *others = names
    return [
        Agent(name=first, instructions=f"You are {first}.", tools=list(tools)),
        *(Agent(name=name, instructions=f"You are {name}.") for name in others),
    ]


def of_agents(kind, tools=(), **settings):
    return getattr(swarms_ray, kind)(agents=team(tools), output_type=None, **settings)


def heavy(tools=()):
    swarm = HeavySwarm()
    swarm.agents["research"].tools = list(tools)
    return swarm


def council_as_a_judge(tools=()):
    return swarms_ray.CouncilAsAJudge(output_type=None)


def graph(tools=()):
    edges = [("a", ["b", "c"]), (["b", "c"], "d")]
    return GraphWorkflow(agents=team(tools, "abcd"), edges=edges)


def own_plan(tools=()):
    writer, *critics = team(tools)

    @plan
    async def review(run, task):
        draft = await run.ask(writer, task)
        notes = await asyncio.gather(*(run.ask(each, f"{task}\n{draft}") for each in critics))
        return await run.ask(critics[0], "\n".join([task, *notes]))

    return review


def nested(tools=()):
    both = swarms_ray.ConcurrentWorkflow(agents=[own_plan(tools), *team(names="x")])
    return swarms_ray.SequentialWorkflow(agents=[both, *team(names="y")], output_type=None)


def aggregate(tools=()):
    return Aggregate(workers=team(tools))


def router(tools=()):
    return SwarmRouter(agents=team(tools), fallback_swarms=["RoundRobin"], output_type=None)


EVERY_STRUCTURE = {
    **{
        kind: partial(of_agents, kind, **settings)
        for kind, settings in {
            "SequentialWorkflow": {},
            "ConcurrentWorkflow": {"max_loops": 2},
            "AgentRearrange": {"flow": "a -> b, c -> b"},
            "MixtureOfAgents": {"layers": 2},
            "MajorityVoting": {},
            "GroupChat": {"max_loops": 3},
            "HierarchicalSwarm": {"max_loops": 2},
            "MultiAgentRouter": {},
            "RoundRobinSwarm": {"max_loops": 2},
            "DebateWithJudge": {"max_loops": 2},
            "LLMCouncil": {},
            "PlannerWorkerSwarm": {},
        }.items()
    },
    "CouncilAsAJudge": council_as_a_judge,
    "GraphWorkflow": graph,
    "HeavySwarm": heavy,
    "SwarmRouter": router,
    "Aggregate": aggregate,
    "own_plan": own_plan,
    "nested": nested,
}
# Its judges are all built in, so it has no agent that could be given a tool.
WITHOUT_TOOLS = {"CouncilAsAJudge"}
