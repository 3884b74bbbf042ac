"""Turns the bytes of a log, a result file or ulpgate.toml into text.

Detectors such as chardet and charset-normalizer rule out UTF-8 at its first invalid byte. They
would garble every accent and unit in a file because one character of it was cut in half.
"""

import codecs
from collections.abc import Iterator

PIECE = 2**20

_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_UTF8_SIGNS = (b"\0", codecs.BOM_UTF8, "\N{REPLACEMENT CHARACTER}".encode())


def encoding_of(start: bytes) -> str:
    """The Unicode encoding of a file that starts with these bytes."""
    for marks, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(marks):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte.
    even, odd = start[0:1024:2], start[1:1024:2]
    if odd.count(0) > len(odd) / 2 > even.count(0) * 4:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0) * 4:
        return "utf-16-be"
    return "utf-8-sig"


def decode(data: bytes) -> str:
    """Any bytes as text that can be stored. NULs are dropped: they are UTF-16 appended to UTF-8."""
    return data.decode(codec_of(data), errors="replace").replace("\0", "")


def decode_in_pieces(data: bytes, codec: str) -> Iterator[str]:
    """The same text, a piece at a time. One emoji makes a whole string four times as large."""
    decoder = codecs.getincrementaldecoder(codec)("replace")
    for start in range(0, len(data), PIECE):
        is_last = start + PIECE >= len(data)
        yield decoder.decode(data[start : start + PIECE], is_last).replace("\0", "")


def codec_of(data: bytes) -> str:
    """If no byte above 127 is valid UTF-8, the file is Windows-1252, or XML declared as Latin-1."""
    unicode = encoding_of(data)
    if unicode != "utf-8-sig" or data.isascii() or any(sign in data for sign in _UTF8_SIGNS):
        return unicode
    valid = (piece.replace("\ufffd", "") for piece in decode_in_pieces(data, unicode))
    return "cp1252" if all(map(str.isascii, valid)) else unicode
