"""The OpenAI Agents SDK: agents built once, on Chat Completions, with tracing off."""

import functools
from collections.abc import AsyncIterator

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool

from benchmarks.contenders.openai_client import client
from benchmarks.contenders.questions import Questions
from benchmarks.workload import MODEL, ROLES, Job, Stream, heavy_job, look_up_invoice, system_prompt

_TEXT = "response.output_text.delta"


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


def handoffs() -> Job:
    billing = Agent(
        name="billing",
        instructions=system_prompt("billing"),
        model=_model(),
        tools=[function_tool(look_up_invoice)],
    )
    triage = Agent(
        name="triage", instructions=system_prompt("triage"), model=_model(), handoffs=[billing]
    )

    async def run(text: str) -> object:
        return (await Runner.run(triage, text)).final_output

    return run


def stream() -> Stream:
    agent = Agent(name="research", instructions=ROLES["research"], model=_model())

    async def read(text: str) -> AsyncIterator[str]:
        async for event in Runner.run_streamed(agent, text).stream_events():
            if event.type == "raw_response_event" and event.data.type == _TEXT:
                yield event.data.delta

    return read
