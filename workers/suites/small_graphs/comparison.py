"""Compares a small graph's outputs, of any ONNX type, with the right ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ulpgate.stats.error_statistics import Array
from ulpgate.stats.tolerance import Elementwise
from workers.graph.arrays import is_float, is_narrow

GROSS = 50.0
"""An error of this many limits is simply wrong. Past it, a kernel that reads stray memory would
seem to get better and worse from run to run."""


@dataclass(frozen=True)
class Mismatch:
    output: str
    words: str
    count: int | None = None
    """How many values are wrong, if they can be compared at all."""
    limits: float | None = None
    """The largest error, in multiples of its limit."""


def mismatches(output: str, expected: Any, actual: Any, limit: Elementwise) -> Iterator[Mismatch]:
    if _kind(actual) != _kind(expected):
        yield Mismatch(output, f"is {_kind(actual)}, not {_kind(expected)}")
    elif isinstance(expected, list):
        for number, (right, given) in enumerate(zip(expected, actual, strict=True)):
            yield from mismatches(f"{output}[{number}]", right, given, limit)
    elif expected is not None:
        yield from _of_tensors(output, expected, typed_like(expected, actual), limit)


def typed_like(expected: Any, actual: Any) -> Any:
    """Raw bytes from the probe, as the type that they were meant to have."""
    is_raw = isinstance(actual, np.ndarray) and actual.dtype.kind == "V"
    wants_narrow = isinstance(expected, np.ndarray) and is_narrow(expected.dtype)
    fits = is_raw and wants_narrow and actual.itemsize == expected.itemsize
    return actual.view(expected.dtype) if fits else actual


def _kind(value: Any) -> str:
    if isinstance(value, list):
        return f"a sequence of {len(value)}"
    return "absent" if value is None else "a tensor"


def _of_tensors(
    name: str, expected: Array, actual: Array, limit: Elementwise
) -> Iterator[Mismatch]:
    if actual.shape != expected.shape:
        yield Mismatch(name, f"has shape {list(actual.shape)}, not {list(expected.shape)}")
    elif actual.dtype != expected.dtype:
        yield Mismatch(name, f"has type {actual.dtype}, not {expected.dtype}")
    elif expected.dtype.kind == "O" or actual.tobytes() != expected.tobytes():
        used = _limits_used(expected, actual, limit)
        if count := int((used > 1).sum()):
            worst = int(used.argmax())
            given, right = (_written(each.flat[worst]) for each in (actual, expected))
            words = f"is wrong at {count:,} of {used.size:,} places: {given} for {right}"
            yield Mismatch(name, words, count, float(used.max()))


def _limits_used(expected: Array, actual: Array, limit: Elementwise) -> Array:
    if expected.dtype.kind == "O" or not (limit.atol or limit.rtol or is_float(expected.dtype)):
        return np.where(actual == expected, 0, GROSS)
    right, given = expected.astype(np.float64), actual.astype(np.float64)
    with np.errstate(all="ignore"):
        used = np.abs(given - right) / (limit.atol + limit.rtol * np.abs(right))
    is_same = (given == right) | (np.isnan(given) & np.isnan(right))
    return np.where(is_same, 0, np.fmin(used, GROSS))


def _written(value: Any) -> str:
    if isinstance(value, str):
        return repr(value)
    return f"{float(value):.6g}" if is_float(value.dtype) else str(value)
