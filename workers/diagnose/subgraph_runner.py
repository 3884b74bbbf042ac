"""Runs pieces of a check's graph in one workspace's runtime, within a time budget."""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from ulpgate.config.sections import Target
from workers.checks.check import Check
from workers.graph.arrays import Arrays
from workers.graph.cutting import Cutter, Piece
from workers.graph.dag import Dag
from workers.graph.staging import stage
from workers.host.workspace import Workspace
from workers.runtime.inference import Runtime
from workers.runtime.probe_client import ProbeError


class OutOfTimeError(Exception):
    """The time for locating is spent."""


class Clock:
    """The time budget of one search, which every run of a model counts against."""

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
            self._check()  # Running out of budget must not be mistaken for a hang.
            raise


class SubgraphRunner:
    """Pieces are written to a folder of their own, beside one copy of the model's weight files."""

    def __init__(self, check: Check, workspace: Workspace, target: Target, clock: Clock) -> None:
        self.path = check.model_in(workspace)
        self._scratch = TemporaryDirectory(prefix="ulpgate-locate-")
        self.folder = Path(self._scratch.name)
        self.cutter = Cutter(stage(self.path, self.folder))
        self.clock, self.timeout = clock, check.timeout
        self.runtime = Runtime(workspace, target)
        self._count = 0

    @property
    def dag(self) -> Dag:
        return self.cutter.dag

    def close(self) -> None:
        self.runtime.close()
        self._scratch.cleanup()

    def run_batches(self, check: Check) -> Sequence[Arrays]:
        batches = [batch.inputs for batch in check.batches]
        return self.clock.infer(self.runtime, self.path, batches, self.timeout)

    def run(self, piece: Piece, inputs: Arrays) -> Arrays:
        return self.run_model(self.cutter.model(piece, inputs), inputs)

    def run_model(self, model: onnx.ModelProto, inputs: Arrays) -> Arrays:
        self._count += 1  # A runtime may cache what it compiled by the file's name.
        path = self.folder / f"piece-{self._count}.onnx"
        path.write_bytes(model.SerializeToString())
        try:
            return self.clock.infer(self.runtime, path, [inputs], self.timeout)[0]
        finally:
            path.unlink()
