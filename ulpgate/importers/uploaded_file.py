"""One uploaded file, unpacked and decoded however it was saved."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, FailFast, TypeAdapter, ValidationError
from pydantic_core import from_json

from ulpgate.encoding import codec_of, decode, decode_in_pieces
from ulpgate.errors import InputError, explain
from ulpgate.messages.base import shorten, storable
from ulpgate.messages.upload_limits import (
    MAX_BYTES,
    MAX_FILES,
    MAX_ITEMS,
    TOO_MANY_FILES,
    TooLargeError,
)

T = TypeVar("T")

_BOM = "\N{BYTE ORDER MARK}"
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
# A log's first line may open with a bracket too: `[Step 1/11]`, `[2026-03-02 …]`.
_JSON_START = re.compile(r"\s*+(?:\{\s*+[\"}]|\[\s*+[\[{\]])")
_JSON_LINES = re.compile(r"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")
_ARCHIVES = {b"PK\x03\x04": "zip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


class JsonModel(BaseModel):
    """The base of a JSON format's models, which name only the keys that are read."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)


@dataclass(frozen=True)
class UploadedFile:
    name: str
    data: bytes
    companions: tuple["UploadedFile", ...] = ()
    """The upload's other files in its format, where that spreads a run over several."""

    def fault(self, cause: str, line: int | None = None) -> InputError:
        return InputError(self._message(cause, line))

    def too_large(self, cause: str, line: int | None = None) -> TooLargeError:
        return TooLargeError(self._message(cause, line))

    def _message(self, cause: str, line: int | None) -> str:
        message = f"{self.name}, line {line}: {cause}" if line else f"{self.name}: {cause}"
        return shorten(" ".join(storable(message).splitlines()), 600)

    def limit(self, marks: str, what: str) -> None:
        """Refuse a file with too many parts, before any memory is spent on them."""
        if len(self.data) > MAX_ITEMS and sum(map(self.data.count, marks.encode())) > MAX_ITEMS:
            raise self.too_large(f"more than {MAX_ITEMS:,} {what}; upload it in parts")

    @cached_property
    def text(self) -> str:
        return decode(self.data).lstrip(_BOM)

    @cached_property
    def start(self) -> str:
        """The text's first piece, which tells XML's formats apart."""
        return next(decode_in_pieces(self.data, codec_of(self.data)), "").lstrip(_BOM)

    @cached_property
    def plain(self) -> str:
        """The text without colour codes, and with one kind of line end."""
        self.limit("\x1b", "colour codes")
        return _plain(self.text)

    def plain_pieces(self, last: str) -> Iterator[str]:
        """`plain`, without holding it all. Each piece but the final one ends in `last`."""
        self.limit("\x1b", "colour codes")
        waiting = [self.start]
        for piece in islice(decode_in_pieces(self.data, codec_of(self.data)), 1, None):
            if cut := piece.rfind(last) + 1:
                yield _plain("".join([*waiting, piece[:cut]]))
                waiting.clear()
            waiting.append(piece[cut:])
        yield _plain("".join(waiting))

    @cached_property
    def json(self) -> Any:
        """None if the text does not open as JSON does. JSON Lines are a list of their values."""
        if not _JSON_START.match(self.text):
            return None
        self.limit("[{,", "values")
        if not _JSON_LINES.match(self.text):
            return self._parsed(self.text)
        lines = enumerate(self.plain.split("\n"), 1)
        return [self._parsed(text, number) for number, text in lines if text.strip()]

    def _parsed(self, text: str, line: int | None = None) -> Any:
        try:
            return from_json(text, allow_inf_nan=True)
        except ValueError as error:
            cause = str(error).replace("line 1 column", "column") if line else error
            raise self.fault(f"not valid JSON: {cause}", line) from None

    @property
    def first_object(self) -> dict[str, Any]:
        """The file's JSON object, or the first of its list or lines. Empty if it has none."""
        match self.json:
            case (dict() as first) | [dict() as first, *_]:
                return first
        return {}

    def json_as(self, shape: type[T]) -> T:
        if self.json is None:
            raise self.fault("not a JSON object or list of objects", line=1)
        return self.validated(shape, self.json)

    def objects_as(self, shape: type[T]) -> list[T]:
        """Each object of a list or of JSON Lines, or the only one, as when one run was appended."""
        if not isinstance(self.json, list):
            return [self.json_as(shape)]
        return self.json_as(Annotated[list[shape], FailFast()])  # type: ignore[arg-type, valid-type]

    def validated(self, shape: type[T], value: object, line: int | None = None) -> T:
        try:
            return TypeAdapter(shape).validate_python(value)
        except ValidationError as error:
            raise self.fault(explain(error), line) from None


def unpack(files: Sequence[tuple[str, bytes]]) -> Iterator[UploadedFile]:
    if len(files) > MAX_FILES:
        raise TooLargeError(TOO_MANY_FILES)
    room = MAX_BYTES
    for name, data in files:
        blank = UploadedFile(shorten(name, 300), b"")
        if data.startswith(b"\x1f\x8b") and len(data) <= MAX_BYTES:
            data = _gunzip(blank, data, room + 1)
        room -= len(data)
        if room < 0:
            limit = f"{MAX_BYTES // 2**20} MiB"
            raise blank.too_large(f"the upload is over {limit} unpacked; send it in parts")
        if kind := _archive_kind(data):
            raise blank.fault(f"a {kind} archive; send the files in it, plain or gzipped")
        yield UploadedFile(blank.name, data)


def _plain(text: str) -> str:
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def _gunzip(file: UploadedFile, data: bytes, most: int) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(most)
    except (OSError, EOFError, zlib.error) as error:
        raise file.fault(f"damaged gzip: {error}") from None


def _archive_kind(data: bytes) -> str | None:
    if data[257:263] in (b"ustar\0", b"ustar "):
        return "tar"
    return next((kind for magic, kind in _ARCHIVES.items() if data.startswith(magic)), None)
