"""Tells when the standard leaves a node's result open, though NumPy would give one.

NaN passes through `Max`, `Min`, `Relu` and the like, as in IEEE 754 and `onnx.reference`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto
from onnx.helper import tensor_dtype_to_np_dtype

from ulpgate.stats.error_statistics import Array
from workers.oracles.standard.call import NodeCall, OpenResultError
from workers.oracles.standard.kernels import Kernel

RANDOM = ("Bernoulli", "Multinomial", "Random")
# IEEE 754 or the operator's own text says when these give a NaN or an infinity.
DEFINES_SPECIAL_VALUES = {
    *("Add", "Sub", "Mul", "Div", "Mod", "Reciprocal", "Sqrt", "Log"),
    *("Cast", "CastLike", "Constant", "ConstantOfShape", "ReduceMax", "ReduceMin"),
    *("ReduceLogSum", "ReduceLogSumExp"),
}
NEEDS_ORDER = {
    *("ArgMax", "ArgMin", "TopK", "Unique", "Hardmax", "NonMaxSuppression", "Shrink"),
    *("MaxPool", "GlobalMaxPool", "QuantizeLinear"),
}
# Whether these multiply a value by a weight of zero, or pass over it, is up to the runtime.
NEEDS_FINITE = {
    *("Resize", "GridSample", "RoiAlign", "DFT", "Det", "DynamicQuantizeLinear", "Attention"),
    *("AffineGrid", "STFT", "RNN", "GRU", "LSTM", "Einsum", "SoftmaxCrossEntropyLoss"),
}
MAY_OVERFLOW = {
    *("Add", "Sub", "Mul", "Neg", "Abs", "Sum", "PRelu", "MatMul", "Einsum", "CumSum", "CumProd"),
    *("ReduceSum", "ReduceProd", "ReduceL1", "ReduceSumSquare"),
}
MAY_GIVE_FRACTIONS = {
    *("Pow", "Gemm", "Resize", "Shrink", "Erf", "GridSample"),
    *("ReduceMean", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp"),
}


def require_defined(
    call: NodeCall, kernel: Kernel, operands: Sequence[Any], results: Sequence[Any]
) -> None:
    rule = RULES.get(call.operator)
    why = (
        (call.operator.startswith(RANDOM) and "a random value")
        or (rule and rule(call, *operands))
        or _special_values(call, operands, results)
        or _integer_arithmetic(call, kernel, operands, results[0])
    )
    if why:
        raise OpenResultError(why)


def _special_values(call: NodeCall, operands: Sequence[Any], results: Sequence[Any]) -> str:
    given, made = _specials(operands), _specials(results)
    if (given and call.operator in NEEDS_FINITE) or (
        "NaN" in given and call.operator in NEEDS_ORDER
    ):
        return f"{call.operator} of {min(given)}"
    if made - given and call.operator not in DEFINES_SPECIAL_VALUES:
        return f"{min(made - given)} from {call.operator}"
    return ""


def _specials(values: Sequence[Any]) -> set[str]:
    found = set()
    for value in values:
        if (
            isinstance(value, np.ndarray)
            and value.dtype.kind == "f"
            and not np.isfinite(value).all()
        ):
            found |= {"NaN"} if np.isnan(value).any() else set()
            found |= {"infinity"} if np.isinf(value).any() else set()
    return found


def _integer_arithmetic(
    call: NodeCall, kernel: Kernel, operands: Sequence[Any], result: Any
) -> str:
    """Work an integer result out again in floats, which neither wrap around nor truncate."""
    is_arithmetic = call.operator in MAY_OVERFLOW or call.operator in MAY_GIVE_FRACTIONS
    if not (is_arithmetic and result.dtype.kind in "iu"):
        return ""
    count = 3 if call.operator in ("Add", "Sub", "Mul", "MatMul", "Gemm", "PRelu") else 1
    widened = [x.astype(np.float64) if n < count else x for n, x in enumerate(operands)]
    estimate = np.asarray(kernel(widened)[0])
    # Large operands lose their low bits as floats, so only a gross difference is an overflow.
    is_wide = result.dtype.itemsize == 8 and np.abs(widened[0]).max(initial=0) > 2**53
    slack = 2**24 if is_wide else 0
    if not np.allclose(estimate, result, rtol=1e-12, atol=slack):
        return "an integer result that overflows or is not whole"
    if call.operator in MAY_GIVE_FRACTIONS and call.operator != "Pow" and is_wide:
        return "an integer result that may not be whole"
    return ""


def _division(_: NodeCall, a: Array, b: Array) -> str:
    if b.dtype.kind not in "iu":
        return ""
    overflows = ((a == np.iinfo(a.dtype).min) & (b == -1)).any()
    return "an integer division by zero, or one that overflows" * bool(overflows or not b.all())


def _remainder(call: NodeCall, a: Array, b: Array) -> str:
    if a.dtype.kind == "f" and not call["fmod"] and call.opset < 28:
        raise ValueError("Mod of floats needs fmod")
    return _division(call, a, b)


def _cast(call: NodeCall, x: Array, like: Array | None = None) -> str:
    from_float = x.dtype.kind == "f"
    target = like.dtype if like is not None else tensor_dtype_to_np_dtype(call["to"])
    if not (from_float and target.kind in "iu"):
        return ""
    bounds = np.iinfo(target)
    fits = (x >= bounds.min) & (x < bounds.max + 1)
    return "" if fits.all() else "a float that its integer type cannot hold"


def _clip(call: NodeCall, x: Array, low: Array | None = None, high: Array | None = None) -> str:
    if call.opset < 11 and call["min"] > call["max"]:
        return "crossed bounds"
    is_unbounded = low is None or high is None
    return "whether an absent bound is finite" * bool(is_unbounded and np.isinf(x).any())


def _normalisation(call: NodeCall, x: Array, *_: Array | None) -> str:
    is_in_fp32 = call["stash_type"] == TensorProto.FLOAT
    overflows = np.square(x[np.isfinite(x)]).max(initial=0) > np.finfo(np.float32).max
    return "a variance that its `stash_type` cannot hold" * bool(is_in_fp32 and overflows)


def _conv(_: NodeCall, x: Array, w: Array, *__: Array | None) -> str:
    return "whether padding is multiplied by a weight that is not finite" * bool(_specials([w]))


def _split(call: NodeCall, x: Array, sizes: Array | None = None) -> str:
    if sizes is not None and sizes.sum() != x.shape[call["axis"]]:
        raise ValueError("the parts do not add up to the axis")
    size, parts = x.shape[call["axis"]], call["num_outputs"] or 1
    is_used_up = math.ceil(size / parts) * (parts - 1) >= size > 0
    return "a last part with nothing left for it" if is_used_up else ""


def _pad(call: NodeCall, _: Array, pads: Array | None = None, *__: Array | None) -> str:
    crops = min(call["pads"] if pads is None else pads, default=0) < 0
    return "whether Pad crops first" * bool(crops and call["mode"] in ("reflect", "wrap"))


def _scatter(call: NodeCall, data: Array, indices: Array, _: Array) -> str:
    if call["reduction"] not in (None, "none"):
        return "an integer reduction that may overflow" * (
            data.dtype.kind in "iu" and _is_large(data)
        )
    if call.operator == "ScatterND":
        places = (indices % data.shape[: indices.shape[-1]]).reshape(-1, indices.shape[-1])
        repeats = len(np.unique(places, axis=0)) < len(places)
    else:
        ordered = np.sort(indices % data.shape[call["axis"]], call["axis"])
        repeats = not np.diff(ordered, axis=call["axis"]).all()
    return "which of two updates of one place wins" * repeats


def _is_large(x: Array) -> bool:
    return bool(x.dtype.itemsize < 4 or np.abs(x.astype(np.float64)).max(initial=0) > 1000)


RULES: dict[str, Callable[..., str]] = {
    "BitShift": lambda _, x, by: (
        "a shift by the whole width" * bool(((by < 0) | (by >= 8 * x.itemsize)).any())
    ),
    "Cast": _cast,
    "CastLike": _cast,
    "Clip": _clip,
    "Conv": _conv,
    "Div": _division,
    "Dropout": lambda _, x, ratio=None, training=None: "a random value" * bool(training),
    "Erf": lambda _, x: "an integer result that is not whole" * (x.dtype.kind != "f"),
    "GridSample": lambda call, *_: (
        "whether a cubic's position or its taps stop at the border"
        * (call["padding_mode"] == "border" and "cubic" in call["mode"])
    ),
    "GroupNormalization": _normalisation,
    "LayerNormalization": _normalisation,
    "Mod": _remainder,
    "Pad": _pad,
    "QuantizeLinear": lambda _, x, scale, *__: "a scale of zero" * (not scale.all()),
    "RMSNormalization": _normalisation,
    "ScatterElements": _scatter,
    "ScatterND": _scatter,
    "Split": _split,
    "TopK": lambda call, *_: "the order of an unsorted TopK" * (call["sorted"] == 0),
}
