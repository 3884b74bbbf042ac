"""The pages of a pull request and of a commit: a verdict, with its findings and results."""

from collections.abc import Sequence
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit, Project
from dashboard.trends import banners
from dashboard.trends.models import Shift
from dashboard.web import live, report, waivers
from dashboard.web.guard import as_number, asked, page, project_view
from dashboard.web.views.changes import detailed
from ulpgate.messages.verdict import State

MAX_PUSHES = 30
MAX_SHIFTS = 8


def _pull_state(request: HttpRequest, project: Project, number: int) -> object:
    return live.of_trials(project.trials.filter(pull__number=number))


@project_view()
@live.follows(_pull_state)
def pull(request: HttpRequest, project: Project, number: int) -> HttpResponse:
    found = get_object_or_404(project.pulls.select_related("head"), number=number)
    trials = verdicts.loaded(found.trials.order_by("-started_at", "-pk"))
    if head := asked(request, "head"):
        trial = trials.filter(head__sha=head).order_by("-active", "-pk").first()
    else:
        trial = verdicts.of_pull(found)
    if trial is None and head:
        raise Http404
    pushes = trials.defer("plan", "verdict__basis")[:MAX_PUSHES]
    return page(
        request,
        project,
        "pull",
        tab="pulls",
        pull=found,
        is_current=bool(trial and trial.active and trial.head_id == found.head_id),
        banner=trial and banners.of_change(trial),
        pushes=[(each, banners.of_change(each)) for each in pushes],
        grants=waivers.grants(found, trial),
        audit=found.audit.order_by("-at")[:20],
        **report.context(trial) if trial else {},
    )


def _commit_state(request: HttpRequest, project: Project, sha: str) -> object:
    return live.of_trials(project.trials.filter(head__sha=sha)), live.of_shifts(project)


@project_view()
@live.follows(_commit_state)
def commit(request: HttpRequest, project: Project, sha: str) -> HttpResponse:
    if (found := history.find(project, sha)) is None:
        raise Http404
    if found.sha != sha:
        return redirect("commit", project.slug, found.sha)
    own = found.trials.filter(kind__in=[Trial.Kind.COMMIT, Trial.Kind.NIGHTLY])
    runs = list(verdicts.loaded(own).order_by("kind", "-pk")[:MAX_PUSHES])
    trial = _chosen(found, runs, as_number(asked(request, "trial")))
    context: dict[str, Any] = report.context(trial) if trial else {}

    brought = Shift.objects.filter(first_bad=found).believed().exclude(kind=Shift.Kind.CREEP)
    shifts = list(detailed(brought).order_by("-is_loss", "kind", "pk")[:MAX_SHIFTS])
    if trial and trial.is_change:
        banner: banners.Banner | None = banners.of_change(trial)
    else:
        blamed = [(g.first.case, g.blame) for g in context.get("holding", ()) if g.blame]
        banner = banners.of_merged(found, trial, blamed)
    return page(
        request,
        project,
        "commit",
        commit=found,
        banner=banner,
        shifts=shifts,
        shift_count=shifts and brought.count(),
        runs=[(each, verdicts.summary(each)) for each in runs],
        **context,
    )


def _chosen(commit: Commit, runs: Sequence[Trial], wanted: int) -> Trial | None:
    """The trial that was asked for, or else the commit's own, unless last night's is blocked."""
    if named := next((each for each in runs if each.pk == wanted), None):
        return named
    night = next((each for each in runs if each.night), None)
    if len(runs) == 1 and runs[0].active and not night:
        return runs[0]
    own = verdicts.of_commit(commit)
    if night and own and verdicts.summary(night).state is State.BLOCKED:
        return min(own, night, key=lambda each: verdicts.summary(each).state.rank)
    return own
