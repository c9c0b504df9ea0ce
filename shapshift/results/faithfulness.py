"""Whether reweighting one side to a factor's new share moves the mean as its value says.

These are the paper's Appendix C. A reweighting depends only on a row's leaf, so the reweighted
means come from the figures, with no further pass over the rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from shapshift.results.finding import Finding
from shapshift.trees.shapley import Game, coalition_means

_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Faithfulness:
    """One direction: P reweighted towards Q, or Q towards P."""

    effects: np.ndarray  # per factor in `finding.ranked`: what changing it alone does to the mean
    correlation: float  # R-Faithfulness; NaN with fewer than three factors, or all alike
    steps: np.ndarray  # how many factors have been changed at each point of a tree's curves
    activation: np.ndarray  # the share of the shift made, changing the most helpful factors first
    inverse: np.ndarray  # the same, least helpful first

    @property
    def auac(self) -> float:
        return float(self.activation.mean()) if len(self.steps) else math.nan

    @property
    def auiac(self) -> float:
        return float(self.inverse.mean()) if len(self.steps) else math.nan


def faithfulness(finding: Finding, backward: bool = False) -> Faithfulness:
    tree, figures, nodes = finding.tree, finding.figures, finding.ranked
    origin, sign = (1, -1) if backward else (0, 1)
    own = figures.mean[origin]
    means = np.nan_to_num(np.where(np.isnan(own), figures.mean[1 - origin], own))
    shares = np.nan_to_num(finding.shares[::sign])
    gaps = means[tree.left[nodes]] - means[tree.right[nodes]]
    effects = figures.reach[origin, nodes] * (shares[1] - shares[0])[nodes] * gaps
    for at, node in enumerate(nodes.tolist()):
        if bands := tree.bands(node):
            effects[at] = sign * np.diff(figures.reach[:, bands], axis=0)[0] @ means[bands]
    size = figures.sizes.mean()
    effects, values = size * effects, sign * figures.value[nodes]
    rounding = 1e-13 * np.nanmax(np.abs(figures.mean))
    has_spread = len(nodes) > 2 and min(np.ptp(values), np.ptp(effects)) > rounding
    correlation = float(np.corrcoef(values, effects)[0, 1]) if has_spread else math.nan
    if not tree.is_one_tree:  # Factors that overlap have no one reweighting together.
        return Faithfulness(effects, correlation, *np.zeros((3, 0)))
    game = Game(tree.left, tree.right, np.ascontiguousarray(np.where(tree.is_leaf, means, shares)))
    steps = np.unique(np.linspace(1, len(nodes), min(len(nodes), _MOST_STEPS)).round()).astype(int)
    helpful_first = nodes[np.argsort(-figures.value[nodes] * np.sign(finding.shift), kind="stable")]

    def curve(order: np.ndarray) -> np.ndarray:
        turn = np.full(len(tree.conditions), len(order))
        turn[order] = np.arange(len(order))
        moved = coalition_means(game, turn < steps[:, None]) - own[0]
        return np.sign(moved * sign * finding.shift) * figures.percent_of_shift(size * moved) / 100

    return Faithfulness(
        effects=effects,
        correlation=correlation,
        steps=steps,
        activation=curve(helpful_first),
        inverse=curve(helpful_first[::-1]),
    )
