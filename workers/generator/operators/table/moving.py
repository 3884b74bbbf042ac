"""Operators that move values about."""

import numpy as np

from workers.generator.operators.row import MOVED, Row, t
from workers.generator.operators.table.shared import (
    AXIS,
    ONE,
    RANKS,
)

LAST = np.iinfo(np.int64).max


ROWS = (
    Row("Identity Size", ONE, effort=MOVED),
    Row("Shape", RANKS, effort=MOVED, start=[None, 1, -1, -9], end=[None, 1, -1, 9]),
    Row("Flatten", RANKS, effort=MOVED, axis=[*AXIS, 2]),
    Row(
        "Transpose",
        [
            (t(3, 19),),
            (t(4, 4), {"perm": [0, 1]}),
            *((t(2, 3, 4), {"perm": perm}) for perm in ([0, 2, 1], [1, 2, 0], [1, 0, 2])),
            *(
                (t(2, 1, 3, 4), {"perm": perm})
                for perm in ([0, 2, 3, 1], [3, 1, 0, 2], [1, 0, 2, 3])
            ),
            (t(2, 0, 3),),
        ],
        effort=MOVED,
    ),
    Row(
        "Reshape",
        [
            *((t(2, 3, 4), shape) for shape in ([4, 6], [0, -1], [-1, 0, 2], [1, 24, 1])),
            *((t(1, 1), []), (t(), [1, -1]), (t(2, 0, 3), [0, 6]), (t(0, 4), [4, 0])),
        ],
        effort=MOVED,
    ),
    Row("Squeeze", [(t(1, 3, 1),), (t(1, 1, 1),)], effort=MOVED, axes=[[0], None, [-1], [2, 0]]),
    Row(
        "Unsqueeze", [(t(3, 4),), (t(),)], effort=MOVED, axes=[[0], [-1], [1, 0], [3, 1], [-1, -3]]
    ),
    Row(
        "Expand",
        [
            (t(3, 1), [2, 3, 4]),
            (t(2, 3), [1]),
            (t(), [2, 2]),
            (t(1, 3), [0, 1]),
            (t(2, 1, 3), [4, 1]),
        ],
        effort=MOVED,
    ),
    Row("Tile", [(t(2, 3),), (t(1, 4),)], effort=MOVED, repeats=[[2, 3], [1, 1], [3, 1], [0, 2]]),
    Row(
        "Concat",
        [
            (t(3, 3), t(3, 3)),
            (t(2, 3, 4),),
            (t(2, 3), t(2, 0), t(2, 4)),
            (t(1, 2, 3), t(1, 2, 3), t(1, 2, 3)),
        ],
        effort=MOVED,
        axis=[1, 0, -1, -2],
    ),
    Row(
        "Split",
        [(t(6, 6),), (t(6, 7, 6),)],
        effort=MOVED,
        axis=AXIS[:4],
        parts=[
            {"split": [2, 4], "outputs": [0, 1]},
            {"split": [1, 0, 5], "outputs": [0, 1, 2]},
            {"outputs": [0, 1, 2]},
            {"num_outputs": 4, "outputs": [0, 1, 2, 3]},
            {"num_outputs": 2, "outputs": [0, 1]},
        ],
    ),
    Row(
        "Slice",
        [(t(4, 5, 6),)],
        effort=MOVED,
        bounds=[
            {"starts": [start], "ends": [end]}
            for start, end in ((1, 3), (0, LAST), (-1, -LAST), (-3, -1), (9, 0), (-9, 9), (2, 2))
        ],
        axes=[None, [1], [-1]],
        steps=[None, [2], [-1], [-3]],
    ),
    Row(
        "Pad",
        [(t(3, 4),), (t(1, 2),)],
        effort=MOVED,
        amounts=[
            *({"pads": pads} for pads in ([0, 1, 0, 1], [1, 0, 2, 3], [0, 0, 0, 0], [0, -1, 1, 2])),
            *({"pads": pads} for pads in ([0, 6, 0, 9], [7, 0, 0, 0])),
            {"pads": [2, 1], "axes": [-1]},
            {"pads": [1, 0, 0, 2], "axes": [1, 0]},
        ],
        mode=[None, "edge", "reflect", "wrap"],
        constant_value=[None, 3],
        value=[None, 3.0],
    ),
    Row("CenterCropPad", [(t(5, 6),)], effort=MOVED, shape=[[2, 9], [8, 3]], axes=[None, [-1, 0]]),
    Row(
        "DepthToSpace",
        [(t(1, 8, 2, 3),), (t(2, 4, 1, 1),)],
        effort=MOVED,
        blocksize=[2],
        mode=[None, "CRD"],
    ),
    Row("SpaceToDepth", [(t(1, 2, 4, 6),), (t(2, 1, 6, 6),)], effort=MOVED, blocksize=[2, 3]),
    Row("Trilu", [(t(4, 4),), (t(2, 3, 5),), (t(5, 1),)], effort=MOVED, k=[None, 1, -2, 9]),
    Row("EyeLike", [(t(3, 3),), (t(2, 5),)], effort=MOVED, k=[None, 1, -1, 9]),
    Row(
        "ReverseSequence",
        [(t(3, 3, 2), [3, 1, 2]), (t(2, 4), [4, 2], {"batch_axis": 0, "time_axis": 1})],
        effort=MOVED,
        batch_axis=[None],
        time_axis=[None],
    ),
    Row(
        "Compress",
        [(t(3, 3),)],
        effort=MOVED,
        condition=[[1, 0, 1], [0, 0, 0], [0, 1]],
        axis=AXIS[:4],
    ),
    Row(
        "Gather",
        [(t(3, 4, 5),)],
        effort=MOVED,
        indices=[[2, 0, 2], 1, -1, [[0, -2], [1, 1]], [], [0, 1, 2]],
        axis=AXIS,
    ),
    Row(
        "GatherElements",
        [(t(3, 3),), (t(4, 5),)],
        effort=MOVED,
        indices=[[[2, 0, 1], [1, 1, 0], [0, 2, 2]], [[-1, 0], [1, -3]], [[1], [0], [2]]],
        axis=AXIS[:4],
    ),
    Row(
        "GatherND",
        [(t(2, 3, 4),)],
        effort=MOVED,
        indices=[[[1, 2], [0, 0]], [[1], [0]], [[[-1, 1]], [[0, -2]]], [[1, 2, 3]]],
    ),
    Row(
        "ScatterElements",
        [
            (t(3, 3), [[2, 0, 1], [1, 2, 0]], t(2, 3)),
            (t(3, 4), [[-1, 0], [1, -2]], t(2, 2)),
            (t(3, 4), [[1, 1], [1, 1]], t(2, 2)),
        ],
        axis=AXIS[:4],
        reduction=[None, "add", "mul", "max", "min"],
    ),
    Row(
        "ScatterND",
        [
            (t(3, 4), [[2], [0]], t(2, 4)),
            (t(3, 4), [[-1, 1], [0, -2]], t(2)),
            (t(3, 2, 2), [[1], [1]], t(2, 2, 2)),
        ],
        reduction=[None, "add", "mul", "max", "min"],
    ),
    Row(
        "OneHot",
        [
            (np.array(indices, np.int64), np.int64(4), t(2))
            for indices in ([[0, 3], [2, 1]], [-1, 2, -4], [1, 7])
        ],
        since=11,
        effort=MOVED,
        axis=AXIS,
    ),
    Row(
        "Range",
        [
            (0, 5, 1),
            (7, -2, -3),
            (3, 3, 1),
            (0.5, 2.25, 0.25),
            (4, 1, 2),
            tuple(np.array([2**55 + 1, 2**55 + 8, 3], np.int64)),
        ],
        effort=MOVED,
    ),
)
