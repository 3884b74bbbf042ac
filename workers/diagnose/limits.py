"""Derives a limit for each inner tensor from the limits on the case's outputs."""

from collections.abc import Mapping

from ulpgate.stats.error_statistics import Array, Errors, Pair
from ulpgate.stats.tolerance import Budget, Elementwise, Limit, RelativeRms, compare
from workers.diagnose.truth import GroundTruth
from workers.graph.arrays import is_float
from workers.graph.precision import EPSILON, Half

# Rounding once moves a value by about a fifth of epsilon, as an RMS.
ONE_ROUNDING = 0.2
FP32_NOISE = 1e-6
DEFAULT_BUDGET = 2
# An error grows on its way through a graph, so at its source it is below the outputs' limit.
INNER_SHARE = 0.1
INNER_DRIFT = 1.2


def simulated_type(limits: Mapping[str, Limit], half: Half | None) -> Half | None:
    """The type whose rounding is to be expected in the inner tensors, if any."""
    for limit in limits.values():
        if isinstance(limit, Budget):
            return "bf16" if limit.precision == "bf16" else "fp16"
    return half


class Limits:
    def __init__(self, limits: Mapping[str, Limit], truth: GroundTruth) -> None:
        self.of_outputs, self.truth = limits, truth

    def pair(self, name: str, actual: Array) -> Pair:
        batch = self.truth.batch
        if name in self.of_outputs:
            return Pair(batch.expected[name], actual, batch.mask)
        return self.truth.pair(name, actual)

    def has_reference(self, name: str) -> bool:
        return name in self.of_outputs or name in self.truth.names

    def limit(self, name: str, on_base: Array | None = None) -> Limit:
        """A tensor's limit. Given its values on base, that is a margin over base's error."""
        if on_base is not None and (pair := self.pair(name, on_base)).is_comparable:
            noise = self.rounding_error(name) / 4 or FP32_NOISE * self.magnitude(name)
            return Budget(INNER_DRIFT, max(Errors([pair]).rms_error, noise))
        return self.of_outputs.get(name) or self._inner(name)

    def is_wrong(self, name: str, actual: Array, on_base: Array | None = None) -> bool:
        return not compare(name, [self.pair(name, actual)], self.limit(name, on_base)).passed

    def relative_error(self, name: str, actual: Array) -> float | None:
        diff = compare(name, [self.pair(name, actual)], RelativeRms(1))
        return None if diff.problem else diff.rms_error / (self.magnitude(name) or 1)

    def magnitude(self, name: str) -> float:
        """The RMS of a tensor's reference values."""
        expected = self.truth.batch.expected if name in self.of_outputs else self.truth.values
        return Errors([self.pair(name, expected[name])]).rms_expected

    def rounding_error(self, name: str) -> float:
        if isinstance(limit := self.of_outputs.get(name), Budget):
            return limit.rounding_error
        if not self.truth.half or name not in self.truth.values:
            return 0
        once = ONE_ROUNDING * EPSILON[self.truth.half] * self.magnitude(name)
        has_floats = is_float(self.truth.values[name].dtype)
        return max(self.truth.rounding.get(name, 0), once * has_floats)

    def _inner(self, name: str) -> Limit:
        limits = self.of_outputs.values()
        shares = [limit.rms for limit in limits if isinstance(limit, RelativeRms)]
        factors = [limit.factor for limit in limits if isinstance(limit, Budget)]
        if shares and not factors:
            return RelativeRms(max(shares))
        if self.truth.half:
            return Budget(max(factors, default=DEFAULT_BUDGET), self.rounding_error(name))
        if not is_float(self.truth.values[name].dtype):
            return Elementwise(0, 0)
        loosest = max(max(it.atol, it.rtol) for it in limits if isinstance(it, Elementwise))
        share = max(INNER_SHARE * loosest, 10 * FP32_NOISE)
        return Elementwise(share * self.magnitude(name), share)
