"""Reads a user's arrays from an .npz file, or from a folder in ONNX's test-data layout."""

import contextlib
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from ulpgate.errors import FileError
from ulpgate.stats.error_statistics import Array
from workers.graph.files import check_file


def read_arrays(stored: Path, role: str, names: Sequence[str]) -> dict[str, Array]:
    """`role` is `input` or `output`, and `names` are the graph's for that role, in order."""
    if stored.is_dir():
        return _read_tensors(stored, role, names)
    with opened_npz(stored), np.load(stored, allow_pickle=False) as archive:
        return {name: np.asarray(archive[name]) for name in archive.files}


@contextlib.contextmanager
def opened_npz(npz: Path) -> Iterator[zipfile.ZipFile]:
    """Whatever goes wrong inside the block is blamed on the file."""
    check_file(npz)
    if not zipfile.is_zipfile(npz):
        raise FileError(npz, f"{npz} is not an .npz file; write one with numpy.savez")
    try:
        with zipfile.ZipFile(npz) as archive:
            yield archive
    except FileError:
        raise
    except Exception as error:  # A damaged archive raises errors of many unrelated kinds.
        raise FileError(npz, f"{npz} cannot be read as plain arrays: {error}") from error


def numbered(folder: Path, pattern: str) -> list[Path]:
    """What matches, in an order where `input_10` follows `input_9`."""
    return sorted(folder.glob(pattern), key=lambda path: (len(path.name), path.name))


def _read_tensors(folder: Path, role: str, names: Sequence[str]) -> dict[str, Array]:
    """Tensors go by their own names if the graph has them all, and else by their order."""
    found = [_read_tensor(file) for file in numbered(folder, f"{role}_*.pb")]
    if len(dict(found)) == len(found) and dict(found).keys() <= set(names):
        return dict(found)
    if len(found) > len(names):
        raise FileError(folder, f"{folder} has {len(found)} {role}s, and the model {len(names)}")
    return {name: array for name, (_, array) in zip(names, found, strict=False)}


def _read_tensor(file: Path) -> tuple[str, Array]:
    check_file(file)
    try:
        tensor = onnx.load_tensor(file)
        array = numpy_helper.to_array(tensor, str(file.parent))
    except Exception as error:  # So does a damaged protobuf.
        raise FileError(file, f"{file} is not an ONNX tensor, or is corrupt") from error
    return tensor.name, array.astype(str) if array.dtype.kind == "O" else array
