"""Runs models in a runtime, reusing one probe for as long as all goes well."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from ulpgate.config.sections import Target
from workers.graph.arrays import Arrays
from workers.graph.files import read_structure
from workers.graph.precision import half_precision
from workers.host.workspace import Workspace
from workers.runtime.loaded_model import LoadedModel
from workers.runtime.probe_client import Description, ProbeClient, ProbeError
from workers.runtime.workloads import ForwardPass, Workload

LARGE_PROBE = 300 * 2**20
# A runtime adds and drops these freely, so their number says nothing of fusion.
PLUMBING = (
    *("Cast", "Constant", "Identity", "MemcpyFromHost", "MemcpyToHost"),
    *("ReorderInput", "ReorderOutput", "Reshape", "Transpose"),
)


@dataclass(frozen=True)
class Inference:
    outputs: Sequence[Arrays]
    """The numeric outputs of each batch."""
    kernels: dict[str, int]
    placement: dict[str, int]
    fused: bool | None
    has_fp16: bool
    log: str


class Runtime:
    def __init__(self, workspace: Workspace, target: Target) -> None:
        self.workspace = workspace
        self.target = target
        self.deadline = math.inf
        """When, by `time.monotonic`, even a second try must be over."""
        self._probe: ProbeClient | None = None
        self._interface = onnx.GraphProto()

    def close(self) -> None:
        if self._probe:
            self._probe.close()
            self._probe = None

    def close_if_large(self) -> None:
        """End the probe if it has grown large, since a runtime may keep a closed model's memory."""
        with contextlib.suppress(ProbeError):
            if self._probe and self._probe.peak_memory().host < LARGE_PROBE:
                return
        self.close()

    def infer(
        self, model: Path, batches: Sequence[Arrays], timeout: float, **settings: object
    ) -> Inference:
        return self.run(model, ForwardPass(batches), timeout, **settings)

    def run(self, model: Path, workload: Workload, timeout: float, **settings: object) -> Inference:
        """Load a model with these settings for its adapter, and run the workload on it.

        Raises ProbeError if a fresh probe fails, NoSignalError if the provider is absent, and
        InputError if the file is no model.
        """
        graph = read_structure(model).graph
        self._interface = onnx.GraphProto(input=graph.input, output=graph.output)
        while True:
            was_used = self._probe is not None
            self._probe = self._probe or ProbeClient(self.workspace, self.target, timeout)
            deadline = min(time.monotonic() + timeout, self.deadline)
            try:
                return _infer(self._probe, model, graph, workload, deadline, settings)
            except ProbeError:
                self.close()
                if not was_used:  # Otherwise an earlier model may be to blame.
                    raise

    def rerun(self, batches: Sequence[Arrays], timeout: float) -> Sequence[Arrays]:
        """Run the model that has just been run, without loading it again. Raises ProbeError."""
        assert self._probe
        self._probe.timeout = timeout
        try:
            return ForwardPass(batches).run(LoadedModel(self._probe, self._interface))
        except ProbeError:
            self.close()
            raise

    def load(self, model: Path, timeout: float, **settings: object) -> LoadedModel:
        """Load a model in a fresh probe, to be run on batches that are not all at hand at once."""
        self.close()
        graph = read_structure(model).graph
        self._probe = ProbeClient(self.workspace, self.target, timeout)
        self._probe.load(model, **settings)
        return LoadedModel(self._probe, onnx.GraphProto(input=graph.input, output=graph.output))


def _infer(
    probe: ProbeClient,
    model: Path,
    graph: onnx.GraphProto,
    workload: Workload,
    deadline: float,
    settings: Mapping[str, object],
) -> Inference:
    probe.timeout = deadline - time.monotonic()
    probe.load(model, **settings)
    outputs = workload.run(LoadedModel(probe, graph, deadline))
    told = probe.describe() if settings.get("describe") else Description()
    kernels = told.get("kernels") or {}
    return Inference(
        outputs=outputs,
        kernels=kernels,
        placement=told.get("placement") or {},
        fused=told.get("fused", _fused(graph, kernels)),
        has_fp16=half_precision(graph) == "fp16",
        log=probe.log,
    )


def _fused(graph: onnx.GraphProto, kernels: Mapping[str, int]) -> bool | None:
    ran, written = (
        sum(count for operator, count in counts.items() if operator not in PLUMBING)
        for counts in (kernels, Counter(node.op_type for node in graph.node))
    )
    return ran < written if kernels else None
