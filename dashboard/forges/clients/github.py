"""GitHub and GitHub Enterprise Server: a check run as an App, or a commit status with a token."""

import hashlib
import hmac
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import quote, urlsplit

from dashboard.forges import events
from dashboard.forges.clients.forge import (
    CHECK_NAME,
    NO_COMMIT,
    Comment,
    CommitStatus,
    Forge,
    Headers,
    QueueEntry,
)
from dashboard.forges.clients.github_app import App
from dashboard.forges.clients.transport import RefusedError
from dashboard.forges.events import (
    CommentDeleted,
    Commented,
    Event,
    Person,
    PullChanged,
    QueueChanged,
    Queued,
    RerunPressed,
)
from dashboard.forges.markdown import prose
from ulpgate.messages.base import shorten
from ulpgate.messages.verdict import State

_STATES = {
    State.BLOCKED: "failure",
    State.PENDING: "pending",
    State.UNDECIDED: "error",
    State.PASSED: "success",
}
# `neutral` and `skipped` would satisfy a required check, and so would Gitea's `warning`.
_CONCLUSIONS = {
    State.BLOCKED: "failure",
    State.UNDECIDED: "action_required",
    State.PASSED: "success",
}
_QUEUE_REFS = "heads/gh-readonly-queue/"
_QUEUE_REF = re.compile(rf"refs/{_QUEUE_REFS}(?P<branch>.+)/pr-(?P<number>\d+)-\w+")


def signature(secret: str, body: bytes, prefix: str = "sha256=") -> str:
    return prefix + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


class GitHub(Forge):
    title = "GitHub"
    needs = {
        "App": "Checks, Commit statuses and Pull requests: write. Contents and Issues: read. "
        "Merge queues: read, if you use one.",
        "fine-grained token": "Commit statuses and Pull requests: write. Contents: read.",
        "classic token": "The scope repo.",
    }
    webhook_events = (
        "Pushes, pull requests and issue comments. For an App also check runs, check suites and "
        "merge groups."
    )
    usual_url = "https://github.com"
    has_apps = True
    limits_writes = True
    event_header = "X-GitHub-Event"
    delivery_headers = ("X-GitHub-Delivery",)
    repository_field = ("repository", "full_name")
    git_user = "x-access-token"
    signature_header, signature_prefix = "X-Hub-Signature-256", "sha256="
    page_size = {"per_page": 100}
    sha_key = "sha"
    void_status: ClassVar[Mapping[str, object]] = {
        "context": CHECK_NAME,
        "state": "pending",
        "description": "A test",
    }
    void_comment: ClassVar[Mapping[str, object]] = {"body": "A test"}
    """What `check_rights` posts, to a commit and a pull request that do not exist."""

    @classmethod
    def is_signed(cls, headers: Headers, body: bytes, secret: str) -> bool:
        given = headers.get(cls.signature_header, "").encode()
        return hmac.compare_digest(given, signature(secret, body, cls.signature_prefix).encode())

    @classmethod
    def event(cls, name: str, payload: Any) -> Event | None:
        match name, payload.get("action"):
            case "pull_request", action:
                before = payload.get("before") or None
                return cls.read_pull(payload["pull_request"], before, action == "opened")
            case "push", _ if _QUEUE_REF.fullmatch(payload["ref"]):
                return QueueChanged()  # Only an App is sent merge groups.
            case "push", _:
                return events.pushed(payload["ref"], payload["after"])
            case "issue_comment", "created" if payload["issue"].get("pull_request") is not None:
                return _commented(payload["issue"]["number"], payload["comment"])
            case "issue_comment", "deleted":
                return CommentDeleted(id=payload["comment"]["id"])
            case "merge_group", "checks_requested" | "destroyed" as action:
                return _queued(payload["merge_group"], is_over=action == "destroyed")
            case "check_run" | "check_suite", "rerequested":
                # GitHub sends this only to the App whose check it is.
                return RerunPressed(head=payload[name]["head_sha"], author=payload["sender"])
        return None

    @classmethod
    def read_pull(cls, pull: Any, before: str | None = None, opening: bool = False) -> PullChanged:
        head, base = pull["head"], pull["base"]
        return PullChanged(
            number=pull["number"],
            head=None if head["sha"] == "" else head["sha"],
            time=pull["updated_at"],
            title=pull["title"],
            author=(pull["user"] or {}).get("login", ""),
            url=pull["html_url"],
            status="merged" if pull.get("merged") or pull.get("merged_at") else pull["state"],
            draft=bool(pull.get("draft")),
            labels=[label["name"] for label in pull.get("labels") or ()],
            source_branch=head["ref"],
            target_branch=base["ref"],
            from_fork=cls.is_from_fork(head, base),
            before=before,
            is_opening=opening,
        )

    @classmethod
    def is_from_fork(cls, head: Any, base: Any) -> bool:
        return not head["repo"] or bool(head["repo"]["id"] != base["repo"]["id"])

    @property
    def repo(self) -> str:
        return f"/repos/{self.connection.repository}"

    @cached_property
    def app(self) -> App | None:
        return App(self.connection, self.api) if self.connection.app_id else None

    def api_root(self) -> str:
        host = urlsplit(self.connection.url).netloc
        if host == "github.com" or host.endswith(".ghe.com"):
            return f"https://api.{host}"
        return f"{self.connection.url}/api/v3"

    def token(self) -> str:
        return self.app.token() if self.app else self.connection.token

    def account(self) -> str:
        return self.app.account() if self.app else str(self.api.get("/user")["login"])

    def check_rights(self) -> list[str]:
        if self.app:
            return self.app.check_rights()
        repository, headers = self.api.get_with_headers(self.repo)
        if not repository["permissions"]["push"]:
            raise RefusedError(f"this account cannot write to {self.connection.repository}")
        # A classic token is told its scopes. Without one it gets a 404, not a refusal.
        if (scopes := headers.get("X-OAuth-Scopes")) is not None:
            enough = {"repo"} if repository.get("private") else {"repo", "public_repo"}
            if enough.isdisjoint(scopes.replace(",", " ").split()):
                raise RefusedError("this token needs the scope repo")
        self.api.check_may_post(f"{self.repo}/statuses/{NO_COMMIT}", self.void_status, "statuses")
        self.api.check_may_post(f"{self.repo}/issues/0/comments", self.void_comment, "comments")
        return []

    def may_write(self, person: Person) -> bool:
        found = self.api.find(f"{self.repo}/collaborators/{quote(person.login, '')}/permission")
        return bool(found) and found["permission"] in ("write", "admin", "owner")

    def pull(self, number: int) -> PullChanged:
        return self.read_pull(self.api.get(f"{self.repo}/pulls/{number}"))

    def open_pulls(self) -> Iterator[PullChanged]:
        listed = self.api.pages(f"{self.repo}/pulls", state="open", **self.page_size)
        return map(self.read_pull, listed)

    def tip(self, branch: str) -> str | None:
        found = self.api.find(f"{self.repo}/branches/{quote(branch)}")
        return str(found["commit"][self.sha_key]) if found else None

    def queue_entries(self) -> list[QueueEntry]:
        refs = self.api.find(f"{self.repo}/git/matching-refs/{_QUEUE_REFS}") or ()
        return [
            QueueEntry(each["object"]["sha"], named["branch"], int(named["number"]))
            for each in refs
            if (named := _QUEUE_REF.fullmatch(each["ref"]))
        ]

    def queue_base(self, entry: QueueEntry, entries: Sequence[QueueEntry]) -> str | None:
        added = self.api.get(f"{self.repo}/compare/{quote(entry.branch)}...{entry.head}")
        others = {each.head for each in entries} - {entry.head}
        ahead = [each["sha"] for each in added["commits"] if each["sha"] in others]
        return str(ahead[-1] if ahead else added["merge_base_commit"]["sha"])

    def post_status(self, status: CommitStatus, remote_id: str) -> str:
        if self.app:
            return self._post_check_run(status, remote_id)
        # GitHub refuses a description with a character of four bytes, such as an emoji.
        description = "".join(each for each in status.description if ord(each) < 0x10000)
        body = {
            "context": CHECK_NAME,
            "state": _STATES[status.state],
            "description": shorten(description, 140),
            "target_url": status.url,
        }
        self.api.send("POST", f"{self.repo}/statuses/{status.sha}", body)
        return ""

    def _post_check_run(self, status: CommitStatus, unfinished: str) -> str:
        """A completed run cannot be reopened, so a new one takes its place."""
        conclusion = _CONCLUSIONS.get(status.state)
        summary = f"**ulpgate:** {prose(status.description)}\n\n[Full report]({status.url})"
        body = {
            "name": CHECK_NAME,
            "details_url": status.url,
            "status": "completed" if conclusion else "in_progress",
            "output": {"title": shorten(status.description, 200), "summary": summary},
        } | ({"conclusion": conclusion} if conclusion else {})
        if unfinished:
            run = self.api.send("PATCH", f"{self.repo}/check-runs/{unfinished}", body)
        else:
            run = self.api.send("POST", f"{self.repo}/check-runs", body | {"head_sha": status.sha})
        return "" if conclusion else str(run["id"])

    def comments(self, number: int) -> Iterator[Comment]:
        for each in self.api.pages(f"{self.repo}/issues/{number}/comments", **self.page_size):
            yield Comment(str(each["id"]), (each["user"] or {}).get("login", ""), each["body"])

    def add_comment(self, number: int, body: str) -> str:
        added = self.api.send("POST", f"{self.repo}/issues/{number}/comments", {"body": body})
        return str(added["id"])

    def edit_comment(self, number: int, comment_id: str, body: str) -> None:
        self.api.send("PATCH", f"{self.repo}/issues/comments/{comment_id}", {"body": body})


def _commented(number: int, comment: Any) -> Commented | None:
    if (command := events.command_in(comment["body"])) is None:
        return None
    return Commented(
        id=comment["id"],
        number=number,
        author=comment["user"],
        command=command,
        time=comment["created_at"],
    )


def _queued(group: Any, is_over: bool) -> Queued:
    branch = group["base_ref"].removeprefix("refs/heads/")
    named = _QUEUE_REF.fullmatch(group.get("head_ref") or "")
    return Queued(
        head=group["head_sha"],
        base=group["base_sha"],
        branch=branch,
        is_over=is_over,
        number=int(named["number"]) if named else None,
    )
