"""The typed output of the planning step."""

from pydantic import BaseModel, ConfigDict


class Questions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    research_question: str
    analysis_question: str
    alternatives_question: str
    verification_question: str
