"""A tracked branch's health, as the overview, the badge, the API and notifications all give it."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from django.db.models import QuerySet

from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit, Project
from dashboard.results.models import Result, Run
from dashboard.trends.faults import Fault, Standing
from dashboard.trends.models import LARGEST_FIRST, Shift
from ulpgate.messages.verdict import Progress, State
from ulpgate.wording import count, listing

MAX_BLAMED = 20
"""How many faults are traced to their commits at once. Each takes several queries."""


class HealthState(StrEnum):
    HEALTHY = "healthy"  # The tip is fully tested, and nothing is known to fail.
    FAILING = "failing"  # A case failed when it last ran, or the gate would have blocked the tip.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Health:
    project: Project
    branch: str
    state: HealthState
    reason: str
    """One sentence that says why."""
    tip: Commit | None = None
    faults: list[Fault] = field(default_factory=list)
    """What makes it failing. Failed cases come first."""
    excused: list[Fault] = field(default_factory=list)
    """The failures that do not count, each with its excuse."""
    is_being_tested: bool = False

    @cached_property
    def by_cause(self) -> list[list[Fault]]:
        """The faults, with those together that share a cause."""
        groups = defaultdict(list)
        for fault in self.faults:
            groups[fault.finding.group].append(fault)
        return list(groups.values())

    @cached_property
    def since(self) -> Commit | None:
        """The first commit known to be failing, or healthy, as the branch has been ever since."""
        if self.state is HealthState.UNKNOWN or self.tip is None:
            return None
        if self.faults:
            starts = (first.blame.first_bad for first, *_ in self.by_cause[:MAX_BLAMED])
            return min(starts, key=lambda commit: commit.position or 0)
        commits = history.up_to(self.tip)
        runs = Run.objects.filter(commit__in=commits.order_by(), trusted=True)
        failed = Result.objects.filter(run__in=runs, signature__isnull=False)
        failed = failed.exclude(case__name__in=[each.finding.name for each in self.excused])
        places = failed.values_list("run__suite", "run__commit__position")
        if last := places.order_by("run__commit__position").last():
            runs = runs.filter(suite=last[0], commit__position__gt=last[1])
        return commits.filter(pk__in=runs.values("commit")).last() or self.tip

    @property
    def regressions(self) -> QuerySet[Shift]:
        """The losses of speed, memory or quality that are neither undone nor acknowledged."""
        own = Shift.objects.filter(project=self.project, branch=self.branch).open()
        losses = own.exclude(kind=Shift.Kind.FAILURE).order_by(LARGEST_FIRST, "pk")
        return losses.select_related("case__suite", "last_good", "first_bad")


def of(project: Project, branch: str = "") -> Health:
    """The health of a tracked branch: by default, of the default one."""
    branch = branch or project.default_branch
    tip = history.commits_on(project, branch).first()
    unplaced = _unplaced_push(project, branch, tip)
    if tip is None:
        reason = verdicts.summary(unplaced).reason if unplaced else "No results have come yet."
        return Health(project, branch, HealthState.UNKNOWN, reason, is_being_tested=bool(unplaced))

    standing = Standing(tip)
    faults = [each for each in standing.faults if not each.excuse]
    excused = [each for each in standing.faults if each.excuse]
    own = (each for each in standing.at(tip.position or 0) if each.kind == Trial.Kind.COMMIT)
    newest = unplaced or next(own, None)
    is_being_tested = bool(newest and verdicts.summary(newest).state is State.PENDING)
    if faults:
        state, reason = HealthState.FAILING, _harm(faults)
    elif doubt := _doubt(newest, standing):
        state, reason = HealthState.UNKNOWN, doubt
    else:
        state, reason = HealthState.HEALTHY, _all_clear(newest, tip)
    return Health(project, branch, state, reason, tip, faults, excused, is_being_tested)


def _unplaced_push(project: Project, branch: str, tip: Commit | None) -> Trial | None:
    """The last push, if the repository has yet to be read to give it a place on the branch."""
    pushes = Trial.objects.filter(project=project, kind=Trial.Kind.COMMIT, branch=branch)
    last = verdicts.loaded(pushes).order_by("pk").last()
    return last if last and last.head != tip and last.plan_due and not last.head.branch else None


def _harm(faults: list[Fault]) -> str:
    failing = list(dict.fromkeys(each.finding.case for each in faults if each.is_failure))
    if failing:
        return f"{listing(failing)} {'fails' if len(failing) == 1 else 'fail'}."
    first, *rest = faults
    more = f", and {count(len(rest), 'more finding')}" if rest else ""
    return f"{first.finding.case}: {first.finding.summary}{more}."


def _doubt(newest: Trial | None, standing: Standing) -> str:
    """Why a branch with no known fault cannot be called healthy, if it cannot."""
    if newest is None:
        return f"Its tip, {standing.tip.short}, has not been tested."
    stored, verdict = verdicts.stored(newest), verdicts.summary(newest)
    if stored is None or newest.plan_due or stored.state in (State.PENDING, State.UNDECIDED):
        return f"At {newest.head.short}: {verdict.reason}"
    # The tip may be blocked by nothing but a case that has been quarantined since.
    for suite in stored.summary.suites:
        if suite.progress in (Progress.WAITING, Progress.GAVE_UP) and not suite.advisory:
            return f"At {newest.head.short}: no answer from {suite.suite}: {suite.note}."
    if any(verdicts.is_stale(each) for trials in standing.trials.values() for each in trials):
        return "The latest results have yet to be judged."
    if standing.unanswered:
        first = standing.unanswered[0]
        return f"No answer from {first.label}: {first.summary.rstrip('.')}."
    if standing.unconfirmed:
        last = standing.unconfirmed[0]
        return (
            f"{last.finding.label} failed at {last.trial.head.short}, and has not run since. "
            "Upload it again, or retire it."
        )
    nights = newest.project.trials.filter(kind=Trial.Kind.NIGHTLY, branch=newest.branch)
    finished = nights.exclude(verdict=None).exclude(verdict__state=State.PENDING)
    last_night = finished.select_related("verdict").order_by("night").last()
    if last_night and last_night.verdict.state == State.UNDECIDED:
        return f"In the nightly run: {last_night.verdict.summary.reason}"
    return ""


def _all_clear(trial: Trial | None, tip: Commit) -> str:
    passed = sum(suite.passed for suite in trial.verdict.summary.suites) if trial else 0
    return f"{count(passed, 'case')} passed at {tip.short}."
