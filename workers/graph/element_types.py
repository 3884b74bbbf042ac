"""Finds which of a graph's tensors are floats, and which of those it keeps in fp16."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import onnx
from onnx import TensorProto
from onnx.shape_inference import InferenceError, infer_shapes

from workers.graph.convert import to_proto
from workers.graph.dag import SHAPE_READERS
from workers.graph.files import graphs_in
from workers.graph.library import ir
from workers.graph.precision import TYPE_ATTRIBUTES

FloatResults = Mapping[tuple[str, str], Sequence[bool]]
"""By an operator's domain and name: whether each of its results is a float."""


def floats(
    model: ir.Model,
    floats_of: Callable[[ir.Model], Iterable[str]],
    own_operators: Callable[[], FloatResults],
) -> set[str]:
    """The fp32 tensors. `floats_of` names those of a model's inputs and outputs that are.

    Every tensor is made an output for a moment, since only the runtime knows the types of its own
    operators. That cannot reach inside a branch or a loop, where ONNX's inference must do, once it
    is told what `own_operators` give.
    """
    graph, outputs = model.graph, list(model.graph.outputs)
    inner = [v for node in graph for v in node.outputs if v.name and not v.is_graph_output()]
    graph.outputs.extend(inner)
    found = set(floats_of(model))
    graph.outputs[:] = outputs
    weights = (item for each in model.graphs() for item in each.initializers.tensor_items())
    found |= {name for name, tensor in weights if tensor.dtype is ir.DataType.FLOAT}
    has_bodies = any(True for _ in graph.subgraphs())
    return found | _floats_in_bodies(model, own_operators()) if has_bodies else found


def _floats_in_bodies(model: ir.Model, own_operators: FloatResults) -> set[str]:
    proto = to_proto(model)
    for graph in graphs_in(proto.graph):
        typed = {value.name for value in graph.output if value.HasField("type")}
        for node in graph.node:
            results = zip(
                node.output, own_operators.get((node.domain, node.op_type), ()), strict=False
            )
            graph.value_info.extend(
                onnx.helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
                for name, is_float in results
                if name and is_float and name not in typed
            )
    with contextlib.suppress(InferenceError, onnx.checker.ValidationError, ValueError):
        proto = infer_shapes(proto)
    _, *inner = graphs_in(proto.graph)
    values = [value for body in inner for value in (*body.input, *body.value_info, *body.output)]
    is_float = {(v.name, v.type.tensor_type.elem_type == TensorProto.FLOAT) for v in values}
    # Two branches may each have a tensor of one name.
    return {name for name, _ in is_float if (name, False) not in is_float}


def fp16_weights(graph: onnx.GraphProto) -> set[str]:
    weights = (weight for each in graphs_in(graph) for weight in each.initializer)
    return {weight.name for weight in weights if weight.data_type == TensorProto.FLOAT16}


def fp16_tensors(
    original: onnx.GraphProto, weights: Collection[str], all_floats: Collection[str]
) -> set[str]:
    """The floats that a graph with these fp16 weights held in fp16 before it was widened.

    A result has the type that its node names, or else that of the node's first float input.
    """
    found = set(weights)

    def visit(graph: onnx.GraphProto) -> None:
        found.update(
            v.name for v in graph.input if v.type.tensor_type.elem_type == TensorProto.FLOAT16
        )
        for node in graph.node:
            inner = [attribute.g for attribute in node.attribute if attribute.HasField("g")]
            for body in inner:
                visit(body)
                results = zip(reversed(node.output), reversed(body.output), strict=False)
                found.update(name for name, result in results if result.name in found)
            if not inner and node.op_type not in SHAPE_READERS and gives_fp16(node):
                found.update(node.output)

    def gives_fp16(node: onnx.NodeProto) -> bool:
        for each in node.attribute:
            if each.name in TYPE_ATTRIBUTES or each.HasField("t"):
                return int(each.t.data_type or each.i) == TensorProto.FLOAT16
        inputs = node.input[1:] if node.op_type == "CastLike" else node.input
        first = next((name for name in inputs if name in all_floats), None)
        return first in found if first else not found.isdisjoint(inputs)  # As for a sequence.

    known = -1
    while known < len(found):  # Converters leave their Casts out of order.
        known = len(found)
        visit(original)
    return found.intersection(all_floats)
