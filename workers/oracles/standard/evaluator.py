"""Runs a graph node by node in NumPy, with every float as a float64."""

import warnings
from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

from ulpgate.stats.error_statistics import Array
from workers.graph.arrays import Arrays, is_float
from workers.graph.files import graphs_in
from workers.oracles.standard.call import NodeCall, OpenResultError, UnevaluableError
from workers.oracles.standard.kernels import kernel_of
from workers.oracles.standard.open_results import require_defined

Values = MutableMapping[str, Any]

# These only move, choose or compare values, so every runtime gives the same bits.
EXACT = {
    *("Abs", "ArgMax", "ArgMin", "Cast", "CastLike", "Ceil", "CenterCropPad", "Clip", "Compress"),
    *("Concat", "Constant", "ConstantOfShape", "DepthToSpace", "Dropout", "Equal", "Expand"),
    *("EyeLike", "Flatten", "Floor", "Gather", "GatherElements", "GatherND", "GlobalMaxPool"),
    *("Greater", "GreaterOrEqual", "Hardmax", "Identity", "IsInf", "IsNaN", "Less", "LessOrEqual"),
    *("Max", "MaxPool", "Min", "Mod", "Neg", "NonZero", "OneHot", "Pad", "Range", "ReduceMax"),
    *("ReduceMin", "Relu", "Reshape", "ReverseSequence", "Round", "Shape", "Sign", "Size", "Slice"),
    *("SpaceToDepth", "Split", "Squeeze", "ThresholdedRelu", "Tile", "TopK", "Transpose", "Trilu"),
    *("Unique", "Unsqueeze", "Where"),
}
NUDGE_ULPS = 2
MOST_ITERATIONS = 500


@dataclass(frozen=True)
class _Rounding:
    """Moves each value a little, up or down at random. Two signs give opposite moves."""

    sign: int
    random: np.random.Generator

    def __call__(self, exact: Array, dtype: np.dtype[Any]) -> Array:
        about = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
        step = self.sign * NUDGE_ULPS * float(about.eps)
        moved = exact * np.where(self.random.random(exact.shape) < 0.5, 1 + step, 1 - step)
        # Much hardware flushes subnormal numbers to zero.
        flushed = np.where(np.abs(moved) < float(about.tiny), 0, moved)
        return flushed.astype(dtype).astype(np.float64)


class Evaluator:
    """Raises UnevaluableError or OpenResultError where it has no answer."""

    def __init__(self, model: onnx.ModelProto, *, is_strict: bool = True) -> None:
        """The model's inner tensors must have their types, as shape inference leaves them.

        Unless it is strict, NumPy's result stands where the standard leaves one open.
        """
        self.graph, self.is_strict = model.graph, is_strict
        versions = (each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
        self.opset = next(versions, 1)
        self.types = dict(_declared_types(model.graph))
        self.is_exact = all(
            node.op_type in EXACT or not any(map(self._float_type, (*node.input, *node.output)))
            for graph in graphs_in(model.graph)
            for node in graph.node
        )
        """Whether no node rounds."""

    def outputs(self, inputs: Arrays, nudge: int = 0) -> dict[str, Any]:
        """With a `nudge` of 1 or -1, what a sound runtime might give in place of the exact ones.

        Each node that rounds has its first operand moved too, which shows a cancellation inside it.
        """
        rounding = _Rounding(nudge, np.random.default_rng(0)) if nudge else None
        results = self._run(self.graph, dict(inputs), rounding, forget=True)
        return dict(zip((value.name for value in self.graph.output), results, strict=True))

    def rounded_outputs(self, inputs: Arrays) -> list[dict[str, Any]]:
        """Those of two runtimes whose roundings all fall the opposite ways."""
        return [] if self.is_exact else [self.outputs(inputs, nudge) for nudge in (1, -1)]

    def tensors(self, inputs: Arrays) -> dict[str, Any]:
        """Every value of the main graph."""
        values = {name: _widened(array) for name, array in inputs.items()}
        self._run(self.graph, values, None, forget=False)
        return values

    def _run(
        self, graph: onnx.GraphProto, values: Values, rounding: _Rounding | None, *, forget: bool
    ) -> list[Any]:
        """With `forget`, a value is dropped after its last use, so that a large model fits."""
        weights = {tensor.name: tensor for tensor in graph.initializer}
        reads = [list(_reads(node)) for node in graph.node]
        last_use = {name: number for number, names in enumerate(reads) for name in names}
        outputs = [value.name for value in graph.output]
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            for number, node in enumerate(graph.node):
                _load(reads[number], weights, values)
                results = self._node(node, values, rounding)
                values.update(zip(node.output, results, strict=False))
                for name in reads[number] if forget else ():
                    if last_use[name] == number and name not in outputs:
                        values.pop(name, None)
        _load(outputs, weights, values)
        return [_widened(values[name]) for name in outputs]

    def _node(
        self, node: onnx.NodeProto, values: Values, rounding: _Rounding | None
    ) -> Sequence[Any]:
        try:
            if node.domain not in ("", "ai.onnx") or node.op_type in ("Scan", "SequenceMap"):
                raise UnevaluableError(f"the evaluator lacks {node.op_type}")
            call = NodeCall.of(node, self.opset)
            operands: list[Any] = [_widened(values[n]) if n else None for n in node.input]
            if call.operator == "If":
                branch = call["then_branch" if operands[0].item() else "else_branch"]
                return self._run(branch, ChainMap({}, values), rounding, forget=False)
            if call.operator == "Loop":
                return self._loop(call["body"], operands, values, rounding)
            return self._apply(node, call, operands, rounding)
        except (OpenResultError, UnevaluableError):
            raise
        except Exception as error:  # NumPy and `onnx.reference` refuse with errors of every kind.
            raise UnevaluableError(f"{node.op_type}: {error}") from error

    def _apply(
        self, node: onnx.NodeProto, call: NodeCall, operands: list[Any], rounding: _Rounding | None
    ) -> Sequence[Any]:
        kernel = kernel_of(node, call)
        rounding_here = None if call.operator in EXACT else rounding
        if rounding_here and (dtype := self._float_type(node.input[0])):
            operands[0] = rounding_here(operands[0], dtype)
        results = [_widened(result) for result in kernel(operands)][: len(node.output)]
        if self.is_strict and not rounding:
            require_defined(call, kernel, operands, results)
        for number, name in enumerate(node.output):
            if not (dtype := self._float_type(name)):
                continue
            if rounding_here:
                results[number] = rounding_here(results[number], dtype)
            elif call.operator == "CastLike":  # It was handed a float64 to imitate.
                results[number] = _widened(results[number].astype(dtype))
        return results

    def _loop(
        self, body: onnx.GraphProto, operands: list[Any], outer: Values, rounding: _Rounding | None
    ) -> list[Any]:
        most, going_on, *carried = operands
        has_condition, count = going_on is not None, len(carried)
        going_on, scanned = going_on if has_condition else np.array(True), list[list[Any]]()
        while (going_on.item() or not has_condition) and (most is None or len(scanned) < most):
            if len(scanned) == MOST_ITERATIONS:
                raise NotImplementedError("it loops too long")
            given = (np.array(len(scanned)), going_on, *carried)
            scope = dict(zip((value.name for value in body.input), given, strict=True))
            going_on, *results = self._run(body, ChainMap(scope, outer), rounding, forget=False)
            carried = results[:count]
            scanned.append(results[count:])
        return [*carried, *map(np.stack, zip(*scanned, strict=True))]

    def _float_type(self, name: str) -> np.dtype[Any] | None:
        dtype = self.types.get(name)
        return dtype if dtype is not None and is_float(dtype) else None


def _declared_types(main: onnx.GraphProto) -> Iterator[tuple[str, np.dtype[Any]]]:
    for graph in graphs_in(main):
        values = (*graph.input, *graph.value_info, *graph.output)
        elements = {value.name: value.type.tensor_type.elem_type for value in values}
        elements |= {tensor.name: tensor.data_type for tensor in graph.initializer}
        for name, element in elements.items():
            if element:
                yield name, helper.tensor_dtype_to_np_dtype(element)


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    """The names that a node uses, in its branches too."""
    yield from node.input
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield from (name for inner in attribute.g.node for name in _reads(inner))
            yield from (value.name for value in attribute.g.output)


def _load(names: Sequence[str], weights: Mapping[str, onnx.TensorProto], values: Values) -> None:
    for name in names:
        if name in weights and name not in values:
            values[name] = _widened(numpy_helper.to_array(weights[name]))


def _widened(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = np.asarray(value)
    is_narrow = isinstance(value, np.ndarray) and value.dtype != np.float64
    return value.astype(np.float64) if is_narrow and is_float(value.dtype) else value
