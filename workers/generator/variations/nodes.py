"""Variations of one node: an attribute, its operator, or the order of its operands."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto

from workers.generator.draft import Node, label_of
from workers.generator.operators import schemas
from workers.generator.variations.original import Original, Variants

# Operators that a rewrite may treat alike, or take for one another.
SIBLINGS = (
    ("Add", "Sub", "Mul", "Div"),
    ("Max", "Min", "Sum"),
    ("Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Elu", "Softplus", "Abs"),
    ("ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2", "ReduceProd"),
    ("MaxPool", "AveragePool", "LpPool"),
    ("GlobalAveragePool", "GlobalMaxPool"),
    ("Softmax", "LogSoftmax"),
    ("Less", "LessOrEqual", "Equal"),
    ("Transpose", "Flatten", "Identity"),
)
WINDOWS: list[dict[str, Any]] = [
    {"strides": [2, 1]},
    {"dilations": [1, 2]},
    {"pads": [1, 0, 1, 1]},
    {"pads": None, "auto_pad": "SAME_UPPER"},
    {"pads": None, "auto_pad": "VALID"},
]
# By operator, the settings that its schema does not suggest. None removes an attribute.
SETTINGS: dict[str, list[dict[str, Any]]] = {
    **dict.fromkeys(("Conv", "ConvTranspose", "MaxPool", "AveragePool"), WINDOWS),
    "Cast": [
        {"to": to}
        for to in (
            *(TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE),
            *(TensorProto.INT64, TensorProto.INT32, TensorProto.INT8, TensorProto.BOOL),
        )
    ],
    "Gelu": [{"approximate": "tanh"}],
    "Pad": [{"mode": "edge"}, {"mode": "reflect"}],
    "Resize": [
        {"mode": "linear"},
        {"nearest_mode": "ceil"},
        {"coordinate_transformation_mode": "align_corners"},
        {"coordinate_transformation_mode": "half_pixel"},
    ],
}
# These mean something only together with another attribute, or a further output.
LEFT_ALONE = (
    *("momentum", "training_mode", "storage_order"),
    *("antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value"),
)


def attributes(original: Original) -> Variants:
    draft = original.draft
    for node in draft.nodes:
        rank = np.ndim(original.tensors.get(node.inputs[0], 0)) if node.inputs else 0
        for setting in _settings(node, draft.opset, rank):
            merged = {**node.attributes, **setting}
            varied = replace(node, attributes={k: v for k, v in merged.items() if v is not None})
            name, value = list(setting.items())[-1]
            written = "absent" if value is None else label_of(value)
            yield f"{node.name}-{name}={written}", draft.replacing(node, varied)


def _settings(node: Node, opset: int, rank: int) -> Iterator[Mapping[str, Any]]:
    schema = onnx.defs.get_schema(node.operator, opset)
    yield from SETTINGS.get(node.operator, ())
    for name, options in schemas.attribute_options(schema).items():
        if name not in LEFT_ALONE:
            others = options if name in node.attributes else options[1:]
            yield from ({name: option} for option in others)
    known = schema.attributes
    if "axis" in known and not node.operator.endswith("Linear"):
        yield from ({"axis": axis} for axis in dict.fromkeys((0, 1, rank - 1, -1, -2)))
    if "axes" in known:
        yield from ({"axes": axes} for axes in ([0], [1], [rank - 1], [-2], [-2, -1], None))
    if "perm" in known:
        same = list(range(rank))
        swaps = ([*same[:-2], *same[:-3:-1]], [*same[1::-1], *same[2:]])
        perms = (same, None, [*same[1:], *same[:1]], [*same[-1:], *same[:-1]], *swaps)
        yield from ({"perm": perm} for perm in perms)


def siblings(original: Original) -> Variants:
    draft = original.draft
    for node in draft.nodes:
        for operator in next((each for each in SIBLINGS if node.operator in each), ()):
            known = onnx.defs.get_schema(operator).attributes.keys() | {"axes"}
            kept = {name: value for name, value in node.attributes.items() if name in known}
            varied = replace(node, operator=operator, attributes=kept)
            yield f"{node.name}={operator}", draft.replacing(node, varied)


def operand_order(original: Original) -> Variants:
    """The last two operands swapped, or one of them used twice. Or an optional one left out."""
    draft = original.draft
    for node in draft.nodes:
        if len(node.inputs) < 2:
            continue
        *others, left, right = node.inputs
        formals = onnx.defs.get_schema(node.operator, draft.opset).inputs
        orders = {}
        if node.operator in (
            *SIBLINGS[0],
            *SIBLINGS[1],
            "Pow",
            "MatMul",
            "Concat",
            "Where",
            "Clip",
        ):
            orders = {"swapped": (*others, right, left), "twice": (*others, left, left)}
        for slot, formal in enumerate(formals[: len(node.inputs)]):
            if formal.option == formal.option.Optional and node.inputs[slot]:
                rest = node.reading(slot, "").inputs
                orders[f"no_{formal.name}"] = rest if rest[-1] else rest[:-1]
        for label, inputs in orders.items():
            yield f"{node.name}-{label}", draft.replacing(node, replace(node, inputs=inputs))
