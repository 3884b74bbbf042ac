"""Gives a cause its category, from its own words or from the lines around it."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from ulpgate.messages.results import Category
from ulpgate.triage.rulebook import LineRole, Marks
from ulpgate.triage.weigh import CONTEXT, NEAR, PHASES, TRACE, WeighedLine


def category_of(lines: Sequence[WeighedLine], cause: WeighedLine) -> Category | None:
    """The line's own category, or else the phase that it and its neighbours point to."""
    if cause.category:
        return cause.category
    hint = cause.hint
    before = lines[max(cause.index - CONTEXT, 0) : cause.index][::-1]
    after = lines[cause.index + 1 : cause.index + CONTEXT]
    if LineRole.ASSERTION in cause.marks.roles and not cause.marks.phase:
        compared = (line for line in (cause, *after[:4]) if LineRole.FRAME not in line.marks.roles)
        check = next((e for e in before[:NEAR] if e.text.lstrip("> ").startswith("assert")), cause)
        if any(map(_compares_figures, compared)) or check.hint is Category.ACCURACY:
            return Category.ACCURACY
        return _phase(_in_trace(before)) or hint
    return (
        _fault_hinted(cause.marks, hint)
        or cause.marks.phase
        or _phase(_in_trace(before))
        or _phase(line for line in after if line.severity or TRACE & line.marks.roles)
        or _phase(takewhile(lambda line: _is_same_step(line, cause), before))
        or cause.marks.likely
        or _phase(line for line in before if line.marks.phase is not Category.ENVIRONMENT)
        or hint
    )


def _fault_hinted(marks: Marks, hint: Category | None) -> Category | None:
    """The hint, unless the line is a phase's error that only mentions a NaN or a driver."""
    is_loose = hint in (Category.ACCURACY, Category.ENVIRONMENT)
    if hint in PHASES or marks.likely or (is_loose and (marks.cause or marks.phase)):
        return None
    return hint


def _is_same_step(line: WeighedLine, cause: WeighedLine) -> bool:
    return cause.clock - line.clock <= 1 and LineRole.PROGRESS not in line.marks.roles


def _compares_figures(line: WeighedLine) -> bool:
    return LineRole.FRACTION in line.marks.roles or line.hint is Category.ACCURACY


def _in_trace(lines: Iterable[WeighedLine]) -> Iterable[WeighedLine]:
    for line in lines:
        if TRACE.isdisjoint(line.marks.roles) and not line.severity:
            return
        yield line


def _phase(lines: Iterable[WeighedLine]) -> Category | None:
    for line in lines:
        if line.category in PHASES and not line.is_nonfatal:
            return line.category
        if line.marks.phase:
            return line.marks.phase
    return None
