"""The list of projects, and each one's overview, pull requests and badge."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import access, history, links
from dashboard.projects.models import Project, Pull
from dashboard.trends import health, shifts
from dashboard.web.guard import asked, page, paginate, project_view
from ulpgate.messages.verdict import State, Verdict

PAGE_SIZE = 30
SHOWS = {
    "": "Open",
    **{state.value: state.title() for state in State},
    "closed": "Closed or merged",
}
SORTS = {"": "Newest first", "updated": "Last updated first"}
_BADGE_COLOURS = {"healthy": "#14713a", "failing": "#bd1f2d"}
_UPLOAD_COMMAND = (
    'curl --fail-with-body -H "Authorization: Bearer $ULPGATE_TOKEN" --data-binary @junit.xml '
    '"{}?suite=unit&branch=main&commit=$(git rev-parse HEAD)"'
)


def index(request: HttpRequest) -> HttpResponse:
    shown = paginate(request, access.visible_to(request.user).order_by("slug"), PAGE_SIZE)
    rows = [
        (project, health.of(project), project.pulls.filter(status=Pull.Status.OPEN).count())
        for project in shown
    ]
    return render(request, "web/index.html", {"rows": rows, "paged": shown})


@project_view()
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    found = health.of(project)
    open_trials = verdicts.loaded(Trial.objects.filter(project=project).open())
    pulls = [
        (trial, verdicts.summary(trial)) for trial in open_trials.order_by("-pull__number")[:10]
    ]
    commits = list(history.commits_on(project, project.default_branch)[:12])
    judged = verdicts.loaded(Trial.objects.filter(head__in=commits, kind=Trial.Kind.COMMIT))
    by_commit = {trial.head_id: verdicts.summary(trial) for trial in judged}
    states = [verdict.state for verdict in (*dict(pulls).values(), *by_commit.values())]
    return page(
        request,
        project,
        "overview",
        health=found,
        open_changes=shifts.open_count(project),
        pulls=pulls,
        commits=[(commit, _commit_status(by_commit.get(commit.pk))) for commit in commits],
        is_live=State.PENDING in states or not states,
        upload_command=_UPLOAD_COMMAND.format(links.absolute(links.uploads(project.slug))),
    )


def _commit_status(verdict: Verdict | None) -> str:
    if verdict is None:
        return "not run"
    return "failed" if verdict.state is State.BLOCKED else verdict.state


@project_view()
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
