"""From sums over the rows to the values and intervals of factors that may overlap.

It takes two passes: one gives the values, and the next how far each row sways them.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapshift.results.figures import FALSE_ALARMS, Figures
from shapshift.subgroups.base import Choice
from shapshift.subgroups.factor_set import FAILS, MEETS, Cells, FactorSet
from shapshift.trees import overlap
from shapshift.trees.evidence import normal_or_t_quantile, share_evidence, two_sided
from shapshift.trees.overlap import CELL_ROWS, CELL_W, CELL_WF, CELL_WW, Moments, Player, Sway


class GroupSums(NamedTuple):
    cells: np.ndarray  # `overlap.cell_sums` of every column of the codes
    pairs: np.ndarray  # `overlap.pair_sums` of the leaves and the factors
    behaviour: np.ndarray | float = 0.0  # per cell: the part of its sum of scores that is not mix


class JointValues:
    """The first pass's result for two groups."""

    def __init__(self, tree: FactorSet, cells: Cells, p: GroupSums, q: GroupSums) -> None:
        self._tree = tree
        self._totals = totals = cells.of_node @ np.stack([p.cells, q.cells])
        size, weight = len(p.pairs), totals[:, 0, CELL_W]
        shares = np.stack([own.cells[:size, CELL_W] for own in (p, q)]) / weight[:, None]
        mixed = (
            np.stack([own.cells[:, CELL_WF] - own.behaviour for own in (p, q)]) / weight[:, None]
        )
        means = mixed @ cells.of_node[0]
        with_output = mixed[:, :size] - means[:, None] * shares
        covariances = [
            sums.pairs / weight[side] - np.outer(shares[side], shares[side])
            for side, sums in enumerate((p, q))
        ]
        moments = Moments(
            shares[1] - shares[0], (covariances[0] + covariances[1]) / 2, with_output.mean(0)
        )
        players = [
            Player(
                slice(*cells.start[at + 1 : at + 3]),
                None if factor.bands else self._share_feature(node),
                factor.turn,
            )
            for at, (node, factor) in enumerate(
                zip(tree.factor_nodes, tree.definitions, strict=True)
            )
        ]
        self._values, forms = overlap.overlap_values(moments, players)
        slopes = forms[:, overlap.OWN_OUTPUT].sum(1)
        # What the factors leave of the output in each leaf, about its side's mean.
        leaves = np.flatnonzero(tree.partition.is_leaf)
        left = np.stack([with_output[s, leaves] - covariances[s][leaves] @ slopes for s in (0, 1)])
        reach = shares[:, leaves]
        residuals = np.divide(left, reach, out=np.zeros_like(left), where=reach > 0)
        # A leaf's part is the change in its residual, and its share of what no one leaf holds.
        self._leaves = reach.mean(0) * (residuals[1] - residuals[0]) * (reach.min(0) > 0)
        self._leaves += reach.mean(0) * (
            means[1] - means[0] - self._values.sum() - self._leaves.sum()
        )
        self.sways: list[Sway] = []
        self._spreads = np.zeros((2, len(players)))
        for side, sign in enumerate((-1, 1)):
            centred = forms.reshape(size, -1).copy()
            centred[players[0].cells] -= shares[side] @ centred
            by_share, by_side, after, before = forms.transpose(1, 0, 2)
            spread = covariances[side] @ by_share
            offsets = with_output[side] @ by_side - (before * spread).sum(0)
            offsets -= (by_side * (covariances[side] @ after)).sum(0)
            levels = np.zeros(cells.start[1])
            levels[leaves] = residuals[side]
            mean = totals[side, 0, CELL_WF] / weight[side]
            self.sways.append(Sway(centred, offsets, mean, sign / weight[side], levels))
            self._spreads[side] = (by_share * spread).sum(0)

    def _share_feature(self, node: int) -> np.ndarray:
        """Centred between the two shares, so that its context's size has no say."""
        given, meeting = self._totals[:, [node, self._tree.left[node]], CELL_W].T
        feature = np.zeros((3, 1))
        if given.all():
            middle = (meeting / given).mean()
            feature[MEETS], feature[FAILS] = 1 - middle, -middle
        return feature

    def figures(
        self,
        choice: Choice,
        whole: Figures,
        centre: float,
        squares: np.ndarray,
        unit_squares: np.ndarray | None,
        freedom: float,
        looks: int,
    ) -> Figures:
        """`whole` is the partition's own figures. The squares are from `overlap.add_sways`."""
        tree, totals, nodes, count = (
            self._tree,
            self._totals,
            self._tree.factor_nodes,
            len(self._values),
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = totals[..., CELL_WF] / totals[..., CELL_W]
        reach = totals[..., CELL_W] / totals[:, :1, CELL_W]
        value, margin = np.zeros((2, len(tree.paths)))
        value[nodes], value[tree.is_leaf] = self._values, self._leaves
        variances, effects = squares[: 2 * count], np.ones(count)
        if unit_squares is not None:
            by_row, variances = variances[count:], unit_squares * (freedom + 1) / max(freedom, 1)
            np.divide(variances[count:], by_row, out=effects, where=by_row > 0)
        quantile = normal_or_t_quantile(1 - FALSE_ALARMS / 2, freedom)
        margin[nodes] = quantile * np.sqrt(variances[:count]) if freedom else math.inf
        margin *= choice.widening
        chance = (
            FALSE_ALARMS / looks * np.exp(-np.broadcast_to(choice.log_alternatives, value.shape))
        )
        clear = (tree.left >= 0) & (np.abs(value) > margin + 1e-12 * np.nanmax(np.abs(mean)))
        for at in np.flatnonzero(clear[nodes]).tolist():
            evidence = self._evidence(at) / max(effects[at], 0.25)
            # A share's test counts rows, and needs no allowance for an estimated spread.
            is_counted = unit_squares is None and not tree.bands(nodes[at])
            doubt = two_sided(math.sqrt(evidence), math.inf if is_counted else freedom)
            clear[nodes[at]] = doubt < chance[nodes[at]]
        noise = math.sqrt(2 / math.pi * max(np.median(effects), 1))
        return replace(
            whole,
            rows=totals[..., CELL_ROWS].round().astype(np.int64),
            reach=reach,
            mean=np.column_stack([whole.mean[:, 0], mean[:, 1:] + centre]),
            value=value,
            margin=margin,
            clear=clear,
            noise=noise * float(np.sqrt(squares[2 * count :]).sum()),
        )

    def _evidence(self, at: int) -> float:
        """Chi-squared, that a share changed, or that a column did in the way that matters."""
        tree, totals, node = self._tree, self._totals, self._tree.factor_nodes[at]
        if not tree.bands(node):
            branches = totals[:, [tree.left[node], tree.right[node]]][..., [CELL_W, CELL_WW]]
            return max(share_evidence(*map(tuple, branches.reshape(2, 4).tolist()), 0.0), 0.0)
        # A small side may show too little spread, so the larger of the two stands for both.
        per_row = (totals[:, 0, CELL_WW] / totals[:, 0, CELL_W] ** 2).sum()
        return float(self._values[at] ** 2 / (self._spreads[:, at].max() * per_row))
