"""Benchmarks of swarms-ray against its peers. Start with `python -m benchmarks --help`."""
