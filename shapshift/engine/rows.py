"""The two sides' rows, behind what an analysis needs of them."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from shapshift.engine.scoring import Scoring, require_rows
from shapshift.engine.tallying import centre_of, tally_tree
from shapshift.results.figures import Tally
from shapshift.subgroups.sample import Scored
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.facts import ColumnFacts, column_facts
from shapshift.trees.jit import in_parallel


class Rows(Protocol):
    @property
    def sides(self) -> Sequence[Scored]:
        """The rows that are in memory: all of them, or a sample of a distributed table."""

    def member_sums(self) -> np.ndarray:
        """W and WF over every row: `(2 sides, the nodes of all the model's trees, 2)`."""

    def measured(self, tree: SubgroupTree) -> tuple[Tally, dict[str, ColumnFacts], Sequence[int]]:
        """Over every row: a tree's tally, its columns' facts, and each side's unscored rows."""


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
            both = list(map(scoring.scored_with_members, tables, names))
            sides, sums = [side for side, _ in both], np.stack([own for _, own in both])
        else:
            sides = list(map(scoring.scored, tables, names))
        for side, name in zip(sides, names, strict=True):
            require_rows(len(side.scores), side.unscored, name)
        return LocalRows(scoring, sides, unit, sums)

    def member_sums(self) -> np.ndarray:
        if self._member_sums is None:
            self._member_sums = np.stack([self._scoring.member_sums(side) for side in self.sides])
        return self._member_sums

    def measured(self, tree: SubgroupTree) -> tuple[Tally, dict[str, ColumnFacts], Sequence[int]]:
        parts = [(side, group) for group, side in enumerate(self.sides)]
        tally = tally_tree(tree, parts, 2, centre_of(self.sides[0]), self._unit)
        return tally, facts_of(tree.kinds, self.sides), [side.unscored for side in self.sides]


def facts_of(columns: Iterable[str], sides: Sequence[Scored]) -> dict[str, ColumnFacts]:
    own = {name: [side.table[name] for side in sides] for name in columns}
    return dict(zip(own, in_parallel(column_facts, own.values()), strict=True))
