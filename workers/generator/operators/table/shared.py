"""Options that several kinds of operator share."""

from typing import Any

from workers.generator.operators.row import t

POSITIVE, UNIT = (0.25, 4.0), (-0.95, 0.95)

# 19 is a vector of 16 and a tail.
ONE = [(t(3, 19),), (t(),), (t(2, 0, 3),)]
TWO = [
    (t(3, 19), t(3, 19)),
    (t(3, 19), t()),
    (t(), t(3, 19)),
    (t(2, 3, 4), t(4)),
    (t(4, 1), t(1, 4)),
    (t(5), t(1, 1, 1)),
    (t(2, 0), t(1)),
]
RANKS = [(t(2, 3, 19),), (t(4, 4),), (t(2, 1, 3, 4),), (t(2, 0, 3),)]
AXIS = [None, 0, 1, -1, -2]

IMAGES = [(t(1, 2, 6, 7),), (t(2, 3, 5, 5),)]
PADDINGS: list[dict[str, Any]] = [
    {},
    {"pads": [1, 1, 1, 1]},
    {"pads": [1, 0, 1, 0]},
    {"pads": [0, 1, 1, 0]},
    {"pads": [0, 0, 1, 1]},
    {"auto_pad": "SAME_UPPER"},
    {"auto_pad": "SAME_LOWER"},
    {"auto_pad": "VALID"},
]
STRIDES, DILATIONS = [None, [2, 2], [1, 3]], [None, [2, 1]]
