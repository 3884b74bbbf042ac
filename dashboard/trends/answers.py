"""Classifies the commit of one bisection step as good, bad, skipped or unclear."""

import math
from dataclasses import dataclass

from dashboard.trends import metrics
from dashboard.trends.models import BisectStep, Shift
from ulpgate import wording
from ulpgate.judge.attempts import Attempts, cause_of, has_signal, head_attempt
from ulpgate.messages.evidence import Comparison
from ulpgate.messages.results import BUILD, CaseResult, Outcome

Answer = BisectStep.Answer

HALF = 0.5
"""A commit is bad if it shows at least this share of the regression."""


@dataclass(frozen=True)
class StepReading:
    answer: Answer
    note: str
    levels: tuple[float, float] | None = None
    """The metric on the last good commit, and on this one."""


def read(shift: Shift, base: Attempts, head: Attempts, is_confirmed: bool) -> StepReading:
    name = shift.case.name
    if BUILD in base:
        return StepReading(Answer.UNCLEAR, "the last good commit does not build")
    if build := head_attempt(head.get(BUILD, ())):
        if not has_signal(build):
            return StepReading(Answer.UNCLEAR, cause_of(build).summary)
        return StepReading(Answer.BAD if name == BUILD else Answer.SKIPPED, "does not build")
    if name == BUILD:
        return StepReading(Answer.GOOD, "builds")

    before, after = (head_attempt(side.get(name, ())) for side in (base, head))
    if after is None or after.outcome is Outcome.SKIPPED:
        return StepReading(Answer.SKIPPED, "the case did not run")
    if not has_signal(after):
        return StepReading(Answer.UNCLEAR, cause_of(after).summary)
    if before is None or before.outcome is not Outcome.PASSED:
        return StepReading(Answer.UNCLEAR, "the last good commit did not pass this time")
    if shift.kind == Shift.Kind.FAILURE:
        return _failure(shift, after)
    if after.outcome.is_failure:
        return StepReading(Answer.SKIPPED, f"fails: {cause_of(after).summary}")
    comparisons = after.evidence.comparisons if after.evidence else ()
    if pairing := next((each for each in comparisons if each.metric == shift.metric), None):
        return _paired(shift, pairing, is_confirmed)
    return _unpaired(shift, before, after)


def _failure(shift: Shift, result: CaseResult) -> StepReading:
    if result.outcome is Outcome.PASSED:
        return StepReading(Answer.GOOD, "passes")
    cause = cause_of(result)
    if shift.signature and cause.signature and not cause.signature.startswith(shift.signature):
        return StepReading(Answer.SKIPPED, f"fails for another cause: {cause.summary}")
    return StepReading(Answer.BAD, "fails")


def _paired(shift: Shift, pairing: Comparison, is_confirmed: bool) -> StepReading:
    """Judge a paired timing against half of the regression, on a logarithmic scale.

    The regression's size is a guess until one step has confirmed it, so any loss counts until then.
    """
    halfway = math.pow(1 + abs(shift.fraction or 0), HALF)
    ratio, low, high = (
        wording.percent(each - 1, signed=True)
        for each in (pairing.ratio, pairing.low, pairing.high)
    )
    note = f"{ratio} (between {low} and {high})"
    if pairing.confirmed and (pairing.ratio >= halfway or not is_confirmed):
        return StepReading(Answer.BAD, note, (pairing.base, pairing.head))
    if pairing.high >= halfway and (pairing.noisy or pairing.suspect):
        return StepReading(Answer.UNCLEAR, f"too noisy: {note}")
    return StepReading(Answer.GOOD, note)


def _unpaired(shift: Shift, base: CaseResult, head: CaseResult) -> StepReading:
    before, after = base.metric(shift.metric), head.metric(shift.metric)
    if not (before and after):
        return StepReading(Answer.SKIPPED, f"gave no {shift.metric}")
    share = (after.value - before.value) / ((shift.after or 0) - (shift.before or 0))
    note = " to ".join(metrics.quantity(m.value, m.name, m.unit) for m in (before, after))
    return StepReading(
        Answer.BAD if share >= HALF else Answer.GOOD, note, (before.value, after.value)
    )
