"""The history rule: judges a benchmark that was timed without base beside it, by its past values.

It is an outlier test with a one-sided control limit, as on a Shewhart chart for individual values.
A value is bad if its loss, counted from the median of the target branch's last values, is over

    max(minimum effect, worst recent value) + margin * noise

The worst recent value is there because timings are seldom normal: what the branch itself lately
showed, such as a second mode, is no regression. The noise is a robust standard deviation.

A slow machine slows every benchmark at once. So the suite's median shift on each run is first
subtracted, as in a median polish. That shift is tested as a series of its own, or a change that
slows everything would pass. One bad run is a suspect; a majority of two or more confirms it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ulpgate.messages.results import Better
from ulpgate.stats import robust
from ulpgate.stats.robust import Floats, Values

LOOK_BACK = 100
"""How many commits of history are read."""
MIN_HISTORY = 5
"""With fewer values than this, nothing is judged. The level is the median of as many."""
FULL_HISTORY = 30
"""With fewer values than this, the margin is wider in proportion."""
RECENT = 20
"""How many values a new one must be worse than."""
SMALLEST_SUITE = 8
"""In a smaller suite, a shift of most benchmarks says nothing about the machine."""
USUAL_SUITE = 40
SETTLED = 8
"""A lasting improvement: this many values in a row were all worse than every value since."""

WITHOUT_HISTORY = 0.25
"""The fixed threshold for a series that is too short for its noise to be estimated."""
BEYOND_NOISE = 3
"""A value this many times base's is a loss, whatever the history holds."""
GROSS = 1.5
"""A value this many times the worst that the series has lately shown is no ordinary spike."""

# In standard deviations of a series' noise.
MARGIN = 1.5
MARGIN_FOR_ONE_RUN = 6.0
SPIKE_CAP = 3.0

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Series:
    history: Values
    """Oldest first, and ending at base. A suite's series have one place for each commit."""
    values: Values
    """One for each run of head, oldest first."""
    better: Better = Better.LOWER


class SeriesState(StrEnum):
    UNCHANGED = "unchanged"
    SUSPECT = "suspect"
    SLOWER = "slower"
    FASTER = "faster"
    TOO_LITTLE_HISTORY = "too_little_history"


_STATES = {state.value: state for state in SeriesState}


@dataclass(frozen=True)
class Judgement:
    state: SeriesState
    level: float | None
    """The baseline: the series' current value on the target branch."""
    value: float | None
    """The median of head's runs. Of an even number, the better of the middle two."""
    detectable: float | None = None
    """The smallest loss, as a fraction, that would have been found."""
    suite_moved: bool = False
    """Whether the suite as a whole moved the same way, which a changed machine would also do."""
    is_gross: bool = False
    """Whether it is a loss far outside the series' history."""

    @property
    def change(self) -> float | None:
        """From the level to the value, as a fraction. Positive is higher, whichever is better."""
        if self.level is None or self.value is None:
            return None
        return robust.change(self.level, self.value)


def judge_timings(
    series: Sequence[Series], min_effect: float, *, once: bool = False
) -> list[Judgement]:
    """Judge a suite as the gate does: by `judge`, and by fixed thresholds where history misleads.

    A short series has no known noise. And if the branch was recently much slower, the control
    limit still covers those values, so a change that undoes the fix or speed-up would pass.
    """
    if not series:
        return []
    suite = _SeriesTable.of(series)
    judgements = _judge(suite, min_effect, once)
    young = [i for i, each in enumerate(judgements) if each.state is SeriesState.TOO_LITTLE_HISTORY]
    limit = max(WITHOUT_HISTORY, min_effect)
    by_threshold = judge_fixed([series[index] for index in young], limit, once=once)
    for index, judgement in zip(young, by_threshold, strict=True):
        judgements[index] = judgement
    beyond = _judge_fixed(suite, max(BEYOND_NOISE - 1, min_effect), once, as_time=True)
    gained = np.flatnonzero(suite.has_just_gained() | suite.has_recovered()).tolist()
    undone = judge_fixed(
        [series[i] for i in gained], max(GROSS - 1, min_effect), once=once, as_time=True
    )
    for index, judgement in zip(gained, undone, strict=True):
        beyond[index] = judgement
    return [
        far if far.is_gross and not usual.is_gross else usual
        for usual, far in zip(judgements, beyond, strict=True)
    ]


def judge(series: Sequence[Series], min_effect: float, *, once: bool = False) -> list[Judgement]:
    """Apply the history rule. `min_effect` is a fraction. With `once`, one run can be `slower`."""
    return _judge(_SeriesTable.of(series), min_effect, once) if series else []


def _judge(suite: "_SeriesTable", min_effect: float, once: bool) -> list[Judgement]:
    history, runs = suite.costs
    limit = math.log1p(min_effect)
    repeated = robust.count(runs) > 1
    conclusive = np.where(repeated, MARGIN, MARGIN_FOR_ONE_RUN)

    charts = _Charts.of(history, runs)
    loss = charts.test(limit, conclusive if once else MARGIN)
    gain = charts.mirrored().test(limit, conclusive)
    gross = loss.bad & (
        _low_median(charts.raw.runs) > charts.raw.fence(0, MARGIN) + math.log(GROSS)
    )
    known = (robust.count(history) >= MIN_HISTORY) & (robust.count(runs) > 0)
    states = _states(~known, loss.bad, repeated | once, gain.bad)
    moved = known & ((loss.bad & loss.suite_moved) | (gain.bad & gain.suite_moved))
    level = robust.median(robust.without_gaps(suite.history)[:, -MIN_HISTORY:])
    with np.errstate(over="ignore"):
        detectable = np.where(suite.is_positive, np.expm1(loss.fence), loss.fence)
    return suite.judgements(states, level, np.where(known, detectable, np.nan), moved, gross)


def judge_fixed(
    series: Sequence[Series], threshold: float, *, once: bool = False, as_time: bool = False
) -> list[Judgement]:
    """Judge each series by whether it differs from its last value by more than a fraction.

    With `as_time`, the fraction is of a rate's inverse, so that 2 is a fall to a third.
    """
    return _judge_fixed(_SeriesTable.of(series), threshold, once, as_time) if series else []


def _judge_fixed(
    suite: "_SeriesTable", threshold: float, once: bool, as_time: bool
) -> list[Judgement]:
    level = robust.without_gaps(suite.history)[:, -1]
    with np.errstate(over="ignore"):
        losses = suite.sign[:, None] * (suite.runs - level[:, None])
    inverse = np.where(suite.sign > 0, 1, 1 / (1 + threshold)) if as_time else 1
    allowed = threshold * inverse * np.abs(level) * (1 + 1e-9)  # Exactly that is not over it.
    bad, good = _low_median(losses) > allowed, _low_median(-losses) > allowed
    runs = robust.count(losses)
    states = _states(runs == 0, bad, (runs > 1) | once, good)
    detectable = np.where(runs > 0, threshold, np.nan)
    # A rate that falls by a third is as gross as a time that grows by half.
    far = np.where(suite.sign > 0, GROSS - 1, 1 - 1 / GROSS) * np.abs(level)
    gross = bad & (_low_median(losses) > far)
    return suite.judgements(states, level, detectable, np.zeros_like(bad), gross)


def _states(unknown: Flags, bad: Flags, confirmed: Flags, good: Flags) -> NDArray[np.str_]:
    conditions = {
        SeriesState.TOO_LITTLE_HISTORY: unknown,
        SeriesState.SLOWER: bad & confirmed,
        SeriesState.SUSPECT: bad,
        SeriesState.FASTER: good,
    }
    return np.select(list(conditions.values()), list(conditions), SeriesState.UNCHANGED)


@dataclass(frozen=True)
class _SeriesTable:
    history: Floats
    runs: Floats
    sign: Floats
    """1 where lower is better, else -1."""

    @classmethod
    def of(cls, series: Sequence[Series]) -> Self:
        most_runs = max(1, *(len(each.values) for each in series))
        return cls(
            robust.table([each.history for each in series], LOOK_BACK),
            robust.table([each.values[::-1] for each in series], most_runs)[:, ::-1],
            np.array([1.0 if each.better is Better.LOWER else -1.0 for each in series]),
        )

    @cached_property
    def is_positive(self) -> Flags:
        return np.asarray(~((self.history <= 0).any(axis=1) | (self.runs <= 0).any(axis=1)))

    @cached_property
    def costs(self) -> tuple[Floats, Floats]:
        """History and runs, log-transformed where positive: more is worse, and 0.01 is about 1%."""
        values = np.hstack([self.history, self.runs])
        positive = self.is_positive
        values[positive] = np.log(values[positive])
        values[~positive] /= robust.usual_size(values[~positive])[:, None]
        values *= self.sign[:, None]
        return values[:, :LOOK_BACK], values[:, LOOK_BACK:]

    def has_just_gained(self) -> Flags:
        """Whether the last few values, too few to set the level, are far better than all before."""
        costs = robust.without_gaps(self.costs[0])
        gained = np.zeros(len(costs), bool)
        for few in range(1, MIN_HISTORY):
            best_before = np.fmin.reduce(costs[:, :-few], axis=1)
            gained |= costs[:, -few:].max(axis=1) + math.log(GROSS) < best_before
        return gained & self.is_positive

    def has_recovered(self) -> Flags:
        """Whether the only far worse values are consecutive: a regression that has been fixed."""
        costs = robust.without_gaps(self.costs[0])[:, -2 * RECENT :]
        is_worse = costs > costs[:, -1:] + math.log1p(WITHOUT_HISTORY)
        edges = np.count_nonzero(np.diff(is_worse, axis=1), axis=1)
        return np.asarray((edges <= 2) & is_worse.any(axis=1) & self.is_positive)

    def judgements(
        self,
        states: NDArray[np.str_],
        level: Floats,
        detectable: Floats,
        moved: Flags,
        gross: Flags,
    ) -> list[Judgement]:
        value = self.sign * _low_median(self.sign[:, None] * self.runs)
        return list(
            map(
                Judgement,
                map(_STATES.__getitem__, states.tolist()),
                *map(robust.optional, (level, value, detectable)),
                moved.tolist(),
                gross.tolist(),
            )
        )


@dataclass(frozen=True)
class _Chart:
    """A control chart for each series: its costs as deviations from its level, and its noise."""

    recent: Floats
    runs: Floats
    noise: Floats

    @classmethod
    def of(cls, history: Floats, runs: Floats) -> Self:
        history = robust.without_gaps(history)
        level = robust.median(history[:, -MIN_HISTORY:])[:, None]
        # A short history may not have shown all its noise yet.
        widening = np.maximum(1, FULL_HISTORY / np.maximum(robust.count(history), 1))
        return cls(
            history[:, -2 * RECENT :] - level, runs - level, robust.noise(history) * widening
        )

    def mirrored(self) -> "_Chart":
        return _Chart(-self.recent, -self.runs, self.noise)

    def fence(self, limit: float, margin: Floats | float) -> Floats:
        """The control limit: a run above it is bad."""
        return np.maximum(limit, _recent_worst(self.recent, self.noise)) + margin * self.noise


@dataclass(frozen=True)
class _Outcome:
    bad: Flags
    fence: Floats
    suite_moved: bool


@dataclass(frozen=True)
class _Charts:
    raw: _Chart
    adjusted: _Chart
    """With the suite's shift subtracted, in each series whose noise that reduces."""
    suite: _Chart
    """The suite's shift itself, as one series."""

    @classmethod
    def of(cls, history: Floats, runs: Floats) -> Self:
        raw = _Chart.of(history, runs)
        before = _suite_shift(history - robust.median(history[:, -RECENT:])[:, None])
        residuals = history - before
        level = robust.median(robust.without_gaps(residuals)[:, -MIN_HISTORY:])
        now = _suite_shift(runs - level[:, None])
        suite = _Chart.of(before[None], now[None])

        adjusted = _Chart.of(residuals, runs - now)
        helps = (adjusted.noise < raw.noise) & (robust.count(adjusted.runs) == robust.count(runs))
        helps &= robust.count(residuals) >= MIN_HISTORY
        adjusted = _Chart(
            np.where(helps[:, None], adjusted.recent, raw.recent),
            np.where(helps[:, None], adjusted.runs, raw.runs),
            np.where(helps, adjusted.noise, raw.noise),
        )
        return cls(raw, adjusted, suite)

    def mirrored(self) -> "_Charts":
        return _Charts(self.raw.mirrored(), self.adjusted.mirrored(), self.suite.mirrored())

    def test(self, limit: float, margin: Floats | float) -> _Outcome:
        # An empirical correction for multiple comparisons: more benchmarks, more false alarms.
        correction = max(1, len(self.raw.runs) / USUAL_SUITE) ** 0.25
        fence = self.adjusted.fence(limit, margin * correction)
        suite_fence = self.suite.fence(limit, float(np.min(margin)))
        suite_moved = bool(_low_median(self.suite.runs)[0] > suite_fence[0])
        stands_out = _low_median(self.adjusted.runs) > fence
        is_worse = _low_median(self.raw.runs) > limit
        return _Outcome(is_worse & (stands_out | suite_moved), fence, suite_moved)


def _suite_shift(deviations: Floats) -> Floats:
    """The median benchmark's deviation on each run. NaN for a run that left most of them out."""
    measured = np.count_nonzero(robust.count(deviations))
    enough = robust.count(deviations.T) >= max(SMALLEST_SUITE, measured / 2)
    return np.where(enough, robust.median(deviations.T), np.nan)


def _recent_worst(history: Floats, noise: Floats) -> Floats:
    """The worst recent value. One outlier is capped, and all before an improvement is ignored."""
    newest_first = history[:, ::-1]
    worst_since = np.fmax.accumulate(newest_first[:, :RECENT], axis=1)
    best_before = sliding_window_view(newest_first[:, 1:], SETTLED, axis=1)[:, :RECENT].min(axis=2)
    stepped = best_before > worst_since
    stepped[:, : MIN_HISTORY - 1] = False
    age = np.where(stepped.any(axis=1), stepped.argmax(axis=1), RECENT)
    recent = np.where(np.arange(RECENT) <= age[:, None], newest_first[:, :RECENT], np.nan)

    worst = np.fmax.reduce(recent, axis=1)
    second = robust.ranked(recent, robust.count(recent) - 2)
    # Base's own value is never taken for a spike, since it may be the first of a new level.
    return np.fmax(np.minimum(worst, second + SPIKE_CAP * noise), recent[:, 0])


def _low_median(runs: Floats) -> Floats:
    """The highest value that more than half of the runs reach, so a majority decides."""
    return robust.ranked(runs, (robust.count(runs) - 1) // 2)
