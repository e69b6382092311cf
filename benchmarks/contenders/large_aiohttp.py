"""The HTTP calls alone, on large inputs."""

from benchmarks.contenders.bare_aiohttp import _complete
from benchmarks.contenders.chat import request
from benchmarks.large import LONG_PROMPT, TOOLS, with_image
from benchmarks.workload import Job
from swarms_ray.util import function_to_json


def long_prompt() -> Job:
    return lambda text: _complete(request("research", text + LONG_PROMPT))


def image() -> Job:
    return lambda text: _complete(request("research", with_image(text)))


def many_tools() -> Job:
    tools = [function_to_json(tool) for tool in TOOLS]
    return lambda text: _complete(request("research", text, tools=tools))
