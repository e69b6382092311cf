"""The suites. To add one, write a module with `CONTENDERS` and `run(bench)`, and list it here."""

from benchmarks.suites import footprint, heavy, litellm

SUITES = {"heavy": heavy, "litellm": litellm, "footprint": footprint}
