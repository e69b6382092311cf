"""A span as plain data, and the interface of whatever takes it."""

from __future__ import annotations

from typing import Any, Protocol

from msgspec import Struct

Attributes = dict[str, str | int | float | bool]


class SpanEvent(Struct):
    name: str
    time: float
    attributes: Attributes


class Span(Struct, gc=False):
    """Times are in seconds since the epoch. `error` is a description, which may be empty.

    Thousands are alive at once and none is in a cycle, so they are kept from the cycle collector.
    """

    name: str
    parent: Span | None
    start: float
    end: float
    attributes: Attributes
    is_client: bool = False
    events: list[SpanEvent] = []
    error: str | None = None
    # What the sink knows the span by.
    handle: Any = None

    def note(self, name: str, time: float, attributes: Attributes) -> None:
        self.events.append(SpanEvent(name, time, attributes))


class Sink(Protocol):
    """Takes one trace. A span starts after its parent, and is final once it is finished."""

    # Whether it may be called on the loop that carries every run.
    never_blocks: bool

    def start(self, span: Span) -> None: ...

    def finish(self, span: Span) -> None: ...


def nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
