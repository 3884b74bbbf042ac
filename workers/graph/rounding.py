"""Rewrites an fp32 graph so that its tensors are rounded to 16 bits, or overflow as fp16 does."""

import math
import random
from collections.abc import Collection

import onnx.version_converter

from workers.graph.convert import to_ir, to_proto
from workers.graph.dag import SHAPE_READERS, Dag, names_of
from workers.graph.editing import Writer, pass_through
from workers.graph.library import ir
from workers.graph.precision import ELEMENT_TYPES, LARGEST, Half

BF16_OPSET = 13
# Times this, a value that is too large for fp16 is too large for fp32. Any other is unharmed.
FP32_OVER_FP16 = 2.0 ** (128 - 16)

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


def with_bf16(model: ir.Model) -> ir.Model:
    """The model at an opset whose Cast knows bf16."""
    if model.opset_imports.get("", BF16_OPSET) < BF16_OPSET:
        return to_ir(onnx.version_converter.convert_version(to_proto(model), BF16_OPSET))
    return model


def add_rounding(model: ir.Model, tensors: Collection[str], half: Half, draw: int) -> None:
    """Round these fp32 tensors, but leave a value that would overflow as it is.

    Draw 0 is true rounding. Any other gives each result a random error of the same size.
    """
    dags = [Dag(model, graph) for graph in model.graphs()]
    rounded = set(tensors).difference(*map(_shape_arguments, dags))
    noisy = {name for dag in dags if draw for name in dag.data_dependent if name in dag.producer}
    writer, largest = Writer(model, "rounding"), LARGEST[half]
    limits = writer.constant(-largest), writer.constant(largest)
    root_2 = writer.constant(math.sqrt(2))
    frequency = writer.constant(random.Random(draw).uniform(1e8, 2e8))

    def round_(graph: ir.Graph, exact: ir.Value) -> ir.Value:
        """x + (round(clip(x)) - clip(x))"""

        def op(operator: str, *inputs: ir.Value, **attributes: float) -> ir.Value:
            return writer.op(graph, operator, *inputs, **attributes)

        if writer.opset >= 11:
            clipped = op("Clip", exact, *limits)
        else:
            clipped = op("Clip", exact, min=-largest, max=largest)
        narrow = op("Cast", clipped, to=ELEMENT_TYPES[half])
        error = op("Sub", op("Cast", narrow, to=ir.DataType.FLOAT), clipped)
        # The noise is a fast sine, since ONNX Runtime lacks RandomNormalLike at opset 22.
        if exact.name in noisy:
            noise = op("Sin", op("Mul", op("Tanh", error), frequency))
            error = op("Mul", error, op("Mul", noise, root_2))
        return op("Add", exact, error)

    pass_through(model, rounded, round_)


def add_overflow(model: ir.Model, tensors: Collection[str]) -> None:
    """Make these fp32 tensors infinite wherever they are too large for fp16."""
    writer = Writer(model, "overflow")
    up, down = writer.constant(FP32_OVER_FP16), writer.constant(1 / FP32_OVER_FP16)

    def overflow(graph: ir.Graph, value: ir.Value) -> ir.Value:
        return writer.op(graph, "Mul", writer.op(graph, "Mul", value, up), down)

    pass_through(model, tensors, overflow)


def _shape_arguments(dag: Dag) -> set[str]:
    """The tensors that only describe a shape, where rounding would change what is computed."""
    shapes = {dag.writes[n][0] for n, node in enumerate(dag.nodes) if node.op_type in SHAPE_READERS}
    arguments = (node.inputs[EXACT_FROM.get(node.op_type, 99) :] for node in dag.nodes)
    names = {name for values in arguments for name in names_of(values)}
    names -= dag.data_dependent.intersection(dag.producer)
    for index in dag.ancestors(names, given=shapes):
        names.update(dag.reads[index])
    return names
