"""What a model's inputs are: their types, and the sizes and ranges that its graph implies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper

from ulpgate.errors import InputError
from workers.graph.files import fed_inputs, graphs_in

IMAGE_SIDE = 224
AUDIO_SAMPLES = 16_000
KV_CACHE = re.compile(r"past|present|(key|value|k|v)_cache", re.IGNORECASE)
_WAVEFORM = re.compile(r"input_values|audio|wav|pcm", re.IGNORECASE)

# Operators whose result holds the values of their first input.
_PASS_THROUGH = {
    *("Cast", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"),
    *("Slice", "Split", "Expand", "Concat", "Gather", "DequantizeLinear"),
}
# (operator, which input holds the indices): which input is the table
_LOOKUPS = {
    ("Gather", 1): 0,
    ("GatherBlockQuantized", 1): 0,
    ("EmbedLayerNormalization", 0): 2,
    ("EmbedLayerNormalization", 1): 4,
}


@dataclass(frozen=True)
class Input:
    name: str
    dtype: np.dtype[Any]
    dims: tuple[int | str, ...] | None
    """A free dimension is its name, which may be empty. None if even the rank is not stated."""


@dataclass(frozen=True)
class Sizes:
    """What a model's free dimensions are set to, by their role."""

    batch: int = 2
    sequence: int = 16
    image_side: int = IMAGE_SIDE
    """A waveform's length follows it."""
    named: Mapping[str, int] = field(default_factory=dict)
    """By a dimension's own name, which comes before its role."""
    is_cached_step: bool = False
    """Whether the sequence is in a decoder's cache already, and one token follows it."""


def inputs_of(graph: onnx.GraphProto) -> list[Input]:
    return [_input(info) for info in fed_inputs(graph)]


def _input(info: onnx.ValueInfoProto) -> Input:
    tensor = info.type.tensor_type
    if tensor.elem_type not in helper.get_all_tensor_dtypes():
        raise InputError(f"input {info.name!r} is not a tensor, and only tensors can be fed")
    dims = tuple(d.dim_value if d.dim_value > 0 else d.dim_param for d in tensor.shape.dim)
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return Input(info.name, dtype, dims if tensor.HasField("shape") else None)


class Signature:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.inputs = inputs_of(model.graph)
        self._weights: dict[str, tuple[int, ...]] = {}
        self._readers: dict[str, list[tuple[onnx.NodeProto, int]]] = defaultdict(list)
        for graph in graphs_in(model.graph):
            self._weights |= {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
            for node in graph.node:
                self._record(node)

    @property
    def dimension_names(self) -> set[str]:
        return {dim for each in self.inputs for dim in each.dims or () if isinstance(dim, str)}

    def shapes(self, sizes: Sizes) -> dict[str, tuple[int, ...]]:
        """Every input's shape. Dimensions of one name get one size."""
        named = dict(sizes.named)
        shapes = {}
        for each in self.inputs:
            shape = []
            for axis, dim in enumerate(("", "") if each.dims is None else each.dims):
                size = dim if isinstance(dim, int) else self._guess(each, axis, sizes)
                is_name = isinstance(dim, str) and re.search(r"\w", dim)
                shape.append(named.setdefault(str(dim), size) if is_name else size)
            shapes[each.name] = tuple(shape)
        return shapes

    def table_rows(self, name: str) -> int | None:
        """The length of the shortest table that an input indexes."""
        return min(self._tables(name), default=None)

    def _record(self, node: onnx.NodeProto) -> None:
        for position, name in enumerate(node.input):
            self._readers[name].append((node, position))
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            self._weights[node.output[0]] = tuple(node.attribute[0].t.dims)
        elif node.op_type in ("Cast", "Identity", "DequantizeLinear") and (
            dims := self._weight(node, 0)
        ):
            self._weights[node.output[0]] = dims

    def _weight(self, node: onnx.NodeProto, position: int) -> tuple[int, ...]:
        return self._weights.get(node.input[position], ()) if position < len(node.input) else ()

    def _tables(self, name: str) -> Iterator[int]:
        waiting, seen = [name], {name}
        while waiting:
            for node, position in self._readers[waiting.pop()]:
                if (table := _LOOKUPS.get((node.op_type, position))) is not None:
                    if dims := self._weight(node, table):
                        yield dims[_attribute(node, "axis", 0) % len(dims)]
                elif node.op_type in _PASS_THROUGH and position == 0:
                    waiting += set(node.output) - seen
                    seen.update(node.output)

    def _guess(self, each: Input, axis: int, sizes: Sizes) -> int:
        batch, sequence = sizes.batch, sizes.sequence
        dims = each.dims or ("", "")
        label = str(dims[axis]).lower()
        is_data = each.dtype.kind not in "ib" and "mask" not in each.name.lower()
        if size := self._size_from_weights(each.name, axis, len(dims)):
            return size
        if "batch" in label:
            return batch
        if is_data and KV_CACHE.search(each.name) and (axis or "seq" in label):
            is_length = "past" in label or axis >= len(dims) - 2
            return sequence * sizes.is_cached_step if is_length else batch
        if axis == 0 and "seq" not in label and "position" not in label:
            return batch
        if is_data and len(dims) >= 4 and "seq" not in label:
            has_channels = dims[-1] in (1, 3, 4)
            return 3 if "chan" in label or (axis == 1 and not has_channels) else sizes.image_side
        if is_data and len(dims) == 2 and _WAVEFORM.search(each.name):
            return AUDIO_SAMPLES * sizes.image_side // IMAGE_SIDE
        if sizes.is_cached_step and not is_data and "encoder" not in each.name.lower():
            return sequence + 1 if "mask" in each.name.lower() else 1
        return sequence

    def _size_from_weights(self, name: str, axis: int, rank: int) -> int | None:
        for node, position in self._readers[name]:
            if position == 0 and len(dims := self._weight(node, 1)) >= 2:
                if node.op_type == "Conv" and axis == 1:
                    return dims[1] * _attribute(node, "group", 1)
                if node.op_type in ("MatMul", "Gemm") and axis == rank - 1:
                    return dims[-1] if _attribute(node, "transB", 0) else dims[-2]
        return None


def _attribute(node: onnx.NodeProto, name: str, default: int) -> int:
    return next((each.i for each in node.attribute if each.name == name), default)
