"""GitLab, where a status gates a merge by joining the merge request's pipeline."""

import base64
import binascii
import hmac
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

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
from dashboard.forges.clients.gitlab_pipelines import REQUEST_REF, Pipelines, StatusPlace, kind_of
from dashboard.forges.clients.transport import NowhereToPostError, RefusedError
from dashboard.forges.events import Commented, Event, Person, PipelineChanged, PullChanged
from ulpgate.messages.base import shorten
from ulpgate.messages.verdict import State

DEVELOPER = 30
"""The lowest access level that can push."""
TRAIN_CHECK_NAME = f"{CHECK_NAME}/train"
"""The verdict on a train's commit. Its pipeline holds the merge request's own verdict as well."""

_STATES = {
    State.BLOCKED: "failed",
    State.PENDING: "pending",
    State.UNDECIDED: "failed",
    State.PASSED: "success",
}
_PULL_STATES = {"opened": "open", "reopened": "open", "locked": "open"}


class GitLab(Forge):
    title = "GitLab"
    needs = {"project access token": "The scope api, and the role Developer."}
    webhook_events = "Pushes, comments, merge requests and pipelines."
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
            case "Pipeline Hook":
                request = payload.get("merge_request")
                return _pipeline(payload["object_attributes"], request["iid"] if request else None)
        return None

    @property
    def repo(self) -> str:
        return f"/projects/{quote(self.connection.repository, '')}"

    def api_root(self) -> str:
        return f"{self.connection.url}/api/v4"

    def account(self) -> str:
        return str(self.api.get("/user")["username"])

    def check_rights(self) -> list[str]:
        project, user = self.api.get(self.repo), self.api.get("/user")
        if not self.may_write(Person(login=user["username"], id=user["id"])):
            raise RefusedError(f"this account is not a Developer of {self.connection.repository}")
        status = {"name": CHECK_NAME, "state": "pending", "ref": CHECK_NAME}
        self.api.check_may_post(f"{self.repo}/statuses/{NO_COMMIT}", status, "statuses")
        comment = {"body": "A test"}
        self.api.check_may_post(f"{self.repo}/merge_requests/0/notes", comment, "comments")
        if project.get("only_allow_merge_if_pipeline_succeeds"):
            return []
        return ["Turn on “Pipelines must succeed”, or nothing will be held back."]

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

    def queue_entries(self) -> list[QueueEntry]:
        try:
            cars = self.api.get(
                f"{self.repo}/merge_trains", scope="active", sort="asc", per_page=100
            )
        except RefusedError as error:
            if error.status not in (403, 404):  # Only the paid tiers have trains.
                raise
            return []
        return [
            QueueEntry(car["pipeline"]["sha"], car["target_branch"], car["merge_request"]["iid"])
            for car in cars
            if car["pipeline"] and kind_of(car["pipeline"]) == "train"
        ]

    def queue_base(self, entry: QueueEntry, entries: Sequence[QueueEntry]) -> str | None:
        ahead = [each for each in entries[: entries.index(entry)] if each.branch == entry.branch]
        return ahead[-1].head if ahead else self.tip(entry.branch)

    def recent_pipelines(self) -> list[PipelineChanged]:
        listed = self.api.find(f"{self.repo}/pipelines", order_by="updated_at", per_page=100) or ()
        named = ((each, REQUEST_REF.fullmatch(each["ref"])) for each in listed)
        return [_pipeline(each, int(ref["number"]) if ref else None) for each, ref in named]

    def post_status(self, status: CommitStatus, remote_id: str) -> str:
        """Returns the jobs that it leaves pending, each as NAME:PROJECT:SHA:PIPELINE."""
        pipelines = Pipelines(self.api, self.repo)
        places = [pipelines.place_for_request(number, status.sha) for number in status.pulls]
        if not any(places := places or [pipelines.place_for_train(status.sha)]):
            raise NowhereToPostError(
                "the project's own CI has no pipeline with jobs for this commit, and a status "
                "must not pass in its place"
            )
        name = CHECK_NAME if status.pulls else TRAIN_CHECK_NAME
        body = {
            "name": name,
            "state": _STATES[status.state],
            "description": shorten(status.description, 255),
            "target_url": status.url,
        }
        jobs = {
            pipeline: f"{name}:{place.project}:{place.sha}:{pipeline}"
            for place in dict.fromkeys(filter(None, places))
            if (pipeline := self._post_to(place, body))
        }
        left_behind = (job for job in remote_id.split() if job.rpartition(":")[2] not in jobs)
        self.cancel_status(" ".join(left_behind))
        return " ".join(jobs.values()) if status.state is State.PENDING else ""

    def cancel_status(self, remote_id: str) -> str:
        """A pipeline runs for as long as it has a pending job."""
        for job in remote_id.split():
            name, *place = job.split(":")
            with suppress(RefusedError):  # The pipeline or its commit may have been deleted.
                self._post_to(StatusPlace(*place), {"name": name, "state": "canceled"})
        return ""

    def _post_to(self, place: StatusPlace, body: dict[str, str]) -> str:
        """Returns the id of the pipeline that it went into, where that is known."""
        try:
            posted = self.api.send("POST", place.path, body | place.fields)
        except RefusedError as error:
            # GitLab refuses pending after pending, but the status is already right.
            if body["state"] != "pending" or "Cannot transition" not in str(error):
                raise
            return place.pipeline
        return place.pipeline or str(posted.get("pipeline_id") or "")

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


def _pipeline(pipeline: Any, number: int | None) -> PipelineChanged:
    return PipelineChanged(
        id=f"{pipeline['id']} {pipeline['status']}",
        head=pipeline["sha"],
        number=number,
        is_external=pipeline.get("source") == "external",
    )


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
