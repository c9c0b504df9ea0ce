"""A tree of conditions on the user's own columns, which needs no model to apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shapshift.subgroups.base import Conditions, Subgroups
from shapshift.tables.columns import Kind, Label, as_numbers, positions_in
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.trees.form import LEAF, Forest, Tree
from shapshift.trees.influence import subtree_ends
from shapshift.trees.jit import in_parallel
from shapshift.trees.routing import Router

_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True, repr=False)
class SubgroupTree(Subgroups):
    """Nodes in depth-first order, with None for a leaf.

    The rows that meet a node's condition go to the next node, its left child.
    """

    conditions: tuple[Condition | None, ...]
    kinds: Mapping[str, Kind]  # of the columns that the conditions name
    segments: tuple[Conditions, ...] = ()

    @staticmethod
    def of(conditions: Sequence[Condition | None], kinds: Mapping[str, Kind]) -> "SubgroupTree":
        used = {c.column: kinds[c.column] for c in conditions if c is not None}
        return SubgroupTree(tuple(conditions), used)

    def __repr__(self) -> str:
        return f"SubgroupTree({self.leaf_count} leaves, columns {list(self.kinds)})"

    def __hash__(self) -> int:
        return hash(self.conditions)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return SubgroupTree, (self.conditions, self.kinds, self.segments)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return np.array([condition is None for condition in self.conditions])

    @cached_property
    def left(self) -> np.ndarray:
        return np.where(self.is_leaf, LEAF, np.arange(len(self.conditions)) + 1).astype(np.int32)

    @cached_property
    def right(self) -> np.ndarray:
        right, waiting = np.full(len(self.conditions), LEAF, np.int32), []
        for node, condition in enumerate(self.conditions):
            if condition is not None:
                waiting.append(node)
            elif waiting:
                right[waiting.pop()] = node + 1
        return right

    @cached_property
    def parent(self) -> np.ndarray:
        parent, splits = np.full(len(self.conditions), -1), np.flatnonzero(~self.is_leaf)
        parent[self.left[splits]] = parent[self.right[splits]] = splits
        return parent

    def branch(self, node: int) -> Condition:
        """The condition that leads to a node from its parent."""
        condition = self.conditions[self.parent[node]]
        assert condition is not None
        return condition if self.parent[node] == node - 1 else condition.negated()

    @cached_property
    def paths(self) -> list[Conditions]:
        paths: list[Conditions] = [()]
        for node, parent in enumerate(self.parent[1:].tolist(), 1):
            paths.append((*paths[parent], self.branch(node)))
        return paths

    @property
    def partition(self) -> "SubgroupTree":
        return self

    def with_segments(
        self, segments: Sequence[Conditions], kinds: Mapping[str, Kind]
    ) -> "SubgroupTree":
        more = {c.column: kinds[c.column] for segment in segments for c in segment}
        return SubgroupTree(self.conditions, more | dict(self.kinds), tuple(segments))

    def codes(self, table: pd.DataFrame) -> np.ndarray:
        return self.leaves(table).astype(np.int32)[:, None]

    def members(self, node: int, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        self.require_node(node)
        leaves = self.leaves(table)
        given = (leaves >= node) & (leaves < subtree_ends(self.right)[node])
        return given, given.copy() if self.is_leaf[node] else given & (leaves < self.right[node])

    def leaves(self, table: pd.DataFrame) -> np.ndarray:
        """The leaf that each row ends in."""
        router, views = self._routing
        if not views or table.empty:
            return np.zeros(len(table), np.intp)
        columns, step = [view.read(table[view.column]) for view in views], _ROWS_AT_ONCE

        def route(start: int) -> np.ndarray:
            return router.leaves(np.stack([column[start : start + step] for column in columns]))[0]

        return np.concatenate(in_parallel(route, range(0, len(table), step)), dtype=np.intp)

    @cached_property
    def _routing(self) -> tuple[Router, list["_View"]]:
        count = len(self.conditions)
        left, right = self.left.copy(), self.right.copy()
        feature, threshold = np.zeros(count, np.int32), np.zeros(count)
        missing_left = np.zeros(count, np.bool_)
        features: dict[_View, int] = {}
        codes: dict[str, dict[Label, int]] = {}
        categories = {}
        for node, condition in enumerate(self.conditions):
            if isinstance(condition, Threshold):
                view, is_flipped = _View(condition.column, condition.stand_in), condition.above
                threshold[node] = condition.limit
            elif isinstance(condition, Membership):
                view, is_flipped = _View(condition.column, labels=()), condition.outside
                known = codes.setdefault(condition.column, {})
                listed = [known.setdefault(label, len(known)) for label in condition.labels]
                categories[node] = np.array(listed, np.int64)
            else:
                continue
            feature[node] = features.setdefault(view, len(features))
            missing_left[node] = condition.missing != is_flipped
            if is_flipped:
                left[node], right[node] = right[node], left[node]
        views = [
            v if v.labels is None else replace(v, labels=(*codes[v.column],)) for v in features
        ]
        no_values = np.zeros((count, 1))
        tree = Tree(left, right, feature, threshold, missing_left, no_values, None, categories)
        forest = Forest((tree,), len(views), np.zeros(1), np.zeros(1, np.int32), dtype=np.float64)
        return Router(forest), views


@dataclass(frozen=True)
class _View:
    """One way of reading a column into the routing kernels' matrix."""

    column: str
    stand_in: float | None = None
    labels: tuple[Label, ...] | None = None

    def read(self, column: pd.Series) -> np.ndarray:
        if self.labels == ():  # Only "is missing" is asked.
            return np.where(column.isna(), np.nan, 0.0)
        if self.labels is not None:
            return positions_in(column, self.labels)
        values = as_numbers(column)
        return (
            values if self.stand_in is None else np.where(values == self.stand_in, np.nan, values)
        )
