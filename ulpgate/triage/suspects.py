"""Sorts the errors of a log's first failed test or step by whether the run went on after them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ulpgate.messages.results import Category
from ulpgate.triage.rulebook import LineRole
from ulpgate.triage.weigh import DISPENSABLE, NEAR, Severity, WeighedLine

# Of ctest, googletest, Go, dotnet and pytest.
_TEST = re.compile(
    r"Test +#(\d+: \S+)|^\[ +\w+ +\] (\w\S*\.\S+)|^\s*--- \w+: (\S+)"
    r"|^\s*(?:Passed|Failed) (\S+) \[|^(\S+::\S+) "
)
# Every role that `gather` acts on. It skips a line that has none of them and is no error.
_EVENTS = frozenset(
    {
        LineRole.CHAINED,
        LineRole.RECOVERY,
        LineRole.PASSED,
        LineRole.PROGRESS,
        LineRole.VERDICT,
        LineRole.REPORT_START,
        LineRole.REPORT_END,
        LineRole.LISTING_START,
    }
)


@dataclass
class Suspects:
    standing: list[WeighedLine] = field(default_factory=list)
    """Errors with no sign of recovery."""
    survived: list[WeighedLine] = field(default_factory=list)
    """Errors after which other work went on."""
    excused: list[WeighedLine] = field(default_factory=list)
    """Warnings, errors of tests that passed, and errors that the run says it recovered from."""
    final: list[WeighedLine] = field(default_factory=list)
    """Those of the standing errors that no later progress undoes."""
    has_firm: bool = False
    """Whether a standing error is more than loosely worded."""
    recovered_at: int | None = None
    """The clock of the last warning which said that the run goes on."""

    def add(self, line: WeighedLine) -> None:
        is_detail = line.ends_traceback and line.clock == self.recovered_at
        if line.is_excused:
            self.excused.append(line)
        elif is_detail and line.category in DISPENSABLE:  # Of the warning just above.
            self.survived.append(line)
        else:
            self.standing.append(line)
            self.has_firm = self.has_firm or line.severity >= Severity.DEATH
            if is_final(line):
                self.final.append(line)

    def clear(self, into: list[WeighedLine], final_since: int | None = None) -> None:
        """Move the standing errors, unless a final one came before the line `final_since`."""
        if not self.final or (final_since is not None and self.final[0].index >= final_since):
            into += self.standing
            self.standing, self.final, self.has_firm = [], [], False

    def drop_caught(self) -> None:
        """Prefer what a handler raised to the exception that it caught, unless that is known."""
        if self.standing and not self.standing[-1].is_known and not self.final:
            self.survived.append(self.standing.pop())


def is_final(line: WeighedLine) -> bool:
    """Whether it is how a run or a test ended: a death, a time limit or a wrong answer."""
    if line.severity is not Severity.FIRM:
        return line.severity is Severity.DEATH
    if line.category is Category.TIMEOUT:
        return not line.marks.is_mild and not line.has(LineRole.TRANSIENT)
    is_stated = line.is_from_pytest or line.has(LineRole.FATAL, LineRole.MISUSE)
    return is_stated or line.category in (Category.ACCURACY, Category.CRASH)


def gather(lines: Sequence[WeighedLine]) -> Suspects:
    """Follows the log up to the end of the first test or step that failed for a stated reason."""
    suspects = Suspects()
    in_report = False
    events = [line for line in lines if line.severity or not _EVENTS.isdisjoint(line.marks.roles)]
    for line in _without_flaky_attempts(events):
        if in_report and line.has(LineRole.REPORT_END):
            if suspects.standing:
                break
            in_report = False
        if line.has(LineRole.LISTING_START) and suspects.has_firm:
            break
        _note_recovery(suspects, line, in_report)
        if line.severity:
            suspects.add(line)
        in_report = in_report or line.has(LineRole.REPORT_START)
        if line.has(LineRole.VERDICT) and not in_report and suspects.has_firm:
            break
    return suspects


def _note_recovery(suspects: Suspects, line: WeighedLine, in_report: bool) -> None:
    if line.has(LineRole.CHAINED):
        suspects.drop_caught()
    if line.has(LineRole.FRAME, LineRole.NOISE, LineRole.EXCUSE):
        return
    if line.has(LineRole.RECOVERY) and (line.is_excused or not line.severity):
        suspects.clear(suspects.excused, final_since=line.index - 1)
        suspects.recovered_at = line.clock if line.is_excused else None
    elif line.has(LineRole.PASSED):
        suspects.clear(suspects.excused, None if in_report else line.index - 2 * NEAR)
    elif line.marks.roles - {LineRole.MILD} == {LineRole.PROGRESS} and not line.severity:
        suspects.clear(suspects.survived)


def _without_flaky_attempts(lines: Sequence[WeighedLine]) -> list[WeighedLine]:
    """Leave out what a test printed in an attempt that failed, if it passed in a later one."""
    passes = {_test_of(line): line.index for line in lines if line.has(LineRole.PASSED)}
    passes.pop(None, None)
    kept: list[WeighedLine] = []
    attempt_start, in_report = 0, False
    for line in lines:
        is_result = line.has(LineRole.VERDICT, LineRole.REPORT_START)
        if in_report:
            in_report = not line.has(LineRole.REPORT_END)
        elif is_result and passes.get(_test_of(line), -1) > line.index:
            del kept[attempt_start:]
            in_report = line.has(LineRole.REPORT_START)
        else:
            kept.append(line)
            attempt_start = len(kept) if is_result else attempt_start
    return kept


def _test_of(result: WeighedLine) -> str | None:
    """The test that a line of results names, by which a second run of it is known."""
    found = _TEST.search(result.text)
    return found[found.lastindex or 0] if found else None
