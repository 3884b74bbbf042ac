"""Follows the parts of a log that span lines: quoted code, a logger's margin, and headers."""

import re

from ulpgate.triage.rulebook import LineRole, marks_of

MAX_QUOTE = 400

_PYTHON_FRAME = re.compile(r'\s*(?:\| +)?File "[^"]*", line \d+(?:, in |$)')
_EXCEPTION = re.compile(r"[\s|]*+\w[\w.]*+(?:: |:?$)")
_LISTED = re.compile(r"    |>|\w+ += ")
_TRACEBACK = re.compile(r'Traceback \(most recent call last\)|(?:  )?File "[^"]{1,500}", line \d')
_QUOTE_STARTS = frozenset({LineRole.QUOTE_START, LineRole.LISTING_START})
_OPENINGS = _QUOTE_STARTS | {LineRole.HEADER}
_NO_DIGITS = str.maketrans("123456789", "000000000")


def is_from_pytest(text: str) -> bool:
    """pytest puts an E before each line of the exception that failed a test."""
    return text.startswith("E   ") or text == "E"


def may_open_a_part(text: str, roles: frozenset[LineRole]) -> bool:
    """If not, the line leaves an idle `Headers`, `Quotes` and `Margin` as they are."""
    return is_from_pytest(text) or _may_be_traceback(text) or not roles.isdisjoint(_OPENINGS)


def _may_be_traceback(text: str) -> bool:
    return 'File "' in text or "Traceback" in text


def _is_python_frame(text: str) -> bool:
    return 'File "' in text and bool(_PYTHON_FRAME.match(text))


class Headers:
    """Follows whether a header, a Python frame or pytest has promised an error's message."""

    def __init__(self) -> None:
        self._is_due = False
        self._is_python = False
        self._in_pytest = False

    @property
    def is_idle(self) -> bool:
        return not (self._is_due or self._in_pytest)

    def announce(self, text: str, roles: frozenset[LineRole], in_pytest: bool) -> bool:
        """Whether this line can be the message. Other output may land amid a traceback."""
        if in_pytest and not self._in_pytest:
            self._is_due, self._is_python = True, False
        self._in_pytest = in_pytest
        if not (self._is_due and self._is_python):
            return self._is_due
        return LineRole.RAISED in roles or bool(_EXCEPTION.match(text))

    def settle(self) -> None:
        """An error has come, so no message is due."""
        self._is_due = False

    def note(self, text: str, roles: frozenset[LineRole]) -> None:
        """Take in a line that is no error."""
        if (is_frame := _is_python_frame(text)) or LineRole.HEADER in roles:
            self._is_due, self._is_python = True, is_frame
        elif self._is_due and (LineRole.VERDICT in roles or LineRole.SUMMARY in roles):
            self._is_due = False


class Quotes:
    """Follows which lines quote code, and so say nothing of this run."""

    def __init__(self) -> None:
        self._ends = 0
        self._is_listing = False
        self._source_indent = ""
        self._follows_frame = False

    def is_idle(self, number: int) -> bool:
        return number >= self._ends and not (self._source_indent or self._follows_frame)

    def holds(self, number: int, text: str, roles: frozenset[LineRole], in_pytest: bool) -> bool:
        if not roles.isdisjoint(_QUOTE_STARTS):
            self._ends, self._is_listing = number + MAX_QUOTE, LineRole.LISTING_START in roles
            return False
        if self._ends and LineRole.QUOTE_END in roles:
            self._ends = 0
        if number < self._ends and not (in_pytest and self._is_listing):
            return not self._is_listing or bool(_LISTED.match(text))
        # Python prints a frame's source below it, indented further unless the log lost that.
        is_indented = bool(self._source_indent) and text.startswith(self._source_indent)
        is_source = is_indented or (self._follows_frame and not _EXCEPTION.match(text))
        self._follows_frame = _is_python_frame(text)
        if self._follows_frame:
            self._source_indent = text.partition('File "')[0] + "  "
        elif not is_indented:
            self._source_indent = ""
        return is_source


class Margin:
    """Follows what a logger or a launcher puts before each line of a traceback.

    Any frame shows it, since a log may start in the middle or mix several processes' lines.
    """

    def __init__(self) -> None:
        self._shape = ""

    @property
    def is_idle(self) -> bool:
        return not self._shape

    @property
    def is_mild(self) -> bool:
        """Whether the traceback was logged below the level of an error."""
        return bool(self._shape) and marks_of(self._shape, ()).is_mild

    def strip(self, text: str) -> str:
        shape = self._shape.rstrip()
        if shape and text[: len(shape)].translate(_NO_DIGITS) == shape:
            return text[len(self._shape) :]
        found = _TRACEBACK.search(text) if _may_be_traceback(text) else None
        margin = text[: found.start()] if found else ""
        # An exception's message may quote a traceback, and is no margin.
        is_margin = margin.strip() and not marks_of(margin, ()).cause
        self._shape = margin.translate(_NO_DIGITS) if is_margin else ""
        return text[len(self._shape) :]
