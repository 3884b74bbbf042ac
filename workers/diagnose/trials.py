"""Runs pieces of a check's graph in one workspace's runtime, within a time budget."""

import contextlib
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import onnx

from ulpgate.config.sections import Target
from workers.checks.check import Check
from workers.graph.arrays import Arrays
from workers.graph.dag import Dag
from workers.graph.precision import ELEMENT_TYPES, half_precision
from workers.graph.staging import stage
from workers.host.workspace import Workspace
from workers.runtime.inference import Runtime
from workers.runtime.probe_client import ProbeError


class OutOfTimeError(Exception):
    """The time for locating is spent."""


class Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._start = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._start

    def _check(self) -> None:
        if self.spent >= self.seconds:
            raise OutOfTimeError

    def infer(
        self,
        runtime: Runtime,
        model: Path,
        batches: Sequence[Arrays],
        timeout: float,
        **settings: object,
    ) -> Sequence[Arrays]:
        self._check()
        runtime.deadline = self._start + self.seconds
        try:
            return runtime.infer(model, batches, timeout, **settings).outputs
        except ProbeError:
            self._check()  # A run that the budget cut short did not hang.
            raise


@dataclass(frozen=True)
class Piece:
    """Some nodes of a graph, and the tensors that they are asked for."""

    places: frozenset[int]
    outputs: tuple[str, ...]


class SubgraphRunner:
    """Pieces are written to a folder of their own, beside one copy of the model's weight files."""

    def __init__(self, check: Check, workspace: Workspace, target: Target, clock: Clock) -> None:
        self.path = check.model_in(workspace)
        self._scratch = TemporaryDirectory(prefix="ulpgate-locate-")
        self.folder = Path(self._scratch.name)
        model = stage(self.path, self.folder)
        self.dag = Dag(model)
        self.half = half_precision(model.graph)
        self.clock, self.timeout = clock, check.timeout
        self.runtime = Runtime(workspace, target)
        self._types = _inferred_types(model)
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.runtime.close()
        self._scratch.cleanup()

    @property
    def whole(self) -> Piece:
        return Piece(frozenset(range(len(self.dag.nodes))), tuple(self.dag.outputs))

    def prefix(self, tensors: Iterable[str], given: Collection[str] = ()) -> Piece:
        """All that is needed to compute these tensors, with nothing else exposed."""
        outputs = tuple(tensors)
        return Piece(frozenset(self.dag.ancestors(outputs, given)), outputs)

    def model(self, piece: Piece, inputs: Arrays) -> onnx.ModelProto:
        if piece == self.whole:
            return self.dag.model
        fed = self._described(self.dag.boundary(piece.places), inputs)
        return self.dag.cut(piece.places, piece.outputs, self._types | fed)

    def run_batches(self, check: Check) -> Sequence[Arrays]:
        batches = [batch.inputs for batch in check.batches]
        return self.clock.infer(self.runtime, self.path, batches, self.timeout)

    def run(self, piece: Piece, inputs: Arrays) -> Arrays:
        return self.run_model(self.model(piece, inputs), inputs)

    def run_model(self, model: onnx.ModelProto, inputs: Arrays) -> Arrays:
        self._count += 1  # A runtime may cache what it compiled by the file's name.
        path = self.folder / f"piece-{self._count}.onnx"
        path.write_bytes(model.SerializeToString())
        try:
            return self.clock.infer(self.runtime, path, [inputs], self.timeout)[0]
        finally:
            path.unlink()

    def _described(self, names: Sequence[str], values: Arrays) -> dict[str, onnx.ValueInfoProto]:
        """An input must have a type and a rank. Where inference gave none, its value tells."""
        described = {}
        for name in names:
            known = self._types.get(name, onnx.ValueInfoProto()).type.tensor_type
            if known.elem_type and known.HasField("shape"):
                continue
            element: int = onnx.helper.np_dtype_to_tensor_dtype(values[name].dtype)
            if self.half and element == onnx.TensorProto.FLOAT:
                element = ELEMENT_TYPES[self.half]
            described[name] = onnx.helper.make_tensor_value_info(
                name, known.elem_type or element, values[name].shape
            )
        return described


def _inferred_types(model: onnx.ModelProto) -> dict[str, onnx.ValueInfoProto]:
    with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        model = onnx.shape_inference.infer_shapes(model)
    # Copies, since a part of a message keeps all of it alive, weights included.
    return {
        value.name: onnx.ValueInfoProto(name=value.name, type=value.type)
        for value in model.graph.value_info
    }
