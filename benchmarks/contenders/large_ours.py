"""One agent of ours, on large inputs."""

from benchmarks.large import IMAGE, LONG_PROMPT, TOOLS
from benchmarks.workload import ROLES, Job
from swarms_ray import Agent


def long_prompt() -> Job:
    agent = Agent(instructions=ROLES["research"])
    return lambda text: agent.arun(text + LONG_PROMPT)


def image() -> Job:
    agent = Agent(instructions=ROLES["research"])
    return lambda text: agent.arun(text, IMAGE)


def many_tools() -> Job:
    return Agent(instructions=ROLES["research"], tools=TOOLS).arun
