"""Gives a cause its category, from its own words or from the lines around it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from ulpgate.messages.results import Category
from ulpgate.triage.rulebook import LineRole
from ulpgate.triage.weigh import CONTEXT, NEAR, PHASES, TRACE, WeighedLine

MAX_TRACE = 300

_RUNS_WITHIN: dict[Category | None, Category] = {
    Category.RUNTIME_ERROR: Category.COMPILE,  # An export or a trace runs the model.
    Category.COMPILE: Category.MODEL_LOAD,  # An importer runs the compiler's passes.
}
_FRACTION = re.compile(r"\d\.\d{3}|(?<![\d.])0\.\d\d(?![.\w])|\de-\d|\bnan\b", re.IGNORECASE)


def category_of(lines: Sequence[WeighedLine], cause: WeighedLine) -> Category | None:
    """The line's own category, or else the phase that it and its neighbours point to."""
    if cause.category:
        return cause.category
    before = lines[max(cause.index - CONTEXT, 0) : cause.index][::-1]
    after = lines[cause.index + 1 : cause.index + CONTEXT]
    in_trace = _phase_of_trace(lines[max(cause.index - MAX_TRACE, 0) : cause.index][::-1])
    if cause.has(LineRole.ASSERTION) and not cause.marks.phase:
        return _of_assertion(cause, before[:NEAR], after[:4]) or in_trace or cause.hint
    return (
        _fault_hinted(cause)
        or cause.marks.phase
        or in_trace
        or _first_phase(line for line in after if line.severity or line.has(*TRACE))
        or _first_phase(takewhile(lambda line: _is_same_step(line, cause), before))
        or cause.marks.likely
        or (Category.CRASH if cause.has(LineRole.FATAL) and not cause.is_raised else None)
        or _first_phase(line for line in before if line.marks.phase is not Category.ENVIRONMENT)
        or cause.hint
        or (Category.CRASH if cause.has(LineRole.FATAL) else None)
    )


def _of_assertion(
    assertion: WeighedLine, before: Sequence[WeighedLine], after: Sequence[WeighedLine]
) -> Category | None:
    """What the values that it shows, or the statement that made it, are about."""
    shown = [line for line in (assertion, *after) if not line.has(LineRole.FRAME)]
    statement = [line for line in before if line.text.lstrip("> ").startswith("assert")][:1]
    hints = [line.hint for line in (*statement, *shown)]
    if Category.ACCURACY in hints or any(_FRACTION.search(line.text) for line in shown):
        return Category.ACCURACY
    return next((hint for hint in hints[: len(statement) + 1] if hint not in PHASES), None)


def _fault_hinted(cause: WeighedLine) -> Category | None:
    """The hint, unless the line is a phase's error that only mentions a NaN or a driver."""
    marks, hint = cause.marks, cause.hint
    is_loose = hint in (Category.ACCURACY, Category.ENVIRONMENT)
    if hint in PHASES or marks.likely or (is_loose and (cause.is_known or marks.phase)):
        return None
    return hint


def _phase_of_trace(before: Sequence[WeighedLine]) -> Category | None:
    """That of the innermost frame, unless it ran as a part of another phase."""
    phases = list(_phases(takewhile(lambda line: line.severity or line.has(*TRACE), before)))
    innermost = next(iter(phases), None)
    outer = _RUNS_WITHIN.get(innermost)
    return outer if outer in phases else innermost


def _is_same_step(line: WeighedLine, cause: WeighedLine) -> bool:
    return cause.clock - line.clock <= 1 and not line.has(LineRole.PROGRESS)


def _first_phase(lines: Iterable[WeighedLine]) -> Category | None:
    return next(_phases(lines), None)


def _phases(lines: Iterable[WeighedLine]) -> Iterator[Category]:
    for line in lines:
        if line.category and line.category in PHASES and not line.is_excused:
            yield line.category
        elif line.marks.phase:
            yield line.marks.phase
