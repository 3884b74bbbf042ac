"""Finds where in a stretch each case began to fail."""

from collections import defaultdict
from collections.abc import Collection
from itertools import groupby

from dashboard.results.models import Result
from dashboard.trends.models import Change
from dashboard.trends.stretch import SeriesWindow
from ulpgate.messages.results import BUILD, Outcome
from ulpgate.stats import change_points

MOST_FAILING = 2000
FLAKY_STREAKS = 3
"""A case that has begun to fail this often is flaky, and only its lasting failures are news."""

Failed = dict[int, bool]
"""For each index of a stretch at which a case ran, whether it failed every time."""


def outcomes(stretch: SeriesWindow, also: Collection[int]) -> dict[int, Failed]:
    """For the cases that have failed of late, and for these others."""
    results = Result.objects.filter(run__in=list(stretch.runs))
    failures = results.filter(signature__isnull=False)
    found: dict[int, Failed] = defaultdict(dict)
    for run, case in failures.order_by("-run").values_list("run", "case").iterator():
        if case in found or len(found) < MOST_FAILING:
            found[case][stretch.runs[run]] = True
    passes = results.filter(case__in={*found, *also}, outcome=Outcome.PASSED)
    for run, case in passes.values_list("run", "case").iterator():
        found[case][stretch.runs[run]] = False
    # A build is reported only when it fails.
    for case in stretch.cases.filter(name=BUILD).values_list("pk", flat=True):
        broken = set(failures.filter(case=case).values_list("run", flat=True))
        found[case] = {index: run in broken for run, index in stretch.runs.items()}
    return {case: dict(sorted(failed.items())) for case, failed in found.items()}


def find(stretch: SeriesWindow, by_case: dict[int, Failed]) -> list[Change]:
    """Each time that a case began to fail."""
    found = {}
    for case, failed in by_case.items():
        streaks = [[*each] for is_bad, each in groupby(failed, failed.__getitem__) if is_bad]
        shortest = change_points.MIN_SEGMENT if len(streaks) >= FLAKY_STREAKS else 1
        for first, *rest in streaks:
            if first and 1 + len(rest) >= shortest:
                good = max((index for index in failed if index < first), default=None)
                change = stretch.change(
                    case, Change.Kind.FAILURE, first - 1 if good is None else good, first
                )
                if stretch.is_ours and good is not None:
                    change.search = Change.Search.WAITING
                found[case, first] = change
    _add_causes(stretch, found)
    return list(found.values())


def _add_causes(stretch: SeriesWindow, found: dict[tuple[int, int], Change]) -> None:
    cases, indices = {case for case, _ in found}, {index for _, index in found}
    runs = [run for run, index in stretch.runs.items() if index in indices]
    results = Result.objects.filter(run__in=runs, case__in=cases, signature__isnull=False)
    for run, case, signature, cause in results.values_list("run", "case", "signature", "cause"):
        if change := found.get((case, stretch.runs[run])):
            change.signature, change.cause = signature or "", cause.summary if cause else ""
