"""The Anthropic Messages API."""

from collections.abc import Iterator

from aiohttp import web

from swarms_ray.testing.dialects import common
from swarms_ray.testing.dialects.common import Event
from swarms_ray.testing.script import Call, Failure, Json, Reply, Request, text_of

PATH = "/v1/messages"
_SIGNATURE = "c2NyaXB0ZWQ="
_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def parse(http: web.Request, body: Json) -> Request:
    messages: list[Json] = []
    if body.get("system"):
        messages.append({"role": "system", "content": text_of(body["system"])})
    for turn in body.get("messages") or ():
        content = turn["content"]
        blocks = [common.text_part(content)] if isinstance(content, str) else content
        pieces = [_piece(block) for block in blocks if not block["type"].endswith("thinking")]
        messages += common.chat_messages(turn["role"], pieces)
    tools = body.get("tools") or ()
    output = body.get("output_format") or (body.get("output_config") or {}).get("format") or {}
    # For models without native typed output, litellm passes the schema as this tool.
    as_tool = (tool["input_schema"] for tool in tools if tool["name"] == "json_tool_call")
    return Request(
        dialect="anthropic",
        body=body,
        headers=http.headers,
        api_key=http.headers.get("x-api-key") or common.bearer_key(http),
        model=body["model"],
        stream=bool(body.get("stream")),
        messages=messages,
        tools=[tool["name"] for tool in tools],
        schema=output.get("schema") or next(as_tool, None),
    )


def _piece(block: Json) -> Json:
    match block:
        case {"type": "tool_use"}:
            return common.chat_call(block["id"], block["name"], common.to_json(block["input"]))
        case {"type": "tool_result"}:
            return common.chat_result(block["tool_use_id"], text_of(block.get("content")))
        case {"type": "image", "source": {"url": url}}:
            return common.image_part(url)
        case {"type": "image", "source": {"media_type": media_type, "data": data}}:
            return common.image_part(f"data:{media_type};base64,{data}")
    return block


def whole(reply: Reply, request: Request) -> Json:
    blocks: list[Json] = []
    if reply.reasoning:
        blocks.append({"type": "thinking", "thinking": reply.reasoning, "signature": _SIGNATURE})
    if reply.text:
        blocks.append(common.text_part(reply.text))
    blocks += [_tool_use(call) | {"input": common.arguments_value(call)} for call in reply.calls]
    return _message(reply, request) | _stop(reply) | {"content": blocks}


def events(reply: Reply, request: Request) -> Iterator[Event]:
    opening = _message(reply, request)
    opening["usage"]["output_tokens"] = 0
    yield Event("frame", *_named("message_start", message=opening))
    for index, (block, deltas) in enumerate(_streamed_blocks(reply)):
        yield Event("frame", *_named("content_block_start", index=index, content_block=block))
        for delta in deltas:
            data, name = _named("content_block_delta", index=index, delta=delta)
            yield Event("text" if "text" in delta else "fragment", data, name)
        yield Event("frame", *_named("content_block_stop", index=index))
    yield Event("end", *_named("message_delta", delta=_stop(reply), usage=_usage(reply)))
    yield Event("end", *_named("message_stop"))


def error(failure: Failure) -> Json:
    usual = "api_error" if failure.status >= 500 else "invalid_request_error"
    kind = failure.code or _ERROR_TYPES.get(failure.status, usual)
    return {"type": "error", "error": {"type": kind, "message": failure.message}}


def _streamed_blocks(reply: Reply) -> Iterator[tuple[Json, list[Json]]]:
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": w} for w in common.words(reply.reasoning)]
        deltas.append({"type": "signature_delta", "signature": _SIGNATURE})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if reply.text:
        deltas = [{"type": "text_delta", "text": word} for word in common.words(reply.text)]
        yield common.text_part(""), deltas
    for call in reply.calls:
        halves = common.halves(common.arguments_text(call))
        yield _tool_use(call), [{"type": "input_json_delta", "partial_json": h} for h in halves]


def _named(name: str, **fields: object) -> tuple[Json, str]:
    return {"type": name, **fields}, name


def _tool_use(call: Call) -> Json:
    return {"type": "tool_use", "id": common.call_id(call, "toolu"), "name": call.name, "input": {}}


def _stop(reply: Reply) -> Json:
    reason = common.finish_reason(reply)
    return {"stop_reason": _STOP_REASONS.get(reason, reason), "stop_sequence": None}


def _message(reply: Reply, request: Request) -> Json:
    return {
        "id": common.new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "stop_reason": None,
        "usage": _usage(reply),
    }


def _usage(reply: Reply) -> Json:
    return {
        # Unlike the others, Anthropic leaves cached tokens out of the input count.
        "input_tokens": reply.input_tokens - reply.cached_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "cache_creation_input_tokens": 0,
        "output_tokens": reply.output_tokens,
    }
