"""Which uploads a change needs beyond its policy: those that the target branch usually has.

That a commit lacks a suite proves little, since its CI may still be running. So a suite is judged
by the commits up to its last upload, and by later ones only once their deadline has passed.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Min, QuerySet
from django.utils import timezone

from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit, Pull
from dashboard.results.branch import RETIRED_AFTER
from dashboard.results.models import Run
from dashboard.results.series import WINDOW
from ulpgate.messages.verdict import State

SuiteOnTarget = tuple[str, str]
"""A suite and a target."""

RECENT, STREAK = 10, 3
"""A suite is usual if half of the recent commits had it, or so many in a row. A nightly is not."""


@dataclass
class _Uploads:
    """One commit's, each with when it first came."""

    position: int
    arrivals: dict[SuiteOnTarget, datetime] = field(default_factory=dict)


def for_trial(trial: Trial) -> set[SuiteOnTarget]:
    commits = _recent_uploads(trial)
    merged = _merged_changes(trial) if commits else []
    first_own = trial.head_runs().aggregate(first=Min("created_at"))["first"] or timezone.now()
    settled = timezone.now() - trial.time_limit

    def is_usual(pair: SuiteOnTarget) -> bool:
        places = [i for i, each in enumerate(commits) if pair in each.arrivals]
        first, last = places[0], places[-1]
        later = commits[last + 1 :]
        if sum(min(each.arrivals.values()) < settled for each in later) >= RETIRED_AFTER:
            return False
        if any(pair in uploaded for _, uploaded in merged):
            return True
        since = commits[first].arrivals[pair]
        if trial.is_change and sum(opened > since for opened, _ in merged) >= RETIRED_AFTER:
            return False  # Only the branch runs it.
        if len(places) == 1 and first > 0:
            # New, or nightly? A new one is on the next commits too, or else it was there before
            # the changes that build on it.
            if after := _uploaded_after(trial, commits[-1].position):
                return pair in after
            return not later and since < first_own
        has_streak = any(
            b - a == STREAK - 1 for a, b in zip(places, places[STREAK - 1 :], strict=False)
        )
        span = range(max(first, last + 1 - RECENT), last + 1)
        return has_streak or 2 * sum(each in span for each in places) >= len(span)

    return set(filter(is_usual, {pair for each in commits for pair in each.arrivals}))


def was_sent_by_a_change(trial: Trial, pair: SuiteOnTarget) -> bool:
    """Before this trial began, so that what other changes send meanwhile cannot alter it."""
    suite, target = pair
    runs = Run.objects.filter(suite__project=trial.project_id, suite__name=suite, target=target)
    runs = runs.filter(commit__trials__kind=Trial.Kind.PULL, created_at__lt=trial.started_at)
    return runs.filter(trusted=False, recipe="").exists()


def _recent_uploads(trial: Trial) -> list[_Uploads]:
    """Those of base and the commits before it, or else the default branch's. Oldest first."""
    base, merged = trial.base, trial.merged_with
    if base and merged and merged.branch == base.branch:  # The CI runs the merge's own workflows.
        base = max(base, merged, key=lambda each: each.position or 0)
    if base and base.branch and (found := _uploads_on(history.lineage(base))):
        return found
    line = history.commits_on(trial.project, trial.project.default_branch)
    return _uploads_on(
        line if trial.is_change else line.filter(position__lt=trial.head.position or 0)
    )


def _uploads_on(line: QuerySet[Commit]) -> list[_Uploads]:
    measured = line.filter(runs__trusted=True, runs__recipe="").values_list("pk", "position")
    positions = dict(measured.distinct()[:WINDOW])
    runs = Run.objects.filter(commit__in=positions, trusted=True, recipe="")
    found = {pk: _Uploads(position or 0) for pk, position in positions.items()}
    rows = runs.values_list("commit", "suite__name", "target").annotate(first=Min("created_at"))
    for commit, suite, target, first in rows:
        found[commit].arrivals[suite, target] = first
    return sorted(found.values(), key=lambda each: each.position)


def _uploaded_after(trial: Trial, position: int) -> set[SuiteOnTarget]:
    if not (trial.is_change and trial.base and trial.base.branch):
        return set()
    later = history.commits_on(trial.project, trial.base.branch).filter(position__gt=position)
    runs = Run.objects.filter(commit__in=later, trusted=True, recipe="")
    return set(runs.values_list("suite__name", "target").distinct())


def _merged_changes(trial: Trial) -> list[tuple[datetime, set[SuiteOnTarget]]]:
    """The last merged pull requests, each with when it first uploaded and what it did."""
    merged = Trial.objects.filter(
        project=trial.project_id, pull__status=Pull.Status.MERGED
    ).current()
    merged = merged.filter(branch=trial.branch or trial.project.default_branch).exclude(pk=trial.pk)
    # One that was merged while it waited says nothing of what it would have uploaded.
    passed = merged.filter(verdict__state=State.PASSED).order_by("-pull__updated_at")
    heads = list(passed.values_list("head", flat=True)[:RECENT])
    runs = Run.objects.filter(commit__in=heads, trusted=False, recipe="").order_by("pk")
    uploaded, opened = defaultdict(set), dict[int, datetime]()
    for commit, suite, target, at in runs.values_list(
        "commit", "suite__name", "target", "created_at"
    ):
        uploaded[commit].add((suite, target))
        opened.setdefault(commit, at)
    return [(opened[commit], pairs) for commit, pairs in uploaded.items()]
