"""One side's sampled answers in a case, and the right answers to the same calls."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Unpack

import numpy as np

from ulpgate.errors import UlpgateError
from workers.graph.files import read_structure
from workers.graph.operators import random_node
from workers.oracles.options import ReferenceOptions
from workers.oracles.reference import reference_runtime
from workers.runtime.probe_client import ProbeClient, ProbeError
from workers.suites.performance.sampled_outputs import FULL, Answers, SampledOutputs, are_identical
from workers.suites.performance.side import TimedSide

SHARE = 0.25
"""Fewer calls than this cannot move a median far, and a near tie may turn any one of them."""
NEARER = 8
"""A call lags if it is this many times nearer to the answer before than to its own."""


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

    def reference(
        self, numbers: Sequence[int], **options: Unpack[ReferenceOptions]
    ) -> Answers | None:
        """The right answers to these calls, unless the reference cannot run this side's model."""
        runtime, side = reference_runtime(), self.side
        side.assignment.announce(f"checking the timed outputs of {side.case.name}")
        try:
            with ProbeClient(runtime.workspace, runtime.target, side.timeout) as probe:
                probe.load(side.model, shapes=None, **options)
                side.case.warm_up(probe, side.inputs)
                calls = probe.time(self.name, numbers)
        except (ProbeError, UlpgateError):
            return None
        return {n: call.outputs or {} for n, call in zip(numbers, calls, strict=True)}

    def healthy(self, numbers: Sequence[int]) -> Answers | None:
        """Answers as far off as a healthy runtime's: more coarsely rounded, and drawn anew."""
        is_full = self.outputs.rounding == FULL and not self.side.assignment.target.tf32
        # With one more call first, even a seeded node draws other numbers.
        return self.reference([numbers[0], *numbers], rounding="fp16" if is_full else "bf16")

    def stand_in(self, other: "TimedPart | None", numbers: Sequence[int]) -> Answers | None:
        """The other side's answers, if its model is the same and has only one right answer."""
        if other and self.side.has_model_of(other.side) and not random_node(self.graph):
            return {number: other.answers[number] for number in numbers}
        return None

    def lagging(self, other: "TimedPart", numbers: Sequence[int]) -> list[int]:
        """The calls that gave the other side's answer to the call before, as with no wait."""
        apart = [n for n in numbers if not are_identical(self.answers[n], other.answers[n])]
        found = self.behind(other.answers, apart, NEARER)
        return found if found and self.stand_in(other, found) else []

    def behind(self, answers: Answers, numbers: Sequence[int], factor: float = 1) -> list[int]:
        """The calls whose answer is so many times nearer to the one before in `answers`."""
        now, before = (
            self.outputs.errors(self.answers, {n: answers[n - lag] for n in numbers})
            for lag in (0, 1)
        )
        if not now or now.keys() != before.keys():
            return []
        lags = np.sum([*before.values()], axis=0) * factor < np.sum([*now.values()], axis=0)
        return list(compress(numbers, lags))
