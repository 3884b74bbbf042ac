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
from ulpgate.messages.kernels import computing
from workers.graph.arrays import Arrays
from workers.graph.files import read_structure
from workers.graph.precision import half_precision
from workers.host.workspace import Workspace
from workers.runtime.loaded_model import LoadedModel
from workers.runtime.probe_client import ProbeClient, ProbeError
from workers.runtime.probe_messages import Description
from workers.runtime.workloads import ForwardPass, Workload

LARGE_PROBE = 300 * 2**20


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

    def load(
        self, model: Path, timeout: float, *, like: Workload | None = None, **settings: object
    ) -> LoadedModel:
        """Load a model in a fresh probe, to be run on batches that are not all at hand at once.

        `like` has the shapes that the adapter is told.
        """
        self.close()
        graph = read_structure(model).graph
        self._probe = ProbeClient(self.workspace, self.target, timeout)
        self._probe.load(model, shapes=like.first_shapes(graph) if like else None, **settings)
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
    probe.load(model, shapes=workload.first_shapes(graph), **settings)
    outputs = workload.run(LoadedModel(probe, graph, deadline))
    description = probe.describe() if settings.get("describe") else Description()
    kernels = description.get("kernels") or {}
    return Inference(
        outputs=outputs,
        kernels=kernels,
        placement=description.get("placement") or {},
        fused=description.get("fused", _fused(graph, kernels)),
        has_fp16=half_precision(graph) == "fp16",
        log=probe.log,
    )


def _fused(graph: onnx.GraphProto, kernels: Mapping[str, int]) -> bool | None:
    written = Counter(node.op_type for node in graph.node)
    return computing(kernels) < computing(written) if kernels else None
