"""Operators that work element by element, and need more than their schemas tell."""

from onnx import TensorProto

from workers.generator.operators.row import MOVED, PAIRS, Row, t
from workers.generator.operators.table.shared import ONE, POSITIVE, TWO, UNIT

CAST_TYPES = [
    *(TensorProto.INT64, TensorProto.INT32, TensorProto.INT8, TensorProto.UINT8),
    *(TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE),
]


ROWS = (
    Row("Sqrt Log Log1p", [(t(3, 19, within=POSITIVE),), (t(within=POSITIVE),)]),
    Row("Acos Asin Atanh Tan", [(t(3, 19, within=UNIT),), (t(within=UNIT),)]),
    Row("Acosh", [(t(3, 19, within=(1.1, 9)),)]),
    Row(
        "Pow",
        [
            (t(3, 19, within=POSITIVE), t(3, 19, within=(0, 4))),
            *((t(3, 19), power) for power in (2, 3, 1, 0, -1, [[[2]]])),
            *((t(3, 19, within=POSITIVE), power) for power in (0.5, -0.5)),
            (t(3, 19), t(19, within=(0, 4), dtype="i64")),
            (t(3, 19, within=(9, 16), dtype="i64"), t(19, within=(12, 16))),
            (t(3, 19, within=(1, 9), dtype="i32"), t(19, within=(0, 4), dtype="f32")),
            (2, t(3, 19)),
        ],
    ),
    Row("Max Min Sum Mean", [*TWO, (t(3, 4),), (t(2, 3, 4), t(3, 1), t(4))], since=8),
    Row("Mod", TWO, fmod=[1]),
    Row("Mod", TWO[:1], fmod=[None]),
    Row("BitShift", [(t(3, 19), t(19, within=(0, 8)))], direction=["LEFT", "RIGHT"]),
    Row("PRelu", [(t(2, 3, 19), t(19)), (t(2, 3, 3), t(3, 1)), (t(3, 3, 3), t(3)), (t(5), t())]),
    Row("Clip", ONE, min=[-0.5, None, 0.0, 2.0], max=[1.0, None, 0.0]),
    Row(
        "Where",
        [(t(3, 19), t(3, 19), t(3, 19)), (t(3, 1), t(4), t()), (t(), t(3), t(2, 1))],
    ),
    Row(
        "Cast",
        ONE[:1],
        to=CAST_TYPES,
        saturate=[None],
    ),
    Row(
        "Cast",
        [(t(3, 19, dtype=name),) for name in ("f64", "f16", "bool")]
        + [
            (t(3, 19, within=(-(2**40), 2**40), dtype="i64"),),
            (t(3, 19, within=(0, 256), dtype="u8"),),
        ]
        + [(t(3, 19, within=(2**31, 2**32), dtype="u32"),), (t(3, 19, within=(0, 250)),)],
        effort=PAIRS,
        since=21,
        to=CAST_TYPES,
        saturate=[None],
    ),
    Row("GeGLU SwiGLU", TWO[:1]),
    Row("Gelu", ONE, approximate=[None, "tanh"]),
    Row("Dropout", ONE[:1], effort=MOVED, ratio=[None, 0.25], seed=[None]),
)
