"""Cuts some of a graph's nodes out as a model of their own."""

import contextlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import onnx
from onnx.shape_inference import InferenceError, infer_shapes

from workers.graph.arrays import Arrays
from workers.graph.convert import to_ir, to_proto
from workers.graph.dag import Dag
from workers.graph.library import ir
from workers.graph.precision import ELEMENT_TYPES, half_precision
from workers.graph.unrolling import CONTROL_FLOW

GIVEN = "::given::"


@dataclass(frozen=True)
class Piece:
    """Some nodes of a graph, by their indices in its Dag, and the tensors to give as outputs."""

    nodes: frozenset[int]
    outputs: tuple[str, ...]


class Cutter:
    """Cuts any number of pieces from one model, which it leaves unchanged."""

    def __init__(self, source: onnx.ModelProto) -> None:
        self.source, self.dag, self.half = source, Dag(source), half_precision(source.graph)
        self.whole = Piece(frozenset(range(len(self.dag.nodes))), tuple(self.dag.outputs))
        self._latest = self.whole, source
        with contextlib.suppress(InferenceError, onnx.checker.ValidationError, ValueError):
            source = infer_shapes(source)
        self._typed = _by_name(to_ir(source).graph) | {
            value.name: value for value in self.dag.model.graph.outputs if value.name
        }

    @property
    def has_control_flow(self) -> bool:
        return any(node.op_type in CONTROL_FLOW for node in self.dag.nodes)

    def computing(self, tensors: Iterable[str], given: Collection[str] = ()) -> Piece:
        """The piece that computes these tensors from those given, and exposes no others."""
        outputs = tuple(tensors)
        return Piece(frozenset(self.dag.ancestors(outputs, given)), outputs)

    def model(self, piece: Piece, inputs: Arrays) -> onnx.ModelProto:
        """The piece as a model, in which what it reads from other nodes has become an input."""
        if piece == self.whole:
            return self.source
        # A search asks twice for each piece: to convert its inputs, and then to run it.
        if piece != self._latest[0]:
            self._latest = piece, to_proto(self._cut(piece, inputs))
        return self._latest[1]

    def isolated(self, given: Arrays) -> onnx.ModelProto:
        """A model with these tensors as its outputs, whose readers read new inputs instead.

        Each input is called `GIVEN` and then its tensor's name. So no error crosses such a tensor.
        """
        model = to_ir(self.source)
        values = _by_name(model.graph)
        model.graph.outputs.clear()
        for name in given:
            fed = self._input(name, given)
            stand_in = ir.Value(name=GIVEN + name, type=fed.type, shape=ir.Shape(given[name].shape))
            values[name].replace_all_uses_with(stand_in)
            model.graph.inputs.append(stand_in)
            model.graph.outputs.append(values[name])
        return to_proto(model)

    def _cut(self, piece: Piece, inputs: Arrays) -> ir.Model:
        dag, graph = self.dag, self.dag.model.graph
        used = _used(dag, piece.nodes, piece.outputs)
        fed = [self._input(name, inputs) for name in dag.boundary(piece.nodes)]
        view = ir.GraphView(
            [value for value in graph.inputs if value.name in used] + fed,
            [self._typed[name] for name in dict.fromkeys(piece.outputs)],
            nodes=[dag.nodes[index] for index in sorted(piece.nodes)],
            initializers=[value for name, value in graph.initializers.items() if name in used],
            opset_imports=graph.opset_imports,
            name=graph.name or "graph",
        )
        # A view is serialised just as a graph is, and saves cloning the nodes.
        functions = list(dag.model.functions.values())
        return ir.Model(cast(ir.Graph, view), ir_version=dag.model.ir_version, functions=functions)

    def _input(self, name: str, inputs: Arrays) -> ir.Value:
        """An input needs a type and a rank. Where inference found none, they are its array's."""
        known = self._typed[name]
        if isinstance(known.type, ir.TensorType) and known.dtype and known.shape is not None:
            return known
        dtype = ir.DataType.from_numpy(inputs[name].dtype)
        if self.half and dtype is ir.DataType.FLOAT:
            dtype = ir.DataType(ELEMENT_TYPES[self.half])
        return ir.val(name, known.dtype or dtype, inputs[name].shape)


def expose(model: ir.Model, tensors: Sequence[str]) -> None:
    """Make these tensors the model's outputs, and drop all that they do not need."""
    dag, graph, values = Dag(model), model.graph, _by_name(model.graph)
    kept = dag.ancestors(tensors)
    used = _used(dag, kept, tensors)
    graph.outputs[:] = [values[name] for name in tensors]
    graph.inputs[:] = [value for value in graph.inputs if value.name in used]
    graph.remove(node for index, node in enumerate(dag.nodes) if index not in kept)
    for name in graph.initializers.keys() - used:
        del graph.initializers[name]


def _used(dag: Dag, nodes: Iterable[int], outputs: Iterable[str]) -> set[str]:
    return {name for index in nodes for name in dag.reads[index]}.union(outputs)


def _by_name(graph: ir.Graph) -> dict[str, ir.Value]:
    return ir.convenience.create_value_mapping(graph, include_subgraphs=False)
