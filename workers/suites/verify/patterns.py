"""The table of patterns. A new one is a new row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ulpgate.config.sections import DType
from workers.suites.verify.graph import PatternGraph, PatternTensor

ROWS, DEPTH, COLUMNS = 64, 128, 96
INT8, UINT8 = range(-128, 128), range(256)
SMALL = range(-16, 17)
"""Integers whose products, summed twice, still fit in f16."""

LONG = 256 * 256
"""Elements in a reduce that is split among blocks of threads. MIGraphX fuses no shorter one."""

F32: tuple[DType, ...] = ("f32",)
FP8: tuple[DType, ...] = ("fp8",)


@dataclass(frozen=True)
class Pattern:
    name: str
    write: Callable[[PatternGraph], PatternTensor | dict[str, PatternTensor]]
    fusable: bool = False
    """Whether it is a product into a sum or a mean, which the capability table rules on."""
    dtypes: tuple[DType, ...] = ("f32", "f16", "bf16")
    note: str = ""
    """Shown with the result."""
    saturates_without_vnni: bool = False
    """Whether it multiplies uint8 by int8 over their full ranges."""


def gemm(g: PatternGraph, *batch: int) -> PatternTensor:
    return g.input(*batch, ROWS, DEPTH) @ g.weight(DEPTH, COLUMNS, spread=DEPTH**-0.5)


def gemm_bias(g: PatternGraph) -> PatternTensor:
    return gemm(g) + g.weight(COLUMNS, mean=0.25)


def conv(g: PatternGraph) -> PatternTensor:
    return g.input(2, 4, 18, 18).conv(g.weight(64, 4, 3, 3, spread=1 / 6))


def conv_bias(g: PatternGraph) -> PatternTensor:
    return conv(g) + g.weight(64, 1, 1)


def long_gemm(g: PatternGraph) -> PatternTensor:
    return g.input(32, 8) @ g.weight(8, LONG, mean=0.02, spread=8**-0.5)


def long_conv(g: PatternGraph) -> PatternTensor:
    """MIGraphX may leave a 3 by 3 filter to MIOpen, which fuses no reduce."""
    return g.input(2, 2, 257, 257).conv(g.weight(16, 2, 2, 2, spread=8**-0.5))


def exact_long_gemm(g: PatternGraph) -> PatternTensor:
    """Blocks add up their parts in the reduce's own type, in any order. These stay exact in f16."""
    return g.sparse_input(32, 8) @ g.sparse_weight(8, LONG)


def exact_long_conv(g: PatternGraph) -> PatternTensor:
    return g.sparse_input(2, 2, 257, 257).conv(g.sparse_weight(16, 2, 2, 2))


def integer_gemm(g: PatternGraph, dtype: str, span: range, weights: range) -> PatternTensor:
    return g.integer_input(dtype, span, ROWS, DEPTH) @ g.integer_weight(weights, DEPTH, COLUMNS)


def converted(g: PatternGraph) -> PatternTensor:
    return integer_gemm(g, "int8", SMALL, SMALL).cast(g.dtype)


def dequantized(g: PatternGraph) -> PatternTensor:
    return integer_gemm(g, "int8", INT8, INT8).dequantize(2**-14).cast(g.dtype)


def fp8_gemm(g: PatternGraph, widen: Callable[[PatternTensor], PatternTensor]) -> PatternTensor:
    """ONNX has no arithmetic on fp8, so both operands are widened first."""
    return widen(g.input(ROWS, DEPTH)) @ widen(g.weight(DEPTH, COLUMNS, spread=0.25))


def long_rows(g: PatternGraph, rows: int, length: int) -> PatternTensor:
    """Mostly positive, so that a narrow accumulator stalls, and each row about its own mean."""
    return g.input(rows, length, mean=np.linspace(0.1, 0.4, rows)[:, None], spread=0.25)


def moments(x: PatternTensor, *axes: int) -> dict[str, PatternTensor]:
    return {"sum": x.sum(*axes), "sum_of_squares": (x * x).sum(*axes)}


def variance(x: PatternTensor) -> dict[str, PatternTensor]:
    mean = x.mean(-1)
    return {"mean": mean, "variance": (x * x).mean(-1) - mean * mean}


def centred(x: PatternTensor) -> PatternTensor:
    return x - x.mean(-1, keep=True)


def below_max(x: PatternTensor) -> PatternTensor:
    return x - x.max(-1, keep=True)


def softmax(x: PatternTensor) -> PatternTensor:
    powers = below_max(x).exp()
    return powers / powers.sum(-1, keep=True)


def log_softmax(x: PatternTensor) -> PatternTensor:
    shifted = below_max(x)
    return shifted - shifted.exp().sum(-1, keep=True).log()


def layernorm(x: PatternTensor) -> PatternTensor:
    g, width, deviation = x.graph, x.exact.shape[-1], centred(x)
    normal = deviation / ((deviation**2).mean(-1, keep=True) + 1e-5).sqrt()
    return normal * g.weight(width, mean=1, spread=0.2) + g.weight(width, spread=0.2)


def rmsnorm(x: PatternTensor) -> PatternTensor:
    normal = x / ((x**2).mean(-1, keep=True) + 1e-5).sqrt()
    return normal * x.graph.weight(x.exact.shape[-1], mean=1, spread=0.2)


def attention(g: PatternGraph, *, causal: bool = False) -> PatternTensor:
    query, key, value = (g.input(1, 4, 48, 64) for _ in range(3))
    scores = (query @ key.transpose(0, 1, 3, 2)) * 0.125
    if causal:
        scores += g.constant(np.triu(np.full((48, 48), -1e4), 1), g.dtype)
    return softmax(scores) @ value


PATTERNS = (
    # A product into a reduce.
    Pattern("gemm_sum", lambda g: gemm(g).sum(-1), fusable=True),
    Pattern("gemm_mean", lambda g: gemm(g).mean(-1), fusable=True),
    Pattern("gemm_max", lambda g: gemm(g).max(-1)),
    Pattern("gemm_bias_sum", lambda g: gemm_bias(g).sum(-1), fusable=True),
    Pattern("gemm_bias_mean", lambda g: gemm_bias(g).mean(-1), fusable=True),
    Pattern("gemm_bias_max", lambda g: gemm_bias(g).max(-1)),
    Pattern("gemm_relu_sum", lambda g: gemm_bias(g).relu().sum(-1), fusable=True),
    Pattern("gemm_column_sum", lambda g: gemm(g).sum(0), fusable=True),
    Pattern("gemm_batched_sum", lambda g: gemm(g, 3).sum(2, keep=True), fusable=True),
    Pattern("gemm_sum_squares", lambda g: moments(gemm(g), -1), fusable=True),
    Pattern(
        "gemm_widen_sum",
        lambda g: gemm(g).cast("f32").sum(-1).cast(g.dtype),
        fusable=True,
        dtypes=("f16", "bf16"),
    ),
    Pattern("conv_sum", lambda g: conv(g).sum(2, 3), fusable=True),
    Pattern("conv_mean", lambda g: conv(g).mean(2, 3), fusable=True),
    Pattern("conv_max", lambda g: conv(g).max(2, 3)),
    Pattern("conv_bias_sum", lambda g: conv_bias(g).sum(2, 3), fusable=True),
    Pattern("conv_bias_mean", lambda g: conv_bias(g).mean(2, 3), fusable=True),
    Pattern("conv_bias_max", lambda g: conv_bias(g).max(2, 3)),
    Pattern("conv_sum_squares", lambda g: moments(conv(g), 2, 3), fusable=True),
    Pattern(
        "conv_split_sum_squares",
        lambda g: moments(conv_bias(g).reshape(2, 16, 4, 16, 16), 2, 3, 4),
        fusable=True,
    ),
    # A product into a long reduce.
    Pattern(
        "gemm_long_sum", lambda g: exact_long_gemm(g).sum(-1), fusable=True, dtypes=("f32", "f16")
    ),
    Pattern("gemm_long_mean", lambda g: long_gemm(g).mean(-1), fusable=True, dtypes=F32),
    Pattern(
        "gemm_long_widen_sum",
        lambda g: long_gemm(g).cast("f32").sum(-1).cast(g.dtype),
        fusable=True,
        dtypes=("f16",),
    ),
    Pattern(
        "conv_long_sum", lambda g: exact_long_conv(g).sum(2, 3), fusable=True, dtypes=("f32", "f16")
    ),
    Pattern(
        "conv_long_relu_mean",
        lambda g: (long_conv(g) + g.weight(16, 1, 1)).relu().mean(2, 3),
        fusable=True,
        dtypes=F32,
    ),
    # A quantised product into a reduce of floats.
    Pattern("int8_gemm_convert_sum", lambda g: converted(g).sum(-1), fusable=True),
    Pattern("int8_gemm_convert_mean", lambda g: converted(g).mean(-1), fusable=True),
    Pattern("int8_gemm_dequantize_sum", lambda g: dequantized(g).sum(-1), fusable=True),
    Pattern("int8_gemm_dequantize_mean", lambda g: dequantized(g).mean(-1), fusable=True),
    Pattern(
        "uint8_int8_gemm_sum",
        lambda g: integer_gemm(g, "uint8", UINT8, INT8).cast(g.dtype).sum(-1),
        fusable=True,
        dtypes=F32,
        saturates_without_vnni=True,
    ),
    Pattern(
        "convert_gemm_sum",
        lambda g: fp8_gemm(g, lambda x: x.cast("f16")).sum(-1),
        fusable=True,
        dtypes=FP8,
    ),
    Pattern(
        "dequantize_gemm_mean",
        lambda g: fp8_gemm(g, lambda x: x.dequantize(0.5)).mean(-1),
        fusable=True,
        dtypes=FP8,
    ),
    Pattern("convert_sum", lambda g: g.input(ROWS, 129).cast("f16").sum(-1), dtypes=FP8),
    # Reduces alone: awkward lengths, several steps, and more than one block of threads can hold.
    Pattern("short_sum", lambda g: g.input(ROWS, 3).sum(-1)),
    Pattern("odd_sum", lambda g: g.input(ROWS, 67).sum(-1)),
    Pattern("transposed_sum", lambda g: g.input(8, 129, 12).transpose(2, 0, 1).sum(-1)),
    Pattern("split_sum", lambda g: long_rows(g, 32, 8192).reshape(32, 64, 128).sum(-1).sum(-1)),
    Pattern("split_mean_add", lambda g: g.input(65, 32, 20).mean(0, 2) + g.weight(32, spread=0.03)),
    Pattern("long_sum", lambda g: long_rows(g, 16, 65536).sum(-1)),
    Pattern("long_mean", lambda g: long_rows(g, 16, 30011).mean(-1)),
    Pattern(
        "huge_mean",
        lambda g: long_rows(g, 16, 65537).mean(-1),
        note="Each row is longer than 65,504, the largest f16, so its count needs a wider type.",
    ),
    Pattern("mean_variance", lambda g: variance(g.input(ROWS, 128, mean=0.5))),
    Pattern("mean_broadcast", lambda g: centred(g.input(ROWS, 17, mean=0.5))),
    # Layers written out, which runtimes like to recognise.
    Pattern("softmax", lambda g: softmax(g.input(ROWS, 129))),
    Pattern("softmax_large", lambda g: softmax(g.input(ROWS, 32, mean=1000, spread=3))),
    Pattern("log_softmax", lambda g: log_softmax(g.input(ROWS, 129))),
    # So little variance that a wrong epsilon shows.
    Pattern("layernorm", lambda g: layernorm(g.input(2, 24, 64, mean=0.05, spread=0.1))),
    Pattern("add_layernorm", lambda g: layernorm(g.input(2, 8, 384) + g.input(2, 8, 384))),
    Pattern("rmsnorm", lambda g: rmsnorm(g.input(2, 24, 64))),
    Pattern("attention", attention),
    Pattern("attention_causal", lambda g: attention(g, causal=True)),
)

SMOKE_TESTS = {
    "bf16": Pattern("trial", lambda g: g.input(ROWS, 8).sum(-1)),
    "fp8": Pattern("trial", lambda g: g.input(ROWS, 8).cast("f32").sum(-1)),
}
"""The least that every pattern needs of a type, which a runtime either has or lacks."""
