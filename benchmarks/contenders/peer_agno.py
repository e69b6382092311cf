"""Agno: agents built once, with no database and no telemetry."""

from agno.agent import Agent
from agno.models.openai import OpenAIChat

from benchmarks.contenders.openai_client import client
from benchmarks.contenders.questions import Questions
from benchmarks.workload import MODEL, ROLES, Job, heavy_job


def heavy() -> Job:
    model = OpenAIChat(id=MODEL, async_client=client())
    agents = {
        role: Agent(
            name=role,
            model=model,
            system_message=prompt,
            output_schema=Questions if role == "plan" else None,
            telemetry=False,
        )
        for role, prompt in ROLES.items()
    }

    async def ask(role: str, text: str) -> object:
        return (await agents[role].arun(text)).content

    return heavy_job(ask)
