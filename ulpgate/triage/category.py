"""Gives a cause its category, from its own words or from the lines around it."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from ulpgate.messages.results import Category
from ulpgate.triage.rulebook import LineRole, Marks
from ulpgate.triage.weigh import CONTEXT, NEAR, PHASES, TRACE, WeighedLine


def category_of(entries: Sequence[WeighedLine], cause: WeighedLine) -> Category | None:
    """The line's own category, or else the phase that it and its neighbours point to."""
    if cause.category:
        return cause.category
    hint = cause.hint
    before = entries[max(cause.index - CONTEXT, 0) : cause.index][::-1]
    after = entries[cause.index + 1 : cause.index + CONTEXT]
    if LineRole.ASSERTION in cause.marks.roles and not cause.marks.phase:
        compared = (
            entry for entry in (cause, *after[:4]) if LineRole.FRAME not in entry.marks.roles
        )
        source = next((e for e in before[:NEAR] if e.text.lstrip("> ").startswith("assert")), cause)
        if any(map(_compares_figures, compared)) or source.hint is Category.ACCURACY:
            return Category.ACCURACY
        return _phase(_in_trace(before)) or hint
    return (
        _fault_hinted(cause.marks, hint)
        or cause.marks.phase
        or _phase(_in_trace(before))
        or _phase(entry for entry in after if entry.weight or TRACE & entry.marks.roles)
        or _phase(takewhile(lambda entry: _is_same_step(entry, cause), before))
        or cause.marks.likely
        or _phase(entry for entry in before if entry.marks.phase is not Category.ENVIRONMENT)
        or hint
    )


def _fault_hinted(marks: Marks, hint: Category | None) -> Category | None:
    """A runtime's own error may name a NaN or a driver in passing, and still be its phase's."""
    is_loose = hint in (Category.ACCURACY, Category.ENVIRONMENT)
    if hint in PHASES or marks.likely or (is_loose and (marks.cause or marks.phase)):
        return None
    return hint


def _is_same_step(entry: WeighedLine, cause: WeighedLine) -> bool:
    return cause.clock - entry.clock <= 1 and LineRole.PROGRESS not in entry.marks.roles


def _compares_figures(entry: WeighedLine) -> bool:
    return LineRole.FRACTION in entry.marks.roles or entry.hint is Category.ACCURACY


def _in_trace(entries: Iterable[WeighedLine]) -> Iterable[WeighedLine]:
    for entry in entries:
        if TRACE.isdisjoint(entry.marks.roles) and not entry.weight:
            return
        yield entry


def _phase(entries: Iterable[WeighedLine]) -> Category | None:
    for entry in entries:
        if entry.category in PHASES and not entry.is_aside:
            return entry.category
        if entry.marks.phase:
            return entry.marks.phase
    return None
