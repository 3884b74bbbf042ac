"""GitHub and GitHub Enterprise Server: a check run as an App, or a commit status with a token."""

import hashlib
import hmac
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

from dashboard.forges import events
from dashboard.forges.clients.forge import CHECK_NAME, Comment, CommitStatus, Forge, Headers
from dashboard.forges.clients.github_app import App
from dashboard.forges.clients.transport import RefusedError
from dashboard.forges.events import Commented, Event, Person, PullChanged, Queued, RerunPressed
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


def signature(secret: str, body: bytes, prefix: str = "sha256=") -> str:
    return prefix + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


class GitHub(Forge):
    title = "GitHub"
    usual_url = "https://github.com"
    has_apps = True
    event_header = "X-GitHub-Event"
    delivery_headers = ("X-GitHub-Delivery",)
    repository_field = ("repository", "full_name")
    git_user = "x-access-token"
    signature_header, signature_prefix = "X-Hub-Signature-256", "sha256="
    page_size = {"per_page": 100}
    sha_key = "sha"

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
            case "push", _:
                return events.pushed(payload["ref"], payload["after"])
            case "issue_comment", "created" if payload["issue"].get("pull_request") is not None:
                return _commented(payload["issue"]["number"], payload["comment"])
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

    def check_rights(self) -> str:
        if self.app:
            self.app.check_rights()
        elif not self.api.get(self.repo)["permissions"]["push"]:
            raise RefusedError(f"this account cannot write to {self.connection.repository}")
        return ""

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
    # The queue's branch is gh-readonly-queue/BRANCH/pr-NUMBER-SHA.
    named = re.search(r"/pr-(\d+)-\w+$", group.get("head_ref") or "")
    return Queued(
        head=group["head_sha"],
        base=group["base_sha"],
        branch=branch,
        is_over=is_over,
        number=int(named[1]) if named else None,
    )
