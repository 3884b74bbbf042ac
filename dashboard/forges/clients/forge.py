"""What ulpgate needs of a forge. Each forge is one subclass, in a file of its own."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from dashboard.forges.clients.transport import Api
from dashboard.forges.events import Event, Person, PipelineChanged, PullChanged
from dashboard.forges.models import Connection
from ulpgate.messages.base import storable
from ulpgate.messages.verdict import State

CHECK_NAME = "ulpgate"
"""What branch protection is told to require."""
NO_COMMIT = "0" * 40

Headers = Mapping[str, str]


@dataclass(frozen=True)
class CommitStatus:
    sha: str
    state: State
    description: str
    url: str
    pulls: tuple[int, ...]
    """The pull requests that have this commit as their head."""


@dataclass(frozen=True)
class Comment:
    id: str
    author: str
    body: str


@dataclass(frozen=True)
class Identity:
    """A repository on its forge. Either part is empty where it is not known."""

    id: str
    name: str


@dataclass(frozen=True)
class QueueEntry:
    """A commit that a merge queue has made, to add a pull request to a branch."""

    head: str
    branch: str
    number: int


class Forge(ABC):
    title: ClassVar[str]
    needs: ClassVar[Mapping[str, str]]
    """What each kind of credential must be given, in the forge's own words."""
    webhook_events: ClassVar[str]
    usual_url: ClassVar[str] = ""
    has_apps: ClassVar[bool] = False
    limits_writes: ClassVar[bool] = False
    """Whether it has GitHub's limits. See `outbox.pacing`."""
    event_header: ClassVar[str]
    delivery_headers: ClassVar[tuple[str, ...]]
    """The headers that may hold a delivery's id, in order of preference."""
    repository_field: ClassVar[tuple[str, str]]
    """Where a webhook's payload names the repository."""
    git_user: ClassVar[str]
    """The name that goes with a token when git fetches."""

    def __init__(
        self, connection: Connection, before_request: Callable[[str], None] = lambda _: None
    ) -> None:
        self.connection = connection
        self.api = Api(self.api_root(), lambda: f"Bearer {self.token()}", before_request)

    @classmethod
    def repository_in(cls, payload: Any) -> Identity:
        return cls._identity(payload.get(cls.repository_field[0]) or {})

    @classmethod
    def _identity(cls, repository: Any) -> Identity:
        name = repository.get(cls.repository_field[1])
        return Identity(str(repository.get("id") or ""), storable(name or ""))

    def identity(self) -> Identity:
        return self._identity(self.api.get(self.repo))

    def token(self) -> str:
        return self.connection.token

    def git_authorization(self) -> str:
        return "Basic " + base64.b64encode(f"{self.git_user}:{self.token()}".encode()).decode()

    def own_comment(self, number: int, marker: str) -> str:
        """The id of our comment with this marker. Anyone can type one, so the author is checked."""
        marked = [each for each in self.comments(number) if each.body.startswith(marker)]
        account = self.account() if marked else None
        return next((each.id for each in marked if each.author == account), "")

    def queue_entries(self) -> list[QueueEntry]:
        """What is in the repository's merge queues now."""
        return []

    def queue_base(self, entry: QueueEntry, entries: Sequence[QueueEntry]) -> str | None:
        """What an entry was built on: the entry ahead of it, or a commit of the branch."""
        return None

    def recent_pipelines(self) -> list[PipelineChanged]:
        return []

    def cancel_status(self, remote_id: str) -> str:
        """End a pending status that nobody waits for, if need be. Returns its new `remote_id`."""
        return remote_id

    @classmethod
    @abstractmethod
    def is_signed(cls, headers: Headers, body: bytes, secret: str) -> bool: ...

    @classmethod
    @abstractmethod
    def event(cls, name: str, payload: Any) -> Event | None:
        """None for what does not concern ulpgate. A malformed payload may raise anything."""

    @property
    @abstractmethod
    def repo(self) -> str:
        """The repository's path in the API."""

    @abstractmethod
    def api_root(self) -> str: ...

    @abstractmethod
    def account(self) -> str:
        """The login under which our comments appear."""

    @abstractmethod
    def check_rights(self) -> list[str]:
        """Raises unless it can post. Returns a sentence for each other thing that is amiss."""

    @abstractmethod
    def may_write(self, person: Person) -> bool: ...

    @abstractmethod
    def pull(self, number: int) -> PullChanged: ...

    @abstractmethod
    def open_pulls(self) -> Iterator[PullChanged]: ...

    @abstractmethod
    def tip(self, branch: str) -> str | None: ...

    @abstractmethod
    def post_status(self, status: CommitStatus, remote_id: str) -> str:
        """`remote_id` is what the last call for this commit returned."""

    @abstractmethod
    def comments(self, number: int) -> Iterator[Comment]: ...

    @abstractmethod
    def add_comment(self, number: int, body: str) -> str: ...

    @abstractmethod
    def edit_comment(self, number: int, comment_id: str, body: str) -> None: ...
