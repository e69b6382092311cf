"""Chat requests written out by hand, for the contenders that use no agent library."""

from collections.abc import Awaitable, Callable
from typing import Any

from benchmarks.contenders.questions import Questions
from benchmarks.workload import MODEL, ROLES, Job, heavy_job

_FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "Questions", "strict": True, "schema": Questions.model_json_schema()},
}


def request(role: str, text: str, **options: object) -> dict[str, Any]:
    messages = [{"role": "system", "content": ROLES[role]}, {"role": "user", "content": text}]
    return {"model": MODEL, "messages": messages, **options}


def heavy_over(complete: Callable[[dict[str, Any]], Awaitable[str]]) -> Job:
    async def ask(role: str, text: str) -> object:
        if role != "plan":
            return await complete(request(role, text))
        plan = await complete(request(role, text, response_format=_FORMAT))
        return Questions.model_validate_json(plan)

    return heavy_job(ask)
