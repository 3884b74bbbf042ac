"""Finds what is wrong on a tracked branch now, from the latest verdict on each of its suites.

Not every suite runs on every commit. A failure stands until its case passes, or until its suite
runs in full without it, however many commits come meanwhile.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from django.db.models import Max, QuerySet

from dashboard.gate import verdicts
from dashboard.gate.models import Exemption, StoredFinding
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit
from dashboard.results.models import UPLOAD_RECIPE, Case, Result, Run
from dashboard.trends import blame
from dashboard.trends.blame import Blame
from ulpgate.judge import advice
from ulpgate.messages.results import BUILD, Outcome
from ulpgate.messages.verdict import Finding, Kind, Progress, State, SuiteSummary

LOOKBACK = 1000
"""How many commits back a suite's last run is looked for."""
MAX_INCOMPLETE = 50
"""How many commits with unfinished runs of a suite are passed over to reach a full one."""
ABANDONED = timedelta(days=8)
"""An uploaded suite counts as gone once the others have gone on for this long without it."""


@dataclass(frozen=True)
class Fault:
    """A finding about a tracked commit that still stands."""

    finding: Finding
    trial: Trial
    excuse: str = ""
    """Why it does not count against the branch: a quarantine, an advisory suite, flakiness."""

    @property
    def is_failure(self) -> bool:
        """Whether the case fails, and has not only lost speed, quality or coverage."""
        return is_failure(self.finding)

    @cached_property
    def blame(self) -> Blame:
        place = self.finding.suite, self.finding.target
        sources = self.trial.verdict.basis.sources
        sha = next((each.base_sha for each in sources if (each.suite, each.target) == place), None)
        base = self.trial.project.commits.filter(sha=sha).first()
        return blame.of_finding(self.finding, self.trial.head, base)


def is_failure(finding: Finding) -> bool:
    """Whether a finding says that the code fails a case, whether or not it did so on base."""
    if finding.kind is Kind.NO_SIGNAL and finding.advice == advice.RUN_AGAIN:
        return False
    return finding.kind is not Kind.FIXED and bool(finding.party and finding.party.is_the_change)


@dataclass(frozen=True)
class LastRun:
    """Where on a branch a suite last ran on a target."""

    suite: str
    target: str
    position: int
    is_upload: bool
    is_gone: bool
    """See `ABANDONED`."""


def last_runs(runs: QuerySet[Run]) -> Iterator[LastRun]:
    rows = runs.values_list("suite__name", "target").annotate(
        Max("commit__position"), Max("created_at"), Max("recipe")
    )
    newest = max((at for *_, at, _ in rows), default=None)
    for suite, target, position, at, recipe in rows:
        is_upload = recipe == UPLOAD_RECIPE
        is_gone = is_upload and bool(newest and newest - at >= ABANDONED)
        yield LastRun(suite, target, position, is_upload, is_gone)


class Standing:
    """Reads a branch back from its tip, as far as each suite's last full run."""

    def __init__(self, tip: Commit) -> None:
        self.tip = tip
        self.trials: dict[int, list[Trial]] = {}
        """By their commit's position, the trials that were read."""
        self.unanswered: list[Finding] = []
        """Why some suites' latest runs gave no answer."""
        quarantines = Exemption.objects.filter(project=tip.project_id, pull=None).in_force()
        self._quarantines = {each.case: each.label for each in quarantines}
        commits = history.up_to(tip).filter(position__gt=(tip.position or 0) - LOOKBACK)
        self.runs = Run.objects.filter(commit__in=commits.order_by(), trusted=True)

        self.unconfirmed: list[Fault] = []
        """The last failures of suites that are now gone. They may never have been fixed."""
        found = list(self._of_tip())
        for each in self._suites():
            if each.is_gone:
                self.unconfirmed += self._of_gone_suite(each)
            else:
                found += self._of_suite(each)
        unique = {(f.finding.case, f.finding.target, f.finding.signature): f for f in found}
        self.faults = sorted(unique.values(), key=lambda f: (not f.is_failure, f.finding.case))

    def at(self, position: int) -> list[Trial]:
        """A commit's nightly trials, if it has any, and then its own."""
        if position not in self.trials:
            own = Trial.objects.filter(
                kind__in=[Trial.Kind.COMMIT, Trial.Kind.NIGHTLY],
                head__in=history.up_to(self.tip).filter(position=position),
            )
            self.trials[position] = list(verdicts.loaded(own).order_by("-kind", "pk"))
        return self.trials[position]

    def _of_tip(self) -> Iterator[Fault]:
        """All that would have blocked the tip as a pull request, such as a slowdown."""
        for trial in self.at(self.tip.position or 0):
            for finding in _findings(trial).values_list("finding", flat=True):
                if finding.blocking:
                    yield Fault(finding, trial, self._quarantines.get(finding.case, ""))

    def _suites(self) -> Iterator[LastRun]:
        """All but the runners' suites that have left the policy, since somebody chose that."""
        planned = Trial.objects.filter(kind=Trial.Kind.COMMIT, head__in=history.up_to(self.tip))
        plans = planned.exclude(plan=None).order_by("head__position").values_list("plan", flat=True)
        plan = plans.last()
        configured = {(work.suite, work.target) for work in plan.work} if plan else set()
        for each in last_runs(self.runs):
            if (each.suite, each.target) in configured:
                yield replace(each, is_gone=False)
            elif each.is_upload:
                yield each

    def _of_gone_suite(self, last: LastRun) -> list[Fault]:
        if not (found := [each for each in self._of_suite(last) if not each.excuse]):
            return []
        cases = Case.objects.filter(suite__project=self.tip.project_id, suite__name=last.suite)
        retired = set(cases.exclude(retired_at=None).values_list("name", flat=True))
        return [each for each in found if each.finding.name not in retired]

    def _of_suite(self, last_run: LastRun) -> Iterator[Fault]:
        suite, target, last = last_run.suite, last_run.target, last_run.position
        runs = self.runs.filter(suite__name=suite, target=target)
        told: set[str] = set()
        for position in _positions(runs, last):
            judged = [
                (trial, summary, _of_place(trial, summary))
                for trial in self.at(position)
                if (summary := _summary(trial, suite, target))
            ]
            found = [
                Fault(finding, trial, self._excuse(finding, summary, trial))
                for trial, summary, findings in judged
                for finding in findings
                if is_failure(finding) and finding.name not in told
            ]
            if found and position != last:
                mended = _mended(runs.filter(commit__position__gt=position), found)
                found = [each for each in found if each.finding.name not in mended]
            yield from found
            told.update(each.finding.name for each in found)
            if any(_is_complete(summary, findings) for _, summary, findings in judged):
                return
            if position == last and not last_run.is_gone:
                every = (finding for *_, findings in judged for finding in findings)
                self.unanswered += [each for each in every if each.holds is State.UNDECIDED]

    def _excuse(self, finding: Finding, suite: SuiteSummary, trial: Trial) -> str:
        # Quarantines are read afresh, since a merged commit is not judged again when one changes.
        if finding.case in self._quarantines:
            return self._quarantines[finding.case]
        if finding.kind is Kind.FLAKY and _passed_last(finding, trial):
            return "known to be flaky, and passed when run again"
        return "the suite is advisory" if suite.advisory else ""


def _positions(runs: QuerySet[Run], last: int) -> Iterator[int]:
    yield last  # Most suites are complete there, and need no query.
    earlier = runs.filter(commit__position__lt=last).order_by("-commit__position")
    positions = earlier.values_list("commit__position", flat=True).distinct()[:MAX_INCOMPLETE]
    yield from (each or 0 for each in positions)


def _findings(trial: Trial) -> QuerySet[StoredFinding]:
    return StoredFinding.objects.filter(verdict=trial.pk).exclude(
        kind__in=[Kind.FIXED, Kind.FASTER]
    )


def _of_place(trial: Trial, suite: SuiteSummary) -> list[Finding]:
    own = _findings(trial).filter(target=suite.target, case__startswith=suite.suite)
    return [each for each in own.values_list("finding", flat=True) if each.suite == suite.suite]


def _summary(trial: Trial, suite: str, target: str) -> SuiteSummary | None:
    stored = verdicts.stored(trial)
    for each in stored.summary.suites if stored else ():
        is_required = each.progress is not Progress.NOT_REQUIRED
        if is_required and (each.suite, each.target) == (suite, target):
            return each
    return None


def _is_complete(suite: SuiteSummary, findings: Sequence[Finding]) -> bool:
    has_gaps = any(each.kind is Kind.NO_SIGNAL and not is_failure(each) for each in findings)
    return suite.progress is Progress.DONE and not has_gaps


def _passed_last(finding: Finding, trial: Trial) -> bool:
    runs = trial.head_runs().filter(suite__name=finding.suite, target=finding.target)
    attempts = Result.objects.filter(run__in=runs, case__name=finding.name).order_by("run")
    return attempts.values_list("outcome", flat=True).last() == Outcome.PASSED


def _mended(later: QuerySet[Run], faults: Sequence[Fault]) -> set[str]:
    """The names of the failed cases that have passed in these later runs."""
    passes = Result.objects.filter(run__in=later, outcome=Outcome.PASSED)
    names = passes.filter(case__name__in=[each.finding.name for each in faults])
    return {*names.values_list("case__name", flat=True), *([BUILD] if passes.exists() else [])}
