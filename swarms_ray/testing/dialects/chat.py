"""OpenAI chat completions, which self-hosted servers speak too."""

import time
from collections.abc import Iterator

from aiohttp import web

from swarms_ray.testing.dialects import common
from swarms_ray.testing.dialects.common import Event
from swarms_ray.testing.script import Failure, Json, Reply, Request

PATH = "/v1/chat/completions"
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def parse(http: web.Request, body: Json) -> Request:
    output = body.get("response_format") or {}
    return Request(
        dialect="openai",
        body=body,
        headers=http.headers,
        api_key=common.bearer_key(http),
        model=body["model"],
        stream=bool(body.get("stream")),
        messages=body.get("messages") or [],
        tools=[tool["function"]["name"] for tool in body.get("tools") or ()],
        schema=output.get("json_schema", {}).get("schema"),
    )


def whole(reply: Reply, request: Request) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.reasoning is not None:
        message["reasoning_content"] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [
            common.chat_call(common.call_id(call), call.name, common.arguments_text(call))
            for call in reply.calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": common.finish_reason(reply)}
    return _envelope("chat.completion", request) | {"choices": [choice], "usage": _usage(reply)}


def events(reply: Reply, request: Request) -> Iterator[Event]:
    envelope = _envelope("chat.completion.chunk", request)

    def chunk(finish_reason: str | None = None, **delta: object) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return envelope | {"choices": [choice]}

    yield Event("frame", chunk(role="assistant", content=None if reply.text is None else ""))
    for word in common.words(reply.reasoning):
        yield Event("fragment", chunk(reasoning_content=word))
    for word in common.words(reply.text):
        yield Event("text", chunk(content=word))
    for index, call in enumerate(reply.calls):
        opening = common.chat_call(common.call_id(call), call.name, "")
        yield Event("frame", chunk(tool_calls=[{"index": index, **opening}]))
        for half in common.halves(common.arguments_text(call)):
            fragment = {"index": index, "function": {"arguments": half}}
            yield Event("fragment", chunk(tool_calls=[fragment]))
    yield Event("end", chunk(common.finish_reason(reply)))
    if (request.body.get("stream_options") or {}).get("include_usage"):
        yield Event("end", envelope | {"choices": [], "usage": _usage(reply)})
    yield Event("end", "[DONE]")


def error(failure: Failure) -> Json:
    usual = "server_error" if failure.status >= 500 else "invalid_request_error"
    kind = _ERROR_TYPES.get(failure.status, usual)
    detail = {"message": failure.message, "type": kind, "param": None, "code": failure.code}
    return {"error": detail}


def _envelope(kind: str, request: Request) -> Json:
    identifier = common.new_id("chatcmpl")
    return {"id": identifier, "object": kind, "created": int(time.time()), "model": request.model}


def _usage(reply: Reply) -> Json:
    return {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }
