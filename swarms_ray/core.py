"""The names of OpenAI Swarm's `core` module."""

from swarms_ray.structs.agent import Agent
from swarms_ray.structs.swarm import Response, Swarm
from swarms_ray.tools.result import Result

__all__ = ["Agent", "Response", "Result", "Swarm"]
