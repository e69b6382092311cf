"""The record that a plan keeps of who said what."""

import time
from collections.abc import Sequence
from typing import Any

from swarms_ray.engine.plan import Entry, Outcome, Task
from swarms_ray.errors import AllWorkersFailed, SwarmError

Attempt = Outcome | SwarmError


class Transcript:
    """Starts with the task. Add answers in their declared order, not as they finish."""

    def __init__(self, task: Task, started: float, *, categories: bool = False) -> None:
        self.entries = [Entry("User", task.text, started, "input" if categories else None)]
        self.failures: list[dict[str, str]] = []
        self._category = "output" if categories else None

    def add(self, role: str, attempt: Attempt, content: Any = None) -> None:
        """Record an answer or a failure. `content` stands in for the answer's text."""
        if isinstance(attempt, SwarmError):
            error = str(attempt)
            self.entries.append(Entry(role, f"Error: {error}", time.time(), self._category, error))
            self.failures.append({"agent": role, "error": error})
            return
        said = attempt.text if content is None else content
        self.entries.append(Entry(role, said, attempt.time, self._category, None, attempt.cut_off))
        self.failures += attempt.failures

    def conclude(self, final: Outcome, value: Any = None) -> Outcome:
        return Outcome(
            final.text,
            self.entries,
            self.failures,
            final.time,
            final.cut_off,
            final.model,
            final.typed_by,
            value=value,
        )


def require_an_answer(attempts: Sequence[Attempt]) -> None:
    """A parallel step survives failures, unless they are all that it has."""
    errors = [attempt for attempt in attempts if isinstance(attempt, SwarmError)]
    if errors and len(errors) == len(attempts):
        raise AllWorkersFailed(f"All {len(errors)} workers failed. The first: {errors[0]}", errors)


def report(name: str, attempt: Attempt) -> str:
    """How a member's answer, or the lack of it, is put to whoever merges the answers."""
    if isinstance(attempt, SwarmError):
        return f"## {name}: FAILED\nNo answer came. The reason: {attempt}"
    note = " (cut off before its end)" if attempt.cut_off else ""
    return f"## {name}{note}\n{attempt.text}"
