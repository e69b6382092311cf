"""What users build: agents, and the structures that they work in."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Lets `from swarms_ray.structs import HeavySwarm` work, as it does in `swarms`."""
    if name[:1].isupper():
        return getattr(import_module("swarms_ray"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
