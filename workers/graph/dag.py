"""Looks up how a graph's nodes and tensors depend on each other."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable

import onnx

from workers.graph.convert import to_ir
from workers.graph.library import ir

SHAPE_READERS = ("Shape", "Size")


class Dag:
    """Nodes go by their index in topological order, and tensors by name.

    Unlike an `ir.Value`, a name means the same in head's, base's and the reference's graph.
    """

    def __init__(self, model: ir.Model | onnx.ModelProto, body: ir.Graph | None = None) -> None:
        """Of the model's main graph, unless the body of a branch or a loop is given."""
        self.model = model if isinstance(model, ir.Model) else to_ir(model)
        graph = self.model.graph if body is None else body
        with contextlib.suppress(ValueError):  # A cycle is left for the runtime to report.
            graph.sort()
        self.nodes = list(graph)
        self.reads = [_reads(node) for node in self.nodes]
        self.writes = [names_of(node.outputs) for node in self.nodes]
        self.outputs = names_of(graph.outputs)
        self.producer = {name: index for index, names in enumerate(self.writes) for name in names}
        self.consumers: dict[str, list[int]] = defaultdict(list)
        read = (value for node in self.nodes for value in node.inputs)
        outer = (v for v in read if v and v.graph is not graph and not v.is_initializer())
        self.dynamic = set(names_of([*graph.inputs, *outer])) - graph.initializers.keys()
        """The tensors that depend on the inputs in any way."""
        self.data_dependent = set(self.dynamic)
        """Those that depend on the inputs' values, and not only on their shapes."""
        for index, (node, names) in enumerate(zip(self.nodes, self.reads, strict=True)):
            for name in names:
                self.consumers[name].append(index)
            if not self.dynamic.isdisjoint(names):
                self.dynamic.update(self.writes[index])
            if node.op_type not in SHAPE_READERS and not self.data_dependent.isdisjoint(names):
                self.data_dependent.update(self.writes[index])

    def name(self, index: int) -> str:
        """A node's name or, since that is optional, its first output's."""
        node = self.nodes[index]
        return node.name or next(iter(self.writes[index]), node.op_type)

    def results(self, index: int) -> list[str]:
        """The outputs of a node that anything uses."""
        return [n for n in self.writes[index] if self.consumers.get(n) or n in self.outputs]

    def ancestors(self, tensors: Iterable[str], given: Collection[str] = ()) -> set[int]:
        """The nodes that are needed to compute these tensors from those that are given."""
        found: set[int] = set()
        wanted = list(tensors)
        while wanted:
            name = wanted.pop()
            index = self.producer.get(name)
            if index is not None and index not in found and name not in given:
                found.add(index)
                wanted += self.reads[index]
        return found

    def boundary(self, nodes: Collection[int]) -> list[str]:
        """The tensors that these nodes read from other nodes."""
        names = dict.fromkeys(name for index in sorted(nodes) for name in self.reads[index])
        return [n for n in names if n in self.producer and self.producer[n] not in nodes]


def names_of(values: Iterable[ir.Value | None]) -> list[str]:
    """The names, without the gaps that omitted optional inputs and outputs leave."""
    return [value.name for value in values if value and value.name]


def _reads(node: ir.Node) -> list[str]:
    """A node's inputs, and those of the nodes in its body if it is a branch or a loop."""
    values = list(node.inputs)
    for attribute in node.attributes.values():
        if attribute.type is ir.AttributeType.GRAPH:
            body = attribute.as_graph()
            values += [value for inner in body.all_nodes() for value in inner.inputs]
            values.extend(body.outputs)
    return list(dict.fromkeys(names_of(values)))
