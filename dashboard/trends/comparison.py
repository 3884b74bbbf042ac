"""Two commits' results side by side: every metric of every case, and a headline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

from dashboard.projects.models import Commit
from dashboard.results import reading
from dashboard.trends import comparing, metrics
from dashboard.trends.banners import Banner, as_said_of
from ulpgate import wording
from ulpgate.judge import deltas
from ulpgate.judge.attempts import Attempts, base_attempt, head_attempt
from ulpgate.judge.deltas import MetricDelta
from ulpgate.judge.suite import SuiteResults
from ulpgate.judge.verdicts import judge
from ulpgate.messages.results import BUDGET_USED, DURATION, CaseResult, Outcome
from ulpgate.messages.verdict import Finding, Kind, State

NOISY, STEADY = 0.1, 0.01
"""The least loss that the headline must own to: in time or memory, and in anything else."""
COVERAGE_POINTS = 1

Section = tuple[str, str, bool]
"""A suite, a target, and whether these are its cases with a finding or a loss."""


@dataclass(frozen=True)
class ComparedCase:
    suite: str
    target: str
    name: str
    findings: Sequence[Finding]
    base: CaseResult | None = None
    head: CaseResult | None = None

    @property
    def id(self) -> str:
        return f"{self.suite}/{self.name}"

    def with_results(self, base: Attempts, head: Attempts) -> Self:
        before, after = base.get(self.name, ()), head.get(self.name, ())
        return replace(self, base=base_attempt(before), head=head_attempt(after))

    @property
    def lacks_durations(self) -> bool:
        return reading.PLAIN_PASS is self.base or reading.PLAIN_PASS is self.head

    @cached_property
    def lines(self) -> list[tuple[MetricDelta | None, bool]]:
        """Each metric, and whether it is a loss with no finding. With no metric, one empty line."""
        found = deltas.of_case(self.base, self.head, self.findings)
        return [(each, _is_unjudged_loss(each)) for each in found] or [(None, False)]

    @cached_property
    def losses(self) -> list[MetricDelta]:
        if not _may_differ(self.base, self.head):
            return []
        return [each for each, is_loss in self.lines if each and is_loss]

    @property
    def status(self) -> str:
        if self.findings:
            return deltas.word_for(self.findings[0])
        if self.losses:
            return "differs"
        return self.head.outcome if self.head else "absent"

    @property
    def rank(self) -> tuple[int, float, str, str]:
        """Findings first, whatever their suite; then the largest losses; skipped cases last."""
        is_skipped = bool(self.head and self.head.outcome is Outcome.SKIPPED)
        kind = self.findings[0].kind.rank if self.findings else len(Kind) + is_skipped
        loss = max(abs(each.delta.fraction or 0) for each in self.losses) if self.losses else 0
        return kind, -loss, self.id, self.target


class Comparison:
    def __init__(self, inputs: comparing.Inputs) -> None:
        suites = comparing.gather(inputs)
        self._sides = inputs.sides
        self._has_results = any(suite.head or suite.coverage for suite in suites)
        self.verdict = judge(suites)
        self.cases = _ranked_cases(suites, self.verdict.findings)

    def sections(self, shown: Sequence[ComparedCase]) -> dict[Section, list[ComparedCase]]:
        """These cases in their tables, with the durations that the judge does not read."""
        tables = defaultdict(list)
        for case in shown:
            tables[case.suite, case.target, bool(case.findings or case.losses)].append(case)
        for (suite, target, _), cases in tables.items():
            if any(each.lacks_durations for each in cases):
                base, head = self._sides[suite, target].read([each.name for each in cases])
                cases[:] = [each.with_results(base, head) for each in cases]
        return dict(tables)

    @cached_property
    def banner(self) -> Banner | None:
        """None if the two have nothing in common."""
        verdict = self.verdict
        if not self._has_results:
            return None
        reason, losses = as_said_of(verdict.reason, "Head"), list(self._losses())
        if verdict.state is State.BLOCKED:
            return Banner(verdict.state, "Worse than base", reason)
        if not losses:
            title = "No worse than base" if verdict.state is State.PASSED else "Undecided"
            return Banner(verdict.state, title, reason)
        has_gaps = any(each.holds and each.kind is not Kind.SUSPECT for each in verdict.findings)
        others = reason if has_gaps else "No case breaks."
        reason = f"Head is worse in {wording.listing(losses)}. {others}"
        return Banner("suspect", "Some numbers are worse than base's", reason)

    def _losses(self) -> Iterator[str]:
        for suite in self.verdict.suites:
            if (found := suite.coverage) and found.base and found.base.percent is not None:
                before, after = found.base.percent, found.head.percent or 0
                if before - after >= COVERAGE_POINTS:
                    yield f"coverage of {suite.suite} ({before:.1f}% to {after:.1f}%)"
        for case in (each for each in self.cases if each.findings or each.losses):
            suspects = (each.change for each in case.findings if each.kind is Kind.SUSPECT)
            for delta in (*filter(None, suspects), *(each.delta for each in case.losses)):
                change = wording.change(delta.fraction or 0)
                yield f"{metrics.label(delta.metric)} of {case.id} ({change})"


def of(base: Commit, head: Commit) -> Comparison:
    """The last few are kept, so that a search or the next page does not judge all cases again."""
    return _kept(comparing.Inputs.of(base, head))


_kept = lru_cache(maxsize=2)(Comparison)


def _ranked_cases(suites: Sequence[SuiteResults], found: Sequence[Finding]) -> list[ComparedCase]:
    findings = defaultdict(list)
    for finding in found:
        findings[finding.place].append(finding)
    cases = []
    for suite in suites:
        for name in {*suite.base.attempts, *suite.head}:
            place = suite.suite, suite.target, name
            base = base_attempt(suite.base.attempts.get(name, ()))
            head = head_attempt(suite.head.get(name, ()))
            cases.append(ComparedCase(*place, findings.get(place, ()), base, head))
    return sorted(cases, key=lambda each: each.rank)


def _is_unjudged_loss(metric: MetricDelta) -> bool:
    least = _least_loss(metric.delta.metric, metric.delta.unit)
    if metric.finding or not metric.is_loss or least is None:
        return False
    return abs(metric.delta.fraction or 0) >= least


def _may_differ(base: CaseResult | None, head: CaseResult | None) -> bool:
    """False if no metric has moved enough to be a loss. It spares most cases their `lines`."""
    if base is None or head is None or head.evidence:
        return bool(head and head.evidence)
    before = {(each.name, each.unit): each.value for each in base.metrics}
    for each in head.metrics:
        was = before.get((each.name, each.unit), each.value)
        least = _least_loss(each.name, each.unit)
        if least and each.value != was and (not was or abs((each.value - was) / was) >= least):
            return True
    return False


@lru_cache(maxsize=1024)
def _least_loss(metric: str, unit: str) -> float | None:
    """None for a test's duration and an error within its limit, which only the judge weighs."""
    if metric in (DURATION, BUDGET_USED):
        return None
    is_noisy = deltas.word(metric, unit, is_loss=True) in ("slower", "more memory")
    return NOISY if is_noisy else STEADY
