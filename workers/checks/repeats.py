"""Runs a loaded model again, to find an answer that varies between runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ulpgate.messages.evidence import OutputDiff, Problem
from workers.checks.check import Check
from workers.graph.arrays import Arrays

MORE_RUNS = 4
_UNFIT = (Problem.ABSENT, Problem.SHAPE)


@dataclass(frozen=True)
class Runs:
    worst: tuple[OutputDiff, ...]
    vary: bool = False
    """Whether one is wrong, and another is right or wrong in another way."""


def scored(
    check: Check, outputs: Sequence[Arrays], rerun: Callable[[Sequence[Arrays]], Sequence[Arrays]]
) -> Runs:
    """Sums in another order may differ in their last bits, so only a wrong run is a finding."""
    first = worst = check.score(outputs)
    inputs, vary = check.workload.inputs, False
    if not check.is_repeatable:
        return Runs(first)
    again = rerun(inputs[:1])
    if _passes(first) and _same(outputs[:1], again):
        return Runs(first)

    is_comparable = all(diff.problem_kind not in _UNFIT for diff in first)
    for number in range(MORE_RUNS):
        again = rerun(inputs) if number else [*again, *outputs[1:]]
        if not _same(outputs, again):
            diffs = check.score(again)
            is_apart = is_comparable and not _passes(check.scorer.score(outputs, again))
            vary |= not _passes(diffs) if _passes(first) else _passes(diffs) or is_apart
            worst = max(worst, diffs, key=lambda each: max(diff.severity for diff in each))
    return Runs(worst, vary)


def _passes(diffs: Sequence[OutputDiff]) -> bool:
    return all(diff.passed for diff in diffs)


def _same(first: Sequence[Arrays], second: Sequence[Arrays]) -> bool:
    return all(
        a.keys() == b.keys() and all(a[name].tobytes() == b[name].tobytes() for name in a)
        for a, b in zip(first, second, strict=True)
    )
