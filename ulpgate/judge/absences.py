"""Findings for what a finished suite should have answered, and did not."""

from collections.abc import Callable, Collection, Iterator, Sequence

from ulpgate.judge import advice
from ulpgate.judge.attempts import (
    base_attempt,
    cause_of,
    failures,
    has_signal,
    head_attempt,
    is_answer,
    passes,
)
from ulpgate.judge.baseline import is_conclusive
from ulpgate.judge.subject import Subject
from ulpgate.judge.suite import SuiteResults
from ulpgate.messages.results import (
    BUILD,
    DURATION,
    ONE_PROCESS,
    RUN_CASE,
    SUMMARY,
    CaseResult,
    Category,
    Cause,
    Outcome,
    Party,
    Reach,
    group_of,
)
from ulpgate.messages.verdict import Finding, Kind, State
from ulpgate.wording import listing

MAX_REMOVED = 100
"""More removed tests than this are one finding. A suite may rename all its cases at every run."""


def absent_cases(suite: SuiteResults) -> Iterator[Finding]:
    """A finding for each case that base or the target branch ran, and head did not.

    A deleted test and one that was never reached are both just absent. Deleting a unit test is an
    ordinary change, so it passes, but only if no failure can have stopped the run before it. A
    benchmark or a model that is gone blocks, since its numbers can no longer be compared.
    """
    base = suite.base
    if not base.same_cases:
        return
    may_be_unreached = _unreached(suite)
    run = head_attempt(suite.head.get(RUN_CASE, ()))
    way_out = advice.RUN_AGAIN if run and cause_of(run).may_be_machine_fault else advice.MEND_STOP
    skipped = {name for name, each in suite.head.items() if _is_skipped(each)}
    is_now_skipped = _matcher_for_skipped(skipped - base.attempts.keys())
    measured = {name for name, _, _ in base.record.metrics}

    removed = []
    expected = {*base.attempts, *base.record.usual_cases} - {BUILD, RUN_CASE}
    if suite.settings.traits.has_families and not any(map(passes, suite.head.values())):
        expected -= {SUMMARY, ONE_PROCESS}  # These are reported only once a graph has passed.
    for name in expected - (suite.head.keys() - skipped):
        subject, before = suite.subject(name), base_attempt(base.attempts.get(name, ()))
        was_skipped = bool(before and before.outcome is Outcome.SKIPPED)
        if (name in skipped and not was_skipped) or (before and cause_of(before).untested):
            continue  # The first is its case's own finding. The second was never a test.
        if was_skipped and name not in base.record.usual_cases:
            continue
        if may_be_unreached(name):
            summary = "the run may have ended before this case"
            hold = {"holds": State.UNDECIDED, "advice": way_out}
            yield subject.finding(Kind.MISSING, summary, signature="cut", **hold)
        elif was_skipped:
            continue
        elif is_now_skipped(name):
            summary = "ran on base, and is now skipped under another name"
            yield subject.finding(Kind.MISSING, summary, signature="skipped whole")
        elif _is_a_measurement(before) if before else name in measured:
            summary = "base has this case, and head did not report it"
            yield subject.finding(Kind.MISSING, summary, signature="gone")
        elif before:
            removed.append(name)
    yield from _removed(suite, sorted(removed))


def _removed(suite: SuiteResults, names: Sequence[str]) -> Iterator[Finding]:
    if len(names) > MAX_REMOVED:
        summary = f"{len(names):,} tests were removed: {listing(names)}"
        yield suite.subject().finding(Kind.MISSING, summary, holds=None, size=len(names))
        return
    for subject in map(suite.subject, names):
        summary = "this test was removed"
        yield subject.finding(Kind.MISSING, summary, holds=None, signature="removed")


def _is_skipped(attempts: Sequence[CaseResult]) -> bool:
    return all(each.outcome is Outcome.SKIPPED for each in attempts)


def _is_a_measurement(result: CaseResult) -> bool:
    return bool(result.evidence) or any(metric.name != DURATION for metric in result.metrics)


def _matcher_for_skipped(names: Collection[str]) -> Callable[[str], bool]:
    """Tells whether a case lies in one of these files or functions.

    pytest reports a module that `importorskip` passes over, or a test with no parameters left, as
    one skipped case in place of all that it had. A module's name then has the suite's before it.
    GoogleTest's way to skip a test is to rename it.
    """
    stems = {name.partition("[")[0] for name in names}
    stems |= {stem.removeprefix("pytest.") for stem in stems}
    prefixes = tuple(stem + mark for stem in stems for mark in ".[/")
    disabled = {name.replace("DISABLED_", "") for name in names}
    return lambda name: name.startswith(prefixes) or name in disabled


def _unreached(suite: SuiteResults) -> Callable[[str], bool]:
    """Tells whether one of head's failures may have kept a case from running."""
    reaches = {
        (cause_of(attempts[-1]).reach, group_of(name))
        for name, attempts in suite.head.items()
        if attempts[-1].outcome.is_failure
    }
    reaches |= {(reach, group_of(name)) for name, reach in suite.earlier_stops}
    kinds = {reach for reach, _ in reaches}
    groups = None
    if Reach.LATER_GROUPS in kinds or suite.may_lack_a_file:
        groups = {group_of(name) for name, each in suite.head.items() if not _is_skipped(each)}
    return lambda name: (
        Reach.ANY in kinds
        or (Reach.OWN_GROUP, group_of(name)) in reaches
        or (groups is not None and group_of(name) not in groups)
        or (suite.may_lack_a_file and not group_of(name))
    )


def nothing_tested(suite: SuiteResults) -> Finding | None:
    """A finding if no case ran to a right or wrong answer, even though base fails alike."""
    results = [(name, each) for name, attempts in suite.head.items() for each in attempts]
    if any(is_answer(*each) for each in results) or (suite.coverage and not results):
        return None
    failed = [each for _, each in results if each.outcome.is_failure]
    if failed and not any(map(has_signal, failed)):
        return None  # Each case says why it has no signal.
    failure = next(iter(failed), None)
    why = cause_of(failure).summary if failure else "not one case ran"
    return suite.subject().finding(
        Kind.NO_SIGNAL,
        f"nothing was tested: {why}",
        signature="nothing ran",
        advice=advice.MEND_TESTS,
    )


def unmeasured_base(suite: SuiteResults) -> Iterator[Finding]:
    """A finding for each passing case of head whose numbers have nothing to be compared with.

    If base failed by accident, head's larger error or slowdown would pass unseen. So base is run
    again first.
    """
    if suite.is_merged or suite.settings.traits.is_uploaded:
        return
    base, is_paired = suite.base.attempts, suite.settings.traits.is_paired
    measured = {
        name for name, each in suite.head.items() if any(map(_is_a_measurement, passes(each)))
    }
    of_whole_run = (head_attempt(base.get(name, ())) for name in (BUILD, RUN_CASE))
    if failure := next((each for each in of_whole_run if each and each.outcome.is_failure), None):
        cause, subject = cause_of(failure), suite.subject()
        if cause.party is Party.RUNNER or (is_paired and cause.category is Category.ENVIRONMENT):
            yield subject.failure(Kind.NO_SIGNAL, cause, "base could not be run: ")
        elif measured and not suite.is_final:
            yield _wait_for_base(subject, cause)
        elif is_paired:
            yield subject.failure(Kind.FIXED, cause, "not compared, as base does not build: ")
        return
    for name, attempts in suite.head.items():
        before = base.get(name)
        if not (before and passes(attempts)) or passes(before):
            continue
        cause, subject = cause_of(before[-1]), suite.subject(name)
        if not any(map(has_signal, before)):
            if is_paired or cause.party is Party.RUNNER:
                yield subject.failure(Kind.NO_SIGNAL, cause, "base could not be run: ")
        elif name in measured and not (suite.is_final or is_conclusive(failures(before))):
            yield _wait_for_base(subject, cause)


def _wait_for_base(subject: Subject, cause: Cause) -> Finding:
    wait = {"holds": State.PENDING, "advice": advice.RUN_BASE_AGAIN}
    return subject.failure(
        Kind.NO_SIGNAL, cause, "base failed once, and was not measured: ", **wait
    )
