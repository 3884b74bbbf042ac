"""Builds the judge's input from runs. The site, Compare and `ulpgate run` all come through here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from ulpgate.analysis import coverage
from ulpgate.analysis.coverage import CoverageSummary, LineCoverage
from ulpgate.config import Coverage, ReportedSuite, Suite, UploadSuite
from ulpgate.judge import advice
from ulpgate.judge.attempts import (
    Attempts,
    RunResults,
    absent_parts,
    by_case,
    cause_of,
    failures,
    passes,
)
from ulpgate.judge.baseline import (
    Baseline,
    BranchRecord,
    Comparability,
    FailureKey,
    MetricHistory,
    MetricKey,
)
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.schema import CaseResult, Reach
from ulpgate.verdict import Progress

COVERAGE = "coverage"
"""The suite that stands for coverage when the policy has a goal and no suite has reported any."""


class Branch(Protocol):
    """Reads a suite's past on the target branch, up to base. Each call may be costly."""

    def gated_metrics(self) -> Mapping[MetricKey, MetricHistory]: ...

    def flaky_and_repeated(
        self, names: Collection[str]
    ) -> tuple[Collection[FailureKey], Collection[FailureKey]]: ...

    def usual_cases(self) -> Collection[str] | None: ...


@dataclass(frozen=True)
class BaseRuns:
    """The runs that stand for base. The fields are as in `Baseline`."""

    runs: Sequence[RunResults] = ()
    comparability: Comparability = Comparability.SAME
    caveat: str = ""
    same_cases: bool = True
    is_cached: bool = False
    branch: Branch | None = None
    successor: Sequence[RunResults] = ()


@dataclass(frozen=True)
class CoverageGoal:
    policy: Coverage = field(default_factory=Coverage)
    changed_lines: Callable[[], Mapping[str, Collection[int]] | None] = lambda: None

    @property
    def is_set(self) -> bool:
        return self.policy.target is not None or self.policy.patch is not None


def gather(
    suite: SuiteResults, head: Sequence[RunResults], base: BaseRuns, goal: CoverageGoal
) -> SuiteResults:
    """Fill in a suite's results, and its status if they show that more must come."""
    attempts = by_case(head)
    suite = replace(
        suite,
        head=attempts,
        base=baseline(base, attempts, suite.settings),
        coverage=_coverage(head, base.runs, goal),
    )
    if suite.status.progress is not Progress.DONE:
        return suite
    if suite.settings.kind == "upload" and (absent := _absent_upload(head, base.runs)):
        return replace(suite, status=awaited(f"{absent}not uploaded", suite.is_final))
    if goal.is_set and not suite.coverage and any(run.coverage for run in base.runs):
        return replace(suite, status=_without_coverage(suite.settings.kind == "upload", suite))
    if suite.base.attempts and suite.coverage and not attempts:
        return replace(suite, status=Status(Progress.GAVE_UP, "test results not written"))
    return suite


def baseline(base: BaseRuns, head: Attempts, settings: Suite) -> Baseline:
    """The branch is asked only what these results make necessary."""
    is_reported = isinstance(settings, ReportedSuite)
    attempts, record = by_case(base.runs), BranchRecord()
    if branch := base.branch:
        if doubtful := [name for name, each in head.items() if _is_doubtful(each)]:
            flaky, repeated = branch.flaky_and_repeated(doubtful)
            record = replace(record, flaky=flaky, repeated=repeated)
        results = (result for each in attempts.values() for result in each)
        if is_reported and any(map(_may_stop_the_run, results)):
            record = replace(record, usual_cases=branch.usual_cases())
        metrics = (m for each in head.values() for result in each for m in result.metrics)
        if is_reported and any(metric.gated for metric in metrics):
            record = replace(record, metrics=branch.gated_metrics())
    return Baseline(
        attempts,
        base.comparability,
        base.caveat,
        base.same_cases,
        base.is_cached,
        record,
        by_case(base.successor),
    )


def awaited(what: str, is_late: bool, way_out: str = advice.UPLOAD) -> Status:
    if is_late:
        return Status(Progress.GAVE_UP, f"{what} in time", way_out)
    return Status(Progress.WAITING, f"{what} yet", way_out)


def unreported_coverage(suites: Sequence[SuiteResults], goal: CoverageGoal) -> SuiteResults | None:
    """What holds a change when the policy has a goal, and no suite has any coverage."""
    required = [each for each in suites if each.status.progress is not Progress.NOT_REQUIRED]
    is_open = any(each.coverage or each.status.progress is not Progress.DONE for each in required)
    if is_open or not (goal.is_set and required):
        return None
    uploads = [each for each in required if each.settings.kind == "upload"]
    status = _without_coverage(bool(uploads), (uploads or required)[0])
    return SuiteResults(COVERAGE, "", UploadSuite(), status)


def _without_coverage(is_upload: bool, suite: SuiteResults) -> Status:
    if is_upload:
        return awaited("coverage not uploaded", suite.is_final, advice.COVERAGE)
    return Status(Progress.GAVE_UP, "coverage not written", advice.COVERAGE)


def _absent_upload(head: Sequence[RunResults], base: Sequence[RunResults]) -> str:
    """What a CI has yet to send, with a space after it. It may send a suite in several files."""
    if parts := absent_parts(head):
        return f"{parts} "
    if any(run.failure for run in head):
        return ""  # No more is coming from a run that died.
    if not any(run.results for run in head):
        return "test results " if any(run.results for run in base) else ""
    files = [run.cases for run in base if run.parts == 1 and run.cases]
    if len(files) > 1:
        reported = set[str]().union(*(run.results for run in head))
        if absent := next((cases for cases in files if cases.isdisjoint(reported)), None):
            return f"the file with {min(absent)} "
    return ""


def _is_doubtful(attempts: Sequence[CaseResult]) -> bool:
    """Whether a case's failures can only be judged by what the branch has seen of it."""
    return any(passes(attempts) or not cause_of(each).is_telling for each in failures(attempts))


def _may_stop_the_run(result: CaseResult) -> bool:
    return result.outcome.is_failure and cause_of(result).reach is not Reach.NONE


def _coverage(
    head: Sequence[RunResults], base: Sequence[RunResults], goal: CoverageGoal
) -> CoverageSummary | None:
    if (after := _merged(head)) is None:
        return None
    return coverage.compare(after, _merged(base), goal.changed_lines(), goal.policy)


def _merged(runs: Sequence[RunResults]) -> LineCoverage | None:
    shards = [run.coverage for run in runs if run.coverage]
    return LineCoverage.merge(shards) if shards else None
