"""Picks the cause among weighed lines: the earliest failure that the run did not survive."""

from collections.abc import Iterable, Sequence

from ulpgate.messages.results import Category
from ulpgate.triage.category import category_of
from ulpgate.triage.rulebook import LineRole, Marks
from ulpgate.triage.suspects import NOTICES, Suspects, explains, gather
from ulpgate.triage.weigh import CONTEXT, NEAR, PHASES, TRACE, Severity, WeighedLine

_NO_CLUES = TRACE | {
    LineRole.NOISE,
    LineRole.TRANSIENT,
    LineRole.PROGRESS,
    LineRole.PASSED,
    LineRole.WRAPPER,
    LineRole.VERDICT,
}


def choose(
    lines: Sequence[WeighedLine], ending: Category | None, has_failed: bool
) -> WeighedLine | None:
    """The cause, given what the exit code says: how the process ended, and whether it failed."""
    suspects = gather(lines)
    standing = sorted(suspects.standing + suspects.final, key=lambda line: line.index)
    death = _first(standing, Severity.DEATH)
    if ending is Category.ENVIRONMENT:
        ending = None  # The program never started, so nothing has to explain its death.
    if death and (death.category, ending) == (Category.OUT_OF_MEMORY, Category.TIMEOUT):
        death = None  # The time limit explains the kill.
    if death or ending:
        end = death or _end_of(lines, standing)
        # A program that misses a failed load goes on for a line or two, with a null pointer.
        unloaded = [e for e in suspects.survived[-NEAR:] if _is_failed_load(e, end)]
        how = death.category if death else ending
        cause = _behind_death(unloaded + standing, end, how)
        return (_warning_behind(cause, suspects) or cause) if cause else death
    cause = _likeliest(standing, suspects.survived)
    if cause is None and not has_failed:
        return None
    if cause is None or cause.severity <= Severity.WRAPPER:
        index = cause.index if cause else len(lines)
        fault = (cause and _fault_behind(cause, suspects)) or _last_excused(suspects, index)
        return fault or _last_clue(lines, cause, suspects) or cause or _last_recovered(suspects)
    if fault := _fault_behind(cause, suspects):
        return fault
    says_little = not cause.marks.is_projects and category_of(lines, cause) is None
    return (_last_clue(lines, cause, suspects) if says_little else None) or cause


def _first(lines: Iterable[WeighedLine], severity: Severity) -> WeighedLine | None:
    return next((line for line in lines if line.severity is severity), None)


def _likeliest(standing: list[WeighedLine], survived: list[WeighedLine]) -> WeighedLine | None:
    """The earliest error with no recovery, unless it is a symptom of one that seemed survived."""
    firm, earlier = _earliest_firm(standing), _last_survived(survived)
    if firm:
        is_symptom = LineRole.SYMPTOM in firm.marks.roles and not firm.is_known
        is_near = earlier and earlier.is_known and firm.clock - earlier.clock <= NEAR
        return earlier if is_symptom and is_near else firm
    weak = _weak_cause(standing)
    if earlier and earlier.category not in (None, Category.TIMEOUT, *NOTICES):
        return earlier
    if weak and _has_hint(weak):
        is_restated = earlier and earlier.hint and earlier.hint is weak.hint
        return earlier if is_restated else weak
    later = (e for e in reversed(survived) if not earlier or e.clock > earlier.clock + 1)
    hinted = next(filter(_has_hint, later), None)
    if earlier:
        return hinted or earlier
    is_weaker = hinted and (not weak or weak.severity < Severity.VAGUE)
    return hinted if is_weaker else weak or _first(reversed(survived), Severity.VAGUE)


def _has_hint(line: WeighedLine) -> bool:
    """Whether it is a loosely worded error whose words at least point to a category."""
    return line.severity is Severity.VAGUE and bool(line.hint or line.marks.phase)


def _earliest_firm(standing: list[WeighedLine]) -> WeighedLine | None:
    """The first firm error, unless it only reports a known fault that is printed after it."""
    first = _first(standing, Severity.FIRM)
    if first is None or first.marks.is_projects:
        return first
    near = (e for e in standing if e.severity is Severity.FIRM and e.index - first.index <= CONTEXT)
    return next((line for line in near if _is_reported_by(first, line)), first)


def _is_reported_by(first: WeighedLine, later: WeighedLine) -> bool:
    if later.index == first.index + 1 and first.text.endswith(":") and later.is_known:
        return first.category in (None, *PHASES)
    if later.category is None:
        is_logged = later.is_known and LineRole.SEVERE in later.marks.roles
        return is_logged and LineRole.ASSERTION in first.marks.roles and not first.is_known
    is_detail = later.category not in PHASES and later.clock == first.clock
    if is_detail and later.index == first.index + 1:
        return first.category in (None, Category.MODEL_LOAD)
    if first.category:
        return False
    if LineRole.ASSERTION in first.marks.roles:
        return True
    if LineRole.RAISED in first.marks.roles and later.category is Category.COMPILE:
        return True
    return not first.is_known and (is_detail or later.category is Category.COMPILE)


def _last_survived(survived: list[WeighedLine]) -> WeighedLine | None:
    """The start of the last burst of survived errors. What followed may be only the clean-up."""
    firm = [line for line in survived if line.severity is Severity.FIRM]
    last = next((e for e in reversed(firm) if e.is_known), firm[-1] if firm else None)
    if last is None:
        return None
    return _earliest_firm([e for e in firm if last.clock - e.clock <= 1 or _is_like(e, last)])


def _is_like(one: WeighedLine, other: WeighedLine) -> bool:
    return one.category is not None and one.category is other.category


def _end_of(lines: Sequence[WeighedLine], standing: list[WeighedLine]) -> WeighedLine:
    """A placeholder for where a process died silently: before the job's summary, or at the end."""
    start = standing[-1].index if standing else len(lines)
    summary = next((e for e in lines[start:] if LineRole.SUMMARY in e.marks.roles), None)
    if summary:
        return WeighedLine(summary.index, summary.number, "", Marks(), clock=summary.clock)
    return WeighedLine(len(lines), 0, "", Marks(), clock=lines[-1].clock + 1 if lines else 0)


def _is_failed_load(line: WeighedLine, end: WeighedLine) -> bool:
    is_near = 0 <= end.clock - line.clock < NEAR
    return is_near and line.category is Category.MODEL_LOAD and LineRole.SEVERE in line.marks.roles


def _behind_death(
    standing: list[WeighedLine], end: WeighedLine, how: Category | None
) -> WeighedLine | None:
    """The error that explains why the process ended at `end`."""
    in_report = LineRole.REPORT_START in end.marks.roles
    for line in standing:
        # A test's check does not end the process, but it may report that a child died.
        is_check = line.text.startswith("E   ") and LineRole.ASSERTION in line.marks.roles
        if line.severity is not Severity.FIRM or (is_check and not line.category):
            continue
        if line.index > end.index:
            is_limit = line.category is Category.TIMEOUT and line.index - end.index <= NEAR
            if is_limit or (in_report and how is not Category.ILLEGAL_INSTRUCTION):
                return line
        elif explains(line, how, end):
            return line
    # A program that aborts on purpose says why just before, in words of its own.
    if LineRole.ABORT in end.marks.roles:
        return _first((e for e in standing if e.index == end.index - 1), Severity.VAGUE)
    return None


def _fault_behind(line: WeighedLine, suspects: Suspects) -> WeighedLine | None:
    return _fallback_behind(line, suspects) or _warning_behind(line, suspects)


def _fallback_behind(line: WeighedLine, suspects: Suspects) -> WeighedLine | None:
    """The fault that forced a fallback, if this failure complains of that fallback."""
    if LineRole.BLAMES_FALLBACK not in line.marks.roles or line.category:
        return None
    earlier = sorted(suspects.excused + suspects.survived, key=lambda e: (e.is_nonfatal, e.index))
    # A test runner prints the captured output after the assertion.
    end = line.index + (CONTEXT if LineRole.ASSERTION in line.marks.roles else 0)
    faults = [e for e in earlier if e.category and e.index < end]
    missing = [
        e for e in faults if e.category in NOTICES and LineRole.TRANSIENT not in e.marks.roles
    ]
    return next(iter(missing or faults), None)


def _warning_behind(line: WeighedLine, suspects: Suspects) -> WeighedLine | None:
    """The fault that a library only warned of, if the null that it returned is this failure."""
    if LineRole.NULL not in line.marks.roles or line.category:
        return None
    warned = (
        e
        for e in reversed(suspects.excused)
        if e.category and LineRole.RECOVERY not in e.marks.roles
    )
    return next((e for e in warned if e.index < line.index and e.clock == line.clock), None)


def _weak_cause(standing: list[WeighedLine]) -> WeighedLine | None:
    """The start of the last run of loosely worded errors. Earlier ones are mostly harmless."""
    run: list[WeighedLine] = []
    for line in reversed([line for line in standing if line.severity > Severity.COMPLAINT]):
        if run and run[-1].severity is Severity.VAGUE and run[-1].index - line.index > NEAR:
            break
        run.append(line)
    return (
        next(filter(_has_hint, reversed(run)), None)
        or _first(reversed(run), Severity.VAGUE)
        or _first(reversed(run), Severity.WRAPPER)
        or next((e for e in reversed(standing) if e.hint), None)
        or _first(standing, Severity.COMPLAINT)
    )


def _last_excused(suspects: Suspects, end: int) -> WeighedLine | None:
    """A known fault just before an otherwise unexplained failure, such as a last retry."""
    last = _first(reversed(suspects.excused), Severity.FIRM)
    return last if last and last.category and 0 < end - last.index <= NEAR else None


def _last_recovered(suspects: Suspects) -> WeighedLine | None:
    """An error whose own words sounded like a recovery, in a failed run that has no other."""
    recovered = (e for e in reversed(suspects.excused) if LineRole.RECOVERY in e.marks.roles)
    return next((e for e in recovered if e.category and LineRole.SEVERE in e.marks.roles), None)


def _last_clue(
    lines: Sequence[WeighedLine], cause: WeighedLine | None, suspects: Suspects
) -> WeighedLine | None:
    """A line just before a failure that gives no reason, in words that suggest one."""
    if not lines or (cause and cause.severity is Severity.COMPLAINT and cause.hint):
        return None
    end = cause or lines[-1]
    is_firm = cause is not None and cause.severity is Severity.FIRM
    is_bare = cause is None or cause.severity <= Severity.WRAPPER
    excused = {line.index for line in suspects.excused[-CONTEXT:]}
    for line in reversed(lines[max(end.index - CONTEXT, 0) : end.index + (cause is None)]):
        if end.clock - line.clock > (0 if is_firm else NEAR):
            break
        if line.index in excused or line.is_mild or _NO_CLUES & line.marks.roles:
            continue
        if line.severity and (line.hint or line.category):
            return line
        is_grave = line.severity is Severity.VAGUE and LineRole.SEVERE in line.marks.roles
        if is_bare and (is_grave or line.hint):
            return line
    return None
