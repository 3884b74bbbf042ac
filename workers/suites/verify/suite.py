"""Runs the wanted cases on each workspace, and decides which of them a target need not run."""

import contextlib
import platform
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

from ulpgate.config import capabilities
from ulpgate.config.capabilities import Feature, quote
from ulpgate.config.sections import Capability, DType, VerifySuite
from ulpgate.messages.results import CaseResult, Category, Outcome, Party
from workers.checks import numerics
from workers.checks.assignment import Assignment, Results
from workers.checks.checking import Check, Checker
from workers.host.failures import NoSignalError, stated
from workers.host.workspace import Workspace
from workers.runtime.placement import asks_for_cpu
from workers.suites.verify import fusion
from workers.suites.verify.cases import (
    PatternCase,
    Prepared,
    prepare,
    unmatched_globs,
    wanted_cases,
)
from workers.suites.verify.patterns import TRIALS

ON_CPU_BY_DEFAULT = ("onnxruntime", "openvino")
REFUSALS = (Category.MODEL_LOAD, Category.COMPILE, Category.RUNTIME_ERROR, Category.UNKNOWN)


def run(settings: VerifySuite, assignment: Assignment) -> Results:
    for glob in filter(assignment.wants, unmatched_globs(settings)):
        typo = NoSignalError(f"patterns: {glob!r} matches no pattern in the suite's dtypes")
        yield from ((workspace, typo.result(glob or '""')) for workspace in assignment.workspaces)

    suite = _Suite(settings, assignment)
    for dtype, group in groupby(wanted_cases(settings, assignment), lambda case: case.dtype):
        cases = list(group)
        for workspace in assignment.workspaces:
            for result in suite.results(workspace, dtype, cases):
                yield workspace, result


def checks(settings: VerifySuite, assignment: Assignment) -> Iterator[Check]:
    suite = _Suite(settings, assignment)
    for case in wanted_cases(settings, assignment):
        with contextlib.suppress(NoSignalError):
            yield suite.prepared(case).check


class _Suite:
    def __init__(self, settings: VerifySuite, assignment: Assignment) -> None:
        self.settings = settings
        self.assignment = assignment
        self._prepared: dict[PatternCase, Prepared] = {}

    @cached_property
    def arithmetic(self) -> numerics.Arithmetic:
        return numerics.arithmetic(self.assignment)

    def prepared(self, case: PatternCase) -> Prepared:
        if case not in self._prepared:
            self._prepared[case] = prepare(case, self.settings, self.assignment, self.arithmetic)
        return self._prepared[case]

    def results(
        self, workspace: Workspace, dtype: DType, cases: list[PatternCase]
    ) -> Iterator[CaseResult]:
        row = self._row("run", dtype)
        if row and not row.supported:
            yield from (_skipped(case, f"By the capability table, {quote(row)}") for case in cases)
            return
        with Checker(workspace, self.assignment) as checker:
            reason = None if row else self._lacks(checker, dtype)
            for case in cases:
                yield _skipped(case, reason) if reason else self._result(checker, case, row)

    def _lacks(self, checker: Checker, dtype: DType) -> str | None:
        """One trial of a rare type saves a failed load, and so a new probe, for every case."""
        if dtype not in TRIALS:
            return None
        trial = self._attempt(checker, PatternCase(TRIALS[dtype], dtype))
        if not (trial.outcome is Outcome.ERROR and trial.cause):
            return None
        # Runtimes refuse a type in many words, so it is enough that the same graph runs in f32.
        if _is_unsupported(trial) or (
            trial.cause.party is Party.CODE
            and trial.cause.category in REFUSALS
            and self._attempt(checker, PatternCase(TRIALS[dtype], "f32")).outcome is Outcome.PASSED
        ):
            return f"The runtime lacks {dtype}: {trial.cause.summary}"
        return None

    def _attempt(self, checker: Checker, case: PatternCase) -> CaseResult:
        try:
            return checker.run(self.prepared(case).check)
        except NoSignalError as error:
            return error.result(case.name)

    def _result(
        self, checker: Checker, case: PatternCase, must_run: Capability | None
    ) -> CaseResult:
        self.assignment.announce(f"checking {case.name}")
        result = self._attempt(checker, case)
        if result.outcome is Outcome.FAILED:
            return _hinted(result, self.prepared(case).hint)
        if not (result.cause and _is_unsupported(result)):
            return self._with_fusion(result, case)
        if must_run:
            note = f"By the capability table, {quote(must_run)}"
            return result.model_copy(
                update={"cause": result.cause.model_copy(update={"note": note})}
            )
        # Every runtime has f32. Other types it may lack for some operators only.
        if case.dtype == "f32" and "MatMulInteger" not in self.prepared(case).operators:
            return result
        return result.model_copy(update={"outcome": Outcome.SKIPPED})

    def _with_fusion(self, result: CaseResult, case: PatternCase) -> CaseResult:
        if not (case.pattern.fusable and result.evidence and result.outcome is Outcome.PASSED):
            return result
        dtype = self.prepared(case).reduce_type
        row = self._row("reduce_fusion", dtype)
        if row and (cause := fusion.against_table(result.evidence, dtype, row)):
            return result.model_copy(update={"outcome": Outcome.FAILED, "cause": cause})
        return result

    def _row(self, feature: Feature, dtype: DType) -> Capability | None:
        target, hardware = self.assignment.target, self.assignment.fingerprint.hardware
        architecture = hardware.get("architecture", platform.machine())
        # A host's GPU says nothing about a target that is known to use its CPU.
        if "gpu" in hardware and asks_for_cpu(target) and target.runtime in ON_CPU_BY_DEFAULT:
            architecture = platform.machine()
        return capabilities.find(feature, dtype, architecture, target, self.assignment.capabilities)


def _hinted(result: CaseResult, hint: str) -> CaseResult:
    """The signature stays, so that the same fault on two runners is still one cause."""
    if not (hint and result.cause):
        return result
    cause = result.cause.model_copy(update={"line": f"{result.cause.line}; {hint}"})
    return result.model_copy(update={"cause": cause})


def _is_unsupported(result: CaseResult) -> bool:
    category = result.cause and result.cause.category
    return result.outcome is Outcome.ERROR and category is Category.UNSUPPORTED


def _skipped(case: PatternCase, reason: str) -> CaseResult:
    cause = stated(Category.UNSUPPORTED, reason)
    return CaseResult(case=case.name, outcome=Outcome.SKIPPED, cause=cause)
