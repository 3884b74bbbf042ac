"""The list of a project's series, and each one's chart and table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from django.http import Http404, HttpRequest, HttpResponse

from dashboard.gate import verdicts
from dashboard.projects import links
from dashboard.projects.models import Commit, Project
from dashboard.results import packing
from dashboard.results.models import Case, Result, Run
from dashboard.trends import case_series, metrics
from dashboard.trends.case_series import Point
from dashboard.trends.metrics import Column
from dashboard.web import featured, trend_csv, trend_list
from dashboard.web.guard import as_number, asked, page, paginate, project_view
from dashboard.web.trend_chart import Chart, Overlay
from dashboard.web.trend_series import MetricSeries
from ulpgate.messages.base import storable

PAGE_SIZE = 25
MOST_CASES, FEATURED = 8, 6
FEATURED_COMMITS, USUAL_COMMITS = 100, 300
SPANS = (30, 100, USUAL_COMMITS, 1000)
AXES = {"": "By commit", "date": "By date"}


@dataclass(frozen=True)
class ChartRow:
    """A row of a chart's table."""

    series: MetricSeries
    point: Point

    @property
    def value(self) -> float | None:
        value = self.point.value(self.series.column.index) if self.series.column else math.nan
        return None if math.isnan(value) else value

    @property
    def notes(self) -> list[str]:
        return [mark.text for mark in self.series.marks if mark.commit == self.point.commit]


@project_view()
def trends(request: HttpRequest, project: Project) -> HttpResponse:
    branch = asked(request, "branch", project.default_branch)
    ids = list(dict.fromkeys(storable(each).strip() for each in request.GET.getlist("case")))
    named = {
        each: case_series.find_case(project, each) for each in [*filter(None, ids)][:MOST_CASES]
    }
    if not named:
        return _listing(request, project, branch)
    if not (cases := [*filter(None, named.values())]):
        raise Http404
    left_out = [each for each in ids if each and not named.get(each)]
    return _detail(request, project, branch, cases, left_out)


def branches(project: Project) -> dict[str, str]:
    """The options of the branch filter. Empty if the project tracks only one branch."""
    if not project.other_branches:
        return {}
    names = project.commits.exclude(branch="").values_list("branch", flat=True).distinct()
    return {name: name for name in names.order_by("branch")}


def _listing(request: HttpRequest, project: Project, branch: str) -> HttpResponse:
    query, only = asked(request, "q"), asked(request, "suite")
    suites = dict(project.suites.order_by("name").values_list("name", "pk"))
    chosen = {name: pk for name, pk in suites.items() if only in ("", name)}
    paged = paginate(request, trend_list.cases(project, branch, chosen, query), PAGE_SIZE)
    is_front = paged.number == 1 and not (query or only)
    return page(
        request,
        project,
        "trends",
        branch=branch,
        branches=branches(project),
        featured=featured.charts(project, branch, FEATURED_COMMITS, FEATURED) if is_front else [],
        entries=list(trend_list.rows(branch, list(paged))),
        paged=paged,
        query=query,
        suite=only,
        suites={"": "All suites"} | {name: name for name in suites},
        recent=trend_list.RECENT_COMMITS,
    )


def _detail(
    request: HttpRequest, project: Project, branch: str, cases: list[Case], left_out: list[str]
) -> HttpResponse:
    targets = [storable(target) for target in request.GET.getlist("target") if target]
    span, days = asked(request, "commits"), (_day(request, "from"), _day(request, "to"))
    count = None if span == "all" or any(days) else as_number(span) or USUAL_COMMITS
    found = [s for case in cases for s in case_series.read([case], branch, targets, count, days)]
    if asked(request, "format") == "csv":
        return trend_csv.download(project, cases, found)

    first, axis = cases[0], asked(request, "axis")
    column = _column(first, asked(request, "metric"))
    overlays = _overlays(project, as_number(asked(request, "trial")), first, column, targets)
    chart = Chart.of(project, branch, cases, found, column)
    chart = replace(chart, overlays=list(overlays), by_date=axis == "date")
    readings = [ChartRow(each, point) for each in chart.series for point in each.points]
    readings.sort(key=lambda each: -each.point.position)
    paged = paginate(request, readings, PAGE_SIZE)
    commits = Commit.objects.in_bulk({each.point.commit for each in paged})
    spans = sorted({*SPANS, count or USUAL_COMMITS})
    runs = Run.objects.filter(suite__in={case.suite_id for case in cases})
    known_targets = sorted(runs.values_list("target", flat=True).distinct())
    others = first.suite.cases.filter(retired_at=None).exclude(pk__in=[c.pk for c in cases])
    return page(
        request,
        project,
        "trend",
        tab="trends",
        cases=cases,
        left_out=left_out,
        lacking=[c for c in cases if column and not metrics.column_like(column, c.metrics)],
        others=others.order_by("name")[:200] if len(cases) < MOST_CASES else (),
        branch=branch,
        branches=branches(project),
        chart=chart,
        metrics={_key(first, each): each.label for each in metrics.columns(first.metrics)},
        metric=column and _key(first, column),
        targets={each: each in targets or not targets for each in known_targets},
        span=str(count or "all"),
        spans={str(each): f"Last {each:,} commits" for each in spans} | {"all": "All commits"},
        days=days,
        axis=axis,
        axes=AXES,
        trial=asked(request, "trial"),
        readings=[(each, commits[each.point.commit]) for each in paged],
        paged=paged,
    )


def _day(request: HttpRequest, key: str) -> date | None:
    try:
        return date.fromisoformat(asked(request, key))
    except ValueError:
        return None


def _key(case: Case, column: Column) -> str:
    """A metric's name in the address. Its unit is added if the case has had it in two units."""
    has_twin = sum(name == column.name for name, *_ in case.metrics) > 1
    return f"{column.name} ({column.unit})" if has_twin else column.name


def _column(case: Case, key: str) -> Column | None:
    columns = metrics.columns(case.metrics)
    named = (each for each in columns if key in (each.name, _key(case, each)))
    return next(named, None) or next(iter(columns), None)


def _overlays(
    project: Project, trial_id: int, case: Case, column: Column | None, targets: Sequence[str]
) -> Iterator[Overlay]:
    trial = trial_id and verdicts.loaded(project.trials.filter(pk=trial_id)).first()
    if not (trial and trial.is_change and column and (stored := verdicts.stored(trial))):
        return
    if trial.base is None or trial.base.position is None:
        return
    label = f"#{trial.pull.number}" if trial.pull else trial.head.short
    runs = [
        run for each in stored.basis.sources if each.suite == case.suite.name for run in each.head
    ]
    results = Result.objects.filter(run__in=runs, case=case).order_by("run")
    for target, packed in dict(results.values_list("run__target", "values")).items():
        values = packing.numbers(packed)[column.index :]
        if values and math.isfinite(values[0]) and (target in targets or not targets):
            url = links.case(project.slug, trial.pk, case_series.id_of(case), target)
            yield Overlay(label, url, target, trial.base.position, trial.created_at, values[0])
