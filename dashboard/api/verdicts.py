"""Pull requests and verdicts, for programs."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, Self

from django.db.models import F
from django.http import HttpRequest
from ninja import Query
from pydantic import BaseModel, Field

from dashboard.api import findings, subjects
from dashboard.api.auth import READERS, readable
from dashboard.api.findings import FindingOut
from dashboard.api.paging import Page, Paging
from dashboard.api.router import Router
from dashboard.gate import verdicts
from dashboard.gate.models import Exemption
from dashboard.jobs.models import Job, Trial
from dashboard.projects.models import Pull
from dashboard.trends import banners
from dashboard.trends.blame import Blame
from ulpgate.messages.verdict import Finding, Progress, State, Verdict

router = Router(auth=READERS, tags=["verdicts"])


class SuiteOut(BaseModel):
    suite: str
    target: str
    state: State
    progress: Progress
    note: str = Field(description="What it waits for, why it gave up, or why it is not required.")
    baseline: str = Field(description="How base differs from the merge base, if it does.")
    advisory: bool
    passed: int
    failed: int
    skipped: int
    coverage: dict[str, Any] | None


class VerdictOut(BaseModel):
    state: State = Field(description="Only `passed` lets a merge through.")
    reason: str
    advice: list[str] = Field(description="What a person can do, if it is pending or undecided.")
    head: str
    base: str | None
    url: str
    rerun: list[str] = Field(description="The suites whose second run would settle a suspect.")
    findings: list[FindingOut]
    suites: list[SuiteOut]
    locating: bool = Field(description="Whether a finding may yet get its node and bundle.")


class PullOut(BaseModel):
    number: int
    title: str
    head: str
    state: State
    reason: str
    status: Pull.Status
    author: str
    branch: str
    target_branch: str
    url: str

    @classmethod
    def of(cls, trial: Trial) -> Self:
        assert trial.pull
        verdict = verdicts.summary(trial)
        related = {
            "head": trial.head.sha,
            "state": verdict.state,
            "reason": verdict.reason,
            "branch": trial.pull.source_branch,
            "url": subjects.page_of(trial),
        }
        return cls.model_validate(vars(trial.pull) | related)


# Clients that were generated from the schema know these two by their names.
class PagedPullOut(Page[PullOut]):
    pass


class Input(Paging):
    pass


class ExemptionOut(BaseModel):
    case: str
    pr: int | None = Field(description="None for a quarantine.")
    actor: str
    reason: str
    until: datetime


@router.get("/{slug:slug}/pulls", response=PagedPullOut)
def open_pulls(
    request: HttpRequest,
    slug: str,
    paging: Query[Input],
    status: Literal["open", "closed", "merged", "all"] = "open",
) -> PagedPullOut:
    """Pull requests, newest first."""
    trials = Trial.objects.filter(project=readable(request, slug)).current()
    trials = trials if status == "all" else trials.filter(pull__status=status)
    page = paging.page(verdicts.loaded(trials).order_by("-pull__number"), PullOut.of)
    return PagedPullOut(**dict(page))


@router.get("/{slug:slug}/pulls/{int:number}/verdict", response=VerdictOut)
def pull_verdict(request: HttpRequest, slug: str, number: int) -> Mapping[str, Any]:
    """The verdict on a pull request's present head."""
    return _answer(subjects.trial_of_pull(readable(request, slug), number))


@router.get("/{slug:slug}/commits/{path:sha}/verdict", response=VerdictOut)
def commit_verdict(request: HttpRequest, slug: str, sha: str) -> Mapping[str, Any]:
    """The verdict on a commit. If several pull requests have it as their head, the worst.

    `sha` may be the start of one, or a branch that is tracked, tried or an open pull request's.
    """
    return _answer(subjects.trial_of_commit(readable(request, slug), sha))


@router.get("/{slug:slug}/exemptions")
def exemptions(request: HttpRequest, slug: str, paging: Query[Paging]) -> Page[ExemptionOut]:
    """The waivers and quarantines that are in force, newest first."""
    granted = Exemption.objects.filter(project=readable(request, slug)).in_force()
    rows = granted.order_by("-pk").values("case", "actor", "reason", "until", pr=F("pull__number"))
    return paging.page(rows, ExemptionOut.model_validate)


def _answer(trial: Trial) -> Mapping[str, Any]:
    # Read first, so that a search that is said to be over has stored all that it found.
    locating = trial.jobs.filter(purpose=Job.Purpose.LOCATE, status__in=Job.UNFINISHED).exists()
    verdict = verdicts.with_findings(trial)
    blamed = findings.blames(trial, verdict.findings)
    return verdict.public(trial.head.sha, trial.base.sha if trial.base else None) | {
        "reason": _reason(trial, verdict, blamed),
        "url": subjects.page_of(trial),
        "findings": findings.describe(trial, verdict.findings, blamed),
        "suites": [each.model_dump() for each in verdict.suites],
        "locating": locating,
    }


def _reason(trial: Trial, verdict: Verdict, blamed: Mapping[Finding, Blame]) -> str:
    """A tracked commit may fail through an earlier one's fault, so its reason says whose it is."""
    if trial.is_change or verdict.state is State.PENDING:
        return verdict.reason
    blocking = [(finding.case, blame) for finding, blame in blamed.items() if finding.blocking]
    banner = banners.of_merged(trial.head, trial, blocking)
    return banner.reason if banner else verdict.reason
