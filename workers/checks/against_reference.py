"""Makes the check of a whole model against its fp32 reference, and chooses each output's limit."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ulpgate.config.sections import Tolerance
from ulpgate.errors import InputError
from ulpgate.stats.error_statistics import Array
from ulpgate.stats.tolerance import Budget, Elementwise, Limit, RelativeRms
from workers.checks.check import Check
from workers.checks.numerics import Arithmetic
from workers.checks.scoring import WithinLimits
from workers.graph.arrays import Arrays, is_float
from workers.graph.files import read_graph
from workers.graph.precision import Half
from workers.models.inputs import read_inputs, seeded_inputs
from workers.oracles.reference import Reference
from workers.runtime.workloads import ForwardPass

# Healthy runs measure up to 0.9 times the rounding error with fp32 sums, and 8.6 with fp16 sums.
BUDGETS = {"fp32": 2.0, "fp16": 16.0}
MASK_NAMES = ("attention_mask", "input_mask")
SHORTEST_REFERENCE_TIMEOUT = 600


@dataclass(frozen=True)
class ModelUnderTest:
    """A model to be checked, before its reference has been computed."""

    name: str
    model: Path
    reference: Path
    batches: Sequence[Arrays]
    half: Half | None
    """The 16-bit type that the model is meant to have."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    notes: tuple[str, ...] = ()


def prepare(subject: ModelUnderTest, measured: Callable[[], Arithmetic], timeout: float) -> Check:
    """Compute the subject's reference, and choose each output's limit."""
    masks = [_padding_mask(batch) for batch in subject.batches]
    tolerance, half, notes = subject.tolerance, subject.half, subject.notes
    if tolerance == Tolerance():
        target = measured()
        tolerance, notes = _default_tolerance(half, target), (*notes, *filter(None, [target.note]))

    reference_timeout = max(timeout, SHORTEST_REFERENCE_TIMEOUT)
    with Reference(subject.reference, subject.batches, reference_timeout) as reference:
        expected = reference.outputs()
        rounding = reference.rounding_errors(half or "fp16", masks) if tolerance.budget else {}

    def limit(name: str) -> Limit:
        if tolerance.budget and rounding[name].rms_error:
            error, share = rounding[name]
            is_integer = not is_float(expected[0][name].dtype)
            return Budget(tolerance.budget, error, half or "fp16", share if is_integer else None)
        if tolerance.rms:
            return RelativeRms(tolerance.rms)
        if tolerance.atol is not None or tolerance.rtol is not None:
            return Elementwise(tolerance.atol or 0, tolerance.rtol or 0)
        return _default_limit([batch[name] for batch in expected])

    return Check(
        name=subject.name,
        model=subject.model,
        workload=ForwardPass(subject.batches),
        oracle=reference,
        scorer=WithinLimits({name: limit(name) for name in expected[0]}, masks),
        timeout=timeout,
        reference=subject.reference,
        notes=notes + _left_out(subject.reference, expected[0]),
        reports_fusion=False,
    )


def file_inputs(npz: Path | None, model: Path, reference: Path) -> Arrays:
    """The user's arrays, in the float types of either file, or else seeded ones."""
    if npz is None:
        return seeded_inputs(reference)
    with contextlib.suppress(InputError):
        return read_inputs(npz, reference)
    return read_inputs(npz, model)


def _left_out(reference: Path, expected: Arrays) -> tuple[str, ...]:
    names = (value.name for value in read_graph(reference).graph.output)
    return tuple(
        f"Output {name} is not a tensor of numbers, and was not compared."
        for name in names
        if name not in expected
    )


def _default_tolerance(half: Half | None, target: Arithmetic) -> Tolerance:
    if half == "fp16":
        return Tolerance(budget=BUDGETS[target.accumulator])
    # TF32 keeps as many bits as fp16, and is judged by fp16's rounding error.
    return Tolerance(budget=BUDGETS["fp32"]) if half or target.tf32 else Tolerance()


def _default_limit(expected: Sequence[Array]) -> Elementwise:
    """The usual `atol` would pass any values at all in an output as small as a wide softmax."""
    if not is_float(expected[0].dtype):
        return Elementwise(0, 0)
    largest = max(float(np.abs(each[np.isfinite(each)]).max(initial=0)) for each in expected)
    return Elementwise(atol=min(Elementwise.atol, max(float(f"{largest / 100:.1g}"), 1e-6)))


def _padding_mask(inputs: Arrays) -> Array | None:
    """A mask that is made of ones and zeros. An additive one has zeros for the real positions."""
    for name in MASK_NAMES:
        mask = inputs.get(name)
        if mask is not None and mask.ndim == 2 and mask.any() and mask.min() >= 0:
            return mask.astype(bool)
    return None
