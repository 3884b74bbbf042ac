"""Finds the code for a node: `onnx.reference`'s, unless that is slow, narrow or wrong."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator

from ulpgate.stats.error_statistics import Array
from workers.oracles.standard import recurrent, windows
from workers.oracles.standard.call import NodeCall

Kernel = Callable[[Sequence[Any]], Sequence[Any]]


def kernel_of(node: onnx.NodeProto, call: NodeCall) -> Kernel:
    if own := OWN.get(call.operator):
        return lambda operands: _as_tuple(own(call, *operands))
    attributes = tuple(attribute.SerializeToString() for attribute in node.attribute)
    return _reference(call.operator, call.opset, attributes, len(node.input), len(node.output))


def _as_tuple(results: Array | tuple[Array, ...]) -> tuple[Array, ...]:
    return results if isinstance(results, tuple) else (results,)


@functools.lru_cache(maxsize=1024)
def _reference(
    operator: str, opset: int, attributes: tuple[bytes, ...], inputs: int, outputs: int
) -> Kernel:
    names = [f"in{n}" for n in range(inputs)]
    node = helper.make_node(operator, names, [f"out{n}" for n in range(outputs)])
    node.attribute.extend(map(onnx.AttributeProto.FromString, attributes))
    opsets = [helper.make_opsetid("", opset)]
    # As a function, since a graph would need the operands' types.
    evaluator = ReferenceEvaluator(helper.make_function("", "", names, node.output, [node], opsets))
    return lambda operands: list(evaluator.run(None, dict(zip(names, operands, strict=True)), {}))


def _along_axis(function: Callable[[Array, int], Array]) -> Callable[[NodeCall, Array], Array]:
    """Before opset 13, these operators took all the axes from `axis` on as one."""

    def kernel(call: NodeCall, x: Array) -> Array:
        if not x.size:
            return x
        if call.opset >= 13:
            return function(x, call["axis"])
        return function(x.reshape(*x.shape[: call["axis"]], -1), -1).reshape(x.shape)

    return kernel


def _log_softmax(x: Array, axis: int) -> Array:
    shifted = x - x.max(axis, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))


def _hardmax(x: Array, axis: int) -> Array:
    y = np.zeros_like(x)
    np.put_along_axis(y, x.argmax(axis, keepdims=True), 1, axis)
    return y


def _standardised(x: Array, axes: Sequence[int], epsilon: float) -> tuple[Array, Array, Array]:
    mean = x.mean(tuple(axes), keepdims=True)
    inverse = 1 / np.sqrt(x.var(tuple(axes), keepdims=True) + epsilon)
    return (x - mean) * inverse, mean, inverse


def _layer_norm(
    call: NodeCall, x: Array, scale: Array, bias: Array | None = None
) -> tuple[Array, ...]:
    normal, mean, inverse = _standardised(x, range(x.ndim)[call["axis"] :], call["epsilon"])
    return normal * scale + (0 if bias is None else bias), mean, inverse


def _mean_variance_norm(call: NodeCall, x: Array) -> Array:
    axes = tuple(call["axes"]) or None
    deviation = x.std(axes, keepdims=True) + (call["epsilon"] or 0)
    return np.asarray((x - x.mean(axes, keepdims=True)) / deviation)


def _rms_norm(call: NodeCall, x: Array, scale: Array) -> Array:
    mean_square = np.square(x).mean(tuple(range(x.ndim)[call["axis"] :]), keepdims=True)
    return np.asarray(x / np.sqrt(mean_square + call["epsilon"]) * scale)


def _group_norm(call: NodeCall, x: Array, scale: Array, bias: Array) -> Array:
    grouped = x.reshape(len(x), call["num_groups"], -1)
    normal = _standardised(grouped, [2], call["epsilon"])[0].reshape(len(x), len(scale), -1)
    return np.asarray(normal * scale[:, None] + bias[:, None]).reshape(x.shape)


def _batch_norm(call: NodeCall, x: Array, *parameters: Array) -> Array:
    """For inference. Before opset 14, `onnx.reference` mixes in the batch's own statistics."""
    if call["training_mode"] or len(call.outputs) > 1 or call["spatial"] == 0:
        raise NotImplementedError("BatchNormalization is evaluated only for inference")
    shape = (x.shape[1], *[1] * (x.ndim - 2))
    scale, bias, mean, variance = (each.reshape(shape) for each in parameters)
    return np.asarray((x - mean) / np.sqrt(variance + call["epsilon"]) * scale + bias)


def _erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), np.float64)


def _gelu(call: NodeCall, x: Array) -> Array:
    if call["approximate"] == "tanh":
        return np.asarray(x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2)
    return np.asarray(x * (1 + _erf(x / math.sqrt(2))) / 2)


def _quantise(call: NodeCall, x: Array, scale: Array, zero: Array | None = None) -> Array:
    if zero is None:
        element = call["output_dtype"] or onnx.TensorProto.UINT8
        zero = np.zeros(scale.shape, helper.tensor_dtype_to_np_dtype(element))
    bounds = ml_dtypes.iinfo(zero.dtype)  # type: ignore[no-untyped-call]
    steps = np.rint(x / _spread(call, scale, x)) + _spread(call, zero, x)
    return np.asarray(np.clip(steps, bounds.min, bounds.max)).astype(zero.dtype)


def _dequantise(call: NodeCall, x: Array, scale: Array, zero: Array | None = None) -> Array:
    centred = x.astype(np.float64) - (0 if zero is None else _spread(call, zero, x))
    return np.asarray(centred * _spread(call, scale, x))


def _spread(call: NodeCall, parameter: Array, x: Array) -> Array:
    """A scale or a zero point, for the tensor, an axis or its blocks, so that it broadcasts."""
    parameter = parameter.astype(np.float64)
    if parameter.size == 1 and not call["block_size"]:
        return parameter.reshape(())
    axis = range(x.ndim)[call["axis"]]
    if call["block_size"]:
        return np.repeat(parameter, call["block_size"], axis).take(range(x.shape[axis]), axis)
    return parameter.reshape(x.shape[axis], *[1] * (x.ndim - 1 - axis))


OWN: dict[str, Callable[..., Array | tuple[Array, ...]]] = {
    "AveragePool": windows.average_pool,
    "BatchNormalization": _batch_norm,
    "Conv": windows.conv,
    "ConvTranspose": windows.conv_transpose,
    "DequantizeLinear": _dequantise,
    "Erf": lambda _, x: _erf(x),
    "GRU": recurrent.layer,
    "Gelu": _gelu,
    "GroupNormalization": _group_norm,
    "Hardmax": _along_axis(_hardmax),
    "LSTM": recurrent.layer,
    "LayerNormalization": _layer_norm,
    "LogSoftmax": _along_axis(_log_softmax),
    "LpPool": windows.lp_pool,
    "MaxPool": windows.max_pool,
    "MeanVarianceNormalization": _mean_variance_norm,
    "Mish": lambda _, x: x * np.tanh(np.logaddexp(0, x)),
    "QuantizeLinear": _quantise,
    "RMSNormalization": _rms_norm,
    "RNN": recurrent.layer,
    "Softmax": _along_axis(lambda x, axis: np.exp(_log_softmax(x, axis))),
    "Softplus": lambda _, x: np.logaddexp(0, x),
}
