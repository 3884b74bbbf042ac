"""Follows a log's errors, and sorts those that the run survived from those that stood."""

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
    outlived: list[WeighedLine] = field(default_factory=list)
    """Failures after which other work went on."""
    excused: list[WeighedLine] = field(default_factory=list)
    """Warnings, errors of tests that passed, and failures that the run says it recovered from."""
    has_firm: bool = False
    """Whether `standing` or `final` holds more than a hint."""
    caught: WeighedLine | None = None
    """The last exception that the program seems to have caught."""

    def add(self, entry: WeighedLine) -> None:
        if entry.is_aside:
            self.excused.append(entry)
            return
        if self._is_overtaken_by(entry):
            self.standing += self.final
            self.final = []
            self.clear(self.excused)
        if entry.category is Category.ACCURACY and not self.final:
            # There was an output to compare, so loading and compiling succeeded in the end.
            self.standing = [e for e in self.standing if _can_spoil(e, entry)]
        elif entry.category is Category.TIMEOUT and _is_final(entry) and not self.final:
            self.standing = [e for e in self.standing if explains(e, Category.TIMEOUT, entry)]
        (self.final if _is_final(entry) else self.standing).append(entry)
        self.has_firm = self.has_firm or entry.weight >= Severity.DEATH

    def _is_overtaken_by(self, entry: WeighedLine) -> bool:
        """Whether the run went on from its last error, and now fails in an unrelated way."""
        if entry.weight is not Severity.FIRM or not _stands_alone(entry):
            return False
        if any(e.category is not Category.TIMEOUT for e in self.final[-CONTEXT:]):
            return False
        firm = [e for e in self.standing[-CONTEXT:] + self.final[-1:] if e.weight is Severity.FIRM]
        is_specific = entry.is_known or LineRole.ASSERTION in entry.marks.roles
        if is_specific and firm == [self.caught] and firm[0].category in NOTICES:
            return entry.category is not firm[0].category
        return bool(firm) and all(_is_unrelated(earlier, entry) for earlier in firm)

    def clear(self, into: list[WeighedLine]) -> None:
        into += self.standing
        self.standing = []
        self.has_firm = bool(self.final)

    def outlive_notices(self) -> None:
        last = self.standing[-1] if self.standing else None
        is_notice = last and last.category in NOTICES
        if is_notice and not any(
            LineRole.RAISED in e.marks.roles for e in self.standing[-CONTEXT:]
        ):
            self.clear(self.outlived)

    def outlive_set_up(self) -> None:
        """Scripts often try a tool or an installation, and go on whatever came of it."""
        firm = (e for e in self.standing[-CONTEXT:] if e.weight is Severity.FIRM)
        if all(e.category in (Category.ENVIRONMENT, Category.TIMEOUT) for e in firm):
            self.clear(self.outlived)

    def excuse_since(self, index: int) -> None:
        while self.final and self.final[-1].index >= index:
            self.standing.append(self.final.pop())
        self.clear(self.excused)

    def doubt_last(self) -> None:
        """An exception that was caught counts only if it names a known fault."""
        last = max(self.standing[-1:] + self.final[-1:], key=lambda e: e.index, default=None)
        self.caught = last
        if last and last.weight is Severity.FIRM:
            is_fault = last.is_known and LineRole.TRANSIENT not in last.marks.roles
            last.weight = Severity.FIRM if is_fault else Severity.VAGUE

    def blame_last_excused(self, line: WeighedLine) -> None:
        last = self.excused[-1] if self.excused else None
        if last and line.index - last.index <= NEAR and last.weight is Severity.FIRM:
            self.standing.append(self.excused.pop())
            self.has_firm = True


def gather(entries: Sequence[WeighedLine]) -> Suspects:
    """Follows the log up to the end of the first test or step that failed for a stated reason."""
    suspects = Suspects()
    in_report = False
    last_trouble = 0
    passes = {_test_of(e): e.index for e in entries if LineRole.PASSED in e.marks.roles}
    is_flaky = False
    for entry in entries:
        roles = entry.marks.roles
        if is_flaky:
            is_flaky = LineRole.REPORT_END not in roles
            continue
        if _RESULTS & roles and passes and passes.get(_test_of(entry) or "", -1) > entry.index:
            suspects.excuse_since(0)
            is_flaky = LineRole.REPORT_START in roles
            continue
        if in_report and LineRole.REPORT_END in roles:
            if suspects.standing or suspects.final:
                break
            in_report = False
        if LineRole.COMMAND in roles and not suspects.final:
            suspects.outlive_set_up()
        if LineRole.NOISE in roles or LineRole.FRAME in roles:
            continue
        _note_recovery(suspects, entry, in_report)
        if entry.weight or TRACE & roles:
            last_trouble = entry.clock
        elif entry.clock - last_trouble == NEAR:
            suspects.outlive_notices()
        if entry.weight:
            suspects.add(entry)
            if LineRole.RAISED in roles and _follows_recovery(entries, entry):
                suspects.caught = entry
        in_report = in_report or LineRole.REPORT_START in roles
        if LineRole.VERDICT in roles and not in_report and suspects.has_firm:
            break
        if LineRole.STEP_END in roles and (suspects.has_firm or _is_last_step(entries, entry)):
            break
    return suspects


def _follows_recovery(entries: Sequence[WeighedLine], raised: WeighedLine) -> bool:
    """Whether its traceback may only be the detail of a warning."""
    before = reversed(entries[max(raised.index - CONTEXT, 0) : raised.index])
    lead = next((e for e in before if TRACE.isdisjoint(e.marks.roles)), None)
    return lead is not None and (LineRole.RECOVERY in lead.marks.roles or lead.is_aside)


def _test_of(result: WeighedLine) -> str | None:
    """The test that a line of results names, by which a second run of it is known."""
    found = _TEST.search(result.text)
    return found[found.lastindex or 0] if found else None


def _note_recovery(suspects: Suspects, entry: WeighedLine, in_report: bool) -> None:
    roles = entry.marks.roles
    if LineRole.BLAMES_PREVIOUS in roles:
        suspects.blame_last_excused(entry)
    elif LineRole.EXCUSE in roles:
        return  # It speaks of the next error, not of the last.
    elif LineRole.RECOVERY in roles and (entry.is_aside or not entry.weight):
        is_retry = suspects.final and (
            suspects.final[-1].category is Category.TIMEOUT or LineRole.RETRY in roles
        )
        suspects.excuse_since(entry.index - 1 if is_retry else entry.index)
    elif LineRole.PASSED in roles:
        suspects.excuse_since(entry.index if in_report else entry.index - 2 * NEAR)
    elif LineRole.CHAINED in roles:
        suspects.doubt_last()
    elif LineRole.PROGRESS in roles and _is_plain(entry) and not suspects.final:
        suspects.clear(suspects.outlived)


def _is_last_step(entries: Sequence[WeighedLine], end: WeighedLine) -> bool:
    later = (entries[index] for index in range(end.index + 1, len(entries)))
    return not any(LineRole.STEP_END in entry.marks.roles for entry in later)


def _is_plain(entry: WeighedLine) -> bool:
    return entry.marks.roles <= {LineRole.PROGRESS, LineRole.CHATTER} and not entry.weight


def _is_final(entry: WeighedLine) -> bool:
    if entry.category is Category.TIMEOUT:
        return not entry.is_mild and LineRole.TRANSIENT not in entry.marks.roles
    is_death = entry.weight is Severity.DEATH or LineRole.UNCAUGHT in entry.marks.roles
    is_pytests = entry.weight is Severity.FIRM and entry.text.startswith("E   ")
    return is_death or is_pytests or entry.category in (Category.ACCURACY, Category.CRASH)


def _stands_alone(entry: WeighedLine) -> bool:
    """Whether it names a fault of its own, and is unlikely to follow from another."""
    return entry.is_known or (LineRole.SYMPTOM not in entry.marks.roles and entry.hint is not None)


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
        return lines_between > LAST_WORDS  # Scripts often grumble while they clean up.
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


def _is_formal(entry: WeighedLine) -> bool:
    return entry.is_announced or not _FORMAL.isdisjoint(entry.marks.roles)


def _can_spoil(entry: WeighedLine, comparison: WeighedLine) -> bool:
    during_run = (Category.RUNTIME_ERROR, Category.OUT_OF_MEMORY)
    is_near = comparison.clock - entry.clock < NEAR
    fault = entry.category or entry.marks.likely
    return entry.marks.is_projects or (is_near and fault in during_run)


def explains(entry: WeighedLine, how: Category | None, end: WeighedLine) -> bool:
    """Whether an error accounts for this kind of ending."""
    lines_between = end.clock - entry.clock
    if entry.marks.is_projects or entry.category is Category.ACCURACY:
        return True
    if entry.category is Category.TIMEOUT:
        is_limit = _is_final(entry) and how is not Category.ILLEGAL_INSTRUCTION
        return is_limit and (how is Category.TIMEOUT or lines_between <= LAST_WORDS)
    if entry.category is how or (how is Category.CRASH and LineRole.UNCAUGHT in entry.marks.roles):
        return True
    if how is Category.CRASH:
        is_grave = entry.is_known and entry.category not in NOTICES
        is_meant = LineRole.ABORT in end.marks.roles and entry.is_known
        return lines_between <= (LAST_WORDS if is_meant else NEAR if is_grave else 1)
    # A worker that raised can leave the others waiting for ever.
    is_raised = LineRole.RAISED in entry.marks.roles and LineRole.TRANSIENT not in entry.marks.roles
    return how is Category.TIMEOUT and is_raised and lines_between <= 1
