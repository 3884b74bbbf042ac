"""Follows a log's errors, and sorts those that the run survived from those that it did not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ulpgate.messages.results import Category
from ulpgate.triage.rulebook import LineRole
from ulpgate.triage.weigh import CONTEXT, NEAR, PHASES, TRACE, Severity, WeighedLine

LAST_WORDS = 6
"""How many ordinary lines a failed program may still print before it dies."""
NOTICES = (Category.ENVIRONMENT, Category.UNSUPPORTED)
"""Programs often note a missing library or operator, and then do without it."""
_FORMAL = frozenset({LineRole.RAISED, LineRole.SEVERE, LineRole.TAGGED})
_LIBRARIES = ("cudnn", "cublas", "cuda", "nvrtc", "miopen", "rocblas", "hip", "plugin", "ggml")
_RESULTS = frozenset({LineRole.VERDICT, LineRole.REPORT_START})
# Of ctest, googletest, Go, dotnet and pytest.
_TEST = re.compile(
    r"Test +#(\d+: \S+)|^\[ +\w+ +\] (\w\S*\.\S+)|^\s*--- \w+: (\S+)"
    r"|^\s*(?:Passed|Failed) (\S+) \[|^(\S+::\S+) "
)


@dataclass
class Suspects:
    standing: list[WeighedLine] = field(default_factory=list)
    """Failures with no sign of recovery."""
    final: list[WeighedLine] = field(default_factory=list)
    """Deaths, time limits, failed comparisons and failed tests, which no progress undoes."""
    survived: list[WeighedLine] = field(default_factory=list)
    """Failures after which other work went on."""
    excused: list[WeighedLine] = field(default_factory=list)
    """Warnings, errors of tests that passed, and failures that the run says it recovered from."""
    has_firm: bool = False
    """Whether `standing` or `final` holds more than a hint."""
    caught: WeighedLine | None = None
    """The last exception that the program seems to have caught."""

    def add(self, line: WeighedLine) -> None:
        if line.is_nonfatal:
            self.excused.append(line)
            return
        if self._is_overtaken_by(line):
            self.standing += self.final
            self.final = []
            self.clear(self.excused)
        if line.category is Category.ACCURACY and not self.final:
            # There was an output to compare, so loading and compiling succeeded in the end.
            self.standing = [e for e in self.standing if _can_spoil(e, line)]
        elif line.category is Category.TIMEOUT and _is_final(line) and not self.final:
            self.standing = [e for e in self.standing if explains(e, Category.TIMEOUT, line)]
        (self.final if _is_final(line) else self.standing).append(line)
        self.has_firm = self.has_firm or line.severity >= Severity.DEATH

    def _is_overtaken_by(self, line: WeighedLine) -> bool:
        """Whether the run went on from its last error, and now fails in an unrelated way."""
        if line.severity is not Severity.FIRM or not _stands_alone(line):
            return False
        if any(e.category is not Category.TIMEOUT for e in self.final[-CONTEXT:]):
            return False
        firm = [
            e for e in self.standing[-CONTEXT:] + self.final[-1:] if e.severity is Severity.FIRM
        ]
        is_specific = line.is_known or LineRole.ASSERTION in line.marks.roles
        if is_specific and firm == [self.caught] and firm[0].category in NOTICES:
            return line.category is not firm[0].category
        return bool(firm) and all(_is_unrelated(earlier, line) for earlier in firm)

    def clear(self, into: list[WeighedLine]) -> None:
        into += self.standing
        self.standing = []
        self.has_firm = bool(self.final)

    def survive_notices(self) -> None:
        last = self.standing[-1] if self.standing else None
        is_notice = last and last.category in NOTICES
        if is_notice and not any(
            LineRole.RAISED in e.marks.roles for e in self.standing[-CONTEXT:]
        ):
            self.clear(self.survived)

    def survive_set_up(self) -> None:
        """Count set-up errors as survived, since scripts often try a tool and go on regardless."""
        firm = (e for e in self.standing[-CONTEXT:] if e.severity is Severity.FIRM)
        if all(e.category in (Category.ENVIRONMENT, Category.TIMEOUT) for e in firm):
            self.clear(self.survived)

    def excuse_since(self, index: int) -> None:
        while self.final and self.final[-1].index >= index:
            self.standing.append(self.final.pop())
        self.clear(self.excused)

    def mark_caught(self) -> None:
        """Downgrade the last exception, which was caught, unless it names a known fault."""
        last = max(self.standing[-1:] + self.final[-1:], key=lambda e: e.index, default=None)
        self.caught = last
        if last and last.severity is Severity.FIRM:
            is_fault = last.is_known and LineRole.TRANSIENT not in last.marks.roles
            last.severity = Severity.FIRM if is_fault else Severity.VAGUE

    def blame_last_excused(self, blaming: WeighedLine) -> None:
        last = self.excused[-1] if self.excused else None
        if last and blaming.index - last.index <= NEAR and last.severity is Severity.FIRM:
            self.standing.append(self.excused.pop())
            self.has_firm = True


def gather(lines: Sequence[WeighedLine]) -> Suspects:
    """Follows the log up to the end of the first test or step that failed for a stated reason."""
    suspects = Suspects()
    in_report = False
    last_trouble = 0
    passes = {_test_of(e): e.index for e in lines if LineRole.PASSED in e.marks.roles}
    is_flaky = False
    for line in lines:
        roles = line.marks.roles
        if is_flaky:
            is_flaky = LineRole.REPORT_END not in roles
            continue
        if _RESULTS & roles and passes and passes.get(_test_of(line) or "", -1) > line.index:
            suspects.excuse_since(0)
            is_flaky = LineRole.REPORT_START in roles
            continue
        if in_report and LineRole.REPORT_END in roles:
            if suspects.standing or suspects.final:
                break
            in_report = False
        if LineRole.COMMAND in roles and not suspects.final:
            suspects.survive_set_up()
        if LineRole.NOISE in roles or LineRole.FRAME in roles:
            continue
        _note_recovery(suspects, line, in_report)
        if line.severity or TRACE & roles:
            last_trouble = line.clock
        elif line.clock - last_trouble == NEAR:
            suspects.survive_notices()
        if line.severity:
            suspects.add(line)
            if LineRole.RAISED in roles and _follows_recovery(lines, line):
                suspects.caught = line
        in_report = in_report or LineRole.REPORT_START in roles
        if LineRole.VERDICT in roles and not in_report and suspects.has_firm:
            break
        if LineRole.STEP_END in roles and (suspects.has_firm or _is_last_step(lines, line)):
            break
    return suspects


def _follows_recovery(lines: Sequence[WeighedLine], raised: WeighedLine) -> bool:
    """Whether its traceback may only be the detail of a warning."""
    before = reversed(lines[max(raised.index - CONTEXT, 0) : raised.index])
    lead = next((e for e in before if TRACE.isdisjoint(e.marks.roles)), None)
    return lead is not None and (LineRole.RECOVERY in lead.marks.roles or lead.is_nonfatal)


def _test_of(result: WeighedLine) -> str | None:
    """The test that a line of results names, by which a second run of it is known."""
    found = _TEST.search(result.text)
    return found[found.lastindex or 0] if found else None


def _note_recovery(suspects: Suspects, line: WeighedLine, in_report: bool) -> None:
    roles = line.marks.roles
    if LineRole.BLAMES_PREVIOUS in roles:
        suspects.blame_last_excused(line)
    elif LineRole.EXCUSE in roles:
        return  # It speaks of the next error, not of the last.
    elif LineRole.RECOVERY in roles and (line.is_nonfatal or not line.severity):
        is_retry = suspects.final and (
            suspects.final[-1].category is Category.TIMEOUT or LineRole.RETRY in roles
        )
        suspects.excuse_since(line.index - 1 if is_retry else line.index)
    elif LineRole.PASSED in roles:
        suspects.excuse_since(line.index if in_report else line.index - 2 * NEAR)
    elif LineRole.CHAINED in roles:
        suspects.mark_caught()
    elif LineRole.PROGRESS in roles and _is_plain(line) and not suspects.final:
        suspects.clear(suspects.survived)


def _is_last_step(lines: Sequence[WeighedLine], end: WeighedLine) -> bool:
    later = (lines[index] for index in range(end.index + 1, len(lines)))
    return not any(LineRole.STEP_END in line.marks.roles for line in later)


def _is_plain(line: WeighedLine) -> bool:
    return line.marks.roles <= {LineRole.PROGRESS, LineRole.CHATTER} and not line.severity


def _is_final(line: WeighedLine) -> bool:
    if line.category is Category.TIMEOUT:
        return not line.is_mild and LineRole.TRANSIENT not in line.marks.roles
    is_death = line.severity is Severity.DEATH or LineRole.UNCAUGHT in line.marks.roles
    is_pytests = line.severity is Severity.FIRM and line.text.startswith("E   ")
    return is_death or is_pytests or line.category in (Category.ACCURACY, Category.CRASH)


def _stands_alone(line: WeighedLine) -> bool:
    """Whether it names a fault of its own, and is unlikely to follow from another."""
    return line.is_known or (LineRole.SYMPTOM not in line.marks.roles and line.hint is not None)


def _is_unrelated(earlier: WeighedLine, later: WeighedLine) -> bool:
    if earlier.marks.is_projects:
        return False
    if _is_remark(earlier, later):
        return True
    if earlier.category is later.category:
        return False
    if LineRole.BAD_INPUT in later.marks.roles and earlier.category in (
        *NOTICES,
        Category.MODEL_LOAD,
    ):
        return True
    lines_between = later.clock - earlier.clock
    # A phase's failure often just wraps a compiler's or an allocator's, however long that was.
    if later.category in (None, *PHASES):
        if earlier.category is Category.COMPILE:
            return False
        if earlier.category is Category.OUT_OF_MEMORY:
            return later.category is not None and lines_between > LAST_WORDS
    is_raised = LineRole.RAISED in earlier.marks.roles
    if is_raised and later.category in NOTICES and LineRole.RAISED not in later.marks.roles:
        return lines_between > LAST_WORDS  # Clean-up often logs errors of its own.
    is_slight = earlier.category in NOTICES or (later.is_known and not earlier.is_known)
    return lines_between >= (1 if is_slight and not is_raised else NEAR - 1)


def _is_remark(earlier: WeighedLine, later: WeighedLine) -> bool:
    """Whether it is a script's own prose, and the later error is a runtime's on another subject."""
    if not (_is_formal(later) and (later.category or later.marks.likely)) or _is_formal(earlier):
        return False
    if LineRole.WRAPPER in later.marks.roles:
        return False
    if earlier.category is later.category and earlier.clock == later.clock:
        return False
    first, second = earlier.text.lower(), later.text.lower()
    return not any(name in first and name in second for name in _LIBRARIES)


def _is_formal(line: WeighedLine) -> bool:
    return line.is_announced or not _FORMAL.isdisjoint(line.marks.roles)


def _can_spoil(line: WeighedLine, comparison: WeighedLine) -> bool:
    during_run = (Category.RUNTIME_ERROR, Category.OUT_OF_MEMORY)
    is_near = comparison.clock - line.clock < NEAR
    fault = line.category or line.marks.likely
    return line.marks.is_projects or (is_near and fault in during_run)


def explains(line: WeighedLine, how: Category | None, end: WeighedLine) -> bool:
    """Whether an error accounts for this kind of ending."""
    lines_between = end.clock - line.clock
    if line.marks.is_projects or line.category is Category.ACCURACY:
        return True
    if line.category is Category.TIMEOUT:
        is_limit = _is_final(line) and how is not Category.ILLEGAL_INSTRUCTION
        return is_limit and (how is Category.TIMEOUT or lines_between <= LAST_WORDS)
    if line.category is how or (how is Category.CRASH and LineRole.UNCAUGHT in line.marks.roles):
        return True
    if how is Category.CRASH:
        is_grave = line.is_known and line.category not in NOTICES
        is_meant = LineRole.ABORT in end.marks.roles and line.is_known
        return lines_between <= (LAST_WORDS if is_meant else NEAR if is_grave else 1)
    # A worker that raised can leave the others waiting for ever.
    is_raised = LineRole.RAISED in line.marks.roles and LineRole.TRANSIENT not in line.marks.roles
    return how is Category.TIMEOUT and is_raised and lines_between <= 1
