"""What one case's attempts on head mean beside base."""

from collections.abc import Iterable, Iterator, Sequence

from ulpgate import wording
from ulpgate.config.sections import InspectingSuite
from ulpgate.judge import advice, kernels, quality
from ulpgate.judge.attempts import (
    base_attempt,
    cause_of,
    evidence_of,
    failures,
    has_signal,
    head_pass,
    passes,
)
from ulpgate.judge.baseline import Excuse, drift
from ulpgate.judge.subject import Subject
from ulpgate.judge.suite import SuiteResults
from ulpgate.messages.evidence import Comparison
from ulpgate.messages.results import (
    BUDGET_USED,
    BUILD,
    FILE_SIZE,
    FIRST_TOKEN,
    PER_TOKEN,
    RUN_CASE,
    CaseResult,
    Outcome,
)
from ulpgate.messages.verdict import Delta, Finding, Kind, State
from ulpgate.stats.history import GROSS

SHOWN_GROWTH, SHOWN_BYTES = 1.5, 10_000
_OTHER_PHASE = {PER_TOKEN: (FIRST_TOKEN, "prefill is"), FIRST_TOKEN: (PER_TOKEN, "the steps are")}


def of_case(suite: SuiteResults, name: str) -> Iterator[Finding]:
    attempts = suite.head[name]
    if _are_plain_passes(attempts, suite.base.attempts.get(name, ())):
        return
    subject = suite.subject(name)
    if failed := failures(attempts):
        found = [_failed(suite, name, each) for each in reversed(failed)]
        found.sort(key=lambda finding: (finding.rank, -(finding.size or 0)))
        # Each cause that holds is told, since a waiver lifts only its own.
        by_cause = {(f.signature, f.category): f for f in reversed(found) if f.holds}
        yield from by_cause.values() or found[:1]
        if by_cause:
            return
    base = base_attempt(suite.base.attempts.get(name, ()))
    if any(each and each.evidence for each in (base, *attempts)):
        yield from _of_scores(subject, attempts, base)
        yield from _of_size(suite, subject, attempts[-1], base)
    if base and suite.settings.traits.counts_kernels:
        yield from kernels.of_case(subject, attempts, base)
    if passes(attempts):
        yield from _passed(subject, attempts, base)
    elif not failed and not has_signal(attempts[-1]):
        yield subject.failure(Kind.NO_SIGNAL, cause_of(attempts[-1]))
    elif not failed and _ran_before(suite, name):
        why = f": {attempts[-1].cause.summary}" if attempts[-1].cause else ""
        family = cause_of(attempts[-1]).signature if suite.settings.traits.has_families else ""
        yield subject.finding(
            Kind.MISSING, f"ran on base, and is now skipped{why}", signature=family
        )


def _are_plain_passes(head: Sequence[CaseResult], base: Sequence[CaseResult]) -> bool:
    """Whether no rule below has anything to read, as for nearly every case of a large suite."""
    for each in (*head, *base):
        if each.outcome is not Outcome.PASSED or each.evidence:
            return False
    return not (base and base[-1].metrics and _lost_metrics(head, base[-1]))


def _of_scores(
    subject: Subject, attempts: Sequence[CaseResult], base: CaseResult | None
) -> Iterable[Finding]:
    """A loss in any attempt stands, since a score is no timing that noise could excuse."""
    answered = (a for a in attempts if a.outcome is Outcome.PASSED or evidence_of(a).scores)
    found = (each for head in answered for each in quality.of_scores(subject, head, base))
    return {(each.kind, each.signature): each for each in found}.values()


def _of_size(
    suite: SuiteResults, subject: Subject, head: CaseResult, base: CaseResult | None
) -> Iterator[Finding]:
    """A model's files have grown: much, which is shown, or past `max_growth`, which blocks."""
    was, now = base and base.metric(FILE_SIZE), head.metric(FILE_SIZE)
    if not (was and now and isinstance(suite.settings, InspectingSuite)):
        return
    growth, limit = now.value / was.value, suite.settings.max_growth
    is_past_limit = limit is not None and growth > limit
    if is_past_limit or (growth >= SHOWN_GROWTH and now.value - was.value >= SHOWN_BYTES):
        before, after = (wording.quantity(each.value, "B") for each in (was, now))
        yield subject.finding(
            Kind.WORSE,
            f"its files have grown {wording.number(growth)} times, from {before} to {after}",
            holds=State.BLOCKED if is_past_limit else None,
            signature=FILE_SIZE,
            per_case=True,
            size=growth,
            change=Delta(metric=FILE_SIZE, unit="B", base=was.value, head=now.value),
        )


def _ran_before(suite: SuiteResults, name: str) -> bool:
    if base := base_attempt(suite.base.attempts.get(name, ())):
        return base.outcome is not Outcome.SKIPPED
    return name in suite.base.record.usual_cases or bool(passes(suite.base.successor.get(name, ())))


def _failed(suite: SuiteResults, name: str, failure: CaseResult) -> Finding:
    subject, attempts, cause = suite.subject(name), suite.head[name], cause_of(failure)
    also_passed = bool(passes(attempts))
    if also_passed and suite.base.is_flaky(name, cause):
        return subject.failure(Kind.FLAKY, cause, "passed on another try; ")

    excuse, growth = suite.base.excuse(name, failure)
    change = _budget_change(failure, base_attempt(suite.base.attempts.get(name, ())))
    is_new = excuse in (Excuse.PASSES_ON_BASE, Excuse.NOT_RUN_ON_BASE, Excuse.OTHER_CAUSE)
    if is_new and cause.transient and len(failures(attempts)) == 1:
        return subject.failure(Kind.NO_SIGNAL, cause, "perhaps the machine's fault: ")
    is_upload = suite.settings.traits.is_uploaded
    match excuse:
        case Excuse.UNTESTED:
            preface = "base does not build either: " if name == BUILD else "on base too: "
            return subject.failure(Kind.NO_SIGNAL, cause, preface, advice=advice.MEND_TESTS)
        case _ if name == BUILD:
            return subject.failure(Kind.BROKEN, cause, "does not build: ")
        # A built-in suite has the same cases on both sides, so a base that lacks one is stale.
        case Excuse.NOT_RUN_ON_BASE if _is_cached_base_incomplete(suite, name):
            wait = {"holds": State.PENDING, "advice": advice.RUN_AGAIN}
            return subject.failure(Kind.NO_SIGNAL, cause, "base has yet to run it: ", **wait)
        case Excuse.PASSES_ON_BASE | Excuse.NOT_RUN_ON_BASE:
            preface = "passed on another try, but is not flaky on main; " if also_passed else ""
            return subject.failure(Kind.BROKEN, cause, preface, change=change)
        case Excuse.OTHER_CAUSE:
            return subject.failure(Kind.WORSE, cause, "fails on base for another reason; now: ")
        case Excuse.LARGER:
            return subject.failure(Kind.WORSE, cause, f"{growth}: ", change=change)
        case Excuse.NOT_THE_BASE:
            wait = {"holds": State.PENDING, "advice": advice.RUN_BASE}
            preface = "an earlier commit fails alike, but base is not known to: "
            return subject.failure(Kind.NO_SIGNAL, cause, preface, **wait)
        case Excuse.UNCONFIRMED if not suite.is_merged:
            holds = State.UNDECIDED if is_upload else State.PENDING
            wait = {"holds": holds, "advice": advice.RUN_BASE_AGAIN}
            preface = "base failed too, but only once and with no telling cause: "
            return subject.failure(Kind.NO_SIGNAL, cause, preface, **wait)
    preface = "" if cause.signature else "no telling cause on either side: "
    return subject.failure(Kind.EXISTING, cause, preface, change=change)


def _is_cached_base_incomplete(suite: SuiteResults, name: str) -> bool:
    return suite.base.is_cached and not suite.settings.traits.is_reported and name != RUN_CASE


def _budget_change(head: CaseResult, base: CaseResult | None) -> Delta | None:
    if (after := head.metric(BUDGET_USED)) is None:
        return None
    before = base.metric(BUDGET_USED) if base else None
    return Delta(metric=BUDGET_USED, head=after.value, base=before.value if before else None)


def _passed(
    subject: Subject, attempts: Sequence[CaseResult], base: CaseResult | None
) -> Iterator[Finding]:
    if base and _hides_placement(attempts, base):
        summary = "the runtime told that it ran on its device on base, and no longer does"
        yield subject.finding(Kind.MISSING, summary, signature="placement gone")
    if base and base.outcome.is_failure:
        if not failures(attempts):
            yield _fixed(subject, head_pass(attempts) or attempts[-1], base)
        return
    if base and (lost := _lost_metrics(attempts, base)):
        summary = f"base has its {wording.listing(lost)}, and head did not report that"
        yield subject.finding(Kind.MISSING, summary, signature="metric gone")
    if base and (head := head_pass(attempts)) and head.evidence:
        yield from _degraded(subject, passes(attempts), base)
        for comparison in head.evidence.comparisons:
            yield from _paired(subject, head, comparison)


def _fixed(subject: Subject, head: CaseResult, base: CaseResult) -> Finding:
    """Head may only have come to share a fault with the reference, which base did not have."""
    was_wrong = not all(output.passed for output in evidence_of(base).outputs)
    if was_wrong and evidence_of(head).is_self_check:
        preface = "now agrees with a reference of its own make, which may be wrong; on base: "
        return subject.failure(Kind.NO_SIGNAL, cause_of(base), preface, advice=advice.STORE_ANSWERS)
    return subject.failure(Kind.FIXED, cause_of(base), "passes now; on base: ")


def _lost_metrics(attempts: Sequence[CaseResult], base: CaseResult) -> list[str]:
    reported = {(metric.name, metric.unit) for each in passes(attempts) for metric in each.metrics}
    return [m.name for m in base.metrics if m.gated and (m.name, m.unit) not in reported]


def _hides_placement(attempts: Sequence[CaseResult], base: CaseResult) -> bool:
    """Without a placement, nobody could tell that head has fallen back to the CPU."""
    used_device = any(not place.lower().startswith("cpu") for place in evidence_of(base).placement)
    told = (any(evidence_of(each).placement.values()) for each in passes(attempts))
    return used_device and not all(told)


def _degraded(
    subject: Subject, passed: Sequence[CaseResult], base: CaseResult
) -> Iterator[Finding]:
    """Findings for a case that passes, but has a larger error in any attempt."""
    if head := next((each for each in reversed(passed) if drift(each, base)), None):
        yield subject.finding(
            Kind.WORSE,
            f"within tolerance, but its error is {drift(head, base)} base's",
            signature="drift",
            per_case=True,
            size=max(output.budget_used for output in evidence_of(head).outputs),
            change=_budget_change(head, base),
        )


def _paired(subject: Subject, head: CaseResult, comparison: Comparison) -> Iterator[Finding]:
    if comparison.doubt:
        about = {"signature": f"{comparison.metric} in doubt", "advice": advice.AS_IT_SAYS}
        yield subject.finding(Kind.NO_SIGNAL, comparison.doubt, **about)
    if comparison.confirmed:
        kind = Kind.SLOWER
    elif comparison.suspect:
        kind = Kind.SUSPECT
    elif comparison.improved:
        kind = Kind.FASTER
    else:
        return
    metric = head.metric(comparison.metric)
    change = wording.change(comparison.ratio - 1)
    summary = f"{comparison.metric.replace('_', ' ')} {change} ({_interval(comparison)})"
    waits = kind is Kind.SUSPECT and comparison.low > GROSS
    yield subject.finding(
        kind,
        summary + _other_phase(comparison, evidence_of(head).comparisons),
        signature=comparison.metric,
        size=comparison.ratio - 1,
        change=Delta(
            metric=comparison.metric,
            unit=metric.unit if metric else "",
            base=comparison.base,
            head=comparison.head,
        ),
        **({"holds": State.PENDING, "advice": advice.SECOND_RUN} if waits else {}),
    )


def _interval(comparison: Comparison) -> str:
    ends = (wording.change(it - 1) for it in (comparison.low, comparison.high))
    return f"between {' and '.join(ends)}"


def _other_phase(moved: Comparison, every: Sequence[Comparison]) -> str:
    """Words for a decoder's prefill if only its steps moved, and the other way round."""
    metric, words = _OTHER_PHASE.get(moved.metric, ("", ""))
    other = next((each for each in every if each.metric == metric), None)
    if not other or other.confirmed or other.suspect or other.improved:
        return ""
    if other.low <= moved.ratio <= other.high:
        return f"; {words} too noisy to tell"
    return f"; {words} unchanged ({_interval(other)})"
