"""Weighs each line of a log as a possible cause, by its rules and the lines just before it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from ulpgate.config.sections import TriageRule
from ulpgate.messages.results import Category
from ulpgate.triage.layout import Headers, Margin, Quotes, is_from_pytest
from ulpgate.triage.rulebook import LineRole, Marks, hint_of, marks_of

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
        """Whether a rule knows it for an error's wording."""
        marks = self.marks
        return bool(marks.cause or marks.likely) or self.has(LineRole.FATAL, LineRole.MISUSE)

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


def weigh(numbered: Iterable[tuple[int, str]], rules: Sequence[TriageRule]) -> list[WeighedLine]:
    lines: list[WeighedLine] = []
    quotes, margin, headers = Quotes(), Margin(), Headers()
    clock, excused_until = 0, -1
    for number, text in numbered:
        in_pytest = is_from_pytest(text)
        message = text[4:] if in_pytest else margin.strip(text)
        marks = marks_of(message.lstrip() if in_pytest else message, rules)
        if quotes.holds(number, message, marks.roles, in_pytest):
            marks = Marks(roles=frozenset({LineRole.FRAME}), phase=marks.phase)
        if len(lines) == MAX_LINES:
            _drop_middle(lines)
        if lines and lines[-1].severity:
            _reweigh(lines[-1], message)

        line = WeighedLine(len(lines), number, text, marks, clock=clock)
        lines.append(line)
        line.is_announced = headers.announce(message, marks.roles, in_pytest)
        line.severity = _severity(line)
        clock += not in_pytest and _is_ordinary(line, message)
        if line.severity:
            headers.settle()
            line.is_excused = clock <= excused_until or _excuses_itself(line, margin)
            excused_until = -1
        else:
            headers.note(message, marks.roles)
            excused_until = clock if line.has(LineRole.EXCUSE) else excused_until
    return lines


def _reweigh(line: WeighedLine, following: str) -> None:
    """Correct an error by the line after it."""
    if _CARETS.match(following) and not line.has(LineRole.RAISED, LineRole.SEVERE):
        line.severity = Severity.NONE  # It was the source that a diagnostic points at.
    is_telling = line.is_known or line.is_raised or line.marks.death
    if following.startswith("Traceback (most") and not is_telling:
        line.severity = min(line.severity, Severity.WRAPPER)  # A logger's title for the exception.


def _severity(line: WeighedLine) -> Severity:
    marks = line.marks
    if marks.is_projects or LineRole.MISUSE in marks.roles:
        return Severity.FIRM
    if not marks.roles.isdisjoint(_SILENT):
        return Severity.NONE
    is_transient = LineRole.TRANSIENT in marks.roles and not line.is_raised
    if marks.cause not in (None, Category.UNKNOWN, *PHASES):
        return Severity.VAGUE if is_transient else Severity.FIRM
    if marks.death:
        return Severity.DEATH
    if not marks.roles.isdisjoint(_STRUCTURE):
        return Severity.NONE
    if LineRole.WRAPPER in marks.roles and marks.cause not in PHASES:
        return Severity.WRAPPER
    if line.is_known or LineRole.ASSERTION in marks.roles:
        return Severity.FIRM
    if not marks.roles.isdisjoint(_VERDICTS):
        return Severity.NONE
    if line.is_raised or (LineRole.SEVERE in marks.roles and not is_transient and line.hint):
        return Severity.FIRM
    if LineRole.ERROR in marks.roles:
        return Severity.VAGUE
    return Severity.COMPLAINT if LineRole.COMPLAINT in marks.roles else Severity.NONE


def _is_ordinary(line: WeighedLine, message: str) -> bool:
    """An indented line, or an item of a list, most often continues a message."""
    if message.startswith(("+ ", "$ ")):  # A script has gone on to its next command.
        return True
    is_new = bool(message) and not _CONTINUED.match(message)
    return is_new and not line.severity and line.marks.roles.isdisjoint(_UNEVENTFUL)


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
