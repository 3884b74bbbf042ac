"""Scores a model's outputs against the right ones, and words the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ulpgate.judge.attempts import evidence_of
from ulpgate.messages.base import MAX_LINE, digest, shorten
from ulpgate.messages.evidence import (
    ErrorMap,
    Evidence,
    Histogram,
    OutputDiff,
    Problem,
    worst_of_each,
)
from ulpgate.messages.results import Better, CaseResult, Category, Cause, Metric, Outcome
from ulpgate.stats import tolerance
from ulpgate.stats.error_statistics import Array, Pair
from ulpgate.stats.tolerance import Limit
from workers.graph.arrays import Arrays

VARIES = "The answer varies between runs. "
_OVER_BUDGET = digest(["mismatch", "over budget"])


class Scorer(Protocol):
    def score(self, expected: Sequence[Arrays], actual: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
        """A verdict on each output, over all the batches."""


@dataclass(frozen=True)
class WithinLimits:
    """Each output's error must be within its limit."""

    limits: Mapping[str, Limit]
    masks: Sequence[Array | None] = (None,)
    """For each batch: true for real positions and false for padding, over the leading axes."""
    label: str = ""

    def score(self, expected: Sequence[Arrays], actual: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
        diffs = (self._diff(name, expected, actual) for name in self.limits)
        return tuple(diff.model_copy(update={"inputs": self.label}) for diff in diffs)

    def _diff(self, name: str, expected: Sequence[Arrays], actual: Sequence[Arrays]) -> OutputDiff:
        limit = self.limits[name]
        if any(name not in given for given in actual):
            shape = expected[0][name].shape
            return tolerance.unfit(name, shape, limit, Problem.ABSENT, "is absent, or not a number")
        batches = zip(expected, actual, self.masks, strict=True)
        pairs = [Pair(right[name], given[name], mask) for right, given, mask in batches]
        return tolerance.compare(name, pairs, limit)


@dataclass(frozen=True)
class EachApart:
    """Sets of inputs are judged apart, or a large one would drown a fault in a small one."""

    parts: Sequence[WithinLimits]

    def score(self, expected: Sequence[Arrays], actual: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
        diffs, start = list[OutputDiff](), 0
        for part in self.parts:
            end = start + len(part.masks)
            diffs += part.score(expected[start:end], actual[start:end])
            start = end
        return drawn_sparingly(diffs)


def drawn_sparingly(diffs: Sequence[OutputDiff]) -> tuple[OutputDiff, ...]:
    """Only each output's worst set is drawn, so the others need not be stored in detail."""
    drawn = {diff.label for diff in worst_of_each(diffs)}
    plain = {"histogram": Histogram(), "error_map": ErrorMap(), "worst": ()}
    return tuple(it if it.label in drawn else it.model_copy(update=plain) for it in diffs)


def with_evidence(result: CaseResult, **more: object) -> CaseResult:
    return result.model_copy(update={"evidence": evidence_of(result).model_copy(update=more)})


def with_notes(result: CaseResult, *notes: str) -> CaseResult:
    return with_evidence(result, notes=(*evidence_of(result).notes, *notes))


def with_cause(result: CaseResult, **changes: object) -> CaseResult:
    cause = (result.cause or Cause()).model_copy(update=changes)
    return result.model_copy(update={"cause": cause})


def with_fault(
    result: CaseResult, line: str, places: Sequence[str], *, is_the_cause: bool = False
) -> CaseResult:
    """Add a fault that is no wrong output. With `is_the_cause`, it explains a run that failed.

    Its places become parts of the cause, so that neither base nor a waiver excuses a new one.
    """
    parts = tuple(digest(place)[:6] for place in places)
    cause = Cause(category=Category.ACCURACY, signature=_OVER_BUDGET, per_case=True)
    if result.cause and result.outcome is Outcome.ERROR:
        parts += (result.cause.identity[:6],)
    elif result.cause:
        cause, lines = result.cause, [result.cause.summary, line]
        line = ". ".join(lines[::-1] if is_the_cause else lines)
    update = {"line": shorten(line, MAX_LINE), "parts": (*cause.parts, *parts)}
    return result.model_copy(
        update={"outcome": Outcome.FAILED, "cause": cause.model_copy(update=update)}
    )


def result(case: str, evidence: Evidence, log: str, *, varies: bool = False) -> CaseResult:
    worst = max(evidence.outputs, key=lambda diff: diff.severity)
    metrics = (
        Metric(name="budget_used", value=worst.budget_used, better=Better.LOWER),
        Metric(name="rms_error", value=worst.rms_error, better=Better.LOWER),
    )
    return CaseResult(
        case=case,
        outcome=Outcome.PASSED if worst.passed else Outcome.FAILED,
        # An output with a NaN or another shape has no error that a chart could show.
        metrics=() if worst.problem else metrics,
        cause=None if worst.passed else _mismatch(worst, evidence.outputs, varies),
        evidence=evidence,
        log=log,
    )


def by_how_much(diff: OutputDiff) -> str:
    if diff.problem:
        return diff.problem
    if diff.budget_used == tolerance.MOST_BUDGET:
        return f"is off by up to {diff.max_error:.3g} ({diff.rule})"
    times = f"{diff.budget_used:,.0f}" if diff.budget_used >= 100 else f"{diff.budget_used:.3g}"
    return f"is off by {times} times its limit ({diff.rule})"


def _mismatch(diff: OutputDiff, outputs: Sequence[OutputDiff], varies: bool) -> Cause:
    size = (diff.wrong_special_values or None) if diff.problem else diff.budget_used
    line = f"Output {diff.label} {by_how_much(diff)}"
    signature = digest(["mismatch", diff.problem_kind]) if diff.problem_kind else _OVER_BUDGET
    return Cause(
        category=Category.ACCURACY,
        line=VARIES * varies + line,
        signature=digest(["mismatch", "varies"]) if varies else signature,
        size=size,
        per_case=True,
        parts=tuple(digest(each.label)[:6] for each in outputs if not each.passed),
    )
