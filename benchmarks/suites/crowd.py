"""Thousands of the heavy suite's runs, all started at once, against a model that takes a second.

Three seconds is the floor. Ours starts under a soft limit of 1,024 open files, and must then also
finish 10,000 runs at once, which is 40,000 connections, without an error.
"""

from benchmarks.contenders import AIOHTTP, OURS
from benchmarks.harness import Bench, Entrant
from benchmarks.report import Measure, Target
from benchmarks.workload import HEAVY_CALLS

CONTENDERS = (OURS, AIOHTTP)


def run(bench: Bench) -> None:
    crowd, throng = bench.scaled(2_000), bench.scaled(10_000)
    time_taken = Measure(f"{crowd:,} runs at once, s", Target(1.2, (AIOHTTP.name,)))

    def at_once(entrant: Entrant, runs: int) -> float:
        job = "heavy_with_few_files" if entrant.name == OURS.name else "heavy"
        entrant.warm(job, HEAVY_CALLS, 1)
        entrant.server.control(latency=1)
        return entrant.load(job, HEAVY_CALLS, in_flight=runs, runs=runs).seconds

    bench.take_turns(
        lambda entrant: bench.record(time_taken, entrant.name, at_once(entrant, crowd))
    )
    most = Measure(f"{throng:,} runs at once, s")
    bench.once(OURS, lambda entrant: bench.record(most, entrant.name, at_once(entrant, throng)))
