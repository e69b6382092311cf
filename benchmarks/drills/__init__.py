"""Programs that check the guarantees under abuse. Each prints what it saw, and fails if one broke."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from swarms_ray import shutdown
from swarms_ray.testing import ModelServer


@contextmanager
def private_setup() -> Iterator[ModelServer]:
    """A scripted server, and a journal and a Ray that nothing else uses."""
    with tempfile.TemporaryDirectory() as home, ModelServer() as server:
        os.environ.update(SWARMS_RAY_HOME=home, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="dummy")
        for name in "RAY_ADDRESS", "SWARMS_RAY_JOURNAL", "SWARMS_RAY_MODEL":
            os.environ.pop(name, None)
        try:
            yield server
        finally:
            shutdown()


def conclude(seen: dict[str, object], broken: dict[str, object]) -> None:
    """Each entry of `broken` is a guarantee, with what broke it, or nothing."""
    for name, value in (seen | broken).items():
        print(f"{name}: {value}")
    sys.exit(any(broken.values()))
