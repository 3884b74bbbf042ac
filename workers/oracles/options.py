"""What the reference can be asked to compute, besides a model's outputs in fp32."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from workers.graph.precision import Half

Tensors = Literal["floats", "fp16"] | Sequence[str]
"""Every float, those that the file keeps in fp16, or some by name."""


class ReferenceOptions(TypedDict, total=False):
    tensors: Sequence[str]
    """Give these in place of the outputs."""
    rounding: Half
    rounded: Tensors
    draw: int
    """Round these tensors to this type. The default is every float, and draw 0: true rounding."""
    overflowing: Tensors
    """Make these infinite where fp16 cannot hold them."""
    ranges: Tensors
    """Give their ranges too, each as an output whose name is `RANGES` and then the tensor's."""
    by_standard: int
    """Use the standard's evaluator in place of ONNX Runtime, with this `nudge`. 0 is exact."""
    is_strict: bool
    """Have it refuse a graph in which the standard leaves any result open."""
