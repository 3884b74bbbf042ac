"""Turns the bytes of a log, a result file or ulpgate.toml into text.

Detectors such as chardet and charset-normalizer rule out UTF-8 at its first invalid byte. They
would garble every accent and unit in a file because one character of it was cut in half.
"""

import codecs
import re

_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_UNICODE_SIGNS = re.compile(rb"\0|\xef\xbb\xbf|\xef\xbf\xbd")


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
    text = data.decode(encoding_of(data), errors="replace").replace("\0", "")
    rest = text.replace("\N{REPLACEMENT CHARACTER}", "")
    # If no byte above 127 is valid UTF-8, the file is Windows-1252, or XML declared as Latin-1.
    is_legacy = len(rest) < len(text) and rest.isascii() and not _UNICODE_SIGNS.search(data)
    return data.decode("cp1252", errors="replace") if is_legacy else text
