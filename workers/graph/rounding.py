"""Rewrites an fp32 graph so that every weight and every operator's result is rounded to 16 bits."""

import math
import random
from collections.abc import Collection
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from workers.graph.dag import SHAPE_READERS, Dag
from workers.graph.precision import ELEMENT_TYPES, LARGEST, Half

DEFAULT_OPSET = 13

# An operator's inputs, from this place on, decide a shape or an index and must stay exact.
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


def add_rounding(model: onnx.ModelProto, floats: Collection[str], half: Half, draw: int) -> None:
    """Round the tensors named in `floats`, keeping their names.

    Draw 0 is true rounding. Any other gives each result a random error of the same size.
    """
    dag, graph = Dag(model), model.graph
    rounded = set(floats) - _exact(dag)
    rounder = _Rounder(model, half, draw)

    inputs = {value.name: value for value in graph.input}
    sources = [*(tensor.name for tensor in graph.initializer), *inputs]
    # An input keeps its name for the caller, so there the readers take a new name.
    renamed = {name: f"{name}::rounded" for name in sources if name in rounded}
    nodes = [node for name, new in renamed.items() for node in rounder.nodes(name, new)]
    for original in dag.nodes:
        node = onnx.NodeProto()
        node.CopyFrom(original)
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [f"{name}::exact" if name in rounded else name for name in node.output]
        nodes.append(node)
        for name in filter(rounded.__contains__, original.output):
            scrambled = draw > 0 and name in dag.varying
            nodes += rounder.nodes(f"{name}::exact", name, scrambled=scrambled)
    del graph.node[:]
    graph.node.extend(nodes)


def _exact(dag: Dag) -> set[str]:
    """The tensors that only describe a shape, where rounding would change what is computed."""
    shapes = {node.output[0] for node in dag.nodes if node.op_type in SHAPE_READERS}
    names = {name for node in dag.nodes for name in node.input[EXACT_FROM.get(node.op_type, 99) :]}
    names -= dag.varying.intersection(dag.producer)
    for place in dag.ancestors(names, given=shapes):
        names.update(dag.reads[place])
    return names


class _Rounder:
    def __init__(self, model: onnx.ModelProto, half: Half, draw: int) -> None:
        self.element, self.largest = ELEMENT_TYPES[half], LARGEST[half]
        versions = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
        if not versions:
            model.opset_import.add(domain="", version=DEFAULT_OPSET)
        self.opset = max(versions, default=DEFAULT_OPSET)
        constants = {"lowest": -self.largest, "largest": self.largest, "root_2": math.sqrt(2)}
        constants["frequency"] = random.Random(draw).uniform(1e8, 2e8)
        model.graph.initializer.extend(
            numpy_helper.from_array(np.array(value, np.float32), f"::{name}")
            for name, value in constants.items()
        )

    def nodes(self, source: str, result: str, *, scrambled: bool = False) -> list[onnx.NodeProto]:
        """x + (round(clip(x)) - clip(x)), which leaves a value that would overflow as it is."""
        nodes: list[onnx.NodeProto] = []

        def op(operator: str, *inputs: str, **attributes: Any) -> str:
            name = f"{result}::{len(nodes)}"
            nodes.append(helper.make_node(operator, inputs, [name], **attributes))
            return name

        if self.opset >= 11:
            clipped = op("Clip", source, "::lowest", "::largest")
        else:
            clipped = op("Clip", source, min=-self.largest, max=self.largest)
        narrow = op("Cast", clipped, to=self.element)
        error = op("Sub", op("Cast", narrow, to=TensorProto.FLOAT), clipped)
        if scrambled:  # By a fast sine, since ONNX Runtime lacks RandomNormalLike at opset 22.
            noise = op("Sin", op("Mul", op("Tanh", error), "::frequency"))
            error = op("Mul", error, op("Mul", noise, "::root_2"))
        return [*nodes, helper.make_node("Add", [source, error], [result])]
