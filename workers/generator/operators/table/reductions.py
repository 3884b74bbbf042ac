"""Operators that combine the values along an axis."""

from workers.generator.operators.row import ONCE, Row, t
from workers.generator.operators.table.shared import AXIS, IMAGES, POSITIVE, RANKS

AXES = [[-1], None, [], [0], [1], [0, -1], [1, 0]]


ROWS = (
    # Along an axis.
    Row(
        "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare "
        "ReduceLogSumExp",
        RANKS,
        axes=AXES,
    ),
    Row("ReduceLogSum", [(t(2, 3, 19, within=POSITIVE),), (t(4, 4, within=POSITIVE),)], axes=AXES),
    Row("ArgMax ArgMin Softmax LogSoftmax Hardmax", RANKS, axis=[-1, None, 0, 1, -2]),
    Row("LpNormalization", RANKS[:3], axis=AXIS, p=[None, 1]),
    Row("CumSum CumProd LogCumSumExp", RANKS, axis=[-1, 0, 1]),
    Row("TopK", RANKS[:3], K=[[2], [1], [3], [19]], k=[2, 1], axis=AXIS, sorted=[None]),
    Row(
        "Unique",
        [(t(4, 3, within=(0, 2), dtype="i64"),), (t(19),)],
        axis=[None, 0, -1],
        outputs=[[0], [0, 1, 2, 3]],
    ),
    Row("NonZero", [(t(3, 4, within=(-1, 2), dtype="i32"),), (t(2, 3, 4),), (t(0, 2),)]),
    # Normalisation.
    Row(
        "LayerNormalization RMSNormalization",
        [
            (t(2, 3, 19), t(19)),
            (t(2, 3, 19), t(19), {"B": t(19)}),
            (t(2, 3, 8), t(3, 8), {"axis": 1}),
            (t(4, 4), t(4, 4), {"axis": 0, "B": t(4, 4)}),
            (t(2, 4, 4), t(4, 1)),
            (t(3, 256), t(256), {"axis": -1}),
        ],
        axis=[None],
        outputs=[[0], [0, 1, 2]],
    ),
    Row(
        "BatchNormalization",
        [
            (t(*shape), t(3), t(3), t(3), t(3, within=POSITIVE))
            for shape in ((2, 3, 4, 5), (3, 3), (2, 3, 19))
        ],
        momentum=[None],
        spatial=[None],
        training_mode=[None],
    ),
    Row("InstanceNormalization", [(t(2, 3, 4, 5), t(3), t(3)), (t(1, 3, 19), t(3), t(3))]),
    Row("GroupNormalization", [(t(2, 4, 3, 5), t(4), t(4))], since=21, num_groups=[2, 1, 4]),
    Row("MeanVarianceNormalization", IMAGES, axes=[None, [1, 2, 3], [2, 3]], epsilon=[None]),
    Row("LRN", [(t(2, 5, 3, 4),)], size=[3, 5, 2], alpha=[0.5, None], beta=[None, 0.5]),
    # Losses.
    Row(
        "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
        [(t(4, 3), [0, 2, 1, 2]), (t(2, 3, 2), [[1, 0], [2, 1]], t(3, within=POSITIVE))],
        reduction=[None, "none", "sum"],
        ignore_index=[None, 1],
    ),
    # So many equal terms that too few accumulators show, or so many rows that threads share them.
    Row("ReduceSum ReduceMean ReduceL2", [(t(1, 2**21, within=(0.1, 0.1)),)], effort=ONCE),
    Row("ReduceSum ReduceMax ArgMax Softmax", [(t(300, 300),)], effort=ONCE, axis=[0], axes=[[0]]),
    Row(
        "ScatterND",
        [(t(2, 8), t(4096, 1, within=(0, 2)), t(4096, 8))],
        effort=ONCE,
        reduction=["add"],
    ),
    Row(
        "ScatterElements",
        [(t(2, 8), t(4096, 8, within=(0, 2)), t(4096, 8))],
        effort=ONCE,
        reduction=["add"],
    ),
)
