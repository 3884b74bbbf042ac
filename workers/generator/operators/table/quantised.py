"""Quantised operators. The scales are far from round numbers, so that few values are ties."""

import numpy as np

from workers.generator.operators.row import Row, Tensor, t
from workers.generator.operators.table.shared import (
    DILATIONS,
    PADDINGS,
    POSITIVE,
    STRIDES,
)

SCALE, SCALES = np.float32(0.0371), np.array([0.0371, 0.0113, 0.0797], np.float32)
U8, I8 = (0, 256), (-63, 64)


def _u8(*shape: int) -> Tensor:
    return t(*shape, within=U8, dtype="u8")


def _i8(*shape: int) -> Tensor:
    return t(*shape, within=I8, dtype="i8")


ROWS = (
    Row(
        "QuantizeLinear",
        [
            (t(3, 19), SCALE, np.uint8(121)),
            (t(3, 19), np.float32(2**-5), np.int8(0)),
            (t(3, 19), SCALE),
            (t(3, 19), np.float32(0.0113), np.int8(-5)),
            (t(3, 19), np.float32(0.0113), np.int16(-500)),
            (t(2, 3, 3), SCALES, np.array([100, 128, 7], np.uint8)),
            (t(3, 2, 3), SCALES, np.array([0, 9, -7], np.int8), {"axis": -1}),
            (t(3, 4), np.tile(SCALES[:, None], 2), np.full((3, 2), 3, np.int8), {"block_size": 2}),
        ],
        block_size=[None],
        output_dtype=[None],
        precision=[None],
        saturate=[None],
    ),
    Row(
        "DequantizeLinear",
        [
            (_u8(3, 19), SCALE, np.uint8(121)),
            (_i8(3, 19), SCALE),
            (t(3, 19, within=(-(2**30), 2**30), dtype="i32"), SCALE),
            (t(3, 19, within=(0, 65536), dtype="u16"), SCALE, np.uint16(40000)),
            (_u8(2, 3, 3), SCALES, np.array([100, 128, 7], np.uint8)),
            (_i8(3, 2, 3), SCALES, np.array([0, 9, -7], np.int8), {"axis": 0}),
            (
                _i8(3, 3),
                np.tile(SCALES[:, None], 2),
                np.full((3, 2), 3, np.int8),
                {"block_size": 2},
            ),
        ],
        output_dtype=[None],
        block_size=[None],
    ),
    Row("DynamicQuantizeLinear", [(t(3, 19),), (t(7, within=POSITIVE),)]),
    Row(
        "MatMulInteger",
        [
            (_u8(3, 19), _u8(19, 3)),
            (_u8(3, 19), _i8(19, 3), np.uint8(9), np.int8(-4)),
            (_i8(2, 3, 5), _i8(5, 3), np.int8(9), np.array([1, -2, 3], np.int8)),
            (_u8(1, 33), _u8(33, 17), np.uint8(200), np.uint8(130)),
            (_u8(3, 0), _u8(0, 3), np.uint8(1), np.uint8(2)),
        ],
    ),
    Row(
        "QLinearMatMul",
        [
            (
                _u8(3, 19),
                SCALE,
                np.uint8(128),
                _u8(19, 3),
                SCALE,
                np.uint8(120),
                np.float32(1.37),
                np.uint8(100),
            ),
            (
                _i8(2, 3, 5),
                SCALE,
                np.int8(3),
                _i8(5, 3),
                SCALES,
                np.array([0, 0, 0], np.int8),
                np.float32(0.137),
                np.int8(-9),
            ),
        ],
    ),
    Row(
        "QLinearConv",
        [
            (
                _u8(1, 2, 5, 6),
                SCALE,
                np.uint8(128),
                _i8(3, 2, 2, 3),
                SCALES,
                np.array([0, 0, 0], np.int8),
                np.float32(0.537),
                np.uint8(100),
                np.array([900, -2000, 40], np.int32),
            ),
            (
                _u8(1, 8, 4, 4),
                SCALE,
                np.uint8(99),
                _u8(8, 1, 3, 3),
                SCALE,
                np.uint8(120),
                np.float32(0.537),
                np.uint8(100),
                {"group": 8},
            ),
        ],
        padding=PADDINGS[:4],
        strides=STRIDES[:2],
    ),
    Row(
        "ConvInteger",
        [
            (_u8(1, 2, 5, 6), _u8(3, 2, 2, 3), np.uint8(9), np.uint8(130)),
            (_u8(1, 4, 5, 5), _u8(4, 2, 2, 2), {"group": 2}),
        ],
        padding=PADDINGS[:4],
        strides=STRIDES[:2],
        dilations=DILATIONS,
    ),
)
