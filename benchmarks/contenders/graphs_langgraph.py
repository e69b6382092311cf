"""LangGraph: each shape as one compiled graph, with no checkpointer."""

import operator
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Annotated, Any, TypedDict

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

from benchmarks import graphs
from benchmarks.contenders.openai_client import http_client
from benchmarks.workload import MODEL, Job, system_prompt


class State(TypedDict, total=False):
    task: str
    answers: Annotated[dict[str, Any], operator.or_]


@cache
def _model() -> ChatOpenAI:
    return ChatOpenAI(model=MODEL, http_async_client=http_client())


def _node(name: str, shape: graphs.Shape) -> Callable[[State], Awaitable[State]]:
    system = SystemMessage(system_prompt(name))

    async def answer(state: State) -> State:
        heard = (HumanMessage(f"{each}: {state['answers'][each]}") for each in shape.after[name])
        messages: list[BaseMessage] = [system, HumanMessage(state["task"]), *heard]
        for _ in range(shape.repeats.get(name, 1)):
            reply = await _model().ainvoke(messages)
            messages = [*messages, reply, HumanMessage("Improve your answer.")]
        return {"answers": {name: reply.content}}

    return answer


def _job(shape: graphs.Shape) -> Job:
    builder = StateGraph(State)
    for name, sources in shape.after.items():
        builder.add_node(name, _node(name, shape))
        builder.add_edge(sources if len(sources) > 1 else (sources or [START])[0], name)
    graph = builder.compile()

    async def run(text: str) -> object:
        return (await graph.ainvoke({"task": text}))["answers"][shape.last]

    return run


chain = partial(_job, graphs.CHAIN)
fan_out = partial(_job, graphs.FAN_OUT)
layered = partial(_job, graphs.LAYERED)
uneven = partial(_job, graphs.UNEVEN)
