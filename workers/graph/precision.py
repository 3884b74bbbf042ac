"""Finds a graph's 16-bit floats, and widens them to fp32 without touching its weight files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from workers.graph.files import graphs_in

Half = Literal["fp16", "bf16"]
ELEMENT_TYPES: dict[Half, int] = {"bf16": TensorProto.BFLOAT16, "fp16": TensorProto.FLOAT16}
LARGEST: dict[Half, float] = {"bf16": (2 - 2**-7) * 2.0**127, "fp16": (2 - 2**-10) * 2.0**15}
EPSILON: dict[Half, float] = {"bf16": 2**-7, "fp16": 2**-10}
HALVES = frozenset(ELEMENT_TYPES.values())
TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")


def half_precision(graph: onnx.GraphProto) -> Half | None:
    """The coarsest 16-bit float in a graph, if it has any."""
    used = set()
    for each in graphs_in(graph):
        used |= {tensor.data_type for tensor in each.initializer}
        used |= {tensor.elem_type for tensor in _declared(each)}
        for attribute in (attribute for node in each.node for attribute in node.attribute):
            used.add(attribute.i if attribute.name in TYPE_ATTRIBUTES else attribute.t.data_type)
    return next((half for half, element in ELEMENT_TYPES.items() if element in used), None)


def widen(model: onnx.ModelProto, folder: Path) -> None:
    """Make every fp16 and bf16 tensor fp32. Weights stay as they are, and are cast when read."""
    model.ir_version = max(model.ir_version, 4)  # From 4 on, a weight need not be an input too.
    for graph in list(graphs_in(model.graph)):
        del graph.value_info[:]
        for tensor in _declared(graph):
            if tensor.elem_type in HALVES:
                tensor.elem_type = TensorProto.FLOAT
        for node in graph.node:
            _widen_attributes(node, folder)
        _cast_weights(graph)


def _declared(graph: onnx.GraphProto) -> Iterator[Any]:
    """The tensor types of a graph's inputs and outputs, inside sequences and optionals too."""
    for value in (*graph.input, *graph.output):
        kind = value.type
        while (case := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
            kind = getattr(kind, case).elem_type
        yield kind.tensor_type


def _widen_attributes(node: onnx.NodeProto, folder: Path) -> None:
    for attribute in node.attribute:
        if attribute.name in TYPE_ATTRIBUTES and attribute.i in HALVES:
            attribute.i = TensorProto.FLOAT
        elif attribute.t.data_type in HALVES:
            values = numpy_helper.to_array(attribute.t, str(folder)).astype(np.float32)
            attribute.t.CopyFrom(numpy_helper.from_array(values, attribute.t.name))


def _cast_weights(graph: onnx.GraphProto) -> None:
    narrow = {tensor.name: tensor for tensor in graph.initializer if tensor.data_type in HALVES}
    casts = []
    for name, tensor in narrow.items():
        tensor.name = f"{name}::stored"
        casts.append(helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    for value in [value for value in graph.input if value.name in narrow]:
        graph.input.remove(value)
    # ONNX Runtime runs the first-written of a node's producers last, so each weight is widened
    # just before it is used, and they are never all in memory.
    for cast in casts:
        graph.node.insert(0, cast)
