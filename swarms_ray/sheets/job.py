"""A sheet's run as its caller sees it. However it ends, the finished rows are saved."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from swarms_ray.caller.job import Job
from swarms_ray.engine.plan import Outcome
from swarms_ray.errors import SwarmError
from swarms_ray.sheets.running import SheetRun


class SheetJob(Job[Any]):
    """`progress` has the counts so far, and may be read from any thread."""

    progress: SheetRun
    save: Callable[[], object]

    @contextmanager
    def _running(self, *values: Any, **keywords: Any) -> Iterator[Future[Outcome]]:
        try:
            with super()._running(*values, **keywords) as running:
                yield running
        except BaseException as stop:
            if self.progress.done or self.progress.failed:
                try:
                    self.save()
                except SwarmError as error:
                    stop.add_note(str(error))
            raise
