"""One call a run, on inputs ten times the usual size, with 32 runs in flight.

Ours commits each task and reply to the journal. The others store nothing.
"""

from dataclasses import replace

from benchmarks.contenders import AIOHTTP, OPENAI_AGENTS, OURS
from benchmarks.harness import Bench, Entrant
from benchmarks.report import Measure

CONTENDERS = (
    replace(OURS, module="large_ours"),
    replace(OPENAI_AGENTS, module="large_openai_agents"),
    replace(AIOHTTP, module="large_aiohttp"),
)
_JOBS = {"long_prompt": "a 100 KB prompt", "many_tools": "50 tools", "image": "a 5 MB image"}


def run(bench: Bench) -> None:
    def turn(entrant: Entrant) -> None:
        for job, title in _JOBS.items():
            entrant.load(job, 1, in_flight=8, runs=8)
            loaded = entrant.load(job, 1, in_flight=32, seconds=bench.seconds)
            bench.record(Measure(f"Runs a second with {title}"), entrant.name, loaded.rate)

    bench.take_turns(turn)
