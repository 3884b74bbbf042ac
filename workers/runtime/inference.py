"""Runs models in a runtime, reusing one probe for as long as all goes well."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx

from ulpgate.config.sections import Target
from ulpgate.stats.error_statistics import Array
from workers.graph.arrays import FLATTENED, Arrays, is_float, save_arrays
from workers.graph.files import read_graph
from workers.graph.precision import half_precision
from workers.host.workspace import Workspace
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
        graph = read_graph(model).graph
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

    def load(self, model: Path, timeout: float, **settings: object) -> "LoadedModel":
        """Load a model in a fresh probe, to be run on batches that are not all at hand at once."""
        self.close()
        graph = read_graph(model).graph
        self._probe = ProbeClient(self.workspace, self.target, timeout)
        self._probe.load(model, **settings)
        return LoadedModel(self._probe, onnx.GraphProto(input=graph.input, output=graph.output))


@dataclass(frozen=True)
class LoadedModel:
    probe: ProbeClient
    interface: onnx.GraphProto

    def __call__(self, inputs: Arrays) -> Arrays:
        """Raises ProbeError, after which it can be called again unless the probe has died."""
        return _run(self.probe, self.interface, fit_inputs(self.interface, inputs))


def fit_inputs(graph: onnx.GraphProto, arrays: Arrays) -> dict[str, Array]:
    """The arrays that a graph takes, with floats converted to the types that it asks for."""
    types = _types(graph.input)
    with np.errstate(over="ignore"):
        return {
            name: array.astype(types[name], copy=False)
            if is_float(array.dtype) and is_float(types[name])
            else array
            for name, array in arrays.items()
            if name in types
        }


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

    def infer_once(inputs: Arrays) -> Arrays:
        probe.timeout = deadline - time.monotonic()
        return _run(probe, graph, fit_inputs(graph, inputs))

    outputs = workload.run(infer_once)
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


def _run(probe: ProbeClient, graph: onnx.GraphProto, inputs: Arrays) -> Arrays:
    with TemporaryDirectory(prefix="ulpgate-") as folder:
        sent, received = Path(folder, "inputs.npz"), Path(folder, "outputs.npz")
        save_arrays(sent, inputs)
        flat = {value.name: n for n, value in enumerate(graph.output) if _needs_flattening(value)}
        ran = probe.run(sent, received, [*flat, *flat.values()])
        names = ran.names or [value.name for value in graph.output]
        types = _types(graph.output)
        with np.load(received) as stored:
            found = {
                name + FLATTENED * (name in flat): _numbers(stored, key, types.get(name))
                for name, key in zip(names, stored.files, strict=False)
            }
    return {name: array for name, array in found.items() if array is not None}


def _needs_flattening(value: onnx.ValueInfoProto) -> bool:
    is_text = value.type.tensor_type.elem_type == onnx.TensorProto.STRING
    return is_text or value.type.WhichOneof("value") in ("sequence_type", "map_type")


def _numbers(stored: Any, key: str, declared: np.dtype[np.generic] | None) -> Array | None:
    try:
        array: Array = stored[key]
    except ValueError:  # Python objects, which are never unpickled.
        return None
    if array.dtype.kind == "V" and declared is not None and declared.itemsize == array.itemsize:
        return array.view(declared)  # An .npz file keeps bfloat16 and fp8 as plain bytes.
    return array if array.dtype.kind in "biuf" else None


def _types(values: Sequence[onnx.ValueInfoProto]) -> dict[str, np.dtype[np.generic]]:
    known = onnx.helper.get_all_tensor_dtypes()
    return {
        value.name: onnx.helper.tensor_dtype_to_np_dtype(element)
        for value in values
        if (element := value.type.tensor_type.elem_type) in known
    }
