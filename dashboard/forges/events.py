"""The events that a forge can report, in one form for all forges."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, Field, RootModel

from dashboard.projects.models import Pull
from ulpgate.messages.base import Line, Message
from ulpgate.planning.git import SHA

Sha = Annotated[str, Field(pattern=f"^({SHA})$")]
BranchName = Annotated[str, Field(min_length=1, max_length=255, pattern=r"^[^\x00-\x20~^:]+$")]
Number = Annotated[int, Field(gt=0, lt=2**31)]
Login = Annotated[Line, Field(max_length=255)]
WebAddress = Annotated[Line, AfterValidator(lambda url: url if url.startswith("http") else "")]
Time = Annotated[
    AwareDatetime,
    Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)),
    # GitLab's API gives milliseconds for a moment that its webhooks give in whole seconds.
    AfterValidator(lambda time: time.replace(microsecond=0)),
]


class Person(Message):
    login: Login
    id: int | None = None


class PullChanged(Message):
    """A pull request's whole state at one moment."""

    kind: Literal["pull"] = "pull"
    number: Number
    head: Sha | None
    """None where the forge has lost it, with its branch."""
    time: Time
    title: Line
    author: Login
    """Empty where the payload does not say."""
    url: WebAddress
    status: Pull.Status
    draft: bool
    labels: tuple[Line, ...]
    source_branch: BranchName
    target_branch: BranchName
    from_fork: bool
    before: Sha | None = None
    """The head that this one replaced, where the payload says."""
    is_opening: bool = False

    def __str__(self) -> str:
        return f"#{self.number} is {self.status} at {self.head[:7] if self.head else 'no commit'}"


class Pushed(Message):
    kind: Literal["push"] = "push"
    branch: BranchName
    head: Sha

    def __str__(self) -> str:
        return f"{self.head[:7]} was pushed to {self.branch}"


class Queued(Message):
    """A merge queue has made a commit, or has finished with it."""

    kind: Literal["queue"] = "queue"
    head: Sha
    base: Sha
    branch: BranchName
    is_over: bool
    number: Number | None = None
    """The pull request that it adds to `base`."""

    def __str__(self) -> str:
        return f"{self.head[:7]} {'left' if self.is_over else 'entered'} the merge queue"


class QueueChanged(Message):
    """A merge queue may have a new commit, of which the forge sends no details."""

    kind: Literal["queue changed"] = "queue changed"

    def __str__(self) -> str:
        return "ask the forge about its merge queues"


class PipelineChanged(Message):
    """GitLab gates on a commit's newest pipeline, which starts without our status."""

    kind: Literal["pipeline"] = "pipeline"
    id: Line
    """The pipeline's id and status. It may become the merge request's only in a later status."""
    head: Sha
    number: Number | None
    is_external: bool = False
    """Whether a status started it, as ours may have."""

    def __str__(self) -> str:
        return f"pipeline {self.id} on {self.head[:7]}"


class Commented(Message):
    """A comment that starts with a command."""

    kind: Literal["comment"] = "comment"
    id: int
    number: Number
    author: Person
    command: Line
    time: Time
    seen: int | None = None
    seen_serial: int = 0
    """The trial and verdict serial when the comment arrived. It can waive only what those had."""

    def __str__(self) -> str:
        return f"{self.author.login} on #{self.number}: {self.command}"


class CommentDeleted(Message):
    kind: Literal["comment deleted"] = "comment deleted"
    id: int

    def __str__(self) -> str:
        return f"comment {self.id} was deleted"


class RerunPressed(Message):
    kind: Literal["rerun"] = "rerun"
    head: Sha
    author: Person

    def __str__(self) -> str:
        return f"{self.author.login} pressed re-run on {self.head[:7]}"


class RefreshRequested(Message):
    """Raised by ulpgate itself, to fetch a pull request's state when webhooks leave it unclear."""

    kind: Literal["doubt"] = "doubt"  # As stored in `Delivery.event`.
    number: Number

    def __str__(self) -> str:
        return f"ask the forge about #{self.number}"


Event = (
    PullChanged
    | Pushed
    | Queued
    | QueueChanged
    | PipelineChanged
    | Commented
    | CommentDeleted
    | RerunPressed
    | RefreshRequested
)


class StoredEvent(RootModel[Annotated[Event, Field(discriminator="kind")]]):
    pass


def pushed(ref: str, after: str) -> Pushed | None:
    """Tags arrive as pushes too, and so does a branch's deletion, with a SHA of zeros."""
    if not ref.startswith("refs/heads/") or not after.strip("0"):
        return None
    return Pushed(branch=ref.removeprefix("refs/heads/"), head=after)


def command_in(comment: str) -> str | None:
    """The command on a comment's first line. Only that counts, so that quotations are ignored."""
    line = comment.strip().partition("\n")[0].strip()
    return line if line.lower().split()[:1] == ["/ulpgate"] else None
