"""The CPU that each kind of process spends on one of the heavy suite's runs.

A limit and a budget are set, so the limiter works too. `between nodes` makes every message a Ray
call, as it is when its two ends are on different nodes. `litellm` adds the gateways.
"""

from collections import Counter
from dataclasses import replace

import psutil

from benchmarks.contenders import OURS
from benchmarks.harness import Bench, Entrant
from benchmarks.processes import is_actor
from benchmarks.report import Measure
from benchmarks.workload import HEAVY_CALLS

_JOBS = {
    "one node": "heavy_metered",
    "between nodes": "heavy_over_ray_calls",
    "litellm": "heavy_litellm",
}
CONTENDERS = tuple(replace(OURS, name=name) for name in _JOBS)
_KINDS = ("Coordinator", "Agent", "Limiter", "Gateway")


def run(bench: Bench) -> None:
    def turn(entrant: Entrant) -> None:
        job = _JOBS[entrant.name]
        entrant.warm(job, HEAVY_CALLS, 10 if entrant.name == "litellm" else 2)
        before = _cpu_seconds(entrant)
        loaded = entrant.load(job, HEAVY_CALLS, seconds=bench.seconds)
        measure = Measure(f"CPU for one run, ms: {entrant.name}")
        for kind, seconds in sorted((_cpu_seconds(entrant) - before).items()):
            bench.record(measure, kind, seconds / loaded.runs * 1000)
        bench.record(Measure("Runs a second"), entrant.name, loaded.rate)

    bench.take_turns(turn)


def _cpu_seconds(entrant: Entrant) -> Counter[str]:
    caller, *others = entrant.processes()
    spent: Counter[str] = Counter({"caller": sum(caller.cpu_times()[:2])})
    for process in others:
        spent[_kind(process)] += sum(process.cpu_times()[:2])
    return spent


def _kind(process: psutil.Process) -> str:
    title = process.cmdline()[0] if is_actor(process) else ""
    return next((f"{kind.lower()}s" for kind in _KINDS if f"{kind}Actor" in title), "Ray itself")
