"""The OpenAI Responses API."""

import time
from collections.abc import Iterator
from itertools import groupby

from aiohttp import web

from swarms_ray.testing.dialects import chat, common
from swarms_ray.testing.dialects.common import Event
from swarms_ray.testing.script import Json, Reply, Request, text_of

PATH = "/v1/responses"
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}

error = chat.error


def parse(http: web.Request, body: Json) -> Request:
    items = body.get("input") or []
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    messages: list[Json] = []
    if body.get("instructions"):
        messages.append({"role": "system", "content": body["instructions"]})
    # One assistant turn arrives as several items: its text, then each of its calls.
    spoken = (item for item in items if item.get("type") != "reasoning")
    for role, group in groupby(spoken, _role):
        turns = [_pieces(item) for item in group]
        if role == "assistant":
            turns = [[piece for turn in turns for piece in turn]]
        for turn in turns:
            messages += common.chat_messages(role, turn)
    return Request(
        dialect="responses",
        body=body,
        headers=http.headers,
        api_key=common.bearer_key(http),
        model=body["model"],
        stream=bool(body.get("stream")),
        messages=messages,
        tools=[tool.get("name", tool["type"]) for tool in body.get("tools") or ()],
        schema=((body.get("text") or {}).get("format") or {}).get("schema"),
    )


def _role(item: Json) -> str:
    return "assistant" if item.get("type") == "function_call" else str(item.get("role", "tool"))


def _pieces(item: Json) -> list[Json]:
    if item.get("type") == "function_call":
        return [common.chat_call(item["call_id"], item["name"], item["arguments"])]
    if item.get("type") == "function_call_output":
        return [common.chat_result(item["call_id"], text_of(item["output"]))]
    if isinstance(item["content"], str):
        return [common.text_part(item["content"])]
    return [
        common.image_part(part["image_url"]) if "image_url" in part else part
        for part in item["content"]
    ]


def whole(reply: Reply, request: Request) -> Json:
    output: list[Json] = []
    if reply.reasoning is not None:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        output.append({"type": "reasoning", "id": common.new_id("rs"), "summary": summary})
    if reply.text is not None or not reply.calls:
        content = [{"type": "output_text", "text": reply.text or "", "annotations": []}]
        message = {"type": "message", "id": common.new_id("msg"), "role": "assistant"}
        output.append(message | {"status": "completed", "content": content})
    output += [
        {
            "type": "function_call",
            "id": common.new_id("fc"),
            "status": "completed",
            "call_id": common.call_id(call),
            "name": call.name,
            "arguments": common.arguments_text(call),
        }
        for call in reply.calls
    ]
    incomplete = _INCOMPLETE.get(common.finish_reason(reply))
    return {
        "id": common.new_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": request.model,
        "status": "incomplete" if incomplete else "completed",
        "incomplete_details": {"reason": incomplete} if incomplete else None,
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": request.body.get("tools") or [],
        "usage": {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def events(reply: Reply, request: Request) -> Iterator[Event]:
    for number, (kind, fields, suffix) in enumerate(_bare_events(whole(reply, request))):
        assert isinstance(fields, dict)
        name = f"response.{suffix}"
        yield Event(kind, {"type": name, "sequence_number": number, **fields}, name)


def _bare_events(response: Json) -> Iterator[Event]:
    opening: Json = {
        "status": "in_progress",
        "output": [],
        "usage": None,
        "incomplete_details": None,
    }
    yield Event("frame", {"response": response | opening}, "created")
    for index, item in enumerate(response["output"]):
        blanks: Json = {"summary": [], "content": [], "arguments": "", "status": "in_progress"}
        blank = {key: blanks.get(key, value) for key, value in item.items()}
        yield Event("frame", {"output_index": index, "item": blank}, "output_item.added")
        yield from _item_events(item, {"output_index": index, "item_id": item["id"]})
        yield Event("frame", {"output_index": index, "item": item}, "output_item.done")
    yield Event("end", {"response": response}, response["status"])


def _item_events(item: Json, place: Json) -> Iterator[Event]:
    if item["type"] == "function_call":
        for half in common.halves(item["arguments"]):
            yield Event("fragment", place | {"delta": half}, "function_call_arguments.delta")
        call = {"name": item["name"], "arguments": item["arguments"]}
        yield Event("frame", place | call, "function_call_arguments.done")
    elif item["type"] == "reasoning":
        place = place | {"summary_index": 0}
        for word in common.words(item["summary"][0]["text"]):
            yield Event("fragment", place | {"delta": word}, "reasoning_summary_text.delta")
    else:
        part, place = item["content"][0], place | {"content_index": 0}
        yield Event("frame", place | {"part": part | {"text": ""}}, "content_part.added")
        for word in common.words(part["text"]):
            yield Event("text", place | {"delta": word, "logprobs": []}, "output_text.delta")
        yield Event("frame", place | {"text": part["text"], "logprobs": []}, "output_text.done")
        yield Event("frame", place | {"part": part}, "content_part.done")
