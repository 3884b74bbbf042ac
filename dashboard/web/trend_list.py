"""The list of a branch's cases, each with its latest value and how that has moved."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from statistics import median

from django.db.models import Max, Q, QuerySet

from dashboard.projects import history
from dashboard.projects.models import Project
from dashboard.results.models import Case, Result, Run
from dashboard.trends import case_series, metrics
from dashboard.trends.metrics import Column
from dashboard.trends.models import Shift
from dashboard.web.trend_series import MetricSeries
from ulpgate import wording
from ulpgate.messages.results import Outcome
from ulpgate.messages.verdict import Delta
from ulpgate.stats import change_points

RECENT_COMMITS = 50


@dataclass(frozen=True)
class TrendRow:
    case: Case
    column: Column | None
    series: MetricSeries | None
    age: int = 0
    """For how many commits its suite has gone on without it."""

    @cached_property
    def values(self) -> list[float]:
        return [v for v in self.series.values if math.isfinite(v)] if self.series else []

    @property
    def movement(self) -> str:
        """The change of level, if a step or creep was found. Anything else is noise."""
        values, ends = self.values, min(len(self.values) // 2, change_points.MIN_SEGMENT)
        if not (ends and self.series):
            return ""
        recorded = [each for each in self.series.steps if each.before is not None]
        if change_points.creep(values):
            before, after = median(values[:ends]), median(values[-ends:])
        elif recorded:
            before, after = recorded[0].before or 0, recorded[-1].after or 0
        else:
            return "steady" if len(values) >= 2 * change_points.MIN_SEGMENT else ""
        return wording.change(Delta(metric="", base=before, head=after).fraction or 0)


def cases(project: Project, branch: str, suites: dict[str, int], query: str) -> QuerySet[Case]:
    """The cases with every word of the query. With none, all but the retired and the skipped.

    Those with an open failure or regression come first.
    """
    found = Case.objects.filter(suite__in=suites.values())
    for word in query.split()[:10]:
        found = found.filter(_matching(word, suites))
    if not query.split():
        found = found.filter(retired_at=None).exclude(pk__in=_always_skipped(project, branch))
    shifted = Shift.objects.filter(project=project, branch=branch).open().values("case")
    ordered = found.alias(has_shift=Q(pk__in=shifted)).order_by("-has_shift", "suite__name", "name")
    return ordered.select_related("suite")


def rows(branch: str, listed: Sequence[Case]) -> Iterator[TrendRow]:
    shifts = Shift.objects.filter(case__in=listed, branch=branch).believed()
    marked = list(shifts.exclude(kind=Shift.Kind.CREEP).select_related("first_bad"))
    runs = Run.objects.filter(suite__in={case.suite_id for case in listed}, trusted=True)
    places = runs.filter(commit__branch=branch).values_list("suite", "target")
    last = {(s, t): position for s, t, position in places.annotate(Max("commit__position"))}
    for _, group in groupby(listed, key=lambda case: case.suite_id):
        alike = list(group)
        found = case_series.read(alike, branch, commits=RECENT_COMMITS)
        fingerprints = case_series.fingerprints(found)
        for case in alike:
            column = next(iter(metrics.columns(case.metrics)), None)
            own = [each for each in found if each.case == case.pk]
            drawn = MetricSeries.all_of(own, column, fingerprints, marked)
            for each, series in zip(own, drawn, strict=True):
                age = last[case.suite_id, each.target] - each.points[-1].position
                yield TrendRow(case, column, series, age)
            if not own:
                yield TrendRow(case, column, None)


def _matching(word: str, suites: dict[str, int]) -> Q:
    """Matches the cases whose id, `suite/name`, contains the word."""
    word = word.lower()
    end, slash, start = word.partition("/")
    within = Q(suite__in=[pk for name, pk in suites.items() if word in name.lower()])
    across = [pk for name, pk in suites.items() if slash and name.lower().endswith(end)]
    return Q(name__icontains=word) | within | Q(suite__in=across, name__istartswith=start)


def _always_skipped(project: Project, branch: str) -> set[int]:
    """The cases that their suite's last run skipped, and that no recent run has answered."""
    recent = history.commits_on(project, branch).values("pk")[:RECENT_COMMITS]
    runs = Run.objects.filter(commit__in=recent, trusted=True)
    latest = runs.values("suite", "target", "part").annotate(last=Max("pk")).values("last")
    skipped = Result.objects.filter(run__in=latest, outcome=Outcome.SKIPPED).values("case")
    results = Result.objects.filter(run__in=runs.values("pk"), case__in=skipped)
    answered = results.exclude(outcome=Outcome.SKIPPED).values("case")
    return set(skipped.exclude(case__in=answered).values_list("case", flat=True))
