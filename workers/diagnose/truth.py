"""The reference's values of a graph's inner tensors on one batch, computed on demand."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ulpgate.stats.error_statistics import Array, Errors, Pair
from workers.checks.check import Batch
from workers.diagnose.subgraph_runner import Clock, SubgraphRunner
from workers.graph.arrays import Arrays, is_float
from workers.graph.cutting import Piece
from workers.graph.files import read_graph
from workers.graph.precision import LARGEST, Half
from workers.graph.staging import is_large, stage
from workers.oracles.reference import reference_runtime
from workers.runtime.inference import fit_inputs
from workers.runtime.probe_client import ProbeError

# Attention masks add -10,000 or less. Beside such a value, every real error would vanish.
MASKED_BELOW = -5000
# A run of the reference costs the same for one tensor or many, until they fill the memory.
FETCHED_TOGETHER = 100


class GroundTruth:
    def __init__(self, reference: Path, batch: Batch, half: Half | None, clock: Clock) -> None:
        self.reference, self.batch, self.half, self.clock = reference, batch, half, clock
        self._scratch = TemporaryDirectory(prefix="ulpgate-locate-")
        if is_large(reference):  # It is read again for every fetch.
            self.reference = Path(self._scratch.name, reference.name)
            self.reference.write_bytes(stage(reference, self.reference.parent).SerializeToString())
        graph = read_graph(self.reference).graph
        self.names = {name for node in graph.node for name in node.output if name}
        """The reference's tensors. One is removed if computing it fails."""
        self.values: dict[str, Array] = {}
        self.rounding: dict[str, float] = {}
        """The RMS error that rounding to `half` gives each of the values."""
        self._runtime = reference_runtime()

    def close(self) -> None:
        self._runtime.close()
        self._scratch.cleanup()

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

    def _infer(self, **settings: object) -> Arrays:
        inputs, seconds = self.batch.inputs, self.clock.seconds
        return self.clock.infer(self._runtime, self.reference, [inputs], seconds, **settings)[0]
