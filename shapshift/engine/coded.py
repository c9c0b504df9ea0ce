"""Rows cut down to what measuring needs, and the passes that add them up."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from shapshift.subgroups.base import Subgroups
from shapshift.subgroups.sample import Scored
from shapshift.tables.facts import ColumnFacts

Grouped = tuple[Scored, np.ndarray | int]  # rows, and the group of each or of all
Sums = dict[Hashable, Any]  # of arrays that add


class Coded(NamedTuple):
    codes: np.ndarray  # from `Subgroups.codes`
    scores: np.ndarray  # less a constant near them, which keeps their squares precise
    weights: np.ndarray
    groups: np.ndarray  # a side, or a period
    units: np.ndarray  # numbered from 0; empty unless the pass is by unit

    @staticmethod
    def of(tree: Subgroups, part: Grouped, centre: float) -> "Coded":
        side, group = part
        groups = np.full(len(side.scores), group, np.int32)
        weights, no_units = np.array(side.weights), np.zeros(0, np.intp)
        return Coded(tree.codes(side.table), side.scores - centre, weights, groups, no_units)

    @staticmethod
    def joined(parts: Sequence["Coded"]) -> "Coded":
        return Coded(*map(np.concatenate, zip(*parts, strict=True)))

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
