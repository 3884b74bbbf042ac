"""The table that sets a suite's results on head beside those on base."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ulpgate import wording
from ulpgate.judge.attempts import Attempts, base_attempt, head_attempt
from ulpgate.messages.evidence import Comparison
from ulpgate.messages.results import BUDGET_USED, DURATION, Better, CaseResult, Metric, Outcome
from ulpgate.messages.verdict import Delta, Finding


def main_metric(result: CaseResult) -> Metric | None:
    """The one metric that a table shows for a case."""
    others = [metric for metric in result.metrics if metric.name != DURATION]
    rate = result.metric("rate") if result.evidence else None
    judged = (metric for metric in others if metric.gated)
    return result.metric(BUDGET_USED) or rate or next(judged, None) or next(iter(others), None)


@dataclass(frozen=True)
class Cell:
    result: CaseResult | None
    metric: Metric | None

    @property
    def is_budget(self) -> bool:
        return bool(self.metric and self.metric.name == BUDGET_USED)


@dataclass(frozen=True)
class CaseRow:
    name: str
    url: str
    base: Cell
    head: Cell
    finding: Finding | None = None
    past: Sequence[float] = ()
    """The main metric's recent values on the target branch."""

    @property
    def status(self) -> str:
        if self.finding:
            return self.finding.kind
        return self.head.result.outcome if self.head.result else "absent"

    @property
    def pairing(self) -> Comparison | None:
        evidence = self.head.result and self.head.result.evidence
        return next(iter(evidence.comparisons), None) if evidence else None

    @property
    def diff(self) -> float | None:
        """The main metric's change, as a fraction."""
        base, head = self.base.metric, self.head.metric
        if not (base and head):
            return None
        if pairing := self.pairing:  # Each pair's own ratio is steadier than that of two medians.
            return (1 / pairing.ratio if head.better is Better.HIGHER else pairing.ratio) - 1
        return Delta(metric=head.name, base=base.value, head=head.value).fraction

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
        metric = (after and main_metric(after)) or (before and main_metric(before))
        base_cell, head_cell = (
            Cell(result, result.metric(metric.name) if result and metric else None)
            for result in (before, after)
        )
        made.append(CaseRow(name, url(name), base_cell, head_cell, findings.get(name)))
    return made


def heading(table: Sequence[CaseRow]) -> str:
    """The name of the table's metric, if all its rows have the same one."""
    names = {row.head.metric.name for row in table if row.head.metric}
    return names.pop().replace("_", " ") if len(names) == 1 else ""
