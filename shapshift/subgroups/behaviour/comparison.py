"""Two groups among a study's rows: what each row says of a change in behaviour, and how surely."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from shapshift.subgroups.base import Conditions
from shapshift.subgroups.behaviour.likeness import Changes, estimated_changes, known_changes
from shapshift.subgroups.sample import CHANGE
from shapshift.subgroups.study import SEARCH_EDGES, Study
from shapshift.trees.evidence import normal_or_t_quantile


class Valuation(NamedTuple):
    """Behaviour as an amount for each segment, which add up where segments overlap."""

    amounts: np.ndarray  # (segments,) for one row
    values: np.ndarray  # (segments,) for the mean
    sways: (
        np.ndarray
    )  # (segments + 1, rows): each row's part in the values' error, then their sum's
    biases: np.ndarray  # (segments + 1,) the size of the error that the fits may have left in those


class Comparison:
    """`rows` number a study's rows, with its sides one after another."""

    def __init__(self, study: Study, rows: np.ndarray, in_q: np.ndarray, is_known: bool) -> None:
        """`is_known` says that every row has both sides' scores."""
        self.study, self.rows, self.in_q, self.is_known = study, rows, in_q, is_known
        whole, self.sides = study.joined, in_q.astype(np.intp)
        self.scores = whole.scores[rows]
        self.extras = None if whole.extras is None else whole.extras[rows]
        self.weights = self.normalised(whole.weights[rows])
        self.lots = np.concatenate(study.lots)[rows]

    @staticmethod
    def of_sides(study: Study, is_known: bool) -> "Comparison":
        in_q = np.repeat([False, True], [len(own) for own in study.lots])
        return Comparison(study, np.arange(len(in_q)), in_q, is_known)

    def normalised(self, weights: np.ndarray) -> np.ndarray:
        """So that each side's add up to 1."""
        return weights / np.maximum(np.bincount(self.sides, weights, 2), 1e-300)[self.sides]

    @cached_property
    def is_paired(self) -> bool:
        """Whether both sides are the same rows."""
        p, q = self.lots[~self.in_q], self.lots[self.in_q]
        return self.is_known and len(p) == len(q) and np.array_equal(np.sort(p), np.sort(q))

    @cached_property
    def units(self) -> np.ndarray | None:
        if self.study.units is None and not self.is_paired:
            return None
        return pd.factorize(self.lots if self.study.units is None else self.study.units[self.rows])[
            0
        ]

    @cached_property
    def freedom(self) -> float:
        """The independent rows of the side that has fewer, less one."""
        if self.units is not None:
            return min(len(np.unique(self.units[own])) for own in (~self.in_q, self.in_q)) - 1
        return max(1 / np.bincount(self.sides, self.weights**2).max() - 1 - 1e-9, 0)

    @cached_property
    def changes(self) -> Changes:
        if self.is_known:
            assert self.extras is not None
            return known_changes(self.extras[:, CHANGE], self.weights / 2)
        binned = self.study.binned(SEARCH_EDGES) if self.study.kinds else None
        days = None if self.study.days is None else self.study.days[self.rows]
        return estimated_changes(
            binned, self.rows, days, self.scores, self.in_q, self.weights / 2, self.lots
        )

    def members(self, segments: Sequence[Conditions]) -> np.ndarray:
        """`(segments, rows)`, as 0 and 1."""
        return np.array([self.study.members(segment)[self.rows] for segment in segments], float)

    def valued(self, members: np.ndarray) -> Valuation:
        changes = self.changes
        inverse = np.linalg.pinv((members * changes.precision) @ members.T, 1e-10, hermitian=True)
        amounts = inverse @ (members @ changes.pull)
        matched = members * changes.is_matched
        shares = matched @ self.weights / 2
        leverage = shares[:, None] * (inverse @ members)
        sways = leverage * (changes.pull - changes.precision * (amounts @ members))
        sways += amounts[:, None] * np.array([self.centred(own) for own in matched]) / 2
        leverage = np.abs([*leverage, leverage.sum(0)])
        biases = np.sqrt(leverage @ changes.doubts[0] * (leverage @ changes.doubts[1]))
        sways = np.array([*sways, sways.sum(0)])
        return Valuation(amounts, amounts * shares, sways, biases + changes.least_error)

    def has_changed(self) -> bool:
        """Whether behaviour as a whole has an interval that leaves out zero."""
        valued = self.valued(self.members([()]))
        return abs(valued.values[0]) > self.margin(valued.sways[0], bias=valued.biases[0])

    def margin(self, sways: np.ndarray, drawn: Sequence[float] = (1, 1), bias: float = 0) -> float:
        """Half the width of a 95% interval."""
        quantile = normal_or_t_quantile(0.975, self.freedom)
        return quantile * math.hypot(self.error(sways, drawn), bias) if self.freedom else math.inf

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Each row's part in the error of its side's mean. A NaN has none."""
        is_known = ~np.isnan(values)
        weights = self.weights if is_known.all() else self.normalised(self.weights * is_known)
        values = np.where(is_known, values, 0)
        return weights * (values - np.bincount(self.sides, weights * values, 2)[self.sides])

    def of_difference(self, values: np.ndarray) -> np.ndarray:
        """The same for Q's mean less P's."""
        return self.centred(values) * (2 * self.sides - 1)

    def error(self, sways: np.ndarray, drawn: Sequence[float] = (1, 1)) -> float:
        """A figure's standard error, if these are the shares `drawn` of the rows that gave it."""
        by_side = np.bincount(self.sides, sways**2, 2)
        variance = by_side @ drawn
        if self.units is not None:
            by_unit = np.square(np.bincount(self.units, sways)).sum()
            # A draw of rows thins out a unit, but takes a pair whole.
            variance = by_unit * drawn[0] if self.is_paired else variance + by_unit - by_side.sum()
        return (
            math.sqrt(max(float(variance), 0) * (1 + 1 / self.freedom))
            if self.freedom
            else math.inf
        )

    def mixed(self, segments: Sequence[Conditions]) -> np.ndarray:
        """The scores half way between the two regimes, whose change is the mix."""
        if self.is_known:
            assert self.extras is not None
            change = self.extras[:, CHANGE]
        else:
            members = self.members(segments)
            change = self.valued(members).amounts @ members
        return self.scores - (self.sides - 0.5) * change
