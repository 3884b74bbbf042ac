"""One prepared numerical check, and the way to run such checks on a workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ulpgate.errors import InputError
from ulpgate.messages.base import digest
from ulpgate.messages.evidence import Evidence, OutputDiff, Problem
from ulpgate.messages.results import Better, CaseResult, Category, Cause, Metric, Outcome
from ulpgate.stats import tolerance
from ulpgate.stats.error_statistics import Array, Pair
from ulpgate.stats.tolerance import Limit
from workers.checks.assignment import Assignment
from workers.graph.arrays import Arrays
from workers.host.failures import NoSignalError, failed_process, fallback, unusable_file
from workers.host.workspace import Workspace
from workers.probe.ort_profile import short_name
from workers.runtime.inference import Inference, Runtime
from workers.runtime.placement import asks_for_cpu, fell_back
from workers.runtime.remote import ProbeError

UPCAST_NOTE = (
    "ONNX Runtime's CPU provider does fp16 arithmetic in fp32, so this checks fp16 storage and "
    "the graph's rewrites. Only a GPU tests fp16 arithmetic."
)


@dataclass(frozen=True)
class Batch:
    inputs: Arrays
    """Floats are converted to the types that the model under test asks for."""
    expected: Arrays
    mask: Array | None = None
    """True for real positions and false for padding, over the outputs' leading axes."""


@dataclass(frozen=True)
class Check:
    """A suite's `checks(settings, assignment)` yields one of these for each wanted case."""

    name: str
    model: Path
    """A relative path is a file of the repository, of which each workspace has its own."""
    batches: Sequence[Batch]
    limits: Mapping[str, Limit]
    """The limit of each output that is compared."""
    timeout: float = 600
    reference: Path | None = None
    """The graph that gives the right values of inner tensors. The default is the model."""
    notes: tuple[str, ...] = ()
    tells_fusion: bool = True
    """Whether the graph is so small that its count of kernels shows a fusion."""

    def model_in(self, workspace: Workspace) -> Path:
        return workspace.root / self.model


class Checker:
    """Runs checks on one workspace, one after another, and ends its probe on leaving."""

    def __init__(self, workspace: Workspace, assignment: Assignment) -> None:
        self.workspace = workspace
        self.assignment = assignment
        self.runtime = Runtime(workspace, assignment.target)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.runtime.close()

    def run(self, check: Check) -> CaseResult:
        inputs = [batch.inputs for batch in check.batches]
        try:
            inference = self.runtime.infer(
                check.model_in(self.workspace), inputs, check.timeout, describe=True
            )
        except ProbeError as error:
            return failed_process(check.name, error.finished, self.assignment.triage_rules)
        except NoSignalError as error:
            return error.result(check.name)
        except InputError as error:
            return self.unreadable(check.name, error)

        diffs = judge(check, inference.outputs)
        evidence = Evidence(
            outputs=diffs,
            fused=inference.fused if check.tells_fusion else None,
            kernels=inference.kernels,
            placement=inference.placement,
            notes=check.notes + (UPCAST_NOTE,) * self._upcasts(inference),
        )
        if reason := fell_back(self.assignment.target, inference.placement):
            return CaseResult(
                case=check.name,
                outcome=Outcome.ERROR,
                cause=fallback(reason),
                evidence=evidence,
                log=inference.log,
            )
        if all(diff.passed and not diff.compared for diff in diffs):
            return NoSignalError("the reference has no finite value to compare").result(check.name)
        return _result(check.name, evidence, inference.log)

    def unreadable(self, case: str, error: InputError) -> CaseResult:
        """The result of a case whose files, in this commit, cannot be used."""
        cause = unusable_file(error, self.workspace.root)
        return CaseResult(case=case, outcome=Outcome.ERROR, cause=cause)

    def _upcasts(self, inference: Inference) -> bool:
        target = self.assignment.target
        if not inference.has_fp16 or target.runtime in ("openvino", "migraphx"):
            return False
        if inference.placement:
            return set(map(short_name, inference.placement)) == {"cpu"}
        return target.runtime == "onnxruntime" and asks_for_cpu(target)


def judge(check: Check, outputs: Sequence[Arrays]) -> tuple[OutputDiff, ...]:
    """The diff of every output, given what each batch gave."""
    return tuple(_judge_output(name, check, outputs) for name in check.limits)


def _judge_output(name: str, check: Check, outputs: Sequence[Arrays]) -> OutputDiff:
    limit = check.limits[name]
    if any(name not in given for given in outputs):
        shape = check.batches[0].expected[name].shape
        return tolerance.unfit(name, shape, limit, Problem.ABSENT, "is absent, or not a number")
    pairs = [
        Pair(batch.expected[name], given[name], batch.mask)
        for batch, given in zip(check.batches, outputs, strict=True)
    ]
    return tolerance.compare(name, pairs, limit)


def _result(case: str, evidence: Evidence, log: str) -> CaseResult:
    worst = max(evidence.outputs, key=lambda diff: (bool(diff.problem), diff.budget_used))
    metrics = (
        Metric(name="budget_used", value=worst.budget_used, better=Better.LOWER),
        Metric(name="rms_error", value=worst.rms_error, better=Better.LOWER),
    )
    return CaseResult(
        case=case,
        outcome=Outcome.PASSED if worst.passed else Outcome.FAILED,
        # An output with a NaN or another shape has no error that a chart could show.
        metrics=() if worst.problem else metrics,
        cause=None if worst.passed else _mismatch(worst, evidence.outputs),
        evidence=evidence,
        log=log,
    )


def _mismatch(diff: OutputDiff, outputs: Sequence[OutputDiff]) -> Cause:
    size = (diff.wrong_special_values or None) if diff.problem else diff.budget_used
    if diff.problem:
        line = f"Output {diff.name} {diff.problem}"
    elif diff.budget_used == tolerance.MOST_BUDGET:
        line = f"Output {diff.name} is off by up to {diff.max_error:.3g} ({diff.rule})"
    else:
        times = f"{diff.budget_used:,.0f}" if diff.budget_used >= 100 else f"{diff.budget_used:.3g}"
        line = f"Output {diff.name} is off by {times} times its limit ({diff.rule})"
    signature = digest(["mismatch", diff.problem_kind or "over budget"])
    return Cause(
        category=Category.ACCURACY,
        line=line,
        signature=signature,
        size=size,
        per_case=True,
        parts=tuple(digest(each.name)[:6] for each in outputs if not each.passed),
    )
