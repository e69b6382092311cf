"""SpreadSheetSwarm on distinct rows with autosave on, and `aggregate` over 100 agents.

A sheet's time covers reading the CSV, one call a row and saving the output, once a small sheet has
warmed the process. `swarms` does the same rows in one process, as ours is called from one. With
a model that takes 0.2 s, ours and bare aiohttp both keep 256 calls in flight. `aggregate` runs on
a model that takes 1 s, so the slowest worker plus the aggregator is 2 s. Last, one runtime does
10,000 rows and then 100,000, and its actors are weighed after each; not grown means within 3%.
"""

import csv
import uuid

from benchmarks.contenders import AIOHTTP, OURS, SWARMS
from benchmarks.harness import Bench, Entrant, Outcome
from benchmarks.processes import ContenderError, pss_mb
from benchmarks.report import FLAT, Measure, Target
from benchmarks.workload import ANSWER, IN_FLIGHT, MODEL, system_prompt, task

CONTENDERS = (OURS, SWARMS, AIOHTTP)
ROW_LATENCY = 0.2
WORKER_LATENCY = 1.0
WORKERS = 100
IDEAL = "slowest worker + aggregator"

RATE = Measure("Rows a second", Target(10, (SWARMS.name,), at_least=True))
AGGREGATE = Measure(f"aggregate over {WORKERS} workers, s", Target(1.1, (IDEAL,)))


def run(bench: Bench) -> None:
    rows = bench.scaled(10_000)
    slow = Measure(f"{rows:,} rows, {ROW_LATENCY} s a call, s", Target(1.2, (AIOHTTP.name,)))

    def ours(entrant: Entrant) -> None:
        _sheet(entrant, IN_FLIGHT)
        bench.record(RATE, entrant.name, _sheet(entrant, rows).rate)
        entrant.server.control(latency=ROW_LATENCY)
        bench.record(slow, entrant.name, _sheet(entrant, rows, concurrency=IN_FLIGHT).seconds)
        entrant.call("aggregate", WORKERS + 1, workers=WORKERS, text=task("A"))
        entrant.server.control(latency=WORKER_LATENCY)
        merged = entrant.call("aggregate", WORKERS + 1, workers=WORKERS, text=task("B"))
        bench.record(AGGREGATE, entrant.name, merged.seconds)
        bench.record(AGGREGATE, IDEAL, 2 * WORKER_LATENCY)

    def swarms(entrant: Entrant) -> None:
        _sheet(entrant, 10)
        bench.record(RATE, entrant.name, _sheet(entrant, rows).rate)

    def bare(entrant: Entrant) -> None:
        entrant.server.control(latency=ROW_LATENCY)
        entrant.load("single", 1, runs=IN_FLIGHT)
        bench.record(slow, entrant.name, entrant.load("single", 1, runs=rows).seconds)

    def growth(entrant: Entrant) -> None:
        small, large = f"{rows:,} rows", f"{10 * rows:,} rows"
        seconds = Measure("Our time for a sheet, s", Target(11, (small,)), large)
        memory = Measure("Our actors' PSS after it, MB", Target(FLAT, (small,)), large)
        _sheet(entrant, IN_FLIGHT)
        for label, count in ((small, rows), (large, 10 * rows)):
            bench.record(seconds, label, _sheet(entrant, count).seconds)
            bench.record(memory, label, pss_mb(entrant.actors()))

    turns = {OURS.name: ours, SWARMS.name: swarms, AIOHTTP.name: bare}
    bench.take_turns(lambda entrant: turns[entrant.name](entrant))
    bench.once(OURS, growth)


def _sheet(entrant: Entrant, rows: int, **options: int) -> Outcome:
    """Write a sheet that shares no row with an earlier one, and time the contender on it."""
    tag = uuid.uuid4().hex[:8]
    path, workspace = entrant.home / f"{tag}.csv", entrant.home / tag
    workspace.mkdir()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["agent_name", "description", "system_prompt", "task", "model_name"])
        for name in (f"{tag}-{row}" for row in range(rows)):
            writer.writerow([name, f"Studies {name}", system_prompt(name), task(name), MODEL])
    outcome = entrant.call("sheet", 1, path=str(path), workspace=str(workspace), **options)
    saved = 0
    for output in workspace.glob("*.csv"):
        with output.open(newline="", encoding="utf-8-sig") as file:
            saved += sum(ANSWER in row["Result"] for row in csv.DictReader(file))
    if not outcome.runs == saved == rows:
        raise ContenderError(f"completed {outcome.runs} and saved {saved} of {rows} rows")
    return outcome
