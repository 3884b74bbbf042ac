"""The shapes, attributes and inputs to try on each operator, where its schema cannot tell.

Flags and float attributes need no entry, and nor does an operator that works element by element.
"""

from workers.generator.operators.table import (
    elementwise,
    images,
    moving,
    products,
    quantised,
    reductions,
)

ROWS = (
    *elementwise.ROWS,
    *moving.ROWS,
    *reductions.ROWS,
    *products.ROWS,
    *images.ROWS,
    *quantised.ROWS,
)

# Options of text attributes that are newer than the attribute. Schemas do not list them.
OPTION_SINCE = {"wrap": 19, "max": 18, "min": 18}
