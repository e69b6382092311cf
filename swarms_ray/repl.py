"""OpenAI Swarm's demo loop. `swarms-ray chat` does the same with sessions and approvals."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from swarms_ray.display.terminal import write
from swarms_ray.structs.agent import Agent
from swarms_ray.structs.swarm import Response, Swarm


def run_demo_loop(
    starting_agent: Agent,
    context_variables: Mapping[str, Any] | None = None,
    stream: bool = False,
    debug: bool = False,
) -> None:
    """Chat in the terminal, carrying the history, the agent and the variables, until EOF or Ctrl-C."""
    swarm, agent, history = Swarm(), starting_agent, []
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if not (text := input("User: ")).strip():
                continue
            history.append({"role": "user", "content": text})
            reply: Any = swarm.run(agent, history, context_variables, stream=stream, debug=debug)
            response = _print_chunks(reply) if stream else _print_messages(reply)
            for waiting in response.interruptions:
                write(f"{waiting.tool} needs approval, so it did not run. Try `swarms-ray chat`.")
            history += response.messages
            agent, context_variables = response.agent or agent, response.context_variables
    write("")


def _print_messages(response: Response) -> Response:
    for message in response.messages:
        if message["role"] == "assistant":
            if message["content"]:
                write(f"{message['sender']}: {message['content']}")
            _print_calls(message["sender"], message["tool_calls"])
    return response


def _print_chunks(chunks: Iterable[dict[str, Any]]) -> Response:
    sender, line_is_open = "", False
    for chunk in chunks:
        sender = chunk.get("sender", sender)
        if content := chunk.get("content"):
            write(content if line_is_open else f"{sender}: {content}", end="")
        elif line_is_open:
            write("")
        line_is_open = bool(content)
        _print_calls(sender, chunk.get("tool_calls"))
    response: Response = chunk["response"]
    return response


def _print_calls(sender: str, calls: list[dict[str, Any]] | None) -> None:
    for call in calls or ():
        write(f"{sender}: {call['function']['name']}({call['function']['arguments']})")
