"""Finds the one line of a log that says why a run failed."""

import re
from collections.abc import Sequence
from typing import BinaryIO

from ulpgate.config.sections import TriageRule
from ulpgate.messages.base import MAX_LINE
from ulpgate.messages.results import Category, Cause
from ulpgate.triage.category import category_of
from ulpgate.triage.choose import choose
from ulpgate.triage.excerpt import excerpt
from ulpgate.triage.exit_codes import ExitMeaning, meaning_of
from ulpgate.triage.figures import memory_note, mismatch_in
from ulpgate.triage.machine import blame
from ulpgate.triage.rulebook import LineRole, compiled
from ulpgate.triage.signature import signature
from ulpgate.triage.weigh import WeighedLine, weigh

__all__ = ["blame", "triage"]

# How many lines after the cause can give its figures or its stack.
DETAIL = 20

_SYNTAX_ERROR = re.compile(r"\b(Syntax|Indentation|Tab)Error: ")
_PLACE = re.compile(r'([^"/\\\s]{1,100})", line (\d{1,9})$', re.MULTILINE)


def triage(
    log: str | bytes | BinaryIO, exit_code: int | None = None, *, rules: Sequence[TriageRule] = ()
) -> Cause:
    """The cause of a failure, from its log or message. A project's `rules` come before ours."""
    lines = weigh(excerpt(log, rules), rules)
    summary = LineRole.SUMMARY
    meaning = meaning_of(exit_code, (line.text for line in lines if summary in line.marks.roles))
    if cause := choose(lines, meaning, has_failed=bool(exit_code)):
        return _described(lines, cause, meaning)
    if meaning:
        return Cause(category=meaning.category or Category.UNKNOWN, note=meaning.words)
    return Cause(note=f"exit code {exit_code}" if exit_code else "")


def _described(
    lines: Sequence[WeighedLine], cause: WeighedLine, meaning: ExitMeaning | None
) -> Cause:
    # A kill that an error explains was not for lack of memory.
    ending = meaning.category if meaning and meaning.category != Category.OUT_OF_MEMORY else None
    category = category_of(lines, cause) or ending or Category.UNKNOWN
    after = lines[cause.index + 1 : cause.index + DETAIL]
    detail = "\n".join(line.text for line in (cause, *after))
    mismatch = mismatch_in(detail) if category is Category.ACCURACY else None
    notes = (
        mismatch.note if mismatch else "",
        memory_note(detail) if category is Category.OUT_OF_MEMORY else "",
        _place_of_syntax_error(lines, cause),
        meaning.words if meaning else "",
    )
    return Cause(
        category=category,
        line=_shortened(cause),
        line_number=cause.number,
        note="; ".join(filter(None, notes)),
        signature=signature(category, cause, after, mismatch.measure if mismatch else ""),
        per_case=category is Category.ACCURACY,
        size=mismatch.size if mismatch else None,
    )


def _place_of_syntax_error(lines: Sequence[WeighedLine], cause: WeighedLine) -> str:
    """Python gives it above the line that it quotes and the carets under that."""
    if not _SYNTAX_ERROR.search(cause.text):
        return ""
    above = "\n".join(line.text for line in lines[max(cause.index - 3, 0) : cause.index])
    place = _PLACE.search(above)
    return f"in {place[1]}, line {place[2]}" if place else ""


def _shortened(cause: WeighedLine) -> str:
    """A long line cut to what its rule matched and its end, where C++ puts the message."""
    text, half = cause.text.strip().strip("│ "), MAX_LINE // 2 - 2
    if len(text) <= MAX_LINE:
        return text
    found = cause.marks.pattern and compiled(cause.marks.pattern).search(text)
    start = max(found.start() - half // 4, 0) if found else 0
    if start + 2 * half >= len(text):
        return "…" + text[-2 * half :]
    return f"{'…' if start else ''}{text[start : start + half]}…{text[-half:]}"
