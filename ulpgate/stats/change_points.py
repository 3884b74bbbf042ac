"""Change-point detection: the steps, slow creep and noise band of one series in commit order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ulpgate.stats import robust
from ulpgate.stats.robust import Floats, Values

MIN_SEGMENT = 3
"""A level lasts at least this many values. Anything shorter is a spike."""
WINDOW = 15
"""The most values that are compared on each side of a step."""
CANDIDATE, CERTAIN = 3.0, 4.0
"""In standard errors: what is worth a closer look, and what is reported."""
SUDDEN = 0.5
"""How much of a step must happen at its edge, or else it is part of a slope."""
CREEP_PARTS, SHORTEST_CREEP = 5, 25
BAND = 2.0
"""Half the band's height, in standard deviations. Spikes are winsorized to it."""


@dataclass(frozen=True)
class Step:
    index: int
    """The first value at the new level."""
    before: float
    after: float

    @property
    def change(self) -> float | None:
        """As a fraction. None from a level of zero."""
        return robust.change(self.before, self.after)


@dataclass(frozen=True)
class Creep:
    index: int
    """Where it is measured from. It lasts to the end of the series."""
    change: float
    """As a fraction, without the steps on the way."""


@dataclass(frozen=True)
class Band:
    """Where values are expected. Each list has a place for every value, and None at a gap."""

    level: list[float | None]
    low: list[float | None]
    high: list[float | None]


def steps(values: Values, min_effect: float = 0.02) -> list[Step]:
    """The sudden and lasting changes of at least this fraction, in either direction."""
    series = _Series.of(values)
    edges = _edges(series, min_effect)
    return [
        Step(int(series.indices[edge]), *map(median, _sides(series.values, start, edge, end)))
        for start, edge, end in zip(edges, edges[1:], edges[2:], strict=False)
    ]


def creep(values: Values, min_effect: float = 0.02) -> Creep | None:
    """The longest steady drift that ends at the last value, if there is one."""
    series = _Series.of(values)
    edges, flat = _edges(series, min_effect), series.winsorized.copy()
    for start, edge, end in zip(edges, edges[1:], edges[2:], strict=False):
        flat[edge:] -= _jump(*_sides(series.winsorized, start, edge, end))

    span = len(flat)
    while span >= SHORTEST_CREEP:
        parts = [median(part.tolist()) for part in np.array_split(flat[-span:], CREEP_PARTS)]
        total = parts[-1] - parts[0]
        error = series.noise * math.sqrt(2 * CREEP_PARTS / span)
        if abs(total) > max(math.log1p(min_effect), CERTAIN * error) and all(
            0 < (after - before) / total < 0.5 for before, after in pairwise(parts)
        ):
            total *= CREEP_PARTS / (CREEP_PARTS - 1)  # The parts' middles fall short of the ends.
            return Creep(int(series.indices[-span]), total if series.size else math.expm1(total))
        span = span * 3 // 4
    return None


def band(values: Values, min_effect: float = 0.02) -> Band:
    """A running median that starts afresh at each step, with the noise around it."""
    series = _Series.of(values)
    level = np.full(len(values), np.nan)
    for start, end in pairwise(_edges(series, min_effect)):
        if start < end:
            level[series.indices[start:end]] = _running_median(series.values[start:end], WINDOW)
    width = BAND * series.noise
    with np.errstate(over="ignore"):  # An edge beyond all floats becomes a gap.
        if series.size:
            low, high = level - width * series.size, level + width * series.size
        else:
            low, high = level * np.exp(-width), level * np.exp(width)
    return Band(robust.optional(level), robust.optional(low), robust.optional(high))


def thin(values: Values, limit: int) -> list[int]:
    """At most `limit` indices that draw the series: its ends, and each bucket's min and max."""
    numbers = np.asarray(values, dtype=float)
    indices = np.flatnonzero(np.isfinite(numbers))
    if len(indices) <= max(limit, 0):
        return [*map(int, indices)]
    kept = {indices[end] for end in (-1, 0)[: max(limit, 0)]}
    if (buckets := (limit - 2) // 2) > 0:
        for bucket in np.array_split(indices[1:-1], buckets):
            kept |= {bucket[numbers[bucket].argmin()], bucket[numbers[bucket].argmax()]}
    return sorted(map(int, kept))


@dataclass(frozen=True)
class _Series:
    """A series without its gaps."""

    indices: NDArray[np.intp]
    values: Floats
    winsorized: Floats
    """The values winsorized around a running median, on a scale where 0.01 is about one percent."""
    noise: float
    size: float | None
    """What the values were divided by. None if they are positive, and the scale is logarithmic."""

    @classmethod
    def of(cls, given: Values) -> Self:
        numbers = np.asarray(given, dtype=float)
        indices = np.flatnonzero(np.isfinite(numbers))
        values = numbers[indices]
        size = None if (values > 0).all() else float(robust.usual_size(values[None])[0])
        scaled = values / size if size else np.log(values)
        if len(values) < MIN_SEGMENT:
            return cls(indices, values, scaled, 0.0, size)
        noise = float(robust.noise(scaled[None])[0])
        middle = _running_median(scaled, 2 * MIN_SEGMENT - 1)
        winsorized = np.clip(scaled, middle - BAND * noise, middle + BAND * noise)
        return cls(indices, values, winsorized, noise, size)


def _edges(series: _Series, min_effect: float) -> list[int]:
    """The segments' boundaries, ends included: binary segmentation, then backward elimination."""
    limit = math.log1p(min_effect)
    edges = [0, *_candidates(series, limit), len(series.winsorized)]

    def score(at: int) -> float:
        return _z_score(*_sides(series.winsorized, *edges[at - 1 : at + 2]), series.noise, limit)

    scores = [math.inf, *map(score, range(1, len(edges) - 1)), math.inf]
    while (weakest := min(scores)) < CERTAIN:
        at = scores.index(weakest)
        del edges[at], scores[at]
        for neighbour in (at - 1, at):
            if 0 < neighbour < len(edges) - 1:
                scores[neighbour] = score(neighbour)
    for at in range(1, len(edges) - 1):
        edges[at] = _best_place(series.winsorized, *edges[at - 1 : at + 2])
    return edges


def _candidates(series: _Series, limit: float) -> list[int]:
    """Binary segmentation by the CUSUM statistic. That misses short levels, so jumps count too."""
    found, pending = [], [(0, len(series.winsorized))]
    least = max(CANDIDATE * series.noise, limit / 2, 1e-9)
    while pending:
        start, end = pending.pop()
        if (size := end - start) < 2 * MIN_SEGMENT:
            continue
        part = series.winsorized[start:end]
        left = np.arange(MIN_SEGMENT, size - MIN_SEGMENT + 1)
        sums = np.cumsum(part - part.mean())[left - 1]
        scores = np.abs(sums) * np.sqrt(size / (left * (size - left)))
        if scores.max() < least:
            scores = np.abs(part[left] - part[left - 1]) / 2
        if scores.max() >= least:
            found.append(edge := start + int(left[scores.argmax()]))
            pending += [(start, edge), (edge, end)]
    return sorted(found)


def _sides(values: Floats, start: int, edge: int, end: int) -> tuple[list[float], list[float]]:
    return (
        values[max(start, edge - WINDOW) : edge].tolist(),
        values[edge : min(end, edge + WINDOW)].tolist(),
    )


def _jump(before: Sequence[float], after: Sequence[float]) -> float:
    return median(after[:MIN_SEGMENT]) - median(before[-MIN_SEGMENT:])


def _z_score(before: Sequence[float], after: Sequence[float], noise: float, limit: float) -> float:
    """A two-sample z-score of the medians' difference. At most 1 if it is small or gradual."""
    levels = median(before), median(after)
    step = levels[1] - levels[0]
    if abs(step) <= limit:
        return abs(step) / limit if step else 0
    jump = _jump(before, after)
    if jump / step < SUDDEN or abs(jump) <= limit:
        return min(jump / step, 1)
    sides = zip((before, after), levels, strict=True)
    # For normal noise, the standard deviation is 1.25 times the mean absolute deviation.
    spread = 1.25 * fmean([abs(value - level) for side, level in sides for value in side])
    return abs(step) / (max(noise, spread, 1e-9) * math.sqrt(1 / len(before) + 1 / len(after)))


def _best_place(values: Floats, start: int, edge: int, end: int) -> int:
    """Move an edge to where the two levels fit best, by least absolute deviations."""
    before, after = map(median, _sides(values, start, edge, end))
    first, last = max(start + MIN_SEGMENT, edge - WINDOW), min(end - MIN_SEGMENT, edge + WINDOW)
    near = values[first - 1 : last]
    return first + int(np.cumsum(np.abs(near - before) - np.abs(near - after)).argmin())


def _running_median(values: Floats, width: int) -> Floats:
    """Near the ends the window stays whole, so that a spike there is outvoted too."""
    width = min(width, len(values))
    medians = robust.median(sliding_window_view(values, width))
    return medians[np.clip(np.arange(len(values)) - width // 2, 0, len(medians) - 1)]
