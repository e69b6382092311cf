"""Why a request is not carried out."""

from typing import Self

from starlette.exceptions import HTTPException

RETRY_AFTER_SECONDS = 1


class Refusal(HTTPException):
    """`code` is for programs, and `param` names the part of the request that is at fault."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        later = {"Retry-After": str(RETRY_AFTER_SECONDS)} if status in (429, 503) else {}
        super().__init__(status, message, later)
        self.code = code
        self.param = param
        self.run_id: str | None = None

    def after_start_of(self, run_id: str) -> Self:
        """OpenAI's clients would send the request again, and pay for the run again."""
        self.run_id, self.headers = run_id, {"x-should-retry": "false"}
        return self


def draining() -> Refusal:
    return Refusal(503, "draining", "The server is shutting down.")


def invalid(message: str, param: str | None = None) -> Refusal:
    return Refusal(422, "invalid_request", message, param)
