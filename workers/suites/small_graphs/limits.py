"""Widens a small graph's limits for a target whose fp32 products are really TF32."""

from dataclasses import replace

import numpy as np
import onnx

from ulpgate.stats.error_statistics import Array
from ulpgate.stats.tolerance import Elementwise
from workers.generator.examples import SHARES, Example
from workers.graph.files import graphs_in

PRODUCTS = ("MatMul", "Gemm", "Conv", "Einsum", "Attention", "RNN", "GRU", "LSTM", "AffineGrid")


def for_tf32(example: Example) -> Example:
    """TF32 keeps as many bits as fp16, so such a graph gets fp16's limits."""
    graphs = graphs_in(onnx.load_from_string(example.model).graph)
    if not any(word in node.op_type for g in graphs for node in g.node for word in PRODUCTS):
        return example
    limits = dict(example.limits)
    for name, expected in example.expected.items():
        if isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
            limits[name] = at_least(limits[name], expected, SHARES[2][0])
    return replace(example, limits=limits)


def at_least(limit: Elementwise, expected: Array, share: float) -> Elementwise:
    """The limit, raised to allow an error of this share of the largest value."""
    values = expected.astype(np.float64)
    atol = float(f"{share * np.abs(values[np.isfinite(values)]).max(initial=0):.2g}")
    return Elementwise(max(limit.atol, atol), max(limit.rtol, share))
