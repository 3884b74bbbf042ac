"""Scores a model's outputs against the right ones, and words the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ulpgate.messages.base import digest
from ulpgate.messages.evidence import Evidence, OutputDiff, Problem
from ulpgate.messages.results import Better, CaseResult, Category, Cause, Metric, Outcome
from ulpgate.stats import tolerance
from ulpgate.stats.error_statistics import Array, Pair
from ulpgate.stats.tolerance import Limit
from workers.graph.arrays import Arrays


class Scorer(Protocol):
    def score(self, expected: Sequence[Arrays], actual: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
        """A verdict on each output, over all the batches."""


@dataclass(frozen=True)
class WithinLimits:
    """Each output's error must be within its limit."""

    limits: Mapping[str, Limit]
    masks: Sequence[Array | None] = (None,)
    """For each batch: true for real positions and false for padding, over the leading axes."""

    def score(self, expected: Sequence[Arrays], actual: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
        return tuple(self._diff(name, expected, actual) for name in self.limits)

    def _diff(self, name: str, expected: Sequence[Arrays], actual: Sequence[Arrays]) -> OutputDiff:
        limit = self.limits[name]
        if any(name not in given for given in actual):
            shape = expected[0][name].shape
            return tolerance.unfit(name, shape, limit, Problem.ABSENT, "is absent, or not a number")
        batches = zip(expected, actual, self.masks, strict=True)
        pairs = [Pair(right[name], given[name], mask) for right, given, mask in batches]
        return tolerance.compare(name, pairs, limit)


def result(case: str, evidence: Evidence, log: str) -> CaseResult:
    worst = max(evidence.outputs, key=lambda diff: (bool(diff.problem), diff.budget_used))
    metrics = (
        Metric(name="budget_used", value=worst.budget_used, better=Better.LOWER),
        Metric(name="rms_error", value=worst.rms_error, better=Better.LOWER),
    )
    return CaseResult(
        case=case,
        outcome=Outcome.PASSED if worst.passed else Outcome.FAILED,
        # An output with a NaN or another shape has no error that a chart could show.
        metrics=() if worst.problem else metrics,
        cause=None if worst.passed else _mismatch(worst, evidence.outputs),
        evidence=evidence,
        log=log,
    )


def _mismatch(diff: OutputDiff, outputs: Sequence[OutputDiff]) -> Cause:
    size = (diff.wrong_special_values or None) if diff.problem else diff.budget_used
    if diff.problem:
        line = f"Output {diff.name} {diff.problem}"
    elif diff.budget_used == tolerance.MOST_BUDGET:
        line = f"Output {diff.name} is off by up to {diff.max_error:.3g} ({diff.rule})"
    else:
        times = f"{diff.budget_used:,.0f}" if diff.budget_used >= 100 else f"{diff.budget_used:.3g}"
        line = f"Output {diff.name} is off by {times} times its limit ({diff.rule})"
    signature = digest(["mismatch", diff.problem_kind or "over budget"])
    return Cause(
        category=Category.ACCURACY,
        line=line,
        signature=signature,
        size=size,
        per_case=True,
        parts=tuple(digest(each.name)[:6] for each in outputs if not each.passed),
    )
