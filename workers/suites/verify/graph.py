"""Writes a small ONNX graph and, operator by operator, works out its answer in float64."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper

from ulpgate.stats.error_statistics import Array

ELEMENTS: dict[str, int] = {
    "f32": TensorProto.FLOAT,
    "f16": TensorProto.FLOAT16,
    "bf16": TensorProto.BFLOAT16,
    "fp8": TensorProto.FLOAT8E4M3FN,
    "int8": TensorProto.INT8,
    "uint8": TensorProto.UINT8,
    "int32": TensorProto.INT32,
    "int64": TensorProto.INT64,
}
# NumPy alone has no such types, so they enter and leave a graph as f32.
CAST_AT_EDGES = ("bf16", "fp8")
# Every graph gets the oldest opset that allows it, so that old runtimes can load it.
OPSET, OPSET_FOR_FP8, OPSET_FOR_BF16_CONV = 17, 19, 22
OPSET_WITH_AXES_AS_INPUT = 18


def stored(values: Array, dtype: str) -> Array:
    return np.asarray(values).astype(helper.tensor_dtype_to_np_dtype(ELEMENTS[dtype]))


@dataclass(frozen=True, eq=False)
class PatternTensor:
    graph: PatternGraph
    name: str
    dtype: str
    exact: Array
    rounded: Array
    """What it would be if every operator were exact, and then rounded to its type."""

    def __add__(self, other: PatternTensor | float) -> PatternTensor:
        return self._with("Add", np.add, other)

    def __sub__(self, other: PatternTensor | float) -> PatternTensor:
        return self._with("Sub", np.subtract, other)

    def __mul__(self, other: PatternTensor | float) -> PatternTensor:
        return self._with("Mul", np.multiply, other)

    def __truediv__(self, other: PatternTensor | float) -> PatternTensor:
        return self._with("Div", np.divide, other)

    def __pow__(self, other: float) -> PatternTensor:
        return self._with("Pow", np.power, other)

    def __matmul__(self, other: PatternTensor) -> PatternTensor:
        if "int" in self.dtype:
            return self.graph.apply("MatMulInteger", np.matmul, self, other, dtype="int32")
        return self._with("MatMul", np.matmul, other)

    def conv(self, filters: PatternTensor) -> PatternTensor:
        """Two-dimensional, with a stride of 1 and no padding."""
        if self.dtype == "bf16":
            self.graph.opset = OPSET_FOR_BF16_CONV
        return self._with("Conv", _convolve, filters)

    def exp(self) -> PatternTensor:
        return self.graph.apply("Exp", np.exp, self)

    def log(self) -> PatternTensor:
        return self.graph.apply("Log", np.log, self)

    def sqrt(self) -> PatternTensor:
        return self.graph.apply("Sqrt", np.sqrt, self)

    def relu(self) -> PatternTensor:
        return self.graph.apply("Relu", partial(np.maximum, 0), self)

    def cast(self, dtype: str) -> PatternTensor:
        if dtype == self.dtype:
            return self
        return self.graph.apply("Cast", np.asarray, self, dtype=dtype, to=ELEMENTS[dtype])

    def dequantize(self, scale: float) -> PatternTensor:
        factor = self.graph.constant(scale, "f32")
        return self.graph.apply("DequantizeLinear", np.multiply, self, factor, dtype="f32")

    def reshape(self, *shape: int) -> PatternTensor:
        wanted = self.graph.constant(shape, "int64")
        return self.graph.apply("Reshape", lambda x, _: x.reshape(shape), self, wanted)

    def transpose(self, *order: int) -> PatternTensor:
        return self.graph.apply("Transpose", lambda x: x.transpose(order), self, perm=order)

    def sum(self, *axes: int, keep: bool = False) -> PatternTensor:
        return self._reduce("ReduceSum", np.sum, axes, keep)

    def mean(self, *axes: int, keep: bool = False) -> PatternTensor:
        return self._reduce("ReduceMean", np.mean, axes, keep)

    def max(self, *axes: int, keep: bool = False) -> PatternTensor:
        return self._reduce("ReduceMax", np.max, axes, keep)

    def _with(
        self, operator: str, function: Callable[..., Array], other: PatternTensor | float
    ) -> PatternTensor:
        if not isinstance(other, PatternTensor):
            other = self.graph.constant(other, self.dtype)
        return self.graph.apply(operator, function, self, other)

    def _reduce(
        self, operator: str, function: Callable[..., Array], axes: tuple[int, ...], keep: bool
    ) -> PatternTensor:
        def reduce(x: Array, *_: Array) -> Array:
            return function(x, axis=axes, keepdims=keep)

        graph = self.graph
        graph.reduce_type = self.dtype
        if operator == "ReduceSum" or graph.opset >= OPSET_WITH_AXES_AS_INPUT:
            return graph.apply(operator, reduce, self, graph.constant(axes, "int64"), keepdims=keep)
        return graph.apply(operator, reduce, self, axes=axes, keepdims=keep)


class PatternGraph:
    def __init__(self, dtype: str, seed: int) -> None:
        self.dtype = dtype
        self.reduce_type = dtype
        self.opset = OPSET_FOR_FP8 if dtype == "fp8" else OPSET
        self.inputs: dict[str, Array] = {}
        self.nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []
        self._random = np.random.default_rng(seed)

    def input(self, *shape: int, mean: float | Array = 0.0, spread: float = 1.0) -> PatternTensor:
        values = stored(self._normal(shape) * spread + mean, self.dtype)
        if self.dtype in CAST_AT_EDGES:
            return self._input(values.astype(np.float32), "f32").cast(self.dtype)
        return self._input(values, self.dtype)

    def weight(self, *shape: int, mean: float = 0.0, spread: float = 1.0) -> PatternTensor:
        return self.constant(self._normal(shape) * spread + mean, self.dtype)

    def sparse_input(self, *shape: int) -> PatternTensor:
        return self._input(stored(self._sparse(shape), self.dtype), self.dtype)

    def sparse_weight(self, *shape: int) -> PatternTensor:
        return self.constant(self._sparse(shape), self.dtype)

    def integer_input(self, dtype: str, span: range, *shape: int) -> PatternTensor:
        values = self._random.integers(span.start, span.stop, shape)
        return self._input(stored(values, dtype), dtype)

    def integer_weight(self, span: range, *shape: int) -> PatternTensor:
        return self.constant(self._random.integers(span.start, span.stop, shape), "int8")

    def constant(self, values: Any, dtype: str) -> PatternTensor:
        name, array = f"w{len(self._weights)}", stored(values, dtype)
        self._weights.append(numpy_helper.from_array(array, name))
        return self._source(name, array, dtype)

    def apply(
        self,
        operator: str,
        function: Callable[..., Array],
        *operands: PatternTensor,
        dtype: str | None = None,
        **attributes: Any,
    ) -> PatternTensor:
        name, dtype = f"{operator}_{len(self.nodes)}", dtype or operands[0].dtype
        names = [operand.name for operand in operands]
        self.nodes.append(helper.make_node(operator, names, [f"{name}_out"], name, **attributes))
        exact = function(*(operand.exact for operand in operands))
        rounded = stored(function(*(operand.rounded for operand in operands)), dtype)
        return PatternTensor(self, f"{name}_out", dtype, exact, rounded.astype(np.float64))

    def finish(self, name: str, outputs: dict[str, PatternTensor]) -> onnx.ModelProto:
        ends = {
            title: tensor.cast("f32") if tensor.dtype in CAST_AT_EDGES else tensor
            for title, tensor in outputs.items()
        }
        titles = {tensor.name: title for title, tensor in ends.items()}
        for node in self.nodes:
            for names in (node.input, node.output):
                names[:] = [titles.get(old, old) for old in names]
        graph = helper.make_graph(
            self.nodes,
            name,
            [_declare(title, array) for title, array in self.inputs.items()],
            [_declare(title, stored(end.rounded, end.dtype)) for title, end in ends.items()],
            self._weights,
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model_gen_version(graph, opset_imports=opsets)

    def _normal(self, shape: tuple[int, ...]) -> Array:
        return self._random.standard_normal(shape, np.float32)

    def _sparse(self, shape: tuple[int, ...]) -> Array:
        """Half are 0, and the rest are 1 or -1."""
        return self._random.choice([-1, 0, 0, 1], shape)

    def _input(self, array: Array, dtype: str) -> PatternTensor:
        name = f"x{len(self.inputs) or ''}"
        self.inputs[name] = array
        return self._source(name, array, dtype)

    def _source(self, name: str, array: Array, dtype: str) -> PatternTensor:
        wide = array.astype(np.float64)
        return PatternTensor(self, name, dtype, wide, wide)


def _declare(name: str, array: Array) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element, array.shape)


def _convolve(images: Array, filters: Array) -> Array:
    windows = sliding_window_view(images, filters.shape[2:], axis=(2, 3))
    return np.tensordot(windows, filters, ((1, 4, 5), (1, 2, 3))).transpose(0, 3, 1, 2)
