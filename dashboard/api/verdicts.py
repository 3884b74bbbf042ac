"""Verdicts, for programs."""

from typing import Any

from django.http import HttpRequest
from ninja import Router, Schema
from ninja.errors import HttpError
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import BaseModel, Field

from dashboard.api.auth import ProjectToken, anyone, readable
from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import links
from ulpgate.messages.verdict import Kind, State

router = Router(auth=[ProjectToken(), anyone], tags=["verdicts"])


class Paged(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, lt=2**31)


class FindingOut(BaseModel):
    case: str
    target: str
    kind: Kind
    blocking: bool
    summary: str


class VerdictOut(BaseModel):
    state: State = Field(description="Only `passed` lets a merge through.")
    reason: str
    advice: list[str] = Field(description="What a person can do, if it is pending or undecided.")
    head: str
    base: str | None
    url: str
    rerun: list[str] = Field(description="The suites whose second run would settle a suspect.")
    findings: list[FindingOut]


class PullOut(Schema):
    number: int = Field(validation_alias="pull.number")
    title: str = Field(validation_alias="pull.title")
    head: str = Field(validation_alias="head.sha")
    state: State

    @staticmethod
    def resolve_state(trial: Trial) -> State:
        return verdicts.summary(trial).state


@router.get("/{slug:slug}/pulls", response=list[PullOut])
@paginate(Paged)
def open_pulls(request: HttpRequest, slug: str) -> Any:
    """The open pull requests, newest first."""
    trials = Trial.objects.filter(project=readable(request, slug)).open()
    return verdicts.loaded(trials).order_by("-pull__number")


@router.get("/{slug:slug}/pulls/{int:number}/verdict", response=VerdictOut)
def pull_verdict(request: HttpRequest, slug: str, number: int) -> dict[str, Any]:
    """The verdict on a pull request's present head."""
    pull = readable(request, slug).pulls.filter(number=number).first()
    return _answer(verdicts.of_pull(pull) if pull else None, f"pull request {number}")


@router.get("/{slug:slug}/commits/{slug:sha}/verdict", response=VerdictOut)
def commit_verdict(request: HttpRequest, slug: str, sha: str) -> dict[str, Any]:
    """The verdict on a commit. If several pull requests have it as their head, the worst."""
    commit = readable(request, slug).commits.filter(sha=sha.lower()).first()
    return _answer(verdicts.of_commit(commit) if commit else None, "that commit")


def page_of(trial: Trial) -> str:
    slug, pull = trial.project.slug, trial.pull
    is_present = pull and pull.head_id == trial.head_id
    path = links.pull(slug, pull.number) if pull and is_present else None
    return links.absolute(path or links.commit(slug, trial.head.sha))


def _answer(trial: Trial | None, what: str) -> dict[str, Any]:
    if trial is None:
        raise HttpError(404, f"nothing is known of {what}")
    base = trial.base.sha if trial.base else None
    return verdicts.with_findings(trial).public(trial.head.sha, base) | {"url": page_of(trial)}
