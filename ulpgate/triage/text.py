"""Strips a log's line of colour codes, and of the timestamp or prefix that CI put before it."""

import re

REMEMBERED_LINES = 2048
"""The size of each cache of lines. A run's failures share most of theirs: frames, quoted source."""

# Colours and cursor moves, titles and links, then the two-character sequences.
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|[\]PX^_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)?"
    r"|[ -/]?[0-~])"
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")

_TIME = r"(?:\d{4}-\d\d-\d\d[T ]|\d\d/\d\d/\d{4}-)?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    r"\d\d:\d\d:\d\d  ",  # Jenkins
    rf"(?:[^\t]{{1,100}}\t[^\t]{{1,100}}\t)?{_TIME}(?: \d\d[OE][ +]|:? |$)",
    rf"\[{_TIME}\](?: |$)",
    r"\d\d-\d\d \d\d:\d\d:\d\d\.\d+ +\d+ +\d+ ",  # logcat
    r"#\d+ \d+\.\d+(?: |$)",  # BuildKit
    r"\d{1,4}:(?: |$)",  # ctest --verbose
    r"\[rank\d+\]: ?",
    r"\(\w[\w =]{0,40} pid=\d+(?:, ip=[\d.]+)?\) ",  # Ray and vLLM
    r"[\w.-]{1,60}[-_]\d+ +\| ",  # Docker Compose
)
_PREFIX = re.compile(f"(?:{'|'.join(_PREFIXES)}){{1,3}}")


def plain(text: str) -> str:
    """The text without control sequences."""
    return text if text.isprintable() else _CONTROL.sub("", _ESCAPE.sub("", text))


def bare(line: str) -> str:
    """The line without control sequences, or the timestamp that CI put before it."""
    line = plain(line)
    prefix = _PREFIX.match(line)
    return (line[prefix.end() :] if prefix else line).rstrip()
