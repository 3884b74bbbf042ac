"""Judges head against base from pairs of fresh processes that were measured side by side.

It is a sequential paired t-test on the log ratio of head's cost to base's, called the loss. One
pair is one observation, since two processes of one build differ by more than the samples inside
them suggest. The sides take turns at starting first, as in an AB/BA crossover design.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from statistics import fmean, median, pvariance, variance
from typing import Self

from scipy.special import stdtrit

from ulpgate.messages.evidence import Comparison

TAIL = 0.025
"""The probability on each side of the 95% confidence interval."""
FALSE_BLOCKS = 0.0005
"""The significance level for a block. The Bonferroni correction divides it among the cases."""
POWER = 0.8
FRESH_PAIRS = 2
"""How many pairs must show a loss again, after those that raised the alarm."""
PAIRS_FOR_SMALL_LOSS = 5
"""Memory layout can make a process a little slow throughout, and even three in a row."""
LARGE_LOSS = 20
"""In multiples of the usual spread between pairs."""
MOST_PAIRS_IN_OVERTIME = 12
PAIRS_FOR_ORDER = 4
"""With this many, the order effect is estimated and removed. It can be 5% on a quiet machine, as
the first process gets the scattered pages of memory."""
PRIOR_PAIRS = 2
"""The prior's degrees of freedom. With it, a few pairs that agree by luck prove little."""
LEAST_COST = 1e-9
"""Stands for zero, which has no ratio. A coarse clock can read it, and so can an unused step."""


@dataclass(frozen=True)
class PairedRule:
    metric: str
    min_effect: float
    """The smallest loss that counts, as a fraction."""
    spread: float
    """The usual standard deviation of the loss between pairs."""
    least: float = 0.0
    """The smallest loss that counts, in the metric's unit."""
    cases: int = 1


@dataclass(frozen=True)
class ProcessPair:
    """One process of each side."""

    base: float
    head: float
    loss: float
    variance: float = 0.0
    """The loss's variance, estimated from the samples within this pair."""

    @classmethod
    def of_values(cls, base: float, head: float) -> Self:
        return cls(max(base, LEAST_COST), max(head, LEAST_COST), _log(head) - _log(base))

    @classmethod
    def of_turns(cls, base: Sequence[float], head: Sequence[float]) -> Self:
        """From each side's cost in turns that were taken in the order ABBA ABBA…"""
        losses = [_log(after) - _log(before) for before, after in zip(base, head, strict=True)]
        blocks = [fmean(block) for block in zip(losses[::2], losses[1::2], strict=True)]
        return cls(median(base), median(head), *_trimmed_mean(blocks))


class Need(IntEnum):
    """What another pair would be good for."""

    NOTHING = 0
    CLARITY = 1  # worth it while there is time
    CONFIRMATION = 2  # worth overrunning the time


def compare(pairs: Sequence[ProcessPair], rule: PairedRule) -> Comparison:
    estimate, limit = _estimate(pairs, rule), _limit(pairs, rule)
    base = median(pair.base for pair in pairs)
    confirmed = _is_confirmed(pairs, rule)
    suspect = not confirmed and estimate.shows(limit, TAIL)
    return Comparison(
        metric=rule.metric,
        base=base,
        head=base * math.exp(estimate.loss),
        ratio=math.exp(estimate.loss),
        low=math.exp(estimate.low),
        high=math.exp(estimate.high),
        detectable=math.expm1(max(limit, estimate.margin(TAIL) + estimate.margin(1 - POWER))),
        confirmed=confirmed,
        suspect=suspect,
        improved=_is_confirmed(mirrored(pairs), rule),
        noisy=not confirmed and not suspect and estimate.high > limit,
    )


def need(pairs: Sequence[ProcessPair], rule: PairedRule, *, settle: bool = True) -> Need:
    """The stopping rule. Without `settle`, pairs are wanted only for a clear or large loss."""
    if len(pairs) < 2:
        return Need.CONFIRMATION
    if _is_confirmed(pairs, rule):
        return Need.NOTHING

    estimate, limit = _estimate(pairs, rule), _limit(pairs, rule)
    large = LARGE_LOSS * rule.spread
    shows = estimate.shows(limit, TAIL)
    may_be_large = estimate.loss >= max(limit, large / 2) and estimate.high >= 2 * large
    may_have_doubled = not shows and estimate.loss >= max(limit, math.log(2))
    if (shows and estimate.loss >= large) or (settle and may_be_large) or may_have_doubled:
        return Need.CONFIRMATION if len(pairs) < MOST_PAIRS_IN_OVERTIME else Need.CLARITY
    if shows:
        fewest = max(PAIRS_FOR_SMALL_LOSS, _first_alarm(pairs, rule) + FRESH_PAIRS)
        return Need.CONFIRMATION if len(pairs) < fewest else Need.CLARITY

    gain = mirrored(pairs)
    unproven_gain = _estimate(gain, rule).shows(limit, TAIL) and not _is_confirmed(gain, rule)
    return Need.CLARITY if settle and (estimate.high > limit or unproven_gain) else Need.NOTHING


@dataclass(frozen=True)
class _Estimate:
    loss: float
    error: float
    freedom: int

    def margin(self, tail: float) -> float:
        return self.error * float(stdtrit(self.freedom, 1 - tail))

    @property
    def low(self) -> float:
        return self.loss - self.margin(TAIL)

    @property
    def high(self) -> float:
        return self.loss + self.margin(TAIL)

    def shows(self, limit: float, tail: float) -> bool:
        return self.loss >= limit and self.loss > self.margin(tail)


def _estimate(pairs: Sequence[ProcessPair], rule: PairedRule) -> _Estimate:
    """A moderated t estimate of the loss: a variance below the prior is shrunk up towards it."""
    losses = [pair.loss for pair in pairs]
    orders = [losses[::2], losses[1::2]] if len(pairs) >= PAIRS_FOR_ORDER else [losses]
    squares = sum(len(order) * pvariance(order) for order in orders)
    freedom = len(pairs) - len(orders)
    expected = rule.spread**2 + fmean(pair.variance for pair in pairs)
    pooled = (PRIOR_PAIRS * expected + squares) / (PRIOR_PAIRS + freedom)
    of_one_pair = max(squares / max(freedom, 1), pooled)
    error = math.sqrt(sum(of_one_pair / len(order) for order in orders)) / len(orders)
    return _Estimate(fmean(map(fmean, orders)), error, PRIOR_PAIRS + freedom)


def _limit(pairs: Sequence[ProcessPair], rule: PairedRule) -> float:
    cheaper = min(median(pair.base for pair in pairs), median(pair.head for pair in pairs))
    return math.log1p(max(rule.min_effect, rule.least / cheaper if cheaper > 0 else 0))


def _first_alarm(pairs: Sequence[ProcessPair], rule: PairedRule) -> int:
    """How many pairs it took for a loss to appear. The later ones are its replication."""
    limit = _limit(pairs, rule)
    counts = range(1, len(pairs))
    return next((n for n in counts if _estimate(pairs[:n], rule).shows(limit, 0.2)), len(pairs))


def _is_confirmed(pairs: Sequence[ProcessPair], rule: PairedRule) -> bool:
    estimate, limit = _estimate(pairs, rule), _limit(pairs, rule)
    fresh = pairs[_first_alarm(pairs, rule) :]
    return (
        len(fresh) >= FRESH_PAIRS
        and (len(pairs) >= PAIRS_FOR_SMALL_LOSS or estimate.loss >= LARGE_LOSS * rule.spread)
        and _estimate(fresh, rule).shows(limit, TAIL)
        and estimate.shows(limit, FALSE_BLOCKS / rule.cases)
    )


def mirrored(pairs: Sequence[ProcessPair]) -> list[ProcessPair]:
    """With each gain as a loss."""
    return [replace(pair, loss=-pair.loss) for pair in pairs]


def _trimmed_mean(values: Sequence[float]) -> tuple[float, float]:
    """The 20% trimmed mean, and its variance by winsorizing (Tukey and McLaughlin, 1963)."""
    cut = len(values) // 5
    kept = sorted(values)[cut : len(values) - cut]
    if len(kept) < 2:
        return kept[0], 0.0
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    return fmean(kept), variance(winsorized) * len(values) / len(kept) ** 2


def _log(cost: float) -> float:
    return math.log(max(cost, LEAST_COST))
