"""Checks the outputs of timed calls, so that a stale or a wrong answer never counts as speed.

Base and head had the same inputs. The reference is asked only where they differ, where answers
repeat, or where there is no base. Errors within rounding are the accuracy suite's to judge.
"""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from ulpgate import wording
from ulpgate.messages.base import digest
from ulpgate.messages.results import Category, Cause, Outcome
from ulpgate.stats.error_statistics import Array
from workers.graph.operators import is_unsteady
from workers.host.failures import stated
from workers.suites.performance.sampled_outputs import ROUNDED
from workers.suites.performance.side import TimedSide
from workers.suites.performance.timed_part import SHARE, TimedPart
from workers.suites.performance.yardstick import Yardstick

ASKED = 5
"""On how many calls the reference is asked."""
VISIBLE = 2e-3
"""A relative difference that rounding to 16 bits cannot hide."""

STALE = "Timed runs repeat an old answer, though their inputs have changed"
SAME_ANSWERS = "The answers seldom vary, so a gain could be a cached one, and none is claimed."
UNCHECKED = "The outputs could not be shown right, so no gain is claimed."


def check(sides: Sequence[TimedSide]) -> list[str]:
    """Fail each side that is stale, and head if it is wrong. Give what could not be checked."""
    assignment, doubts = sides[0].assignment, set()
    for name in sides[-1].answers:
        parts = [TimedPart(side, name) for side in sides if not side.failure]
        for part, other in zip(parts, parts[::-1], strict=True):
            if _is_stale(part, None if other is part else other):
                part.side.fail(Outcome.FAILED, stated(Category.ACCURACY, STALE))
        by_workspace = {part.side.workspace: part for part in parts if not part.side.failure}
        if head := by_workspace.get(assignment.head):
            base = by_workspace.get(assignment.base) if assignment.base else None
            if base and (not head.side.case.varies or head.repeats_often):
                doubts.add(SAME_ANSWERS)
            doubts.update(_check_head(base, head))
    return sorted(doubts)


def _is_stale(part: TimedPart, other: TimedPart | None) -> bool:
    """If both sides repeat themselves alike, neither gains by it, and their times are compared."""
    calls = [n for n in part.repeats if not other or n in other.repeats]
    changed = [n for n in calls if not (other and other.repeats[n])]
    lagging = part.lagging(other, changed) if other else []
    old = sorted({*lagging, *(number for number in changed if part.repeats[number])})
    if not (part.side.case.varies and old) or len(old) < SHARE * len(calls):
        return False
    asked = _spread(old)
    numbers = sorted({*asked, *(number - 1 for number in asked)})
    if not (right := part.reference(numbers) or part.stand_in(other, numbers)):
        return False
    # A right answer seems to lag where only the other side's later one is wrong.
    if (lags := [n for n in asked if not part.repeats[n]]) and not part.behind(right, lags):
        return False
    errors = part.outputs.errors({n: right[n - 1] for n in asked}, {n: right[n] for n in asked})
    return bool(np.all(_over(errors, dict.fromkeys(errors, VISIBLE))))


def _check_head(base: TimedPart | None, head: TimedPart) -> list[str]:
    """Base is None if there is none, if it has failed, or if it lacks the model."""
    if not (asked := _spread(_differing(base, head) if base else list(head.answers))):
        return []
    if not (right := head.reference(asked) or head.stand_in(base, asked)):
        return [UNCHECKED]
    if not (yardstick := Yardstick(base, head, right)).is_known:
        return [UNCHECKED]
    errors, limits = head.outputs.errors(head.answers, right), yardstick.limits()
    # With base, only calls that differ were asked. An unsteady model may turn several by chance.
    _fail_if_over(head, errors, limits, share=1 if base or is_unsteady(head.graph) else SHARE)
    if is_unsteady(head.graph) and not head.side.failure:
        unordered = head.outputs.unordered_errors(head.answers, right)
        _fail_if_over(head, unordered, yardstick.unordered_limits())
    # Some calls may be wrong, or a limit so wide that it would excuse anything.
    in_doubt = _over(errors, {name: min(limit, ROUNDED) for name, limit in limits.items()})
    return [UNCHECKED] if in_doubt.any() else []


def _fail_if_over(
    head: TimedPart, errors: Mapping[str, Array], limits: Mapping[str, float], share: float = 1
) -> None:
    """Fail head if it is over a limit in this share of the calls."""
    if (over := _over(errors, limits)).mean() >= share:
        typical = {name: float(np.median(each[over])) for name, each in errors.items()}
        worst = max(typical, key=lambda name: (typical[name] > limits[name], typical[name]))
        head.side.fail(Outcome.FAILED, _wrong(worst, typical[worst]))


def _differing(base: TimedPart, head: TimedPart) -> list[int]:
    """The calls in which head's answer is not base's, if they are enough to matter."""
    common = {number: outputs for number, outputs in base.answers.items() if number in head.answers}
    if not (apart := head.outputs.errors(head.answers, common)):
        return []
    differs = _over(apart, {name: base.outputs.floor(name) for name in apart})
    return list(compress(common, differs)) if differs.mean() >= SHARE else []


def _over(errors: Mapping[str, Array], limits: Mapping[str, float]) -> Array:
    """For each call, whether any output's error is over its limit."""
    return np.asarray(np.any([errors[name] > limits[name] for name in errors], axis=0))


def _spread(numbers: Sequence[int]) -> Sequence[int]:
    """An odd step, or a fault in every other call could be missed."""
    return numbers[:: max(len(numbers) // ASKED - 1, 0) | 1][:ASKED]


def _wrong(output: str, error: float) -> Cause:
    how = f"is off by {wording.percent(error)} of its RMS" if error < np.inf else "is not all there"
    line = f"Timed runs give a wrong answer: {output!r} {how}"
    return Cause(category=Category.ACCURACY, line=line, signature=digest("wrong when timed"))
