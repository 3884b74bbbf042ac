"""Looks at a user's model file for what running it does not show.

That is a change of its interface, its size, and fp16 that would overflow on a GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from ulpgate import wording
from ulpgate.judge.attempts import evidence_of, has_signal
from ulpgate.messages.evidence import Overflow
from ulpgate.messages.results import FILE_SIZE, Better, CaseResult, Metric, Outcome
from workers.checks import scoring
from workers.checks.check import Check
from workers.checks.overflow import harmful_overflows
from workers.checks.scoring import with_evidence, with_notes
from workers.graph import interface
from workers.graph.arrays import Arrays
from workers.graph.files import read_graph
from workers.graph.model_files import ModelFiles
from workers.graph.operators import is_quantised, name_of, random_node
from workers.graph.precision import halves_in
from workers.host.failures import NoSignalError
from workers.oracles.reference import CannotRunError, Reference

MOST_LISTED = 200
QUANTISED_NOTE = (
    "A quantised model is meant to differ from a float one, and no tolerance tells a good one "
    "from a bad one. Judge it in a `quality` suite."
)


@dataclass(frozen=True)
class Inspection:
    on_base: Path | None = None
    """The copy that the file takes the place of."""

    def __call__(self, check: Check, file: Path, result: CaseResult) -> CaseResult:
        if not has_signal(result):
            return result
        graph, files = read_graph(file).graph, ModelFiles.of(file)
        size = Metric(name=FILE_SIZE, value=files.size, unit="B", better=Better.LOWER)
        result = result.model_copy(update={"metrics": (*result.metrics, size)})
        if not all(diff.passed for diff in evidence_of(result).outputs):
            result = with_notes(result, *_why_it_may_differ(graph, check))

        is_unchanged = self.on_base and files.digest() == ModelFiles.of(self.on_base).digest()
        if self.on_base and not is_unchanged:
            before = read_graph(self.on_base).graph
            result = with_evidence(result, is_self_check=False) if result.evidence else result
            if self._is_reference(check) or is_quantised(graph) != is_quantised(before):
                result = _without_drift(result)
            if changes := list(interface.changes(before, graph)):
                line = f"The interface changed: {wording.listing(changes)}"
                return scoring.with_fault(result, line, changes, is_the_cause=True)
        if result.outcome is Outcome.ERROR or "fp16" not in halves_in(graph):
            return result
        try:
            return _with_overflows(result, check, file, graph)
        except CannotRunError as error:
            doubt = f"It may overflow on a GPU, and its ranges are not known, as {error}"
            if is_unchanged or result.outcome is not Outcome.PASSED:
                return with_notes(result, doubt)
            return NoSignalError(doubt, log=error.log).result(result.case)

    def _is_reference(self, check: Check) -> bool:
        assert self.on_base and check.reference
        return ModelFiles.of(self.on_base).digest() == ModelFiles.of(check.reference).digest()


def _why_it_may_differ(graph: onnx.GraphProto, check: Check) -> list[str]:
    notes = []
    if node := random_node(graph):
        notes.append(f"The model may be random: {name_of(node)} ({node.op_type}) has no seed.")
    if is_quantised(graph) and not is_quantised(read_graph(check.reference or check.model).graph):
        notes.append(QUANTISED_NOTE)
    return notes


def _without_drift(result: CaseResult) -> CaseResult:
    """Leave only the limit to judge a new model, where base's error is no yardstick for it."""
    outputs = [each.model_copy(update={"drift_floor": 1}) for each in evidence_of(result).outputs]
    return with_evidence(result, outputs=tuple(outputs))


def _with_overflows(
    result: CaseResult, check: Check, file: Path, graph: onnx.GraphProto
) -> CaseResult:
    with Reference(file, check.workload.inputs, check.timeout) as own:

        def is_right(outputs: Sequence[Arrays]) -> bool:
            # Against the model's own answers, so that no other fault is put down to an overflow.
            wanted = check.oracle.outputs()
            exact = [{**right, **it} for right, it in zip(wanted, own.outputs(), strict=True)]
            return all(diff.passed for diff in check.scorer.score(exact, outputs))

        overflows, kept = harmful_overflows(own, graph, is_right)
    if not overflows:
        return result
    result = with_evidence(
        result, overflows=tuple(overflows[:MOST_LISTED]), to_keep_in_fp32=tuple(kept[:MOST_LISTED])
    )
    return scoring.with_fault(result, _describe(overflows, kept), [it.node for it in overflows])


def _describe(overflows: Sequence[Overflow], kept: Sequence[str]) -> str:
    first, *others = overflows
    also = f", as do {len(others):,} more" if len(others) > 1 else " and one more" * len(others)
    return (
        f"On a GPU, fp16 overflows at {first.node}, which reaches {first.value:.2g}{also}. "
        f"`ulpgate repair` keeps {wording.listing(kept, limit=5)} in fp32"
    )
