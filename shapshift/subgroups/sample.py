"""Scored rows, and random draws from them that do not depend on their order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shapshift.tables.columns import Kind, as_numbers, shared_codes
from shapshift.tables.facts import read_only
from shapshift.trees.jit import kernel

# What else may be known of a row: how the other regime scores it, as Q's score less P's; whether
# that turns its decision on (1) or off (-1); and, if it has an outcome, its prediction and that.
EXTRAS = CHANGE, FLIP, PREDICTED, ACTUAL = range(4)

_LEAST_POOLED_WEIGHT = 0.25  # of the mean


@dataclass(frozen=True, eq=False)
class Scored:
    """One side's rows, each with a finite score and a positive weight."""

    table: pd.DataFrame
    scores: np.ndarray
    weights: np.ndarray
    unscored: int = 0  # rows left out for having no score
    extras: np.ndarray | None = None  # (rows, EXTRAS), with NaN for what is not known

    def take(self, chosen: np.ndarray | slice) -> "Scored":
        if not isinstance(chosen, slice) and chosen.all():
            return self
        extras = None if self.extras is None else self.extras[chosen]
        table = self.table.iloc[chosen] if isinstance(chosen, slice) else self.table[chosen]
        return Scored(table, self.scores[chosen], self.weights[chosen], self.unscored, extras)

    def pooled(self) -> "Scored":
        """For a ratio, whose rows with next to no denominator have huge scores: each is given
        more weight, at the side's mean, which changes neither that mean nor the row's sway."""
        weights = np.maximum(self.weights, _LEAST_POOLED_WEIGHT * self.weights.mean())

        def diluted(values: np.ndarray) -> np.ndarray:
            known = ~np.isnan(values)
            mean = np.average(values[known], weights=self.weights[known]) if known.any() else 0.0
            return mean + (values - mean) * self.weights / weights

        extras = None if self.extras is None else np.column_stack([*map(diluted, self.extras.T)])
        return replace(self, scores=diluted(self.scores), weights=weights, extras=extras)


def lots(side: Scored, kinds: Mapping[str, Kind], seed: int) -> np.ndarray:
    """A uniform number in [0, 1) per row, which follows the row wherever it stands in the table.

    It is a hash of the row's content and of how many identical rows came before, so that
    duplicates draw independent lots.
    """
    hashes = np.full(len(side.scores), seed % 2**63, np.uint64)
    for name in sorted(kinds, key=lambda name: name.strip().casefold()):
        column = side.table[name]
        values = shared_codes([column])[0][0] if kinds[name] == "category" else as_numbers(column)
        _mix_in(read_only(values.astype(np.float64, copy=False)), hashes)
    # A row that two models score must draw the same lot on both sides.
    has_change = side.extras is not None and not np.isnan(side.extras[:1, CHANGE]).any()
    scores = side.extras[:, CHANGE] if side.extras is not None and has_change else side.scores
    # A model's last digits can depend on how rows were batched.
    _mix_in(read_only(np.ldexp(*_coarse(scores))), hashes)
    if side.weights.min() < side.weights.max():
        _mix_in(read_only(np.ldexp(*_coarse(side.weights / side.weights.max()))), hashes)
    return _numbered_lots(hashes)


def unit_codes(columns: Sequence[pd.Series]) -> tuple[list[np.ndarray], pd.Index]:
    """A code per row, shared between sides. A row with no unit is a unit of its own."""
    codes, labels = pd.factorize(pd.concat(columns, ignore_index=True))
    codes[codes < 0] = len(labels) + np.arange(np.count_nonzero(codes < 0))
    return np.split(codes, np.cumsum([len(column) for column in columns[:-1]], dtype=int)), labels


def unit_lots(column: pd.Series, otherwise: np.ndarray, seed: int) -> np.ndarray:
    """As `lots`, but the same for all the rows of a unit, on any side."""
    hashes = pd.util.hash_pandas_object(column, index=False).to_numpy(copy=True)
    _mix_in(read_only(np.full(len(hashes), float(seed))), hashes)
    return np.where(column.isna(), otherwise, hashes / 2.0**64)


def _coarse(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fraction, exponent = np.frexp(values)
    return np.rint(fraction * 2**16), exponent


@kernel
def _scrambled(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _mix_in(values: np.ndarray, hashes: np.ndarray) -> None:
    bits = values.view(np.uint64)
    for row in range(len(values)):
        own = bits[row] if values[row] == values[row] else np.uint64(1)
        hashes[row] = _scrambled(hashes[row] + own + np.uint64(0x9E3779B97F4A7C15))


@kernel
def _numbered_lots(hashes: np.ndarray) -> np.ndarray:
    size = 2
    while size < 2 * len(hashes):
        size *= 2
    known, seen = np.zeros(size, np.uint64), np.zeros(size, np.uint32)
    drawn = np.empty(len(hashes))
    for row in range(len(hashes)):
        slot = np.int64(hashes[row] >> np.uint64(1)) & (size - 1)
        while seen[slot] and known[slot] != hashes[row]:
            slot = (slot + 1) & (size - 1)
        known[slot] = hashes[row]
        seen[slot] += 1
        drawn[row] = (_scrambled(hashes[row] + np.uint64(seen[slot])) >> np.uint64(11)) / 2.0**53
    return drawn
