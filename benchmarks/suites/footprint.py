"""Cold start and memory, against stock `ray.init()` and as many actors as ours started.

A cold start lasts from the launch of the process to the first HeavySwarm answer. Memory is the
PSS of that process and all its descendants: after the first answer, and at its peak with 256 runs
in flight. The baseline's actors import aiohttp and pydantic, answer one Ray call and stay idle;
where ours has added actors under load, the baseline adds as many. Last, one runtime makes 50,000
runs and is weighed between blocks of 5,000; flat means within 3% of the first weighing.
"""

import time
from concurrent.futures import ThreadPoolExecutor, wait

from benchmarks.contenders import OURS, STOCK_RAY
from benchmarks.harness import Bench, Entrant
from benchmarks.processes import pss_mb
from benchmarks.report import FLAT, Measure, Target
from benchmarks.workload import HEAVY_CALLS, IN_FLIGHT

CONTENDERS = (OURS, STOCK_RAY)
BLOCKS = 10
# One coordinator and six agents. Used only if the baseline runs without ours to count.
EXPECTED_ACTORS = 7

_BASELINE = (STOCK_RAY.name,)
COLD = Measure("Cold start to first answer, s", Target(1, _BASELINE))
ACTORS = Measure("Actors after the first answer")
PSS = Measure("PSS after the first answer, MB", Target(1.1, _BASELINE))
LOADED_ACTORS = Measure("Actors under load")
LOADED_PSS = Measure(f"Peak PSS, ours with {IN_FLIGHT} in flight, MB", Target(1.1, _BASELINE))


def run(bench: Bench) -> None:
    def ours(entrant: Entrant) -> None:
        entrant.load("heavy", HEAVY_CALLS, runs=1)
        bench.record(COLD, entrant.name, time.perf_counter() - entrant.launched)
        weigh(entrant, ACTORS, PSS, pss_mb(entrant.processes()))
        weigh(entrant, LOADED_ACTORS, LOADED_PSS, _peak_under_load(entrant, bench.seconds))

    def stock(entrant: Entrant) -> None:
        entrant.call("start", 0, actors=our_count(ACTORS))
        bench.record(COLD, entrant.name, time.perf_counter() - entrant.launched)
        weigh(entrant, ACTORS, PSS, pss_mb(entrant.processes()))
        entrant.call("start", 0, actors=our_count(LOADED_ACTORS))
        weigh(entrant, LOADED_ACTORS, LOADED_PSS, pss_mb(entrant.processes()))

    def weigh(entrant: Entrant, actors: Measure, memory: Measure, megabytes: float) -> None:
        bench.record(actors, entrant.name, len(entrant.actors()))
        bench.record(memory, entrant.name, megabytes)

    def our_count(actors: Measure) -> int:
        return int(bench.samples.get(actors, {}).get(OURS.name, [EXPECTED_ACTORS])[-1])

    def soak(entrant: Entrant) -> None:
        block = bench.scaled(5_000)
        labels = [f"after {block * done:,} runs" for done in range(1, BLOCKS + 1)]
        measure = Measure("Our PSS over time, MB", Target(FLAT, (labels[0],)), labels[-1])
        for label in labels:
            entrant.load("heavy", HEAVY_CALLS, runs=block)
            bench.record(measure, label, pss_mb(entrant.processes()))

    bench.take_turns(lambda entrant: (ours if entrant.name == OURS.name else stock)(entrant))
    bench.once(OURS, soak)


def _peak_under_load(entrant: Entrant, seconds: float) -> float:
    peak = 0.0
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(entrant.load, "heavy", HEAVY_CALLS, seconds=seconds)
        while not load.done():
            wait([load], timeout=0.25)
            peak = max(peak, pss_mb(entrant.processes()))
        load.result()
    return peak
