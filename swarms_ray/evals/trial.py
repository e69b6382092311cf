"""One target's go at one case: what it did, and how that was graded."""

from msgspec import Struct

from swarms_ray.usage import NO_USAGE, Usage


class ToolUse(Struct):
    """A call that a model asked for. `result` is None if it never ran."""

    agent: str
    tool: str
    arguments: str
    result: str | None = None


class Check(Struct):
    """`expectation` is a field of the case, and `detail` says what was found."""

    expectation: str
    passed: bool
    detail: str = ""
    model_judged: bool = False


class Trial(Struct):
    """`passed` is None where the case expects nothing that applies to the target.

    `error` is that of the target or of the judge. `usage` and `seconds` are the target's alone.
    """

    target: str
    case: str
    repeat: int
    stop: str
    answer: str = ""
    route: list[str] = []
    tools: list[ToolUse] = []
    error: str | None = None
    usage: Usage = NO_USAGE
    seconds: float = 0.0
    checks: list[Check] = []
    passed: bool | None = None

    @property
    def faults(self) -> list[str]:
        """Why it failed."""
        return [
            f"{'model-judged: ' if check.model_judged else ''}{check.detail}"
            for check in self.checks
            if not check.passed
        ]
