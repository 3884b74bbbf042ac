"""Weighs each line of a log as a possible cause, by its rules and the lines just before it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from ulpgate.config.sections import TriageRule
from ulpgate.messages.results import Category
from ulpgate.triage.layout import Headers, Margin, Quotes, is_from_pytest, may_open_a_part
from ulpgate.triage.rulebook import LineRole, Marks, hint_of, marks_of
from ulpgate.triage.text import REMEMBERED_LINES

MAX_LINES = 150_000
NEAR = 3
"""How many ordinary lines may separate an error from the failure that it explains."""
CONTEXT = 60
"""How many lines to either side can tell an error's phase."""
TRACE = frozenset({LineRole.FRAME, LineRole.HEADER})
PHASES = (Category.COMPILE, Category.MODEL_LOAD, Category.RUNTIME_ERROR)
"""The categories that say when a failure came. The others say what it was."""
DISPENSABLE = (Category.ENVIRONMENT, Category.UNSUPPORTED)
"""Programs often note a missing library or operator, and then do without it."""

_SILENT = frozenset({LineRole.NOISE, LineRole.FRAME})
_STRUCTURE = frozenset({LineRole.HEADER, LineRole.EXCUSE})
_VERDICTS = frozenset({LineRole.VERDICT, LineRole.SUMMARY})
_UNEVENTFUL = _SILENT | _STRUCTURE | _VERDICTS
_CONTINUED = re.compile(r"""[\s"'(){}]|[-*] |\d\) |\S*[/\\]\S+$""")
_CARETS = re.compile(r"\s*+~*+\^[ ~^]*+$")


class Severity(IntEnum):
    NONE = 0
    COMPLAINT = 1  # might be an error
    WRAPPER = 2  # only restates another failure
    VAGUE = 3  # an error in no known wording
    DEATH = 4  # the process crashed or was killed
    FIRM = 5  # a known error, an exception or an assertion


@dataclass(slots=True)
class WeighedLine:
    index: int
    number: int
    text: str
    marks: Marks
    severity: Severity = Severity.NONE
    is_excused: bool = False
    """Whether the log says that it did not end the run, as it does of a warning."""
    is_announced: bool = False
    """Whether a header or a traceback led up to it."""
    clock: int = 0
    """How many lines of ordinary output came before. A run that prints them is still alive."""

    def has(self, *roles: LineRole) -> bool:
        """Whether it has any of the roles."""
        return not self.marks.roles.isdisjoint(roles)

    @property
    def hint(self) -> Category | None:
        return hint_of(self.text)

    @property
    def is_known(self) -> bool:
        return self.marks.is_known

    @property
    def is_raised(self) -> bool:
        return self.is_announced or self.has(LineRole.RAISED)

    @property
    def ends_traceback(self) -> bool:
        return self.is_announced and self.has(LineRole.RAISED)

    @property
    def is_from_pytest(self) -> bool:
        return is_from_pytest(self.text)

    @property
    def category(self) -> Category | None:
        """The category that the line has on its own."""
        marks = self.marks
        if self.severity is Severity.DEATH:
            return marks.death
        if self.has(LineRole.MISUSE):
            return Category.UNKNOWN
        if marks.cause is Category.COMPILE and self.has(LineRole.ASSERTION):
            return None  # A test's check can be worded like a compiler's diagnostic.
        return None if marks.cause is Category.UNKNOWN and not marks.is_projects else marks.cause


class _Reading(NamedTuple):
    """What a line's text says, whatever is around it."""

    marks: Marks
    is_ordinary: bool
    is_routine: bool
    """Whether it is no error, and tells nothing of the lines after it."""


def weigh(numbered: Iterable[tuple[int, str]], rules: Sequence[TriageRule]) -> list[WeighedLine]:
    lines: list[WeighedLine] = []
    read, quotes, margin, headers = _reader(tuple(rules)), Quotes(), Margin(), Headers()
    clock, excused_until, is_idle = 0, -1, True
    for number, text in numbered:
        if len(lines) == MAX_LINES:
            _drop_middle(lines)
        if is_idle and (reading := read(text)).is_routine:  # As most lines are.
            lines.append(WeighedLine(len(lines), number, text, reading.marks, clock=clock))
            clock += reading.is_ordinary
            continue

        in_pytest = is_from_pytest(text)
        message = text[4:] if in_pytest else margin.strip(text)
        marks = read(message.lstrip() if in_pytest else message).marks
        if quotes.holds(number, message, marks.roles, in_pytest):
            marks = _quoted(marks.phase)
        if lines and lines[-1].severity:
            _reweigh(lines[-1], message)

        line = WeighedLine(len(lines), number, text, marks, clock=clock)
        lines.append(line)
        line.is_announced = headers.announce(message, marks.roles, in_pytest)
        line.severity = _severity(marks, line.is_announced, _is_grave(text, marks))
        clock += not in_pytest and _is_ordinary(message, marks, line.severity)
        if line.severity:
            headers.settle()
            line.is_excused = clock <= excused_until or _excuses_itself(line, margin)
            excused_until = -1
        else:
            headers.note(message, marks.roles)
            excused_until = clock if line.has(LineRole.EXCUSE) else excused_until
        is_idle = (
            not line.severity and headers.is_idle and margin.is_idle and quotes.is_idle(number)
        )
    return lines


@lru_cache(maxsize=4)
def _reader(rules: tuple[TriageRule, ...]) -> Callable[[str], _Reading]:
    @lru_cache(maxsize=REMEMBERED_LINES)
    def read(text: str) -> _Reading:
        marks = marks_of(text, rules)
        severity = _severity(marks, False, _is_grave(text, marks))
        is_telling = may_open_a_part(text, marks.roles) or LineRole.EXCUSE in marks.roles
        return _Reading(marks, _is_ordinary(text, marks, severity), not (severity or is_telling))

    return read


def _is_grave(text: str, marks: Marks) -> bool:
    """Whether it was logged as an error, in words that hint at a category."""
    return LineRole.SEVERE in marks.roles and bool(hint_of(text))


@cache
def _quoted(phase: Category | None) -> Marks:
    return Marks(roles=frozenset({LineRole.FRAME}), phase=phase)


def _reweigh(line: WeighedLine, following: str) -> None:
    """Correct an error by the line after it."""
    if _CARETS.match(following) and not line.has(LineRole.RAISED, LineRole.SEVERE):
        line.severity = Severity.NONE  # It was the source that a diagnostic points at.
    is_telling = line.is_known or line.is_raised or line.marks.death
    if following.startswith("Traceback (most") and not is_telling:
        line.severity = min(line.severity, Severity.WRAPPER)  # A logger's title for the exception.


@lru_cache(maxsize=4096)
def _severity(marks: Marks, is_announced: bool, is_grave: bool) -> Severity:
    is_raised = is_announced or LineRole.RAISED in marks.roles
    if marks.is_projects or LineRole.MISUSE in marks.roles:
        return Severity.FIRM
    if not marks.roles.isdisjoint(_SILENT):
        return Severity.NONE
    is_transient = LineRole.TRANSIENT in marks.roles and not is_raised
    if marks.cause not in (None, Category.UNKNOWN, *PHASES):
        return Severity.VAGUE if is_transient else Severity.FIRM
    if marks.death:
        return Severity.DEATH
    if not marks.roles.isdisjoint(_STRUCTURE):
        return Severity.NONE
    if LineRole.WRAPPER in marks.roles and marks.cause not in PHASES:
        return Severity.WRAPPER
    if marks.is_known or LineRole.ASSERTION in marks.roles:
        return Severity.FIRM
    if not marks.roles.isdisjoint(_VERDICTS):
        return Severity.NONE
    if is_raised or (is_grave and not is_transient):
        return Severity.FIRM
    if LineRole.ERROR in marks.roles:
        return Severity.VAGUE
    return Severity.COMPLAINT if LineRole.COMPLAINT in marks.roles else Severity.NONE


def _is_ordinary(message: str, marks: Marks, severity: Severity) -> bool:
    """An indented line, or an item of a list, most often continues a message."""
    if message.startswith(("+ ", "$ ")):  # A script has gone on to its next command.
        return True
    if severity or not marks.roles.isdisjoint(_UNEVENTFUL):
        return False
    return bool(message) and not _CONTINUED.match(message)


def _excuses_itself(line: WeighedLine, margin: Margin) -> bool:
    if line.marks.is_projects:
        return False
    # An exception's message often gives advice, in the words of a recovery.
    if line.has(LineRole.RECOVERY, LineRole.PASSED) and not line.is_raised:
        return True
    # A supervisor often reports a death, a time limit or a verdict below the level of an error.
    if line.severity is Severity.DEATH or line.category in (Category.TIMEOUT, Category.ACCURACY):
        return False
    return margin.is_mild or (line.marks.is_mild and not line.is_announced)


def _drop_middle(lines: list[WeighedLine]) -> None:
    """Drop a quarter of the lines, to bound memory. The first failure and the end matter most."""
    del lines[MAX_LINES // 2 : MAX_LINES * 3 // 4]
    for index, line in enumerate(lines):
        line.index = index
