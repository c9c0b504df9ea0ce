"""Which of the changes bear on the output, what else explains what they leave, and their values."""

import math
from collections.abc import Mapping

import numpy as np

from shapshift.subgroups.factor_set import ADDED, CHANGED
from shapshift.subgroups.search import constants
from shapshift.subgroups.search.balance import LEFT, OUTPUT
from shapshift.subgroups.search.fit import BARRED, Fit
from shapshift.subgroups.search.shares import Share
from shapshift.subgroups.search.sweep import TARGETS, Sweep
from shapshift.trees.overlap import Moments, Player, overlap_values

_SPARE_SHARES = 16  # that are tried for what is left


class Weighing:
    """The output as a sum of some of a fit's blocks, within each side. They are `sweep.is_in`.

    In the sweep, the first target is the change in each feature's mean, and the second the output.
    Their product is the value of the blocks that are in, in the scores' spread.
    """

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.sweep = self._empty = _within_sides(self.fit)
        self._choose_changes()
        self._add_columns()

    @property
    def remainder(self) -> float:
        return self.fit.rows.shift + self.sweep.matrix[0, 1] / self.fit.rows.rows

    def add_shares(self) -> None:
        """Two columns may have changed together, in a way that neither shows alone."""
        fit, rows, first = self.fit, self.fit.rows, len(self.fit.prices)
        noise = max(rows.variance + self.sweep.matrix[1, 1] / rows.rows, 0) * rows.effects[-1]
        least = constants.LEAST_REMAINDER * abs(rows.shift)
        is_real = self.remainder**2 > constants.LEAST_LEFT_EVIDENCE * noise / rows.rows
        if not (self.sweep.is_in.any() and is_real and abs(self.remainder) > least):
            return
        bar = self._bar()
        left = rows.less(fit.fitted(self.sweep.coefficients(1)), OUTPUT).binned.sums[:, LEFT]
        along, plain = rows.pairs(left) * np.sign(self.remainder), fit.finder(with_columns=False)
        finder = fit.finder(with_columns=True)
        for a, b in finder.pairs(along, bar, _SPARE_SHARES):
            share = max(Share((a,), b), *Share((a,), b).readings(), key=plain.merit)
            fit = fit.offered(share, rows.raw, BARRED) if plain.merit(share) > -np.inf else fit
        self.fit, self._empty = fit, _within_sides(fit)
        for at in range(len(self.sweep.matrix), len(self._empty.matrix)):
            self.sweep = self.sweep.extended(self._empty.matrix[at, : at + 1])
        while True:
            values, evidence = self._on_offer()
            gains = (abs(self.remainder) - np.abs(self.remainder - values))[first:]
            gains *= evidence[first:] > bar
            if gains.max(initial=0) <= least:
                return
            self.sweep = self.sweep.toggled(first + int(gains.argmax()))

    def turns(self) -> dict[int, int]:
        """By block. One that was only added for what is left takes none of the others' credit."""
        fit, is_in, has_changed = self.fit, self.sweep.is_in.copy(), self.fit.sweep.is_in.copy()
        for block, column in fit.cuts():  # A cut is part of its column.
            if is_in[block] and is_in[column] and not fit.is_forced(block):
                has_changed[column], is_in[block] = True, False
        return {at: CHANGED if has_changed[at] else ADDED for at in np.flatnonzero(is_in).tolist()}

    def values(self, turns: Mapping[int, int]) -> dict[int, float]:
        if not turns:
            return {}
        start, matrix = self.sweep.start, self._empty.matrix / self.fit.rows.rows
        places = np.concatenate([np.arange(start[at], start[at + 1]) for at in turns])
        ends = np.cumsum([0, *(start[at + 1] - start[at] for at in turns)])
        players = [
            Player(slice(*ends[at : at + 2]), None, turn) for at, turn in enumerate(turns.values())
        ]
        moments = Moments(matrix[0, places], matrix[np.ix_(places, places)], matrix[1, places])
        return dict(zip(turns, overlap_values(moments, players).values.tolist(), strict=True))

    def _choose_changes(self) -> None:
        fit, rows = self.fit, self.fit.rows
        self.sweep = self._empty.with_blocks(fit.sweep.is_in)
        explained = np.maximum(self._empty.gains()[:, 2], self.sweep.gains()[:, 2])
        looks = max(int(fit.sweep.is_in.sum()), 1)
        self._is_relevant = rows.bears_on_output(
            explained * rows.weight / rows.rows, fit.freedom, looks
        )
        self._is_relevant |= fit.is_forced(slice(None))
        self.sweep = self.sweep.with_blocks(fit.sweep.is_in & self._is_relevant)

    def _add_columns(self) -> None:
        """A change too slight for the fit may still lie in just the direction that matters."""
        fit, count = self.fit, self.fit.column_count
        may_join = (self._is_relevant & (fit.prices < BARRED))[:count]
        while True:
            values, evidence = self._on_offer()
            sizes = np.abs(values[:count]) * (may_join & (evidence[:count] > self._bar()))
            if not (sizes > 0).any():
                return
            self.sweep = self.sweep.toggled(int(np.nanargmax(sizes)))

    def _bar(self) -> float:
        """The more columns are known to have moved, the likelier it is that something else did."""
        count, moved = self.fit.column_count, int(self.fit.sweep.is_in.sum())
        if not self.sweep.is_in.any():
            return self.fit.least_merit + 2 * math.log(count)
        odds_against = max(count / max(moved, 1) - 1, 1)
        return constants.LEAST_LEFT_EVIDENCE + constants.DOUBT * math.log(odds_against)

    def _on_offer(self) -> tuple[np.ndarray, np.ndarray]:
        """What each block that is out would add to the value, and the evidence that it is real."""
        _, moved, spread = self.sweep.gains().T * ~self.sweep.is_in
        return moved / self.fit.rows.rows, moved**2 / (spread + 1e-6) / self.fit.effects


def _within_sides(fit: Fit) -> Sweep:
    moments, change = fit.all_products() / fit.rows.weight, fit.changes()
    moments[TARGETS:, TARGETS:] -= np.outer(change, change) / 4
    moments[0, TARGETS:] = moments[TARGETS:, 0] = change
    return Sweep.of(moments * fit.rows.rows, fit.sweep.start)


def proxy_column(fit: Fit) -> int | None:
    """A price may rise for everyone, and say nothing of the output but through the room's type.
    The type is then in the fit only for not having followed, and the two would share out large
    values that cancel. Neither moved the mean, so the search must do without the price."""
    columns, products = slice(fit.column_count), fit.all_products()
    alone = Sweep.of(products, fit.sweep.start).gains()[:, 0]
    is_still = (fit.sweep.is_in & (alone < fit.prices))[columns]
    if not is_still.any():
        return None
    empty = _within_sides(fit)
    beside_others = empty.with_blocks(fit.sweep.is_in).gains()[:, 2]
    is_proxy = fit.sweep.is_in & (beside_others < constants.PROXY * empty.gains()[:, 2])
    for block in np.flatnonzero((is_proxy & ~fit.is_forced(slice(None)))[columns]).tolist():
        is_idle = (fit.without(block).evidence < fit.prices)[columns]
        if not is_still[block] and (is_still & is_idle).any():
            return fit.rows.columns[block].column
    return None
