"""Rows cut down to what measuring needs, and the passes that add them up."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from shapshift.subgroups.base import Subgroups
from shapshift.subgroups.sample import Scored
from shapshift.tables.facts import ColumnFacts
from shapshift.tables.rules import rows_meeting

Grouped = tuple[Scored, np.ndarray | int]  # rows, and the group of each or of all
Sums = dict[Hashable, Any]  # of arrays that add

_NONE = np.zeros(0, np.intp)


class Coded(NamedTuple):
    codes: np.ndarray  # from `Subgroups.codes`
    scores: np.ndarray  # less a constant near them, which keeps their squares precise
    weights: np.ndarray
    groups: np.ndarray  # a side, or a period
    # These may be empty.
    units: np.ndarray = _NONE  # numbered from 0, if the pass is by unit
    members: np.ndarray = _NONE  # (rows, segments)
    extras: np.ndarray = _NONE  # as in `Scored`

    @staticmethod
    def of(tree: Subgroups, part: Grouped, centre: float) -> "Coded":
        side, group = part
        members = [rows_meeting(side.table, segment) for segment in tree.segments]
        return Coded(
            tree.codes(side.table),
            side.scores - centre,
            np.array(side.weights),
            np.full(len(side.scores), group, np.int32),
            members=np.column_stack(members) if members else _NONE,
            extras=_NONE if side.extras is None else side.extras,
        )

    @staticmethod
    def joined(parts: Sequence["Coded"]) -> "Coded":
        """Without their members and extras, which no pass by unit reads."""
        return Coded(*map(np.concatenate, zip(*(part[:4] for part in parts), strict=True)))

    def by_group(self) -> dict[int, "Coded"]:
        if not len(self.groups) or self.groups.min() == self.groups.max():
            return dict.fromkeys(self.groups[:1].tolist(), self)
        order = np.argsort(self.groups, kind="stable")
        runs = np.split(order, np.flatnonzero(np.diff(self.groups[order])) + 1)
        return {
            int(self.groups[rows[0]]): Coded(*(own[rows] if len(own) else own for own in self))
            for rows in runs
        }


@dataclass(frozen=True, eq=False)
class Census:
    """What a pass learns of the rows besides its sums."""

    facts: dict[str, ColumnFacts]  # of the subgroups' columns
    unscored: Sequence[int]  # per table
    scored: int


class Passes(Protocol):
    """Over all the rows, wherever they are, coded for one set of subgroups."""

    centre: float
    has_units: bool
    census: Census  # known after the first pass

    def summed(self, work: Callable[[Coded], Sums]) -> Sums:
        """The sum of the work on each part of the rows."""

    def summed_by_unit(self, work: Callable[[Coded], Sums]) -> Sums:
        """The same, with all the rows of a unit in one part."""


def added(parts: Iterable[Mapping[Hashable, Any]]) -> Sums:
    total: Sums = {}
    for part in parts:
        for key, value in part.items():
            total[key] = total[key] + value if key in total else value
    return total


def centre_of(side: Scored) -> float:
    return float(np.median(side.scores[:: len(side.scores) // 1000 + 1]))


def renumbered(units: np.ndarray) -> np.ndarray:
    return pd.factorize(units)[0]
