"""A small graph with its input values, in a form that is cheap to vary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ulpgate.stats.error_statistics import Array
from workers.graph.arrays import Arrays
from workers.oracles.standard.call import attribute_value

Dims = tuple[str | int, ...]


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, proto: onnx.NodeProto) -> Node:
        attributes = {each.name: attribute_value(each) for each in proto.attribute}
        return cls(proto.op_type, tuple(proto.input), tuple(proto.output), attributes)

    @property
    def name(self) -> str:
        return next(filter(None, self.outputs))

    def walk(self) -> Iterator[Node]:
        """Itself, and the nodes in its branches."""
        yield self
        for value in self.attributes.values():
            if isinstance(value, onnx.GraphProto):
                yield from (node for inner in value.node for node in Node.of(inner).walk())

    def reading(self, slot: int, tensor: str) -> Node:
        return replace(self, inputs=(*self.inputs[:slot], tensor, *self.inputs[slot + 1 :]))

    def renamed(self, names: Mapping[str, str]) -> Node:
        inputs, outputs = (tuple(names.get(n, n) for n in ns) for ns in (self.inputs, self.outputs))
        attributes = {
            key: _renamed(value, names) if isinstance(value, onnx.GraphProto) else value
            for key, value in self.attributes.items()
        }
        return Node(self.operator, inputs, outputs, attributes)

    def proto(self) -> onnx.NodeProto:
        name = f"{self.operator}_{self.name}"
        node = helper.make_node(self.operator, self.inputs, self.outputs, name)
        for key, value in sorted(self.attributes.items()):
            kind = onnx.AttributeProto.INTS if value == [] else None
            node.attribute.append(helper.make_attribute(key, value, attr_type=kind))
        return node


@dataclass(frozen=True)
class Draft:
    """It may be invalid: `examples.answered` finds out."""

    opset: int
    nodes: tuple[Node, ...]
    inputs: Arrays
    constants: Arrays
    outputs: tuple[str, ...]
    dims: Mapping[str, Dims] = field(default_factory=dict)
    """The shape of each seeded tensor, in the pattern's own symbols."""
    is_dynamic: bool = False
    """Whether the model leaves its inputs' sizes open."""
    is_guarded: bool = False
    """Whether a plain node goes before and after it, since rewrites shun a graph's edges."""

    @property
    def given(self) -> Arrays:
        return {**self.inputs, **self.constants}

    def all_nodes(self) -> Iterator[Node]:
        return (inner for node in self.nodes for inner in node.walk())

    def made(self) -> list[str]:
        """The names of its nodes' results."""
        return [name for node in self.nodes for name in node.outputs if name]

    def edges(self) -> Iterator[tuple[Node, int, str]]:
        """Each node's operands, with their slots."""
        for node in self.nodes:
            yield from ((node, slot, name) for slot, name in enumerate(node.inputs) if name)

    def producer(self, tensor: str) -> Node | None:
        return next((node for node in self.nodes if tensor in node.outputs), None)

    def consumers(self, tensor: str) -> list[tuple[Node, int]]:
        return [(node, slot) for node, slot, name in self.edges() if name == tensor]

    def replacing(self, old: Node, *new: Node) -> Draft:
        at = self.nodes.index(old)
        return replace(self, nodes=(*self.nodes[:at], *new, *self.nodes[at + 1 :]))

    def with_values(self, arrays: Arrays) -> Draft:
        """Other values for inputs or constants. An unknown name is a new constant."""
        fed = {name: array for name, array in arrays.items() if name in self.inputs}
        fixed = {name: array for name, array in arrays.items() if name not in fed}
        return replace(self, inputs={**self.inputs, **fed}, constants={**self.constants, **fixed})

    def feeding(self, *names: str) -> Draft:
        """With these constants as inputs."""
        fed = {name: array for name, array in self.constants.items() if name in names}
        fixed = {name: array for name, array in self.constants.items() if name not in names}
        return replace(self, inputs={**self.inputs, **fed}, constants=fixed)

    def fixing(self, *names: str) -> Draft:
        """With these inputs as constants."""
        fed = {name: array for name, array in self.inputs.items() if name not in names}
        fixed = {name: array for name, array in self.given.items() if name not in fed}
        return replace(self, inputs=fed, constants=fixed)

    def pruned(self) -> Draft:
        """Without the inputs and constants that nothing reads."""
        used = {name for node in self.all_nodes() for name in node.inputs} | set(self.outputs)
        inputs, constants = (
            {name: array for name, array in arrays.items() if name in used}
            for arrays in (self.inputs, self.constants)
        )
        return replace(self, inputs=inputs, constants=constants)

    def model(self) -> onnx.ModelProto:
        """With untyped outputs, and the oldest IR version, so that old runtimes can load it."""
        graph = subgraph(self.nodes, self.outputs, "generated")
        graph.input.extend(self._declared(name, array) for name, array in self.inputs.items())
        graph.initializer.extend(
            numpy_helper.from_array(array, name) for name, array in self.constants.items()
        )
        opsets = [helper.make_opsetid("", self.opset)]
        # Before IR version 4, every constant had to be an input too.
        version = max(helper.find_min_ir_version_for(opsets), 4)
        return helper.make_model(graph, opset_imports=opsets, ir_version=version)

    def _declared(self, name: str, array: Array) -> onnx.ValueInfoProto:
        shape = [f"n{size}" if self.is_dynamic and size > 1 else size for size in array.shape]
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, element, shape)


Offer = Callable[[str, Draft], bool]
"""Takes a label and a draft, and tells whether that made a new example."""


def subgraph(nodes: Sequence[Node], outputs: Sequence[str], name: str) -> onnx.GraphProto:
    results = [onnx.ValueInfoProto(name=output) for output in outputs]
    return helper.make_graph([node.proto() for node in nodes], name, [], results)


def _renamed(branch: onnx.GraphProto, names: Mapping[str, str]) -> onnx.GraphProto:
    copy = onnx.GraphProto()
    copy.CopyFrom(branch)
    del copy.node[:]
    copy.node.extend(Node.of(node).renamed(names).proto() for node in branch.node)
    return copy


def label_of(value: Any, separator: str = ",") -> str:
    """A number, a word or a list of them, as a case's name shows it."""
    items = np.ravel(value).tolist()
    words = (f"{each:.3g}" if isinstance(each, float) else str(each) for each in items)
    return separator.join(words) or ("scalar" if separator == "x" else "none")
