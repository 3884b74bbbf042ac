"""Keeps some nodes of an fp16 graph in fp32, with Casts where they meet the rest."""

from collections.abc import Collection

import onnx

from workers.graph.convert import to_ir, to_proto
from workers.graph.dag import SHAPE_READERS
from workers.graph.editing import Writer, bodies
from workers.graph.library import ir
from workers.graph.operators import all_nodes, name_of
from workers.graph.widening import widen_node


def nodes_around(graph: onnx.GraphProto, tensors: Collection[str]) -> list[str]:
    """The nodes that write or read these tensors, which are then never held in fp16."""
    return [
        name_of(node)
        for node in all_nodes(graph)
        if any(name in tensors for name in (*node.input, *node.output))
    ]


def kept_in_fp32(
    source: onnx.ModelProto, nodes: Collection[str], fp16_tensors: Collection[str]
) -> onnx.ModelProto:
    """The model's inputs and outputs keep their types, and so do those of its bodies."""
    model = to_ir(source)
    model.graph.sort()
    writer = Writer(model, f"fp32_{len(model.graph)}")  # A repaired model may be repaired again.
    wide: dict[ir.Value, ir.Value] = {}

    def cast(graph: ir.Graph, value: ir.Value, to: ir.DataType) -> ir.Value:
        return writer.op(graph, "Cast", value, to=to)

    def is_kept(node: ir.Node) -> bool:
        name = node.name or next((value.name for value in node.outputs if value.name), "")
        only_holds = "Sequence" in node.op_type or "Optional" in node.op_type
        return name in nodes and not (only_holds or any(True for _ in bodies(node)))

    kept = {node for node in model.graph.all_nodes() if is_kept(node)}
    for graph in list(model.graphs()):
        cast_here: dict[ir.Value, ir.Value] = {}
        for node in list(graph):
            for position, value in enumerate(node.inputs if node in kept else ()):
                if value and value.name in fp16_tensors:
                    if value not in wide and value not in cast_here:
                        cast_here[value] = cast(graph, value, ir.DataType.FLOAT)
                    node.replace_input_with(position, wide.get(value) or cast_here[value])
            graph.append(node)  # A node that the graph already has moves to the end.
            if node in kept and node.op_type not in SHAPE_READERS:
                wide |= _widen(node, graph, fp16_tensors, writer)

    for narrow in wide:
        if not (narrow.uses() or narrow.is_graph_output()) and (unread := narrow.producer()):
            assert unread.graph
            unread.graph.remove(unread, safe=True)
    return to_proto(model)


def _widen(
    node: ir.Node, graph: ir.Graph, fp16_tensors: Collection[str], writer: Writer
) -> dict[ir.Value, ir.Value]:
    """Each fp16 result becomes fp32, and a Cast takes over its name and its readers."""
    wide = {}
    node.name = node.name or next((value.name for value in node.outputs if value.name), "")
    for result in (value for value in node.outputs if value.name in fp16_tensors):
        narrow = ir.Value(name=result.name, type=result.type, shape=result.shape)
        result.replace_all_uses_with(narrow, replace_graph_outputs=True)
        result.name = writer.name()
        to = {"to": ir.DataType.FLOAT16}
        ir.node("Cast", [result], to, outputs=[narrow], name="", graph=graph)
        wide[narrow] = result
    widen_node(node)
    return wide
