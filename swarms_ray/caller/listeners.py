"""Whoever follows a run's events in the caller's process."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from swarms_ray.errors import ModelError
from swarms_ray.events import Event, Reset


class Listener:
    """Called in the thread or task that started the run, in order, and never holds the run up.

    One that `hears_at_once` is called on the runtime's loop instead, so it must never block.
    """

    wants_tokens = False
    hears_at_once = False

    def hear(self, event: Event) -> None:
        raise NotImplementedError

    def close(self, error: BaseException | None) -> None:
        """The run has ended, with this error if it failed."""


class TextCallback(Listener):
    """Passes on each piece of text: all of it, or only one agent's or one step's."""

    wants_tokens = True

    def __init__(
        self, callback: Callable[[str], Any], agent_ref: int | None = None, step: str | None = None
    ) -> None:
        self._step = step
        self._callback = callback
        self._agent_ref = agent_ref
        self._speaking: set[str] = set()

    def hear(self, event: Event) -> None:
        if self._agent_ref not in (None, event.agent_ref) or self._step not in (None, event.step):
            return
        if event.type == "text":
            self._speaking.add(event.step)
            self._callback(event.text)
        elif event.type == "model_finished":
            self._speaking.discard(event.step)
        elif event.type == "reset" and event.step in self._speaking:
            raise cannot_withdraw(event)


def cannot_withdraw(reset: Reset) -> ModelError:
    error = ModelError(f"{reset.agent}'s reply broke off after part of it had been delivered.")
    error.run_id = reset.run_id
    return error


class RepeatFilter:
    """When a coordinator dies its run is played again. This drops what was heard the first time."""

    def __init__(self) -> None:
        self._heard: Counter[tuple[str, str, str]] = Counter()
        self._this_play: Counter[tuple[str, str, str]] = Counter()
        self._unfinished: dict[str, Event] = {}

    def play_again(self) -> list[Reset]:
        """The events that withdraw the replies which were under way."""
        self._heard |= self._this_play
        self._this_play = Counter()
        unfinished, self._unfinished = self._unfinished.values(), {}
        return [
            Reset(run_id=last.run_id, step=last.step, agent=last.agent, agent_ref=last.agent_ref)
            for last in unfinished
        ]

    def is_new(self, event: Event) -> bool:
        if event.type == "text":
            replies = "model_finished", event.step, ""
            if self._heard and self._this_play[replies] < self._heard[replies]:
                return False
            self._unfinished[event.step] = event
            return True
        if event.type in ("model_finished", "reset", "agent_finished"):
            self._unfinished.pop(event.step, None)
        if event.type in ("reset", "retry"):
            return True
        key = event.type, event.step, vars(event).get("call_id", "")
        count = self._this_play[key] = self._this_play.get(key, 0) + 1
        return count > self._heard.get(key, 0)
