"""Gathers the frames bound for one peer, so that many travel as one batch."""

import asyncio
import pickle
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

Frame = tuple[Any, ...]

_OPEN_CALLS_WITHOUT_GAP = 4
_TIMER_RESOLUTION = 0.001


class Pacing(Enum):
    """The gap that a busy link leaves between batches: seconds for each open call, and at most.

    A Ray call costs about as much CPU as twenty frames, and a socket write about as much as one.
    A quiet link never waits.
    """

    REMOTE_CALLS = 0.0004, 0.025
    SOCKET = 0.00002, 0.002


class Mailbox:
    """Numbers batches on the way out and restores their order on the way in.

    Ray does not order the calls of an async actor, and a cancellation must follow its request.
    """

    def __init__(self, on_due: Callable[[], None], open_calls: Callable[[], int]) -> None:
        self.frames: list[Frame] = []
        self.pacing = Pacing.REMOTE_CALLS
        self._on_due = on_due
        self._open_calls = open_calls
        self._loop = asyncio.get_running_loop()
        self._scheduled = False
        self._last_sent_at = 0.0
        self._sent = 0
        self._received = 0
        self._early: dict[int, list[Frame]] = {}

    def put(self, frame: Frame) -> None:
        self.frames.append(frame)
        if not self._scheduled:
            self.schedule()

    def schedule(self) -> None:
        """Have `on_due` called when the next batch may leave."""
        if self._scheduled:
            return
        self._scheduled = True
        per_call, longest = self.pacing.value
        gap = min(longest, (self._open_calls() - _OPEN_CALLS_WITHOUT_GAP) * per_call)
        wait = self._last_sent_at + gap - self._loop.time()
        if wait > _TIMER_RESOLUTION:
            self._loop.call_later(wait, self._due)
        else:
            self._loop.call_soon(self._due)

    def pack(self, on_unsendable: Callable[[Frame, Exception], None]) -> bytes:
        """Take all queued frames as one batch. An object that several frames share is sent once."""
        frames, self.frames = self.frames, []
        self._last_sent_at = self._loop.time()
        number, self._sent = self._sent, self._sent + 1
        try:
            return pickle.dumps((number, frames), pickle.HIGHEST_PROTOCOL)
        except Exception:
            sendable = [frame for frame in frames if _pickles(frame, on_unsendable)]
            return pickle.dumps((number, sendable), pickle.HIGHEST_PROTOCOL)

    def unpack(self, batch: bytes | memoryview) -> Iterator[Frame]:
        """The frames whose turn has come, now that this batch is here."""
        number, frames = pickle.loads(batch)
        self._early[number] = frames
        while (ready := self._early.pop(self._received, None)) is not None:
            self._received += 1
            yield from ready

    def _due(self) -> None:
        self._scheduled = False
        self._on_due()


def _pickles(frame: Frame, on_unsendable: Callable[[Frame, Exception], None]) -> bool:
    try:
        pickle.dumps((0, [frame]), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        on_unsendable(frame, error)
        return False
    return True
