"""The fp32 oracle: a graph widened and run unoptimised by ulpgate's own ONNX Runtime.

It also simulates the error that rounding alone gives. Both are cached by the content of the files.
"""

import contextlib
import hashlib
import math
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import onnx

from ulpgate import paths
from ulpgate.config.sections import Target
from ulpgate.errors import FileError
from ulpgate.messages.base import digest
from ulpgate.stats.error_statistics import Array, Errors, Pair
from ulpgate.triage import triage
from workers.graph.arrays import Arrays, save_arrays
from workers.graph.model_files import ModelFiles
from workers.graph.precision import Half
from workers.host.atomic import whole_file
from workers.host.failures import NoSignalError
from workers.host.workspace import Workspace
from workers.runtime.inference import Runtime
from workers.runtime.probe_client import ProbeError

METHOD_VERSION = 2
"""Raise it with any change to how a reference is computed, so that no cached one is used."""

FEW_ELEMENTS = 64
# One simulation of a handful of values is itself a matter of luck, so those get several.
DRAWS = 8


class Rounding(NamedTuple):
    rms_error: float
    changed_share: float
    """Of the output's elements."""


def reference_runtime() -> Runtime:
    """Runs any graph in fp32, unoptimised, out of the reach of any commit."""
    installation = Workspace(Path(__file__).parents[2])
    return Runtime(installation, Target(runtime="workers.oracles.adapter:load"))


class Reference:
    """The right answers for one model. A bad file raises InputError; all else, NoSignalError."""

    def __init__(self, model: Path, batches: Sequence[Arrays], timeout: float) -> None:
        self.model, self.batches, self.timeout = model, batches, timeout
        self._key: list[object] = [
            METHOD_VERSION,
            version("onnxruntime"),
            ModelFiles.of(model).digest(),
        ]
        self._key += [_digests(batch) for batch in batches]
        self._outputs: Sequence[Arrays] | None = None
        self._runtime = reference_runtime()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runtime.close()

    def outputs(self) -> Sequence[Arrays]:
        self._outputs = self._outputs or self._cached("outputs", self._infer)
        return self._outputs

    def rounding_errors(self, half: Half, masks: Sequence[Array | None]) -> dict[str, Rounding]:
        """Each output's error when every weight and result is rounded, padding aside."""
        (errors,) = self._cached(half, lambda: [self._simulate(half, masks)])
        return {name: Rounding(*figures.tolist()) for name, figures in errors.items()}

    def _simulate(self, half: Half, masks: Sequence[Array | None]) -> Arrays:
        exact = self.outputs()
        draws: dict[str, list[Errors]] = {name: [] for name in exact[0]}
        for draw in range(DRAWS):
            rounded = self._infer(rounding=half, draw=draw)
            for name, errors in draws.items():
                pairs = [
                    Pair(expected[name], actual[name], mask)
                    for expected, actual, mask in zip(exact, rounded, masks, strict=True)
                ]
                # A detector may find other objects when rounded, which says nothing of the error.
                errors.append(Errors([pair for pair in pairs if pair.is_comparable]))
            if not any(0 < errors[0].compared < FEW_ELEMENTS for errors in draws.values()):
                break
        return {name: np.array(_allowance(errors)) for name, errors in draws.items()}

    def _infer(self, **settings: object) -> Sequence[Arrays]:
        try:
            return self._runtime.infer(self.model, self.batches, self.timeout, **settings).outputs
        except ProbeError as error:
            _require_valid(self.model)
            cause = triage(error.finished.log, error.finished.exit_code)
            message = f"the reference could not run {self.model.name}: {cause.summary}"
            raise NoSignalError(message, log=error.finished.log) from error

    def _cached(self, what: str, compute: Callable[[], Sequence[Arrays]]) -> Sequence[Arrays]:
        path = paths.cache() / "references" / f"{digest([self._key, what])}.npz"
        # Whatever is wrong with a cached file, the cure is to compute it again.
        with contextlib.suppress(Exception):
            return _read(path)
        batches = compute()
        _write(path, batches)
        return batches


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
