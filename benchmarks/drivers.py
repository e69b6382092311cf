"""The timed loops that run inside a contender's process. Each is bounded in count and time."""

import asyncio
import itertools
import os
import statistics
import time
from typing import Any

from benchmarks import workload
from benchmarks.workload import ANSWER, TOKENS, Job, Stream

_serial = itertools.count()


def _fresh_task() -> str:
    """Never the same twice, so that no cache or journal can answer in the model's place."""
    return workload.task(f"{os.getpid()}-{next(_serial)}")


async def load(job: Job, in_flight: int, runs: int, seconds: float) -> dict[str, Any]:
    """Keep `in_flight` runs going until either bound is reached, then let them all finish."""
    tickets = iter(range(runs))
    times: list[float] = []

    async def lane() -> object:
        result: object = ANSWER
        for _ in tickets:
            began = time.perf_counter()
            result = await job(_fresh_task())
            ended = time.perf_counter()
            times.append(ended - began)
            if ended - start > seconds:
                break
        return result

    start = time.perf_counter()
    results = await asyncio.gather(*(lane() for _ in range(in_flight)))
    elapsed = time.perf_counter() - start
    # Only each lane's last result is read, to keep the harness's own work off the clock.
    for result in results:
        if ANSWER not in str(result):
            raise AssertionError(f"The result lacks the model's answer: {result!r:.300}")
    return {"runs": len(times), "seconds": elapsed, "times": times if in_flight == 1 else []}


async def streams(stream: Stream, in_flight: int, runs: int, seconds: float) -> dict[str, Any]:
    """A load of streams, each of which must arrive whole and chunk by chunk."""
    waits: list[float] = []

    async def read(text: str) -> str:
        began = time.perf_counter()
        pieces: list[str] = []
        async for piece in stream(text):
            if not pieces:
                waits.append(time.perf_counter() - began)
            pieces.append(piece)
        if pieces != TOKENS:
            raise AssertionError(f"Expected {len(TOKENS)} chunks, got {len(pieces)}: {pieces}")
        return "".join(pieces)

    outcome = await load(read, in_flight, runs, seconds)
    return {**outcome, "first_token": statistics.median(waits)}
