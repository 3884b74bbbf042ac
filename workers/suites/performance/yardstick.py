"""How far head's timed answers may be from the right ones: by precision, base and chance."""

from collections.abc import Callable, Mapping

import numpy as np

from ulpgate.stats.error_statistics import Array
from workers.graph.operators import is_unsteady
from workers.suites.performance.sampled_outputs import FULL, HALF, ROUNDED, Answers, SampledOutputs
from workers.suites.performance.timed_part import TimedPart

GROWTH = 8
"""Head is wrong if its error is this many times base's, and more than rounding."""
SCATTER, UNORDERED_SCATTER = 3, 2
"""The same for the largest error that chance gave: by a random draw, or by a near tie."""

Measure = Callable[[SampledOutputs, Answers, Answers], dict[str, Array]]


class Yardstick:
    def __init__(self, base: TimedPart | None, head: TimedPart, right: Answers) -> None:
        self._base, self._head, self._right = base, head, right
        is_same_model = bool(base and head.side.has_model_of(base.side))
        self._right_for_base = right
        if base and not is_same_model:
            self._right_for_base = base.reference(list(right)) or {}
        # Where base has the same model, its own answers show what chance does.
        needs_healthy = is_unsteady(head.graph) and not is_same_model
        self._healthy = head.healthy(list(right)) if needs_healthy else None
        self.is_known = bool(self._healthy or not needs_healthy)

    def limits(self) -> dict[str, float]:
        found = self._allowed(SampledOutputs.errors, GROWTH, SCATTER)
        return {name: max(limit, self._floor(name)) for name, limit in found.items()}

    def unordered_limits(self) -> dict[str, float]:
        found = self._allowed(SampledOutputs.unordered_errors, UNORDERED_SCATTER, UNORDERED_SCATTER)
        return {name: max(limit, ROUNDED) for name, limit in found.items()}

    def _allowed(self, measure: Measure, growth: float, scatter: float) -> dict[str, float]:
        """By output. One that base lacks goes by base's largest error."""
        before, by_chance = {}, {}
        if base := self._base:
            before = _largest(measure(base.outputs, base.answers, self._right_for_base))
        if self._healthy:
            by_chance = _largest(measure(self._head.outputs, self._healthy, self._right))
        largest = max(before.values(), default=0)
        return {
            name: max(growth * before.get(name, largest), scatter * by_chance.get(name, 0))
            for outputs in self._right.values()
            for name in outputs
        }

    def _floor(self, output: str) -> float:
        """With no base to show what is usual here, the next coarser precision is allowed."""
        floor = self._head.outputs.floor(output)
        if floor == FULL and (not self._base or self._head.side.assignment.target.tf32):
            return HALF
        return floor if self._base else ROUNDED


def _largest(errors: Mapping[str, Array]) -> dict[str, float]:
    return {name: float(np.max(each)) for name, each in errors.items()}
