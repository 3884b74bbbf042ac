"""Turns a draft into an example: a valid model, its right answers, and a limit for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import onnx
from onnx import helper

from ulpgate.stats.error_statistics import Array
from ulpgate.stats.tolerance import Elementwise
from workers.generator.draft import Draft, Node
from workers.graph.arrays import Arrays, is_float
from workers.oracles.standard import EXACT, Evaluator, OpenResultError, UnevaluableError

# By a graph's narrowest float: the least and the most error that it may be allowed, as a share of
# an output's largest value. A graph that needs more is ill-conditioned.
SHARES = {2: (1e-2, 4e-2), 4: (2e-4, 1e-3), 8: (2e-4, 1e-3)}
QUANTISED_SHARE = 2e-2
SMALLEST_ATOL = 1e-6
MARGIN = 2
"""How many times the simulated rounding error is allowed."""


class Flaw(StrEnum):
    INVALID = "invalid"
    OPEN = "left open by the standard"
    ILL_CONDITIONED = "ill-conditioned"


class FlawedDraftError(Exception):
    def __init__(self, flaw: Flaw, why: object) -> None:
        super().__init__(" ".join(str(why).split()))
        self.flaw = flaw


@dataclass(frozen=True)
class Example:
    name: str
    """Its family, which is a pattern or an operator, then a dot and what was varied."""
    model: bytes
    inputs: Arrays
    expected: Arrays
    limits: Mapping[str, Elementwise]


def answered(name: str, draft: Draft) -> Example:
    """Raises FlawedDraftError if no runtime could be held to an answer."""
    model, results = typed_model(draft), draft.outputs
    if draft.is_guarded:
        draft = _guarded(draft, model.graph.output)
        model = typed_model(draft)
    evaluator = Evaluator(model)
    try:
        exact = evaluator.outputs(draft.inputs)
    except UnevaluableError as error:
        raise FlawedDraftError(Flaw.INVALID, error) from error
    except OpenResultError as error:
        raise FlawedDraftError(Flaw.OPEN, error) from error
    try:
        rounded = evaluator.rounded_outputs(draft.inputs)
    except (UnevaluableError, OpenResultError) as error:
        raise FlawedDraftError(Flaw.ILL_CONDITIONED, error) from error

    for output in model.graph.output:
        _declare_shape(output, exact[output.name], is_dynamic=draft.is_dynamic)
    width = min((each.itemsize for each in evaluator.types.values() if is_float(each)), default=8)
    limits = {
        output: _limit(right, [each[output] for each in rounded], max(width, 2))
        for output, right in exact.items()
    }
    if _is_quantised(draft):
        limits = {output: _with_a_step(limits[output], exact[output]) for output in exact}
    with np.errstate(over="ignore"):
        expected = {each: right.astype(evaluator.types[each]) for each, right in exact.items()}
    del model.graph.value_info[:]
    # A guarded result keeps its declared shape, which some rewrites need.
    for result, output in zip(results, model.graph.output, strict=True):
        if result != output.name:
            model.graph.value_info.append(helper.make_value_info(result, output.type))
    content = model.SerializeToString()
    try:
        onnx.checker.check_model(content)
    except onnx.checker.ValidationError as error:
        raise FlawedDraftError(Flaw.INVALID, error) from error
    return Example(name, content, draft.inputs, expected, limits)


def tensors_of(draft: Draft) -> Arrays:
    """Every value of a draft that has an answer, in its own type."""
    evaluator = Evaluator(typed_model(draft))
    values = evaluator.tensors(draft.inputs).items()
    with np.errstate(over="ignore"):
        return {
            name: x.astype(evaluator.types[name]) for name, x in values if name in evaluator.types
        }


def typed_model(draft: Draft) -> onnx.ModelProto:
    try:
        model = draft.model()
        opsets = {"": draft.opset}
        context = onnx.checker.C.CheckerContext()
        context.ir_version, context.opset_imports = model.ir_version, opsets
        for node in model.graph.node:
            if not any(attribute.HasField("g") for attribute in node.attribute):
                onnx.checker.check_node(node, context)
        return onnx.shape_inference.infer_shapes(model, True, True, data_prop=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        raise FlawedDraftError(Flaw.INVALID, error) from error


def _guarded(draft: Draft, outputs: Sequence[onnx.ValueInfoProto]) -> Draft:
    """Pass the inputs and outputs through `Neg`, which is exact, and which no runtime removes."""
    before = [name for name, array in draft.inputs.items() if _can_be_negated(array.dtype)]
    after = [
        value.name
        for value in outputs
        if (element := value.type.tensor_type.elem_type)
        and _can_be_negated(helper.tensor_dtype_to_np_dtype(element))
    ]
    return replace(
        draft,
        nodes=(
            *(Node("Neg", (f"minus_{name}",), (name,)) for name in before),
            *draft.nodes,
            *(Node("Neg", (name,), (f"{name}_negated",)) for name in after),
        ),
        inputs={
            f"minus_{name}" if name in before else name: np.asarray(-x) if name in before else x
            for name, x in draft.inputs.items()
        },
        outputs=tuple(f"{name}_negated" if name in after else name for name in draft.outputs),
    )


def _can_be_negated(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or (dtype.kind == "i" and dtype.itemsize >= 4)


def _declare_shape(output: onnx.ValueInfoProto, value: Any, *, is_dynamic: bool) -> None:
    """Shape inference is a second opinion on the shape, and the two must agree."""
    declared = output.type.tensor_type
    if not (isinstance(value, np.ndarray) and declared.elem_type):
        raise FlawedDraftError(Flaw.INVALID, f"output {output.name} is not a tensor")
    sizes = [dim.dim_value if dim.HasField("dim_value") else None for dim in declared.shape.dim]
    if declared.HasField("shape") and (
        len(sizes) != value.ndim
        or any(size not in (None, real) for size, real in zip(sizes, value.shape, strict=True))
    ):
        raise FlawedDraftError(Flaw.OPEN, "the standard's text and its shape inference differ")
    shape = [None] * value.ndim if is_dynamic else value.shape
    output.type.CopyFrom(helper.make_tensor_type_proto(declared.elem_type, shape))


def _limit(exact: Array, rounded: Sequence[Array], width: int) -> Elementwise:
    is_exact = exact.dtype.kind != "f"
    finite = np.zeros(exact.shape, bool) if is_exact else np.isfinite(exact)
    error = 0.0
    for other in rounded:
        if other.shape != exact.shape or not np.array_equal(
            other[~finite], exact[~finite], equal_nan=not is_exact
        ):
            raise FlawedDraftError(Flaw.ILL_CONDITIONED, "rounding changes a discrete result")
        if not is_exact:
            error = float(np.max(np.abs(other[finite] - exact[finite]), initial=error))
    if is_exact:
        return Elementwise(0, 0)
    least, most = SHARES[width]
    largest = float(np.abs(exact[finite]).max(initial=0))
    if not MARGIN * error <= most * largest:
        raise FlawedDraftError(Flaw.ILL_CONDITIONED, "rounding alone gives too large an error")
    atol = max(least * largest, MARGIN * error, SMALLEST_ATOL)
    return Elementwise(float(f"{atol:.2g}"), least)


def _is_quantised(draft: Draft) -> bool:
    operators = {node.operator for node in draft.all_nodes()}
    return "DequantizeLinear" in operators and bool(operators - EXACT - {"DequantizeLinear"})


def _with_a_step(limit: Elementwise, exact: Array) -> Elementwise:
    """Runtimes work a quantised graph out in integers as they see fit, to within about a step."""
    if exact.dtype.kind != "f":
        return Elementwise(1, 0) if exact.itemsize <= 2 else limit
    step = QUANTISED_SHARE * float(np.abs(exact[np.isfinite(exact)]).max(initial=0))
    return replace(limit, atol=max(limit.atol, float(f"{step:.2g}")))
