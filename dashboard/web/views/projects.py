"""The list of projects, and each one's pull requests and badge."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import access
from dashboard.projects.models import Project, Pull
from dashboard.trends import health
from dashboard.web import live
from dashboard.web.guard import asked, page, paginate, project_view
from ulpgate.messages.verdict import State

PAGE_SIZE = 30
SHOWS = {
    "": "Open",
    **{state.value: state.title() for state in State},
    "closed": "Closed or merged",
}
SORTS = {"": "Newest first", "updated": "Last updated first"}
_BADGE_COLOURS = {"healthy": "#14713a", "failing": "#bd1f2d"}


def _projects_state(request: HttpRequest) -> object:
    shown = paginate(request, access.visible_to(request.user).order_by("slug"), PAGE_SIZE)
    return [(live.of_branch(each), _open_count(each)) for each in shown]


def _open_count(project: Project) -> int:
    return project.pulls.filter(status=Pull.Status.OPEN).count()


@live.follows(_projects_state)
def index(request: HttpRequest) -> HttpResponse:
    shown = paginate(request, access.visible_to(request.user).order_by("slug"), PAGE_SIZE)
    rows = [(project, health.of(project), _open_count(project)) for project in shown]
    return render(request, "web/index.html", {"rows": rows, "paged": shown})


@project_view()
@live.follows(lambda _, project: live.of_trials(Trial.objects.filter(project=project).open()))
def pulls(request: HttpRequest, project: Project) -> HttpResponse:
    query, show, sort = (asked(request, key) for key in ("q", "show", "sort"))
    trials = Trial.objects.filter(project=project)
    trials = trials.current().exclude(pull__status="open") if show == "closed" else trials.open()
    if show in list(State):
        trials = trials.filter(verdict__state=show)
    if query:
        fields = ("title", "author", "source_branch", "number")
        matches = (Q(**{f"pull__{field}__icontains": query.lstrip("#")}) for field in fields)
        trials = trials.filter(Q(*matches, _connector=Q.OR))
    ordered = trials.order_by("-pull__updated_at" if sort == "updated" else "-pull__number")
    paged = paginate(request, verdicts.loaded(ordered), PAGE_SIZE)
    return page(
        request,
        project,
        "pulls",
        pulls=[(trial, verdicts.summary(trial)) for trial in paged],
        paged=paged,
        filters={"q": query, "show": show, "sort": sort},
        shows=SHOWS,
        sorts=SORTS,
    )


@project_view()
def badge(request: HttpRequest, project: Project) -> HttpResponse:
    status = health.of(project).state
    context = {"status": status, "colour": _BADGE_COLOURS.get(status, "#586170")}
    response = render(request, "web/badge.svg", context, content_type="image/svg+xml")
    response["Cache-Control"] = "no-cache"
    return response
