"""The one pure function that turns results into a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ulpgate.config.sections import FILE_NAME, ReportedSuite, TimedSuite
from ulpgate.judge import absences, advice, benchmarks, findings, reason
from ulpgate.judge.attempts import head_attempt
from ulpgate.judge.baseline import Comparability
from ulpgate.judge.subject import Subject
from ulpgate.judge.suite import SuiteResults
from ulpgate.messages.results import BUILD, Cause, Outcome, family_of
from ulpgate.messages.verdict import Finding, Kind, Progress, State, SuiteSummary, Verdict

WAIVED_GROWTH = 1.25
MAX_ADVICE = 4
RUNS_OF_A_JOB = 2
"""A suite that ulpgate runs itself is run once more if that would end a doubt."""


@dataclass(frozen=True)
class ExemptionTerms:
    """A waiver of one finding, or, with no `finding`, the quarantine of a case."""

    case: str
    label: str
    finding: Finding | None = None
    ends_waits: bool = False
    """Whether it also lifts a wait for an upload, before the deadline has made that a finding."""

    def covers(self, finding: Finding) -> bool:
        if (waived := self.finding) is None:
            return True
        same_cause = all(
            getattr(waived, key) == getattr(finding, key)
            for key in ("target", "kind", "signature", "category")
        )
        has_grown = any(
            now is not None and was is not None and abs(now) > WAIVED_GROWTH * abs(was)
            for now, was in ((finding.size, waived.size), (finding.gap, waived.gap))
        )
        has_spread = bool(waived.parts) and not set(waived.parts).issuperset(finding.parts)
        return same_cause and not (has_grown or has_spread)


def judge(
    suites: Sequence[SuiteResults],
    exemptions: Sequence[ExemptionTerms] = (),
    config_problems: Sequence[Cause] = (),
) -> Verdict:
    found = [_exempt(_config_finding(problem), exemptions) for problem in config_problems]
    ending_waits = [each for each in exemptions if each.ends_waits]
    summaries = []
    for suite in suites:
        own = [_with_context(finding, suite, suites, exemptions) for finding in _findings(suite)]
        summary = _summary(suite, own)
        if (wait := _waivable_wait(summary)) and (lifted := _exempt(wait, ending_waits)).excuse:
            own.append(lifted)
            summary = _summary(suite, own, is_wait_waived=True)
        found += own
        summaries.append(summary)

    found.sort(key=lambda each: (each.rank, each.case))
    state = _first([each.holds for each in found] + [each.state for each in summaries])
    tests_repository = any(
        each.tests_repository for each in suites if each.status.progress is Progress.DONE
    )
    uploads = [each for each in suites if each.settings.traits.is_uploaded]
    return Verdict(
        state=state,
        reason=reason.explain(state, found, summaries, tests_repository),
        advice=_advice(found, summaries) if state in (State.PENDING, State.UNDECIDED) else (),
        findings=tuple(found),
        suites=tuple(summaries),
        rerun=tuple(sorted({suite for suite, _ in second_runs(found, uploads)})),
    )


def second_runs(found: Sequence[Finding], suites: Sequence[SuiteResults]) -> set[tuple[str, str]]:
    """The (suite, target) pairs where a rerun would settle a pending or suspect finding."""
    wanted = set()
    by_place = {(each.suite, each.target): each for each in suites}
    for finding in found:
        suite = by_place.get((finding.suite, finding.target))
        if suite is None or suite.base.comparability is Comparability.APPROXIMATE:
            continue
        is_suspect = finding.kind is Kind.SUSPECT and suite.settings.traits.is_reported
        is_doubt = is_suspect or finding.holds is State.PENDING
        # Beside a stand-in, all but an unconfirmed loss waits for base, and not for head.
        if is_doubt and (not suite.base.is_stand_in or (is_suspect and not finding.holds)):
            wanted.add((finding.suite, finding.target))
    return wanted


def waivable_waits(verdict: Verdict) -> list[Finding]:
    """Each wait for an upload as the finding that it will become, so that it can be waived now."""
    return [*filter(None, map(_waivable_wait, verdict.suites))]


def _waivable_wait(suite: SuiteSummary) -> Finding | None:
    is_awaited = suite.progress is Progress.WAITING and suite.state is not State.PASSED
    if not (is_awaited and suite.advice in (advice.UPLOAD, advice.COVERAGE)):
        return None
    return _unanswered(Subject(suite.suite, suite.target), suite.note, suite.advice)


def _unanswered(subject: Subject, note: str, way_out: str, own_signature: str = "") -> Finding:
    """A suite that never answered. The signature says why, so a waiver covers only that."""
    what, is_upload, _ = note.partition(" not uploaded")
    signature = own_signature or (f"{what} absent" if is_upload else "gave up")
    if way_out == advice.START_RUNNER:
        signature = "no runner"
    return subject.finding(
        Kind.NO_SIGNAL, note, signature=signature, advice=way_out or advice.OTHERWISE
    )


def _config_finding(problem: Cause) -> Finding:
    subject = Subject(FILE_NAME, "")
    if problem.untested:
        return subject.failure(Kind.NO_SIGNAL, problem, advice=advice.AS_IT_SAYS)
    return subject.failure(Kind.BROKEN if problem.party.is_the_change else Kind.NO_SIGNAL, problem)


def _first(states: Sequence[State | None]) -> State:
    return min(filter(None, states), key=lambda state: state.rank, default=State.PASSED)


def _findings(suite: SuiteResults) -> list[Finding]:
    status = suite.status
    if status.progress is Progress.NOT_REQUIRED:
        return []
    found = list(_of_results(suite))
    found += _of_earlier_results(suite, found)
    if any(each.name == BUILD and each.holds for each in found):
        return found  # It explains all that is absent.
    if status.progress is Progress.GAVE_UP:
        found.append(_unanswered(suite.subject(), status.note, status.advice, status.signature))
    elif status.progress is Progress.DONE:
        is_explained = any(each.blocking or each.advice == advice.RUN_AGAIN for each in found)
        if not is_explained and (nothing := absences.nothing_tested(suite)):
            # The one finding about the suite says all that those about its cases would.
            return [nothing, *(each for each in found if each.kind is not Kind.NO_SIGNAL)]
        found += [*absences.absent_cases(suite), *absences.unmeasured_base(suite)]
        found += _of_coverage(suite)
    return found


def _of_results(suite: SuiteResults) -> Iterator[Finding]:
    for name in suite.head:
        yield from findings.of_case(suite, name)
    if isinstance(suite.settings, ReportedSuite):
        yield from benchmarks.of_metrics(suite, suite.settings)
    elif isinstance(suite.settings, TimedSuite):
        yield from benchmarks.of_own_metrics(suite, suite.settings)


def _of_earlier_results(suite: SuiteResults, latest: Sequence[Finding]) -> Iterator[Finding]:
    """Findings from attempts on other hardware, which a rerun on this one does not clear."""
    listed = {each.name for each in latest}
    told = {each.name for each in latest if each.blocking}
    for head, base in suite.elsewhere:
        for finding in _of_results(replace(suite, head=head, base=base)):
            is_lasting = finding.holds and finding.kind is not Kind.NO_SIGNAL
            is_news = finding.kind is Kind.EXISTING and finding.name not in listed
            if (is_lasting or is_news) and finding.name not in (*told, BUILD):
                (told if is_lasting else listed).add(finding.name)
                yield finding


def _of_coverage(suite: SuiteResults) -> Iterator[Finding]:
    if suite.coverage and suite.coverage.shortfall:
        yield suite.subject().finding(
            Kind.UNCOVERED, suite.coverage.shortfall, size=suite.coverage.gap
        )
    elif suite.coverage and suite.coverage.unknown and not suite.is_merged:
        yield suite.subject().finding(
            Kind.NO_SIGNAL,
            suite.coverage.unknown,
            signature="coverage unknown",
            advice=advice.UNCHECKED_COVERAGE,
        )


def _with_context(
    finding: Finding,
    suite: SuiteResults,
    everywhere: Sequence[SuiteResults],
    exemptions: Sequence[ExemptionTerms],
) -> Finding:
    if suite.settings.traits.has_families and "." in finding.name:
        finding = finding.model_copy(update={"family": family_of(finding.name)})
    if finding.category and finding.kind in (Kind.BROKEN, Kind.WORSE, Kind.EXISTING):
        elsewhere = (
            head_attempt(other.head.get(finding.name, ()))
            for other in everywhere
            if other.suite == suite.suite and other is not suite
        )
        if any(result and result.outcome is Outcome.PASSED for result in elsewhere):
            finding = finding.model_copy(update={"hardware_specific": True})
    if finding.holds is State.PENDING and suite.is_final:
        finding = finding.model_copy(update={"holds": State.UNDECIDED})
    if finding.holds and suite.settings.advisory:
        return finding.model_copy(update={"holds": None, "excuse": "the suite is advisory"})
    return _exempt(finding, exemptions)


def _exempt(finding: Finding, exemptions: Sequence[ExemptionTerms]) -> Finding:
    for exemption in exemptions if finding.holds else ():
        if exemption.case == finding.case and exemption.covers(finding):
            return finding.model_copy(update={"holds": None, "excuse": exemption.label})
    return finding


def _summary(
    suite: SuiteResults, found: Sequence[Finding], is_wait_waived: bool = False
) -> SuiteSummary:
    outcomes = Counter(
        each.outcome for each in filter(None, map(head_attempt, suite.head.values()))
    )
    progress = Progress.GAVE_UP if is_wait_waived else suite.status.progress
    is_awaited = progress is Progress.WAITING and not suite.settings.advisory
    return SuiteSummary(
        suite=suite.suite,
        target=suite.target,
        kind=suite.settings.kind,
        progress=progress,
        note=suite.status.note,
        advice=suite.status.advice,
        baseline=suite.base.caveat,
        advisory=suite.settings.advisory,
        state=_first([State.PENDING if is_awaited else None, *(each.holds for each in found)]),
        passed=outcomes[Outcome.PASSED],
        failed=outcomes[Outcome.FAILED] + outcomes[Outcome.ERROR],
        skipped=outcomes[Outcome.SKIPPED],
        coverage=suite.coverage,
    )


def _advice(found: Sequence[Finding], suites: Sequence[SuiteSummary]) -> tuple[str, ...]:
    awaited = [each for each in suites if each.progress is Progress.WAITING and not each.advisory]
    holds: list[Finding | SuiteSummary] = [*(each for each in found if each.holds), *awaited]
    by_advice: dict[str, dict[str, None]] = {}
    for each in holds:
        if each.advice:
            by_advice.setdefault(each.advice, {})[each.suite] = None
    return tuple(reason.advise(way_out, list(names)) for way_out, names in by_advice.items())[
        :MAX_ADVICE
    ]
