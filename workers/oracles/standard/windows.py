"""Convolutions and pools, which `onnx.reference` works out an element at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ulpgate.stats.error_statistics import Array
from workers.oracles.standard.call import NodeCall, OpenResultError


@dataclass(frozen=True)
class _Axis:
    """How a window slides along one spatial axis."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def overhang(self) -> int:
        """How far past the padding the last window reaches when the count is rounded up."""
        room = self.before + self.size + self.after - self.span
        start = math.ceil(room / self.stride) * self.stride
        return start - room if start < self.before + self.size else 0


def conv(call: NodeCall, x: Array, w: Array, bias: Array | None = None) -> Array:
    groups, rank = call["group"], x.ndim - 2
    if (
        x.shape[1] != w.shape[1] * groups
        or tuple(call["kernel_shape"] or w.shape[2:]) != w.shape[2:]
    ):
        raise ValueError("the weights do not fit the input")
    windows = _windows(call, x, w.shape[2:], 0)
    summed = [1, *range(-rank, 0)]
    parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    y = np.concatenate([np.tensordot(part, own, (summed, summed)) for part, own in parts], -1)
    return np.moveaxis(y if bias is None else y + bias.reshape(len(w)), -1, 1)


def conv_transpose(call: NodeCall, x: Array, w: Array, bias: Array | None = None) -> Array:
    axes, groups = _axes(call, x.shape[2:], w.shape[2:]), call["group"]
    extras = call["output_padding"] or [0] * len(axes)
    if any(extra >= axis.stride for extra, axis in zip(extras, axes, strict=True)):
        raise ValueError("output_padding must be less than the stride")
    full = [(a.size - 1) * a.stride + a.span + e for a, e in zip(axes, extras, strict=True)]
    y = np.zeros((len(x), *full, w.shape[1] * groups))
    parts = list(zip(np.split(x, groups, 1), np.split(w, groups), strict=True))
    for tap in np.ndindex(w.shape[2:]):
        reached = (
            slice(at * a.dilation, at * a.dilation + (a.size - 1) * a.stride + 1, a.stride)
            for at, a in zip(tap, axes, strict=True)
        )
        products = [np.tensordot(part, own[:, :, *tap], (1, 0)) for part, own in parts]
        y[:, *reached] += np.concatenate(products, -1)
    y = y[:, *(_kept(call, n, axis, full[n]) for n, axis in enumerate(axes))]
    return np.moveaxis(y if bias is None else y + bias.reshape(y.shape[-1]), -1, 1)


def _kept(call: NodeCall, number: int, axis: _Axis, full: int) -> slice:
    """The part of a transposed convolution's full result that its padding leaves."""
    if not (call["output_shape"] or call["auto_pad"].startswith("SAME")):
        return slice(axis.before, full - axis.after)
    wanted = call["output_shape"][number] if call["output_shape"] else axis.size * axis.stride
    excess = full - wanted
    if excess < 0 or (excess % 2 and call.opset < 11):
        raise OpenResultError("where a transposed convolution is padded")
    start = excess // 2 if call["auto_pad"] == "SAME_UPPER" else excess - excess // 2
    return slice(start, start + wanted)


def average_pool(call: NodeCall, x: Array) -> Array:
    """What `ceil_mode` lets a window overhang is neither input nor padding, so it never counts.

    `onnx.reference` counts it as padding. The text, PyTorch and ONNX Runtime do not.
    """
    ones = np.ones((1, 1, *x.shape[2:]))
    counts = _pooled(call, ones, call["count_include_pad"] or 0, overhang=0).sum(-1)
    return np.asarray(_pooled(call, x, 0).sum(-1) / counts)


def lp_pool(call: NodeCall, x: Array) -> Array:
    return np.asarray((np.abs(_pooled(call, x, 0)) ** call["p"]).sum(-1) ** (1 / call["p"]))


def max_pool(call: NodeCall, x: Array) -> tuple[Array, ...]:
    values = _pooled(call, x.astype(np.float64), -np.inf)
    largest = values.max(-1, keepdims=True)
    if np.isneginf(largest).any():
        raise OpenResultError("the largest of no finite value")
    if len(call.outputs) == 1:
        return (largest[..., 0].astype(x.dtype),)
    if ((values == largest).sum(-1) > 1).any():
        raise OpenResultError("which of two equal values is the largest")
    places = np.arange(x.size).reshape(x.shape)
    if call["storage_order"]:
        places = places.reshape(*x.shape[:2], *x.shape[:1:-1])
        places = places.transpose(0, 1, *range(x.ndim - 1, 1, -1))
    indices = np.take_along_axis(_pooled(call, places, -1), values.argmax(-1, keepdims=True), -1)
    return largest[..., 0].astype(x.dtype), indices[..., 0]


def _pooled(call: NodeCall, x: Array, fill: float, overhang: float | None = None) -> Array:
    """Each window's values, along the last axis."""
    kernel = call["kernel_shape"]
    if any(pad >= size for pad, size in zip(call["pads"] or (), kernel * 2, strict=False)):
        raise OpenResultError("a window that holds only padding")
    windows = _windows(call, x, kernel, fill, overhang)
    return windows.reshape(*windows.shape[: x.ndim], math.prod(kernel))


def _windows(
    call: NodeCall, x: Array, kernel: Sequence[int], fill: float, overhang: float | None = None
) -> Array:
    """A view with the axes: batch, channel, the window's place, the place within the window."""
    axes, whole = _axes(call, x.shape[2:], kernel), [(0, 0), (0, 0)]
    if call["auto_pad"].startswith("SAME"):
        axes = [_padded_to_same(axis, call["auto_pad"]) for axis in axes]
    x = np.pad(x, whole + [(axis.before, axis.after) for axis in axes], constant_values=fill)
    if call["ceil_mode"] and call["auto_pad"] == "NOTSET":
        beyond = fill if overhang is None else overhang
        x = np.pad(x, whole + [(0, axis.overhang()) for axis in axes], constant_values=beyond)
    view = sliding_window_view(x, tuple(axis.span for axis in axes), tuple(range(2, x.ndim)))
    steps = [axis.stride for axis in axes] + [axis.dilation for axis in axes]
    return view[:, :, *(slice(None, None, step) for step in steps)]


def _axes(call: NodeCall, sizes: Sequence[int], kernel: Sequence[int]) -> list[_Axis]:
    if call["pads"] and call["auto_pad"] != "NOTSET":
        raise ValueError("pads and auto_pad exclude each other")
    rank = len(sizes)
    strides, dilations = call["strides"] or [1] * rank, call["dilations"] or [1] * rank
    pads = call["pads"] or [0] * 2 * rank
    rows = zip(sizes, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True)
    return [_Axis(*row) for row in rows]


def _padded_to_same(axis: _Axis, mode: str) -> _Axis:
    total = (math.ceil(axis.size / axis.stride) - 1) * axis.stride + axis.span - axis.size
    if total < 0:
        raise OpenResultError("a negative automatic padding")
    before = total // 2 if mode == "SAME_UPPER" else total - total // 2
    return _Axis(axis.size, axis.kernel, axis.stride, axis.dilation, before, total - before)
