"""A model's own trees as explanations: compared, pruned, and put in the user's columns."""

import heapq
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shapshift.models.base import NativeTrees
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.columns import Kind, as_numbers
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.rounding import roundest
from shapshift.trees.form import LEAF, Tree, checked_tree, depth_first
from shapshift.trees.jit import in_parallel
from shapshift.trees.shapley import Game, shapley_values
from shapshift.trees.tally import WF, W, rolled_up

# Beyond this share of rows in leaves that one side lacks, a tree mostly tells P from Q.
MOST_ONE_SIDED = 0.1


@dataclass(frozen=True, eq=False)
class Member:
    """One of the model's trees, perhaps cut back, and what it leaves unexplained."""

    index: int
    left: np.ndarray  # the tree's own, with LEAF where it was cut
    leaves: int
    net: float
    gross: float
    one_sided: float


def assess_members(
    native: NativeTrees, sums: np.ndarray, most_leaves: int | None, allowed: Collection[str] | None
) -> list[Member]:
    """`sums` is the two sides' tally over all the forest's nodes."""
    trees, start = native.router.forest.trees, native.router.nodes.start
    is_allowed = np.array([allowed is None or source in allowed for source in native.sources])

    def assess(index: int) -> Member:
        tree = trees[index]
        own = np.ascontiguousarray(sums[:, start[index] : start[index + 1]])
        totals = rolled_up(tree.left, tree.right, own)
        left = (
            tree.left
            if allowed is None
            else np.where(is_allowed[tree.feature], tree.left, np.int32(LEAF))
        )
        if most_leaves is not None and tree.leaf_count > most_leaves:
            left = pruned(left, tree.right, totals, most_leaves)
        nodes = depth_first(left, tree.right)
        number = np.full(len(left) + 1, LEAF, np.int32)
        number[nodes] = np.arange(len(nodes))
        totals = np.ascontiguousarray(totals[:, nodes])
        game = Game.of(number[left[nodes]], number[tree.right[nodes]], totals)
        is_leaf = game.left == LEAF
        values, weights = shapley_values(game)[is_leaf], totals[:, is_leaf, W]
        lone = (weights[:, weights.min(0) <= 0].sum(1) / totals[:, 0, W]).mean()
        return Member(index, left, len(values), values.sum(), np.abs(values).sum(), lone)

    indices = range(len(trees))
    return (
        in_parallel(assess, indices) if start[-1] > 500 * len(trees) else list(map(assess, indices))
    )


def pruned(left: np.ndarray, right: np.ndarray, totals: np.ndarray, most_leaves: int) -> np.ndarray:
    """The paper's B.3: regrow from the root, always opening the leaf of highest impurity."""
    whole_p, whole_q = totals[:, 0, W].tolist()

    def impurity(node: int) -> float:
        p, q = totals[:, node].tolist()
        if min(p[W], q[W]) <= 0:
            return 0.0
        return (p[W] / whole_p + q[W] / whole_q) * abs(p[WF] / p[W] - q[WF] / q[W])

    kept, waiting = np.full_like(left, LEAF), [(0.0, 0)]
    for _ in range(most_leaves - 1):
        if not waiting or left[0] == LEAF:
            break
        _, node = heapq.heappop(waiting)
        kept[node] = left[node]
        for child in (int(left[node]), int(right[node])):
            if left[child] != LEAF:
                heapq.heappush(waiting, (-impurity(child), child))
    return kept


def best_first(members: Sequence[Member], by_gross: bool = False) -> list[Member]:
    """Least unexplained first; those that mostly tell the sides apart, or say nothing, last."""

    def rank(member: Member) -> tuple[bool, bool, float]:
        unexplained = member.gross if by_gross else abs(member.net)
        return member.one_sided > MOST_ONE_SIDED, member.leaves == 1, unexplained

    return sorted(members, key=rank)


def translated(native: NativeTrees, member: Member) -> list[Condition | None] | None:
    """A member's conditions depth first, each turned the way that reads best."""
    forest = native.router.forest
    tree: Tree = forest.trees[member.index]
    tree = checked_tree(
        left=member.left,
        right=tree.right,
        feature=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_left,
        value=tree.value,
        categories=tree.categories,
        feature_count=forest.feature_count,
    )
    conditions = native.conditions(tree)
    if conditions is None:
        return None
    conditions, left, right = list(conditions), tree.left.copy(), tree.right.copy()
    for node, condition in enumerate(conditions):
        if (
            isinstance(condition, Threshold)
            and condition.limit == np.inf
            and condition.stand_in is None
        ):
            condition = Membership(condition.column, (), not condition.above, condition.missing)
        if condition and (
            condition.above if isinstance(condition, Threshold) else condition.outside
        ):
            condition = condition.negated()
            left[node], right[node] = right[node], left[node]
        conditions[node] = condition
    return [conditions[node] for node in depth_first(left, right)]


def readable(
    conditions: Sequence[Condition | None],
    kinds: Mapping[str, Kind],
    tables: Sequence[pd.DataFrame],
) -> SubgroupTree:
    """Give each limit a rounder twin to print, within a sliver of the limit and of the range."""
    conditions = list(conditions)
    by_column: dict[str, list[tuple[int, Threshold]]] = {}
    for node, condition in enumerate(conditions):
        if isinstance(condition, Threshold) and np.isfinite(condition.limit):
            by_column.setdefault(condition.column, []).append((node, condition))
    spans = in_parallel(_span, [[table[column] for table in tables] for column in by_column])
    for (column, found), span in zip(by_column.items(), spans, strict=True):
        limits = np.array([condition.limit for _, condition in found])
        # Never less than float32's own step, which is what makes a model's limits untidy.
        sliver = np.maximum(1e-4 * np.fmin(np.abs(limits), span), 1.2e-7 * np.abs(limits)) + 1e-30
        shown, _ = roundest(limits - sliver, limits + sliver, kinds[column])
        for (node, condition), number in zip(found, shown.tolist(), strict=True):
            conditions[node] = replace(condition, shown=number)
    return SubgroupTree.of(conditions, kinds)


def _span(sides: Sequence[pd.Series]) -> float:
    values = [as_numbers(side) for side in sides]
    ends = [extreme.reduce(side) for side in values for extreme in (np.fmin, np.fmax)]
    return float(np.fmax.reduce(ends)) - float(np.fmin.reduce(ends))
