"""The reference's values of a graph's inner tensors on one batch, computed on demand."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

import numpy as np
import onnx

from ulpgate.stats.error_statistics import Array, Errors, Pair
from workers.checks.check import Batch
from workers.diagnose.subgraph_runner import Clock, SubgraphRunner
from workers.graph.arrays import Arrays, is_float
from workers.graph.cutting import Piece
from workers.graph.files import read_graph
from workers.graph.precision import LARGEST, Half
from workers.graph.staging import is_large, stage
from workers.graph.unrolling import unrolled
from workers.oracles.options import ReferenceOptions
from workers.oracles.reference import ranges_in, reference_runtime
from workers.runtime.loaded_model import fit_inputs
from workers.runtime.probe_client import ProbeError

# Attention masks add -10,000 or less. Beside such a value, every real error would vanish.
MASKED_BELOW = -5000
# A run of the reference costs the same for one tensor or many, until they fill the memory.
FETCHED_TOGETHER = 100


class GroundTruth:
    def __init__(self, reference: Path, batch: Batch, half: Half | None, clock: Clock) -> None:
        self.reference, self.batch, self.half, self.clock = reference, batch, half, clock
        self._scratch = TemporaryDirectory(prefix="ulpgate-locate-")
        self._folder = Path(self._scratch.name)
        if is_large(reference):  # It is read again for every fetch.
            self._use(stage(reference, self._folder))
        self.names = _tensors(read_graph(self.reference))
        """The reference's tensors. One is removed if computing it fails."""
        self.values: dict[str, Array] = {}
        self.rounding: dict[str, float] = {}
        """The RMS error that rounding to `half` gives each of the values."""
        self._runtime, self._oracle = reference_runtime(), ReferenceOptions()

    def close(self) -> None:
        self._runtime.close()
        self._scratch.cleanup()

    def turn_to_standard(self) -> None:
        """Take all values from the standard's evaluator, where ONNX Runtime's cannot be used."""
        self._oracle, self.values, self.rounding = ReferenceOptions(by_standard=0), {}, {}
        self.names = _tensors(read_graph(self.reference))

    def unrolled(self, model: onnx.ModelProto, folder: Path) -> onnx.ModelProto:
        """A model whose weights are in `folder`, with the branches and loops of this batch flat."""

        def largest(partly: onnx.ModelProto, tensors: Sequence[str]) -> dict[str, float]:
            (path := folder / "unrolling.onnx").write_bytes(partly.SerializeToString())
            found = ranges_in(self._infer(path, ranges=tensors))
            return {name: extremes.most for name, extremes in found.items()}

        return unrolled(model, largest)

    def unroll_reference(self) -> None:
        is_staged = self.reference.parent == self._folder
        model = read_graph(self.reference) if is_staged else stage(self.reference, self._folder)
        self._use(model := self.unrolled(model, self._folder))
        self.names = _tensors(model)

    def fetch(self, needed: Iterable[str], likely: Iterable[str] = ()) -> None:
        """Compute what is needed now and, if they are few, those that may be needed next."""
        missing = self._missing(needed)
        if not missing:
            return
        extra = self._missing(likely) - missing
        if extra and len(extra) <= FETCHED_TOGETHER and self._compute(missing | extra):
            return
        if not self._compute(missing):
            self.names -= missing

    def inputs(
        self, runner: SubgraphRunner, piece: Piece, likely: Iterable[str] = ()
    ) -> Arrays | None:
        """A piece's inputs, or None if one cannot be computed or overflows its type."""
        boundary = runner.dag.boundary(piece.nodes)
        self.fetch(boundary, likely)
        if not self.values.keys() >= set(boundary):
            return None
        exact = {**self.batch.inputs, **{name: self.values[name] for name in boundary}}
        fitted = fit_inputs(runner.cutter.model(piece, exact).graph, exact)
        overflows = any(
            (np.isinf(fitted[name]) & (exact[name] > MASKED_BELOW) & np.isfinite(exact[name])).any()
            for name in boundary
            if name in fitted and is_float(fitted[name].dtype)
        )
        return None if overflows else fitted

    def pair(self, name: str, actual: Array) -> Pair:
        """Pair an inner tensor with its reference, setting elements to be ignored to NaN."""
        expected = self.values[name]
        if expected.shape != actual.shape or not is_float(expected.dtype):
            return Pair(expected, actual, self.batch.mask)
        wide = actual.astype(expected.dtype)
        ignored = (expected < MASKED_BELOW) & (wide < MASKED_BELOW)
        if actual.dtype == np.float16:
            # Exposing a tensor makes a runtime narrow what it may keep wide in the real run.
            ignored |= (np.abs(expected) > LARGEST["fp16"]) & np.isinf(wide)
        expected, wide = (np.where(ignored, np.nan, values) for values in (expected, wide))
        return Pair(expected, wide, self.batch.mask)

    def _use(self, staged: onnx.ModelProto) -> None:
        self.reference = self._folder / "reference.onnx"
        self.reference.write_bytes(staged.SerializeToString())

    def _missing(self, names: Iterable[str]) -> set[str]:
        return self.names.intersection(names) - self.values.keys()

    def _compute(self, names: set[str]) -> bool:
        try:
            exact = self._infer(tensors=sorted(names))
            rounded = self._infer(tensors=sorted(names), rounding=self.half) if self.half else {}
        except ProbeError:
            return False
        self.values |= exact
        self.names -= names - exact.keys()
        for name, values in rounded.items():
            if values.shape == exact[name].shape:
                self.rounding[name] = Errors([self.pair(name, values)]).rms_error
        return True

    def _infer(self, model: Path | None = None, **options: Unpack[ReferenceOptions]) -> Arrays:
        model, inputs, seconds = model or self.reference, self.batch.inputs, self.clock.seconds
        options |= self._oracle
        return self.clock.infer(self._runtime, model, [inputs], seconds, **options)[0]


def _tensors(model: onnx.ModelProto) -> set[str]:
    return {name for node in model.graph.node for name in node.output if name}
