"""Factors that may overlap, on the user's own columns, which need no model to apply."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from shapshift.subgroups.base import Conditions, Subgroups
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.columns import Kind, Label, as_numbers, positions_in
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.facts import read_only
from shapshift.tables.frames import with_categories
from shapshift.tables.rules import rows_meeting
from shapshift.trees.form import LEAF
from shapshift.trees.ranks import rank_values

OUTSIDE, FAILS, MEETS = range(3)  # A row's cell, for a condition in a context.
# The turns in which factors share out the shift: the user's own; those that changed in their own
# right; and those that were added for what the others leave.
PINNED, CHANGED, ADDED = range(3)
MOST_CELLS = 256  # of a factor, so that a row's cell is a byte


@dataclass(frozen=True)
class Bands:
    """Ranges up to each edge, or each of some labels; then the other values; then the missing."""

    column: str
    edges: tuple[float, ...] = ()
    labels: tuple[Label, ...] = ()

    def __len__(self) -> int:
        return len(self.edges or self.labels) + 2

    def paths(self) -> list[Conditions]:
        missing = (Membership(self.column, (), missing=True),)
        if not self.edges:
            named = [(Membership(self.column, (label,)),) for label in self.labels]
            return [*named, (Membership(self.column, self.labels, outside=True),), missing]
        lows = [(), *((Threshold(self.column, edge, above=True),) for edge in self.edges)]
        highs = [*((Threshold(self.column, edge),) for edge in self.edges), ()]
        return [*((*low, *high) for low, high in zip(lows, highs, strict=True)), missing]

    def codes(self, table: pd.DataFrame) -> np.ndarray:
        if not self.edges:
            return np.fmin(positions_in(table[self.column], self.labels), len(self) - 1)
        ranks = np.empty(len(table), np.int32)
        rank_values(read_only(as_numbers(table[self.column])), np.array(self.edges, float), ranks)
        return np.minimum(ranks, len(self) - 1)


@dataclass(frozen=True)
class Definition:
    """A share: the rows in `given` that meet `condition`. With `bands`, a whole column instead,
    of which `condition` is only the most telling cut."""

    given: Conditions
    condition: Condition
    bands: Bands | None = None
    turn: int = CHANGED


class Cells(NamedTuple):
    """The cells of all the columns of `FactorSet.codes`, end to end."""

    start: np.ndarray  # (columns + 1,)
    of_node: np.ndarray  # (nodes, cells): 1 where a cell is part of a node


class FactorSet(Subgroups):
    """The nodes are: all the rows, unless the first factor is given just those; the factors; each
    factor's rows that meet its condition, its others, and its bands; and the partition's leaves.

    The columns of `codes` are: the leaf; each factor's cell or band; and each column factor's cut.
    """

    def __init__(
        self,
        definitions: Iterable[Definition],
        partition: SubgroupTree,
        kinds: Mapping[str, Kind],
        segments: Sequence[Conditions] = (),
    ) -> None:
        self.segments = tuple(segments)
        self.definitions, self._partition = tuple(definitions), partition
        first = int(bool(self.definitions[0].given))
        paths: list[Conditions] = [()] * first + [factor.given for factor in self.definitions]
        self._left, self._bands = [LEAF] * first, {}
        for node, factor in enumerate(self.definitions, first):
            self._left.append(len(paths))
            paths += [(*factor.given, c) for c in (factor.condition, factor.condition.negated())]
            bands = factor.bands.paths() if factor.bands else []
            self._bands[node] = range(len(paths), len(paths) + len(bands))
            paths += bands
        self._paths = paths + [partition.paths[leaf] for leaf in np.flatnonzero(partition.is_leaf)]
        others = len(self._paths) - len(self._left)
        self._left += [LEAF] * others
        self.conditions = (
            *[None] * first,
            *(f.condition for f in self.definitions),
            *[None] * others,
        )
        self.kinds = {c.column: kinds[c.column] for c in self.every_condition()}

    def __repr__(self) -> str:
        return f"FactorSet({len(self.definitions)} factors, columns {list(self.kinds)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FactorSet) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.definitions)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return FactorSet, (self.definitions, self._partition, self.kinds, self.segments)

    @property
    def paths(self) -> list[Conditions]:
        return self._paths

    @cached_property
    def left(self) -> np.ndarray:
        return np.array(self._left)

    @cached_property
    def right(self) -> np.ndarray:
        return np.where(self.left == LEAF, LEAF, self.left + 1)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return np.arange(len(self._paths)) >= len(self._paths) - self.leaf_count

    @property
    def partition(self) -> SubgroupTree:
        return self._partition

    def bands(self, node: int) -> range:
        return self._bands.get(node, range(0))

    def with_segments(
        self, segments: Sequence[Conditions], kinds: Mapping[str, Kind]
    ) -> "FactorSet":
        return FactorSet(self.definitions, self._partition, {**kinds, **self.kinds}, segments)

    def members(self, node: int, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        self.require_node(node)
        given, condition = rows_meeting(table, self.paths[node]), self.conditions[node]
        return given, given & condition.holds(table) if condition else given.copy()

    def codes(self, table: pd.DataFrame) -> np.ndarray:
        table = with_categories(table[list(self.kinds)], self.kinds)
        holds = cache(lambda condition: condition.holds(table))

        def cut(factor: Definition) -> np.ndarray:
            cells = holds(factor.condition) + np.uint8(FAILS)
            for condition in factor.given:
                cells *= holds(condition)
            return cells

        columns = [
            self._partition.leaves(table),
            *(f.bands.codes(table) if f.bands else cut(f) for f in self.definitions),
            *(cut(factor) for factor in self.definitions if factor.bands),
        ]
        return np.stack(columns, axis=1, dtype=np.uint8, casting="unsafe")

    def cells(self) -> Cells:
        sizes = [len(self._partition.conditions)]
        sizes += [len(factor.bands) if factor.bands else 3 for factor in self.definitions]
        sizes += [3 for factor in self.definitions if factor.bands]
        start = np.cumsum([0, *sizes])
        of_node, cuts = np.zeros((len(self.paths), start[-1])), iter(start[len(self._bands) + 1 :])
        of_node[0, : start[1]] = 1
        of_node[self.is_leaf, np.flatnonzero(self._partition.is_leaf)] = 1
        for (node, bands), own in zip(self._bands.items(), start[1:], strict=False):
            cut = next(cuts) if bands else own
            of_node[bands, range(own, own + len(bands))] = 1
            of_node[self.left[node], cut + MEETS] = of_node[self.right[node], cut + FAILS] = 1
            of_node[node] = of_node[self.left[node]] + of_node[self.right[node]]
        return Cells(start, of_node)
