"""From a tally to values, intervals and verdicts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from shapshift.results.parts import Parts, SegmentFigures
from shapshift.subgroups.base import Choice
from shapshift.trees.evidence import normal_or_t_quantile, split_evidence, two_sided
from shapshift.trees.influence import Line, factor_influence, factor_variances
from shapshift.trees.shapley import Game, shapley_values
from shapshift.trees.tally import ROWS, WF, WFF, WW, WWF, WWFF, W, rolled_up

FALSE_ALARMS = 0.05
# With `unit=`, each factor costs a pass over the units, so a huge tree's smallest share a figure.
_MOST_UNIT_PASSES = 200
_BORROWED = 0.7


@dataclass(frozen=True, eq=False)
class Tally:
    """What a pass over the rows returns."""

    sums: np.ndarray  # (groups, nodes, sums), filled at the leaves; see trees.tally
    centre: float  # subtracted from every score
    # With `unit=`: a unit's W and WF for each group and node form a vector, and this sparse matrix
    # is the sum of those vectors' outer products; then the number of units in each group.
    units: Any = None
    unit_counts: np.ndarray | None = None

    def pair(self, p: int, q: int) -> "Tally":
        if self.unit_counts is None:
            return Tally(self.sums[[p, q]], self.centre)
        width = 2 * self.sums.shape[1]
        columns = np.concatenate([group * width + np.arange(width) for group in (p, q)])
        products = self.units[:, columns][columns]
        return Tally(self.sums[[p, q]], self.centre, products, self.unit_counts[[p, q]])


@dataclass(frozen=True, eq=False)
class Figures:
    """Arrays over the nodes of some `Subgroups`. Those with two rows hold P, then Q."""

    rows: np.ndarray  # (2, nodes) how many rows reach the node
    reach: np.ndarray  # (2, nodes) their share of the side's weight
    mean: np.ndarray  # (2, nodes) their mean output; NaN if there are none
    value: np.ndarray  # a factor's Shapley value, or a leaf's unexplained part
    margin: np.ndarray  # half the width of a factor's 95% interval; 0 elsewhere
    clear: np.ndarray  # whether a factor's value stands out from noise
    shift_margin: float
    p_value: float  # of "the mean did not move"
    noise: float  # the gross unexplained part that sampling alone would leave
    parts: Parts | None = None  # what there is to tell besides the mix

    @property
    def sizes(self) -> np.ndarray:
        """What each side's mean is multiplied by: for a total its weight, and otherwise 1."""
        return np.array((self.parts and self.parts.sizes) or (1.0, 1.0))

    @property
    def levels(self) -> np.ndarray:
        """The figure that is explained, in P and in Q."""
        return self.sizes * self.mean[:, 0]

    @property
    def shift(self) -> float:
        return float(self.levels[1] - self.levels[0])

    @property
    def segments(self) -> tuple[SegmentFigures, ...]:
        return self.parts.segments if self.parts else ()

    @property
    def every_value(self) -> np.ndarray:
        """Per node, and then per segment; as is `every_clear`."""
        return np.append(self.value, [segment.value for segment in self.segments])

    @property
    def every_clear(self) -> np.ndarray:
        return np.append(self.clear, np.array([own.clear for own in self.segments], np.bool_))

    def percent_of_shift(self, amount: Any) -> Any:
        """100 x |amount| / |shift|; NaN if the means differ by no more than rounding."""
        is_still = abs(self.shift) <= 1e-13 * np.nanmax(np.abs(self.mean)) * self.sizes.max()
        return np.abs(amount) * (math.nan if is_still else 100 / abs(self.shift))


def measure(choice: Choice, tally: Tally, looks: int = 1) -> Figures:
    """`looks` is the number of comparisons, such as periods, that share the false alarms."""
    tree = choice.tree.partition
    totals = rolled_up(tree.left, tree.right, tally.sums)
    game = Game.of(tree.left, tree.right, totals)
    value, line = shapley_values(game), Line.of(game, totals)
    variance, evidence = factor_variances(line), split_evidence(tree.left, tree.right, totals)
    mean_variance = variance_of_means(totals)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = totals[..., WF] / totals[..., W]
    reach = totals[..., W] / totals[:, :1, W]
    shift_variance, freedom = mean_variance[:, 0].sum(), freedom_of(tally)
    leaf_errors = np.sqrt(mean_variance.sum(0)) * reach.mean(0) * (reach.min(0) > 0)
    noise = math.sqrt(2 / math.pi) * np.nansum(leaf_errors[tree.is_leaf])
    if tally.unit_counts is not None:
        variance, evidence = _allow_for_units(line, tally, value, variance, evidence)
        by_units = _unit_variance(tally, _shift_influence(totals, mean))
        noise *= math.sqrt(by_units / shift_variance) if shift_variance else 1
        shift_variance = by_units
    shift_variance = max(shift_variance, _least_shift_variance(totals[:, 0]))
    quantile = normal_or_t_quantile(1 - FALSE_ALARMS / 2, freedom)
    margin = np.zeros_like(value)
    np.multiply(quantile * choice.widening, np.sqrt(variance), out=margin, where=variance > 0)
    chance = FALSE_ALARMS / looks * np.exp(-np.broadcast_to(choice.log_alternatives, value.shape))
    clear = ~tree.is_leaf & (np.abs(value) > margin + 1e-12 * np.nanmax(np.abs(mean)))
    share_freedom = math.inf if tally.unit_counts is None else freedom
    for node in np.flatnonzero(clear):
        clear[node] = two_sided(math.sqrt(max(evidence[node], 0)), share_freedom) < chance[node]
    shift = mean[1, 0] - mean[0, 0]
    error = math.sqrt(shift_variance) if freedom else math.inf
    is_still = abs(shift) <= 1e-13 * abs(tally.centre + mean[0, 0])
    return Figures(
        rows=totals[..., ROWS].astype(np.int64),
        reach=reach,
        mean=mean + tally.centre,
        value=value,
        margin=margin,
        clear=clear,
        shift_margin=quantile * error,
        p_value=1.0 if is_still else two_sided(abs(shift) / error if error else math.inf, freedom),
        noise=float(noise),
    )


def mean_margins(tally: Tally, is_total: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean or total, and half the width of its 95% interval; NaN with few rows."""
    totals = tally.sums.sum(1)
    variance = variance_of_means(totals)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, freedom = totals[:, WF] / totals[:, W], totals[:, W] ** 2 / totals[:, WW] - 1
    margin = np.full(len(mean), np.nan)
    for group in np.flatnonzero(freedom > 1e-9).tolist():
        if tally.unit_counts is not None:
            influence = np.zeros((2, tally.sums.shape[1], 2))
            influence[0] = np.array([-mean[group], 1]) / totals[group, W]
            variance[group] = _unit_variance(tally.pair(group, group), influence)
            freedom[group] = tally.unit_counts[group] - 1
        if freedom[group]:
            quantile = normal_or_t_quantile(1 - FALSE_ALARMS / 2, freedom[group])
            margin[group] = quantile * math.sqrt(variance[group])
    mean += tally.centre
    if is_total:  # The number of rows is a matter of chance too.
        of_volume = (
            normal_or_t_quantile(1 - FALSE_ALARMS / 2, math.inf) * mean * totals[:, WW] ** 0.5
        )
        return mean * totals[:, W], np.hypot(margin * totals[:, W], of_volume)
    return mean, margin


def variance_of_means(totals: np.ndarray) -> np.ndarray:
    """Of the weighted mean in each cell of a tally, if rows are independent."""
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, rows = totals[..., WF] / totals[..., W], totals[..., ROWS]
        squares = totals[..., WWFF] - 2 * mean * totals[..., WWF] + mean**2 * totals[..., WW]
        # What is left of a constant score is rounding.
        squares = np.where(
            squares > 1e-13 * totals[..., WFF] * totals[..., WW] / totals[..., W], squares, 0
        )
        return squares / totals[..., W] ** 2 * rows / np.maximum(rows - 1, 1)


def _least_shift_variance(totals: np.ndarray) -> float:
    """A small side of a rare or skewed output often shows too little spread, such as no event at
    all. Had nothing moved, it would have the larger side's, so it is given most of that."""
    per_row = totals[:, WW] / totals[:, W] ** 2
    small, large = np.argsort(-per_row)
    variances = variance_of_means(totals)
    borrowed = variances[large] * per_row[small] / per_row[large]
    return _BORROWED * borrowed if per_row[small] > 2 * per_row[large] else 0.0


def freedom_of(tally: Tally) -> float:
    """The degrees of freedom of the shift between two groups: by their units, or Welch's."""
    if tally.unit_counts is not None:
        return max(tally.unit_counts.min() - 1, 0)
    totals = tally.sums.sum(1)
    variances, spare = variance_of_means(totals), totals[:, W] ** 2 / totals[:, WW] - 1
    if spare.min() < 1e-9:
        return 0
    shares = variances / variances.sum() if variances.any() else np.full(2, 0.5)
    return float(1 / (shares**2 / spare).sum())


def _shift_influence(totals: np.ndarray, mean: np.ndarray) -> np.ndarray:
    slope = np.array([-1, 1]) / totals[:, 0, W]
    per_side = np.stack([-slope * mean[:, 0], slope], axis=1)
    return np.repeat(per_side[:, None], totals.shape[1], axis=1)


def _unit_variance(tally: Tally, influence: np.ndarray) -> float:
    assert tally.unit_counts is not None
    sway, count = influence.ravel(), tally.unit_counts.min()
    return max(float(sway @ (tally.units @ sway)), 0.0) * count / max(count - 1, 1)


def _allow_for_units(
    line: Line, tally: Tally, value: np.ndarray, variance: np.ndarray, evidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Redo the variances with a unit's rows swaying together, on both sides."""
    left, right, state = line.game
    nodes = np.flatnonzero(evidence > 0)
    nodes = nodes[np.argsort(-np.abs(value[nodes]))[:_MOST_UNIT_PASSES]]
    effects = np.ones((2, len(value)))
    for node in nodes.tolist():
        share = np.zeros((2, len(value), 2))
        weight = line.totals[:, node, W][:, None] * [[-1], [1]]
        share[:, left[node] : right[node], 0] = (1 - state[:, node, None]) / weight
        share[:, right[node] : line.end[node], 0] = -state[:, node, None] / weight
        alone = (share[..., 0] ** 2 * tally.sums[..., WW]).sum()
        by_units = _unit_variance(tally, factor_influence(line, node))
        effects[0, node] = by_units / variance[node] if variance[node] else 1
        # A share of 0% and 100% shows no spread, so assume that a unit's rows all move as one.
        rows_per_unit = (line.totals[:, 0, ROWS] / tally.unit_counts).max()
        effects[1, node] = (
            max(_unit_variance(tally, share) / alone, 0.25) if alone else rows_per_unit
        )
    if len(nodes):
        others = np.setdiff1d(np.arange(len(value)), nodes)
        effects[:, others] = np.median(effects[:, nodes], axis=1, keepdims=True)
    return variance * effects[0], evidence / effects[1]
