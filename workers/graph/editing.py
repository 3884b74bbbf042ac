"""Small steps that the rewrites of a graph share, in its branches and loops too."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from workers.graph.library import ir

OLDEST_FULL_OPSET = 13


class Writer:
    """Appends nodes and constants to a model, under names that start with a prefix of its own."""

    def __init__(self, model: ir.Model, prefix: str) -> None:
        self.model, self.prefix, self._count = model, prefix, 0
        opsets = model.opset_imports
        self.opset = opsets.get("ai.onnx") or opsets.setdefault("", OLDEST_FULL_OPSET)

    def name(self) -> str:
        self._count += 1
        return f"::{self.prefix}::{self._count}"

    def constant(self, numbers: object, dtype: type[np.generic] = np.float32) -> ir.Value:
        """A weight of the main graph, which every body can read."""
        value = ir.Value(name=self.name(), const_value=ir.Tensor(np.array(numbers, dtype)))
        self.model.graph.register_initializer(value)
        return value

    def op(self, graph: ir.Graph, operator: str, *inputs: ir.Value, **attributes: Any) -> ir.Value:
        output = ir.Value(name=self.name())
        ir.node(operator, inputs, attributes, outputs=[output], name="", graph=graph)
        return output


def bodies(node: ir.Node) -> Iterator[ir.Graph]:
    """The graphs of a branch or a loop. An If's `then` comes first."""
    for _, attribute in sorted(node.attributes.items(), reverse=True):
        if attribute.type is ir.AttributeType.GRAPH:
            yield attribute.as_graph()


def pass_through(
    model: ir.Model, tensors: Collection[str], change: Callable[[ir.Graph, ir.Value], ir.Value]
) -> None:
    """Have all readers of each tensor read what `change` makes of it, in nodes that it appends."""
    for graph in list(model.graphs()):
        nodes = list(graph)
        for source in dict.fromkeys((*graph.initializers.values(), *graph.inputs)):
            if source.name in tensors:
                _reroute(source, graph, change)
        for node in nodes:
            graph.append(node)  # A node that the graph already has moves to the end.
            for old in (value for value in node.outputs if value.name in tensors):
                new = _reroute(old, graph, change)
                new.type, new.shape = old.type, old.shape
                new.name, old.name = old.name, new.name  # It may be an output.
                if old.is_graph_output():
                    graph.outputs[:] = [new if each is old else each for each in graph.outputs]


def _reroute(
    old: ir.Value, graph: ir.Graph, change: Callable[[ir.Graph, ir.Value], ir.Value]
) -> ir.Value:
    readers = list(old.uses())
    new = change(graph, old)
    for reader, position in readers:
        reader.replace_input_with(position, new)
    return new
