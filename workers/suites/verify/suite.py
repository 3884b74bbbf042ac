"""Runs the wanted cases on each workspace, and decides which of them a target need not run."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ulpgate.config import capabilities
from ulpgate.config.capabilities import Feature, quote
from ulpgate.config.sections import Capability, DType, VerifySuite
from ulpgate.messages.results import CaseResult, Category, Outcome, Party
from ulpgate.wording import listing
from workers.checks import numerics
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.checks.checker import Checker
from workers.checks.scoring import with_cause
from workers.host.failures import NoSignalError, stated
from workers.runtime.placement import asks_for_cpu
from workers.suites import check_loop
from workers.suites.check_loop import CheckedCase
from workers.suites.verify import fusion
from workers.suites.verify.cases import (
    PatternCase,
    Prepared,
    prepare,
    unmatched_globs,
    wanted_cases,
)
from workers.suites.verify.patterns import SMOKE_TESTS, Pattern

ON_CPU_BY_DEFAULT = ("onnxruntime", "openvino")
REFUSALS = (Category.MODEL_LOAD, Category.COMPILE, Category.RUNTIME_ERROR, Category.UNKNOWN)


def run(settings: VerifySuite, assignment: Assignment) -> Results:
    for glob in filter(assignment.wants, unmatched_globs(settings)):
        typo = NoSignalError(f"patterns: {glob!r} matches no pattern in the suite's dtypes")
        yield from ((workspace, typo.result(glob or '""')) for workspace in assignment.workspaces)
    yield from check_loop.run(_Suite(settings, assignment).cases(), assignment)


def checks(settings: VerifySuite, assignment: Assignment) -> Iterator[Check]:
    return check_loop.checks(_Suite(settings, assignment).cases())


@dataclass
class _VerifyCase(CheckedCase):
    name: str
    case: PatternCase
    suite: "_Suite"

    def prepare(self) -> Check:
        return self.suite.prepared(self.case).check

    def result(self, checker: Checker) -> CaseResult:
        return self.suite.result(checker, self.case)


class _Suite:
    """What the cases share: the target's arithmetic, and which types each side's runtime lacks."""

    def __init__(self, settings: VerifySuite, assignment: Assignment) -> None:
        self.settings = settings
        self.assignment = assignment
        self._prepared: dict[PatternCase, Prepared] = {}
        self._lacking: dict[tuple[Checker, DType], str | None] = {}

    @cached_property
    def arithmetic(self) -> numerics.Arithmetic:
        return numerics.arithmetic(self.assignment)

    def prepared(self, case: PatternCase) -> Prepared:
        if case not in self._prepared:
            self._prepared[case] = prepare(case, self.settings, self.assignment, self.arithmetic)
        return self._prepared[case]

    def cases(self) -> Iterator[CheckedCase]:
        for case in wanted_cases(self.settings, self.assignment):
            yield _VerifyCase(case.name, case, self)

    def result(self, checker: Checker, case: PatternCase) -> CaseResult:
        row = self._row("run", case.dtype, case.pattern)
        if row and not row.supported:
            return _skipped(case, f"By the capability table, {quote(row)}")
        if not row and (checker, case.dtype) not in self._lacking:
            self._lacking[checker, case.dtype] = self._lacks(checker, case.dtype)
        reason = None if row else self._lacking[checker, case.dtype]
        return _skipped(case, reason) if reason else self._result(checker, case, row)

    def _lacks(self, checker: Checker, dtype: DType) -> str | None:
        """Try a rare type on one small graph. That saves a failed load for each of its cases."""
        if dtype not in SMOKE_TESTS:
            return None
        tried = self._attempt(checker, PatternCase(SMOKE_TESTS[dtype], dtype))
        if not (tried.outcome is Outcome.ERROR and tried.cause):
            return None
        # Runtimes refuse a type in many words, so it is enough that the same graph runs in f32.
        if _is_unsupported(tried) or (
            tried.cause.party is Party.CODE
            and tried.cause.category in REFUSALS
            and self._attempt(checker, PatternCase(SMOKE_TESTS[dtype], "f32")).outcome
            is Outcome.PASSED
        ):
            return f"The runtime lacks {dtype}: {tried.cause.summary}"
        return None

    def _attempt(self, checker: Checker, case: PatternCase) -> CaseResult:
        try:
            return checker.run(self.prepared(case).check)
        except NoSignalError as error:
            return error.result(case.name)

    def _result(
        self, checker: Checker, case: PatternCase, must_run: Capability | None
    ) -> CaseResult:
        result = self._attempt(checker, case)
        if result.outcome is Outcome.FAILED:
            return _hinted(result, self.prepared(case).hint)
        if not (result.cause and _is_unsupported(result)):
            return self._with_fusion(result, case)
        if must_run:
            return with_cause(result, note=f"By the capability table, {quote(must_run)}")
        # Every runtime has f32. Other types it may lack for some operators only.
        if case.dtype == "f32" and "MatMulInteger" not in self.prepared(case).operators:
            return result
        return result.model_copy(update={"outcome": Outcome.SKIPPED})

    def _with_fusion(self, result: CaseResult, case: PatternCase) -> CaseResult:
        if not (case.pattern.fusable and result.evidence and result.outcome is Outcome.PASSED):
            return result
        dtype = self.prepared(case).reduce_type
        row = self._row("reduce_fusion", dtype, case.pattern)
        if row and (cause := fusion.against_table(result.evidence, dtype, row)):
            return result.model_copy(update={"outcome": Outcome.FAILED, "cause": cause})
        return result

    def _row(self, feature: Feature, dtype: DType, pattern: Pattern) -> Capability | None:
        """Raises NoSignalError if it depends on which of the runner's GPUs the runtime chose."""
        target, hardware = self.assignment.target, self.assignment.fingerprint.hardware
        architecture = hardware.get("architecture", platform.machine())
        # A host's GPU says nothing about a target that is known to use its CPU.
        if "gpu" in hardware and asks_for_cpu(target) and target.runtime in ON_CPU_BY_DEFAULT:
            architecture = platform.machine()
        own, kinds = self.assignment.capabilities, architecture.split(", ")
        rows = [capabilities.find(feature, dtype, it, target, own, pattern.name) for it in kinds]
        if len({row and row.supported for row in rows}) > 1:
            raise NoSignalError(
                f"the capability table differs for this runner's GPUs, {listing(kinds)}: start "
                "its worker with --device, or add a row that matches them all",
                Party.RUNNER,
            )
        return rows[0]


def _hinted(result: CaseResult, hint: str) -> CaseResult:
    """Add a hint to the cause's line, but not to its signature, which must match elsewhere."""
    if not (hint and result.cause):
        return result
    return with_cause(result, line=f"{result.cause.line}; {hint}")


def _is_unsupported(result: CaseResult) -> bool:
    category = result.cause and result.cause.category
    return result.outcome is Outcome.ERROR and category is Category.UNSUPPORTED


def _skipped(case: PatternCase, reason: str) -> CaseResult:
    cause = stated(Category.UNSUPPORTED, reason)
    return CaseResult(case=case.name, outcome=Outcome.SKIPPED, cause=cause)
