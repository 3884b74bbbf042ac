"""Reads a data set a batch at a time, so that its size costs no memory."""

import contextlib
import csv
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from tokenizers import Truncation

from ulpgate.encoding import encoding_of
from ulpgate.errors import FileError
from ulpgate.stats.error_statistics import Array
from workers.graph.arrays import Arrays, is_float
from workers.graph.files import check_file
from workers.graph.signature import KV_CACHE, Input, Signature, Sizes
from workers.models.inputs import checked, seeded_feed
from workers.models.stored_arrays import opened_npz
from workers.models.text import read_tokenizer

LABELS, TEXT = "labels", "text"
_TEXT_FILES = (".txt", ".jsonl", ".csv", ".tsv")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


@dataclass(frozen=True)
class Examples:
    columns: Arrays
    """A row for each example: the model's inputs, and `labels` and `text` if there are any."""
    feed: Arrays
    """What the model is given. For a fixed batch size, the last row is repeated to fill it."""

    @property
    def count(self) -> int:
        return len(next(iter(self.columns.values())))


@dataclass(frozen=True)
class DataSet:
    file: Path
    signature: Signature
    tokenizer: Callable[[], Path]
    most_tokens: int

    @property
    def is_text(self) -> bool:
        return self.file.suffix.lower() in _TEXT_FILES

    def texts(self) -> Iterator[str]:
        return (text for text, _ in _records(self.file))

    def batches(self, size: int) -> Iterator[Examples]:
        """Raises FileError for a file that does not fit the model, or has no example."""
        size = self._fixed(axis=0) or size
        columns = None
        for columns in self._text(size) if self.is_text else _rows(self.file, size):
            yield Examples(columns, self._feed(columns))
        if columns is None:
            raise FileError(self.file, f"{self.file} has no examples")

    def _fixed(self, axis: int) -> int | None:
        dims = self.signature.inputs[0].dims or () if self.signature.inputs else ()
        size = dims[axis] if axis < len(dims) else None
        return size if isinstance(size, int) else None

    def _text(self, size: int) -> Iterator[Arrays]:
        inputs = [each.name for each in self.signature.inputs]
        ids = next((name for name in inputs if "input_ids" in name), inputs[0])
        mask = next((name for name in inputs if "mask" in name), "attention_mask")
        # With no mask the model would read the padding, so each text goes alone.
        size = size if mask in inputs or self._fixed(axis=0) else 1
        tokenise = _tokenizer(self.tokenizer(), self._fixed(axis=1) or self.most_tokens)
        records = _records(self.file)
        while batch := list(islice(records, size)):
            texts, labels = zip(*batch, strict=True)
            lines = list(map(tokenise, texts))
            lengths = np.array([len(line) for line in lines])
            is_real = np.arange(self._fixed(axis=1) or lengths.max()) < lengths[:, None]
            tokens = np.zeros(is_real.shape, np.int64)
            tokens[is_real] = np.concatenate(lines)
            columns = {ids: tokens, mask: is_real.astype(np.int64), TEXT: np.array(texts)}
            yield columns if None in labels else {**columns, LABELS: np.array(labels)}

    def _feed(self, columns: Arrays) -> Arrays:
        given = [each for each in self.signature.inputs if each.name in columns]
        feed = {each.name: self._fitted(columns[each.name], each) for each in given}
        for each in self.signature.inputs:
            if each.name not in feed:
                feed[each.name] = self._implied(each, feed)
        return feed

    def _fitted(self, rows: Array, wanted: Input) -> Array:
        if missing := (self._fixed(axis=0) or len(rows)) - len(rows):
            rows = np.concatenate([rows, rows[-1:].repeat(missing, axis=0)])
        if is_float(rows.dtype) and is_float(wanted.dtype):
            # They stay as wide as they are: each model gets them in its own type.
            return checked(rows, Input(wanted.name, rows.dtype, wanted.dims), self.file)
        is_whole = rows.dtype.kind in "biu" and np.array_equal(rows.astype(wanted.dtype), rows)
        return checked(rows.astype(wanted.dtype) if is_whole else rows, wanted, self.file)

    def _implied(self, wanted: Input, feed: Arrays) -> Array:
        """An input that follows from the tokens: a mask, segments, positions or an empty cache."""
        name = wanted.name.lower()
        tokens = next((it for it in feed.values() if it.ndim == 2 and it.dtype.kind in "iu"), None)
        if tokens is not None:
            if "mask" in name or "type" in name or "segment" in name:
                return np.full(tokens.shape, "mask" in name, wanted.dtype)
            if "position" in name or "use_cache" in name or KV_CACHE.search(name):
                sizes = Sizes(*tokens.shape)
                return seeded_feed(self.signature, sizes, only=wanted.name)[wanted.name]
        raise FileError(self.file, f"{self.file} has no array for the input {wanted.name!r}")


def _rows(npz: Path, size: int) -> Iterator[Arrays]:
    with opened_npz(npz) as archive, contextlib.ExitStack() as stack:
        arrays = {
            name.removesuffix(".npy"): _StoredArray(stack.enter_context(archive.open(name)))
            for name in archive.namelist()
        }
        if "label" in arrays and LABELS not in arrays:
            arrays[LABELS] = arrays.pop("label")
        counts = {name: array.rows for name, array in arrays.items()}
        if len(set(counts.values())) > 1:
            raise FileError(npz, f"{npz} needs a row an example in each array, and has {counts}")
        for _ in range(0, max(counts.values(), default=0), size):
            yield {name: array.next_rows(size) for name, array in arrays.items()}


class _StoredArray:
    """An .npy file that is read a few rows at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, formats = file, np.lib.format
        is_first_version = formats.read_magic(file) == (1, 0)
        read = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
        shape, is_by_column, self.dtype = read(file)
        self.rows, self.row_shape = shape[0] if shape else 0, shape[1:]
        self.whole, self.done = None, 0
        if is_by_column or self.dtype.hasobject:  # A transposed array is stored by column.
            file.seek(0)
            self.whole = formats.read_array(file, allow_pickle=False)

    def next_rows(self, count: int) -> Array:
        start, self.done = self.done, min(self.done + count, self.rows)
        if self.whole is not None:
            return np.ascontiguousarray(self.whole[start : self.done])
        shape = (self.done - start, *self.row_shape)
        content = self.file.read(math.prod(shape) * self.dtype.itemsize)
        return np.frombuffer(content, self.dtype).reshape(shape)


def _tokenizer(file: Path, most_tokens: int) -> Callable[[str], Sequence[int]]:
    tokenizer = read_tokenizer(file)
    limit = Truncation(max_length=most_tokens)
    return lambda text: list(tokenizer.encode(text, padding=None, truncation=limit).ids)


def _records(file: Path) -> Iterator[tuple[str, int | None]]:
    """Each text, with its label if it has one."""
    check_file(file)
    with file.open("rb") as raw:
        encoding = encoding_of(raw.read(1024))
    number, is_labelled = 0, set()
    try:
        with file.open(encoding=encoding, newline="") as lines:
            for number, record in enumerate(_parsed(lines, file.suffix.lower()), 1):  # noqa: B007
                if text := _text_and_label(record):
                    is_labelled.add(text[1] is not None)
                    if len(is_labelled) > 1:
                        raise ValueError("some examples have a `label` and some do not")
                    yield text
    except UnicodeDecodeError:
        raise FileError(file, f"{file} is not UTF-8; save it as that") from None
    except json.JSONDecodeError as error:
        raise FileError(file, f"{file}, example {number + 1}: not JSON: {error.msg}") from None
    except csv.Error as error:
        raise FileError(file, f"{file}, example {number + 1}: {error}; check its quotes") from None
    except ValueError as error:
        raise FileError(file, f"{file}, example {number}: {error}") from None


def _parsed(lines: IO[str], suffix: str) -> Iterator[Any]:
    if suffix == ".txt":
        return ({TEXT: line.strip()} for line in lines)
    if suffix == ".jsonl":
        return (json.loads(line) for line in lines if line.strip())
    heading = next((line for line in lines if line.strip()), "")
    delimiter = max("\t,;" if suffix == ".tsv" else ",;\t", key=heading.count)
    if delimiter != "\t":
        return csv.DictReader(chain([heading], lines), delimiter=delimiter, strict=True)
    # Data sets leave a text's own quotes as they are, and spreadsheets put the whole in quotes.
    unquoted = (
        "\t".join(map(_unquoted, it.rstrip("\r\n").split("\t"))) for it in chain([heading], lines)
    )
    return csv.DictReader(unquoted, delimiter="\t", quoting=csv.QUOTE_NONE)


def _unquoted(field: str) -> str:
    return found[1].replace('""', '"') if (found := _QUOTED.fullmatch(field)) else field


def _text_and_label(record: Any) -> tuple[str, int | None] | None:
    """None for an empty row."""
    if not isinstance(record, Mapping):
        raise ValueError("it should be an object with `text`")
    if None in record:
        raise ValueError("it has more fields than the heading; put quotes around its text")
    fields = {key.strip().lower(): value for key, value in record.items()}
    if all(value is None or not str(value).strip() for value in fields.values()):
        return None
    if not isinstance(text := fields.get(TEXT), str) or not text.strip():
        raise ValueError(f"it has no `text`; its fields are {', '.join(fields)}")
    if fields.keys().isdisjoint(["label", LABELS]):
        return text, None
    label: Any = fields.get("label", fields.get(LABELS))
    with contextlib.suppress(ValueError, TypeError):
        if float(label).is_integer():
            return text, int(float(label))
    raise ValueError(f"its label is {label!r}, and should be the number of a class")
