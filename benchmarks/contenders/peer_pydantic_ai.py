"""Pydantic AI: agents built once, with native structured output and no instrumentation."""

from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.contenders.openai_client import client
from benchmarks.contenders.questions import Questions
from benchmarks.workload import MODEL, ROLES, Job, heavy_job


def heavy() -> Job:
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=client()))
    agents = {
        role: Agent(
            model,
            name=role,
            instructions=prompt,
            output_type=NativeOutput(Questions) if role == "plan" else str,
        )
        for role, prompt in ROLES.items()
    }

    async def ask(role: str, text: str) -> object:
        return (await agents[role].run(text)).output

    return heavy_job(ask)
