"""A project's jobs and their logs, its runners, and the policy that they follow."""

from datetime import datetime
from typing import Annotated, Self

from django.db.models import F
from django.http import HttpRequest
from ninja import Query
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from dashboard.api import subjects
from dashboard.api.auth import READERS, readable
from dashboard.api.paging import Page, Paging
from dashboard.api.router import Router, inline
from dashboard.api.subjects import Subject
from dashboard.jobs import logs, runners
from dashboard.jobs.models import Job, Presence
from dashboard.projects import links
from dashboard.projects.models import Project

router = Router(auth=READERS, tags=["jobs"])

JobStatus = Annotated[Job.Status, inline(Job.Status)]


class JobOut(BaseModel):
    id: int
    status: JobStatus
    note: str = Field(description="What its runner is doing, or why its last try failed.")
    suite: str
    target: str
    purpose: Job.Purpose
    occasion: str = Field(description="Such as `pull`, `commit`, `try`, `backfill` or `bisect`.")
    commit: str
    pr: int | None
    queue: str
    runner: str | None
    queued_at: datetime | None
    started_at: datetime | None
    finished_at: datetime | None
    url: str

    @classmethod
    def of(cls, job: Job) -> Self:
        trial = job.trial
        related = {
            "occasion": trial.occasion,
            "commit": trial.head.sha,
            "pr": trial.pull.number if trial.pull else None,
            "runner": job.runner.name if job.runner else None,
            "url": links.absolute(links.job(trial.project.slug, job.pk)),
        }
        return cls.model_validate(vars(job) | related)


class JobLogOut(JobOut):
    log: str
    cursor: int = Field(description="Send it as `after`, to get only what is new.")


class RunnerOut(BaseModel):
    name: str
    queue: str
    online: bool
    seen_at: datetime
    hardware: dict[str, str]
    sandbox: bool = Field(description="Whether it confines code under test.")


class PolicyOut(BaseModel):
    toml: str


@router.get("/{slug:slug}/jobs")
def jobs(
    request: HttpRequest,
    slug: str,
    subject: Query[Subject],
    paging: Query[Paging],
    status: JobStatus | None = None,
) -> Page[JobOut]:
    """Jobs, newest first: all, or those of a pull request or a commit."""
    project = readable(request, slug)
    rows = Job.objects.of_project(project).order_by("-pk")
    if subject.pr:
        rows = rows.filter(trial__pull__number=subject.pr)
    if subject.commit:
        rows = rows.filter(trial__head=subjects.commit_named(project, subject.commit))
    return paging.page(rows.filter(status=status) if status else rows, JobOut.of)


@router.get("/{slug:slug}/jobs/{int:job_id}")
def job(request: HttpRequest, slug: str, job_id: int, after: int = 0) -> JobLogOut:
    """One job, with the end of what it has printed so far."""
    found = job_of(readable(request, slug), job_id)
    text, cursor = logs.read(found, after)
    return JobLogOut(**dict(JobOut.of(found)), log=text, cursor=cursor)


@router.get("/{slug:slug}/runners")
def listeners(request: HttpRequest, slug: str, paging: Query[Paging]) -> Page[RunnerOut]:
    """The runners that have listened to the queues that the project uses."""
    queues = Job.objects.filter(trial__project=readable(request, slug)).values("queue")
    known = Presence.objects.filter(queue__in=queues, runner__revoked_at=None)
    online = set(runners.present())
    rows = known.annotate(name=F("runner__name")).order_by("queue", "name")
    return paging.page(rows, lambda row: RunnerOut(**vars(row), online=row in online))


@router.get("/{slug:slug}/policy")
def policy(request: HttpRequest, slug: str) -> PolicyOut:
    """The ulpgate.toml that is kept on the site, for `ulpgate run --policy`."""
    if toml := readable(request, slug).policy_toml:
        return PolicyOut(toml=toml)
    raise HttpError(404, "the project keeps no policy on the site")


def job_of(project: Project, job_id: int) -> Job:
    if found := Job.objects.of_project(project).filter(pk=job_id).first():
        return found
    raise HttpError(404, f"the project has no job {job_id}")
