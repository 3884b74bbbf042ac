"""Infers which uploads a change must send, from those that the target branch usually has.

Without this, a change could pass by not running a suite. A commit that lacks a suite may still be
running its CI, so commits after the suite's last upload count only once past their deadline.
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
from dashboard.results.models import UPLOAD_RECIPE, Run
from dashboard.results.series import WINDOW
from ulpgate.messages.verdict import State

SuiteOnTarget = tuple[str, str]

RECENT, STREAK = 10, 3
"""A suite is usual if half of the RECENT commits had it, or STREAK in a row. A nightly is not."""


@dataclass
class _Uploads:
    """One commit's uploads, each with the time that it first arrived."""

    position: int
    arrivals: dict[SuiteOnTarget, datetime] = field(default_factory=dict)


def for_trial(trial: Trial) -> set[SuiteOnTarget]:
    commits = _recent_uploads(trial)
    merged = _merged_changes(trial) if commits else []
    head_began = trial.head_runs().aggregate(first=Min("created_at"))["first"] or timezone.now()
    past_deadline = timezone.now() - trial.time_limit

    def is_usual(pair: SuiteOnTarget) -> bool:
        indexes = [i for i, each in enumerate(commits) if pair in each.arrivals]
        first, last = indexes[0], indexes[-1]
        later = commits[last + 1 :]
        if sum(min(each.arrivals.values()) < past_deadline for each in later) >= RETIRED_AFTER:
            return False  # The branch has stopped sending it.
        if any(pair in uploaded for _, uploaded in merged):
            return True  # A recently merged pull request sent it.
        since = commits[first].arrivals[pair]
        if trial.is_change and sum(opened > since for opened, _ in merged) >= RETIRED_AFTER:
            return False  # Pull requests pass without it, so only the branch runs it.
        if len(indexes) == 1 and first > 0:
            # Seen once: is it new, or a nightly? It is new if the commits after base have it too.
            # With none yet, it is new if it is on the last commit and came before head's uploads.
            if after := _uploaded_after(trial, commits[-1].position):
                return pair in after
            return not later and since < head_began
        has_streak = any(all(i + step in indexes for step in range(STREAK)) for i in indexes)
        span = range(max(first, last + 1 - RECENT), last + 1)
        return has_streak or 2 * sum(each in span for each in indexes) >= len(span)

    return set(filter(is_usual, {pair for each in commits for pair in each.arrivals}))


def was_sent_by_a_change(trial: Trial, pair: SuiteOnTarget) -> bool:
    """Whether a pull request uploaded it before this trial began. Later uploads do not count."""
    suite, target = pair
    runs = Run.objects.filter(suite__project=trial.project_id, suite__name=suite, target=target)
    runs = runs.filter(commit__trials__kind=Trial.Kind.PULL, created_at__lt=trial.started_at)
    return runs.uploads().filter(trusted=False).exists()


def _recent_uploads(trial: Trial) -> list[_Uploads]:
    """The uploads of base and the commits before it, or else the default branch's. Oldest first."""
    base, merged = trial.base, trial.merged_with
    if base and merged and merged.branch == base.branch:  # CI ran the merge's workflows.
        base = max(base, merged, key=lambda each: each.position or 0)
    if base and base.branch and (found := _uploads_on(history.lineage(base))):
        return found
    commits = history.commits_on(trial.project, trial.project.default_branch)
    if not trial.is_change:
        commits = commits.filter(position__lt=trial.head.position or 0)
    return _uploads_on(commits)


def _uploads_on(commits: QuerySet[Commit]) -> list[_Uploads]:
    measured = commits.filter(runs__trusted=True, runs__recipe=UPLOAD_RECIPE)
    positions = dict(measured.values_list("pk", "position").distinct()[:WINDOW])
    runs = Run.objects.uploads().filter(commit__in=positions, trusted=True)
    found = {pk: _Uploads(position or 0) for pk, position in positions.items()}
    rows = runs.values_list("commit", "suite__name", "target").annotate(first=Min("created_at"))
    for commit, suite, target, first in rows:
        found[commit].arrivals[suite, target] = first
    return sorted(found.values(), key=lambda each: each.position)


def _uploaded_after(trial: Trial, position: int) -> set[SuiteOnTarget]:
    if not (trial.is_change and trial.base and trial.base.branch):
        return set()
    later = history.commits_on(trial.project, trial.base.branch).filter(position__gt=position)
    runs = Run.objects.uploads().filter(commit__in=later, trusted=True)
    return set(runs.values_list("suite__name", "target").distinct())


def _merged_changes(trial: Trial) -> list[tuple[datetime, set[SuiteOnTarget]]]:
    """For each recently merged pull request: when it first uploaded, and which suites it sent."""
    merged = Trial.objects.filter(
        project=trial.project_id, pull__status=Pull.Status.MERGED
    ).current()
    merged = merged.filter(branch=trial.branch or trial.project.default_branch).exclude(pk=trial.pk)
    # Only those that passed: one merged while pending may not have finished uploading.
    passed = merged.filter(verdict__state=State.PASSED).order_by("-pull__updated_at")
    heads = list(passed.values_list("head", flat=True)[:RECENT])
    runs = Run.objects.uploads().filter(commit__in=heads, trusted=False).order_by("pk")
    uploaded, opened = defaultdict(set), dict[int, datetime]()
    rows = runs.values_list("commit", "suite__name", "target", "created_at")
    for commit, suite, target, at in rows:
        uploaded[commit].add((suite, target))
        opened.setdefault(commit, at)
    return [(opened[commit], pairs) for commit, pairs in uploaded.items()]
