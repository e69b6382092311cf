"""`litellm.acompletion` and nothing else."""

from typing import Any

import litellm

from benchmarks.contenders.chat import heavy_over
from benchmarks.workload import Job


async def _complete(body: dict[str, Any]) -> str:
    return str((await litellm.acompletion(**body, max_retries=0)).choices[0].message.content)


def heavy_litellm() -> Job:
    return heavy_over(_complete)
