"""Figures as people read them."""

from swarms_ray.usage import Usage

WHY_IT_WAITS = {
    "approval": "needs approval",
    "unfinished": "was cut short, and may have had its effect",
    "repeated": "was made before, in an earlier form of this conversation",
}


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:,.2f}" if cost >= 1 or not cost else f"${cost:.4f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def spending(usage: Usage) -> str:
    calls = f"{usage.calls:,} call{'' if usage.calls == 1 else 's'}"
    return f"{calls}, {usage.total_tokens:,} tokens, {dollars(usage.cost_usd)}"
