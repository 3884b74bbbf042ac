"""An ONNX graph as nodes that depend on each other, and the smaller models that can be cut out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import onnx

from workers.graph.files import graphs_in

SHAPE_READERS = ("Shape", "Size")


class Dag:
    """Nodes are known by their places in `nodes`, where each follows all that it reads."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        graph = model.graph
        self.nodes = _in_order(list(graph.node))
        self.reads = [_reads(node) for node in self.nodes]
        self.outputs = [value.name for value in graph.output]
        self.producer = {
            name: place for place, node in enumerate(self.nodes) for name in node.output if name
        }
        self.consumers: dict[str, list[int]] = defaultdict(list)
        for place, names in enumerate(self.reads):
            for name in names:
                self.consumers[name].append(place)

        weights = {tensor.name for tensor in graph.initializer}
        self.dynamic = {value.name for value in graph.input} - weights
        """The tensors that depend on the inputs in any way."""
        self.varying = set(self.dynamic)
        """Those that depend on the inputs' values, and not only on their shapes."""
        for node, names in zip(self.nodes, self.reads, strict=True):
            if not self.dynamic.isdisjoint(names):
                self.dynamic.update(node.output)
            if node.op_type not in SHAPE_READERS and not self.varying.isdisjoint(names):
                self.varying.update(node.output)

    def name(self, place: int) -> str:
        """A node's name or, since that is optional, its first output's."""
        node = self.nodes[place]
        return node.name or next(filter(None, node.output), node.op_type)

    def results(self, place: int) -> list[str]:
        """The outputs of a node that anything uses."""
        names = self.nodes[place].output
        return [name for name in names if self.consumers.get(name) or name in self.outputs]

    def ancestors(self, tensors: Iterable[str], given: Collection[str] = ()) -> set[int]:
        """The nodes that are needed to compute these tensors from those that are given."""
        found: set[int] = set()
        wanted = list(tensors)
        while wanted:
            name = wanted.pop()
            place = self.producer.get(name)
            if place is not None and place not in found and name not in given:
                found.add(place)
                wanted += self.reads[place]
        return found

    def boundary(self, places: Collection[int]) -> list[str]:
        """The tensors that these nodes read from other nodes."""
        names = dict.fromkeys(name for place in sorted(places) for name in self.reads[place])
        return [n for n in names if n in self.producer and self.producer[n] not in places]

    def cut(
        self,
        places: Collection[int],
        outputs: Iterable[str],
        types: Mapping[str, onnx.ValueInfoProto] | None = None,
    ) -> onnx.ModelProto:
        """A model of these nodes alone. What they read from other nodes becomes an input."""
        source = self.model.graph
        known = {**(types or {}), **{value.name: value for value in source.output}}
        outputs = list(dict.fromkeys(outputs))
        used = {name for place in places for name in self.reads[place]}.union(outputs)

        def described(names: Iterable[str]) -> list[onnx.ValueInfoProto]:
            return [known.get(name) or onnx.ValueInfoProto(name=name) for name in names]

        model = onnx.ModelProto(
            ir_version=self.model.ir_version,
            opset_import=self.model.opset_import,
            functions=self.model.functions,
        )
        graph = model.graph
        graph.name = source.name or "graph"
        graph.node.extend(self.nodes[place] for place in sorted(places))
        graph.input.extend(value for value in source.input if value.name in used)
        graph.input.extend(described(self.boundary(places)))
        graph.output.extend(described(outputs))
        inner = used - {value.name for value in (*graph.input, *graph.output)}
        graph.value_info.extend(value for value in source.value_info if value.name in inner)
        graph.initializer.extend(tensor for tensor in source.initializer if tensor.name in used)
        graph.sparse_initializer.extend(
            tensor for tensor in source.sparse_initializer if tensor.values.name in used
        )
        return model


def _reads(node: onnx.NodeProto) -> list[str]:
    """A node's inputs, with what the bodies of a branch or loop take from around them."""
    names = list(node.input)
    for attribute in node.attribute:
        for body in graphs_in(attribute.g) if attribute.HasField("g") else ():
            names += [name for inner in body.node for name in inner.input]
            names += [value.name for value in body.output]
    return list(dict.fromkeys(filter(None, names)))


def _in_order(nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """The nodes as written, except that one which came too late is moved before its reader."""
    producer = {name: place for place, node in enumerate(nodes) for name in node.output}
    ordered, seen = [], set()
    stack = [(place, False) for place in reversed(range(len(nodes)))]
    while stack:
        place, ready = stack.pop()
        if ready:
            ordered.append(nodes[place])
        elif place not in seen:
            seen.add(place)
            stack.append((place, True))
            stack += [(producer[name], False) for name in _reads(nodes[place]) if name in producer]
    return ordered
