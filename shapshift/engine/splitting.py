"""Measure what a shift holds besides its mix.

Whatever is known of every row is summed over all of them. Estimates, and every interval, come from
the rows that were drawn for the search.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shapshift.engine.coded import Coded, Sums
from shapshift.engine.scoring import Scoring
from shapshift.results.figures import FALSE_ALARMS, Figures
from shapshift.results.parts import Flips, Outcomes, Parts, Regime, SegmentFigures
from shapshift.subgroups.base import Choice
from shapshift.subgroups.behaviour import constants
from shapshift.subgroups.behaviour.comparison import Comparison
from shapshift.subgroups.sample import ACTUAL, CHANGE, FLIP, PREDICTED
from shapshift.trees.evidence import normal_or_t_quantile, two_sided
from shapshift.trees.overlap import CELL_WF, cell_sums


def split_sums(rows: Coded, group: int, start: np.ndarray | None = None) -> Sums:
    """Of one group's rows; with `start`, in each of the mix's cells too.

    The *terms* are each segment's indicator, and then the known change, or zero.
    """
    count, weights, extras = len(rows.scores), rows.weights, rows.extras
    members = rows.members.T if len(rows.members) else np.ones((1, count))
    change = np.nan_to_num(extras[:, CHANGE]) if len(extras) else np.zeros(count)
    terms = np.vstack([members, change])
    sums: Sums = {
        ("terms", group): (terms * weights) @ np.vstack([terms, rows.scores]).T,
        ("members", group): members.sum(1),
    }
    if start is not None and len(rows.members):
        by_cell = [cell_sums(rows.codes, start, term, weights)[:, CELL_WF] for term in terms]
        sums["terms by cell", group] = np.array(by_cell)
    if len(extras):
        kinds = np.stack([extras[:, FLIP] > 0, extras[:, FLIP] < 0, ~np.isnan(extras[:, ACTUAL])])
        sums["kinds", group] = np.stack([kinds.sum(1), kinds @ weights])
        sums["outcomes", group] = weights @ np.nan_to_num(extras[:, [PREDICTED, ACTUAL]])
    return sums


@dataclass(frozen=True, eq=False)
class Splitter:
    choice: Choice
    regime: Regime | None
    is_total: bool
    scoring: Scoring
    comparison: Callable[[int], Comparison]  # of the reference with a group
    periods: int = 1  # in the reference, whose total is compared with one period's

    def split(self, sums: Sums, reference: int, group: int, centre: float) -> "ShiftSplit":
        return ShiftSplit(self, sums, (reference, group), centre)


class ShiftSplit:
    """One comparison's behaviour, which the mix is then measured without."""

    def __init__(
        self, splitter: Splitter, sums: Sums, groups: tuple[int, int], centre: float
    ) -> None:
        self._splitter, self._sums, self._groups, self._centre = splitter, sums, groups, centre
        self._drawn = drawn = splitter.comparison(groups[1])
        self._segments = splitter.choice.tree.segments
        terms, self._rows = self._both("terms"), self._both("members")
        self._weights = terms[:, 0, 0]
        self._moments = terms / self._weights[:, None, None]
        self._shares_drawn = np.bincount(drawn.sides, minlength=2) / self._rows[:, 0]
        count, moments = len(terms[0]) - 1, self._moments.mean(0)
        # A row's change is these amounts of its terms.
        self._amounts, self._values = np.zeros(count + 1), np.zeros(count)
        self._sways, self._biases = np.zeros((count + 1, len(drawn.rows))), np.zeros(count + 1)
        if splitter.regime:
            amounts, self._values, self._sways, self._biases = drawn.valued(
                drawn.members(self._segments or [()])
            )
            self._amounts[:-1] = amounts
        if splitter.regime and drawn.is_known:
            amounts = np.linalg.lstsq(moments[:count, :count], moments[:count, count], 1e-12)[0]
            self._amounts, self._values = np.eye(count + 1)[-1], amounts * moments[0, :count]

    def in_cells(self, side: int) -> np.ndarray | float:
        """What behaviour adds to each cell's sum of scores, from half way between the sides."""
        if not self._segments:
            return 0.0
        return (side - 0.5) * self._amounts @ self._sums["terms by cell", self._groups[side]]

    def added_to(self, mix: Figures, looks: int) -> Figures:
        """`looks` is the number of comparisons that share the false alarms."""
        splitter, drawn, is_leaf = self._splitter, self._drawn, self._splitter.choice.tree.is_leaf
        sizes = self._weights / [splitter.periods, 1] if splitter.is_total else np.ones(2)
        size, middle = float(sizes.mean()), float(mix.mean[:, 0].mean())
        segments = [self._segment(at, size, looks) for at in range(len(self._segments))]
        of_shift = drawn.of_difference(drawn.scores)
        estimate, behaviour = size * self._values.sum(), sum(own.value for own in segments)
        value = size * mix.value
        rest = size * mix.shift - behaviour
        value[is_leaf] += mix.reach.mean(0)[is_leaf] * (rest - value.sum())
        margin, of_mix = size * self._margin(-1), size * self._margin_of_mix(of_shift)
        around = size * mix.shift - estimate
        parts = Parts(
            regime=splitter.regime,
            inputs=splitter.scoring.swap.columns if splitter.scoring.swap else (),
            is_paired=drawn.is_paired,
            segments=tuple(segments),
            mix=(min(around - of_mix, rest), max(around + of_mix, rest)),
            behaviour=(min(estimate - margin, behaviour), max(estimate + margin, behaviour)),
            flips=self._flips(),
            outcomes=self._outcomes(),
        )
        # An estimate's own error ends up unexplained; its mean size is 0.4 of a margin.
        noise = size * mix.noise + (0.4 * margin if segments and not drawn.is_known else 0)
        figures = replace(mix, value=value, margin=size * mix.margin, noise=noise, parts=parts)
        if splitter.is_total:
            # Rows come by chance too, so each sways its side's total by all of its own amount.
            of_size = drawn.weights * sizes[drawn.sides] * (2 * drawn.sides - 1)
            change, doubt = middle * (sizes[1] - sizes[0]), self._margin_of(of_size * middle)
            everyone = _pair(mix.rows[:, 0], int), (1.0, 1.0), _pair(mix.mean[:, 0])
            is_clear = self._is_clear(change, doubt, FALSE_ALARMS / looks)
            volume = SegmentFigures("volume", *everyone, 0.0, change, doubt, is_clear)
            parts = replace(parts, sizes=_pair(sizes), segments=(*segments, volume))
            figures, of_shift = replace(figures, parts=parts), of_size * drawn.scores
        if splitter.is_total or drawn.is_paired:
            doubt = self._margin_of(of_shift)
            figures = replace(
                figures, shift_margin=doubt, p_value=self._p_value(figures.shift, doubt)
            )
        return figures

    def _both(self, name: str) -> np.ndarray:
        return np.array([self._sums[name, group] for group in self._groups], float)

    def _segment(self, at: int, size: float, looks: int) -> SegmentFigures:
        reach = self._moments[:, at, 0]
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = self._moments[:, at, -1] / reach + self._centre
            change = self._moments[:, at, :-1].sum(0) @ self._amounts / reach.sum()
        value, margin = float(size * self._values[at]), size * self._margin(at)
        # A segment that was chosen here has passed a far higher bar already.
        chance = FALSE_ALARMS / len(self._segments) if self._drawn.is_known else constants.CLEAR
        is_clear = self._is_clear(value, margin, chance / looks)
        is_clear &= abs(self._values[at]) > 1e-12 * np.abs(self._values).max()
        rows = _pair(self._rows[:, at], int)
        return SegmentFigures(
            "behaviour",
            rows,
            _pair(reach),
            _pair(mean),
            float(change),
            value,
            margin,
            bool(is_clear),
        )

    def _margin(self, at: int) -> float:
        """Of a segment's value, or for -1 their sum. An estimate saw only the rows drawn."""
        if not self._splitter.regime:
            return 0.0
        if self._drawn.is_known:
            return self._margin_of(self._sways[at])
        if not self._drawn.changes.precision.any():
            return math.inf
        return self._drawn.margin(self._sways[at], bias=self._biases[at])

    def _margin_of(self, sways: np.ndarray) -> float:
        """Of a figure that was measured on every row."""
        return self._drawn.margin(sways, self._shares_drawn.tolist())

    def _margin_of_mix(self, of_shift: np.ndarray) -> float:
        """The shift is measured on every row, and so may be surer than what is taken from it."""
        whole = self._margin_of(of_shift - self._sways[-1])
        surplus = self._margin(-1) ** 2 - self._margin_of(self._sways[-1]) ** 2
        return math.sqrt(whole**2 + max(surplus, 0)) if math.isfinite(surplus) else math.inf

    def _p_value(self, value: float, margin: float) -> float:
        if not value or not margin:
            return float(not value)
        quantile = normal_or_t_quantile(1 - FALSE_ALARMS / 2, self._drawn.freedom)
        return two_sided(abs(value) / margin * quantile, self._drawn.freedom)

    def _is_clear(self, value: float, margin: float, chance: float) -> bool:
        return self._p_value(value, margin) < chance

    def _flips(self) -> Flips | None:
        outputs = self._splitter.scoring.outputs
        if len(outputs) < 2 or not all(output.cutoff for output in outputs):
            return None
        rows, weights = self._both("kinds")[..., :2].transpose(1, 0, 2)
        shares = (weights / self._weights[:, None]).mean(0)
        return Flips(_pair(rows[0] if self._drawn.is_paired else rows.sum(0), int), _pair(shares))

    def _outcomes(self) -> Outcomes | None:
        scoring, drawn = self._splitter.scoring, self._drawn
        predictor = scoring.outputs[0].predictor
        if scoring.outcome is None or predictor is None or drawn.extras is None:
            return None
        rows, weights = self._both("kinds")[..., 2].T
        with np.errstate(invalid="ignore", divide="ignore"):
            predicted, actual = self._both("outcomes").T / weights
        happened = drawn.extras[:, ACTUAL]
        margins = (
            self._margin_of(drawn.of_difference(own)) if rows.min() > 1 else math.inf
            for own in (happened, drawn.extras[:, PREDICTED] - happened)
        )
        missing = _pair(self._rows[:, 0] - rows, int)
        kind = "value" if scoring.per else predictor.kind
        return Outcomes(
            scoring.outcome.name, kind, missing, _pair(predicted), _pair(actual), *margins
        )


def _pair(values: np.ndarray, kind: type = float) -> tuple[Any, Any]:
    return kind(values[0]), kind(values[1])
