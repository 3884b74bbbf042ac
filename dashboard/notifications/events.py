"""What is told. A webhook gets it as JSON, and chat and mail as text."""

import uuid
from typing import Literal

from pydantic import Field

from ulpgate.messages.base import Line, Message


class CommitNews(Message):
    sha: str
    subject: Line
    author: Line
    url: str


class CaseNews(Message):
    case: str
    target: str
    summary: Line
    url: str


class Event(Message):
    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    """The same each time that this event is sent."""
    event: Literal["break", "regression", "recovery", "test"]
    project: str
    branch: str
    title: Line
    url: str
    culprit: CommitNews | None = None
    """None unless exactly one commit can be at fault."""
    last_good: str | None = None
    first_bad: str | None = None
    cases: tuple[CaseNews, ...] = ()
    more_cases: int = 0
