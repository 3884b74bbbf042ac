"""Named arrays, and the .npz files in which they cross between processes."""

import functools
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from ulpgate.stats.error_statistics import Array

Arrays = Mapping[str, Array]
FLATTENED = "[]"
"""Ends the name of an output that is a sequence, a map or text, and comes as a row of numbers."""


def save_arrays(file: Path | IO[bytes], arrays: Arrays) -> None:
    """Like `numpy.savez`, which takes names as keywords and so refuses one such as `file`."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            # NumPy cannot read back the name of a type that it does not have, such as fp8.
            plain = array.view(f"V{array.itemsize}") if is_narrow(array.dtype) else array
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, plain, allow_pickle=False)


def is_narrow(dtype: np.dtype[np.generic]) -> bool:
    """Whether it is one of the types that ml_dtypes adds to NumPy, such as bfloat16 or int4."""
    return dtype.isbuiltin == 2


@functools.cache
def is_float(dtype: np.dtype[np.generic]) -> bool:
    """True also for the types that NumPy does not count as floats, such as bfloat16."""
    return "float" in dtype.name
