"""A tree of conditions on the user's own columns, which needs no model to apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import Kind, Label, as_numbers, positions_in
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.facts import shared_kind
from shapshift.tables.frames import require_columns
from shapshift.trees.form import LEAF, Forest, Tree
from shapshift.trees.influence import subtree_ends
from shapshift.trees.jit import in_parallel
from shapshift.trees.routing import Router

_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True, repr=False)
class SubgroupTree:
    """Nodes in depth-first order, with None for a leaf.

    The rows that meet a node's condition go to the next node, its left child.
    """

    conditions: tuple[Condition | None, ...]
    kinds: Mapping[str, Kind]  # of the columns that the conditions name

    @staticmethod
    def of(conditions: Sequence[Condition | None], kinds: Mapping[str, Kind]) -> "SubgroupTree":
        used = {c.column: kinds[c.column] for c in conditions if c is not None}
        return SubgroupTree(tuple(conditions), used)

    def __repr__(self) -> str:
        return f"SubgroupTree({self.leaf_count} leaves, columns {list(self.kinds)})"

    def __hash__(self) -> int:
        return hash(self.conditions)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return SubgroupTree, (self.conditions, self.kinds)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return np.array([condition is None for condition in self.conditions])

    @property
    def leaf_count(self) -> int:
        return (len(self.conditions) + 1) // 2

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

    def path(self, node: int) -> list[Condition]:
        """The conditions that a node's rows all meet, from the root down."""
        path = []
        while node > 0:
            path.append(self.branch(node))
            node = int(self.parent[node])
        return path[::-1]

    def require_node(self, node: int) -> None:
        if not isinstance(node, int | np.integer) or not 0 <= node < len(self.conditions):
            raise ShapShiftError(
                f"There is no node {node!r}. Use a number from the 'node' column of the factors."
            )

    def members(self, node: int, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The rows that reach a node, and those of them that meet its condition; at a leaf, all."""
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

    def check(self, tables: Sequence[pd.DataFrame]) -> None:
        """Refuse tables to which the conditions cannot apply."""
        for table in tables:
            require_columns(table, self.kinds, "the tree's subgroups", "The table")
        for column, kind in self.kinds.items():
            sides = [table[column] for table in tables if table[column].notna().any()]
            if kind != "category":
                sides = [
                    s.cat.categories.to_series() if s.dtype == "category" else s for s in sides
                ]
            if not sides:
                continue
            found = shared_kind(sides)
            is_text = found == "category" and not pd.api.types.is_bool_dtype(sides[0])
            if self._misreads(column, kind, found, is_text):
                raise ShapShiftError(
                    f"Column '{column}' is a {found} here, but was a {kind} when the tree was "
                    f"made. Convert it to a {kind}."
                )

    def _misreads(self, column: str, kind: Kind, found: Kind, is_text: bool) -> bool:
        if kind == "category" and found == "number":
            sets = (c for c in self.conditions if isinstance(c, Membership) and c.column == column)
            texts = (label for c in sets for label in c.labels if isinstance(label, str))
            return any(not text.isdigit() or text != str(int(text)) for text in texts)
        return found != kind and (is_text or "date" in (found, kind))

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


@dataclass(frozen=True, eq=False)
class Choice:
    """A tree, and how much its having been chosen on the data should count against it."""

    tree: SubgroupTree
    method: str
    # Per node, or one for all: the log of the number of splits that could have stood there.
    log_alternatives: np.ndarray | float
    widening: np.ndarray | float = 1.0  # of the intervals
    member: int | None = None  # which of the model's trees this is

    @staticmethod
    def fixed(tree: SubgroupTree, method: str) -> "Choice":
        return Choice(tree, method, np.log(max(tree.leaf_count - 1, 1)))
