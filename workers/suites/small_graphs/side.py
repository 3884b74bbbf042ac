"""Turns what one commit's runtime does with each small graph into a result."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import onnx

from ulpgate.messages.base import digest, shorten
from ulpgate.messages.results import (
    ONE_PROCESS,
    PASS_RATE,
    SUMMARY,
    Better,
    CaseResult,
    Category,
    Cause,
    Metric,
    Outcome,
    Reach,
    family_of,
)
from workers.checks.assignment import Assignment
from workers.checks.scoring import VARIES, with_cause
from workers.generator.examples import Example
from workers.host.failures import NoSignalError, failed_process
from workers.host.workspace import Workspace
from workers.runtime.placement import fell_back
from workers.runtime.probe_client import ProbeError
from workers.suites.small_graphs.comparison import Mismatch, mismatches, typed_like
from workers.suites.small_graphs.limits import for_tf32
from workers.suites.small_graphs.session import CANARY, GraphOutputs, ProbeSession

# Triage knows a missing operator or type. Here a missing attribute or mode counts too.
REFUSAL = re.compile(
    r"\bunsupported\b|\bnot (yet |currently )?(supported|implemented)|\bnot support\b"
    r"|\bonly\b.{0,80}\bsupport|\bsupports only\b|NotImplementedError",
    re.IGNORECASE,
)
MOST_TIMEOUTS = 20
RUNS_OF_A_FAILURE = 8
"""So many more tell a wrong answer from one that varies."""
LONGEST_GRAPH_TEXT = 4000


class GraphSide:
    """Base or head. It ends its probe on leaving."""

    def __init__(
        self, workspace: Workspace, assignment: Assignment, timeout: float, *, is_tf32: bool
    ) -> None:
        self.workspace, self.assignment = workspace, assignment
        self._session = ProbeSession(workspace, assignment.target, timeout)
        self._is_tf32 = is_tf32
        self._outcomes = Counter[Outcome]()
        self._timeouts = 0
        self._stop: CaseResult | None = None
        """The result of all further cases, once it is clear that none can run."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    @property
    def has_stopped(self) -> bool:
        return self._stop is not None

    @property
    def has_passed(self) -> bool:
        """Whether any graph has. Until then, no other case may pass and hide that nothing ran."""
        return bool(self._outcomes[Outcome.PASSED])

    def result(self, example: Example) -> CaseResult:
        if self._stop:
            return self._stop.model_copy(update={"case": example.name})
        example = for_tf32(example) if self._is_tf32 else example
        try:
            result = self._scored(example, self._session.answers(example))
        except NoSignalError as error:
            result = error.result(example.name)
            self._stop = result.model_copy(update={"log": ""})
        except ProbeError as error:
            result = self._unanswered(example, error)
        self._outcomes[result.outcome] += 1
        return result

    def of_whole_suite(self, *more: Metric) -> Iterator[CaseResult]:
        if self._stop or not self.has_passed:
            return
        share = 100 * self._outcomes[Outcome.PASSED] / self._outcomes.total()
        rate = Metric(name=PASS_RATE, value=share, unit="%", better=Better.HIGHER)
        yield CaseResult(case=SUMMARY, outcome=Outcome.PASSED, metrics=(rate, *more))
        yield self._late_crash()

    def _late_crash(self) -> CaseResult:
        """Where corrupt memory kills a runtime is chance, so every such crash is one case's."""
        if not self._session.late_crash:
            return CaseResult(case=ONE_PROCESS, outcome=Outcome.PASSED)
        name, error = self._session.late_crash
        line = f"The runtime dies at {name}, but only if other graphs have run before it"
        cause = Cause(category=Category.CRASH, line=line, signature="late crash", reach=Reach.NONE)
        log = error.finished.log
        return CaseResult(case=ONE_PROCESS, outcome=Outcome.ERROR, cause=cause, log=log)

    def _scored(self, example: Example, answers: GraphOutputs) -> CaseResult:
        is_right = not any(_mismatches(example, run) for run in answers.runs)
        on_cpu = fell_back(self.assignment.target, answers.placement)
        if on_cpu and (is_right or "no node ran" in on_cpu):
            return skipped(example.name, f"It {on_cpu}")
        if is_right:
            return CaseResult(case=example.name, outcome=Outcome.PASSED)

        runs = [*answers.runs, *self._session.more_runs(example, RUNS_OF_A_FAILURE)]
        by_run = [(_mismatches(example, run), run) for run in runs]
        wrong, run = max(by_run, key=lambda each: (len(each[0]), _count(each[0])))
        varies = not all(found for found, _ in by_run) or any(
            _differ(example, run, other) for other in runs
        )
        cause = Cause(
            category=Category.ACCURACY,
            line=f"{VARIES * varies}Output {wrong[0].output} {wrong[0].words}",
            signature=digest([family_of(example.name), "varies" if varies else "wrong"]),
            size=_count(wrong) or None,
            gap=max(each.limits or 0 for each in wrong) or None,
            parts=tuple(digest([each.output, each.count is None])[:6] for each in wrong),
            reach=Reach.NONE,
        )
        log = "\n".join([cause.summary, _report(example, run)])
        return CaseResult(case=example.name, outcome=Outcome.FAILED, cause=cause, log=log)

    def _unanswered(self, example: Example, error: ProbeError) -> CaseResult:
        result = failed_process(example.name, error.finished, self.assignment.triage_rules)
        assert result.cause
        cause = result.cause
        if self._session.is_alive and _is_refusal(cause):
            return skipped(example.name, cause.summary)
        self._timeouts += error.finished.timed_out
        self._stop = self._stopping_result()
        if self._stop and self._timeouts < MOST_TIMEOUTS:
            return self._stop.model_copy(update={"case": example.name, "log": result.log})
        signature = digest([family_of(example.name), cause.identity])
        result = with_cause(result, signature=signature, per_case=False, reach=Reach.NONE)
        return result.model_copy(update={"log": f"{result.log}\n{_report(example, None)}"})

    def _stopping_result(self) -> CaseResult | None:
        """After an error, check that the runtime still works: a GPU's can be lost for good."""
        if self._timeouts >= MOST_TIMEOUTS:
            line = f"Not run, as {MOST_TIMEOUTS} graphs before it timed out"
            cause = Cause(category=Category.TIMEOUT, line=line, signature="stopped")
            return _untested(CaseResult(case=SUMMARY, outcome=Outcome.ERROR, cause=cause))
        for _ in range(2):
            try:
                self._session.answers(CANARY)
                return None
            except NoSignalError as absent:
                return absent.result(SUMMARY)
            except ProbeError as error:
                result = failed_process(SUMMARY, error.finished, self.assignment.triage_rules)
                if result.cause and _is_refusal(result.cause):
                    return None
                self._session.restart()
        return _untested(result)


def skipped(case: str, reason: str) -> CaseResult:
    signature = digest([family_of(case), "skipped"])
    cause = Cause(category=Category.UNSUPPORTED, line=reason, signature=signature)
    return CaseResult(case=case, outcome=Outcome.SKIPPED, cause=cause)


def _untested(result: CaseResult) -> CaseResult:
    return with_cause(result, untested=True, per_case=False).model_copy(update={"log": ""})


def _is_refusal(cause: Cause) -> bool:
    is_ours = cause.party.is_the_change and cause.category is not Category.ENVIRONMENT
    return is_ours and bool(cause.category is Category.UNSUPPORTED or REFUSAL.search(cause.summary))


def _mismatches(example: Example, outputs: dict[str, Any]) -> Sequence[Mismatch]:
    return [
        mismatch
        for name, expected in example.expected.items()
        for mismatch in mismatches(name, expected, outputs.get(name), example.limits[name])
    ]


def _count(wrong: Sequence[Mismatch]) -> int:
    return sum(each.count or 0 for each in wrong)


def _differ(example: Example, first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Whether two runs are further apart than an answer may be from the right one."""
    given = {name: typed_like(right, first.get(name)) for name, right in example.expected.items()}
    return bool(_mismatches(replace(example, expected=given), second))


def _report(example: Example, outputs: dict[str, Any] | None) -> str:
    """The graph and its values, which are small enough to read."""
    text = onnx.printer.to_text(onnx.load_from_string(example.model))
    values = [(f"input {name}", value) for name, value in example.inputs.items()]
    for name, expected in example.expected.items() if outputs else ():
        assert outputs
        values.append((f"expected {name} ({example.limits[name]})", expected))
        values.append((f"actual {name}", typed_like(expected, outputs.get(name))))
    with np.printoptions(precision=6, threshold=120, linewidth=100):
        shown = [f"{label}:\n{value}" for label, value in values]
    return "\n".join(["", shorten(text, LONGEST_GRAPH_TEXT), "", *shown, ""])
