"""Finds the commits in a window at which each case began to fail."""

from collections import defaultdict
from collections.abc import Collection
from itertools import chain, groupby

from dashboard.projects.models import Commit
from dashboard.results.models import Result
from dashboard.trends.models import Shift
from dashboard.trends.window import SeriesWindow
from ulpgate.messages.results import BUILD, Outcome
from ulpgate.stats import change_points

MOST_FAILING = 2000
FLAKY_STREAKS = 3
"""A case with this many streaks of failures is flaky, so only its long streaks are reported."""

Failed = dict[int, bool]
"""By the index of each commit on which a case ran: whether every attempt failed."""


def outcomes(window: SeriesWindow, also: Collection[int]) -> dict[int, Failed]:
    """The outcomes of every case that failed in the window, and of the cases in `also`."""
    results = Result.objects.filter(run__in=list(window.runs))
    failures = results.filter(signature__isnull=False)
    found: dict[int, Failed] = defaultdict(dict)
    for run, case in failures.order_by("-run").values_list("run", "case").iterator():
        if case in found or len(found) < MOST_FAILING:
            found[case][window.runs[run]] = True
    passes = results.filter(case__in={*found, *also}, outcome=Outcome.PASSED)
    for run, case in passes.values_list("run", "case").iterator():
        found[case][window.runs[run]] = False
    # A build is reported only when it fails.
    for case in window.cases.filter(name=BUILD).values_list("pk", flat=True):
        broken = set(failures.filter(case=case).values_list("run", flat=True))
        found[case] = {index: run in broken for run, index in window.runs.items()}
    return {case: dict(sorted(failed.items())) for case, failed in found.items()}


def find(window: SeriesWindow, by_case: dict[int, Failed]) -> list[Shift]:
    """One unsaved shift for each streak of failures that begins inside the window."""
    found = {}
    for case, failed in by_case.items():
        streaks = [[*each] for is_bad, each in groupby(failed, failed.__getitem__) if is_bad]
        shortest = change_points.MIN_SEGMENT if len(streaks) >= FLAKY_STREAKS else 1
        for first, *rest in streaks:
            if first and 1 + len(rest) >= shortest:
                good = max((index for index in failed if index < first), default=None)
                shift = window.shift(
                    case, Shift.Kind.FAILURE, first - 1 if good is None else good, first
                )
                if window.can_bisect and good is not None:
                    shift.search = Shift.Search.WAITING
                found[case, first] = shift
    _add_causes(window, found)
    return list(found.values())


def ended_in(window: SeriesWindow, failure: Shift, failed: Failed) -> Commit | None:
    """The first later commit on which the case passed, or from which its suite ran without it."""
    since = failure.seen_at.position or 0
    later = [i for i, commit in enumerate(window.commits) if (commit.position or 0) >= since]
    passed = (index for index in later if failed.get(index) is False)
    without = (i for i in later if i > max(failed, default=-1) and i in window.complete)
    return next((window.commits[index] for index in chain(passed, without)), None)


def _add_causes(window: SeriesWindow, found: dict[tuple[int, int], Shift]) -> None:
    cases, indices = {case for case, _ in found}, {index for _, index in found}
    runs = [run for run, index in window.runs.items() if index in indices]
    results = Result.objects.filter(run__in=runs, case__in=cases, signature__isnull=False)
    for run, case, signature, cause in results.values_list("run", "case", "signature", "cause"):
        if shift := found.get((case, window.runs[run])):
            shift.signature, shift.cause = signature or "", cause.summary if cause else ""
