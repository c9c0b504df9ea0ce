"""One row against the rows that follow it: how far its numbers and labels show it to be their sum.

Evidence is counted in bits: n bits is a chance of 2⁻ⁿ.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shapshift.tables.spellings import read_column
from shapshift.tables.texts import are_no_value

STEP_BITS = 2  # the charge for each total, so that many weak matches do not add up
_MISFIT_BITS = 2  # the charge for a number that is neither its block's sum nor near its mean
_MOST_LABEL_BITS = 5


class Step(NamedTuple):
    """From a total to the end of its block."""

    row: int
    end: int  # of its block, which starts in the next row
    bits: float  # if something else confirms where the block ends
    bits_alone: float
    marks: tuple[int, ...]  # the columns in which it is blank, or has a label that its block lacks


class Table:
    def __init__(self, numbers: np.ndarray, labels: np.ndarray, units: np.ndarray) -> None:
        self.numbers = numbers  # by row and column, with NaN for gaps
        self.labels = labels  # codes, with -1 for gaps
        self.units = units  # of which each column's numbers are multiples

    @staticmethod
    def of(columns: list[pa.ChunkedArray]) -> "Table":
        numbers: list[np.ndarray] = []
        labels = []
        for column in columns:
            reading = read_column(column)
            if reading.content == "number" and not reading.is_codes:
                numbers += reading.options.values()  # 1.234 is tried both ways.
            elif reading.content != "nothing":
                coded = column.cast(pa.large_string()).fill_null("").dictionary_encode()
                coded = coded.combine_chunks()
                codes = coded.indices.to_numpy()
                labels.append(np.where(are_no_value(coded.dictionary)[codes], -1, codes))
        values = np.array(numbers, np.float64).reshape(-1, len(columns[0])).T
        values[~(np.abs(values) < 1e100)] = np.nan
        units = np.array([_unit(column) for column in values.T])
        return Table(values, np.array(labels, int).reshape(-1, len(values)).T, units)

    def only(self, rows: np.ndarray) -> "Table":
        return Table(self.numbers[rows], self.labels[rows], self.units)

    def step(self, row: int) -> Step | None:
        """The block that this row sums best, if any."""
        own, start = self.values[row], row + 1
        if not own.any() or start == len(self.numbers):
            return None
        ends = self._likely_ends(row)
        errors = np.abs(self._sums[ends] - self._sums[start] - own)
        # Cells that are shown rounded add up to nearly their total.
        slack = self.units * (0.5 + np.sqrt(ends - start))[:, None] + 1e-6 * np.abs(own)
        slack += np.array([_last_digit(value) for value in own.tolist()]) / 2
        is_exact = errors < self.units / 2
        is_sum = (own != 0) & (is_exact | (errors <= np.minimum(slack, np.abs(own) / 500)))
        windows = np.where(is_exact, self.units, 2 * errors + self.units)
        precision = np.log2(np.abs(own) / windows + 1) * is_sum
        precision *= self._addends[ends] - self._addends[start] > 1  # else it is a mere copy
        agrees = (is_exact | is_sum | np.isnan(self.numbers[row])).all(axis=1)
        best = len(ends) - 1 - int((precision.sum(axis=1) + agrees)[::-1].argmax())
        end, is_summed = int(ends[best]), precision[best] > 0
        if not (is_summed.any() or agrees[best]):
            return None
        if (marks := self._marks(row, slice(start, end))) is None:
            return None
        if not is_summed.any():
            return Step(row, end, -1, -1, marks)

        block, total = np.abs(self.values[start:end, is_summed]), np.abs(own[is_summed])
        largest = block.max(axis=0)
        # The more rows come near the largest, the less likely is an ordinary one far beyond it.
        beyond = np.log2((2 * block >= largest).sum(axis=0)) * np.log2(total / largest).clip(0)
        beyond = np.minimum(beyond, 2 * precision[best, is_summed])  # 8 among ones may be a code.
        cap = np.array([self._rarity(row, at) for at in np.flatnonzero(is_summed).tolist()])
        others = np.flatnonzero(~is_sum[best] & (own != 0))
        misfits = sum(not _is_near_mean(own[at], self.numbers[start:end, at]) for at in others)
        charge = STEP_BITS + _MISFIT_BITS * misfits
        bonus = self.label_bits(row, marks) - charge
        bits = _together(np.minimum(precision[best, is_summed] + beyond, cap)) + bonus
        alone = _together(np.minimum(precision[best, is_summed] - np.log2(end - start), cap))
        is_rest = end == len(self.numbers) and end > 2 * start
        alone = bits if is_rest else alone + bonus
        return Step(row, end, bits, alone, marks) if bits > -STEP_BITS else None

    def mean_bits(self, row: int, end: int) -> float:
        """The evidence that a row with a rare label holds only the means of the first rows."""
        marks = self._marks(row, slice(end))
        filled = np.flatnonzero(~np.isnan(self.numbers[row]))
        if not marks or not len(filled) or self.label_bits(row, marks) <= 2:
            return 0.0
        bits = []
        for value, column in zip(self.numbers[row, filled], filled, strict=True):
            known = self.numbers[:end, column]
            known = known[~np.isnan(known)]
            window = max(_last_digit(value), abs(value) * 1e-9, 1e-300)
            if not len(known) or abs(value - known.mean()) > window * 0.51:
                return 0.0
            bits.append(np.log2(known.std() / window + 1))
        return _together(np.array(bits)) + self.label_bits(row, marks)

    def _likely_ends(self, row: int) -> np.ndarray:
        """Where each column's running sum comes nearest to having grown by this row's value."""
        targets = self._sums[row + 1] + self.values[row] + self.units / 2
        ends = [np.array([row + 2, len(self.numbers)])]
        for (order, ordered), target in zip(self._sorted_sums, targets, strict=True):
            at = int(ordered.searchsorted(target))
            ends.append(order[max(at - 2, 0) : at + 1])
        found = np.unique(np.concatenate(ends))
        return found[found > row + 1]

    def _marks(self, row: int, rows: slice) -> tuple[int, ...] | None:
        """None if the row is labelled like data. Columns of numbers count from -1 down."""
        own, block = self.labels[row], self.labels[rows]
        is_shared = (block == own).any(axis=0)
        if (is_shared & (own >= 0) & ((block != own) & (block >= 0)).any(axis=0)).any():
            return None  # one of several labels in the block
        is_gap = np.isnan(self.numbers[row]) & ~np.isnan(self.numbers[rows]).all(axis=0)
        is_marked = np.where(own < 0, (block >= 0).any(axis=0), ~is_shared)
        marks = (*np.flatnonzero(is_marked).tolist(), *(~np.flatnonzero(is_gap)).tolist())
        return marks if marks or not len(own) else None

    def label_bits(self, row: int, marks: tuple[int, ...]) -> float:
        """How rare it is for a row to be blank, or to have a label of its own, as this one does."""
        shares = [1.0]
        for at in marks:
            if at < 0:
                shares.append(self._gap_shares[~at])
            else:
                counts, code = self._label_counts[at], self.labels[row, at]
                shares.append(counts[code + 1] / len(self.labels))
        return min(-np.log2(min(shares)), _MOST_LABEL_BITS)

    def _rarity(self, row: int, column: int) -> float:
        """A value that other rows have too is no surprise, however precise it is."""
        ordered, value = self._sorted_values[:, column], self.values[row, column]
        others = ordered.searchsorted(value, "right") - ordered.searchsorted(value) - 1
        return np.log2(len(ordered) / others) if others else np.inf

    @cached_property
    def values(self) -> np.ndarray:
        return np.nan_to_num(self.numbers)

    @cached_property
    def _sums(self) -> np.ndarray:
        return _running(self.values)

    @cached_property
    def _addends(self) -> np.ndarray:
        return _running(self.values != 0)

    @cached_property
    def _sorted_sums(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(order := sums.argsort(kind="stable"), sums[order]) for sums in self._sums.T]

    @cached_property
    def _sorted_values(self) -> np.ndarray:
        return np.asfortranarray(np.sort(self.values, axis=0))

    @cached_property
    def _gap_shares(self) -> np.ndarray:
        return np.isnan(self.numbers).mean(axis=0)

    @cached_property
    def _label_counts(self) -> list[np.ndarray]:
        """By column and code + 1: the rows that are blank, or whose label is at most as common."""
        found = []
        for column in self.labels.T:
            counts = np.bincount(column + 1)
            ordered = np.sort(counts[1:])
            at_most = _running(ordered)[ordered.searchsorted(counts[1:], "right")]
            found.append(np.append(counts[0], at_most))
        return found


def _is_near_mean(value: float, block: np.ndarray) -> bool:
    known = block[~np.isnan(block)]
    return not len(known) or abs(value - known.mean()) <= known.std() / 2 + 1e-9


def _running(values: np.ndarray) -> np.ndarray:
    return np.insert(values.cumsum(axis=0), 0, 0, axis=0)


def _together(bits: np.ndarray) -> float:
    """Columns often follow one another, as tax does a price, so all but the best count half."""
    return float(bits.max() + bits.clip(0).sum()) / 2


def _unit(values: np.ndarray) -> float:
    """The step between a column's numbers: 0.01 for cents, and 50 for 100, 250 and 400."""
    sizes = np.abs(values[~np.isnan(values)])
    finest = float(sizes.sum()) * 1e-13 + 1e-300  # what adding floats may lose
    for scale in 10.0 ** np.arange(7):
        whole = np.rint(sizes * scale)
        if np.abs(sizes * scale - whole).max(initial=0) < 1e-4 and whole.max(initial=0) < 1e12:
            return max(int(np.gcd.reduce(whole.astype(np.int64))) / scale, finest)
    return max(finest, float(np.median(sizes)) * 1e-9)


def _last_digit(value: float) -> float:
    return next((10.0**-digits for digits in range(7) if round(value, digits) == value), 0.0)
