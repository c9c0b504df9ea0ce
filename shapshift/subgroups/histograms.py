"""Sets of binned rows, and the histograms of any subgroup of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from shapshift.subgroups.binning import Binned, Split
from shapshift.trees.jit import add_lanes, kernel
from shapshift.trees.tally import WF, W

Path = tuple[Split, ...]  # branches that all hold

_CACHE_BYTES = 200_000_000
_COLUMNS_AT_ONCE = 32  # Their bins stay in the processor's cache while the rows stream past.


class Histograms:
    """Some sets of a `Binned`'s rows, such as the two sides. Sets of rows are packed bits.

    A histogram is `(sets, bins, 4)`, with the four `sums` for every bin of every column.
    """

    def __init__(self, binned: Binned, masks: Sequence[np.ndarray]) -> None:
        self.binned, self.masks = binned, masks
        self._sides = np.stack([_packed(mask) for mask in masks])
        self._bits: dict[Any, np.ndarray] = {}
        self._histograms: dict[frozenset[Any], np.ndarray] = {}

    def with_sums(self, sums: np.ndarray) -> "Histograms":
        other = Histograms(replace(self.binned, sums=sums), self.masks)
        other._bits = self._bits
        return other

    def shared_weights(self, these: Sequence[Path], those: Sequence[Path]) -> np.ndarray:
        """The weight, over all the sets, of the rows in each of these and each of those."""
        ours, theirs = ([self._rows(path) for path in paths] for paths in (these, those))
        return np.array([[_weight(a & b, self.binned.sums) for b in theirs] for a in ours])

    def add_to_rows(self, path: Path, amount: float, out: np.ndarray) -> None:
        for rows in self._rows(path):
            out += amount * np.unpackbits(rows.view(np.uint8), count=len(out), bitorder="little")

    def histogram(self, path: Path) -> np.ndarray:
        key = frozenset(branch.key for branch in path)
        found = self._histograms.get(key)
        if found is None:
            found = self._by_subtraction(path, key)
        if found is None:
            found = self._counted(self._rows(path))
        if len(self._histograms) * found.nbytes < _CACHE_BYTES:
            self._histograms[key] = found
        return found

    def totals(self, path: Path) -> np.ndarray:
        """`(sets, 4)` for a subgroup, from its parent's histogram."""
        start = self.binned.layout.start
        if not path:
            return self.histogram(())[:, : start[1]].sum(1)
        column = path[-1].column
        return path[-1].bins @ self.histogram(path[:-1])[:, start[column] : start[column + 1]]

    def _by_subtraction(self, path: Path, key: frozenset[Any]) -> np.ndarray | None:
        """From a known parent and the sibling, if that is known or has fewer rows."""
        best, least = None, _count(self._rows(path))
        for index, branch in enumerate(path):
            parent_key = key - {branch.key}
            if parent_key in self._histograms:
                sibling = (*path[:index], *path[index + 1 :], branch.flipped())
                sibling_key = parent_key | {sibling[-1].key}
                work = 0 if sibling_key in self._histograms else _count(self._rows(sibling))
                if work < least:
                    best, least = (parent_key, sibling, sibling_key), work
        if best is None:
            return None
        other = self._histograms.get(best[2])
        if other is None:
            other = self._counted(self._rows(best[1]))
            if len(self._histograms) * other.nbytes < _CACHE_BYTES:
                self._histograms[best[2]] = other
        return self._histograms[best[0]] - other

    def _rows(self, path: Path) -> np.ndarray:
        rows = self._sides
        for branch in path:
            bits = self._bits.get(branch.key[:2])
            if bits is None:
                inside = np.frombuffer(branch.inside, np.bool_)
                bits = _packed(_looked_up(inside, self.binned.by_column[branch.column]))
                self._bits[branch.key[:2]] = bits
            rows = rows & (bits if branch.holds else ~bits)
        return rows

    def _counted(self, rows: np.ndarray) -> np.ndarray:
        binned = self.binned
        return _histogram(rows, binned.by_row, binned.sums, binned.layout.start)


class Contrast(Histograms):
    """P and Q. The sums are W, WF, WFF and WW."""

    def __init__(
        self, binned: Binned, in_p: np.ndarray, in_q: np.ndarray, units: np.ndarray | None = None
    ) -> None:
        super().__init__(binned, (in_p, in_q))
        self._units = units

    def without(self, column: int) -> "Contrast":
        """The same rows, all in one bin of this column."""
        by_column, by_row = self.binned.by_column.copy(), self.binned.by_row.copy()
        by_column[column] = by_row[:, column] = 0
        binned = replace(self.binned, by_column=by_column, by_row=by_row)
        return Contrast(binned, self.masks[0], self.masks[1], self._units)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.totals(())[:, W]

    @cached_property
    def design_effects(self) -> np.ndarray:
        """Per column and last for the score: how much shared units inflate a change's variance."""
        binned = self.binned
        if self._units is None:
            return np.ones(len(binned.columns) + 1)
        weight = binned.sums[:, W]
        sway = weight * (self.masks[1] / self.weights[1] - self.masks[0] / self.weights[0])

        def effect(values: np.ndarray) -> float:
            means = [np.average(values[mask], weights=weight[mask]) for mask in self.masks]
            sways = sway * (values - np.where(self.masks[0], *means))
            by_unit = np.bincount(self._units, sways)  # type: ignore[arg-type]
            return max(by_unit @ by_unit / (sways @ sways), 1.0) if sways.any() else 1.0

        return np.array([*map(effect, binned.by_column), effect(binned.sums[:, WF] / weight)])


def group_histograms(binned: Binned, groups: np.ndarray, count: int) -> np.ndarray:
    """`(count, bins, 4)`, for rows numbered by group."""
    rows = np.stack([_packed(groups == group) for group in range(count)])
    return _histogram(rows, binned.by_row, binned.sums, binned.layout.start)


def _packed(mask: np.ndarray) -> np.ndarray:
    words = np.zeros(math.ceil(len(mask) / 64), "<u8")
    bits = np.packbits(mask, bitorder="little")
    words.view(np.uint8)[: len(bits)] = bits
    return words


@kernel
def _count(rows: np.ndarray) -> int:
    """NumPy 1 has no `bitwise_count`. LLVM makes the inner loop one instruction."""
    count = 0
    for word in rows.flat:
        while word:
            word &= word - np.uint64(1)
            count += 1
    return count


@kernel
def _looked_up(inside: np.ndarray, bins: np.ndarray) -> np.ndarray:
    mask = np.empty(len(bins), np.bool_)
    for row in range(len(bins)):
        mask[row] = inside[bins[row]]
    return mask


@kernel
def _weight(rows: np.ndarray, sums: np.ndarray) -> float:
    total = 0.0
    for side in range(len(rows)):
        for word in range(rows.shape[1]):
            bits = rows[side, word]
            while bits:
                row = np.uint64(64 * word) + trailing_zeros(bits)  # type: ignore[call-arg]
                total += sums[row][W]
                bits &= bits - np.uint64(1)
    return total


@kernel
def _histogram(
    rows: np.ndarray, by_row: np.ndarray, sums: np.ndarray, start: np.ndarray
) -> np.ndarray:
    histogram = np.zeros((len(rows), start[-1], 4))
    for side in range(len(rows)):
        own = histogram[side]
        for first in range(0, by_row.shape[1], _COLUMNS_AT_ONCE):
            last = min(first + _COLUMNS_AT_ONCE, by_row.shape[1])
            for word in range(rows.shape[1]):
                bits = rows[side, word]
                while bits:
                    row = np.uint64(64 * word) + trailing_zeros(bits)  # type: ignore[call-arg]
                    bits &= bits - np.uint64(1)
                    lanes = (sums[row, 0], sums[row, 1], sums[row, 2], sums[row, 3])
                    for column in range(np.uint64(first), np.uint64(last)):
                        add_lanes(own, 4 * (start[column] + by_row[row, column]), lanes)
    return histogram
