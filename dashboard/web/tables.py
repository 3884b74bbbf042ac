"""The table that sets a suite's results on head beside those on base."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ulpgate import wording
from ulpgate.judge import deltas
from ulpgate.judge.attempts import Attempts, base_attempt, head_attempt
from ulpgate.judge.deltas import MetricDelta
from ulpgate.messages.evidence import Comparison
from ulpgate.messages.results import BUDGET_USED, DURATION, CaseResult, Outcome
from ulpgate.messages.verdict import Finding


def main_metric(found: Sequence[MetricDelta], finding: Finding | None) -> MetricDelta | None:
    """The one metric that a table shows: the finding's, or else the one that the gate watches."""
    wanted = (finding and finding.change and finding.change.metric, BUDGET_USED)
    named = (each for name in wanted for each in found if each.delta.metric == name)
    others = [each for each in found if each.delta.metric != DURATION]
    others.sort(key=lambda each: (each.delta.head is None, not each.is_gated))
    return next(named, None) or next(iter(others), None)


@dataclass(frozen=True)
class Cell:
    result: CaseResult | None
    value: float | None
    """Of the row's metric."""


@dataclass(frozen=True)
class CaseRow:
    name: str
    url: str
    base: Cell
    head: Cell
    metric: MetricDelta | None = None
    finding: Finding | None = None
    past: Sequence[float] = ()
    """The main metric's recent values on the target branch."""

    @property
    def status(self) -> str:
        if self.finding:
            return deltas.word_for(self.finding)
        return self.head.result.outcome if self.head.result else "absent"

    @property
    def pairing(self) -> Comparison | None:
        return self.metric.pairing if self.metric else None

    @property
    def diff(self) -> float | None:
        """The main metric's change, as a fraction."""
        return self.metric.delta.fraction if self.metric else None

    @property
    def note(self) -> str:
        result = self.head.result
        if self.finding or result is None:
            return self.finding.summary if self.finding else ""
        if result.outcome is not Outcome.PASSED:
            return result.cause.summary if result.cause else ""
        if pairing := self.pairing:
            reach = f"a loss of {wording.percent(pairing.detectable)} would have shown"
            return f"too noisy to rule out a loss; {reach}" if pairing.noisy else reach
        return "fused" if result.evidence and result.evidence.fused else ""


def rows(
    names: Sequence[str],
    head: Attempts,
    base: Attempts,
    findings: Mapping[str, Finding],
    url: Callable[[str], str],
) -> list[CaseRow]:
    made = []
    for name in names:
        after, before = head_attempt(head.get(name, ())), base_attempt(base.get(name, ()))
        finding = findings.get(name)
        metric = main_metric(deltas.of_case(before, after, filter(None, [finding])), finding)
        was, now = (metric.delta.base, metric.delta.head) if metric else (None, None)
        made.append(CaseRow(name, url(name), Cell(before, was), Cell(after, now), metric, finding))
    return made


def heading(table: Sequence[CaseRow]) -> str:
    """The name of the table's metric, if all its rows have the same one."""
    names = {row.metric.delta.metric for row in table if row.metric}
    return names.pop().replace("_", " ") if len(names) == 1 else ""
