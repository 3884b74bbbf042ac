"""Checks the outputs of timed calls, so that a stale or a wrong answer never counts as speed.

Base and head had the same inputs. The reference is asked only where they differ, where answers
repeat, or where base has none. Errors within rounding are the accuracy suite's to judge.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from ulpgate import wording
from ulpgate.errors import UlpgateError
from ulpgate.messages.base import digest
from ulpgate.messages.results import Category, Cause, Outcome
from ulpgate.stats.error_statistics import Array
from workers.graph.files import read_structure
from workers.graph.model_files import ModelFiles
from workers.graph.operators import random_node, selects
from workers.host.failures import stated
from workers.oracles.reference import reference_runtime
from workers.runtime.probe_client import ProbeClient, ProbeError
from workers.suites.performance.sampled_outputs import (
    HALF,
    ROUNDED,
    Answers,
    SampledOutputs,
    are_identical,
)
from workers.suites.performance.side import TimedSide

SHARE = 0.25
"""Fewer calls than this cannot move a median far, and a near tie may turn any one of them."""
ASKED = 5
"""On how many calls the reference is asked."""
GROWTH = 8
"""Head is wrong if its error is this many times base's, and more than rounding."""
VISIBLE = 2e-3
"""A relative difference that rounding to 16 bits cannot hide."""

STALE = "Timed runs repeat an old answer, though their inputs have changed"
SAME_ANSWERS = "The answers seldom vary, so a gain could be a cached one, and none is claimed."
UNCHECKED = "The outputs differ from base's and could not be shown right, so no gain is claimed."


def check(sides: Sequence[TimedSide]) -> list[str]:
    """Fail each side that is stale, and head if it is wrong. Give what could not be checked."""
    assignment, doubts = sides[0].assignment, set()
    for name in sides[-1].answers:
        parts = [TimedPart(side, name) for side in sides if not side.failure]
        for part, other in zip(parts, parts[::-1], strict=True):
            if _is_stale(part, None if other is part else other):
                part.side.fail(Outcome.FAILED, stated(Category.ACCURACY, STALE))
        by_workspace = {part.side.workspace: part for part in parts if not part.side.failure}
        if assignment.base and (head := by_workspace.get(assignment.head)):
            if not head.side.case.varies or head.repeats_often:
                doubts.add(SAME_ANSWERS)
            doubts.update(_check_head(by_workspace.get(assignment.base), head))
    return sorted(doubts)


class TimedPart:
    """One side's answers in the calls that timed one part."""

    def __init__(self, side: TimedSide, name: str) -> None:
        self.side, self.name = side, name
        self.answers = side.answers.get(name, {})
        self.graph = read_structure(side.model).graph
        self.outputs = SampledOutputs(self.graph)

    @cached_property
    def repeats(self) -> dict[int, bool]:
        """For each call that follows a sampled one, whether it gave the very same answer."""
        later = (number for number in self.answers if number - 1 in self.answers)
        return {n: are_identical(self.answers[n], self.answers[n - 1]) for n in later}

    @property
    def repeats_often(self) -> bool:
        return sum(self.repeats.values()) >= SHARE * max(len(self.repeats), 1)

    def has_model_of(self, other: "TimedPart") -> bool:
        return len({ModelFiles.of(each.side.model).digest() for each in (self, other)}) == 1

    def reference(self, numbers: Sequence[int]) -> Answers | None:
        """The right answers to these calls, unless the reference cannot run this side's model."""
        runtime, side = reference_runtime(), self.side
        side.assignment.announce(f"checking the timed outputs of {side.case.name}")
        try:
            with ProbeClient(runtime.workspace, runtime.target, side.timeout) as probe:
                probe.load(side.model)
                side.case.warm_up(probe, side.inputs)
                calls = probe.time(self.name, numbers)
        except (ProbeError, UlpgateError):
            return None
        return {n: call.outputs or {} for n, call in zip(numbers, calls, strict=True)}

    def stand_in(self, other: "TimedPart | None", numbers: Sequence[int]) -> Answers | None:
        """The other side's answers, if its model is the same and has only one right answer."""
        if other and self.has_model_of(other) and not random_node(self.graph):
            return {number: other.answers[number] for number in numbers}
        return None

    def lagging(self, other: "TimedPart", numbers: Sequence[int]) -> list[int]:
        """The calls that gave the other side's answer to the call before, as with no wait."""
        apart = [n for n in numbers if not are_identical(self.answers[n], other.answers[n])]
        now, before = (
            self.outputs.errors(self.answers, {n: other.answers[n - lag] for n in apart})
            for lag in (0, 1)
        )
        if not now or now.keys() != before.keys():
            return []
        lags = np.sum([*before.values()], axis=0) * GROWTH < np.sum([*now.values()], axis=0)
        found = list(compress(apart, lags))
        return found if found and self.stand_in(other, found) else []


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
    errors = part.outputs.errors({n: right[n - 1] for n in asked}, {n: right[n] for n in asked})
    return bool(np.all(_over(errors, dict.fromkeys(errors, VISIBLE))))


def _check_head(base: TimedPart | None, head: TimedPart) -> list[str]:
    """Base is None if it has failed, or lacks the model."""
    if not (asked := _spread(_differing(base, head) if base else list(head.answers))):
        return []
    if _is_unpredictable(base, head):
        return [UNCHECKED]
    if not (right := head.reference(asked) or head.stand_in(base, asked)):
        return [UNCHECKED]
    errors = head.outputs.errors(head.answers, right)
    limits = _limits(base, head, right) if base else dict.fromkeys(errors, ROUNDED)
    if np.all(_over(errors, limits)):
        worst = max(errors, key=lambda name: np.median(errors[name]) - limits[name])
        head.side.fail(Outcome.FAILED, _wrong(worst, float(np.median(errors[worst]))))
    # Some calls may be wrong, or base so far off that its error would excuse anything.
    in_doubt = _over(errors, {name: min(limit, ROUNDED) for name, limit in limits.items()})
    return [UNCHECKED] if in_doubt.any() else []


def _differing(base: TimedPart, head: TimedPart) -> list[int]:
    """The calls in which head's answer is not base's, if they are enough to matter."""
    common = {number: outputs for number, outputs in base.answers.items() if number in head.answers}
    if not (apart := head.outputs.errors(head.answers, common)):
        return []
    differs = _over(apart, {name: base.outputs.floor(name) for name in apart})
    return list(compress(common, differs)) if differs.mean() >= SHARE else []


def _is_unpredictable(base: TimedPart | None, head: TimedPart) -> bool:
    """Whether a healthy head may be far from the reference, for a cause that base lacks."""
    if random_node(head.graph) and not (base and random_node(base.graph)):
        return True
    return selects(head.graph) and (not base or head.outputs.rounding > base.outputs.rounding)


def _limits(base: TimedPart, head: TimedPart, right: Answers) -> dict[str, float]:
    """By output. One that base lacks goes by base's largest error."""
    right_for_base = right if head.has_model_of(base) else base.reference(list(right)) or {}
    errors = base.outputs.errors(base.answers, right_for_base)
    before = {name: float(np.max(each)) for name, each in errors.items()}
    largest = max(before.values(), default=0)
    least = HALF if head.side.assignment.target.tf32 else 0
    return {
        name: max(head.outputs.floor(name), least, GROWTH * before.get(name, largest))
        for outputs in right.values()
        for name in outputs
    }


def _over(errors: Mapping[str, Array], limits: Mapping[str, float]) -> Array:
    """For each call, whether any output's error is over its limit."""
    return np.asarray(np.any([errors[name] > limits[name] for name in errors], axis=0))


def _spread(numbers: Sequence[int]) -> Sequence[int]:
    return numbers[:: max(len(numbers) // ASKED, 1)][:ASKED]


def _wrong(output: str, error: float) -> Cause:
    how = f"is off by {wording.percent(error)} of its RMS" if error < np.inf else "is not all there"
    line = f"Timed runs give a wrong answer: {output!r} {how}"
    return Cause(category=Category.ACCURACY, line=line, signature=digest("wrong when timed"))
