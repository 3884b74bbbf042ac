"""The controls, for a token whose scope is `maintain`."""

from typing import Any

from django.http import HttpRequest
from ninja import Query
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from dashboard.api import subjects
from dashboard.api.auth import ProjectToken, own_project
from dashboard.api.jobs import job_of
from dashboard.api.router import Router
from dashboard.api.subjects import Number, Text
from dashboard.controls import retiring, running, withdrawing
from dashboard.projects import links
from dashboard.projects.models import Project, Token

router = Router(auth=ProjectToken(), tags=["controls"])


class DoneOut(BaseModel):
    detail: str = Field(description="What was done, for a person to read.")


class StartedOut(DoneOut):
    commits: list[str] = Field(description="Those that will run, newest first.")
    url: str


@router.post("/{slug:slug}/runs")
def run(request: HttpRequest, slug: str, ref: Text) -> StartedOut:
    """Run a commit or a branch. One that is not merged is tried as a pull request."""
    project, actor = _maintained(request, slug)
    trial = running.run(project, ref, actor)
    detail = running.describe_run(trial)
    return StartedOut(detail=detail, commits=[trial.head.sha], url=subjects.page_of(trial))


@router.post("/{slug:slug}/backfills")
def backfill(
    request: HttpRequest,
    slug: str,
    first: Text,
    last: Text,
    suite: Query[list[Text]] = [],  # noqa: B006 (Ninja copies it)
    every: Number = 1,
) -> StartedOut:
    """Run a range of a tracked branch, ends included, under today's policy."""
    project, actor = _maintained(request, slug)
    trials = running.backfill(project, first, last, actor, suite, every)
    commits, url = [each.head.sha for each in trials], links.absolute(links.jobs(slug))
    return StartedOut(detail=running.describe_backfill(trials), commits=commits, url=url)


@router.post("/{slug:slug}/backfills/cancel")
def cancel_backfill(request: HttpRequest, slug: str) -> DoneOut:
    """Stop all that backfills have yet to run."""
    project, actor = _maintained(request, slug)
    return DoneOut(detail=running.cancel_backfill(project, actor))


@router.post("/{slug:slug}/jobs/{int:job_id}/cancel")
def cancel(request: HttpRequest, slug: str, job_id: int) -> DoneOut:
    """Stop a job. A verdict that needed it cannot pass until it has run again."""
    project, actor = _maintained(request, slug)
    return DoneOut(detail=running.cancel(job_of(project, job_id), actor))


@router.post("/{slug:slug}/uploads/{int:upload_id}/withdraw")
def withdraw(request: HttpRequest, slug: str, upload_id: int, reason: Text) -> DoneOut:
    """Delete an upload's results. The changes that it judged wait for it to be sent again."""
    project, actor = _maintained(request, slug)
    if (upload := withdrawing.uploads_of(project).filter(pk=upload_id).first()) is None:
        raise HttpError(404, f"the project has no upload {upload_id}")
    return DoneOut(detail=withdrawing.withdraw(upload, reason, actor))


@router.post("/{slug:slug}/case/retire")
def retire(request: HttpRequest, slug: str, id: Text) -> DoneOut:
    """Take a case that the default branch no longer runs off the lists."""
    project, actor = _maintained(request, slug)
    return DoneOut(detail=retiring.retire(project, id, actor))


@router.post("/{slug:slug}/case/restore")
def restore(request: HttpRequest, slug: str, id: Text) -> DoneOut:
    """Put a retired case back on the lists."""
    project, actor = _maintained(request, slug)
    return DoneOut(detail=retiring.restore(project, id, actor))


def _maintained(request: Any, slug: str) -> tuple[Project, str]:
    """The project, and what its audit log is to call the caller."""
    token: Token = request.auth
    project = own_project(token, slug)
    if token.scope != Token.Scope.MAINTAIN:
        raise HttpError(403, "this needs a token whose scope is `maintain`")
    return project, f"the token “{token.name}”"
