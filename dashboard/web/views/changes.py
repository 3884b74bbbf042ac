"""The Changes page: a branch's shifts, grouped by commit, with a button to acknowledge them."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import Count, Max, Prefetch, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from dashboard.projects.models import Commit, Project, Role
from dashboard.trends import blame, shifts
from dashboard.trends.models import IS_OPEN, LARGEST_FIRST, BisectStep, Shift, ShiftQuerySet
from dashboard.web import actor, live
from dashboard.web.guard import as_number, asked, page, paginate, project_view
from dashboard.web.views.trends import branches
from ulpgate.wording import count

GROUPS, ROWS, ROWS_ALONE = 15, 8, 100
SHOWS = {
    "": "Open",
    "acknowledged": "Acknowledged",
    "all": "All, with gains and what is over",
    "dismissed": "Dismissed as noise",
}
_ORDER = (LARGEST_FIRST, "pk")
_IS_CREEP = Q(kind=Shift.Kind.CREEP)


@dataclass(frozen=True)
class CommitGroup:
    """The shifts that begin at one commit, or the creep that ends at it."""

    commit: Commit
    is_creep: bool
    shifts: list[Shift]
    total: int
    open_count: int
    acknowledged_count: int
    newest: int
    """The highest id, so that the button acknowledges no shift found after the page loaded."""

    @property
    def prefix(self) -> str:
        """The words before the commit in its heading."""
        if self.is_creep:
            return "Slow creep, up to"
        return "" if all(blame.of_shift(each).culprit for each in self.shifts) else "At or before"

    @property
    def hidden(self) -> int:
        return self.total - len(self.shifts)


@project_view()
@live.follows(lambda _, project: live.of_shifts(project))
def changes(request: HttpRequest, project: Project) -> HttpResponse:
    show, sha = asked(request, "show"), asked(request, "commit")
    branch = asked(request, "branch", project.default_branch)
    on_branch = Shift.objects.filter(project=project, branch=branch)
    shown = _shown(on_branch, show).annotate(is_creep=_IS_CREEP)
    shown = shown.filter(first_bad__sha=sha) if sha else shown
    heads = (
        shown.values_list("first_bad", "is_creep")
        .annotate(Count("pk"), open=Count("pk", filter=IS_OPEN), known=Count("acknowledged_at"))
        .annotate(Max("pk"))
        .order_by("-first_bad__position", "is_creep")
    )
    if sha:
        paged = paginate(request, detailed(shown), ROWS_ALONE)
        groups = _groups(list(heads), list(paged))
    else:
        paged = paginate(request, heads, GROUPS)
        rank = Window(RowNumber(), partition_by=["first_bad", "is_creep"], order_by=_ORDER)
        within = shown.filter(first_bad__in=[commit for commit, *_ in paged]).annotate(rank=rank)
        groups = _groups(list(paged), list(detailed(within.filter(rank__lte=ROWS))))
    searches = on_branch.filter(search__in=Shift.SEARCHING)
    return page(
        request,
        project,
        "changes",
        branch=branch,
        branches=branches(project),
        show=show,
        shows=SHOWS,
        sha=sha,
        groups=groups,
        paged=paged,
        tentative=searches.filter(is_tentative=True).count(),
    )


@project_view(Role.MAINTAINER)
@require_POST
def acknowledge(request: HttpRequest, project: Project) -> HttpResponse:
    if done := shifts.acknowledge(project, actor.of(request), _on_the_form(request)):
        messages.success(request, f"Acknowledged {count(done, 'change')}.")
    else:
        messages.error(request, "Not done: nothing is open at that commit any more.")
    return _back(request, project)


@project_view(Role.MAINTAINER)
@require_POST
def reopen(request: HttpRequest, project: Project) -> HttpResponse:
    if done := shifts.reopen(project, actor.of(request), _on_the_form(request)):
        messages.success(request, f"Reopened {count(done, 'change')}.")
    else:
        messages.error(request, "Not done: nothing is acknowledged at that commit any more.")
    return _back(request, project)


def _on_the_form(request: HttpRequest) -> Q:
    commit, newest = (as_number(request.POST.get(key, "")) for key in ("commit", "newest"))
    kind = _IS_CREEP if request.POST.get("creep") else ~_IS_CREEP
    return kind & Q(first_bad=commit, pk__lte=newest)


def _back(request: HttpRequest, project: Project) -> HttpResponse:
    """To the list that the button was in, for all commits: the one acted on has left it."""
    kept = {key: value for key in ("branch", "show") if (value := asked(request, key))}
    return redirect(reverse("changes", args=[project.slug], query=kept))


def _shown(found: ShiftQuerySet, show: str) -> ShiftQuerySet:
    if show == "dismissed":
        return found.filter(search=Shift.Search.DISMISSED)
    if show == "acknowledged":
        return found.believed().exclude(acknowledged_at=None)
    return found.believed() if show == "all" else found.open()


def detailed(found: QuerySet[Shift]) -> QuerySet[Shift]:
    steps = BisectStep.objects.select_related("trial__head", "trial__base").defer("trial__plan")
    commits = ("unseen_at", "seen_at", "last_good", "first_bad", "fixed_in")
    loaded = found.select_related("case__suite", *commits)
    return loaded.prefetch_related(Prefetch("bisect_steps", steps)).order_by(*_ORDER)


def _groups(heads: list[Any], found: list[Shift]) -> list[CommitGroup]:
    groups = []
    for commit, is_creep, *counts in heads:
        at_commit = (each for each in found if each.first_bad_id == commit)
        if own := [each for each in at_commit if (each.kind == Shift.Kind.CREEP) == is_creep]:
            groups.append(CommitGroup(own[0].first_bad, is_creep, own, *counts))
    return groups
