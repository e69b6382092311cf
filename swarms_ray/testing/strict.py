"""Refuses what real providers refuse, so that a test fails where production would."""

import json
import re
from collections.abc import Iterator, Set
from typing import Any

from swarms_ray.testing.script import Json, Request

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_CHAT_FIELDS = {
    *("model", "messages", "stream", "stream_options", "response_format", "n", "stop", "seed"),
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call"),
    *("temperature", "top_p", "frequency_penalty", "presence_penalty", "logit_bias"),
    *("max_tokens", "max_completion_tokens", "logprobs", "top_logprobs", "prediction"),
    *("reasoning_effort", "verbosity", "modalities", "audio", "web_search_options"),
    *("user", "metadata", "store", "service_tier", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention"),
}
_COMMON_FIELDS = {"role", "content", "name"}
_REASONING_FIELDS = {"reasoning_content", "reasoning"}
_FIELDS_BY_ROLE = {
    "system": _COMMON_FIELDS,
    "developer": _COMMON_FIELDS,
    "user": _COMMON_FIELDS,
    "tool": _COMMON_FIELDS | {"tool_call_id"},
    "assistant": _COMMON_FIELDS
    | _REASONING_FIELDS
    | {"tool_calls", "function_call", "refusal", "annotations", "audio"},
}


def faults(request: Request) -> Iterator[str]:
    """Yield the reasons for which a provider would answer this request with a 400."""
    if not request.messages:
        yield "messages: at least one message is required"
    for index, message in enumerate(request.messages):
        for fault in _message_faults(message):
            yield f"messages[{index}]: {fault}"
    yield from _pairing_faults(request.messages)
    for name in request.tools:
        yield from _name_faults("tool name", name)
    if len(set(request.tools)) < len(request.tools):
        yield f"tools: duplicate names in {request.tools}"
    if request.dialect == "openai":
        yield from _chat_faults(request.body)
    if request.dialect in ("openai", "responses"):
        yield from _declaration_faults(request.body)


def _message_faults(message: Json) -> Iterator[str]:
    role, content = message.get("role"), message.get("content")
    if role not in _FIELDS_BY_ROLE:
        yield f"unknown role {role!r}"
        return
    yield from _unknown_fields(message, _FIELDS_BY_ROLE[role])
    if message.get("name") is not None:
        yield from _name_faults("name", message["name"])
    calls = message.get("tool_calls")
    if "content" not in message:
        yield "the 'content' key is missing"
    elif role == "assistant" and not content:
        if not calls:
            yield "an assistant turn has neither text nor tool calls"
    elif not isinstance(content, str) and not (
        isinstance(content, list) and all(isinstance(part, dict) for part in content)
    ):
        yield "content must be a string or a list of parts"
    if calls is not None:
        yield from _call_faults(calls)


def _call_faults(calls: list[Json]) -> Iterator[str]:
    ids = [call.get("id") for call in calls]
    if not calls:
        yield "tool_calls must not be an empty list"
    if not all(ids):
        yield "a tool call has an empty id"
    if len(set(ids)) < len(ids):
        yield f"repeated tool call ids in {ids}"
    for call in calls:
        yield from _name_faults("tool call name", call["function"]["name"])
        arguments = call["function"].get("arguments")
        if not _is_object_text(arguments):
            yield f"tool call arguments {arguments!r} are not the text of a JSON object"


def _is_object_text(arguments: Any) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False


def _pairing_faults(messages: list[Json]) -> Iterator[str]:
    waiting: list[str] = []
    for index, message in enumerate(messages):
        if message["role"] != "tool":
            if waiting:
                break
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
        elif (call_id := message.get("tool_call_id")) in waiting:
            waiting.remove(call_id)
        else:
            yield f"messages[{index}]: the tool result for {call_id!r} has no call before it"
    if waiting:
        yield f"messages: tool calls {waiting} have no result directly after them"


def _chat_faults(body: Json) -> Iterator[str]:
    yield from _unknown_fields(body, _CHAT_FIELDS)
    if body.get("tools") == []:
        yield "tools must not be an empty list"
    for option, needed in (
        ("tool_choice", "tools"),
        ("parallel_tool_calls", "tools"),
        ("stream_options", "stream"),
    ):
        if body.get(option) is not None and not body.get(needed):
            yield f"{option} is only allowed with {needed}"


def _declaration_faults(body: Json) -> Iterator[str]:
    # Chat nests each declaration one level deeper than Responses does.
    output = body.get("response_format") or (body.get("text") or {}).get("format") or {}
    if output.get("type") == "json_schema":
        output = output.get("json_schema") or output
        yield from _name_faults("schema name", output.get("name"))
        if output.get("strict"):
            yield from _strict_schema_faults(output["schema"], output["name"])
    for tool in body.get("tools") or ():
        function = tool.get("function", tool)
        if function.get("strict"):
            yield from _strict_schema_faults(function.get("parameters"), function["name"])


def _strict_schema_faults(schema: Any, path: str) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    kind = schema.get("type")
    if "properties" in schema or "object" in (kind if isinstance(kind, list) else [kind]):
        if schema.get("additionalProperties") is not False:
            yield f"strict schema {path}: additionalProperties must be false"
        if optional := schema.get("properties", {}).keys() - schema.get("required", ()):
            yield f"strict schema {path}: {sorted(optional)} must be required"
    for key in ("properties", "$defs", "definitions"):
        for name, inner in schema.get(key, {}).items():
            yield from _strict_schema_faults(inner, f"{path}.{name}")
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        for inner in schema.get(key, ()):
            yield from _strict_schema_faults(inner, path)
    yield from _strict_schema_faults(schema.get("items"), f"{path}[]")


def _unknown_fields(value: Json, known: Set[str]) -> Iterator[str]:
    if unknown := value.keys() - known:
        yield f"unknown fields {sorted(unknown)}"


def _name_faults(what: str, name: Any) -> Iterator[str]:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        yield f"{what} {name!r} does not match ^{_NAME.pattern}$"
