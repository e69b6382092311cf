"""The heavy suite's workload through litellm, against a bare `litellm.acompletion` loop.

The bare loop gets a process for each core. Ours adds gateway actors as load arrives, so both are
warmed for 12 seconds. litellm is slow enough that one wave of 256 runs takes seconds, so the
timed load lasts twice `--seconds`.
"""

from benchmarks.contenders import LITELLM, OURS
from benchmarks.harness import Bench, Entrant
from benchmarks.report import Measure, Target
from benchmarks.workload import HEAVY_CALLS, IN_FLIGHT

CONTENDERS = (OURS, LITELLM)
WARM_SECONDS = 12

RATE = Measure(
    f"Runs a second through litellm, {IN_FLIGHT} in flight",
    Target(0.9, (LITELLM.name,), at_least=True),
)


def run(bench: Bench) -> None:
    def turn(entrant: Entrant) -> None:
        entrant.warm("heavy_litellm", HEAVY_CALLS, WARM_SECONDS)
        loaded = entrant.load("heavy_litellm", HEAVY_CALLS, seconds=2 * bench.seconds)
        bench.record(RATE, entrant.name, loaded.rate)

    bench.take_turns(turn)
