"""Builds the judge's input from runs. The site, Compare and `ulpgate run` all come through here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from ulpgate.config.sections import Suite
from ulpgate.judge import awaiting, coverage_goal
from ulpgate.judge.attempts import (
    Attempts,
    RunResults,
    by_case,
    cause_of,
    failures,
    failures_rerun_in_part,
    passes,
)
from ulpgate.judge.baseline import (
    Baseline,
    BranchRecord,
    Comparability,
    FailureKey,
    MetricHistory,
    MetricKey,
    UsualRun,
)
from ulpgate.judge.coverage_goal import CoverageGoal
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.messages.results import RUN_CASE, CaseResult
from ulpgate.messages.verdict import Progress


class BranchHistory(Protocol):
    """Reads a suite's past on the target branch, up to base. Each call may be costly."""

    def gated_metrics(self) -> Mapping[MetricKey, MetricHistory]: ...

    def flaky_and_repeated(
        self, names: Collection[str]
    ) -> tuple[Collection[FailureKey], Collection[FailureKey]]: ...

    def usual_run(self) -> UsualRun | None: ...

    def earlier_uploads(self) -> Sequence[set[str]]: ...


@dataclass(frozen=True)
class BaseRuns:
    """The runs that stand for base. The fields are as in `Baseline`."""

    runs: Sequence[RunResults] = ()
    comparability: Comparability = Comparability.SAME
    caveat: str = ""
    same_cases: bool = True
    is_cached: bool = False
    branch: BranchHistory | None = None
    successor: Sequence[RunResults] = ()
    is_unmerged: bool = False
    """Whether base is unmerged. Its own runs, in `successor`, add passes that head must match."""


def gather(
    suite: SuiteResults, head: Sequence[RunResults], base: BaseRuns, goal: CoverageGoal
) -> SuiteResults:
    """Fill in a suite's results, and its status if they show that more must come."""
    attempts = by_case(head)
    before = baseline(base, attempts, suite.settings)
    usual = before.record.usual
    suite = replace(
        suite,
        head=attempts,
        base=before,
        coverage=coverage_goal.summary(head, base.runs, goal, usual),
        lacks_coverage=coverage_goal.is_lacking(head, base.runs),
        may_lack_a_file=awaiting.may_lack_a_file(head, base.runs, usual.files if usual else 0),
        earlier_stops=failures_rerun_in_part(head),
    )
    if suite.status.progress is not Progress.DONE:
        return suite
    earlier = base.branch.earlier_uploads if base.branch else list
    if suite.settings.traits.is_uploaded and (
        absent := awaiting.absent_upload(head, attempts, base.runs, earlier)
    ):
        return replace(suite, status=awaiting.awaited(f"{absent} not uploaded", suite.is_final))
    if before.attempts and suite.coverage and not attempts:
        return replace(suite, status=Status(Progress.GAVE_UP, "test results not written"))
    return suite


def baseline(base: BaseRuns, head: Attempts, settings: Suite) -> Baseline:
    """Base's results, with as much of the branch's history as judging head's will need."""
    is_reported = settings.traits.is_reported
    attempts, record = by_case(base.runs), BranchRecord()
    successor = by_case(base.successor)
    for name, own in successor.items() if base.is_unmerged else ():
        if passes(own) and not passes(attempts.get(name, ())):
            attempts[name] = own
    if branch := base.branch:
        if doubtful := [name for name, each in head.items() if _is_doubtful(each)]:
            flaky, repeated = branch.flaky_and_repeated(doubtful)
            record = replace(record, flaky=flaky, repeated=repeated)
        results = (result for each in attempts.values() for result in each)
        if is_reported and any(result.outcome.is_failure for result in results):
            record = replace(record, usual=branch.usual_run())
        metrics = (m for each in head.values() for result in each for m in result.metrics)
        if is_reported and (RUN_CASE in attempts or any(metric.gated for metric in metrics)):
            record = replace(record, metrics=branch.gated_metrics())
    return Baseline(
        attempts,
        base.comparability,
        base.caveat,
        base.same_cases,
        base.is_cached,
        record,
        successor,
    )


def _is_doubtful(attempts: Sequence[CaseResult]) -> bool:
    """Whether a failure may be flaky or an accident, which only the branch's history can tell."""
    return any(passes(attempts) or not cause_of(each).is_distinctive for each in failures(attempts))
