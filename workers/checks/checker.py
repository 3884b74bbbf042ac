"""Runs checks in one workspace's runtime, and turns whatever happens into a result."""

from typing import Self

from ulpgate.errors import InputError
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import CaseResult, Outcome
from workers.checks import repeats, scoring
from workers.checks.assignment import Assignment
from workers.checks.check import Check
from workers.host.failures import NoSignalError, failed_process, fallback, unusable_file
from workers.host.workspace import Workspace
from workers.probe.ort_profile import short_name
from workers.runtime.inference import Inference, Runtime
from workers.runtime.placement import asks_for_cpu, fell_back
from workers.runtime.probe_client import ProbeError

UPCAST_NOTE = (
    "ONNX Runtime's CPU provider does fp16 arithmetic in fp32, so this checks fp16 storage and "
    "the graph's rewrites. Only a GPU tests fp16 arithmetic."
)
SELF_CHECK_NOTE = (
    "This only sets each of ONNX Runtime's kernels against itself, so a fault in one would not "
    "show. There is no second opinion ({}). Stored answers would be one."
)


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
        result = self._run(check)
        if check.inspect and not (result.cause and result.cause.untested):
            self.runtime.close_if_large()
            return check.inspect(check, check.model_in(self.workspace), result)
        return result

    def _run(self, check: Check) -> CaseResult:
        try:
            inference = self.runtime.run(
                check.model_in(self.workspace), check.workload, check.timeout, describe=True
            )
            runs = repeats.scored(
                check, inference.outputs, lambda batches: self.runtime.rerun(batches, check.timeout)
            )
        except ProbeError as error:
            return failed_process(check.name, error.finished, self.assignment.triage_rules)
        except NoSignalError as error:
            return error.result(check.name)
        except InputError as error:
            cause = unusable_file(error, self.workspace.root)
            return CaseResult(case=check.name, outcome=Outcome.ERROR, cause=cause)

        diffs, is_own_kernels = runs.worst, self._runs_the_references_kernels(inference)
        is_exact = not (inference.placement or any(diff.max_error for diff in diffs))
        is_self_check = bool(check.doubt) and (is_own_kernels or is_exact)
        notes = [
            *check.notes,
            *[UPCAST_NOTE] * (is_own_kernels and inference.has_fp16),
            *[SELF_CHECK_NOTE.format(check.doubt)] * is_self_check,
        ]
        evidence = Evidence(
            outputs=diffs,
            fused=inference.fused if check.reports_fusion else None,
            kernels=inference.kernels,
            placement=inference.placement,
            is_self_check=is_self_check,
            notes=tuple(notes),
        )
        if reason := fell_back(self.assignment.target, inference.placement):
            return CaseResult(
                case=check.name,
                outcome=Outcome.ERROR,
                cause=fallback(reason),
                evidence=evidence,
                log=inference.log,
            )
        # An empty output or an infinite one can be the right answer. NaN is no answer at all.
        is_blank = all(diff.passed and not diff.compared for diff in diffs)
        if is_blank and (not diffs or any(diff.reference_nans for diff in diffs)):
            return NoSignalError("the reference has no finite value to compare").result(check.name)
        result = scoring.result(check.name, evidence, inference.log, varies=runs.vary)
        return check.explain(result, inference.outputs) if check.explain else result

    def _runs_the_references_kernels(self, inference: Inference) -> bool:
        """Whether this is ONNX Runtime's CPU provider."""
        target = self.assignment.target
        if target.runtime in ("openvino", "migraphx"):
            return False
        if inference.placement:
            return set(map(short_name, inference.placement)) == {"cpu"}
        return target.runtime == "onnxruntime" and asks_for_cpu(target)
