"""Inputs ten times the usual size, the same for every contender."""

import base64
import random
from collections.abc import Callable

from benchmarks.workload import ANSWER

LONG_PROMPT = (ANSWER * 200)[:100_000]
IMAGE = "data:image/png;base64," + base64.b64encode(random.Random(0).randbytes(5_000_000)).decode()


def _tool(number: int) -> Callable[..., str]:
    def look_up(account: str, year: int, detailed: bool = False) -> str:
        """Look up one year of an account in one of the ledgers."""
        return account

    look_up.__name__ = f"ledger_{number}"
    return look_up


TOOLS = [_tool(number) for number in range(50)]


def with_image(text: str) -> list[dict[str, object]]:
    return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": IMAGE}}]
