"""The processes that a drill has started. No other is ever looked at or signalled."""

from contextlib import suppress

import psutil

from benchmarks.processes import is_actor


def family() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def actors() -> list[psutil.Process]:
    return sorted(filter(is_actor, family()), key=lambda process: process.pid)


def survivors(processes: list[psutil.Process]) -> list[psutil.Process]:
    left = []
    for process in psutil.wait_procs(processes, timeout=5)[1]:
        with suppress(psutil.NoSuchProcess):
            left += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return left
