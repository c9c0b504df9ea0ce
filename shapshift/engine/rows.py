"""The two sides' rows, behind what an analysis needs of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from shapshift.engine.coded import Census, Coded, Grouped, Passes, Sums, added, centre_of
from shapshift.engine.scoring import Scoring, require_rows
from shapshift.subgroups.base import Subgroups
from shapshift.subgroups.sample import Scored, unit_codes
from shapshift.tables.facts import ColumnFacts, column_facts
from shapshift.trees.jit import THREADS, in_parallel

_CHUNK_ROWS = 131_072


class Rows(Protocol):
    @property
    def sides(self) -> Sequence[Scored]:
        """The rows that are in memory: all of them, or a sample of a distributed table."""

    def rescored(self, scoring: Scoring, sides: Sequence[Scored]) -> "Rows":
        """By a scoring that gives the same scores, with other extras."""

    def member_sums(self) -> np.ndarray:
        """W and WF over every row: `(2 sides, the nodes of all the model's trees, 2)`."""

    def passes(self, tree: Subgroups) -> Passes:
        """Over every row, with P as group 0 and Q as group 1."""


class LocalRows:
    def __init__(
        self,
        scoring: Scoring,
        sides: Sequence[Scored],
        unit: str | None,
        member_sums: np.ndarray | None = None,
    ) -> None:
        self.sides = sides
        self._scoring, self._unit, self._member_sums = scoring, unit, member_sums

    @staticmethod
    def of(
        scoring: Scoring,
        tables: Sequence[pd.DataFrame],
        names: Sequence[str],
        unit: str | None,
        with_members: bool,
    ) -> "LocalRows":
        """`with_members` saves a second pass, if the model's trees will be compared."""
        sums = None
        if with_members and scoring.model.trees:
            both = list(map(scoring.scored_with_members, tables, names, (0, 1)))
            sides, sums = [side for side, _ in both], np.stack([own for _, own in both])
        else:
            sides = list(map(scoring.scored, tables, names, (0, 1)))
        for side, name in zip(sides, names, strict=True):
            require_rows(len(side.scores), side.unscored, name)
        return LocalRows(scoring, sides, unit, sums)

    def rescored(self, scoring: Scoring, sides: Sequence[Scored]) -> "LocalRows":
        return LocalRows(scoring, sides, self._unit)

    def member_sums(self) -> np.ndarray:
        if self._member_sums is None:
            self._member_sums = np.stack([self._scoring.member_sums(side) for side in self.sides])
        return self._member_sums

    def passes(self, tree: Subgroups) -> Passes:
        parts = [(side, group) for group, side in enumerate(self.sides)]
        return LocalPasses(tree, self.sides, parts, self._unit)


class LocalPasses:
    """`Passes` over `parts`, which are the rows of `sides` in their groups."""

    def __init__(
        self, tree: Subgroups, sides: Sequence[Scored], parts: Sequence[Grouped], unit: str | None
    ) -> None:
        self.centre, self.has_units = centre_of(sides[0]), unit is not None
        unscored, scored = [side.unscored for side in sides], sum(len(s.scores) for s in sides)
        self.census = Census(facts_of(tree.kinds, sides), unscored, scored)
        self._unit_columns = [side.table[unit] for side, _ in parts if unit is not None]

        def coded(chunk: tuple[Grouped, slice]) -> Coded:
            (side, group), rows = chunk
            groups = np.broadcast_to(group, len(side.scores))[rows]
            return Coded.of(tree, (side.take(rows), groups), self.centre)

        chunks = [
            (part, slice(start, start + _CHUNK_ROWS))
            for part in parts
            for start in range(0, max(len(part[0].scores), 1), _CHUNK_ROWS)
        ]
        self._chunks = in_parallel(coded, chunks)

    def summed(self, work: Callable[[Coded], Sums]) -> Sums:
        # A few chunks at a time, since their sums can be large.
        total: Sums = {}
        for first in range(0, len(self._chunks), THREADS):
            total = added([total, *in_parallel(work, self._chunks[first : first + THREADS])])
        return total

    def summed_by_unit(self, work: Callable[[Coded], Sums]) -> Sums:
        units = np.concatenate(unit_codes(self._unit_columns)[0])
        return work(Coded.joined(self._chunks)._replace(units=units))


def facts_of(columns: Iterable[str], sides: Sequence[Scored]) -> dict[str, ColumnFacts]:
    own = {name: [side.table[name] for side in sides] for name in columns}
    return dict(zip(own, in_parallel(column_facts, own.values()), strict=True))
