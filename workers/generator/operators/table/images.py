"""Operators that slide a window over an image, or sample it."""

from workers.generator.operators.row import MOVED, PAIRS, Row, t
from workers.generator.operators.table.shared import DILATIONS, IMAGES, PADDINGS, STRIDES

LINE = {"pads": [2, 1], "strides": [2]}
VOLUME = {"pads": [1, 0, 1, 0, 1, 1], "strides": [1, 2, 2]}


ROWS = (
    # Windows.
    Row(
        "Conv",
        [
            (t(1, 2, 6, 7), t(3, 2, 3, 2), t(3)),
            (t(2, 4, 5, 5), t(4, 2, 2, 2), {"group": 2}),
            (t(1, 16, 5, 6), t(16, 1, 3, 3), t(16), {"group": 16}),
            (t(1, 16, 4, 5), t(8, 16, 1, 1)),
        ],
        padding=PADDINGS,
        strides=STRIDES,
        dilations=DILATIONS,
    ),
    Row(
        "Conv",
        [(t(2, 2, 9), t(3, 2, 3), LINE), (t(1, 2, 4, 5, 5), t(2, 2, 2, 3, 2), VOLUME)],
        effort=PAIRS,
    ),
    Row(
        "ConvTranspose",
        [(t(1, 2, 3, 4), t(2, 3, 3, 2), t(3)), (t(2, 4, 3, 3), t(4, 2, 3, 3), {"group": 2})],
        padding=[*PADDINGS, {"output_shape": [6, 6]}],
        strides=[[2, 2], None, [1, 3]],
        dilations=DILATIONS,
        output_padding=[None, [0, 1]],
    ),
    Row(
        "AveragePool MaxPool LpPool",
        IMAGES,
        kernel_shape=[[3, 3], [2, 3]],
        padding=PADDINGS,
        strides=STRIDES,
        dilations=DILATIONS,
        p=[None, 1, 3],
        outputs=[[0], [0, 1]],
    ),
    Row(
        "AveragePool MaxPool LpPool",
        [
            (t(2, 2, 9), LINE | {"kernel_shape": [3]}),
            (t(1, 2, 4, 5, 6), VOLUME | {"kernel_shape": [2, 3, 2]}),
        ],
        effort=PAIRS,
        outputs=[[0], [0, 1]],
    ),
    Row("GlobalAveragePool GlobalMaxPool", [*IMAGES, (t(2, 3, 19),), (t(1, 16, 2, 3, 2),)]),
    Row(
        "MaxUnpool",
        [(t(1, 1, 2, 2), [[[[1, 7], [8, 14]]]])],
        effort=MOVED,
        kernel_shape=[[2, 2]],
        strides=[[2, 2]],
    ),
    Row(
        "Col2Im",
        [
            (t(1, 8, 6), [3, 4], [2, 2]),
            (t(2, 4, 6), [4, 5], [2, 2], {"strides": [2, 2], "pads": [0, 1, 0, 0]}),
        ],
    ),
    # Sampling. The scales are exact in binary, so that no position depends on a rounding.
    Row(
        "Resize",
        [(t(1, 2, 4, 8),), (t(1, 1, 4, 4),)],
        since=11,
        size=[
            {"scales": [1, 1, 2, 2]},
            {"scales": [1, 1, 0.5, 0.75]},
            {"scales": [1, 1, 1, 1.5]},
            {"sizes": [1, 1, 1, 6], "scales": None},
            {"sizes": [6, 2], "axes": [3, 2]},
            {"sizes": [2, 6], "axes": [-2, -1], "keep_aspect_ratio_policy": "not_larger"},
        ],
        method=[
            {"mode": "linear"},
            {},
            *({"nearest_mode": way} for way in ("floor", "ceil", "round_prefer_ceil")),
            {"mode": "cubic"},
            {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
            {"mode": "linear", "antialias": 1},
        ],
        coordinate_transformation_mode=[None, "asymmetric", "align_corners", "pytorch_half_pixel"],
        roi=[[]],
        extrapolation_value=[None],
    ),
    Row(
        "Resize",
        [
            (
                t(1, 1, 5, 5),
                [0, 0, 0.125, -0.25, 1, 1, 0.75, 1.25],
                {"sizes": [1, 1, 3, 5], "coordinate_transformation_mode": "tf_crop_and_resize"},
            ),
            (
                t(1, 1, 3, 5),
                {
                    "scales": [1, 1, 1.5, 0.5],
                    "coordinate_transformation_mode": "half_pixel_symmetric",
                },
            ),
            (t(7), {"scales": [2]}),
            (t(1, 1, 2, 3, 4), {"scales": [1, 1, 2, 2, 0.5]}),
        ],
        effort=PAIRS,
        since=19,
        mode=["linear", None],
        extrapolation_value=[None, 2.5],
        antialias=[None],
        cubic_coeff_a=[None],
        exclude_outside=[None],
    ),
    Row(
        "GridSample",
        [
            (t(1, 2, 4, 5), t(1, 3, 2, 2, within=(-1.5, 1.5))),
            (t(1, 1, 2, 3, 4), t(1, 2, 2, 2, 3, within=(-1.5, 1.5))),
        ],
        since=20,
        mode=[None, "nearest", "cubic"],
        padding_mode=[None, "border", "reflection"],
    ),
    Row("AffineGrid", [(t(2, 2, 3), [2, 1, 3, 4]), (t(1, 3, 4), [1, 1, 2, 3, 2])]),
    Row(
        "RoiAlign",
        [
            (
                t(2, 2, 6, 6),
                [[0.6, 0.3, 4.2, 3.4], [1.1, 2.3, 1.7, 5.2]],
                [1, 0],
                {"output_width": 2},
            )
        ],
        since=16,
        output_height=[None, 2],
        sampling_ratio=[None, 2],
        spatial_scale=[None, 0.5],
        coordinate_transformation_mode=[None, "output_half_pixel"],
    ),
    Row(
        "DFT",
        [(t(2, 8, 1),), (t(1, 5, 2),), (t(1, 3, 4, 1),)],
        axis=[1, -2],
        dft_length=[None, 4, 10],
        inverse=[None],
    ),
    Row("STFT", [(t(2, 16, 1), 4, t(8)), (t(1, 9, 1), 2, {"frame_length": 5})]),
    Row(
        "NonMaxSuppression",
        [(t(2, 6, 4, within=(0, 1)), t(2, 2, 6, within=(0, 1)), [3])],
        iou_threshold=[[0.25], None],
        score_threshold=[None, [0.5]],
    ),
)
