"""Chooses the few charts that sum up a branch: one each of speed, error, quality and memory."""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from django.db.models import Count

from dashboard.projects import history
from dashboard.projects.models import Project
from dashboard.results.models import Case, Run
from dashboard.trends import case_series, metrics
from dashboard.trends.metrics import Column
from dashboard.trends.models import LARGEST_FIRST, Shift
from dashboard.web.trend_chart import Chart
from ulpgate.judge import deltas
from ulpgate.messages.results import BUDGET_USED

TOPICS = ("Speed", "Error", "Quality", "Memory", "Other")
MOST_SUITES, CASES_OF_A_SUITE, MOST_SHIFTS = 12, 5, 50
_TOPIC_OF_LOSS = {"slower": "Speed", "lower quality": "Quality", "more memory": "Memory"}


def charts(project: Project, branch: str, commits: int, limit: int) -> list[tuple[str, Chart]]:
    """Each with its topic. Where a topic has none, another topic may have two suites."""
    distinct: dict[tuple[str, int], tuple[Case, Column]] = {}
    for case, column in _candidates(project, branch, commits):
        distinct.setdefault((_topic(column), case.suite_id), (case, column))
    by_topic = [[key for key in distinct if key[0] == topic] for topic in TOPICS]
    in_turn = [key for turn in zip_longest(*by_topic) for key in turn if key]

    found = []
    for key in in_turn[: 2 * limit]:
        case, column = distinct[key]
        series = case_series.read([case], branch, commits=commits)
        chart = Chart.of(project, branch, [case], series, column)
        if any(each.kept for each in chart.series):
            found.append((key[0], chart))
        if len(found) == limit:
            break
    return sorted(found, key=lambda each: TOPICS.index(each[0]))


def _candidates(project: Project, branch: str, commits: int) -> Iterator[tuple[Case, Column]]:
    """The metrics with a regression, and then any. Of either, the most measured suite's first."""
    recent = history.commits_on(project, branch).values("pk")[:commits]
    runs = Run.objects.filter(commit__in=recent, trusted=True).values_list("suite")
    measured = Counter(dict(runs.annotate(Count("commit", distinct=True)).order_by("suite")))
    shifts = Shift.objects.filter(project=project, branch=branch, case__retired_at=None).open()
    losses = shifts.exclude(metric="").select_related("case__suite").order_by(LARGEST_FIRST, "pk")
    for shift in sorted(losses[:MOST_SHIFTS], key=lambda each: -measured[each.case.suite_id]):
        columns = metrics.columns(shift.case.metrics)
        yield from (
            (shift.case, c) for c in columns if (c.name, c.unit) == (shift.metric, shift.unit)
        )
    for suite, _ in measured.most_common(MOST_SUITES):
        cases = Case.objects.filter(suite=suite, retired_at=None).select_related("suite")
        for case in cases.order_by("name")[:CASES_OF_A_SUITE]:
            yield from ((case, each) for each in metrics.columns(case.metrics) if each.is_watched)


def _topic(column: Column) -> str:
    if column.name == BUDGET_USED:
        return "Error"
    return _TOPIC_OF_LOSS.get(deltas.word(column.name, column.unit, is_loss=True), "Other")
