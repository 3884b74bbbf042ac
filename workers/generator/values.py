"""Seeded tensors: ordinary ones, and the classes of values on which kernels go wrong."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from ulpgate.stats.error_statistics import Array

DType = np.dtype[Any]
ValueClass = Callable[[Array, Generator], Array]

TYPES: dict[str, DType] = {
    name: np.dtype(dtype)
    for name, dtype in {
        "f32": np.float32,
        "f16": np.float16,
        "f64": np.float64,
        "i64": np.int64,
        "i32": np.int32,
        "u8": np.uint8,
        "i8": np.int8,
        "i16": np.int16,
        "u16": np.uint16,
        "u32": np.uint32,
        "u64": np.uint64,
        "bool": np.bool_,
    }.items()
}


def generator_for(seed: int, *names: str) -> Generator:
    """A stream of its own for each name, so that a new row of a table changes no other's graphs."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def ordinary(random: Generator, shape: Sequence[int], dtype: DType) -> Array:
    """Floats around zero, or small integers other than zero."""
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind == "f":
        return np.asarray(random.standard_normal(shape), dtype)
    signs = random.choice([-1, 1], shape) if dtype.kind == "i" else 1
    return np.asarray(random.integers(1, 10, shape) * signs, dtype)


def quantised(random: Generator, shape: Sequence[int], dtype: DType) -> Array:
    """Signed values have 7 bits, as is usual for weights: x86 without VNNI saturates on more."""
    low, high = (-63, 64) if dtype.kind == "i" else (0, 256)
    return np.asarray(random.integers(low, high, shape), dtype)


def _sprinkled(x: Array, random: Generator, values: Sequence[float]) -> Array:
    """With a few values replaced, among them the last, which a vector kernel treats apart."""
    flat = x.flatten()
    count = max(len(values), flat.size // 16)
    places = [flat.size - 1, *random.permutation(flat.size - 1)[:count]] if flat.size else []
    flat[places] = np.resize(np.array(values, x.dtype), len(places))
    return flat.reshape(x.shape)


def _beyond_floats(dtype: DType) -> int:
    """A magnitude at which the float of the same width cannot hold every integer."""
    return 2**55 if dtype.itemsize == 8 else 2**26


def _large(x: Array, random: Generator) -> Array:
    """One or two such integers among small ones, so that sums and products still fit."""
    flat = x.flatten()
    flat[random.permutation(flat.size)[:2]] = _beyond_floats(x.dtype) + 2 * random.integers(50) + 1
    return flat.reshape(x.shape)


def _wide(x: Array, random: Generator) -> Array:
    """Any bits at all, but for the top few."""
    bound = np.iinfo(x.dtype).max >> 6
    return random.integers(-bound if x.dtype.kind == "i" else 1, bound, x.shape, x.dtype)


def _low_half(x: Array, random: Generator) -> Array:
    """Only the lower half of the bits, whose top one a narrower instruction takes for a sign."""
    return random.integers(1, 2 ** (4 * x.itemsize), x.shape, x.dtype)


def _extreme(x: Array, random: Generator) -> Array:
    bounds = np.iinfo(x.dtype)
    return _sprinkled(x, random, [bounds.max, bounds.min, bounds.max - 1])


def _whole(x: Array, random: Generator) -> Array:
    """Near the end of the integers that the float holds, where adding a half goes wrong."""
    edge = 2.0 ** np.finfo(x.dtype).nmant
    below_half = float(np.nextafter(x.dtype.type(0.5), x.dtype.type(0)))
    return _sprinkled(x, random, [edge + 1, -edge - 1, edge - 0.5, 2 * edge - 1, below_half])


FLOAT_CLASSES: dict[str, ValueClass] = {
    "ties": lambda x, _: np.round(x * 2) / 2,
    "nan": lambda x, random: _sprinkled(x, random, [np.nan]),
    "infinite": lambda x, random: _sprinkled(x, random, [-np.inf, np.inf]),
    "masked": lambda x, random: _sprinkled(x, random, [-np.inf]),
    "offset": lambda x, _: x + (4 if x.itemsize == 2 else 1000),
    "negative": lambda x, _: -np.abs(x) - 1,
    "large": lambda x, _: x * 100,
    "huge": lambda x, _: x * {2: 2000, 4: 1e12, 8: 1e60}[x.itemsize],
    "small": lambda x, _: x / 1000,
    "zeros": lambda x, _: np.zeros_like(x),
    "sparse": lambda x, random: _sprinkled(x, random, [0.0, -0.0]),
    "equal": lambda x, _: np.full_like(x, 0.75),
    "whole": _whole,
}
INTEGER_CLASSES: dict[str, ValueClass] = {
    "large": _large,
    "close": lambda x, _: x + _beyond_floats(x.dtype),
    "wide": _wide,
    "low_half": _low_half,
    "extreme": _extreme,
    "sparse": lambda x, random: _sprinkled(x, random, [0]),
}
FOR_ALL_OPERANDS = ("ties", "nan", "infinite", "close", "wide", "low_half", "extreme")
"""The other classes go in the first operand alone."""


def classes_of(dtype: DType) -> dict[str, ValueClass]:
    if dtype.kind == "f":
        return FLOAT_CLASSES
    too_large = ("large", "close") if dtype.itemsize < 4 else ()
    return {name: each for name, each in INTEGER_CLASSES.items() if name not in too_large}


def of_class(name: str, x: Array, random: Generator) -> Array:
    """Ordinary values, turned into those of a class. Raises KeyError if the type has no such."""
    with np.errstate(over="ignore"):
        return np.asarray(classes_of(x.dtype)[name](x, random), x.dtype)
