"""Weighs each line of a log as a possible cause, by its rules and the lines just before it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from ulpgate.config.sections import TriageRule
from ulpgate.messages.results import Category
from ulpgate.triage.rulebook import LineRole, Marks, hint_of, marks_of

MAX_LINES = 150_000
MAX_QUOTE = 400
NEAR = 3
"""How many lines may separate an error from the ending that it explains."""
CONTEXT = 60
"""How many lines to either side can tell an error's phase."""
TRACE = frozenset({LineRole.FRAME, LineRole.HEADER, LineRole.FILLER, LineRole.CHAINED})

# The categories that say when a failure came. The others say what it was.
PHASES = (Category.COMPILE, Category.MODEL_LOAD, Category.RUNTIME_ERROR)
_UNSPECIFIC = (None, Category.UNKNOWN, *PHASES)
_SILENT = frozenset({LineRole.NOISE, LineRole.FRAME})
_STRUCTURE = frozenset({LineRole.HEADER, LineRole.FILLER, LineRole.CHAINED, LineRole.EXCUSE})
_VERDICTS = frozenset({LineRole.VERDICT, LineRole.SUMMARY, LineRole.STEP_END})
_UNEVENTFUL = _SILENT | _STRUCTURE | _VERDICTS
_OUTCOMES = (Category.TIMEOUT, Category.ACCURACY)
_LISTED = re.compile(r"    |>|\w+ += ")
_CONTINUED = re.compile(r"""[\s"'(){}]|[-*] |\d\) |\S*[/\\]\S+$""")
_NO_DIGITS = str.maketrans("123456789", "000000000")
_QUOTED = Marks(roles=frozenset({LineRole.FRAME}))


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
    is_nonfatal: bool = False
    """Whether the line itself says that it did not end the run, as a warning does."""
    is_announced: bool = False
    """Whether a header, such as a traceback's, led up to it."""
    clock: int = 0
    """How many lines of ordinary output came before. A run that prints them is still alive."""

    @property
    def hint(self) -> Category | None:
        return hint_of(self.text)

    @property
    def is_known(self) -> bool:
        """Whether a rule knows it for an error's wording."""
        return bool(self.marks.cause or self.marks.likely)

    @property
    def is_mild(self) -> bool:
        """Whether it was logged below the level of an error."""
        roles = self.marks.roles
        return (
            LineRole.WARNING in roles or LineRole.CHATTER in roles
        ) and LineRole.SEVERE not in roles

    @property
    def category(self) -> Category | None:
        """The category that the line has on its own."""
        marks = self.marks
        if self.severity is Severity.DEATH:
            return marks.death
        if marks.cause is Category.COMPILE and LineRole.ASSERTION in marks.roles:
            return None  # A test's check in a header looks like a compiler's diagnostic.
        return None if marks.cause is Category.UNKNOWN and not marks.is_projects else marks.cause


class _Quotes:
    """Follows which lines quote code, and so say nothing of this run."""

    def __init__(self) -> None:
        self._ends = 0
        self._is_listing = False
        self._source_indent = ""

    def holds(self, number: int, text: str, roles: frozenset[LineRole]) -> bool:
        if LineRole.QUOTE_START in roles or LineRole.LISTING_START in roles:
            self._ends, self._is_listing = number + MAX_QUOTE, LineRole.LISTING_START in roles
            return False
        if LineRole.QUOTE_END in roles:
            self._ends = 0
        if number < self._ends:
            return not self._is_listing or bool(_LISTED.match(text))
        # Python prints a frame's source below it, indented further.
        if self._source_indent and text.startswith(self._source_indent):
            return True
        indent, is_frame, _ = text.partition('File "')
        self._source_indent = indent + "  " if is_frame and LineRole.FRAME in roles else ""
        return False


class _Margin:
    """Follows what a logger or a launcher puts before each line of a traceback."""

    def __init__(self) -> None:
        self._shape = ""

    @property
    def is_warning(self) -> bool:
        return bool(self._shape) and LineRole.WARNING in marks_of(self._shape, ()).roles

    def strip(self, text: str) -> str:
        margin, is_start, _ = text.partition("Traceback (most recent call last)")
        if is_start:
            self._shape = margin.translate(_NO_DIGITS) if margin.strip() else ""
        elif self._shape:
            shape, width = self._shape.rstrip(), len(self._shape)
            if text[: len(shape)].translate(_NO_DIGITS) == shape:
                return text[width:]
            self._shape = ""
        return text


def weigh(numbered: Iterable[tuple[int, str]], rules: Sequence[TriageRule]) -> list[WeighedLine]:
    lines: list[WeighedLine] = []
    quotes, margin = _Quotes(), _Margin()
    announced = in_explanation = False
    clock, excused_until = 0, -1
    for number, text in numbered:
        # pytest puts an E before each line of an exception.
        is_explanation = text.startswith("E   ") or text == "E"
        announced = announced or (is_explanation and not in_explanation)
        in_explanation = is_explanation
        message = text[4:] if is_explanation else margin.strip(text)
        marks = marks_of(message.lstrip() if is_explanation else message, rules)
        if quotes.holds(number, text if is_explanation else message, marks.roles):
            marks = Marks(roles=_QUOTED.roles, phase=marks.phase) if marks.phase else _QUOTED

        if len(lines) == MAX_LINES:
            _drop_middle(lines)
        line = WeighedLine(
            len(lines), number, text, marks, _severity(text, marks, announced), clock=clock
        )
        lines.append(line)
        clock += not is_explanation and _is_ordinary(line)
        if line.severity:
            line.is_announced = announced
            is_excused = clock <= excused_until or margin.is_warning
            line.is_nonfatal = is_excused or (not announced and _is_nonfatal(line))
            announced, excused_until = False, -1
        elif roles := marks.roles:
            announced = LineRole.HEADER in roles or (announced and _VERDICTS.isdisjoint(roles))
            excused_until = clock if LineRole.EXCUSE in roles else excused_until
    return lines


def _severity(text: str, marks: Marks, announced: bool) -> Severity:
    roles = marks.roles
    if not _SILENT.isdisjoint(roles):
        return Severity.NONE
    if marks.is_projects:
        return Severity.FIRM
    is_transient = LineRole.TRANSIENT in roles and LineRole.RAISED not in roles and not announced
    if marks.cause not in _UNSPECIFIC:
        return Severity.VAGUE if is_transient else Severity.FIRM
    if marks.death:
        return Severity.DEATH
    if not _STRUCTURE.isdisjoint(roles):
        return Severity.NONE
    if LineRole.WRAPPER in roles and marks.cause not in PHASES:
        return Severity.WRAPPER
    if marks.cause or marks.likely or LineRole.ASSERTION in roles:
        return Severity.FIRM
    if not _VERDICTS.isdisjoint(roles):
        return Severity.NONE
    is_grave = LineRole.SEVERE in roles and not is_transient
    if announced or LineRole.RAISED in roles or (is_grave and hint_of(text)):
        return Severity.FIRM
    if LineRole.ERROR in roles:
        return Severity.VAGUE
    return Severity.COMPLAINT if LineRole.COMPLAINT in roles else Severity.NONE


def _is_ordinary(line: WeighedLine) -> bool:
    """An indented line, or an item of a list, most often continues a message."""
    is_new = not _CONTINUED.match(line.text)
    return is_new and not line.severity and _UNEVENTFUL.isdisjoint(line.marks.roles)


def _is_nonfatal(line: WeighedLine) -> bool:
    roles = line.marks.roles
    if LineRole.RAISED in roles or line.marks.is_projects:
        return False
    if LineRole.RECOVERY in roles or LineRole.PASSED in roles:
        return True
    # A supervisor often reports a death, a time limit or a verdict below the level of an error.
    return line.is_mild and line.severity is not Severity.DEATH and line.category not in _OUTCOMES


def _drop_middle(lines: list[WeighedLine]) -> None:
    """Drop a quarter of the lines, to bound memory. The first failure and the end matter most."""
    del lines[MAX_LINES // 2 : MAX_LINES * 3 // 4]
    for index, line in enumerate(lines):
        line.index = index
