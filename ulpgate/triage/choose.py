"""Picks the cause among weighed lines: the earliest failure that the run did not survive."""

from collections.abc import Iterable, Sequence

from ulpgate.messages.results import Category
from ulpgate.triage.category import category_of
from ulpgate.triage.rulebook import LineRole, Marks
from ulpgate.triage.suspects import NOTICES, Suspects, explains, gather
from ulpgate.triage.weigh import CONTEXT, NEAR, PHASES, TRACE, Severity, WeighedLine

_NO_CLUES = TRACE.union(
    (
        LineRole.NOISE,
        LineRole.TRANSIENT,
        LineRole.PROGRESS,
        LineRole.PASSED,
        LineRole.WRAPPER,
        LineRole.VERDICT,
    )
)


def choose(
    entries: Sequence[WeighedLine], ending: Category | None, has_failed: bool
) -> WeighedLine | None:
    """The cause, given what the exit code says: how the process ended, and whether it failed."""
    suspects = gather(entries)
    standing = sorted(suspects.standing + suspects.final, key=lambda entry: entry.index)
    death = _first(standing, Severity.DEATH)
    if ending is Category.ENVIRONMENT:
        ending = None  # The program never started, so nothing has to explain its death.
    if death and (death.category, ending) == (Category.OUT_OF_MEMORY, Category.TIMEOUT):
        death = None  # The time limit explains the kill.
    if death or ending:
        end = death or _end_of(entries, standing)
        # A program that misses a failed load goes on for a line or two, with a null pointer.
        unloaded = [e for e in suspects.outlived[-NEAR:] if _is_failed_load(e, end)]
        how = death.category if death else ending
        cause = _behind_death(unloaded + standing, end, how)
        return (_warning_behind(cause, suspects) or cause) if cause else death
    cause = _likeliest(standing, suspects.outlived)
    if cause is None and not has_failed:
        return None
    if cause is None or cause.weight <= Severity.WRAPPER:
        index = cause.index if cause else len(entries)
        fault = (cause and _fault_behind(cause, suspects)) or _last_excused(suspects, index)
        return fault or _last_clue(entries, cause, suspects) or cause or _last_waved_off(suspects)
    if fault := _fault_behind(cause, suspects):
        return fault
    says_little = not cause.marks.is_projects and category_of(entries, cause) is None
    return (_last_clue(entries, cause, suspects) if says_little else None) or cause


def _first(entries: Iterable[WeighedLine], weight: Severity) -> WeighedLine | None:
    return next((entry for entry in entries if entry.weight is weight), None)


def _likeliest(standing: list[WeighedLine], outlived: list[WeighedLine]) -> WeighedLine | None:
    """An error that stood, unless all that stood follows from one that seemed outlived."""
    firm, earlier = _earliest_firm(standing), _last_outlived(outlived)
    if firm:
        is_symptom = LineRole.SYMPTOM in firm.marks.roles and not firm.is_known
        is_near = earlier and earlier.is_known and firm.clock - earlier.clock <= NEAR
        return earlier if is_symptom and is_near else firm
    weak = _weak_cause(standing)
    if earlier and earlier.category not in (None, Category.TIMEOUT, *NOTICES):
        return earlier
    if weak and _is_telling(weak):
        is_restated = earlier and earlier.hint and earlier.hint is weak.hint
        return earlier if is_restated else weak
    later = (e for e in reversed(outlived) if not earlier or e.clock > earlier.clock + 1)
    telling = next(filter(_is_telling, later), None)
    if earlier:
        return telling or earlier
    is_weaker = telling and (not weak or weak.weight < Severity.VAGUE)
    return telling if is_weaker else weak or _first(reversed(outlived), Severity.VAGUE)


def _is_telling(entry: WeighedLine) -> bool:
    """Whether it is a loosely worded error whose words at least point to a category."""
    return entry.weight is Severity.VAGUE and bool(entry.hint or entry.marks.phase)


def _earliest_firm(standing: list[WeighedLine]) -> WeighedLine | None:
    """The first firm error, unless it only reports a known fault that is printed after it."""
    first = _first(standing, Severity.FIRM)
    if first is None or first.marks.is_projects:
        return first
    near = (e for e in standing if e.weight is Severity.FIRM and e.index - first.index <= CONTEXT)
    return next((entry for entry in near if _is_reported_by(first, entry)), first)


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


def _last_outlived(outlived: list[WeighedLine]) -> WeighedLine | None:
    """Where the last burst of errors began. What followed it was only the job's winding up."""
    firm = [entry for entry in outlived if entry.weight is Severity.FIRM]
    last = next((e for e in reversed(firm) if e.is_known), firm[-1] if firm else None)
    if last is None:
        return None
    return _earliest_firm([e for e in firm if last.clock - e.clock <= 1 or _is_like(e, last)])


def _is_like(one: WeighedLine, other: WeighedLine) -> bool:
    return one.category is not None and one.category is other.category


def _end_of(entries: Sequence[WeighedLine], standing: list[WeighedLine]) -> WeighedLine:
    """A blank line for where a silent death came: before the job's summary, or at the end."""
    start = standing[-1].index if standing else len(entries)
    summary = next((e for e in entries[start:] if LineRole.SUMMARY in e.marks.roles), None)
    if summary:
        return WeighedLine(summary.index, summary.number, "", Marks(), clock=summary.clock)
    return WeighedLine(len(entries), 0, "", Marks(), clock=entries[-1].clock + 1 if entries else 0)


def _is_failed_load(entry: WeighedLine, end: WeighedLine) -> bool:
    is_near = 0 <= end.clock - entry.clock < NEAR
    return (
        is_near and entry.category is Category.MODEL_LOAD and LineRole.SEVERE in entry.marks.roles
    )


def _behind_death(
    standing: list[WeighedLine], end: WeighedLine, how: Category | None
) -> WeighedLine | None:
    """The error that explains why the process ended at `end`."""
    in_report = LineRole.REPORT_START in end.marks.roles
    for entry in standing:
        # A test's check does not end the process, but it may report that a child died.
        is_check = entry.text.startswith("E   ") and LineRole.ASSERTION in entry.marks.roles
        if entry.weight is not Severity.FIRM or (is_check and not entry.category):
            continue
        if entry.index > end.index:
            is_limit = entry.category is Category.TIMEOUT and entry.index - end.index <= NEAR
            if is_limit or (in_report and how is not Category.ILLEGAL_INSTRUCTION):
                return entry
        elif explains(entry, how, end):
            return entry
    # A program that aborts on purpose says why just before, in words of its own.
    if LineRole.ABORT in end.marks.roles:
        return _first((e for e in standing if e.index == end.index - 1), Severity.VAGUE)
    return None


def _fault_behind(entry: WeighedLine, suspects: Suspects) -> WeighedLine | None:
    return _fallback_behind(entry, suspects) or _warning_behind(entry, suspects)


def _fallback_behind(entry: WeighedLine, suspects: Suspects) -> WeighedLine | None:
    """The fault that forced a fallback, if this failure complains of that fallback."""
    if LineRole.BLAMES_FALLBACK not in entry.marks.roles or entry.category:
        return None
    earlier = sorted(suspects.excused + suspects.outlived, key=lambda e: (e.is_aside, e.index))
    # A test runner prints the captured output after the assertion.
    end = entry.index + (CONTEXT if LineRole.ASSERTION in entry.marks.roles else 0)
    faults = [e for e in earlier if e.category and e.index < end]
    missing = [
        e for e in faults if e.category in NOTICES and LineRole.TRANSIENT not in e.marks.roles
    ]
    return next(iter(missing or faults), None)


def _warning_behind(entry: WeighedLine, suspects: Suspects) -> WeighedLine | None:
    """The fault that a library only warned of, if the null that it returned is this failure."""
    if LineRole.NULL not in entry.marks.roles or entry.category:
        return None
    warned = (
        e
        for e in reversed(suspects.excused)
        if e.category and LineRole.RECOVERY not in e.marks.roles
    )
    return next((e for e in warned if e.index < entry.index and e.clock == entry.clock), None)


def _weak_cause(standing: list[WeighedLine]) -> WeighedLine | None:
    """The start of the last run of loosely worded errors. Earlier ones are mostly harmless."""
    run: list[WeighedLine] = []
    for entry in reversed([entry for entry in standing if entry.weight > Severity.COMPLAINT]):
        if run and run[-1].weight is Severity.VAGUE and run[-1].index - entry.index > NEAR:
            break
        run.append(entry)
    return (
        next(filter(_is_telling, reversed(run)), None)
        or _first(reversed(run), Severity.VAGUE)
        or _first(reversed(run), Severity.WRAPPER)
        or next((e for e in reversed(standing) if e.hint), None)
        or _first(standing, Severity.COMPLAINT)
    )


def _last_excused(suspects: Suspects, end: int) -> WeighedLine | None:
    """A known fault just before an otherwise unexplained failure, such as a last retry."""
    last = _first(reversed(suspects.excused), Severity.FIRM)
    return last if last and last.category and 0 < end - last.index <= NEAR else None


def _last_waved_off(suspects: Suspects) -> WeighedLine | None:
    """An error whose own words sounded like a recovery, in a failed run that has no other."""
    asides = (e for e in reversed(suspects.excused) if LineRole.RECOVERY in e.marks.roles)
    return next((e for e in asides if e.category and LineRole.SEVERE in e.marks.roles), None)


def _last_clue(
    entries: Sequence[WeighedLine], cause: WeighedLine | None, suspects: Suspects
) -> WeighedLine | None:
    """A line just before a failure that gives no reason, in words that suggest one."""
    if not entries or (cause and cause.weight is Severity.COMPLAINT and cause.hint):
        return None
    end = cause or entries[-1]
    is_firm = cause is not None and cause.weight is Severity.FIRM
    is_bare = cause is None or cause.weight <= Severity.WRAPPER
    excused = {entry.index for entry in suspects.excused[-CONTEXT:]}
    for entry in reversed(entries[max(end.index - CONTEXT, 0) : end.index + (cause is None)]):
        if end.clock - entry.clock > (0 if is_firm else NEAR):
            break
        if entry.index in excused or entry.is_mild or _NO_CLUES & entry.marks.roles:
            continue
        if entry.weight and (entry.hint or entry.category):
            return entry
        is_grave = entry.weight is Severity.VAGUE and LineRole.SEVERE in entry.marks.roles
        if is_bare and (is_grave or entry.hint):
            return entry
    return None
