"""A suite of small graphs as a table of operators by target, with what has changed since base."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from dashboard.results import reading
from dashboard.trends import case_series, metrics
from dashboard.web.small_chart import SmallChart
from dashboard.web.suites import JudgedSuite
from dashboard.web.trend_chart import Chart
from ulpgate.judge.attempts import cause_of, head_attempt
from ulpgate.messages.results import PASS_RATE, SUMMARY, Outcome, family_of
from ulpgate.messages.verdict import Kind

TREND_COMMITS = 50


@dataclass
class Tally:
    """One operator's or pattern's cases on one target."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    why_skipped: str = ""
    changes: Counter[Kind] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.skipped

    @property
    def news(self) -> list[tuple[Kind, int]]:
        return sorted(self.changes.items(), key=lambda each: each[0].rank)


@dataclass(frozen=True)
class OperatorRow:
    family: str
    cells: list[tuple[str, Tally | None]]
    """For each target. None where it was not tested."""

    @property
    def rank(self) -> tuple[int, bool, str]:
        """What changed comes first, and then what fails."""
        tallies = [tally for _, tally in self.cells if tally]
        ranks = (kind.rank for tally in tallies for kind in tally.changes)
        is_sound = not any(tally.failed for tally in tallies)
        return min(ranks, default=len(Kind)), is_sound, self.family.lower()


@dataclass(frozen=True)
class PassRate:
    target: str
    base: float | None
    head: float | None
    trend: SmallChart | None


def rows(on_targets: Sequence[JudgedSuite]) -> list[OperatorRow]:
    tallies = {each.runs.target: _tallies(each) for each in on_targets}
    families = {family for each in tallies.values() for family in each} - {SUMMARY}
    made = (
        OperatorRow(family, [(target, each.get(family)) for target, each in tallies.items()])
        for family in families
    )
    return sorted(made, key=lambda row: row.rank)


def _tallies(suite: JudgedSuite) -> dict[str, Tally]:
    tallies = defaultdict[str, Tally](Tally)
    others = suite.results.exclude(outcome=Outcome.PASSED).values_list("case__name", flat=True)
    attempts = reading.attempts(suite.runs.head, others)
    for name in suite.results.values_list("case__name", flat=True).distinct():
        tally, result = tallies[family_of(name)], head_attempt(attempts.get(name, ()))
        if result is None or result.outcome is Outcome.PASSED:
            tally.passed += 1
        elif result.outcome is Outcome.SKIPPED:
            tally.skipped, tally.why_skipped = tally.skipped + 1, cause_of(result).summary
        else:
            tally.failed += 1
    for case, kind in suite.findings.exclude(kind=Kind.EXISTING).values_list("case", "kind"):
        tallies[family_of(case.partition("/")[2])].changes[Kind(kind)] += 1
    return tallies


def pass_rate(suite: JudgedSuite) -> PassRate:
    base, head = (_rate(runs) for runs in (suite.runs.base, suite.runs.head))
    return PassRate(suite.runs.target, base, head, _trend(suite))


def _rate(runs: Sequence[int]) -> float | None:
    result = head_attempt(reading.attempts(runs, [SUMMARY]).get(SUMMARY, ()))
    metric = result.metric(PASS_RATE) if result else None
    return metric.value if metric else None


def _trend(suite: JudgedSuite) -> SmallChart | None:
    project, target = suite.trial.project, suite.runs.target
    if (case := case_series.find_case(project, f"{suite.runs.suite}/{SUMMARY}")) is None:
        return None
    found = case_series.read([case], project.default_branch, commits=TREND_COMMITS)
    own = [each for each in found if each.target == target]
    column = next((each for each in metrics.columns(case.metrics) if each.name == PASS_RATE), None)
    chart = Chart.of(project, project.default_branch, [case], own, column)
    is_drawable = column and any(each.kept for each in chart.series)
    return SmallChart(f"{project.default_branch} on {target}", chart) if is_drawable else None
