"""The list of a project's series, and each one's chart and table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse

from dashboard.gate import verdicts
from dashboard.projects import links
from dashboard.projects.models import Commit, Project
from dashboard.results import packing
from dashboard.results.models import Case, Result, Run
from dashboard.trends import case_series, metrics
from dashboard.trends.case_series import Point
from dashboard.trends.metrics import Column
from dashboard.trends.models import Shift
from dashboard.web import trend_csv
from dashboard.web.guard import as_number, asked, page, paginate, project_view
from dashboard.web.trend_chart import Chart, Overlay
from dashboard.web.trend_series import MetricSeries
from ulpgate.messages.base import storable
from ulpgate.messages.results import DURATION
from ulpgate.stats import robust

PAGE_SIZE = 25
RECENT_COMMITS = 50
FEATURED, FEATURED_COMMITS = 4, 100
USUAL_COMMITS = 300
SPANS = (30, 100, USUAL_COMMITS, 1000)


@dataclass(frozen=True)
class TrendRow:
    """A row of the list."""

    case: Case
    column: Column | None
    series: MetricSeries | None

    @property
    def values(self) -> list[float]:
        return [v for v in self.series.values if math.isfinite(v)] if self.series else []

    @property
    def change(self) -> float | None:
        return robust.change(self.values[0], self.values[-1]) if len(self.values) > 1 else None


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
        marks = self.series.steps + self.series.software
        return [mark.text for mark in marks if mark.commit == self.point.commit]


@project_view()
def trends(request: HttpRequest, project: Project) -> HttpResponse:
    branch = asked(request, "branch", project.default_branch)
    if case_id := asked(request, "case"):
        if (case := case_series.find_case(project, case_id)) is None:
            raise Http404
        return _detail(request, project, branch, case)
    return _listing(request, project, branch)


def branches(project: Project) -> dict[str, str]:
    """The options of the branch filter. Empty if the project tracks only one branch."""
    if not project.other_branches:
        return {}
    names = project.commits.exclude(branch="").values_list("branch", flat=True).distinct()
    return {name: name for name in names.order_by("branch")}


def _listing(request: HttpRequest, project: Project, branch: str) -> HttpResponse:
    query, only = asked(request, "q"), asked(request, "suite")
    suites = dict(project.suites.order_by("name").values_list("name", "pk"))
    cases = Case.objects.filter(suite__in=[pk for s, pk in suites.items() if only in ("", s)])
    for word in query.split()[:10]:
        cases = cases.filter(_matching(word, suites))
    ordered = cases.select_related("suite").order_by("suite", "name")
    paged = paginate(request, ordered, PAGE_SIZE)
    is_front = paged.number == 1 and not (query or only)
    return page(
        request,
        project,
        "trends",
        branch=branch,
        branches=branches(project),
        featured=list(_featured(project, branch, ordered, suites)) if is_front else [],
        entries=list(_entries(branch, list(paged))),
        paged=paged,
        query=query,
        suite=only,
        suites={"": "All suites"} | {name: name for name in suites},
        recent=RECENT_COMMITS,
    )


def _matching(word: str, suites: dict[str, int]) -> Q:
    """Matches the cases whose id, `suite/name`, contains the word."""
    word = word.lower()
    end, slash, start = word.partition("/")
    within = Q(suite__in=[pk for name, pk in suites.items() if word in name.lower()])
    across = [pk for name, pk in suites.items() if slash and name.lower().endswith(end)]
    return Q(name__icontains=word) | within | Q(suite__in=across, name__istartswith=start)


def _entries(branch: str, cases: Sequence[Case]) -> Iterator[TrendRow]:
    for _, group in groupby(cases, key=lambda case: case.suite_id):
        alike = list(group)
        found = case_series.read(alike, branch, commits=RECENT_COMMITS)
        fingerprints = case_series.fingerprints(found)
        for case in alike:
            column = next(iter(metrics.columns(case.metrics)), None)
            own = [each for each in found if each.case == case.pk]
            for series in MetricSeries.all_of(own, column, fingerprints) or (None,):
                yield TrendRow(case, column, series)


def _featured(
    project: Project, branch: str, cases: QuerySet[Case], suites: dict[str, int]
) -> Iterator[tuple[Case, Chart]]:
    """Charts of the cases with open shifts, then of each suite's first case, if it has a metric."""
    shifts = Shift.objects.filter(project=project, branch=branch).open()
    latest = shifts.select_related("case__suite").order_by("-kind", "-first_bad__position", "pk")
    chosen = {each.case: each.metric for each in latest[: FEATURED - 1]}
    for suite in list(suites.values())[: 2 * FEATURED]:
        if all(case.suite_id != suite for case in chosen):
            chosen |= dict.fromkeys(cases.filter(suite=suite)[:1], "")
    drawable = [
        (case, column)
        for case, metric in chosen.items()
        if (column := _column(case, metric)) and column.name != DURATION
    ]
    for case, column in drawable[:FEATURED]:
        if found := case_series.read([case], branch, commits=FEATURED_COMMITS):
            yield case, Chart.of(project, branch, found, column)


def _detail(request: HttpRequest, project: Project, branch: str, case: Case) -> HttpResponse:
    targets = [storable(target) for target in request.GET.getlist("target") if target]
    span = asked(request, "commits", str(USUAL_COMMITS))
    count = None if span == "all" else as_number(span) or USUAL_COMMITS
    found = case_series.read([case], branch, targets, count)
    column = _column(case, asked(request, "metric"))
    if asked(request, "format") == "csv":
        return trend_csv.download(case, found)

    overlays = list(_overlays(project, as_number(asked(request, "trial")), case, column, targets))
    chart = Chart.of(project, branch, found, column, overlays)
    readings = [ChartRow(each, point) for each in chart.series for point in each.points]
    readings.sort(key=lambda each: -each.point.position)
    paged = paginate(request, readings, PAGE_SIZE)
    commits = Commit.objects.in_bulk({each.point.commit for each in paged})
    spans = sorted({*SPANS, count or USUAL_COMMITS})
    known_targets = Run.objects.filter(suite=case.suite_id).values_list("target", flat=True)
    return page(
        request,
        project,
        "trend",
        tab="trends",
        case_id=case_series.id_of(case),
        branch=branch,
        branches=branches(project),
        chart=chart,
        metrics={_key(case, each): each.label for each in metrics.columns(case.metrics)},
        metric=column and _key(case, column),
        targets={t: t in targets or not targets for t in sorted(known_targets.distinct())},
        span=str(count or "all"),
        spans={str(each): f"Last {each:,} commits" for each in spans} | {"all": "All commits"},
        trial=asked(request, "trial"),
        readings=[(each, commits[each.point.commit]) for each in paged],
        paged=paged,
    )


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
            yield Overlay(label, url, target, trial.base.position, values[0])
