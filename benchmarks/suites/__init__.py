"""The suites. To add one, write a module with `CONTENDERS` and `run(bench)`, and list it here."""

from benchmarks.suites import footprint, handoffs, heavy, litellm, sheet

SUITES = {
    "heavy": heavy,
    "litellm": litellm,
    "footprint": footprint,
    "handoffs": handoffs,
    "sheet": sheet,
}
