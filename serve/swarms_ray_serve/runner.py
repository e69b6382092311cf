"""Starts the runs of one replica, within its limits, and lets them finish before it ends."""

import asyncio
from contextvars import Context
from typing import Any, NamedTuple

from swarms_ray.caller.job import Job
from swarms_ray.caller.listeners import Listener
from swarms_ray.engine.plan import Outcome
from swarms_ray.events import Event
from swarms_ray_serve.catalog import Catalog
from swarms_ray_serve.ledger import Ledger
from swarms_ray_serve.orders import Order
from swarms_ray_serve.refusals import Refusal, draining

MOST_HELD_BYTES = 256 * 1024 * 1024


class Running(NamedTuple):
    """Cancelling `outcome` cancels the run."""

    run_id: str
    outcome: asyncio.Task[Outcome]


class Held(NamedTuple):
    run_id: str
    size: int
    background: bool


class _Start(Listener):
    def __init__(self) -> None:
        self.heard: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def hear(self, event: Event) -> None:
        if not self.heard.done():
            self.heard.set_result(None)


class Runner:
    def __init__(self, catalog: Catalog, ledger: Ledger, max_runs: int) -> None:
        self.active: dict[asyncio.Task[Outcome], Held] = {}
        self.is_draining = False
        self.is_drained = False
        self._catalog = catalog
        self._ledger = ledger
        self._max_runs = max_runs
        self._held_bytes = 0

    def require_room(self, size: int = 0) -> None:
        if self.is_draining:
            raise draining()
        if len(self.active) >= self._max_runs or self._held_bytes + size > MOST_HELD_BYTES:
            raise Refusal(429, "overloaded", "The server has all the runs that it can hold.")

    async def start(
        self,
        order: Order,
        size: int = 0,
        run_id: str | None = None,
        listener: Listener | None = None,
    ) -> Running:
        """`size` is the request's, in bytes, which the run holds on to."""
        self.require_room(size)
        job = await self._catalog.find(order.swarm).job_for(order, run_id, self._ledger)
        self.require_room(size)
        if listener:
            job.bindings.listeners.append(listener)
        # In the request's context, Ray would cancel with it the calls that all runs share.
        outcome = asyncio.create_task(self._finish(job), context=Context())
        self.active[outcome] = Held(job.run_id, size, order.background)
        self._held_bytes += size
        outcome.add_done_callback(self._forget)
        return Running(job.run_id, outcome)

    async def start_stored(self, order: Order, size: int = 0, run_id: str | None = None) -> Running:
        """Returns once the journal has the run, so that it outlives this replica."""
        running = await self.start(order, size, run_id, start := _Start())
        either: list[asyncio.Future[Any]] = [start.heard, running.outcome]
        try:
            await asyncio.wait(either, return_when="FIRST_COMPLETED")
        except asyncio.CancelledError:
            if not order.background:
                running.outcome.cancel()
            raise
        if not start.heard.done():
            running.outcome.result()
        return running

    async def drain(self, seconds: float) -> None:
        """Background runs that outlast this are not cancelled, so the next server resumes them."""
        self.is_draining = True
        if self.active and not self.is_drained:
            await asyncio.wait(list(self.active), timeout=seconds)
        self.is_drained = True
        for outcome, held in self.active.items():
            if not held.background:
                outcome.cancel()

    async def _finish(self, job: Job[Outcome]) -> Outcome:
        try:
            return await job.wait_async()
        except asyncio.CancelledError:
            if self.is_drained:
                raise draining() from None
            raise

    def _forget(self, outcome: asyncio.Task[Outcome]) -> None:
        self._held_bytes -= self.active.pop(outcome).size
        if not outcome.cancelled():
            # The journal has the error of a run that nobody waits for.
            outcome.exception()
