"""The fp32 oracle: a graph widened and run unoptimised by ulpgate's own ONNX Runtime.

It also simulates what 16 bits would do to the graph. All is cached by the content of the files.
"""

import contextlib
import hashlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self, Unpack

import numpy as np
import onnx

from ulpgate import paths
from ulpgate.config.sections import Target
from ulpgate.errors import FileError
from ulpgate.messages.base import digest
from ulpgate.messages.results import Category
from ulpgate.stats.error_statistics import Array, Errors, Pair
from ulpgate.triage import triage
from workers.graph.arrays import Arrays, save_arrays
from workers.graph.model_files import ModelFiles
from workers.graph.precision import Half
from workers.graph.ranges import RANGES
from workers.host import harness
from workers.host.atomic import whole_file
from workers.host.failures import NoSignalError
from workers.host.workspace import Workspace
from workers.oracles.options import ReferenceOptions, Tensors
from workers.runtime.inference import Runtime
from workers.runtime.probe_client import ProbeError
from workers.runtime.workloads import Workload

METHOD_VERSION = 4
"""Raise it with any change to how a reference is computed, so that no cached one is used."""

FEW_ELEMENTS = 64
# One simulation of a handful of values is itself a matter of luck, so those get several.
DRAWS = 8
# The standard's evaluator is plain NumPy.
OPINION_SECONDS, OPINION_BYTES = 60, 10**9
_RAN, _WHY_NOT = "::ran", "::why not"


class Rounding(NamedTuple):
    rms_error: float
    changed_share: float
    """Of the output's elements."""


class Range(NamedTuple):
    """The least is above the most for a tensor that was never computed."""

    least: float
    most: float


class CannotRunError(NoSignalError):
    """The reference cannot run this graph or these inputs, and trying again would not help."""


class NoOpinionError(Exception):
    """The standard's evaluator has no answer for a model."""


def reference_runtime() -> Runtime:
    """Runs any graph in fp32, unoptimised, out of the reach of any commit."""
    installation = Workspace(Path(__file__).parents[2], readable=(paths.cache() / "checkouts",))
    return Runtime(installation, Target(runtime="workers.oracles.adapter:load"))


class Reference:
    """The right answers for one model. A bad file raises InputError; all else, NoSignalError."""

    def __init__(self, model: Path, batches: Sequence[Arrays], timeout: float) -> None:
        self.model, self.batches, self.timeout = model, batches, timeout
        self._files = ModelFiles.of(model)
        versions = [METHOD_VERSION, *harness.onnxruntime_versions()]
        self._key = [*versions, self._files.digest(), *map(_digests, batches)]
        self._outputs: Sequence[Arrays] | None = None
        self._runtime = reference_runtime()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runtime.close()

    def outputs(self) -> Sequence[Arrays]:
        self._outputs = self._outputs or self._cached("outputs", self._infer)
        return self._outputs

    def of(self, workload: Workload) -> Sequence[Arrays]:
        """The outputs of a workload whose inputs are this reference's batches."""

        def compute() -> Sequence[Arrays]:
            with self._explained():
                return self._runtime.run(self.model, workload, self.timeout).outputs

        return self._cached([type(workload).__name__, harness.version()], compute)

    def varied(self, **options: Unpack[ReferenceOptions]) -> Sequence[Arrays]:
        return self._cached(options, lambda: self._infer(**options))

    def by_standard(self, nudge: int = 0, *, is_strict: bool = False) -> Sequence[Arrays]:
        """The outputs by the standard's evaluator, which owes nothing to ONNX Runtime."""
        if self._files.size > OPINION_BYTES:
            raise NoOpinionError(f"the model is over {OPINION_BYTES / 1e9:g} GB")
        options = ReferenceOptions(by_standard=nudge, is_strict=is_strict)
        found = self._cached([harness.version(), options], lambda: self._evaluate(options))
        if _WHY_NOT in found[0]:
            raise NoOpinionError(str(found[0][_WHY_NOT]))
        return found

    def _evaluate(self, options: ReferenceOptions) -> Sequence[Arrays]:
        runtime = self._runtime
        runtime.deadline = time.monotonic() + OPINION_SECONDS
        try:
            return runtime.infer(self.model, self.batches, self.timeout, **options).outputs
        except ProbeError as error:
            finished = error.finished
            why = triage(finished.log, finished.exit_code).summary.rpartition("Error: ")[2]
            if finished.timed_out:
                why = f"the evaluator takes over {OPINION_SECONDS} s"
            elif finished.exit_code != 1:  # It may be the machine's fault, so it is not cached.
                raise NoOpinionError(why) from error
            return [{_WHY_NOT: np.array(why)}]
        finally:
            runtime.deadline = math.inf

    def in_true_fp16(self) -> Sequence[Arrays]:
        """The outputs when all that the file keeps in fp16 is rounded, and may overflow."""
        return self._infer(rounding="fp16", rounded="fp16", overflowing="fp16")

    def loaded(self, **options: Unpack[ReferenceOptions]) -> Callable[[Arrays], Arrays]:
        """A function that answers any batch. Its answers are not cached."""
        with self._explained():
            model = self._runtime.load(self.model, self.timeout, **options)
        return self._explained()(model)

    def is_repeatable(self) -> bool:
        """Whether a second process gives the same outputs, as a random model's does not."""

        def compare() -> list[Arrays]:
            first = self.outputs()
            self._runtime.close()
            pairs = (
                (a[name], b[name]) for a, b in zip(first, self._infer(), strict=True) for name in a
            )
            return [{"same": np.array(all(np.array_equal(*it, equal_nan=True) for it in pairs))}]

        return bool(self._cached("repeatable", compare)[0]["same"])

    def ranges(self, tensors: Tensors) -> list[dict[str, Range]]:
        """For each batch, these tensors' ranges in the graph's order."""

        def compute() -> list[Arrays]:
            return list(map(_only_ranges, self._infer(ranges=tensors)))

        return list(map(ranges_in, self._cached(["ranges", tensors], compute)))

    def try_batches(self, tensors: Sequence[str]) -> list[dict[str, Range] | None]:
        """As `ranges`, but with None for each batch that the graph refuses."""

        def attempt(answer: Callable[[Arrays], Arrays], batch: Arrays) -> Arrays:
            with contextlib.suppress(CannotRunError):
                return {_RAN: np.array(True), **_only_ranges(answer(batch))}
            return {}

        def compute() -> list[Arrays]:
            answer = self.loaded(ranges=tensors)
            return [attempt(answer, batch) for batch in self.batches]

        return [ranges_in(it) if it else None for it in self._cached(["tried", tensors], compute)]

    def rounding_errors(
        self, half: Half, rounded: Tensors, masks: Sequence[Array | None], groups: Sequence[range]
    ) -> list[dict[str, Rounding]]:
        """By group of batches, each output's error when tensors are rounded, padding aside."""
        what = [half, rounded, list(map(len, groups))]
        found = self._cached(what, lambda: self._simulate(half, rounded, masks, groups))
        return [{name: Rounding(*it.tolist()) for name, it in each.items()} for each in found]

    def _simulate(
        self, half: Half, tensors: Tensors, masks: Sequence[Array | None], groups: Sequence[range]
    ) -> list[Arrays]:
        exact = self.outputs()
        draws: list[dict[str, list[Errors]]] = [{name: [] for name in exact[0]} for _ in groups]
        for draw in range(DRAWS):
            rounded = self._infer(rounding=half, rounded=tensors, draw=draw)
            for group, of_group in zip(groups, draws, strict=True):
                for name, errors in of_group.items():
                    pairs = [Pair(exact[n][name], rounded[n][name], masks[n]) for n in group]
                    # A detector may find other objects when rounded, which is no measure of error.
                    errors.append(Errors([pair for pair in pairs if pair.is_comparable]))
            counts = (errors[0].compared for each in draws for errors in each.values())
            if not any(0 < count < FEW_ELEMENTS for count in counts):
                break
        return [{name: np.array(_allowance(it)) for name, it in each.items()} for each in draws]

    def _infer(self, **options: Unpack[ReferenceOptions]) -> Sequence[Arrays]:
        with self._explained():
            return self._runtime.infer(self.model, self.batches, self.timeout, **options).outputs

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ProbeError as error:
            if error.step == "load":
                _require_valid(self.model)
            finished = error.finished
            cause = triage(finished.log, finished.exit_code)
            is_refusal = finished.exit_code == 1 and cause.category is not Category.OUT_OF_MEMORY
            message = f"the reference could not run {self.model.name}: {cause.summary}"
            kind = CannotRunError if is_refusal else NoSignalError
            raise kind(message, log=finished.log) from error

    def _cached(self, what: object, compute: Callable[[], Sequence[Arrays]]) -> Sequence[Arrays]:
        path = paths.cache() / "references" / f"{digest([self._key, what])}.npz"
        # Whatever is wrong with a cached file, the cure is to compute it again.
        with contextlib.suppress(Exception):
            return _read(path)
        batches = compute()
        _write(path, batches)
        return batches


def ranges_in(outputs: Arrays) -> dict[str, Range]:
    found = _only_ranges(outputs).items()
    return {name.removeprefix(RANGES): Range(-float(it[1]), float(it[0])) for name, it in found}


def _only_ranges(outputs: Arrays) -> Arrays:
    return {name: array for name, array in outputs.items() if name.startswith(RANGES)}


def _digests(batch: Arrays) -> dict[str, object]:
    return {
        name: [str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
        for name, array in batch.items()
    }


def _allowance(draws: Sequence[Errors]) -> Rounding:
    """The draws' RMS error, raised for a few values since their own error varies as widely."""
    mean_square = sum(draw.rms_error**2 for draw in draws) / len(draws)
    count = max(draws[0].compared, 1)
    rms_error = math.sqrt(mean_square) * (1 + 2 / count if count < FEW_ELEMENTS else 1)
    return Rounding(rms_error, max(draw.over_tolerance for draw in draws) / count)


def _require_valid(model: Path) -> None:
    """Asked only after a failure, since the checker refuses files that runtimes accept."""
    try:
        onnx.checker.check_model(model)
    except (onnx.checker.ValidationError, UnicodeError) as error:
        raise FileError(
            model, f"{model} is not valid ONNX: {' '.join(str(error).split())}"
        ) from error


def _read(path: Path) -> list[Arrays]:
    with np.load(path) as stored:
        batches: list[dict[str, Array]] = [{} for _ in range(stored["batches"])]
        for key in stored.files[1:]:
            number, _, name = key.partition(":")
            batches[int(number)][name] = stored[key]
    return list(batches)


def _write(path: Path, batches: Sequence[Arrays]) -> None:
    arrays = {f"{n}:{name}": a for n, batch in enumerate(batches) for name, a in batch.items()}
    with whole_file(path) as file:
        save_arrays(file, {"batches": np.array(len(batches)), **arrays})
