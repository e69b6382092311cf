"""What model calls have used and cost."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, structs


class Usage(Struct, frozen=True, gc=False):
    """Token counts as servers reported them. `cost_usd` is None if any call's cost is unknown.

    Cached tokens are part of the input, and reasoning tokens are part of the output.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    total_tokens: int = 0
    calls: int = 0
    cost_usd: float | None = 0.0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
            self.total_tokens + other.total_tokens,
            self.calls + other.calls,
            None
            if self.cost_usd is None or other.cost_usd is None
            else self.cost_usd + other.cost_usd,
        )

    def __getitem__(self, name: str) -> Any:
        return self.as_dict()[name]

    def as_dict(self) -> dict[str, Any]:
        return structs.asdict(self)


NO_USAGE = Usage()
