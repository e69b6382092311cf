"""The OpenAI Agents SDK: agents built once, on Chat Completions, with tracing off."""

import functools

from agents import Agent, OpenAIChatCompletionsModel, Runner

from benchmarks.contenders.openai_client import client
from benchmarks.contenders.questions import Questions
from benchmarks.workload import MODEL, ROLES, Job, heavy_job


@functools.cache
def _model() -> OpenAIChatCompletionsModel:
    return OpenAIChatCompletionsModel(MODEL, client())


def heavy() -> Job:
    agents = {
        role: Agent(
            name=role,
            instructions=prompt,
            model=_model(),
            output_type=Questions if role == "plan" else None,
        )
        for role, prompt in ROLES.items()
    }

    async def ask(role: str, text: str) -> object:
        return (await Runner.run(agents[role], text)).final_output

    return heavy_job(ask)
