"""GitLab, where a status gates a merge by joining the merge request's pipeline."""

import base64
import binascii
import hmac
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from dashboard.forges import events
from dashboard.forges.clients.forge import CHECK_NAME, Comment, CommitStatus, Forge, Headers
from dashboard.forges.clients.transport import RefusedError
from dashboard.forges.events import Commented, Event, Person, PipelineChanged, PullChanged
from ulpgate.messages.base import shorten
from ulpgate.messages.verdict import State

DEVELOPER = 30
"""The lowest access level that can push."""

_STATES = {
    State.BLOCKED: "failed",
    State.PENDING: "pending",
    State.UNDECIDED: "failed",
    State.PASSED: "success",
}
_PULL_STATES = {"opened": "open", "reopened": "open", "locked": "open"}


class GitLab(Forge):
    title = "GitLab"
    usual_url = "https://gitlab.com"
    event_header = "X-Gitlab-Event"
    # X-Gitlab-Event-UUID will not do: different events can share it.
    delivery_headers = ("webhook-id", "Idempotency-Key")
    repository_field = ("project", "path_with_namespace")
    git_user = "oauth2"

    @classmethod
    def is_signed(cls, headers: Headers, body: bytes, secret: str) -> bool:
        if hmac.compare_digest(headers.get("X-Gitlab-Token", "").encode(), secret.encode()):
            return True
        try:
            key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        except binascii.Error:
            return False
        prefix = f"{headers.get('webhook-id')}.{headers.get('webhook-timestamp')}.".encode()
        expected = b"v1," + base64.b64encode(hmac.digest(key, prefix + body, "sha256"))
        given = headers.get("webhook-signature", "").encode().split()
        return any(hmac.compare_digest(each, expected) for each in given)

    @classmethod
    def event(cls, name: str, payload: Any) -> Event | None:
        match name:
            case "Merge Request Hook":
                return _pull_from_webhook(payload)
            case "Push Hook":
                return events.pushed(payload["ref"], payload["after"])
            case "Note Hook" if payload["object_attributes"]["noteable_type"] == "MergeRequest":
                return _commented(payload)
            case "Pipeline Hook" if payload["object_attributes"].get("source") != "external":
                pipeline, request = payload["object_attributes"], payload.get("merge_request")
                return PipelineChanged(
                    id=f"{pipeline['id']} {pipeline['status']}",
                    head=pipeline["sha"],
                    number=request["iid"] if request else None,
                )
        return None

    @property
    def repo(self) -> str:
        return f"/projects/{quote(self.connection.repository, '')}"

    def api_root(self) -> str:
        return f"{self.connection.url}/api/v4"

    def account(self) -> str:
        return str(self.api.get("/user")["username"])

    def check_rights(self) -> str:
        self.api.get(self.repo)
        user = self.api.get("/user")
        if not self.may_write(Person(login=user["username"], id=user["id"])):
            raise RefusedError(f"this account is not a Developer of {self.connection.repository}")
        return ""

    def may_write(self, person: Person) -> bool:
        member = person.id and self.api.find(f"{self.repo}/members/all/{person.id}")
        return bool(member and member["access_level"] >= DEVELOPER)

    def pull(self, number: int) -> PullChanged:
        return _pull_from_api(self.api.get(f"{self.repo}/merge_requests/{number}"))

    def open_pulls(self) -> Iterator[PullChanged]:
        listed = self.api.pages(f"{self.repo}/merge_requests", state="opened", per_page=100)
        return map(_pull_from_api, listed)

    def tip(self, branch: str) -> str | None:
        found = self.api.find(f"{self.repo}/repository/branches/{quote(branch, '')}")
        return str(found["commit"]["id"]) if found else None

    def post_status(self, status: CommitStatus, remote_id: str) -> str:
        body = {
            "name": CHECK_NAME,
            "state": _STATES[status.state],
            "description": shorten(status.description, 255),
            "target_url": status.url,
        }
        for number in status.pulls:
            path, place = self._pipeline_of(number, status.sha)
            try:
                self.api.send("POST", path, body | place)
            except RefusedError as error:
                # GitLab refuses pending after pending, but the status is already right.
                if status.state is not State.PENDING or "Cannot transition" not in str(error):
                    raise
        return ""

    def _pipeline_of(self, number: int, sha: str) -> tuple[str, dict[str, object]]:
        """Where to post so as to join the pipeline that the merge waits for, or to start it."""
        request = self.api.get(f"{self.repo}/merge_requests/{number}")
        pipeline = request.get("head_pipeline")
        if pipeline and self._is_pipeline_of(pipeline, sha):
            path = f"/projects/{pipeline['project_id']}/statuses/{pipeline['sha']}"
            return path, {"pipeline_id": pipeline["id"]}
        project = request["source_project_id"] or request["target_project_id"]
        return f"/projects/{project}/statuses/{sha}", {"ref": request["source_branch"]}

    def _is_pipeline_of(self, pipeline: Any, sha: str) -> bool:
        """A merged-results pipeline runs on a merge of head, which is on neither branch."""
        if pipeline["sha"] == sha or not pipeline["ref"].endswith("/merge"):
            return bool(pipeline["sha"] == sha)
        merge = self.api.find(f"{self.repo}/repository/commits/{pipeline['sha']}")
        return bool(merge) and sha in merge["parent_ids"]

    def comments(self, number: int) -> Iterator[Comment]:
        path = f"{self.repo}/merge_requests/{number}/notes"
        for each in self.api.pages(path, sort="asc", per_page=100):
            yield Comment(str(each["id"]), each["author"]["username"], each["body"])

    def add_comment(self, number: int, body: str) -> str:
        path = f"{self.repo}/merge_requests/{number}/notes"
        return str(self.api.send("POST", path, {"body": body})["id"])

    def edit_comment(self, number: int, comment_id: str, body: str) -> None:
        path = f"{self.repo}/merge_requests/{number}/notes/{comment_id}"
        self.api.send("PUT", path, {"body": body})


def _pull_from_webhook(payload: Any) -> PullChanged:
    request, actor = payload["object_attributes"], payload["user"]
    is_opening = request.get("action") == "open"
    is_author = is_opening or ("id" in actor and actor["id"] == request.get("author_id"))
    return PullChanged(
        **_shared_fields(request),
        head=request["last_commit"] and request["last_commit"]["id"],
        author=actor["username"] if is_author else "",
        url=request["url"],
        labels=[label["title"] for label in payload.get("labels") or request.get("labels") or ()],
        before=request.get("oldrev") or None,
        is_opening=is_opening,
    )


def _pull_from_api(request: Any) -> PullChanged:
    return PullChanged(
        **_shared_fields(request),
        head=request["sha"],
        author=request["author"]["username"],
        url=request["web_url"],
        labels=request["labels"],
    )


def _shared_fields(request: Any) -> dict[str, Any]:
    return {
        "number": request["iid"],
        "time": _iso(request["updated_at"]),
        "title": request["title"],
        "status": _PULL_STATES.get(request["state"], request["state"]),
        "draft": bool(request.get("draft") or request.get("work_in_progress")),
        "source_branch": request["source_branch"],
        "target_branch": request["target_branch"],
        "from_fork": request["source_project_id"] != request["target_project_id"],
    }


def _commented(payload: Any) -> Commented | None:
    note = payload["object_attributes"]
    command = events.command_in(note["note"])
    if command is None or note.get("system") or note.get("action", "create") != "create":
        return None
    return Commented(
        id=note["id"],
        number=payload["merge_request"]["iid"],
        author=Person(login=payload["user"]["username"], id=note["author_id"]),
        command=command,
        time=_iso(note["created_at"]),
    )


def _iso(time: str) -> str:
    """Webhooks also write `2015-05-17 18:21:36 UTC` and `2015-05-17 20:21:36 +0200`."""
    return time.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-")
