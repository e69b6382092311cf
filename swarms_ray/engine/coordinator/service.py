"""Runs the plans that callers send to a coordinator actor, many at once."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from swarms_ray import events
from swarms_ray.engine.coordinator.placement import Placement
from swarms_ray.engine.coordinator.run import Run, RunContext
from swarms_ray.engine.coordinator.session import SessionLocks
from swarms_ray.engine.plan import Outcome
from swarms_ray.engine.protocol import StartRun
from swarms_ray.errors import JournalError, RunBusy, RunConflict, RunPaused, RunStopped
from swarms_ray.journal.records import NewRun, RunEnd
from swarms_ray.journal.writer import Journal
from swarms_ray.messaging.link import Peer
from swarms_ray.messaging.network import Network
from swarms_ray.text import describe

# Ray takes two seconds to tell a coordinator that a caller has died.
_SECONDS_TO_AWAIT_A_DYING_OWNER = 4.0
_MOST_IDLE_JOURNALS = 4


class Coordinator:
    def __init__(self, network: Network) -> None:
        self._placement = Placement(network)
        self._sessions = SessionLocks()
        self._journals: dict[str, Journal] = {}
        self._users: Counter[str] = Counter()

    async def handle(self, request: StartRun, caller: Peer) -> Outcome:
        self._placement.prepare(request.plan)
        if request.journal is None:
            return await self._play(request, caller, None, resumed=False)
        self._users[request.journal] += 1
        try:
            return await self._play_journaled(request, caller, await self._journal(request.journal))
        finally:
            self._users[request.journal] -= 1

    async def close(self) -> None:
        while self._journals:
            await self._journals.popitem()[1].close()

    async def _play_journaled(self, request: StartRun, caller: Peer, journal: Journal) -> Outcome:
        resumed = await _claim(journal, request)
        try:
            outcome = await self._play(request, caller, journal, resumed)
        except BaseException as error:
            # The run's own error says more than a failure to record it.
            with suppress(JournalError):
                await journal.end(_end_by(error, request.run_id))
            raise
        await journal.end(RunEnd(request.run_id, "done", outcome))
        return outcome

    async def _play(
        self, request: StartRun, caller: Peer, journal: Journal | None, resumed: bool
    ) -> Outcome:
        context = RunContext(
            request.run_id,
            time.time(),
            caller,
            request.listening,
            journal,
            resumed,
            self._placement,
            self._sessions,
        )
        run = Run(context)
        run.emit(events.RunStarted, name=request.plan.name, resumed=resumed)
        return await run.play(request.plan, request.task)

    async def _journal(self, location: str) -> Journal:
        if location not in self._journals:
            self._journals[location] = Journal(location)
            idle = [other for other in self._journals if not self._users[other]]
            if len(idle) > _MOST_IDLE_JOURNALS:
                del self._users[idle[0]]
                await self._journals.pop(idle[0]).close()
        return self._journals[location]


async def _claim(journal: Journal, request: StartRun) -> bool:
    """Become the run's owner. Returns whether it has run before."""
    plan, run_id = request.plan, request.run_id
    run = NewRun(run_id, plan.name, plan.kind, request.fingerprint, request.task, request.origin)
    give_up_at = time.monotonic() + _SECONDS_TO_AWAIT_A_DYING_OWNER
    while True:
        claiming = journal.claim(run)
        try:
            claim = await asyncio.shield(claiming)
        except asyncio.CancelledError:
            if await claiming in ("new", "resumed"):
                await journal.end(RunEnd(run_id, "cancelled"))
            raise
        if claim == "conflict":
            raise RunConflict(
                f"The run id {run_id} was used with another task or other agents. Choose a new id."
            )
        if claim != "busy":
            return claim == "resumed"
        if time.monotonic() > give_up_at:
            raise RunBusy(f"Run {run_id} is still being executed. Wait for it, or cancel it.")
        await asyncio.sleep(0.1)


def _end_by(error: BaseException, run_id: str) -> RunEnd:
    if isinstance(error, asyncio.CancelledError):
        return RunEnd(run_id, "cancelled")
    if isinstance(error, RunPaused):
        return RunEnd(run_id, "paused", interruptions=error.interruptions)
    stopped = isinstance(error, RunStopped)
    return RunEnd(run_id, "stopped" if stopped else "failed", error=describe(error))
