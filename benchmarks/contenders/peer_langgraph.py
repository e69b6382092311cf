"""LangGraph: one compiled graph, with no checkpointer."""

import operator
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypedDict

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

from benchmarks.contenders.openai_client import http_client
from benchmarks.contenders.questions import Questions
from benchmarks.workload import MODEL, ROLES, WORKERS, Job, synthesis_prompt, worker_prompt


class State(TypedDict, total=False):
    task: str
    questions: Questions
    answers: Annotated[dict[str, Any], operator.or_]
    result: Any


def _messages(role: str, text: str) -> list[BaseMessage]:
    return [SystemMessage(ROLES[role]), HumanMessage(text)]


def heavy() -> Job:
    model = ChatOpenAI(model=MODEL, http_async_client=http_client())
    planner = model.with_structured_output(Questions, method="json_schema")

    async def plan(state: State) -> State:
        return {"questions": await planner.ainvoke(_messages("plan", state["task"]))}

    def worker(role: str) -> Callable[[State], Awaitable[State]]:
        async def work(state: State) -> State:
            text = worker_prompt(state["task"], getattr(state["questions"], f"{role}_question"))
            return {"answers": {role: (await model.ainvoke(_messages(role, text))).content}}

        return work

    async def synthesis(state: State) -> State:
        text = synthesis_prompt(state["task"], state["answers"])
        return {"result": (await model.ainvoke(_messages("synthesis", text))).content}

    builder = StateGraph(State).add_node(plan).add_node(synthesis).add_edge(START, "plan")
    for role in WORKERS:
        builder.add_node(role, worker(role)).add_edge("plan", role)
    graph = builder.add_edge(list(WORKERS), "synthesis").compile()

    async def run(text: str) -> object:
        return (await graph.ainvoke({"task": text}))["result"]

    return run
