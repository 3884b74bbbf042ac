"""Picks the cause among weighed lines: the earliest failure that the run did not survive."""

from collections.abc import Iterable, Sequence

from ulpgate.messages.results import Category
from ulpgate.triage.category import category_of
from ulpgate.triage.rulebook import Marks, Role
from ulpgate.triage.suspects import NOTICES, Suspects, explains, gather
from ulpgate.triage.weigh import CONTEXT, NEAR, PHASES, TRACE, Entry, Weight

_NO_CLUES = TRACE.union(
    (Role.NOISE, Role.TRANSIENT, Role.PROGRESS, Role.PASSED, Role.WRAPPER, Role.VERDICT)
)


def choose(entries: Sequence[Entry], ending: Category | None, has_failed: bool) -> Entry | None:
    """The cause, given what the exit code says: how the process ended, and whether it failed."""
    suspects = gather(entries)
    standing = sorted(suspects.standing + suspects.final, key=lambda entry: entry.index)
    death = _first(standing, Weight.DEATH)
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
    if cause is None or cause.weight <= Weight.WRAPPER:
        index = cause.index if cause else len(entries)
        fault = (cause and _fault_behind(cause, suspects)) or _last_excused(suspects, index)
        return fault or _last_clue(entries, cause, suspects) or cause or _last_waved_off(suspects)
    if fault := _fault_behind(cause, suspects):
        return fault
    says_little = not cause.marks.is_projects and category_of(entries, cause) is None
    return (_last_clue(entries, cause, suspects) if says_little else None) or cause


def _first(entries: Iterable[Entry], weight: Weight) -> Entry | None:
    return next((entry for entry in entries if entry.weight is weight), None)


def _likeliest(standing: list[Entry], outlived: list[Entry]) -> Entry | None:
    """An error that stood, unless all that stood follows from one that seemed outlived."""
    firm, earlier = _earliest_firm(standing), _last_outlived(outlived)
    if firm:
        is_symptom = Role.SYMPTOM in firm.marks.roles and not firm.is_known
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
    is_weaker = telling and (not weak or weak.weight < Weight.VAGUE)
    return telling if is_weaker else weak or _first(reversed(outlived), Weight.VAGUE)


def _is_telling(entry: Entry) -> bool:
    """Whether it is a loosely worded error whose words at least point to a category."""
    return entry.weight is Weight.VAGUE and bool(entry.hint or entry.marks.phase)


def _earliest_firm(standing: list[Entry]) -> Entry | None:
    """The first firm error, unless it only reports a known fault that is printed after it."""
    first = _first(standing, Weight.FIRM)
    if first is None or first.marks.is_projects:
        return first
    near = (e for e in standing if e.weight is Weight.FIRM and e.index - first.index <= CONTEXT)
    return next((entry for entry in near if _is_reported_by(first, entry)), first)


def _is_reported_by(first: Entry, later: Entry) -> bool:
    if later.index == first.index + 1 and first.text.endswith(":") and later.is_known:
        return first.category in (None, *PHASES)
    if later.category is None:
        is_logged = later.is_known and Role.SEVERE in later.marks.roles
        return is_logged and Role.ASSERTION in first.marks.roles and not first.is_known
    is_detail = later.category not in PHASES and later.clock == first.clock
    if is_detail and later.index == first.index + 1:
        return first.category in (None, Category.MODEL_LOAD)
    if first.category:
        return False
    if Role.ASSERTION in first.marks.roles:
        return True
    if Role.RAISED in first.marks.roles and later.category is Category.COMPILE:
        return True
    return not first.is_known and (is_detail or later.category is Category.COMPILE)


def _last_outlived(outlived: list[Entry]) -> Entry | None:
    """Where the last burst of errors began. What followed it was only the job's winding up."""
    firm = [entry for entry in outlived if entry.weight is Weight.FIRM]
    last = next((e for e in reversed(firm) if e.is_known), firm[-1] if firm else None)
    if last is None:
        return None
    return _earliest_firm([e for e in firm if last.clock - e.clock <= 1 or _is_like(e, last)])


def _is_like(one: Entry, other: Entry) -> bool:
    return one.category is not None and one.category is other.category


def _end_of(entries: Sequence[Entry], standing: list[Entry]) -> Entry:
    """A blank line for where a silent death came: before the job's summary, or at the end."""
    start = standing[-1].index if standing else len(entries)
    summary = next((e for e in entries[start:] if Role.SUMMARY in e.marks.roles), None)
    if summary:
        return Entry(summary.index, summary.number, "", Marks(), clock=summary.clock)
    return Entry(len(entries), 0, "", Marks(), clock=entries[-1].clock + 1 if entries else 0)


def _is_failed_load(entry: Entry, end: Entry) -> bool:
    is_near = 0 <= end.clock - entry.clock < NEAR
    return is_near and entry.category is Category.MODEL_LOAD and Role.SEVERE in entry.marks.roles


def _behind_death(standing: list[Entry], end: Entry, how: Category | None) -> Entry | None:
    """The error that explains why the process ended at `end`."""
    in_report = Role.REPORT_START in end.marks.roles
    for entry in standing:
        # A test's check does not end the process, but it may report that a child died.
        is_check = entry.text.startswith("E   ") and Role.ASSERTION in entry.marks.roles
        if entry.weight is not Weight.FIRM or (is_check and not entry.category):
            continue
        if entry.index > end.index:
            is_limit = entry.category is Category.TIMEOUT and entry.index - end.index <= NEAR
            if is_limit or (in_report and how is not Category.ILLEGAL_INSTRUCTION):
                return entry
        elif explains(entry, how, end):
            return entry
    # A program that aborts on purpose says why just before, in words of its own.
    if Role.ABORT in end.marks.roles:
        return _first((e for e in standing if e.index == end.index - 1), Weight.VAGUE)
    return None


def _fault_behind(entry: Entry, suspects: Suspects) -> Entry | None:
    return _fallback_behind(entry, suspects) or _warning_behind(entry, suspects)


def _fallback_behind(entry: Entry, suspects: Suspects) -> Entry | None:
    """The fault that forced a fallback, if this failure complains of that fallback."""
    if Role.BLAMES_FALLBACK not in entry.marks.roles or entry.category:
        return None
    earlier = sorted(suspects.excused + suspects.outlived, key=lambda e: (e.is_aside, e.index))
    # A test runner prints the captured output after the assertion.
    end = entry.index + (CONTEXT if Role.ASSERTION in entry.marks.roles else 0)
    faults = [e for e in earlier if e.category and e.index < end]
    missing = [e for e in faults if e.category in NOTICES and Role.TRANSIENT not in e.marks.roles]
    return next(iter(missing or faults), None)


def _warning_behind(entry: Entry, suspects: Suspects) -> Entry | None:
    """The fault that a library only warned of, if the null that it returned is this failure."""
    if Role.NULL not in entry.marks.roles or entry.category:
        return None
    warned = (
        e for e in reversed(suspects.excused) if e.category and Role.RECOVERY not in e.marks.roles
    )
    return next((e for e in warned if e.index < entry.index and e.clock == entry.clock), None)


def _weak_cause(standing: list[Entry]) -> Entry | None:
    """The start of the last run of loosely worded errors. Earlier ones are mostly harmless."""
    run: list[Entry] = []
    for entry in reversed([entry for entry in standing if entry.weight > Weight.COMPLAINT]):
        if run and run[-1].weight is Weight.VAGUE and run[-1].index - entry.index > NEAR:
            break
        run.append(entry)
    return (
        next(filter(_is_telling, reversed(run)), None)
        or _first(reversed(run), Weight.VAGUE)
        or _first(reversed(run), Weight.WRAPPER)
        or next((e for e in reversed(standing) if e.hint), None)
        or _first(standing, Weight.COMPLAINT)
    )


def _last_excused(suspects: Suspects, end: int) -> Entry | None:
    """A known fault just before an otherwise unexplained failure, such as a last retry."""
    last = _first(reversed(suspects.excused), Weight.FIRM)
    return last if last and last.category and 0 < end - last.index <= NEAR else None


def _last_waved_off(suspects: Suspects) -> Entry | None:
    """An error whose own words sounded like a recovery, in a failed run that has no other."""
    asides = (e for e in reversed(suspects.excused) if Role.RECOVERY in e.marks.roles)
    return next((e for e in asides if e.category and Role.SEVERE in e.marks.roles), None)


def _last_clue(entries: Sequence[Entry], cause: Entry | None, suspects: Suspects) -> Entry | None:
    """A line just before a failure that gives no reason, in words that suggest one."""
    if not entries or (cause and cause.weight is Weight.COMPLAINT and cause.hint):
        return None
    end = cause or entries[-1]
    is_firm = cause is not None and cause.weight is Weight.FIRM
    is_bare = cause is None or cause.weight <= Weight.WRAPPER
    excused = {entry.index for entry in suspects.excused[-CONTEXT:]}
    for entry in reversed(entries[max(end.index - CONTEXT, 0) : end.index + (cause is None)]):
        if end.clock - entry.clock > (0 if is_firm else NEAR):
            break
        if entry.index in excused or entry.is_mild or _NO_CLUES & entry.marks.roles:
            continue
        if entry.weight and (entry.hint or entry.category):
            return entry
        is_grave = entry.weight is Weight.VAGUE and Role.SEVERE in entry.marks.roles
        if is_bare and (is_grave or entry.hint):
            return entry
    return None
