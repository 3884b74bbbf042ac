"""Makes the check of a whole model against its right answers, and chooses each output's limit."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import onnx

from ulpgate.config.models import Tolerance
from ulpgate.errors import InputError
from ulpgate.stats.error_statistics import Array
from ulpgate.stats.tolerance import Budget, Elementwise, Limit, RelativeRms
from workers.checks.check import Check
from workers.checks.input_sets import InputSet
from workers.checks.inspection import Inspection
from workers.checks.numerics import Arithmetic
from workers.checks.scoring import EachApart, WithinLimits
from workers.checks.second_opinion import Settled, settled
from workers.graph.arrays import FLATTENED, Arrays, is_float
from workers.graph.files import read_structure
from workers.graph.operators import all_nodes, draws, name_of, quantiser_inputs, random_node
from workers.graph.precision import Half, half_precision
from workers.host.failures import NoSignalError
from workers.oracles.oracle import KnownAnswers
from workers.oracles.reference import Reference, Rounding
from workers.runtime.workloads import ForwardPass

# Healthy runs measure up to 0.9 times the rounding error with fp32 sums, and 8.6 with fp16 sums.
BUDGETS = {"fp32": 2.0, "fp16": 16.0}
MASK_NAMES = ("attention_mask", "input_mask")
SHORTEST_REFERENCE_TIMEOUT = 600
# Stored answers come from weights that were never rounded, and a 16-bit reference's already are.
# Rounding them would add about as much error again as rounding the results does.
FOR_ROUNDED_WEIGHTS = math.sqrt(2)


@dataclass(frozen=True)
class ModelUnderTest:
    """A model to be checked, before its reference has been computed."""

    name: str
    model: Path
    reference: Path
    inputs: Sequence[InputSet]
    half: Half | None
    """The 16-bit type that the model is meant to have."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    output_tolerances: Mapping[str, Tolerance] = field(default_factory=dict)
    inspection: Inspection | None = None
    notes: tuple[str, ...] = ()


def prepare(subject: ModelUnderTest, measured: Callable[[], Arithmetic], timeout: float) -> Check:
    """Find the subject's right answers, and choose each output's limit."""
    batches = [batch for each in subject.inputs for batch in each.batches]
    graph = read_structure(subject.reference).graph
    tolerance, notes = subject.tolerance, subject.notes
    if tolerance == Tolerance():
        target = measured()
        tolerance = _default_tolerance(subject.half, graph, target)
        if target.assumed or tolerance != _default_tolerance(subject.half, graph, Arithmetic()):
            notes += (target.note,)

    with Reference(subject.reference, batches, reference_timeout(timeout)) as reference:
        _require_repeatable(graph, reference)
        answers = _answers(subject.inputs, graph, reference)
        oracle = KnownAnswers(answers.outputs)
        limits = _Limits(subject, tolerance, graph, reference, oracle.outputs())
        scorer = EachApart([limits.of_set(number) for number in range(len(subject.inputs))])

    return Check(
        name=subject.name,
        model=subject.model,
        workload=ForwardPass(batches),
        oracle=oracle,
        scorer=scorer,
        timeout=timeout,
        reference=subject.reference,
        notes=notes + answers.notes + _left_out(graph, oracle.outputs()[0]),
        reports_fusion=False,
        inspect=subject.inspection,
        doubt=answers.doubt,
        is_repeatable=not any(map(draws, all_nodes(graph))),
    )


def reference_timeout(timeout: float) -> float:
    return max(timeout, SHORTEST_REFERENCE_TIMEOUT)


def padding_mask(inputs: Arrays) -> Array | None:
    """A mask that is made of ones and zeros. An additive one has zeros for the real positions."""
    for name in MASK_NAMES:
        mask = inputs.get(name)
        if mask is not None and mask.ndim == 2 and mask.any() and mask.min() >= 0:
            return mask.astype(bool)
    return None


def _answers(sets: Sequence[InputSet], graph: onnx.GraphProto, reference: Reference) -> Settled:
    """Stored answers where there are any, and computed ones for the outputs that they leave."""
    stored = [each.answers for each in sets if each.answers]
    if stored and all(value.name in answers for value in graph.output for answers in stored):
        return Settled(stored)

    def in_fp32(right: Sequence[Arrays]) -> WithinLimits:
        limits = {name: _default_limit([each[name] for each in right]) for name in right[0]}
        return WithinLimits(limits, list(map(padding_mask, reference.batches)))

    computed = settled(reference, stored[0] if stored else (), in_fp32)
    pairs = zip(computed.outputs, stored or [{}] * len(computed.outputs), strict=True)
    return replace(computed, outputs=[{**outputs, **answers} for outputs, answers in pairs])


def _require_repeatable(graph: onnx.GraphProto, reference: Reference) -> None:
    if (node := random_node(graph)) and not reference.is_repeatable():
        raise NoSignalError(
            f"the model is random: {name_of(node)} ({node.op_type}) has no seed, so no answer is "
            "the right one; give it a `seed`, or make its noise an input"
        )


@dataclass
class _Limits:
    subject: ModelUnderTest
    tolerance: Tolerance
    graph: onnx.GraphProto
    reference: Reference
    expected: Sequence[Arrays]

    def __post_init__(self) -> None:
        ends = accumulate((len(each.batches) for each in self.subject.inputs), initial=0)
        self.groups = [range(start, end) for start, end in pairwise(ends)]
        self.masks = [padding_mask(batch) for batch in self.reference.batches]
        for pattern in self.subject.output_tolerances:
            if not any(_matches(name, pattern) for name in self.expected[0]):
                outputs = ", ".join(self.expected[0])
                raise InputError(f"output_tolerances: {pattern!r} matches none of {outputs}")

    def of_set(self, number: int) -> WithinLimits:
        group = self.groups[number]
        limits = {name: self._limit(name, number) for name in self.expected[group[0]]}
        return WithinLimits(
            limits, [self.masks[n] for n in group], self.subject.inputs[number].label
        )

    def _limit(self, name: str, number: int) -> Limit:
        own = (it for glob, it in self.subject.output_tolerances.items() if _matches(name, glob))
        tolerance = next(own, self.tolerance)
        expected = [self.expected[n][name] for n in self.groups[number]]
        if tolerance.budget:
            precision, rounding = self._rounding
            error, share = rounding[number].get(name, Rounding(0, 0))
            if name in (self.subject.inputs[number].answers or ()) and half_precision(self.graph):
                error *= FOR_ROUNDED_WEIGHTS
            if error:
                is_integer = not is_float(expected[0].dtype)
                return Budget(tolerance.budget, error, precision, share if is_integer else None)
        if tolerance.rms:
            is_swept = number and self.subject.inputs[number].is_seeded
            return RelativeRms(tolerance.rms, _largest([self.expected[0][name]]) if is_swept else 0)
        if tolerance.atol is not None or tolerance.rtol is not None:
            return Elementwise(tolerance.atol or 0, tolerance.rtol or 0)
        return _default_limit(expected)

    @functools.cached_property
    def _rounding(self) -> tuple[str, list[dict[str, Rounding]]]:
        """What is rounded, in a word, and the errors that this gives each set."""
        errors = functools.partial(
            self.reference.rounding_errors, masks=self.masks, groups=self.groups
        )
        # In two healthy runs, a value near a boundary becomes two different integers, and each such
        # flip causes more. bf16 has the 8 bits of those integers, so it moves values just as far.
        if activations := quantiser_inputs(self.graph):
            return "8-bit", errors("bf16", sorted(activations))
        half = self.subject.half or "fp16"
        return half, errors(half, "floats")


def _matches(name: str, pattern: str) -> bool:
    return pattern in (name, name.removesuffix(FLATTENED)) or fnmatchcase(name, pattern)


def _left_out(reference: onnx.GraphProto, expected: Arrays) -> tuple[str, ...]:
    return tuple(
        f"Output {value.name} holds no numbers, and was not compared."
        for value in reference.output
        if expected.keys().isdisjoint([value.name, value.name + FLATTENED])
    )


def _default_tolerance(
    half: Half | None, reference: onnx.GraphProto, target: Arithmetic
) -> Tolerance:
    if quantiser_inputs(reference):
        return Tolerance(budget=BUDGETS["fp32"])
    if half == "fp16":
        return Tolerance(budget=BUDGETS[target.accumulator])
    # TF32 keeps as many bits as fp16, and is judged by fp16's rounding error.
    return Tolerance(budget=BUDGETS["fp32"]) if half or target.tf32 else Tolerance()


def _default_limit(expected: Sequence[Array]) -> Elementwise:
    """The usual `atol` would pass any values at all in an output as small as a wide softmax."""
    if not is_float(expected[0].dtype):
        return Elementwise(0, 0)
    hundredth = float(f"{_largest(expected) / 100:.1g}")
    return Elementwise(atol=min(Elementwise.atol, max(hundredth, 1e-6)))


def _largest(arrays: Sequence[Array]) -> float:
    return max(float(np.abs(each[np.isfinite(each)]).max(initial=0)) for each in arrays)
