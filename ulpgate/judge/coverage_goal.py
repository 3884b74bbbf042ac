"""Sets head's coverage beside the policy's goal, and waits for coverage that has not come."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ulpgate.config.sections import Coverage, UploadSuite
from ulpgate.judge import advice
from ulpgate.judge.attempts import (
    RunResults,
    absent_parts,
    cause_of,
)
from ulpgate.judge.awaiting import awaited
from ulpgate.judge.baseline import UsualRun
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.messages.coverage import CoverageSummary, LineCoverage
from ulpgate.messages.results import Reach
from ulpgate.messages.verdict import Progress
from ulpgate.stats import coverage

COVERAGE = "coverage"
"""The suite that stands for coverage when the policy has a goal and no suite has reported any."""


@dataclass(frozen=True)
class CoverageGoal:
    policy: Coverage = field(default_factory=Coverage)
    changed_lines: Callable[[], Mapping[str, Collection[int]] | None] = lambda: None

    @property
    def is_set(self) -> bool:
        return self.policy.target is not None or self.policy.patch is not None


def summary(
    head: Sequence[RunResults],
    base: Sequence[RunResults],
    goal: CoverageGoal,
    usual: UsualRun | None,
) -> CoverageSummary | None:
    if (after := _merged(head)) is None:
        return None
    before = _merged(base)
    if usual and usual.coverage and _has_stopped(base, usual):
        # A base that a failure stopped has covered too little to be a goal.
        known = filter(None, [before, LineCoverage.merge(usual.coverage)])
        before = max(known, key=lambda each: each.covered / max(each.lines, 1))
    return coverage.compare(after, before, goal.changed_lines(), goal.policy)


def _has_stopped(base: Sequence[RunResults], usual: UsualRun) -> bool:
    results = [each for run in base for each in run.results.values() if each.outcome.is_failure]
    lost = set(usual.cases).difference(*(run.cases for run in base))
    return bool(lost) and any(cause_of(each).reach is Reach.ANY for each in results)


def _merged(runs: Sequence[RunResults]) -> LineCoverage | None:
    shards = [run.coverage for run in runs if run.coverage]
    return LineCoverage.merge(shards) if shards else None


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
        if suite.settings.traits.is_uploaded:
            status = awaited("not uploaded", suite.is_final, advice.COVERAGE)
        elif suite.status.progress is Progress.WAITING:
            status = suite.status
    return SuiteResults(COVERAGE, "", UploadSuite(), status)


def is_lacking(head: Sequence[RunResults], base: Sequence[RunResults]) -> bool:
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
