"""Trees over binned rows, grown best split first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.subgroups.base import Choice
from shapshift.subgroups.binning import Binned, Split
from shapshift.subgroups.criteria import (
    CHANGE,
    IMPURITY,
    VARIANCE,
    Criterion,
    as_cell,
    unsplit_merit,
)
from shapshift.subgroups.histograms import Contrast, Path
from shapshift.subgroups.scan import Scan, scan
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.conditions import Condition
from shapshift.trees.form import LEAF
from shapshift.trees.shapley import Game, shapley_values
from shapshift.trees.tally import WW, W


@dataclass(frozen=True)
class Sketch:
    """A tree as its splits, in the order that they were added, each under the path to it."""

    splits: dict[Path, Split] = field(default_factory=dict)

    def with_chain(self, path: Path, branches: Sequence[Split]) -> "Sketch":
        """Split the leaf at `path` by the first branch, that branch by the next, and so on."""
        splits = dict(self.splits)
        for branch in branches:
            splits[path] = branch if branch.holds else branch.flipped()
            path = (*path, branch)
        return Sketch(splits)

    def first(self, count: int) -> "Sketch":
        return Sketch(dict(list(self.splits.items())[:count]))

    def paths(self) -> Iterator[Path]:
        """Every node's, depth first."""
        waiting: list[Path] = [()]
        while waiting:
            path = waiting.pop()
            yield path
            if (split := self.splits.get(path)) is not None:
                waiting += [(*path, split.flipped()), (*path, split)]

    def leaves(self) -> list[Path]:
        return [path for path in self.paths() if path not in self.splits]

    @property
    def leaf_count(self) -> int:
        return len(self.splits) + 1

    def values(self, contrast: Contrast) -> tuple[dict[Path, float], np.ndarray]:
        """The splits' Shapley values and the leaves' unexplained parts, in the scores' spread."""
        paths = list(self.paths())
        number = {path: node for node, path in enumerate(paths)}
        left, right = np.full((2, len(paths)), LEAF, np.int32)
        for path, split in self.splits.items():
            left[number[path]] = number[(*path, split)]
            right[number[path]] = number[(*path, split.flipped())]
        totals = np.stack([contrast.totals(path) for path in paths], axis=1)
        values = shapley_values(Game.of(left, right, totals))
        return {path: float(values[number[path]]) for path in self.splits}, values[left == LEAF]

    def choice(self, binned: Binned, method: str) -> Choice:
        conditions, costs = [], []
        for path in self.paths():
            split = self.splits.get(path)
            conditions.append(None if split is None else binned.condition(split))
            # Each level could have gone either way, and the allowance is shared between depths.
            own = split.cost if split else 0.0
            costs.append(own + math.log(2) + sum(step.cost + math.log(4) for step in path))
        return Choice(SubgroupTree.of(conditions, binned.kinds), method, np.array(costs))


class Grower:
    """Grows trees under one criterion, remembering each subgroup's best split."""

    def __init__(self, contrast: Contrast, kind: int, **settings: Any) -> None:
        self.contrast = contrast
        totals = contrast.totals(())
        rows = float((totals[:, W] ** 2 / totals[:, WW]).min())
        settings = {"least_rows": min(3.0, max(rows // 10, 1.0)), **settings}
        weight_p, weight_q = totals[:, W].tolist()
        self.rule = Criterion(kind, weight_p, weight_q, **settings)
        self._best: dict[frozenset[object], tuple[float, Split | None]] = {}

    def scan(self, path: Path, only: int | None = None, each: bool = False) -> Scan:
        contrast = self.contrast
        layout, effects = contrast.binned.layout, contrast.design_effects
        return scan(layout, contrast.histogram(path), self.rule, effects, only, each)

    def unsplit(self, path: Path) -> float:
        return unsplit_merit(self.rule, as_cell(self.contrast.totals(path)))

    def best(self, path: Path) -> tuple[float, Split | None]:
        """The best split of a subgroup, and its gain."""
        key = frozenset(branch.key for branch in path)
        if key not in self._best:
            merit, split = self.scan(path).best()
            self._best[key] = (merit - self.unsplit(path) if split else merit, split)
        return self._best[key]

    def grow(self, sketch: Sketch, most_leaves: int, least_gain: float) -> Sketch:
        leaves = sketch.leaves()
        while len(leaves) < most_leaves:
            path = max(leaves, key=lambda path: self.best(path)[0])
            gain, split = self.best(path)
            if split is None or gain <= least_gain:
                break
            sketch = sketch.with_chain(path, [split])
            leaves.remove(path)
            leaves += [(*path, split), (*path, split.flipped())]
        return sketch


def surrogate(contrast: Contrast, start: Sketch, most_leaves: int, naive: bool) -> Sketch:
    """The paper's section 6: greedy growth on its impurity or, if `naive`, on variance."""
    grower = Grower(contrast, VARIANCE if naive else IMPURITY, least_rows=1.0)
    if naive:
        return grower.grow(start, most_leaves, 1e-4)
    # Even the best split can raise this impurity, and later ones lower it again, so growth
    # stops early only when none is left.
    while start.leaf_count < most_leaves and -sum(map(grower.unsplit, start.leaves())) > 1e-7:
        larger = grower.grow(start, start.leaf_count + 1, -math.inf)
        if larger is start:
            break
        start = larger
    return start


def opening(contrast: Contrast, first_split: str | Condition | None) -> Sketch:
    """The tree to grow from: one leaf, or the user's own first split."""
    if first_split is None:
        return Sketch()
    binned = contrast.binned
    if isinstance(first_split, str):
        column = list(binned.kinds).index(first_split)
        # Where the column's shares did not move, it is wanted as a context.
        moved = Grower(contrast, CHANGE, least_change=6.0, change_costs=2.0)
        growers = (moved, Grower(contrast, IMPURITY, least_rows=1.0))
        splits = (grower.scan((), only=column).best()[1] for grower in growers)
        split = next(filter(None, splits), None)
    else:
        split = binned.nearest(first_split)
        split = split and split._replace(cost=0.0)
    if split is None:
        name = first_split if isinstance(first_split, str) else first_split.column
        raise ShapShiftError(
            f"No such split on '{name}' leaves rows of both groups in each branch. Choose "
            "another first split."
        )
    return Sketch().with_chain((), [split])
