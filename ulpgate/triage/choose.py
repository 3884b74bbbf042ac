"""Picks the cause among weighed lines: the first error of the chain that ended the run."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from ulpgate.messages.results import Category
from ulpgate.triage.category import category_of
from ulpgate.triage.exit_codes import ExitMeaning
from ulpgate.triage.explains import explains
from ulpgate.triage.rulebook import LineRole, Marks
from ulpgate.triage.suspects import Suspects, gather, is_final
from ulpgate.triage.weigh import CONTEXT, DISPENSABLE, NEAR, PHASES, Severity, WeighedLine

_NO_CLUES = (
    LineRole.FRAME,
    LineRole.HEADER,
    LineRole.NOISE,
    LineRole.TRANSIENT,
    LineRole.PROGRESS,
    LineRole.PASSED,
    LineRole.WRAPPER,
    LineRole.VERDICT,
)


def choose(
    lines: Sequence[WeighedLine], meaning: ExitMeaning | None, has_failed: bool
) -> WeighedLine | None:
    """The cause, given what the exit code says: how the process ended, and whether it failed."""
    suspects, ending = gather(lines), meaning.category if meaning else None
    firm = [e for e in suspects.standing if e.severity >= Severity.DEATH or e.is_announced]
    if ending is Category.TIMEOUT:  # The time limit explains a kill.
        firm = [line for line in firm if line.marks.death is not Category.OUT_OF_MEMORY]
    # A program that never started has no death to explain.
    if ending not in (None, Category.ENVIRONMENT) and not any(line.marks.death for line in firm):
        firm.append(_silent_death(lines, firm, ending))

    cause = _root(firm)
    if cause is None or cause.severity is Severity.WRAPPER:
        cause = _without_firm_error(suspects)
    if cause and cause.severity is Severity.DEATH:
        how = cause.text or (meaning.words if meaning else "")
        return _last_words(suspects, cause, how) or (cause if cause.text else None)
    if cause is None and not has_failed:
        return None
    cause = _fault_behind(lines, cause, suspects) or _clue_behind(lines, cause) or cause
    return cause and _first_logged(suspects, cause)


def _root(errors: Sequence[WeighedLine]) -> WeighedLine | None:
    """Go through the errors, and keep the earliest that accounts for all that follow it."""
    if not errors:
        return None
    root = last = errors[0]
    for line in errors[1:]:
        if root.is_known and is_final(last):
            break
        gap = line.clock - last.clock
        chain = (root, last) if line.severity is Severity.DEATH else (root,)
        if not any(explains(earlier, line, gap) for earlier in chain):
            root = line
        last = line
    return root


def _silent_death(
    lines: Sequence[WeighedLine], errors: Sequence[WeighedLine], how: Category | None
) -> WeighedLine:
    """A blank line for a death that only the exit code tells of: before any summary, or last."""
    after = lines[errors[-1].index + 1 :] if errors else lines[-1:]
    end = next((line for line in after if line.has(LineRole.SUMMARY)), None)
    clock = end.clock if end else lines[-1].clock + 1 if lines else 0
    return WeighedLine(len(lines), 0, "", Marks(death=how), Severity.DEATH, clock=clock)


def _last_words(suspects: Suspects, death: WeighedLine, how: str) -> WeighedLine | None:
    """What explains a crash although it is loosely worded, or seemed survived."""
    if death.category is not Category.CRASH:
        return None
    if (failed := _overlooked(suspects, death)) and failed.category is Category.MODEL_LOAD:
        return failed
    # A program that aborts on purpose says why just before.
    before = (line for line in suspects.standing if line.index == death.index - 1)
    said = _first(before, Severity.VAGUE, Severity.WRAPPER) if "abort" in how.lower() else None
    said = said and _first_logged(suspects, said)
    return said if said and said.severity is not Severity.WRAPPER else None


def _first_logged(suspects: Suspects, cause: WeighedLine) -> WeighedLine:
    """Each caller may log a failure again as it returns, and the first says most."""
    if not cause.has(LineRole.SEVERE) or cause.category not in (None, *PHASES):
        return cause
    before = (line for line in reversed(suspects.standing) if line.index < cause.index)
    burst = takewhile(lambda e: e.has(LineRole.SEVERE) and cause.clock - e.clock <= 1, before)
    told = [e for e in burst if e.severity >= Severity.VAGUE and not e.has(LineRole.TRANSIENT)]
    return told[-1] if told and not cause.marks.is_projects else cause


def _overlooked(suspects: Suspects, failure: WeighedLine) -> WeighedLine | None:
    """An error that the program missed, to go on for a line or two with a null or no data."""
    logged = (e for e in suspects.survived[-NEAR:] if e.category and e.has(LineRole.SEVERE))
    return next((line for line in logged if 0 <= failure.clock - line.clock < NEAR), None)


def _without_firm_error(suspects: Suspects) -> WeighedLine | None:
    """The best of the loosely worded errors, or of those that the run seemed to survive."""
    firm = [line for line in suspects.survived if line.severity is Severity.FIRM]
    survived = _root(firm)
    if survived and survived.category not in (None, Category.TIMEOUT, *DISPENSABLE):
        return survived
    last = _last_run(suspects.standing)
    return (
        next(filter(_has_hint, last), None)
        or survived
        or _first(last, Severity.VAGUE)
        or next((line for line in last if line.is_announced), None)
        or _first(last, Severity.WRAPPER)
        or next((line for line in reversed(suspects.standing) if line.hint), None)
        or _first(suspects.standing, Severity.COMPLAINT)
        or _first(reversed(suspects.survived), Severity.VAGUE)
    )


def _last_run(errors: Sequence[WeighedLine]) -> list[WeighedLine]:
    """The last loosely worded errors that stand together. Earlier ones are mostly harmless."""
    run: list[WeighedLine] = []
    for line in reversed([e for e in errors if e.severity in (Severity.VAGUE, Severity.WRAPPER)]):
        if run and run[-1].severity is Severity.VAGUE and run[-1].index - line.index > NEAR:
            break
        run.append(line)
    return run[::-1]


def _has_hint(line: WeighedLine) -> bool:
    return line.severity is Severity.VAGUE and bool(line.hint or line.marks.phase)


def _first(lines: Iterable[WeighedLine], *severities: Severity) -> WeighedLine | None:
    return next((line for line in lines if line.severity in severities), None)


def _fault_behind(
    lines: Sequence[WeighedLine], cause: WeighedLine | None, suspects: Suspects
) -> WeighedLine | None:
    """An error that seemed harmless, if the failure blames it or gives no reason of its own."""
    passed_over = [e for e in suspects.excused + suspects.survived if e.severity is Severity.FIRM]
    if cause and cause.has(LineRole.BLAMES_FALLBACK) and not cause.category:
        return _forced_fallback(suspects, cause)
    if cause and cause.severity > Severity.WRAPPER:
        return None if cause.is_known else _overlooked(suspects, cause)
    end = cause.index if cause else len(lines)
    near = [line for line in passed_over if line.is_known and 0 < end - line.index <= NEAR]
    grave = [] if cause else [e for e in passed_over if e.category and e.has(LineRole.SEVERE)]
    return max(near or grave, key=lambda line: line.index, default=None)


def _forced_fallback(suspects: Suspects, complaint: WeighedLine) -> WeighedLine | None:
    """The fault that made the run fall back: by preference, something that was missing."""
    # A test runner prints the captured output after the assertion.
    end = complaint.index + (CONTEXT if complaint.has(LineRole.ASSERTION) else 0)
    faults = [e for e in suspects.excused + suspects.survived if e.category and e.index < end]
    missing = [e for e in faults if e.category in DISPENSABLE and not e.has(LineRole.TRANSIENT)]
    return min(missing or faults, key=lambda line: (line.is_excused, line.index), default=None)


def _clue_behind(lines: Sequence[WeighedLine], cause: WeighedLine | None) -> WeighedLine | None:
    """A line just before a failure that gives no reason, in words that suggest one."""
    if not lines or (cause and _gives_reason(lines, cause)):
        return None
    end = cause or lines[-1]
    is_bare = cause is None or cause.severity <= Severity.WRAPPER
    for line in reversed(lines[max(end.index - CONTEXT, 0) : end.index + (cause is None)]):
        if end.clock - line.clock > (0 if cause and cause.severity is Severity.FIRM else NEAR):
            break
        is_harmless = line.is_excused or line.marks.is_mild or line.has(*_NO_CLUES)
        if not is_harmless and (line.severity or is_bare) and line.hint:
            return line
    return None


def _gives_reason(lines: Sequence[WeighedLine], cause: WeighedLine) -> bool:
    if cause.ends_traceback and not cause.has(LineRole.ASSERTION):
        return True
    return cause.severity is not Severity.WRAPPER and category_of(lines, cause) is not None
