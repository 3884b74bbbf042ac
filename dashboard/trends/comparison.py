"""Two commits' results side by side: every metric of every case, and a headline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from dashboard.projects.models import Commit
from dashboard.trends import comparing, metrics
from dashboard.trends.banners import Banner, as_said_of
from ulpgate import wording
from ulpgate.judge import deltas
from ulpgate.judge.attempts import Attempts, base_attempt, head_attempt
from ulpgate.judge.deltas import MetricDelta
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

    @cached_property
    def lines(self) -> list[tuple[MetricDelta | None, bool]]:
        """Each metric, and whether it is a loss with no finding. With no metric, one empty line."""
        found = deltas.of_case(self.base, self.head, self.findings)
        return [(each, _is_unjudged_loss(each)) for each in found] or [(None, False)]

    @property
    def losses(self) -> list[MetricDelta]:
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
        loss = max((abs(each.delta.fraction or 0) for each in self.losses), default=0)
        return kind, -loss, self.id, self.target


class Comparison:
    def __init__(self, base: Commit, head: Commit) -> None:
        self._sides = comparing.sides(base, head)
        self._suites = comparing.gather(base, head, self._sides)
        self.verdict = judge(self._suites)

    @cached_property
    def cases(self) -> list[ComparedCase]:
        findings = defaultdict(list)
        for finding in self.verdict.findings:
            findings[finding.suite, finding.target, finding.name].append(finding)
        found = []
        for suite in self._suites:
            for name in {*suite.base.attempts, *suite.head}:
                key = suite.suite, suite.target, name
                case = ComparedCase(*key, findings.get(key, ()))
                found.append(case.with_results(suite.base.attempts, suite.head))
        return sorted(found, key=lambda each: each.rank)

    def sections(self, shown: Sequence[ComparedCase]) -> dict[Section, list[ComparedCase]]:
        """These cases in their tables, with the durations that the judge does not read."""
        tables = defaultdict(list)
        for case in shown:
            tables[case.suite, case.target, bool(case.findings or case.losses)].append(case)
        for (suite, target, _), cases in tables.items():
            base, head = self._sides[suite, target].read([each.name for each in cases])
            cases[:] = [each.with_results(base, head) for each in cases]
        return dict(tables)

    @property
    def banner(self) -> Banner | None:
        """None if the two have nothing in common."""
        verdict = self.verdict
        if not any(suite.head or suite.coverage for suite in self._suites):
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
        for case in self.cases:
            suspects = (each.change for each in case.findings if each.kind is Kind.SUSPECT)
            for delta in (*filter(None, suspects), *(each.delta for each in case.losses)):
                change = wording.change(delta.fraction or 0)
                yield f"{metrics.label(delta.metric)} of {case.id} ({change})"


def _is_unjudged_loss(metric: MetricDelta) -> bool:
    """A test's duration and an error within its limit are left to the judge's own rules."""
    delta = metric.delta
    if metric.finding or not metric.is_loss or delta.metric in (DURATION, BUDGET_USED):
        return False
    is_noisy = deltas.word(delta.metric, delta.unit, is_loss=True) in ("slower", "more memory")
    return abs(delta.fraction or 0) >= (NOISY if is_noisy else STEADY)
