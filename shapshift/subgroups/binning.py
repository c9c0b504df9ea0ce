"""Columns as one byte per row, at edges that people would write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from shapshift.subgroups.sample import Scored
from shapshift.tables.columns import Kind, Label, as_numbers, shared_codes
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.facts import are_whole, read_only
from shapshift.tables.rounding import roundest
from shapshift.trees.jit import in_parallel, kernel
from shapshift.trees.ranks import rank_values

ORDERED, CODES, LABELS = range(3)  # A column's form. CODES are numbers that may also form sets.

_MOST_LABELS = 254
_MOST_CODES = 25
_ROUNDNESS = 3.0  # units of evidence that are given up for an edge e times as rare
# Sums of multiples of this are exact, so they are the same in any order, and subtract to zero.
_GRID = 2.0**-24


class Split(NamedTuple):
    """The rows whose bin in a column is, or if not `holds` is not, one of `inside`."""

    column: int
    inside: bytes  # a flag per bin
    is_set: bool  # a list of values rather than a threshold
    cost: float  # the log of the number of alternatives that it was chosen from
    holds: bool = True

    def flipped(self) -> "Split":
        return Split(self.column, self.inside, self.is_set, self.cost, not self.holds)

    @property
    def key(self) -> tuple[int, bytes, bool]:
        return self.column, self.inside, self.holds

    @property
    def bins(self) -> np.ndarray:
        return np.frombuffer(self.inside, np.bool_) == self.holds


@dataclass(frozen=True, eq=False)
class Bins:
    """One column's bins. The last holds missing values; for labels, the one before it the rest."""

    name: str
    form: int
    edges: np.ndarray  # numbers and dates: bin i holds values up to edges[i]
    labels: Sequence[Label]  # LABELS and CODES: what each bin holds
    oddness: np.ndarray  # per bin, a small penalty for an edge that is not round

    @property
    def count(self) -> int:
        return len(self.oddness)

    def condition(self, split: Split) -> Condition:
        """The split in the user's terms, whichever branch it stands for."""
        inside = np.frombuffer(split.inside, np.bool_)
        chosen, missing = np.flatnonzero(inside[:-1]).tolist(), bool(inside[-1])
        if split.is_set:
            return Membership(self.name, tuple(self.labels[at] for at in chosen), missing=missing)
        return Threshold(self.name, float(self.edges[chosen[-1]]), missing=missing)

    def nearest(self, condition: Condition) -> tuple[np.ndarray, bool] | None:
        """The `inside` and `is_set` of the split most like a condition, if there is one."""
        inside = np.zeros(self.count, np.bool_)
        if isinstance(condition, Membership):
            inside[: len(self.labels)] = [label in condition.labels for label in self.labels]
            inside[-1] = condition.missing != condition.outside
        elif len(self.edges):
            at = min(int(self.edges.searchsorted(condition.limit)), len(self.edges) - 1)
            distances = np.abs(self.edges[[at - 1, at]] - condition.limit)
            is_exact = bool(self.labels) or (
                are_whole(self.edges) and np.ptp(self.edges[[at - 1, at]]) == 1
            )
            is_lower = at > 0 and distances[1] > 0 and (is_exact or distances[0] < distances[1])
            inside[: at + 1 - (is_lower and self.edges[at] > condition.limit)] = True
            inside[-1] = condition.missing != condition.above
        return (inside, isinstance(condition, Membership)) if inside.any() else None


class Layout(NamedTuple):
    """Every column's bins end to end, for the kernels."""

    start: np.ndarray  # (columns + 1,)
    form: np.ndarray
    oddness: np.ndarray


@dataclass(frozen=True, eq=False)
class Binned:
    """The sides' rows one after another."""

    columns: Sequence[Bins]
    kinds: Mapping[str, Kind]
    by_column: np.ndarray  # uint8 (columns, rows)
    by_row: np.ndarray  # the same, transposed
    sums: np.ndarray  # (rows, 4): W, WF, WFF and WW, for scores scaled to mean 0 and spread 1
    spread: float  # that scale, in the output's units

    @cached_property
    def layout(self) -> Layout:
        return Layout(
            np.cumsum([0] + [column.count for column in self.columns]),
            np.array([column.form for column in self.columns], np.int64),
            np.concatenate([np.zeros(0), *(column.oddness for column in self.columns)]),
        )

    def with_scores(self, scores: np.ndarray) -> "Binned":
        sums, spread = _scaled_sums(scores, np.array(self.sums[:, 0]))
        return replace(self, sums=sums, spread=spread)

    def condition(self, split: Split) -> Condition:
        return self.columns[split.column].condition(split)

    def branch(self, split: Split) -> Condition:
        """What the rows of this branch meet."""
        return self.condition(split) if split.holds else self.condition(split).negated()

    def nearest(self, condition: Condition) -> Split | None:
        """The branch most like a condition; None if its column is not here."""
        if condition.column not in self.kinds:
            return None
        index = list(self.kinds).index(condition.column)
        found = self.columns[index].nearest(condition)
        if found is None:
            return None
        is_negated = condition.above if isinstance(condition, Threshold) else condition.outside
        cost = np.log(len(self.columns) * max(self.columns[index].count - 2, 1))
        return Split(index, found[0].tobytes(), found[1], float(cost), not is_negated)


def bin_sides(
    sides: Sequence[Scored],
    kinds: Mapping[str, Kind],
    edge_rows: Sequence[np.ndarray | slice],
    most_edges: int,
    pinned: Condition | None = None,
    least_rows: int = 1,
) -> Binned:
    """Edges come from each side's `edge_rows`, and a `pinned` threshold is made one. A label with
    under `least_rows` rows gets no bin, unless it is pinned, and so is never named."""
    ends = np.cumsum([0] + [len(side.scores) for side in sides])
    by_column = np.empty((len(kinds), ends[-1]), np.uint8)

    def bin_column(item: tuple[str, np.ndarray]) -> Bins:
        name, out = item
        columns = [side.table[name] for side in sides]
        if kinds[name] == "category":
            return _bin_labels(
                name, columns, out, 1 if pinned and pinned.column == name else least_rows
            )
        values = [read_only(as_numbers(column)) for column in columns]
        some = np.concatenate([side[rows] for side, rows in zip(values, edge_rows, strict=True)])
        limit = pinned.limit if isinstance(pinned, Threshold) and pinned.column == name else None
        bins = _number_bins(name, np.sort(some), kinds[name], most_edges, limit)
        for side, start in zip(values, ends, strict=False):
            ranks = np.empty(len(side), np.int32)
            rank_values(side, bins.edges, ranks)
            np.minimum(ranks, bins.count - 1, out=out[start : start + len(side)], casting="unsafe")
        return bins

    columns = in_parallel(bin_column, zip(kinds, by_column, strict=True))
    scores = np.concatenate([side.scores for side in sides])
    weights = np.concatenate([side.weights / side.weights.mean() for side in sides])
    return Binned(columns, kinds, by_column, _transposed(by_column), *_scaled_sums(scores, weights))


def _scaled_sums(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    # Rounded, since the last digits of a sum depend on the order of the rows.
    spread = float(f"{scores.std():.5e}") or 1.0
    centre = np.round(scores.mean() / spread, 3) * spread
    return _row_sums((scores - centre) / spread, weights), spread


def _bin_labels(name: str, columns: Sequence[pd.Series], out: np.ndarray, least_rows: int) -> Bins:
    codes, labels = shared_codes(columns)
    counts = np.array([np.bincount(side + 1, minlength=len(labels) + 1)[1:] for side in codes])
    shares = sum(own / len(side) for own, side in zip(counts, codes, strict=True))
    shares *= counts.sum(0) >= least_rows
    kept = np.sort(
        np.argsort(-np.asarray(shares), kind="stable")[
            : min(np.count_nonzero(shares), _MOST_LABELS)
        ]
    )
    if [str(label) for label in labels] == ["False", "True"]:
        kept = np.array([1])  # A flag reads best as "is True".
    to_bin = np.full(len(labels) + 1, len(kept), np.uint8)
    to_bin[kept], to_bin[-1] = np.arange(len(kept)), len(kept) + 1
    out[:] = to_bin[np.concatenate(codes)]
    return Bins(name, LABELS, np.zeros(0), [labels[code] for code in kept], np.zeros(len(kept) + 2))


def _number_bins(
    name: str, ordered: np.ndarray, kind: Kind, most: int, pinned: float | None
) -> Bins:
    low, high, is_complete = _edge_ranges(ordered, most)
    is_whole = kind == "number" and are_whole(low) and are_whole(high)
    is_codes = is_whole and is_complete and 2 <= len(low) < _MOST_CODES and pinned is None
    is_codes = is_codes and bool(np.isfinite([low[0], high[-1]]).all())
    edges, grades = roundest(low, np.minimum(high, low + 1) if is_codes else high, kind)
    if pinned is not None and pinned not in edges:
        at = edges.searchsorted(pinned)
        edges, grades = np.insert(edges, at, pinned), np.insert(grades, at, 0)
    # Few edges are as round as the roundest, so choosing one of those is a smaller choice.
    rank = len(grades) - np.sort(grades).searchsorted(grades)
    oddness = np.zeros(len(edges) + 2)
    oddness[:-2] = 0 if is_codes else _ROUNDNESS * np.log(rank / rank.min(initial=1000))
    labels = [int(code) for code in (*low, high[-1])] if is_codes else []
    return Bins(name, CODES if is_codes else ORDERED, edges, labels, oddness)


@kernel
def _edge_ranges(ordered: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """Disjoint ranges `[low, high)` that should each hold an edge; and if every gap has one."""
    count = len(ordered)
    while count and ordered[count - 1] != ordered[count - 1]:
        count -= 1
    distinct = 0
    for row in range(1, count):
        distinct += ordered[row] != ordered[row - 1]
    cell = 0.0 if distinct <= most else count / most
    low, high, found = np.empty(255), np.empty(255), 0
    begin = last = 0  # the first rows of the range being gathered, and of the latest value
    for row in range(1, count):
        if ordered[row] == ordered[row - 1]:
            continue
        # Ranges narrow towards the tails, and a common value gets an edge on both sides.
        wanted = min(cell, max(min(row, count - row), 0.12 * cell))
        is_common = row + cell >= count or ordered[row + int(cell)] == ordered[row]
        if found < 252 and (
            row - begin >= wanted or (is_common and ordered[count - 1] == ordered[row])
        ):
            low[found], high[found] = ordered[begin], ordered[row]
            found, begin = found + 1, row
        elif found < 252 and is_common and row + cell < count:
            low[found], high[found] = ordered[last], ordered[row]
            found, begin = found + 1, row
        last = row
    return low[:found], high[:found], distinct <= most


@kernel
def _row_sums(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = np.empty((len(scores), 4))
    for row in range(len(scores)):
        weight = max(np.rint(weights[row] * 2**12), 1.0) / 2**12
        sums[row, 0], sums[row, 3] = weight, weight * weight
        sums[row, 1] = np.rint(weight * scores[row] / _GRID) * _GRID
        sums[row, 2] = np.rint(weight * scores[row] ** 2 / _GRID) * _GRID
    return sums


@kernel
def _transposed(by_column: np.ndarray) -> np.ndarray:
    columns, rows = by_column.shape
    by_row = np.empty((rows, columns), np.uint8)
    for begin in range(0, rows, 512):
        block = by_row[begin : begin + 512]
        for column in range(columns):
            values = by_column[column, begin : begin + 512]
            for row in range(len(values)):
                block[row, column] = values[row]
    return by_row
