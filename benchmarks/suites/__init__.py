"""The suites. To add one, write a module with `CONTENDERS` and `run(bench)`, and list it here."""

from benchmarks.suites import heavy

SUITES = {"heavy": heavy}
