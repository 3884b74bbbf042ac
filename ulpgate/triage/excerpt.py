"""Reads a log of any size in bounded memory, and keeps the parts that could hold its cause.

A small log is kept whole. Of a large one we keep both ends, and the surroundings of the first
few matches of each rule: the thousandth line of one kind tells nothing new.
"""

import codecs
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from typing import Any, BinaryIO

from ulpgate.config.sections import TriageRule
from ulpgate.encoding import encoding_of
from ulpgate.triage.rulebook import LineRole, built_in_rules, compiled, finder
from ulpgate.triage.text import REMEMBERED_LINES, bare

BLOCK = 16 << 10
END_BLOCKS = 16
BLOCKS_PER_RULE = 4
TRIES_PER_RULE = 500
MAX_MIDDLE_BLOCKS = 64
MAX_LINE = 4096
OVERLAP = 512

_COLOUR = re.compile(rb"\x1b\[[\d;]{0,32}[mK]")
_bare = lru_cache(maxsize=REMEMBERED_LINES)(bare)
_SOUGHT_ROLES = {
    LineRole.RAISED,
    LineRole.ASSERTION,
    LineRole.FATAL,
    LineRole.MISUSE,
    LineRole.ERROR,
    LineRole.HEADER,
    LineRole.VERDICT,
}


@dataclass(frozen=True, slots=True)
class Block:
    first_line: int
    data: bytes


def excerpt(log: str | bytes | BinaryIO, rules: Sequence[TriageRule]) -> Iterator[tuple[int, str]]:
    """Numbered lines, without colours or prefixes. A long or overwritten one comes in pieces."""
    if isinstance(log, str) and len(log) <= BLOCK:
        return _lines(log, 1)
    return chain.from_iterable(
        _lines(block.data.decode(errors="replace"), block.first_line)
        for block in _worth_reading(_blocks(_chunks(log)), rules)
    )


def _lines(text: str, first: int) -> Iterator[tuple[int, str]]:
    previous = ""
    for number, line in enumerate(text.split("\n"), first):
        if line == previous:
            continue
        previous = line
        if len(line) > MAX_LINE or "\r" in line:
            yield from ((number, piece) for piece in map(bare, _parts(line)) if piece)
        elif line and (piece := _bare(line)):
            yield number, piece


def _parts(line: str) -> Iterator[str]:
    for frame in line.split("\r"):
        for start in range(0, max(len(frame) - OVERLAP, 1), MAX_LINE - OVERLAP):
            yield frame[start : start + MAX_LINE]


def _chunks(log: str | bytes | BinaryIO) -> Iterator[bytes]:
    """The log as UTF-8, which may be broken."""
    if isinstance(log, str):
        for start in range(0, len(log), BLOCK):
            yield log[start : start + BLOCK].encode(errors="replace")
        return
    stream = io.BytesIO(log) if isinstance(log, bytes) else log
    first = stream.read(BLOCK)
    chunks = chain([first], iter(lambda: stream.read(BLOCK), b""))
    if (encoding := encoding_of(first)) == "utf-8-sig":
        yield from chunks
    else:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))


def _blocks(chunks: Iterable[bytes]) -> Iterator[Block]:
    number, rest = 1, b""
    for chunk in chunks:
        data = rest + chunk.replace(b"\0", b"")
        cut = data.rfind(b"\n") + 1
        if len(data) - cut > MAX_LINE:
            rest = data[-OVERLAP:]
        else:
            data, rest = data[:cut], data[cut:]
        yield Block(number, data)
        number += data.count(b"\n")
    yield Block(number, rest)


def _worth_reading(blocks: Iterator[Block], rules: Sequence[TriageRule]) -> Iterator[Block]:
    yield from (block for _, block in zip(range(END_BLOCKS), blocks, strict=False))
    ahead: deque[Block] = deque()
    block_filter = _BlockFilter(rules)
    skipped: Block | None = None
    follows_new = False
    for newest in blocks:
        ahead.append(newest)
        if len(ahead) <= END_BLOCKS:
            continue
        block = ahead.popleft()
        is_new = block_filter.is_new(block.data)
        if is_new and skipped:
            yield skipped
        if is_new or follows_new:
            yield block
        skipped = None if is_new or follows_new else block
        follows_new = is_new
    yield from ahead


class _BlockFilter:
    """Tells whether a block matches a rule that few blocks have matched before.

    One pass finds the rules whose literal words are all in the block; only those are then tried.
    """

    def __init__(self, project_rules: Sequence[TriageRule]) -> None:
        self._project = [rule.pattern for rule in project_rules if rule.category != "ignore"]
        self._hits: Counter[str] = Counter()
        self._tries: Counter[str] = Counter()
        self._left = MAX_MIDDLE_BLOCKS

    def is_new(self, data: bytes) -> bool:
        if not self._left:
            return False
        data = _COLOUR.sub(b"", data).replace(b"\r", b"\n")
        words, patterns = _fault_finder()
        possible = [patterns[index] for index in words.Match(data, potential=True) or ()]
        possible = [pattern for pattern in possible if self._tries[pattern] < TRIES_PER_RULE]
        self._tries.update(possible)
        matched = [
            pattern
            for pattern in (*self._project, *possible)
            if self._hits[pattern] < BLOCKS_PER_RULE and _for_blocks(pattern).search(data)
        ]
        self._hits.update(matched)
        self._left -= bool(matched)
        return bool(matched)


@lru_cache(maxsize=1024)
def _for_blocks(pattern: str) -> Any:
    """Compile a rule for a whole block. `^` also matches a space, as timestamps are still there."""
    return compiled("(?m)" + re.sub(r"(?<![\[\\])\^", "(?:^| )", pattern))


@cache
def _fault_finder() -> tuple[Any, list[str]]:
    patterns = [
        rule.pattern
        for rule in built_in_rules()
        if rule.table in ("cause", "likely", "death") or rule.key in _SOUGHT_ROLES
    ]
    return finder(patterns), patterns
