"""What a limit and a budget cost: the heavy suite's workload with both set, and with neither.

Both are too high to hold a call back, so all that is measured is their bookkeeping: the limiter's
grant, and the reservation that is committed to the journal before each call.
"""

from dataclasses import replace

from benchmarks.contenders import OURS
from benchmarks.harness import Bench, Entrant
from benchmarks.report import Measure, Target
from benchmarks.workload import HEAVY_CALLS, IN_FLIGHT

METERED = replace(OURS, name="limit and budget")
CONTENDERS = (METERED, OURS)
WARM_SECONDS = 1.5

RATE = Measure(
    f"Runs a second, {IN_FLIGHT} in flight", Target(0.85, (OURS.name,), at_least=True), METERED.name
)


def run(bench: Bench) -> None:
    def turn(entrant: Entrant) -> None:
        job = "heavy_metered" if entrant.name == METERED.name else "heavy"
        entrant.warm(job, HEAVY_CALLS, WARM_SECONDS)
        bench.record(RATE, entrant.name, entrant.load(job, HEAVY_CALLS, seconds=bench.seconds).rate)

    bench.take_turns(turn)
