"""The pass over the rows that scores them and, with it, tallies the model's own trees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shapshift.engine.options import Options
from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.binding import bind_model
from shapshift.models.outputs import Scorer, make_scorer
from shapshift.subgroups.sample import Scored
from shapshift.tables.columns import as_numbers
from shapshift.tables.frames import require_columns
from shapshift.trees.jit import THREADS, in_parallel
from shapshift.trees.tally import add_member_rows

_TALLY_BYTES = 500_000_000  # for all the threads' tallies together
_WEIGHT_RANGE = 1e60  # Variances hold the weights' fourth powers.


@dataclass(frozen=True, eq=False)
class Scoring:
    """Turns a table, or a worker's part of one, into scored rows."""

    model: Model
    scorer: Scorer
    weights: str | None

    @staticmethod
    def of(model: Any, tables: list[pd.DataFrame], options: Options) -> "Scoring":
        bound = bind_model(model, tables)
        scorer = make_scorer(bound, options.output, options.classes, options.cutoff)
        return Scoring(bound, scorer, options.weights)

    def scored(self, table: pd.DataFrame, name: str) -> Scored:
        return _usable(table, self.scorer.scores(table), self._weights(table, name))

    def scored_with_members(self, table: pd.DataFrame, name: str) -> tuple[Scored, np.ndarray]:
        """Also W and WF at each leaf of each of the model's trees."""
        weights, from_raw = self._weights(table, name), self.scorer.from_raw
        scores = np.empty(len(table)) if from_raw else self.scorer.scores(table)
        sums = self._route(table, scores, weights, from_raw)
        return _usable(table, scores, weights), sums

    def member_sums(self, side: Scored) -> np.ndarray:
        return self._route(side.table, side.scores, side.weights, None)

    def _route(
        self,
        table: pd.DataFrame,
        scores: np.ndarray,
        weights: np.ndarray,
        from_raw: Callable[[np.ndarray], np.ndarray] | None,
    ) -> np.ndarray:
        """Fills in `scores` if given the means to."""
        trees = self.model.trees
        assert trees is not None
        router, size = trees.router, trees.router.chunk_rows
        starts, nodes = range(0, len(table), size), router.nodes.start[-1]

        def work(own: range) -> np.ndarray:
            sums = np.zeros((nodes, 2))
            for start in own:
                rows = slice(start, start + size)
                leaves = router.leaves(trees.encode(table.iloc[rows]))
                if from_raw:
                    scores[rows] = from_raw(router.raw(leaves))
                score, weight = scores[rows], np.array(weights[rows])
                if np.isnan(score.max()):
                    score, weight = np.nan_to_num(score), np.where(np.isnan(score), 0, weight)
                add_member_rows(router.nodes.start, leaves, np.array(score), weight, sums)
            return sums

        lanes = max(min(THREADS, len(starts), _TALLY_BYTES // (16 * nodes)), 1)
        total, *others = in_parallel(work, [starts[lane::lanes] for lane in range(lanes)])
        for sums in others:
            total += sums
        return total

    def _weights(self, table: pd.DataFrame, name: str) -> np.ndarray:
        if self.weights is None:
            return np.ones(len(table))
        require_columns(table, [self.weights], "the weights", name)
        weights = np.array(as_numbers(table[self.weights]))
        for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
            found = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
            raise ShapShiftError(
                f"The weight in column '{self.weights}' is {found} in row {row + 1:,} of {name}. "
                "Weights must be numbers of zero or more: correct it, or leave out the row."
            )
        largest = weights.max(initial=0)
        if largest and not 1 / _WEIGHT_RANGE < largest < _WEIGHT_RANGE:
            raise ShapShiftError(
                f"The largest weight in column '{self.weights}' of {name} is {largest:g}, too "
                "extreme to compute intervals with. Divide the weights by their mean."
            )
        return weights


def _usable(table: pd.DataFrame, scores: np.ndarray, weights: np.ndarray) -> Scored:
    """A row of zero weight counts for nothing; one with no score is counted as left out."""
    has_score = ~np.isnan(scores)
    unscored = len(scores) - int(np.count_nonzero(has_score))
    return Scored(table, np.require(scores, requirements=["C", "W"]), weights, unscored).take(
        has_score & (weights > 0)
    )


def require_rows(count: int, unscored: int, name: str) -> None:
    if count == 0:
        why = "a score" if unscored else "a weight above zero"
        raise ShapShiftError(f"No row of {name} has {why}. Check the data, or choose other rows.")
