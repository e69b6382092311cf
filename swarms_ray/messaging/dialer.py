"""The end of a link that opened it. It sends batches, and each one's reply brings a batch back."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol

from swarms_ray.messaging.link import Link
from swarms_ray.text import describe


class Line(Protocol):
    """A way to reach one `Port`."""

    def exchange(self, batch: bytes) -> asyncio.Future[bytes]: ...

    async def hang_up(self) -> None:
        """Return once the port has cancelled and ended this line's calls."""


class Dialer(Link):
    """Usable at once: calls queue while the line opens."""

    def __init__(self, name: str, open_line: Callable[[], Awaitable[Line]]) -> None:
        super().__init__()
        self.hung_up = False
        self._name = name
        self._line: Line | None = None
        self._exchanges = 0
        self._opening = self._loop.create_task(self._open(open_line))

    async def hang_up(self) -> None:
        was_open, self.hung_up = not self.closed, True
        self.close("The runtime was shut down.")
        self._opening.cancel()
        if self._line and was_open:
            await self._line.hang_up()

    async def _open(self, open_line: Callable[[], Awaitable[Line]]) -> None:
        try:
            self._line = await open_line()
        except Exception as error:
            self._lose(error)
        else:
            self._flush()

    def _flush(self) -> None:
        # The port can speak only in reply, so an empty batch goes when none is there to reply to.
        needs_poll = self._exchanges == 0 and self.open_calls() > 0
        if self._line is None or self.closed or not (self._mailbox.frames or needs_poll):
            return
        try:
            self._line.exchange(self._pack()).add_done_callback(self._on_reply)
        except Exception as error:
            self._lose(error)
        else:
            self._exchanges += 1

    def _on_reply(self, reply: asyncio.Future[bytes]) -> None:
        self._exchanges -= 1
        try:
            batch = reply.result()
            if not self.closed:
                self._receive(batch)
        except (Exception, asyncio.CancelledError) as error:
            self._lose(error)
        if self._exchanges == 0 and self.open_calls():
            self._mailbox.schedule()

    def _lose(self, error: BaseException) -> None:
        if not self.closed:
            self.close(f"Lost {self._name}. {describe(error)}")
