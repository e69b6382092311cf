"""AutoGen AgentChat: one model client, and agents called directly, without a team's runtime."""

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient

from benchmarks.contenders.openai_client import http_client
from benchmarks.contenders.questions import Questions
from benchmarks.workload import MODEL, ROLES, Job, heavy_job


def heavy() -> Job:
    model = OpenAIChatCompletionClient(model=MODEL, http_client=http_client())

    async def ask(role: str, text: str) -> object:
        # An AssistantAgent keeps its history, so concurrent runs cannot share one.
        agent = AssistantAgent(
            role,
            model,
            system_message=ROLES[role],
            output_content_type=Questions if role == "plan" else None,
        )
        return (await agent.run(task=text)).messages[-1].content

    return heavy_job(ask)
