"""Stock Ray with actors that do next to nothing: what any runtime on Ray has to pay."""

import importlib
from typing import Any

import ray

_actors: list[Any] = []


@ray.remote
class Light:
    async def answer(self) -> None:
        importlib.import_module("aiohttp")
        importlib.import_module("pydantic")


def start(actors: int) -> int:
    """Start actors, all at once, until there are this many, and have each answer one call."""
    if not ray.is_initialized():
        # With no address, Ray would join a cluster that it found running.
        ray.init(address="local")
    _actors.extend([Light.remote() for _ in range(actors - len(_actors))])
    return len(ray.get([actor.answer.remote() for actor in _actors]))
