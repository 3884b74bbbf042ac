"""What a model is fed: sample text, seeded values, or the user's own arrays."""

import math
import zlib
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx.helper import tensor_dtype_to_np_dtype

from ulpgate.config.catalogue import Variant
from ulpgate.errors import FileError, InputError
from workers.graph.arrays import is_narrow
from workers.graph.files import read_graph
from workers.graph.signature import Input, Signature, Sizes
from workers.models.catalogue import check_length
from workers.models.stored_arrays import read_arrays
from workers.models.text import tokenised_lines

Feed = dict[str, NDArray[Any]]

BATCHES = (slice(0, 2), slice(2, 5), slice(5, 7))
"""Which lines of the sample text go together. Each token costs GPT-2 200 kB of logits."""
MAX_SEEDED_ELEMENTS = 2**30


def text_batches(variant: Variant) -> list[Feed]:
    """Three small batches of text, padded on the right."""
    lines = tokenised_lines(variant.checkpoint)
    return [_padded(variant, lines[batch]) for batch in BATCHES]


def text_of_shape(variant: Variant, batch: int, sequence: int) -> Feed:
    """The text, repeated or cut to fill a shape with no padding."""
    _check_shape(batch, sequence)
    check_length(variant, sequence)
    tokens = np.fromiter(chain(*tokenised_lines(variant.checkpoint)), np.int64)
    ids = np.resize(tokens, (batch, sequence))
    return _text_feed(variant, ids, np.ones_like(ids))


def seeded_inputs(model: Path, batch: int = 2, sequence: int = 16) -> Feed:
    """Repeatable values for any model, chosen by each input's name, type and use."""
    _check_shape(batch, sequence)
    return seeded_feed(Signature(read_graph(model)), Sizes(batch, sequence))


def seeded_feed(signature: Signature, sizes: Sizes, only: str | None = None) -> Feed:
    shapes = signature.shapes(sizes)
    return {
        each.name: _seeded(each, shapes[each.name], signature.table_rows(each.name), sizes)
        for each in signature.inputs
        if only in (None, each.name)
    }


def read_inputs(stored: Path, model: Path) -> Feed:
    """The arrays in an .npz file or a test-data folder, checked against the model's inputs."""
    graph = read_graph(model)
    signature = Signature(graph)
    names = [each.name for each in signature.inputs]
    arrays = read_arrays(stored, "input", names)
    takes = f"{model.name} takes {', '.join(map(repr, names)) or 'no inputs'}"
    if missing := [name for name in names if name not in arrays]:
        raise FileError(stored, f"{stored} has no array named {missing[0]!r}; {takes}")
    if extra := sorted(arrays.keys() - {info.name for info in graph.graph.input}):
        raise FileError(stored, f"{stored} has an array {extra[0]!r} that is no input; {takes}")
    for each in signature.inputs:
        arrays[each.name] = checked(arrays[each.name], each, stored)
    return arrays


def read_answers(stored: Path, model: Path) -> Feed:
    """The right values of some or all of a model's outputs."""
    outputs = read_graph(model).graph.output
    names = [value.name for value in outputs]
    arrays = read_arrays(stored, "output", names)
    gives = f"{model.name} gives {', '.join(map(repr, names))}"
    if extra := sorted(arrays.keys() - set(names)):
        raise FileError(stored, f"{stored} has an array {extra[0]!r} that is no output; {gives}")
    for name, array in arrays.items():
        if array.dtype.kind == "V" and not is_narrow(array.dtype):  # As NumPy saves bfloat16.
            element = outputs[names.index(name)].type.tensor_type.elem_type
            arrays[name] = array.view(tensor_dtype_to_np_dtype(element))
    numbers = {name: array for name, array in arrays.items() if array.dtype.kind not in "OSU"}
    if not numbers:
        raise FileError(stored, f"{stored} has no array of numbers; {gives}")
    return numbers


def _check_shape(batch: int, sequence: int) -> None:
    if min(batch, sequence) < 1:
        raise InputError(f"batch and sequence must be at least 1, not {batch} and {sequence}")


def _padded(variant: Variant, lines: list[list[int]]) -> Feed:
    lengths = np.array([len(line) for line in lines])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = list(chain(*lines))
    return _text_feed(variant, ids, mask.astype(np.int64))


def _text_feed(variant: Variant, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Feed:
    feed = {"input_ids": ids, "attention_mask": mask}
    if variant.checkpoint.architecture == "bert":
        feed["token_type_ids"] = np.zeros_like(ids)
    return feed


def _seeded(
    each: Input, shape: tuple[int, ...], table_rows: int | None, sizes: Sizes
) -> NDArray[Any]:
    if each.dtype.kind == "O" or math.prod(shape) > MAX_SEEDED_ELEMENTS:
        raise InputError(f"input {each.name!r} is text or too large to seed; give an .npz file")
    random = np.random.default_rng(zlib.crc32(each.name.encode()))
    name = each.name.lower()
    values: Any
    if "mask" in name:
        values = np.ones(shape)
        if len(shape) == 2 and not sizes.is_cached_step:
            values[-1, shape[1] - shape[1] // 4 :] = 0
    elif each.dtype.kind == "b":
        # A lone flag, such as use_cache_branch, says whether the cache holds anything.
        values = random.random(shape) < (0.5 if math.prod(shape) > 1 else sizes.is_cached_step)
    elif each.dtype.kind not in "iu":
        values = random.standard_normal(shape, np.float32)
    elif "position" in name and shape:
        positions = np.arange(shape[-1]) + sizes.sequence * sizes.is_cached_step
        values = np.broadcast_to(positions % table_rows if table_rows else positions, shape)
    elif each.dtype.itemsize == 1 and not table_rows:  # Pixels, or quantised values.
        values = random.integers(0, 256, shape)
    else:
        rows = table_rows or (2 if "type" in name or "segment" in name else 10)
        # Zero is often the padding token, and as a size or a divisor it is of no use.
        values = random.integers(int(rows > 2), min(rows, np.iinfo(each.dtype).max), shape)
    return np.asarray(values).astype(each.dtype, order="C")


def checked(array: NDArray[Any], wanted: Input, npz: Path) -> NDArray[Any]:
    where = f"{npz}: {wanted.name!r}"
    if array.dtype.kind == "V" and array.itemsize == wanted.dtype.itemsize:
        array = array.view(wanted.dtype)  # NumPy saves bfloat16 and fp8 as plain bytes.
    is_text = array.dtype.kind == "U" and wanted.dtype.kind == "O"
    is_narrowed = array.dtype == np.float32 and "float16" in wanted.dtype.name
    if array.dtype != wanted.dtype and not (is_text or is_narrowed):
        raise FileError(npz, f"{where} is {array.dtype}, but the model takes {wanted.dtype}")
    if wanted.dims is not None and (
        array.ndim != len(wanted.dims)
        or any(isinstance(d, int) and d != n for d, n in zip(wanted.dims, array.shape, strict=True))
    ):
        dims = ", ".join(str(dim or "?") for dim in wanted.dims)
        raise FileError(npz, f"{where} has shape {list(array.shape)}, but the model takes [{dims}]")
    return array
