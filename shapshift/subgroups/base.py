"""What an explanation is made of before it is measured: numbered subgroups of the rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import Kind
from shapshift.tables.conditions import Condition, Membership
from shapshift.tables.facts import shared_kind
from shapshift.tables.frames import require_columns

if TYPE_CHECKING:
    from shapshift.subgroups.tree import SubgroupTree

Conditions = tuple[Condition, ...]  # that all hold


class Subgroups(ABC):
    """An explanation's `.tree`: one tree, or a set of factors that may overlap.

    Each subgroup is a node, and node 0 holds all the rows. A node with a condition is a factor,
    whose rows that meet it are its `left` node and the others its `right`. The leaves divide the
    rows among them.

    `segments` are the rows whose behaviour may have changed, all rows first. They are numbered
    after the nodes.
    """

    kinds: Mapping[str, Kind]  # of the columns that the conditions name
    segments: tuple[Conditions, ...]
    conditions: tuple[Condition | None, ...]  # per node, as are the next four

    @property
    @abstractmethod
    def paths(self) -> Sequence[Conditions]:
        """What a node's rows all meet."""

    @property
    @abstractmethod
    def left(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def right(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def is_leaf(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def partition(self) -> "SubgroupTree":
        """The tree that has the same leaves."""

    @abstractmethod
    def with_segments(
        self, segments: Sequence[Conditions], kinds: Mapping[str, Kind]
    ) -> "Subgroups":
        """`kinds` has their columns."""

    @abstractmethod
    def codes(self, table: pd.DataFrame) -> np.ndarray:
        """`(rows, columns)`: all that measuring needs of the rows, their partition's leaf first."""

    @abstractmethod
    def members(self, node: int, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """A node's rows, and those of them that meet its condition; if it has none, all."""

    def condition(self, node: int) -> Condition:
        """A factor's."""
        condition = self.conditions[node]
        assert condition is not None
        return condition

    def every_condition(self) -> Iterable[Condition]:
        return (condition for path in (*self.paths, *self.segments) for condition in path)

    def bands(self, node: int) -> range:
        """The nodes of a column factor's bands. Any other node has none."""
        return range(0)

    @property
    def is_one_tree(self) -> bool:
        """Otherwise its factors may overlap."""
        return self is self.partition

    @property
    def leaf_count(self) -> int:
        return (len(self.partition.conditions) + 1) // 2

    @property
    def factor_nodes(self) -> np.ndarray:
        return np.flatnonzero(self.left >= 0)

    def require_node(self, node: int) -> None:
        if not isinstance(node, int | np.integer) or not 0 <= node < len(self.conditions):
            raise ShapShiftError(
                f"There is no node {node!r}. Use a number from the 'node' column of the factors."
            )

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
            sets = (c for c in self.every_condition() if isinstance(c, Membership))
            labels = (label for c in sets if c.column == column for label in c.labels)
            texts = (label for label in labels if isinstance(label, str))
            return any(not text.isdigit() or text != str(int(text)) for text in texts)
        return found != kind and (is_text or "date" in (found, kind))


@dataclass(frozen=True)
class Twin:
    """A condition on another column that picks nearly the same rows as a factor's."""

    node: int
    condition: Condition
    agreement: float  # the lower of the two branches' intersection over union


@dataclass(frozen=True)
class OtherReading:
    """A share that accounts for the change in the rows as well as a factor's does."""

    node: int
    given: Conditions
    condition: Condition


@dataclass(frozen=True, eq=False)
class Choice:
    """Subgroups, and how much their having been chosen on the data should count against them."""

    tree: Subgroups
    method: str
    # Per node, or one for all: the log of the number of factors that could have stood there.
    log_alternatives: np.ndarray | float
    widening: np.ndarray | float = 1.0  # of the intervals
    member: int | None = None  # which of the model's trees this is
    readings: tuple[OtherReading, ...] = ()

    @staticmethod
    def fixed(tree: Subgroups, method: str) -> "Choice":
        return Choice(tree, method, np.log(max(len(tree.factor_nodes), 1)))
