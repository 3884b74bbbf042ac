"""How far the sampled outputs of some timed calls are from those of others."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import onnx

from ulpgate.stats.error_statistics import Array
from workers.graph.operators import is_quantised
from workers.graph.precision import half_precision
from workers.runtime.loaded_model import element_types
from workers.runtime.probe_messages import Outputs, Sample

Answers = Mapping[int, Outputs]
"""By the call's number."""

FULL, HALF, ROUNDED = 2e-4, 0.03, 0.25
"""The relative RMS error that is never wrong: in fp32, in 16 bits, and in integers."""
_ABSENT = Sample(-1, np.empty(0))
_Error = Callable[[Sample, Sample, float], float]


class SampledOutputs:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._types = element_types(graph.output)
        self.rounding = ROUNDED if is_quantised(graph) else HALF if half_precision(graph) else FULL

    def floor(self, output: str) -> float:
        is_integer = output in self._types and self._types[output].kind in "biu"
        return ROUNDED if is_integer else self.rounding

    def errors(self, actual: Answers, expected: Answers) -> dict[str, Array]:
        """By output, the RMS error in each expected call, over the RMS of all its values."""
        return self._by_output(actual, expected, _error)

    def unordered_errors(self, actual: Answers, expected: Answers) -> dict[str, Array]:
        """The same for the values' distributions, which a new draw or order hardly changes."""
        return self._by_output(actual, expected, _unordered_error)

    def _by_output(self, actual: Answers, expected: Answers, error: _Error) -> dict[str, Array]:
        names = {name for outputs in expected.values() for name in outputs}
        return {name: self._errors(name, actual, expected, error) for name in sorted(names)}

    def _errors(self, name: str, actual: Answers, expected: Answers, error: _Error) -> Array:
        pairs = [(self._read(name, actual[n]), self._read(name, expected[n])) for n in expected]
        every = np.concatenate([want.values for _, want in pairs])
        scale = _rms(every[np.isfinite(every)]) or 1.0
        return np.array([error(got, want, scale) for got, want in pairs])

    def _read(self, name: str, outputs: Outputs) -> Sample:
        size, values = outputs.get(name, _ABSENT)
        if values.dtype.kind == "V":  # The bytes of a type that NumPy lacks.
            declared = self._types.get(name)
            if declared is None or declared.itemsize != values.itemsize or declared.kind == "O":
                return _ABSENT
            values = values.view(declared)
        return Sample(size, values.real.astype(np.float64))


def are_identical(first: Outputs, second: Outputs) -> bool:
    return _as_bytes(first) == _as_bytes(second)


def _as_bytes(outputs: Outputs) -> dict[str, bytes]:
    return {name: sample.values.tobytes() for name, sample in outputs.items()}


def _error(got: Sample, want: Sample, scale: float) -> float:
    """A NaN or an infinity that only one has counts as an error of a typical value."""
    if (got.size, len(got.values)) != (want.size, len(want.values)):
        return math.inf
    with np.errstate(invalid="ignore"):
        off = np.nan_to_num((got.values - want.values) / scale, nan=1, posinf=1, neginf=1)
    is_same = (got.values == want.values) | (np.isnan(got.values) & np.isnan(want.values))
    return _rms(off * ~is_same)


def _unordered_error(got: Sample, want: Sample, scale: float) -> float:
    """The error of the quantiles, or the share of values that one lacks if that is more."""
    if got is _ABSENT:
        return math.inf
    lacking = abs(got.size - want.size) / max(got.size, want.size, 1)
    if not (count := min(len(got.values), len(want.values))):
        return lacking
    places = (np.arange(count) + 0.5) / count
    quantiles = (np.sort(it.values)[(places * len(it.values)).astype(int)] for it in (got, want))
    actual, expected = (Sample(count, each) for each in quantiles)
    return max(lacking, _error(actual, expected, scale))


def _rms(values: Array) -> float:
    return float(np.linalg.norm(values)) / math.sqrt(max(len(values), 1))
