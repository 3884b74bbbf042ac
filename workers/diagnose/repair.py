"""Finds few nodes to keep in fp32, so that an fp16 model is right under true fp16 arithmetic."""

import contextlib
import filecmp
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from ulpgate.config.sections import Target
from ulpgate.errors import UlpgateError
from ulpgate.messages.evidence import OutputDiff
from ulpgate.triage import triage
from workers.checks.check import Check
from workers.checks.overflow import HEADROOM, Ranges
from workers.diagnose.shrink import thin_out
from workers.graph.files import read_graph, weight_files
from workers.graph.mixed_precision import kept_in_fp32, nodes_around
from workers.graph.precision import LARGEST
from workers.graph.staging import MOVED_WEIGHTS, stage, with_weights_inside
from workers.host.workspace import Workspace
from workers.oracles.reference import Reference
from workers.runtime.inference import Runtime
from workers.runtime.probe_client import ProbeError

SEARCH_SECONDS = 90


class BeyondRepairError(UlpgateError):
    pass


@dataclass(frozen=True)
class Repaired:
    model: onnx.ModelProto
    kept: Sequence[str]
    outputs: Sequence[OutputDiff]


class Repair:
    """Works in a scratch folder, beside one copy of the model's weights."""

    def __init__(self, fp16: Path, check: Check, folder: Path) -> None:
        self.check, self.folder = check, folder
        self.weight_files = weight_files(read_graph(fp16), fp16)
        self.source = stage(fp16, folder)
        with self._reference(self.source) as own:
            self.ranges = Ranges.of(own)

    def search(self) -> Repaired:
        """Try the nodes around the tensors that overflow. Failing that, thin out all the nodes.

        The second finds what ranges do not show, such as an epsilon that is too small for fp16.
        """
        for kept in self._likely():
            if _is_right(tried := self._try(kept)):
                return tried
        best = self._try(nodes_around(self.source.graph, self.ranges.by_tensor))
        if wrong := [diff.label for diff in best.outputs if not diff.passed]:
            raise BeyondRepairError(
                f"output {wrong[0]} is wrong even with every node in fp32; an input, an output "
                "or a weight does not fit fp16"
            )
        nodes, deadline = best.kept, time.monotonic() + SEARCH_SECONDS

        def suffices(indices: Sequence[int]) -> bool:
            nonlocal best
            if time.monotonic() > deadline:
                return False
            if is_enough := _is_right(tried := self._try([nodes[n] for n in indices])):
                best = tried
            return is_enough

        thin_out(range(len(nodes)), suffices)
        return best

    def require_runnable(self, repaired: Repaired) -> None:
        """The search runs each model widened, which hides a node whose types do not fit."""
        model, batches = self._written(repaired.model), self.check.workload.inputs[:1]
        with contextlib.closing(Runtime(Workspace(self.folder), Target())) as runtime:
            try:
                runtime.infer(model, batches, self.check.timeout)
            except ProbeError as error:
                why = triage(error.finished.log, error.finished.exit_code).summary
                raise BeyondRepairError(f"ONNX Runtime refuses it in fp16: {why}") from error

    def save(self, repaired: Repaired, path: Path) -> None:
        """Its weights go where the original had them: inside it, or in files of the same names."""
        path.write_bytes(
            with_weights_inside(repaired.model, self.folder, MOVED_WEIGHTS).SerializeToString()
        )
        for name in self.weight_files:
            weights, beside = self.folder / name, path.parent / name
            if not (beside.exists() and filecmp.cmp(weights, beside, shallow=False)):
                beside.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(weights, beside)

    def _likely(self) -> Iterator[list[str]]:
        overflowing = self.ranges.suspects()
        if not any(most > LARGEST["fp16"] for _, most in self.ranges.by_tensor.values()):
            yield []
        for tensors in self.ranges.suspects(LARGEST["fp16"] / HEADROOM) if overflowing else ():
            yield nodes_around(self.source.graph, set(tensors))

    def _try(self, kept: Sequence[str]) -> Repaired:
        model = kept_in_fp32(self.source, set(kept), self.ranges.by_tensor)
        with self._reference(model) as own:
            outputs = own.in_true_fp16()
        return Repaired(model, kept, self.check.score(outputs))

    def _reference(self, model: onnx.ModelProto) -> Reference:
        return Reference(self._written(model), self.check.workload.inputs, self.check.timeout)

    def _written(self, model: onnx.ModelProto) -> Path:
        (path := self.folder / "ulpgate-tried.onnx").write_bytes(model.SerializeToString())
        return path


def _is_right(tried: Repaired) -> bool:
    return all(diff.passed for diff in tried.outputs)
