"""Names the commit at fault for a failure or a regression, or else the range that it is in."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from dashboard.projects import history
from dashboard.projects.models import Commit
from dashboard.results.models import Case, Result
from dashboard.results.series import SeriesKey
from dashboard.trends.models import Shift
from dashboard.trends.window import WINDOW
from ulpgate.messages.results import BUILD, RUN_CASE, Outcome
from ulpgate.messages.verdict import Finding


@dataclass(frozen=True)
class Blame:
    """A fault came after `last_good`, and no later than `first_bad`."""

    last_good: Commit | None
    """None if no commit is known to be without it."""
    first_bad: Commit
    is_bisected: bool = False

    @cached_property
    def suspects(self) -> int | None:
        """How many commits may have caused it. None if the site may not know them all.

        A project with no repository knows only the commits that were uploaded, and their parents.
        """
        good, bad = self.last_good, self.first_bad
        if good is None or good.position is None or bad.position is None:
            return None
        if bad.parent_id in (good.pk, None):
            return 1 if bad.parent_id else None
        between = history.up_to(bad).filter(position__gt=good.position)
        return None if between.filter(parent=None).exists() else bad.position - good.position

    @property
    def culprit(self) -> Commit | None:
        """The one commit at fault, if the range is that narrow."""
        return self.first_bad if self.suspects == 1 else None

    def clears(self, commit: Commit) -> bool:
        """Whether the fault is known to be older than this commit."""
        return (self.first_bad.position or 0) < (commit.position or 0)

    def __str__(self) -> str:
        """As the end of a sentence such as "It came …"."""
        if self.culprit:
            return f"with {self.first_bad.short}"
        if self.last_good is None:
            return f"at or before {self.first_bad.short}"
        return f"somewhere between {self.last_good.short} and {self.first_bad.short}"


def of_shift(shift: Shift) -> Blame:
    return Blame(shift.last_good, shift.first_bad, shift.was_bisected)


def of_finding(finding: Finding, head: Commit, base: Commit | None) -> Blame:
    """For a finding of a tracked commit. `base` is the commit that it was compared with."""
    if finding.category:
        return of_failure(head, finding.case, finding.target) or Blame(None, head)
    metric = finding.change.metric if finding.change else None
    shifts = _shifts(head, finding.case, finding.target).filter(metric=metric, is_loss=True)
    return _narrowed(Blame(base, head), shifts.exclude(kind=Shift.Kind.CREEP))


def of_failure(seen_at: Commit, case_id: str, target: str) -> Blame | None:
    """Where the streak of failures began that a case is in at a tracked commit.

    None if it did not fail the last time that it ran, up to that commit.
    """
    suite, _, name = case_id.partition("/")
    cases = Case.objects.filter(suite__project=seen_at.project_id, suite__name=suite)
    runs = SeriesKey(suite, target).recent(seen_at, WINDOW)
    results = Result.objects.filter(
        run__in=list(runs), case__in=cases.filter(name__in=[name, BUILD, RUN_CASE])
    )
    failures = results.filter(signature__isnull=False)
    own = failures.filter(case__name=name).order_by("run__commit__position", "run")
    if (latest := own.values_list("run", "run__machine__hardware_key").last()) is None:
        return None
    last_run, hardware_key = latest
    if hardware_key:  # A pass on other hardware says nothing of when this began.
        runs = SeriesKey(suite, target, hardware_key).recent(seen_at, WINDOW)

    def positions(found: QuerySet[Result]) -> set[int]:
        return {runs[run] for run in found.values_list("run", flat=True) if run in runs}

    bad = positions(own)
    # A build, or a case that failed from its start, has no pass. A sound run without it will do.
    good = positions(results.filter(case__name=name, outcome=Outcome.PASSED))
    good = good or set(runs.values()) - positions(failures)
    if max(good, default=runs[last_run]) > runs[last_run]:
        return None
    last_good = max(good - {runs[last_run]}, default=None)
    first_bad = min(each for each in bad if last_good is None or each > last_good)
    commits = history.up_to(seen_at)
    measured = Blame(
        None if last_good is None else commits.get(position=last_good),
        commits.get(position=first_bad),
    )
    shifts = _shifts(seen_at, case_id, target).filter(hardware_key=hardware_key or "")
    return _narrowed(measured, shifts.filter(kind=Shift.Kind.FAILURE))


def _shifts(on: Commit, case_id: str, target: str) -> QuerySet[Shift]:
    suite, _, name = case_id.partition("/")
    own = Shift.objects.filter(project=on.project_id, branch=on.branch, target=target)
    return own.believed().filter(case__suite__name=suite, case__name=name)


def _narrowed(measured: Blame, shifts: QuerySet[Shift]) -> Blame:
    """The range of a recorded shift inside the measured one, which bisection may have narrowed."""
    inside = shifts.filter(first_bad__position__lte=measured.first_bad.position or 0)
    if measured.last_good:
        inside = inside.filter(last_good__position__gte=measured.last_good.position or 0)
    else:
        inside = inside.filter(fixed_in=None)
    shift = inside.order_by("first_bad__position").last()
    return of_shift(shift) if shift else measured
