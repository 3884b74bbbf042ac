"""Any ONNX value as JSON: a tensor, a sequence of values, or an empty optional.

A type that NumPy lacks, such as bfloat16 or int4, arrives as raw bytes (dtype `V1` or `V2`), with
one element in each. That is also how an adapter takes and gives such tensors.
"""

import base64
import zlib
from typing import Any

import numpy as np


def encode(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return [encode(each) for each in value]
    array = np.asarray(value)
    if array.dtype.kind in "OUST":
        texts = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in array.flat]
        return {"shape": array.shape, "texts": texts}
    dtype = f"V{array.itemsize}" if array.dtype.isbuiltin == 2 else array.dtype.str
    return {
        "shape": array.shape,
        "dtype": dtype,
        "data": base64.b64encode(array.tobytes()).decode(),
    }


def decode(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, list):
        return [decode(each) for each in value]
    if "texts" in value:
        return np.array(value["texts"], object).reshape(value["shape"])
    data = bytearray(base64.b64decode(value["data"]))
    return np.frombuffer(data, value["dtype"]).reshape(value["shape"])


def flattened(value: Any) -> Any:
    """All the numbers in a sequence or a map, in order. A string stands as its checksum."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return np.concatenate([flattened(each) for each in value] or [np.empty(0, np.float32)])
    numbers = np.ravel(value)
    if numbers.dtype.kind in "OSU":
        return np.array([zlib.crc32(str(each).encode()) for each in numbers], np.int64)
    return numbers
