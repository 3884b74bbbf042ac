"""Prepares a log for reading: repeats folded, progress bars collapsed, colour kept safely."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from ulpgate.messages.base import shorten
from ulpgate.triage.text import plain

STYLES = ("", "bold", "dim", "red", "green", "yellow", "blue", "magenta", "cyan")
MAX_WIDTH = 5000
FEWEST_FOLDED = 9
"""Fewer lines than this are not folded if their numbers differ, as those may be the news."""

# ANSI's eight colours. Black and white would vanish on one background or the other.
_COLOURS = ("dim", "red", "green", "yellow", "blue", "magenta", "cyan", "")
_STYLING = re.compile(r"\x1b\[([\d;]{0,64})m")
_NUMBER = re.compile(r"0x[\da-fA-F]+|\d[\d.,:]*")
_BAR = re.compile(r"[ \u2500-\u259f#=>-]+")


class Span(NamedTuple):
    text: str
    style: str
    """One of STYLES."""


@dataclass(frozen=True, slots=True)
class ViewLine:
    number: int
    """Counts newline-separated lines from 1, as a cause's `line_number` does."""
    spans: tuple[Span, ...]
    count: int = 1
    """How many lines in a row, from `number` on, this one stands for."""
    omitted_before: int = 0
    """How many lines of the log are left out just above this one."""
    is_focus: bool = False


class _Run(NamedTuple):
    number: int
    length: int
    shown: str


def view(text: str, focus: int | None, limit: int, unfold: int | None = None) -> list[ViewLine]:
    """At most `limit` lines: all of them, or those round line `focus` and at both ends.

    With `unfold`, nothing is folded, and the lines round that one are given.
    """
    lines = text.removesuffix("\n").split("\n") if text else []
    each = (_Run(n, 1, _last_frame(line, keep_all=n == focus)) for n, line in enumerate(lines, 1))
    runs = list(each if unfold else _folded(each, focus))
    centre = next((i for i, run in enumerate(runs) if run.number == (unfold or focus)), None)
    chosen = [runs[index] for index in _chosen(len(runs), centre, limit)]
    return [
        ViewLine(
            number=run.number,
            spans=_spans(run.shown),
            count=run.length,
            omitted_before=run.number - above.number - above.length,
            is_focus=run.number == focus,
        )
        for above, run in pairwise([_Run(1, 0, ""), *chosen])
    ]


def _folded(lines: Iterable[_Run], focus: int | None) -> Iterator[_Run]:
    def shape_of(line: _Run) -> str | None:
        return None if line.number == focus else _BAR.sub("", _NUMBER.sub("", plain(line.shown)))

    for shape, group in groupby(lines, shape_of):
        alike = list(group)
        if shape and "%" in shape:  # Of a progress bar, the last state is the one to see.
            yield _Run(alike[0].number, len(alike), alike[-1].shown)
        elif len(alike) >= FEWEST_FOLDED or len({line.shown for line in alike}) == 1:
            yield _Run(alike[0].number, len(alike), alike[0].shown)
        else:
            yield from alike


def _last_frame(line: str, keep_all: bool) -> str:
    """What a terminal leaves of a line that was overwritten. The cause may be in any frame."""
    if "\r" in line:
        frames = [frame for frame in line.split("\r") if plain(frame).strip()]
        if keep_all:
            frames = list({_BAR.sub("", _NUMBER.sub("", f)): f for f in frames}.values())
        line = " ".join(frames if keep_all else frames[-1:])
    return shorten(line, MAX_WIDTH)


def _chosen(count: int, centre: int | None, limit: int) -> list[int]:
    if count <= limit:
        return list(range(count))
    if centre is None:
        head = limit // 4
        return [*range(head), *range(count - (limit - head), count)]
    ends = (limit + 2) // 5
    width = limit - 2 * ends
    start = min(max(centre - width // 2, ends), count - ends - width)
    return [*range(ends), *range(start, start + width), *range(count - ends, count)]


def _spans(line: str) -> tuple[Span, ...]:
    """Split a line by ANSI style. Styles end with the line, so a stray code cannot spread."""
    spans: list[Span] = []
    colour = weight = ""
    for index, part in enumerate(_STYLING.split(line)):
        if index % 2:
            colour, weight = _restyled(colour, weight, part)
        elif text := plain(part):
            style = colour or weight
            if spans and spans[-1].style == style:
                text = spans.pop().text + text
            spans.append(Span(text, style))
    return tuple(spans)


def _restyled(colour: str, weight: str, parameters: str) -> tuple[str, str]:
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            colour = weight = ""
        elif code in (1, 2, 22):
            weight = {1: "bold", 2: "dim", 22: ""}[code]
        elif code == 39:
            colour = ""
        elif 30 <= code <= 37 or 90 <= code <= 97:
            colour = _COLOURS[code % 10]
        elif code in (38, 48):
            # A palette's index or three channels follow; they are not codes.
            values = [next(codes, 0) for _ in range(1 if next(codes, 0) == 5 else 3)]
            if code == 38:
                colour = _COLOURS[values[0] % 8] if len(values) == 1 and values[0] < 16 else ""
    return colour, weight
