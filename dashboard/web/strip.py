"""The overview's grid: how each suite stood, on each target, at a branch's recent commits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from django.db.models import Q

from dashboard.gate import verdicts
from dashboard.gate.models import Exemption, StoredFinding
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit, Project
from dashboard.trends import blame
from dashboard.trends.health import Health
from dashboard.trends.models import Shift
from ulpgate.messages.verdict import Kind, Progress, State, SuiteSummary

COMMITS, ROWS = 30, 8
MOST_SHIFTS = 200

STATUSES = {
    "failed": "failed",
    "worse": "regressed",
    "undecided": "no answer",
    "pending": "being tested",
    "flaky": "excused failure",
    "passed": "passed",
    "absent": "not run",
}
"""What a cell can say, and its words. Where several hold, it says the first."""

Place = tuple[str, str]
"""A suite and a target."""


@dataclass(frozen=True)
class StripCell:
    commit: Commit
    status: str
    is_culprit: bool
    """Whether a failure or a regression of this suite came with this commit."""

    @property
    def words(self) -> str:
        return STATUSES[self.status] + (", at fault" if self.is_culprit else "")


@dataclass(frozen=True)
class Strip:
    commits: list[Commit]
    """Oldest first."""
    rows: list[tuple[Place, list[StripCell]]]
    unlisted: int

    @property
    def has_culprit(self) -> bool:
        return any(cell.is_culprit for _, cells in self.rows for cell in cells)

    @property
    def legend(self) -> dict[str, str]:
        used = {cell.status for _, cells in self.rows for cell in cells}
        return {status: words for status, words in STATUSES.items() if status in used}


def of(health: Health) -> Strip:
    project, branch = health.project, health.branch
    commits = list(history.commits_on(project, branch)[:COMMITS])[::-1]
    statuses = _judged(project, commits)
    for fault in health.faults:
        if fault.is_failure and (place := (fault.finding.suite, fault.finding.target)) in statuses:
            statuses[place][fault.trial.head_id].add("failed")
    culprits = set()
    for shift in _losses(project, branch, commits):
        place, is_failure = (shift.case.suite.name, shift.target), shift.kind == Shift.Kind.FAILURE
        if culprit := blame.of_shift(shift).culprit:
            culprits.add((place, culprit.pk))
            if not statuses[place][culprit.pk]:  # Only bisection has run it.
                statuses[place][culprit.pk].add("failed" if is_failure else "worse")
        for commit in () if is_failure else commits:
            if _lasts_at(shift, commit) and statuses[place][commit.pk]:
                statuses[place][commit.pk].add("worse")

    def cell(place: Place, commit: Commit) -> StripCell:
        status = next((each for each in STATUSES if each in statuses[place][commit.pk]), "absent")
        return StripCell(commit, status, (place, commit.pk) in culprits)

    rows = [(place, [cell(place, commit) for commit in commits]) for place in sorted(statuses)]
    if len(rows) > ROWS:
        rows.sort(key=lambda row: list(STATUSES).index(row[1][-1].status))
    return Strip(commits, rows[:ROWS], len(rows[ROWS:]))


def _judged(project: Project, commits: Sequence[Commit]) -> dict[Place, dict[int, set[str]]]:
    """By place and commit, what the commit's own verdict and any nightly ones say."""
    trials = project.trials.filter(
        head__in=commits, kind__in=[Trial.Kind.COMMIT, Trial.Kind.NIGHTLY]
    )
    quarantined = Exemption.objects.filter(project=project, pull=None).in_force().values("case")
    failures = Q(case__in=quarantined, kind__in=[Kind.BROKEN, Kind.WORSE, Kind.EXISTING])
    findings = StoredFinding.objects.filter(
        failures | Q(kind=Kind.FLAKY), verdict__trial__in=trials
    )
    cases = findings.order_by().values_list("verdict", "case", "target").distinct()
    excused = Counter((pk, case.partition("/")[0], target) for pk, case, target in cases)

    found: dict[Place, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for trial in verdicts.loaded(trials).defer("plan"):
        for suite in verdicts.summary(trial).suites:
            if suite.target and suite.progress is not Progress.NOT_REQUIRED:
                status = _status(suite, excused[trial.pk, suite.suite, suite.target])
                found[suite.suite, suite.target][trial.head_id].add(status)
    return found


def _status(suite: SuiteSummary, excused: int) -> str:
    if suite.failed > excused:
        if suite.advisory:
            return "flaky"
        return "undecided" if suite.state is State.UNDECIDED else "failed"
    if suite.state is State.BLOCKED:
        return "flaky" if excused else "worse"
    if suite.progress is not Progress.DONE:
        return "pending" if suite.progress is Progress.WAITING else "undecided"
    return "flaky" if excused else suite.state.value


def _losses(project: Project, branch: str, commits: Sequence[Commit]) -> list[Shift]:
    """The failures and sudden losses that began at one of these commits, or lasted into them."""
    start = (commits[0].position or 0) if commits else 0
    found = Shift.objects.filter(project=project, branch=branch, is_loss=True).believed()
    found = found.filter(Q(fixed_in=None) | Q(fixed_in__position__gt=start))
    found = found.exclude(kind=Shift.Kind.CREEP).order_by("-first_bad__position")
    loaded = found.select_related("case__suite", "last_good", "first_bad", "fixed_in")
    # Many cases may have changed between the same two commits, and one of them says it all.
    ends = ("last_good", "first_bad", "fixed_in", "acknowledged_at")
    alike = attrgetter("case.suite_id", "target", "kind", *ends)
    return list({alike(each): each for each in loaded[:MOST_SHIFTS]}.values())


def _lasts_at(loss: Shift, commit: Commit) -> bool:
    """An acknowledged loss is the new normal, and is marked only where it began."""
    position, start = commit.position or 0, loss.first_bad.position or 0
    if loss.acknowledged_at:
        return position == start
    return start <= position and not (loss.fixed_in and (loss.fixed_in.position or 0) <= position)
