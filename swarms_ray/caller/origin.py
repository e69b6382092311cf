"""Where a run came from. Code and keys are not journaled, so this is how it is built again."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from typing import Any, NamedTuple


class Origin(NamedTuple):
    recipe: dict[str, Any] | None = None
    records_events: bool = False


_NONE = Origin()
_origin = ContextVar("origin", default=_NONE)


@contextmanager
def started_from(recipe: dict[str, Any] | None, *, records_events: bool = False) -> Iterator[None]:
    """Runs made in this block store `recipe`, which must hold no secret.

    With `records_events` their events are stored too, for any process to follow.
    """
    token = _origin.set(Origin(recipe, records_events))
    try:
        yield
    finally:
        _origin.reset(token)


def current_origin() -> Origin:
    return _origin.get()


def context_for_functions() -> Context:
    """The present context, except that a run which a tool starts is not given this origin."""
    context = copy_context()
    context.run(_origin.set, _NONE)
    return context
