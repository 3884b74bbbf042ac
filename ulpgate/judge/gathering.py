"""Builds the judge's input from runs. The site, Compare and `ulpgate run` all come through here."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
    most_files,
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
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.schema import RUN_CASE, CaseResult
from ulpgate.verdict import Progress

COVERAGE = "coverage"
"""The suite that stands for coverage when the policy has a goal and no suite has reported any."""


class Branch(Protocol):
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
    before = baseline(base, attempts, suite.settings)
    usual_files = max(
        most_files(base.runs), before.record.usual.files if before.record.usual else 0
    )
    suite = replace(
        suite,
        head=attempts,
        base=before,
        coverage=_coverage(head, base.runs, goal),
        lacks_coverage=_lacks_coverage(head, base.runs),
        lacks_a_file=_lacks_a_file(head, usual_files),
    )
    if suite.status.progress is not Progress.DONE:
        return suite
    if suite.settings.kind == "upload" and (absent := _absent_upload(head, attempts, base)):
        return replace(suite, status=awaited(f"{absent} not uploaded", suite.is_final))
    if before.attempts and suite.coverage and not attempts:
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
        by_case(base.successor),
    )


def awaited(what: str, is_late: bool, way_out: str = advice.UPLOAD) -> Status:
    if is_late:
        return Status(Progress.GAVE_UP, f"{what} in time", way_out)
    return Status(Progress.WAITING, f"{what} yet", way_out)


def unreported_coverage(
    suites: Sequence[SuiteResults], goal: CoverageGoal, may_be_left_out: Callable[[], bool]
) -> SuiteResults | None:
    """What holds a change when the policy has a goal, and the coverage for it has not come.

    `may_be_left_out` says whether a suite that this change does not need is the one that has it.
    """
    required = [each for each in suites if each.status.progress is not Progress.NOT_REQUIRED]
    if not (goal.is_set and required):
        return None
    lacking = [each for each in required if each.lacks_coverage]
    if not lacking and (any(each.coverage for each in required) or may_be_left_out()):
        return None
    status = Status(Progress.GAVE_UP, "not written", advice.COVERAGE)
    for suite in lacking or required:
        if suite.settings.kind == "upload":
            status = awaited("not uploaded", suite.is_final, advice.COVERAGE)
        elif suite.status.progress is Progress.WAITING:
            status = suite.status
    return SuiteResults(COVERAGE, "", UploadSuite(), status)


def _lacks_coverage(head: Sequence[RunResults], base: Sequence[RunResults]) -> bool:
    def is_in_every_shard(runs: Sequence[RunResults]) -> bool:
        covered = [replace(run, results={}) for run in runs if run.coverage]
        return bool(covered) and any(
            not absent_parts([run for run in covered if run.parts == each.parts])
            for each in covered
        )

    if not any(run.coverage for run in head):
        return any(run.coverage for run in base)
    is_partial_on_base = any(run.coverage for run in base) and not is_in_every_shard(base)
    return not (is_in_every_shard(head) or is_partial_on_base)


def _lacks_a_file(head: Sequence[RunResults], usual_files: int) -> bool:
    """A program that dies, or that `a && b` never starts, leaves no file."""
    last_exits = {run.shard: run.written.exit_code for run in head if run.written and run.results}
    return most_files(head) < usual_files and any(code != 0 for code in last_exits.values())


def _absent_upload(head: Sequence[RunResults], attempts: Attempts, base: BaseRuns) -> str:
    """What a CI has yet to send. It may send a suite in shards, or as several uploads."""
    if parts := absent_parts(head):
        return parts
    if any(each.outcome.is_failure for each in attempts.get(RUN_CASE, ())):
        return ""  # No more is coming from a run that died.
    if not attempts:
        return "test results" if any(run.results for run in base.runs) else ""
    arrived = len(_distinct(run.cases for run in head))
    own = [run.cases for run in base.runs if run.parts == 1]
    # Base's own uploads may be as unfinished as head's.
    for uploads in map(_distinct, (own, base.branch.earlier_uploads() if base.branch else ())):
        absent = (cases for cases in uploads if attempts.keys().isdisjoint(cases))
        if len(uploads) > arrived > 0 and (cases := next(absent, None)):
            return f"the file with {min(cases)}"
    return ""


def _distinct(uploads: Iterable[set[str]]) -> list[set[str]]:
    """One for each file. An upload that shares a case with an earlier one is its rerun."""
    found: list[set[str]] = []
    for cases in uploads:
        if cases and all(map(cases.isdisjoint, found)):
            found.append(cases)
    return found


def _is_doubtful(attempts: Sequence[CaseResult]) -> bool:
    """Whether a case's failures can only be judged by what the branch has seen of it."""
    return any(passes(attempts) or not cause_of(each).is_telling for each in failures(attempts))


def _coverage(
    head: Sequence[RunResults], base: Sequence[RunResults], goal: CoverageGoal
) -> CoverageSummary | None:
    if (after := _merged(head)) is None:
        return None
    return coverage.compare(after, _merged(base), goal.changed_lines(), goal.policy)


def _merged(runs: Sequence[RunResults]) -> LineCoverage | None:
    shards = [run.coverage for run in runs if run.coverage]
    return LineCoverage.merge(shards) if shards else None
