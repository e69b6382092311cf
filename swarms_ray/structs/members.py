"""The types of fields that hold members: agents, structures or plain functions of the task."""

from typing import Annotated, Any

from pydantic import AfterValidator


class _IsMember:
    def __repr__(self) -> str:
        return "IS_MEMBER"


# Tells swarm files and drawings which fields hold members.
IS_MEMBER = _IsMember()


def checked_member(value: Any) -> Any:
    if isinstance(value, type) or not callable(value):
        raise ValueError("must be an Agent, a swarm or a function")
    return value


def _optional(value: Any) -> Any:
    return None if value is None else checked_member(value)


Member = Annotated[Any, AfterValidator(checked_member), IS_MEMBER]
OptionalMember = Annotated[Any, AfterValidator(_optional), IS_MEMBER]
Members = Annotated[list[Member], IS_MEMBER]
