"""The 16-bit floats, and which of them a graph uses."""

from typing import Literal

import onnx
from onnx import TensorProto

from workers.graph.files import element_type, graphs_in

Half = Literal["fp16", "bf16"]
ELEMENT_TYPES: dict[Half, int] = {"bf16": TensorProto.BFLOAT16, "fp16": TensorProto.FLOAT16}
LARGEST: dict[Half, float] = {"bf16": (2 - 2**-7) * 2.0**127, "fp16": (2 - 2**-10) * 2.0**15}
EPSILON: dict[Half, float] = {"bf16": 2**-7, "fp16": 2**-10}
HALVES = frozenset(ELEMENT_TYPES.values())
TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")


def half_precision(graph: onnx.GraphProto) -> Half | None:
    """The coarsest 16-bit float in a graph, if it has any."""
    return next(iter(halves_in(graph)), None)


def halves_in(graph: onnx.GraphProto) -> list[Half]:
    used = set()
    for each in graphs_in(graph):
        used |= {tensor.data_type for tensor in each.initializer}
        used |= {element_type(value).tensor_type.elem_type for value in (*each.input, *each.output)}
        for attribute in (attribute for node in each.node for attribute in node.attribute):
            used.add(attribute.i if attribute.name in TYPE_ATTRIBUTES else attribute.t.data_type)
    return [half for half, element in ELEMENT_TYPES.items() if element in used]
