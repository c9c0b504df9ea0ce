"""The rows as the search sees them: both sides weigh the same, and columns come in bands."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from shapshift.subgroups.binning import LABELS
from shapshift.subgroups.histograms import Contrast, Histograms
from shapshift.subgroups.search import constants
from shapshift.trees.jit import THREADS, in_parallel, kernel
from shapshift.trees.overlap import pair_sums
from shapshift.trees.tally import WF, WFF, WW, W

# A histogram's lanes: the weight, and its product with what a fit leaves of the side, with the
# side itself (-1 for P, 1 for Q), and with the output less its side's mean.
WEIGHT, LEFT, SIDE, OUTPUT = range(4)
# Sums of multiples of this are exact, so the order of the rows has no say.
_GRID = 2.0**-24


class Banded(NamedTuple):
    """A column in few enough bands to be one factor. The last band holds missing values."""

    column: int
    band_of_bin: np.ndarray

    @property
    def size(self) -> int:
        return int(self.band_of_bin[-1]) + 1


class Balanced:
    """Weights are scaled so that a sum of squares explained in the side is a chi-squared."""

    def __init__(self, contrast: Contrast, kept: Sequence[Banded] = ()) -> None:
        """The columns `kept` keep their bands."""
        self.contrast, self.binned = contrast, contrast.binned
        totals, in_q = contrast.totals(()), contrast.masks[1]
        self.effects = contrast.design_effects
        # A difference between the sides' means has the variance of a mean of this many rows.
        self.rows = 1 / float((totals[:, WW] / totals[:, W] ** 2).sum())
        per_weight, means = 2 * self.rows / totals[:, W], totals[:, WF] / totals[:, W]
        self.shift = float(means[1] - means[0])
        self.variance = float((totals[:, WFF] / totals[:, W] - means**2).mean())  # within a side
        self._sums = _balanced_sums(self.binned.sums, in_q, per_weight, means)
        self.raw = Histograms(replace(self.binned, sums=self._sums), [np.ones_like(in_q)])
        self.total = self.raw.totals(())[0]
        self.weight = float(self.total[WEIGHT])
        self.columns = self._banded(kept)
        self.places = {column.column: at for at, column in enumerate(self.columns)}
        self.freedom = np.array([self._between(column, SIDE)[1] for column in self.columns])
        self.start = np.cumsum([0, *(column.size for column in self.columns)])
        start = self.binned.layout.start
        self._band_of_bin = np.full(start[-1], self.start[-1])
        self._codes = np.empty((len(in_q), len(self.columns)), np.uint8)
        for at, (column, band_of_bin) in enumerate(self.columns):
            self._band_of_bin[start[column] : start[column + 1]] = self.start[at] + band_of_bin
        places = np.array([column.column for column in self.columns], np.intp)
        _code_rows(self.binned.by_row, places, start, self._band_of_bin, self.start, self._codes)

    @cached_property
    def pair_weights(self) -> np.ndarray:
        return self.pairs(self._sums[:, WEIGHT])

    def pairs(self, values: np.ndarray) -> np.ndarray:
        """The sum of some values over the rows in each two bands."""
        step = len(values) // THREADS + 1

        def add(first: int) -> np.ndarray:
            rows = slice(first, first + step)
            return pair_sums(self._codes[rows], self.start, np.ascontiguousarray(values[rows]))

        return np.sum(in_parallel(add, range(0, len(values), step)), axis=0)

    def by_band(self, by_bin: np.ndarray) -> np.ndarray:
        return np.bincount(self._band_of_bin, by_bin, self.start[-1] + 1)[:-1]

    def own_bins(self, column: int) -> np.ndarray:
        """A column's part of the histogram of all rows."""
        return self.raw.histogram(())[0, slice(*self.binned.layout.start[column : column + 2])]

    def by_row(self, by_band: np.ndarray) -> np.ndarray:
        """For each row, the sum of its bands' amounts, less the mean of that."""
        mean = by_band @ np.diag(self.pair_weights) / self.weight
        amounts = np.full(len(self._sums), -mean)
        if by_band.any():
            _add_by_band(self._codes, self.start, by_band, amounts)
        return amounts

    def less(self, fitted: np.ndarray, lane: int = SIDE) -> Histograms:
        """Histograms whose lane LEFT has what these amounts per row leave of another lane."""
        return self.raw.with_sums(_with_residuals(self._sums, fitted, lane))

    def per_row(self, lane: int) -> np.ndarray:
        return np.ascontiguousarray(self._sums[:, lane])

    def straightened(self, bend: np.ndarray) -> "Balanced":
        """The same bands, with this much taken from each row's side."""
        other = copy(self)
        other._sums = _with_residuals(self._sums, bend, SIDE)
        other._sums[:, SIDE] = other._sums[:, LEFT]
        other.raw = self.raw.with_sums(other._sums)
        other.total = other.raw.totals(())[0]
        return other

    def bears_on_output(self, squares: Any, freedom: Any, looks: int = 1) -> Any:
        """Whether a sum of squares that is explained in the output is more than chance gives."""
        chance = freedom + constants.LEAST_RELEVANCE * np.sqrt(2 * freedom) + 3 * np.log(looks)
        return squares > chance * self.variance * self.effects[-1] + 1e-6

    def has_bands(self, column: Banded) -> bool:
        """Whether it has more than the two that one cut would give."""
        return self._between(column, SIDE)[1] > 1

    def effect_alone(self, column: int, band_of_bin: np.ndarray) -> tuple[float, float]:
        """How far the change in some bands moves the mean, and that figure's variance by chance."""
        own = self.own_bins(column)
        weights, side, output = (
            np.bincount(band_of_bin, own[:, at]) for at in (WEIGHT, SIDE, OUTPUT)
        )
        means = np.divide(output, weights, out=np.zeros_like(output), where=weights > 0)
        noise = means @ output / self.weight / self.rows * self.effects[column]
        return float(2 * side @ means / self.weight), float(noise)

    def banded(self, column: int) -> Banded:
        bins, sums = self.binned.columns[column], self.own_bins(column)
        sides = self.contrast.histogram(())[
            :, slice(*self.binned.layout.start[column : column + 2])
        ]
        rows = (sides[..., W] ** 2 / np.maximum(sides[..., WW], 1e-300)).sum(0)
        least_rows = constants.LEAST_BAND_ROWS - 0.5
        if bins.form == LABELS:
            commonest = np.argsort(-sums[:-2, WEIGHT], kind="stable")[: constants.MOST_LABELS]
            named = np.sort(commonest[rows[commonest] > least_rows])
            bands = np.full(bins.count, len(named))
            bands[named], bands[-1] = np.arange(len(named)), len(named) + 1
            return Banded(column, bands)
        # From a sum of squares in the side, and in the output, to evidence.
        scales = 1 / self.effects[[column, -1]]
        least_gain = 0.0 if bins.labels else constants.LEAST_BAND_GAIN  # Codes get a band each.
        limits = least_rows, constants.LEAST_BAND_EVIDENCE, least_gain
        bands = np.cumsum([0, *_telling_edges(sums[:-1], rows[:-1], bins.oddness, scales, *limits)])
        bands[-1] += 1
        return Banded(column, bands)

    def _banded(self, kept: Sequence[Banded]) -> list[Banded]:
        given = {column.column: column for column in kept}
        columns = [given.get(at) or self.banded(at) for at in range(len(self.binned.columns))]
        if len(columns) <= constants.MOST_COLUMNS:
            return columns

        def promise(column: Banded) -> tuple[bool, float]:
            """A column can move the mean only as far as it both changed and predicts."""
            changed, predicts = (self._excess(column, lane) for lane in (SIDE, OUTPUT))
            return column.column in given, max(changed, 1) * np.log(max(predicts, 0) + 3)

        best = sorted(columns, key=promise, reverse=True)[: max(constants.MOST_COLUMNS, len(given))]
        return sorted(best, key=lambda column: column.column)

    def _between(self, column: Banded, lane: int) -> tuple[float, int]:
        """A lane's sum of squares between a column's bands, and its degrees of freedom."""
        own = self.own_bins(column.column)
        weights, sums = (np.bincount(column.band_of_bin, own[:, at]) for at in (WEIGHT, lane))
        filled = weights > 0
        between = (sums[filled] ** 2 / weights[filled]).sum() - sums.sum() ** 2 / weights.sum()
        return float(between), int(filled.sum()) - 1

    def _excess(self, column: Banded, lane: int) -> float:
        """The same in standard deviations above what chance gives."""
        between, freedom = self._between(column, lane)
        return (between / self.effects[column.column] - freedom) / np.sqrt(2 * max(freedom, 1))


@kernel
def _telling_edges(
    sums: np.ndarray,
    rows: np.ndarray,
    oddness: np.ndarray,
    scales: np.ndarray,
    least_rows: float,
    least_evidence: float,
    least_gain: float,
) -> np.ndarray:
    """Per bin, whether a band ends with it. Divide the band whose parts differ most, again and
    again: in the side, in the output, and in rank, each as a share of all that the bins differ."""
    count = len(sums)
    below = np.zeros((count + 1, 5))  # running sums: rows, weight, side, output and rank
    spread = np.zeros(3)
    for at in range(count):
        weight = sums[at, WEIGHT]
        own = (
            rows[at],
            weight,
            sums[at, SIDE],
            sums[at, OUTPUT],
            weight * (below[at, 1] + weight / 2),
        )
        for lane in range(5):
            below[at + 1, lane] = below[at, lane] + own[lane]
        for lane in range(3):
            spread[lane] += own[2 + lane] ** 2 / weight if weight > 0 else 0.0
    for lane in range(3):
        spread[lane] = max(spread[lane] - below[count, 2 + lane] ** 2 / below[count, 1], 1e-12)
    is_edge, waiting = np.zeros(count, np.bool_), [(0, count)]
    while waiting:
        first, last = waiting.pop()
        best, best_at = least_gain, -1
        for at in range(first + 1, last):
            if min(below[at, 0] - below[first, 0], below[last, 0] - below[at, 0]) < least_rows:
                continue
            left, right, gain = below[at, 1] - below[first, 1], below[last, 1] - below[at, 1], 0.0
            for lane in range(3):
                middle = below[at, 2 + lane]
                gap = (middle - below[first, 2 + lane]) / left - (
                    below[last, 2 + lane] - middle
                ) / right
                squares = gap**2 * left * right / (left + right)
                if lane == 2 or squares * scales[lane] > least_evidence:
                    gain += squares / spread[lane]
            gain *= 1 - 0.01 * oddness[at - 1]
            if gain > best:
                best, best_at = gain, at
        if best_at > 0:
            is_edge[best_at - 1] = True
            waiting.append((first, best_at))
            waiting.append((best_at, last))
    return is_edge


@kernel
def _on_grid(value: float) -> float:
    return np.rint(value / _GRID) * _GRID


@kernel
def _balanced_sums(
    sums: np.ndarray, in_q: np.ndarray, per_weight: np.ndarray, means: np.ndarray
) -> np.ndarray:
    balanced = np.empty_like(sums)
    for row in range(len(sums)):
        side = np.intp(in_q[row])
        weight = max(_on_grid(sums[row, W] * per_weight[side]), _GRID)
        balanced[row, WEIGHT] = weight
        balanced[row, LEFT] = balanced[row, SIDE] = weight * (2 * side - 1)
        balanced[row, OUTPUT] = _on_grid(weight * (sums[row, WF] / sums[row, W] - means[side]))
    return balanced


@kernel
def _with_residuals(sums: np.ndarray, fitted: np.ndarray, lane: int) -> np.ndarray:
    changed = sums.copy()
    for row in range(len(sums)):
        changed[row, LEFT] = sums[row, lane] - _on_grid(sums[row, WEIGHT] * fitted[row])
    return changed


@kernel
def _code_rows(
    by_row: np.ndarray,
    columns: np.ndarray,
    bin_start: np.ndarray,
    band_of_bin: np.ndarray,
    band_start: np.ndarray,
    codes: np.ndarray,
) -> None:
    for row in range(len(by_row)):
        for at in range(len(columns)):
            own = np.uint64(bin_start[np.uint64(columns[at])] + by_row[row, np.uint64(columns[at])])
            codes[row, at] = band_of_bin[own] - band_start[at]


@kernel
def _add_by_band(
    codes: np.ndarray, start: np.ndarray, amounts: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(codes)):
        total = 0.0
        for at in range(codes.shape[1]):
            total += amounts[np.uint64(start[at] + codes[row, at])]
        out[row] += total
