"""A project's front page: its default branch's health and trends, and its pull requests."""

from django.http import HttpRequest, HttpResponse

from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import links
from dashboard.projects.models import Project
from dashboard.trends import health
from dashboard.trends.health import Health, HealthState
from dashboard.web import featured, live, problems, strip
from dashboard.web.guard import page, project_view
from dashboard.web.small_chart import SmallChart
from ulpgate.wording import count

PULLS, CHARTS = 6, 4
CHARTED_COMMITS = 50
_UPLOAD_COMMAND = (
    'curl --fail-with-body -H "Authorization: Bearer $ULPGATE_TOKEN" --data-binary @junit.xml '
    '"{}?suite=unit&branch=main&commit=$(git rev-parse HEAD)"'
)


def _state(request: HttpRequest, project: Project) -> object:
    return live.of_branch(project), live.of_trials(Trial.objects.filter(project=project).open())


@project_view()
@live.follows(_state)
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    found = health.of(project)
    failing = list(problems.failing(found))
    regressions = list(problems.regressions(found, problems.LINES - len(failing)))
    open_regressions = found.regressions.count()
    open_trials = Trial.objects.filter(project=project).open()
    newest = verdicts.loaded(open_trials).defer("plan").order_by("-pull__number")[:PULLS]
    charts = featured.charts(project, found.branch, CHARTED_COMMITS, CHARTS)
    look, headline = _banner(found, open_regressions)
    return page(
        request,
        project,
        "overview",
        health=found,
        look=look,
        headline=headline,
        problems=failing + regressions,
        unlisted=len(found.faults) - sum(1 + each.others for each in failing),
        open_regressions=open_regressions,
        strip=strip.of(found),
        charts=[SmallChart(topic, chart) for topic, chart in charts],
        pulls=[(trial, verdicts.summary(trial)) for trial in newest],
        open_pulls=open_trials.count(),
        upload_command=_UPLOAD_COMMAND.format(links.absolute(links.uploads(project.slug))),
    )


def _banner(found: Health, regressions: int) -> tuple[str, str]:
    """The status that gives the banner its look, and the words after the branch's name."""
    if found.state is HealthState.HEALTHY and regressions:
        return "suspect", f"is healthy, but has {count(regressions, 'open regression')}"
    if found.state is not HealthState.UNKNOWN:
        return found.state, f"is {found.state}"
    if found.is_being_tested:
        return "pending", "is being tested"
    return ("undecided", "has no full answer") if found.tip else ("unknown", "has no results yet")
