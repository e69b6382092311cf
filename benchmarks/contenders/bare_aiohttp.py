"""The HTTP calls and nothing else: the limit for any Python library."""

import functools
import os
from typing import Any

import aiohttp
from msgspec import json

from benchmarks.contenders.chat import heavy_over
from benchmarks.workload import Job

URL = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"


@functools.cache
def _client() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        headers={"authorization": "Bearer dummy", "content-type": "application/json"},
        raise_for_status=True,
    )


async def _complete(body: dict[str, Any]) -> str:
    async with _client().post(URL, data=json.encode(body)) as response:
        return str(json.decode(await response.read())["choices"][0]["message"]["content"])


def heavy() -> Job:
    return heavy_over(_complete)
