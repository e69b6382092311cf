"""For the parts of a sheet's run that make objects by the hundred thousand, and no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_VERY_MANY = 1_000_000


@contextmanager
def in_bulk() -> Iterator[None]:
    """Holds off the cycle collector, which would otherwise take about a third of their time."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _VERY_MANY:
            # Left to itself, it would walk them all three times, once in each generation.
            gc.collect()
        gc.enable()
