"""Rewrites an fp32 graph so that every weight and every operator's result is rounded to 16 bits."""

import math
import random
from collections.abc import Callable, Iterable

import numpy as np
import onnx.version_converter

from workers.graph.convert import to_ir, to_proto
from workers.graph.dag import SHAPE_READERS, Dag, names_of
from workers.graph.library import ir
from workers.graph.precision import ELEMENT_TYPES, LARGEST, Half

BF16_OPSET = 13

# An operator's inputs, from this position on, decide a shape or an index and must stay exact.
EXACT_FROM = {
    "ConstantOfShape": 0,
    "Range": 0,
    "Expand": 1,
    "Gather": 1,
    "Pad": 1,
    "Reshape": 1,
    "Resize": 1,
    "Slice": 1,
    "Split": 1,
    "Tile": 1,
    "TopK": 1,
    "Upsample": 1,
}


def with_rounding(
    model: ir.Model, half: Half, draw: int, floats_of: Callable[[ir.Model], Iterable[str]]
) -> ir.Model:
    """Add nodes that round each fp32 tensor. `floats_of` names a model's fp32 inputs and outputs.

    Draw 0 is true rounding. Any other gives each result a random error of the same size.
    """
    if half == "bf16" and model.opset_imports.get("", BF16_OPSET) < BF16_OPSET:
        model = to_ir(onnx.version_converter.convert_version(to_proto(model), BF16_OPSET))
    dag, graph = Dag(model), model.graph
    rounded = _floats(model, floats_of) - _shape_arguments(dag)
    sources = dict.fromkeys((*graph.initializers.values(), *graph.inputs))
    rounder = _Rounder(graph, half, draw)

    # Appending a node that the graph already has moves it to the end.
    for source in (each for each in sources if each.name in rounded):
        uses = [use for use in source.uses() if use.node.graph is graph]
        result = ir.Value(name=f"{source.name}::rounded")
        rounder.append(source, result)
        for reader, position in uses:
            reader.replace_input_with(position, result)
    for node in dag.nodes:
        graph.append(node)
        for exact in node.outputs:
            if (name := exact.name or "") in rounded:
                # The rounded value takes over the name, as it may be an output.
                result = ir.Value(name=name, type=exact.type, shape=exact.shape)
                exact.replace_all_uses_with(result, replace_graph_outputs=True)
                exact.name = f"{name}::exact"
                rounder.append(exact, result, noisy=draw > 0 and name in dag.data_dependent)
    return model


def _floats(model: ir.Model, floats_of: Callable[[ir.Model], Iterable[str]]) -> set[str]:
    """The fp32 tensors, found by making every tensor an output for a moment."""
    graph, outputs = model.graph, list(model.graph.outputs)
    inner = [v for node in graph for v in node.outputs if v.name and not v.is_graph_output()]
    graph.outputs.extend(inner)
    floats = set(floats_of(model))
    graph.outputs[:] = outputs
    weights = graph.initializers.tensor_items()
    return floats | {name for name, tensor in weights if tensor.dtype is ir.DataType.FLOAT}


def _shape_arguments(dag: Dag) -> set[str]:
    """The tensors that only describe a shape, where rounding would change what is computed."""
    shapes = {dag.writes[n][0] for n, node in enumerate(dag.nodes) if node.op_type in SHAPE_READERS}
    arguments = (node.inputs[EXACT_FROM.get(node.op_type, 99) :] for node in dag.nodes)
    names = {name for values in arguments for name in names_of(values)}
    names -= dag.data_dependent.intersection(dag.producer)
    for index in dag.ancestors(names, given=shapes):
        names.update(dag.reads[index])
    return names


class _Rounder:
    def __init__(self, graph: ir.Graph, half: Half, draw: int) -> None:
        self.graph, self.element, self.largest = graph, ELEMENT_TYPES[half], LARGEST[half]
        opsets = graph.opset_imports
        self.opset = opsets.get("ai.onnx") or opsets.setdefault("", BF16_OPSET)
        self.limits = self._constant("least", -self.largest), self._constant("most", self.largest)
        self.root_2 = self._constant("root_2", math.sqrt(2))
        self.frequency = self._constant("frequency", random.Random(draw).uniform(1e8, 2e8))

    def append(self, source: ir.Value, result: ir.Value, *, noisy: bool = False) -> None:
        """x + (round(clip(x)) - clip(x)), which leaves a value that would overflow as it is."""

        def op(operator: str, *inputs: ir.Value, **attributes: float) -> ir.Value:
            output = ir.Value(name=f"{result.name}::{len(self.graph)}")
            ir.node(operator, inputs, attributes, outputs=[output], name="", graph=self.graph)
            return output

        if self.opset >= 11:
            clipped = op("Clip", source, *self.limits)
        else:
            clipped = op("Clip", source, min=-self.largest, max=self.largest)
        narrow = op("Cast", clipped, to=self.element)
        error = op("Sub", op("Cast", narrow, to=ir.DataType.FLOAT), clipped)
        if noisy:  # From a fast sine, since ONNX Runtime lacks RandomNormalLike at opset 22.
            noise = op("Sin", op("Mul", op("Tanh", error), self.frequency))
            error = op("Mul", error, op("Mul", noise, self.root_2))
        ir.node("Add", [source, error], outputs=[result], name="", graph=self.graph)

    def _constant(self, name: str, number: float) -> ir.Value:
        value = ir.Value(name=f"::{name}", const_value=ir.Tensor(np.array(number, np.float32)))
        self.graph.register_initializer(value)
        return value
