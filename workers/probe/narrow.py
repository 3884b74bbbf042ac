"""Converts between raw tensors with an element in each item, and a runtime's packed bytes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np


def pack(array: Any, bits: int) -> bytes:
    """Elements of under 8 bits share a byte, the first in its lowest bits."""
    if bits >= 8:
        return bytes(array.tobytes())
    each = np.unpackbits(np.frombuffer(array.tobytes(), np.uint8), bitorder="little")
    return np.packbits(each.reshape(-1, 8)[:, :bits], bitorder="little").tobytes()


def unpack(data: bytes, bits: int, shape: Sequence[int]) -> Any:
    if bits >= 8:
        return np.frombuffer(data, f"V{bits // 8}").reshape(shape)
    stream = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    each = stream[: math.prod(shape) * bits].reshape(-1, bits)
    return np.packbits(each, axis=1, bitorder="little").view("V1").reshape(shape)
