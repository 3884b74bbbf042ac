"""Runs an ONNX Runtime session whose inputs or outputs have types that NumPy lacks."""

import ctypes
import math
from typing import Any

import onnxruntime

from . import narrow

# ONNX's number for each type, and its bits.
TYPES = {
    f"tensor({name})": about
    for name, about in {
        "bfloat16": (16, 16),
        "float8e4m3fn": (17, 8),
        "float8e4m3fnuz": (18, 8),
        "float8e5m2": (19, 8),
        "float8e5m2fnuz": (20, 8),
        "uint4": (21, 4),
        "int4": (22, 4),
        "float4e2m1": (23, 4),
        "float8e8m0": (24, 8),
        "uint2": (25, 2),
        "int2": (26, 2),
    }.items()
}


def are_used_by(session: Any) -> bool:
    return any(
        each.type.lower() in TYPES for each in (*session.get_inputs(), *session.get_outputs())
    )


def run(session: Any, inputs: dict[str, Any]) -> list[Any]:
    types = {each.name: each.type.lower() for each in session.get_inputs()}
    feed = {name: _value(array, types.get(name, "")) for name, array in inputs.items()}
    return [_array(value) for value in session.run_with_ort_values(None, feed)]


def _value(array: Any, declared: str) -> Any:
    if declared not in TYPES:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array)
    if not hasattr(onnxruntime.OrtValue, "ortvalue_from_numpy_with_onnx_type"):
        raise NotImplementedError(f"this release's Python API does not support {declared} inputs")
    number, bits = TYPES[declared]
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(list(array.shape), number)
    if packed := narrow.pack(array, bits):
        ctypes.memmove(value.data_ptr(), packed, len(packed))
    return value


def _array(value: Any) -> Any:
    if (declared := value.data_type().lower()) not in TYPES:
        return value.numpy()
    bits, shape = TYPES[declared][1], value.shape()
    size = math.ceil(math.prod(shape) * bits / 8)
    return narrow.unpack(ctypes.string_at(value.data_ptr(), size) if size else b"", bits, shape)
