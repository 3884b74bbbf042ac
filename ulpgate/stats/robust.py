"""Robust statistics of many series at once: one series a row, with NaN for a gap."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Values = Sequence[float | None] | Floats
"""None, NaN and infinities are gaps."""


def table(series: Sequence[Values], width: int) -> Floats:
    """The last `width` values of each series, lined up at their ends."""
    matrix = np.full((len(series), width), np.nan)
    by_length = defaultdict(list)
    for index, values in enumerate(series):
        by_length[len(values)].append(index)
    for length, rows in by_length.items():
        if count := min(length, width):
            matrix[rows, -count:] = np.array([series[row] for row in rows], float)[:, -count:]
    matrix[np.isinf(matrix)] = np.nan
    return matrix


def optional(numbers: Floats) -> list[float | None]:
    return [number if math.isfinite(number) else None for number in numbers.tolist()]


def change(before: float, after: float) -> float | None:
    """The relative change, as a fraction. None for a change from zero."""
    fraction = (after - before) / abs(before) if before else math.nan
    return fraction if math.isfinite(fraction) else None


def count(matrix: Floats) -> NDArray[np.intp]:
    return np.asarray(np.count_nonzero(~np.isnan(matrix), axis=1))


def without_gaps(matrix: Floats) -> Floats:
    """Each row's values moved together at its end."""
    known, moved = ~np.isnan(matrix), matrix.copy()
    rows = (known[:, :-1] > known[:, 1:]).any(axis=1)
    order = np.argsort(known[rows], axis=1, kind="stable")
    moved[rows] = np.take_along_axis(matrix[rows], order, axis=1)
    return moved


def ranked(matrix: Floats, rank: NDArray[np.intp]) -> Floats:
    """Each row's order statistic of that rank, where 0 is the least. NaN for an empty row."""
    return np.sort(matrix, axis=1)[np.arange(len(matrix)), np.maximum(rank, 0)]


def median(matrix: Floats) -> Floats:
    """Like numpy.nanmedian, but quick on many short rows, and silent on an empty one."""
    ordered, every, size = np.sort(matrix, axis=1), np.arange(len(matrix)), count(matrix)
    return np.asarray(ordered[every, (size - 1) // 2] / 2 + ordered[every, size // 2] / 2)


def noise(matrix: Floats) -> Floats:
    """A robust standard deviation from the moving range, which a step or spike hardly changes.

    It takes the 90th percentile of the differences between neighbours, 2.326 deviations of normal
    noise, so as to include a second mode. The two largest, which one spike makes, never count.
    """
    jumps = np.abs(np.diff(matrix, axis=1))
    last = count(jumps) - 1
    rank = np.maximum(np.minimum(last * 9 // 10, last - 2), (last + 1) // 2)
    return ranked(jumps, rank) / 2.326


def usual_size(matrix: Floats) -> Floats:
    """The median magnitude, to scale a series that reaches zero and so has no logarithm."""
    typical, largest = median(np.abs(matrix)), np.fmax.reduce(np.abs(matrix), axis=1)
    return np.select([typical > largest * 1e-12, largest > 0], [typical, largest], 1)
