"""Lists a small graph's nodes with their tensors' types and shapes, for the site to draw."""

import contextlib

import onnx
from onnx.shape_inference import InferenceError, infer_shapes

from ulpgate.messages.located import GraphNode, GraphTensor
from workers.graph.arrays import Arrays
from workers.graph.convert import to_proto
from workers.graph.dag import Dag
from workers.graph.library import ir


def outline(model: onnx.ModelProto, inputs: Arrays) -> tuple[GraphNode, ...]:
    """The nodes in topological order, with the shapes that these inputs give their tensors."""
    dag = Dag(model)
    for value in dag.model.graph.inputs:
        if value.name and value.name in inputs:
            value.shape = ir.Shape(inputs[value.name].shape)
    with contextlib.suppress(InferenceError, onnx.checker.ValidationError, ValueError):
        dag = Dag(infer_shapes(to_proto(dag.model), data_prop=True))
    values = ir.convenience.create_value_mapping(dag.model.graph, include_subgraphs=False)

    def tensors(names: list[str]) -> tuple[GraphTensor, ...]:
        return tuple(_tensor(name, values[name]) for name in names if name in values)

    return tuple(
        GraphNode(
            name=dag.name(index),
            operator=node.op_type,
            inputs=tensors(dag.reads[index]),
            outputs=tensors(dag.results(index)),
        )
        for index, node in enumerate(dag.nodes)
    )


def _tensor(name: str, value: ir.Value) -> GraphTensor:
    known = value if value.const_value is None else value.const_value
    sizes = (size if isinstance(size, int) else None for size in known.shape or ())
    return GraphTensor(
        name=name,
        dtype=known.dtype.numpy().name if known.dtype else "",
        shape=None if known.shape is None else tuple(sizes),
        is_weight=value.is_initializer(),
    )
