"""What one probe's results say of its commit: before the change, after it, or neither."""

import math
from dataclasses import dataclass

from dashboard.trends import metrics
from dashboard.trends.models import Change, Probe
from ulpgate import wording
from ulpgate.judge.attempts import Attempts, cause_of, deciding, has_signal
from ulpgate.messages.evidence import Comparison
from ulpgate.messages.results import BUILD, CaseResult, Outcome

Answer = Probe.Answer

HALF = 0.5
"""A commit is after a step if it shows this much of it."""


@dataclass(frozen=True)
class StepReading:
    answer: Answer
    note: str
    levels: tuple[float, float] | None = None
    """The metric on the last good commit, and on this one."""


def read(change: Change, base: Attempts, head: Attempts, is_confirmed: bool) -> StepReading:
    name = change.case.name
    if BUILD in base:
        return StepReading(Answer.UNCLEAR, "the last good commit does not build")
    if build := deciding(head.get(BUILD, ())):
        if not has_signal(build):
            return StepReading(Answer.UNCLEAR, cause_of(build).summary)
        return StepReading(Answer.BAD if name == BUILD else Answer.SKIPPED, "does not build")
    if name == BUILD:
        return StepReading(Answer.GOOD, "builds")

    before, after = (deciding(side.get(name, ())) for side in (base, head))
    if after is None or after.outcome is Outcome.SKIPPED:
        return StepReading(Answer.SKIPPED, "the case did not run")
    if not has_signal(after):
        return StepReading(Answer.UNCLEAR, cause_of(after).summary)
    if before is None or before.outcome is not Outcome.PASSED:
        return StepReading(Answer.UNCLEAR, "the last good commit did not pass this time")
    if change.kind == Change.Kind.FAILURE:
        return _failure(change, after)
    if after.outcome.is_failure:
        return StepReading(Answer.SKIPPED, f"fails: {cause_of(after).summary}")
    comparisons = after.evidence.comparisons if after.evidence else ()
    if pairing := next((each for each in comparisons if each.metric == change.metric), None):
        return _paired(change, pairing, is_confirmed)
    return _unpaired(change, before, after)


def _failure(change: Change, result: CaseResult) -> StepReading:
    if result.outcome is Outcome.PASSED:
        return StepReading(Answer.GOOD, "passes")
    cause = cause_of(result)
    if change.signature and cause.signature and not cause.signature.startswith(change.signature):
        return StepReading(Answer.SKIPPED, f"fails for another cause: {cause.summary}")
    return StepReading(Answer.BAD, "fails")


def _paired(change: Change, pairing: Comparison, is_confirmed: bool) -> StepReading:
    """Until a step is confirmed its size is a guess, so any confirmed loss confirms it."""
    halfway = math.pow(1 + abs(change.fraction or 0), HALF)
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


def _unpaired(change: Change, base: CaseResult, head: CaseResult) -> StepReading:
    before, after = base.metric(change.metric), head.metric(change.metric)
    if not (before and after):
        return StepReading(Answer.SKIPPED, f"gave no {change.metric}")
    share = (after.value - before.value) / ((change.after or 0) - (change.before or 0))
    note = " to ".join(metrics.quantity(m.value, m.name, m.unit) for m in (before, after))
    return StepReading(
        Answer.BAD if share >= HALF else Answer.GOOD, note, (before.value, after.value)
    )
