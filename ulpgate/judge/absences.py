"""Findings for what a finished suite should have answered, and did not."""

from collections.abc import Callable, Iterator

from ulpgate.judge import advice
from ulpgate.judge.attempts import cause_of, deciding, has_signal, is_answer, passes, standing
from ulpgate.judge.suite import SuiteResults
from ulpgate.schema import (
    BUILD,
    DURATION,
    RUN_CASE,
    Category,
    Outcome,
    Party,
    Reach,
    group_of,
)
from ulpgate.verdict import Finding, Kind, State


def absent_cases(suite: SuiteResults) -> Iterator[Finding]:
    """Deleting a unit test is an ordinary change, if the run is known to have got past it."""
    base = suite.base
    if not base.same_cases:
        return
    may_be_unreached = _unreached(suite)
    run = deciding(suite.head.get(RUN_CASE, ()))
    way_out = advice.RUN_AGAIN if run and cause_of(run).may_be_machines else advice.MEND_STOP
    expected = {*base.attempts, *(base.record.usual_cases or ())} - {BUILD, RUN_CASE}
    for name in expected - suite.head.keys():
        subject, before = suite.subject(name), standing(base.attempts.get(name, ()))
        if before and (before.outcome is Outcome.SKIPPED or cause_of(before).untested):
            continue
        if may_be_unreached(name):
            summary = "a failure may have ended the run before this case"
            hold = {"holds": State.UNDECIDED, "advice": way_out}
            yield subject.finding(Kind.MISSING, summary, signature="cut", **hold)
        elif before and (before.evidence or any(m.name != DURATION for m in before.metrics)):
            summary = "base has this case, and head did not report it"
            yield subject.finding(Kind.MISSING, summary, signature="gone")
        elif before:
            yield subject.finding(
                Kind.MISSING, "this test was removed", holds=None, signature="removed"
            )


def _unreached(suite: SuiteResults) -> Callable[[str], bool]:
    """Tells whether one of head's failures may have kept a case from running."""
    reaches = {
        (cause_of(attempts[-1]).reach, group_of(name))
        for name, attempts in suite.head.items()
        if attempts[-1].outcome.is_failure
    }
    kinds = {reach for reach, _ in reaches}
    groups = set(map(group_of, suite.head)) if Reach.LATER_GROUPS in kinds else None
    return lambda name: (
        Reach.ANY in kinds
        or (Reach.OWN_GROUP, group_of(name)) in reaches
        or (groups is not None and group_of(name) not in groups)
    )


def nothing_tested(suite: SuiteResults) -> Finding | None:
    """However alike base fails, a suite in which no case gave an answer has shown nothing."""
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
    """A pass beside a base that its runner failed to measure may hide drift, or a slowdown."""
    if suite.is_merged or suite.settings.kind == "upload":
        return
    base, is_paired = suite.base.attempts, suite.settings.kind == "performance"
    for whole in (BUILD, RUN_CASE):
        if (failure := deciding(base.get(whole, ()))) and failure.outcome.is_failure:
            cause = cause_of(failure)
            if cause.may_be_machines or (is_paired and cause.category is Category.ENVIRONMENT):
                yield suite.subject().failure(Kind.NO_SIGNAL, cause, "base could not be run: ")
            elif is_paired:
                preface = "not compared, as base does not build: "
                yield suite.subject().failure(Kind.FIXED, cause, preface)
            return
    for name, attempts in suite.head.items():
        before = base.get(name)
        if before and passes(attempts) and not any(map(has_signal, before)):
            cause = cause_of(before[-1])
            if is_paired or cause.party is Party.RUNNER:
                yield suite.subject(name).failure(Kind.NO_SIGNAL, cause, "base could not be run: ")
