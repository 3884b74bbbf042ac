"""What an upload says about itself: its commit, suite, shard and pull request."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from dashboard.projects.models import Project
from ulpgate.config.fields import Identifier
from ulpgate.messages.base import Message
from ulpgate.planning.git import SHA
from ulpgate.planning.plans import DEFAULT_TARGET


def _whole_sha(text: str) -> str:
    if not re.fullmatch(SHA, text.lower()):
        raise ValueError("give a commit's whole SHA, in hexadecimal")
    return text.lower()


UploadedSha = Annotated[str, BeforeValidator(_whole_sha)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


class Origin(Message):
    commit: UploadedSha
    suite: Identifier
    target: Identifier = DEFAULT_TARGET
    branch: Label | None = None
    parent: UploadedSha | None = None
    pr: Annotated[int, Field(gt=0, lt=2**31)] | None = None
    base: UploadedSha | None = None
    merged: bool = False
    """Whether what ran was `commit` merged with `base`."""
    committed: Annotated[int, Field(ge=0, lt=2**37)] | None = None
    """When `commit` was made, in seconds since 1970."""
    part: Annotated[str, Field(pattern=r"^[0-9]{1,4}/[0-9]{1,4}$")] = "1/1"
    run: Label | None = None

    @property
    def shard(self) -> tuple[int, int]:
        part, _, parts = self.part.partition("/")
        return int(part), int(parts)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """CI gives an empty variable for what does not apply, and git a SHA of zeros."""
        return {key: value for key, value in given.items() if value not in ("", "0" * 40)}

    @model_validator(mode="after")
    def _is_possible(self) -> "Origin":
        if not 1 <= self.shard[0] <= self.shard[1]:
            raise ValueError(f"part: there is no part {self.part}; parts count from 1")
        if self.commit in (self.parent, self.base):
            raise ValueError("commit: it cannot be its own parent or base")
        return self

    def tracked_branch(self, project: Project) -> str:
        """The tracked branch that it is for. Empty with `pr`, whatever `branch` is called."""
        branch = (self.branch or "").removeprefix("refs/heads/")
        return branch if not self.pr and project.tracks(branch) else ""
