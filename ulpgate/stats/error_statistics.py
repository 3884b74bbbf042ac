"""Error statistics of one output, gathered a block of rows at a time to keep memory small."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpgate.messages.evidence import Element, ErrorMap, Histogram

Array = NDArray[Any]

BLOCK_ELEMENTS = 2**17
MAP_ROWS, MAP_COLUMNS = 16, 24
WORST_ELEMENTS = 8
# The histogram's half-decades. Its first and last bins take whatever lies beyond them.
LOWEST_BIN, HIGHEST_BIN = -32, 24
# Larger magnitudes count as this much, so that a sum of their squares stays finite.
CEILING = 1e140


@dataclass(frozen=True)
class Pair:
    """One batch's values of an output, and what they should be."""

    expected: Array
    actual: Array
    mask: Array | None = None
    """True for real positions and false for padding, over the leading axes."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.expected.shape or (1,)

    @property
    def row_count(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def is_comparable(self) -> bool:
        return self.expected.shape == self.actual.shape

    def real_rows(self) -> Array:
        """The indices of the rows that are not padding: all, if the mask has another shape."""
        leading = self.shape[:-1]
        if self.mask is None or leading[: self.mask.ndim] != self.mask.shape:
            return np.arange(self.row_count)
        spread = self.mask.reshape(self.mask.shape + (1,) * (len(leading) - self.mask.ndim))
        return np.flatnonzero(np.broadcast_to(spread, leading))

    def blocks(self) -> Iterator[tuple[Array, Array, Array]]:
        """Row numbers, then expected and actual values in float64."""
        if not self.expected.size:
            return
        width = self.shape[-1]
        expected, actual = self.expected.reshape(-1, width), self.actual.reshape(-1, width)
        real, step = self.real_rows(), max(1, BLOCK_ELEMENTS // width)
        for start in range(0, len(real), step):
            rows = real[start : start + step]
            yield rows, *_widened(expected[rows], actual[rows])


def _widened(expected: Array, actual: Array) -> tuple[Array, Array]:
    right, given = expected.astype(np.float64), actual.astype(np.float64)
    if expected.dtype.kind in "iu" and actual.dtype.kind in "iu":
        # Two integers past 2**53, such as hashes, can become one float. Keep them apart.
        merged = (right == given) & (expected != actual)
        given[merged] = np.nextafter(given[merged], np.inf)
    return right, given


def stacked_shape(pairs: Sequence[Pair]) -> tuple[int, ...]:
    """The shape of all batches, one after another on the first axis."""
    if len(pairs) == 1:
        return pairs[0].expected.shape
    first, *others = zip(*(pair.shape for pair in pairs), strict=False)
    return (sum(first), *map(max, others))


class Errors:
    """Everything that is known of an output's error. Sums are over the elements finite in both."""

    def __init__(self, pairs: Sequence[Pair], atol: float = 0, rtol: float = 0) -> None:
        self.atol, self.rtol = atol, rtol
        self.compared = self.over_tolerance = 0
        self.max_error = self.largest = 0.0
        self.most_of_tolerance = self.needed_atol = 0.0
        self.nans = self.infinities = self.reference_nans = self.reference_infinities = 0
        self.new_nans = self.new_infinities = self.newly_finite = 0
        self._squares = self._dot = self._expected_squares = self._actual_squares = 0.0
        self._ranked_rows = self._agreeing_rows = 0
        self._bins = np.zeros(HIGHEST_BIN - LOWEST_BIN + 1, np.int64)
        self._worst: list[tuple[float, Element]] = []

        rows = max(1, sum(pair.row_count for pair in pairs))
        columns = max([1, *(pair.shape[-1] for pair in pairs)])
        self._cell = math.ceil(rows / MAP_ROWS), math.ceil(columns / MAP_COLUMNS)
        grid = math.ceil(rows / self._cell[0]), math.ceil(columns / self._cell[1])
        self._cell_squares, self._cell_counts = np.zeros(grid), np.zeros(grid)

        self._rows_before = self._first_axis_before = 0
        with np.errstate(all="ignore"):
            for pair in pairs:
                for block in pair.blocks():
                    self._add(pair, *block)
                self._rows_before += pair.row_count
                self._first_axis_before += pair.shape[0]

    @property
    def rms_error(self) -> float:
        return math.sqrt(self._squares / max(self.compared, 1))

    @property
    def rms_expected(self) -> float:
        return math.sqrt(self._expected_squares / max(self.compared, 1))

    @property
    def cosine(self) -> float | None:
        norms = math.sqrt(self._expected_squares) * math.sqrt(self._actual_squares)
        return max(-1.0, min(self._dot / norms, 1.0)) if norms else None

    @property
    def top1(self) -> float | None:
        """Top-1 agreement: the share of rows whose largest element is in the right place."""
        return self._agreeing_rows / self._ranked_rows if self._ranked_rows else None

    @property
    def worst(self) -> tuple[Element, ...]:
        return tuple(element for _, element in self._worst)

    @property
    def histogram(self) -> Histogram:
        used = np.flatnonzero(self._bins)
        if not used.size:
            return Histogram(exact=self.compared)
        return Histogram(
            exact=self.compared - int(self._bins.sum()),
            start=10 ** ((int(used[0]) + LOWEST_BIN) / 2),
            counts=self._bins[used[0] : used[-1] + 1].tolist(),
        )

    @property
    def error_map(self) -> ErrorMap:
        cells = tuple(
            tuple(
                float(f"{math.sqrt(squares / count):.2g}") if count else None
                for squares, count in zip(*row, strict=True)
            )
            for row in zip(self._cell_squares, self._cell_counts, strict=True)
        )
        return ErrorMap(rows_per_cell=self._cell[0], columns_per_cell=self._cell[1], cells=cells)

    def _add(self, pair: Pair, rows: Array, expected: Array, actual: Array) -> None:
        if expected.shape[1] > 1:
            self._ranked_rows += len(rows)
            # Rounding makes ties, as in a saturated tanh, and a tie for first place agrees.
            at_best = np.take_along_axis(actual, expected.argmax(1, keepdims=True), 1)
            self._agreeing_rows += int((at_best[:, 0] == actual.max(1)).sum())

        error = np.abs(actual - expected)
        finite = None
        if error.max() < CEILING and np.abs(expected).max() < CEILING:  # A NaN fails this too.
            self._rank(pair, rows, expected, actual, error)
        else:
            finite = np.isfinite(expected) & np.isfinite(actual)
            unlike = self._count_specials(expected, actual, finite)
            error = np.where(finite, np.minimum(error, CEILING), 0)
            self._rank(pair, rows, expected, actual, np.where(unlike, np.inf, error))
            expected, actual = (
                np.where(finite, values, 0).clip(-CEILING, CEILING) for values in (expected, actual)
            )

        self.compared += error.size if finite is None else int(finite.sum())
        self._sum(expected, actual, error)
        self._map(rows, error, finite)
        self._bin(error)

    def _count_specials(self, expected: Array, actual: Array, finite: Array) -> Array:
        """Count NaN and infinities, and give the places where only one side has that value."""
        unlike: Array = ~finite & (actual != expected) & ~(np.isnan(actual) & np.isnan(expected))
        self.nans += int(np.isnan(actual).sum())
        self.infinities += int(np.isinf(actual).sum())
        self.reference_nans += int(np.isnan(expected).sum())
        self.reference_infinities += int(np.isinf(expected).sum())
        self.new_nans += int(np.isnan(actual[unlike]).sum())
        self.new_infinities += int(np.isinf(actual[unlike]).sum())
        self.newly_finite += int(np.isfinite(actual[unlike]).sum())
        return unlike

    def _sum(self, expected: Array, actual: Array, error: Array) -> None:
        magnitude = np.abs(expected)
        self.largest = max(self.largest, float(magnitude.max()))
        self.max_error = max(self.max_error, float(error.max()))
        # einsum stays on one thread, where BLAS would wake a pool for every small block.
        self._dot += float(np.einsum("ij,ij->", expected, actual))
        self._expected_squares += float(np.einsum("ij,ij->", expected, expected))
        self._actual_squares += float(np.einsum("ij,ij->", actual, actual))
        if self.atol or self.rtol:
            relative = self.rtol * magnitude
            # fmax passes over 0/0: an exact zero that is allowed no error.
            shares = error / (self.atol + relative)
            share = np.fmax.reduce(shares, axis=None, initial=0)
            self.over_tolerance += int(np.count_nonzero(shares > 1)) if share > 1 else 0
            self.most_of_tolerance = max(self.most_of_tolerance, float(share))
            self.needed_atol = max(self.needed_atol, float((error - relative).max()))
        elif self.max_error:
            self.over_tolerance += int(np.count_nonzero(error))
            self.most_of_tolerance, self.needed_atol = math.inf, self.max_error

    def _map(self, rows: Array, error: Array, finite: Array | None) -> None:
        width = error.shape[1]
        edges = np.arange(0, width, self._cell[1])
        squares = np.add.reduceat(np.square(error), edges, axis=1)
        if finite is None:
            counts = np.diff(edges, append=width)
        else:
            counts = np.add.reduceat(finite, edges, axis=1, dtype=np.int64)
        cell_rows = (rows + self._rows_before) // self._cell[0]
        np.add.at(self._cell_squares[:, : len(edges)], cell_rows, squares)
        np.add.at(self._cell_counts[:, : len(edges)], cell_rows, counts)
        self._squares += float(squares.sum())

    def _bin(self, error: Array) -> None:
        places = 2 * np.log10(error[error > 0].astype(np.float32)) - LOWEST_BIN
        bins = places.clip(0, len(self._bins) - 1).astype(np.intp)
        self._bins += np.bincount(bins, minlength=len(self._bins))

    def _rank(self, pair: Pair, rows: Array, expected: Array, actual: Array, error: Array) -> None:
        to_beat = self._worst[-1][0] if len(self._worst) == WORST_ELEMENTS else 0
        places = np.flatnonzero(error > to_beat)
        for place in places[np.argsort(-error.flat[places], kind="stable")[:WORST_ELEMENTS]]:
            row, column = divmod(int(place), error.shape[1])
            first, *rest = np.unravel_index(rows[row] * error.shape[1] + column, pair.shape)
            element = Element(
                index=(int(first) + self._first_axis_before, *map(int, rest)),
                expected=float(expected[row, column]),
                actual=float(actual[row, column]),
            )
            self._worst.append((float(error[row, column]), element))
        self._worst = sorted(self._worst, key=lambda ranked: -ranked[0])[:WORST_ELEMENTS]
