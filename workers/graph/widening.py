"""Makes every fp16 and bf16 tensor of a model fp32, without rewriting its weight files."""

from pathlib import Path

import numpy as np
import onnx

from workers.graph.convert import to_ir
from workers.graph.library import ir
from workers.graph.precision import HALVES, TYPE_ATTRIBUTES

FLOAT = ir.DataType.FLOAT


def widened(proto: onnx.ModelProto, folder: Path) -> ir.Model:
    """A model that has no functions, in fp32. `folder` holds its weight files."""
    model = to_ir(proto)
    model.ir_version = max(model.ir_version, 4)  # From 4 on, a weight need not be an input too.
    ir.external_data.set_base_dir(model.graph, folder)
    for graph in list(model.graphs()):
        for value in (*graph.inputs, *graph.outputs):
            if value.dtype in HALVES:
                value.dtype = FLOAT
        for node in graph:
            widen_node(node)
        casts = [
            _cast_weight(graph, name)
            for name, tensor in list(graph.initializers.tensor_items())
            if tensor.dtype in HALVES
        ]
        # ONNX Runtime runs the first-written of a node's producers last. With the casts first,
        # each weight is widened just before it is used, and they are never all in memory.
        graph.extend([*reversed(casts), *graph])
    return model


def widen_node(node: ir.Node) -> None:
    for value in node.outputs:
        if not value.is_graph_output():
            value.type = value.shape = None  # The runtime infers them again.
    for name, attribute in list(node.attributes.items()):
        if name in TYPE_ATTRIBUTES and attribute.value in HALVES:
            node.attributes.add(ir.AttrInt64(name, FLOAT))
        elif attribute.type is ir.AttributeType.TENSOR and attribute.value.dtype in HALVES:
            values = attribute.value.numpy().astype(np.float32)
            node.attributes.add(ir.AttrTensor(name, ir.Tensor(values)))


def _cast_weight(graph: ir.Graph, name: str) -> ir.Node:
    """Widen a 16-bit weight with a Cast to fp32 that takes its name, so no reader is edited."""
    weight = graph.initializers.pop(name)
    if weight.is_graph_input():
        graph.inputs.remove(weight)
    stored = ir.Value(name=f"{name}::stored", const_value=weight.const_value)
    graph.register_initializer(stored)
    weight.const_value = None
    return ir.Node("", "Cast", [stored], [ir.AttrInt64("to", FLOAT)], outputs=[weight])
