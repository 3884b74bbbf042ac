"""Judges an output against its reference by one of three limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

from ulpgate.messages.evidence import OutputDiff, Problem
from ulpgate.stats.error_statistics import Errors, Pair, stacked_shape

# Stands for any error where none is allowed, since a metric must be finite.
MOST_BUDGET = 1e12
# No looser limit is suggested for an error that is more than rounding could be: this many times
# the present limit, or this share of the values themselves.
MOST_LOOSENING, MOST_ROUNDING = 4, 0.005


@dataclass(frozen=True)
class Elementwise:
    """Every element is within atol + rtol * |reference|, as in `numpy.allclose`."""

    atol: float = 1e-3
    rtol: float = 1e-3

    def __str__(self) -> str:
        return f"every error ≤ {self.atol:g} + {self.rtol:g} × |reference|"

    def used(self, errors: Errors) -> float:
        """The error as a share of the limit. More than 1 fails."""
        return errors.most_of_tolerance

    def needed(self, errors: Errors) -> str:
        return f"atol = {_round_up(errors.needed_atol)}, rtol = {self.rtol:g}"


@dataclass(frozen=True)
class RelativeRms:
    """RMS error over the reference's largest magnitude is at most `rms`."""

    rms: float
    largest: float = 0
    """Known from other inputs. A few values may all be small by chance."""

    def __str__(self) -> str:
        return f"RMS error ≤ {self.rms:.3g} × the largest value"

    def used(self, errors: Errors) -> float:
        return ratio(errors.rms_error, self.rms * max(errors.largest, self.largest))

    def needed(self, errors: Errors) -> str:
        if errors.rms_error and not errors.largest:
            return f"atol = {_round_up(errors.max_error)}, rtol = 0"
        return f"rms = {_round_up(ratio(errors.rms_error, errors.largest) or self.rms)}"


@dataclass(frozen=True)
class Budget:
    """RMS error is at most `factor` times the RMS error that rounding alone gives."""

    factor: float
    rounding_error: float
    precision: str = "fp16"
    changed_share: float | None = None
    """For integers, the share that rounding changes, which limits how many may differ.

    One flipped class id is so far from the right one that its RMS error would allow every id to
    be off by one.
    """

    def __str__(self) -> str:
        also = "" if self.changed_share is None else ", in about as many places"
        return f"RMS error ≤ {self.factor:g} × {self.precision} rounding error{also}"

    def used(self, errors: Errors) -> float:
        differing = ratio(errors.over_tolerance, self.most_differing(errors.compared))
        return max(ratio(errors.rms_error, self.factor * self.rounding_error), differing)

    def most_differing(self, count: int) -> float:
        if (share := self.changed_share) is None:
            return math.inf
        return min(self.factor * (share * count + 2), max(count * (1 + share) / 2, 1))

    def needed(self, errors: Errors) -> str:
        has_too_many = errors.over_tolerance > self.most_differing(errors.compared)
        if has_too_many or (errors.rms_error and not self.rounding_error):
            return f"atol = {_round_up(errors.max_error)}, rtol = 0"
        return f"budget = {_round_up(ratio(errors.rms_error, self.rounding_error) or self.factor)}"


Limit = Elementwise | RelativeRms | Budget


def compare(name: str, pairs: Sequence[Pair], limit: Limit) -> OutputDiff:
    """Judge one output over all its batches, which count as one tensor.

    A NaN or an infinity passes only where the reference has the same.
    """
    for pair in pairs:
        if not pair.is_comparable:
            words = f"has shape {list(pair.actual.shape)}, not {list(pair.expected.shape)}"
            return unfit(name, pair.expected.shape, limit, Problem.SHAPE, words)

    elementwise = limit if isinstance(limit, Elementwise) else Elementwise(0, 0)
    errors = Errors(pairs, elementwise.atol, elementwise.rtol)
    kind, problem = _special_values(errors)
    used = min(limit.used(errors), MOST_BUDGET)
    return OutputDiff(
        name=name,
        shape=stacked_shape(pairs),
        rule=str(limit),
        passed=used <= 1 and not problem,
        problem=problem,
        problem_kind=kind,
        budget_used=used,
        drift_floor=_drift_floor(limit),
        compared=errors.compared,
        rms_error=errors.rms_error,
        max_error=errors.max_error,
        rounding_error=limit.rounding_error if isinstance(limit, Budget) else None,
        cosine=errors.cosine,
        top1=errors.top1,
        nans=errors.nans,
        infinities=errors.infinities,
        reference_nans=errors.reference_nans,
        reference_infinities=errors.reference_infinities,
        wrong_elements=errors.over_tolerance if isinstance(limit, Elementwise) else 0,
        wrong_special_values=errors.new_nans + errors.new_infinities + errors.newly_finite,
        would_pass=""
        if problem or _is_plain_fault(errors, used)
        else f"tolerance = {{ {limit.needed(errors)} }}",
        histogram=errors.histogram,
        error_map=errors.error_map,
        worst=errors.worst,
    )


def unfit(name: str, shape: tuple[int, ...], limit: Limit, kind: Problem, words: str) -> OutputDiff:
    """The diff of an output whose values cannot be compared at all."""
    return OutputDiff(
        name=name, shape=shape, rule=str(limit), passed=False, problem=words, problem_kind=kind
    )


def ratio(error: float, allowed: float) -> float:
    if not error:
        return 0.0
    return min(error / allowed, MOST_BUDGET) if allowed else MOST_BUDGET


def _drift_floor(limit: Limit) -> float:
    """A share of the largest value is a loose limit, under which a real fault has much room."""
    if isinstance(limit, Budget):
        return 1 / limit.factor
    return 0.1 if isinstance(limit, RelativeRms) else 0.5


def _is_plain_fault(errors: Errors, used: float) -> bool:
    is_large = errors.rms_error > MOST_ROUNDING * errors.rms_expected
    return used > 1 and (is_large or used > MOST_LOOSENING)


def _special_values(errors: Errors) -> tuple[Problem | None, str]:
    if errors.new_nans:
        return Problem.NAN, f"has {errors.new_nans:,} NaN where the reference has none"
    if count := errors.new_infinities:
        noun = "infinity" if count == 1 else "infinities"
        return Problem.INFINITY, f"has {count:,} {noun} that the reference lacks"
    if errors.newly_finite:
        return Problem.FINITE, f"is finite at {errors.newly_finite:,} of the reference's NaN or ±∞"
    return None, ""


def _round_up(value: float) -> str:
    """Two significant digits, just above the value, so that the written limit does pass."""
    above = value * (1 + 1e-9) if math.isfinite(value) else MOST_BUDGET
    return f"{float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(above)):g}"
