"""Finds the steps, the slow creep and the noise band in one series, given in commit order."""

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
"""Half the band's height, in standard deviations. Spikes are cut down to it."""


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
    line = _Line.of(values)
    edges = _edges(line, min_effect)
    return [
        Step(int(line.indices[edge]), *map(median, _sides(line.values, start, edge, end)))
        for start, edge, end in zip(edges, edges[1:], edges[2:], strict=False)
    ]


def creep(values: Values, min_effect: float = 0.02) -> Creep | None:
    """The longest steady drift that ends at the last value, if there is one."""
    line = _Line.of(values)
    edges, flat = _edges(line, min_effect), line.calm.copy()
    for start, edge, end in zip(edges, edges[1:], edges[2:], strict=False):
        flat[edge:] -= _jump(*_sides(line.calm, start, edge, end))

    span = len(flat)
    while span >= SHORTEST_CREEP:
        parts = [median(part.tolist()) for part in np.array_split(flat[-span:], CREEP_PARTS)]
        total = parts[-1] - parts[0]
        error = line.noise * math.sqrt(2 * CREEP_PARTS / span)
        if abs(total) >= max(math.log1p(min_effect), CERTAIN * error) and all(
            0 < (after - before) / total < 0.5 for before, after in pairwise(parts)
        ):
            total *= CREEP_PARTS / (CREEP_PARTS - 1)  # The parts' middles fall short of the ends.
            return Creep(int(line.indices[-span]), total if line.size else math.expm1(total))
        span = span * 3 // 4
    return None


def band(values: Values, min_effect: float = 0.02) -> Band:
    """A running median that starts afresh at each step, with the noise around it."""
    line = _Line.of(values)
    level = np.full(len(values), np.nan)
    for start, end in pairwise(_edges(line, min_effect)):
        if start < end:
            level[line.indices[start:end]] = _running_median(line.values[start:end], WINDOW)
    width = BAND * line.noise
    if line.size:
        low, high = level - width * line.size, level + width * line.size
    else:
        low, high = level * np.exp(-width), level * np.exp(width)
    return Band(robust.optional(level), robust.optional(low), robust.optional(high))


def thin(values: Values, limit: int) -> list[int]:
    """At most `limit` indices that draw the series: its ends, and each stretch's extremes."""
    numbers = np.asarray(values, dtype=float)
    indices = np.flatnonzero(np.isfinite(numbers))
    if len(indices) <= max(limit, 0):
        return [*map(int, indices)]
    kept = {indices[end] for end in (-1, 0)[: max(limit, 0)]}
    if (stretches := (limit - 2) // 2) > 0:
        for stretch in np.array_split(indices[1:-1], stretches):
            kept |= {stretch[numbers[stretch].argmin()], stretch[numbers[stretch].argmax()]}
    return sorted(map(int, kept))


@dataclass(frozen=True)
class _Line:
    """A series without its gaps."""

    indices: NDArray[np.intp]
    values: Floats
    calm: Floats
    """The values with spikes cut down, on a scale where 0.01 is about one percent."""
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
        calm = np.clip(scaled, middle - BAND * noise, middle + BAND * noise)
        return cls(indices, values, calm, noise, size)


def _edges(line: _Line, min_effect: float) -> list[int]:
    """Where each level starts, and where the last one ends: split freely, then merge."""
    limit = math.log1p(min_effect)
    edges = [0, *_candidates(line, limit), len(line.calm)]

    def strength(at: int) -> float:
        return _strength(*_sides(line.calm, *edges[at - 1 : at + 2]), line.noise, limit)

    strengths = [math.inf, *map(strength, range(1, len(edges) - 1)), math.inf]
    while (weakest := min(strengths)) < CERTAIN:
        at = strengths.index(weakest)
        del edges[at], strengths[at]
        for neighbour in (at - 1, at):
            if 0 < neighbour < len(edges) - 1:
                strengths[neighbour] = strength(neighbour)
    for at in range(1, len(edges) - 1):
        edges[at] = _best_place(line.calm, *edges[at - 1 : at + 2])
    return edges


def _candidates(line: _Line, limit: float) -> list[int]:
    """Binary segmentation, and every sharp jump, since that alone misses a short level."""
    found, pending = [], [(0, len(line.calm))]
    least = max(CANDIDATE * line.noise, limit / 2, 1e-9)
    while pending:
        start, end = pending.pop()
        if (size := end - start) < 2 * MIN_SEGMENT:
            continue
        part = line.calm[start:end]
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


def _strength(before: Sequence[float], after: Sequence[float], noise: float, limit: float) -> float:
    """The step between two stretches in standard errors; at most 1 if it is small or gradual."""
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
    """The edge nearby that leaves the values closest to the levels on its two sides."""
    before, after = map(median, _sides(values, start, edge, end))
    first, last = max(start + MIN_SEGMENT, edge - WINDOW), min(end - MIN_SEGMENT, edge + WINDOW)
    near = values[first - 1 : last]
    return first + int(np.cumsum(np.abs(near - before) - np.abs(near - after)).argmin())


def _running_median(values: Floats, width: int) -> Floats:
    """Near the ends the window stays whole, so that a spike there is outvoted too."""
    width = min(width, len(values))
    medians = robust.median(sliding_window_view(values, width))
    return medians[np.clip(np.arange(len(values)) - width // 2, 0, len(medians) - 1)]
