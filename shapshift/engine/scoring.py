"""The pass over the rows that scores them and, with it, tallies the model's own trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle
from typing import Any

import numpy as np
import pandas as pd

from shapshift.engine.direct import Swap
from shapshift.engine.options import Options
from shapshift.engine.outcomes import Outcome
from shapshift.engine.outputs import Output, bound_outputs
from shapshift.engine.seasons import Season, dividing_date, shared_season
from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.outputs import Scorer
from shapshift.subgroups.sample import ACTUAL, CHANGE, EXTRAS, FLIP, PREDICTED, Scored
from shapshift.tables.columns import as_numbers
from shapshift.tables.frames import require_columns
from shapshift.trees.jit import THREADS, in_parallel
from shapshift.trees.tally import add_member_rows

_ZERO_DENOMINATOR = 2.0**-36  # of the mean one
_TALLY_BYTES = 500_000_000  # for all the threads' tallies together
_WEIGHT_RANGE = 1e60  # Variances hold the weights' fourth powers.


@dataclass(frozen=True, eq=False)
class Scoring:
    """Turns a table, or a worker's part of one, into scored rows."""

    outputs: tuple[Output, ...]  # for both sides; or for P, then Q
    weights: str | None = None
    outcome: Outcome | None = None
    per: str | None = None
    least_per: float = 0.0  # stands for a denominator of zero, so that its row still counts
    season: Season | None = None  # only whose rows count
    swap: Swap | None = None

    @staticmethod
    def of(models: Sequence[Any], tables: list[pd.DataFrame], options: Options) -> "Scoring":
        """`models` is the one, or the old and the new."""
        for table in tables:
            require_columns(table, filter(None, [options.actual]), "the outcomes", "The table")
            require_columns(table, filter(None, [options.per]), "the denominator", "The table")
        outputs, outcome = bound_outputs(models, tables, options)
        scoring = Scoring(outputs, options.weights, outcome, options.per)
        if options.per is not None:
            usual = np.nanmean(
                np.concatenate([scoring._denominators(t, "the table") for t in tables])
            )
            if not usual > 0:
                raise ShapShiftError(
                    f"Column '{options.per}' adds up to zero, so nothing can be per it."
                )
            scoring = replace(scoring, least_per=_ZERO_DENOMINATOR * 2.0 ** round(np.log2(usual)))
        if options.match_dates and len(tables) == 2:
            p, q = tables
            season = shared_season(p, q, dividing_date(p, q, options.split_on))
            scoring = replace(scoring, season=season)
        return scoring

    @property
    def model(self) -> Model:
        return self.outputs[0].model

    @property
    def scorer(self) -> Scorer:
        return self.outputs[0].scorer

    @property
    def inputs(self) -> tuple[str, ...] | None:
        """Of either model; None if one's are unknown."""
        known = [output.model.inputs for output in self.outputs]
        return None if None in known else tuple(dict.fromkeys(chain(*filter(None, known))))

    @property
    def columns_read(self) -> list[str] | None:
        """None for a function, which may read any."""
        columns = [self.weights, self.per, self.season.column if self.season else None]
        for model in (output.model for output in self.outputs):
            if not model.score_column and model.inputs is None:
                return None
            columns += [model.score_column, *(model.inputs or ())]
        return [*filter(None, columns), *([self.outcome.column] if self.outcome else [])]

    @property
    def knows_change(self) -> bool:
        """Whether each row is scored as on both sides."""
        return len(self.outputs) > 1 or self.swap is not None

    def scored(self, table: pd.DataFrame, name: str, side: int = 0) -> Scored:
        weights = self._weights(table, name)
        if self.season:
            weights *= self.season.holds(table)
        scores = [output.scorer.scores(table) for output in self.outputs]
        if self.swap:
            scores.insert(1 - side, self.swap.scores(self.scorer.scores, table, 1 - side))
        extras = self._extras(table, scores, side) if self.knows_change or self.outcome else None
        # A row that only one of two models scores cannot be compared.
        own = (
            scores[0] if len(scores) == 1 else np.where(np.isnan(sum(scores)), np.nan, scores[side])
        )
        if self.per is not None:
            per = np.maximum(self._denominators(table, name), self.least_per)
            own, weights = own / per, weights * np.nan_to_num(per, nan=1)
            if extras is not None:
                extras[:, [CHANGE, PREDICTED, ACTUAL]] /= per[:, None]
        return _usable(table, own, weights, extras)

    def by_new_model(self, side: Scored, is_new: np.ndarray) -> Scored:
        """Rows that were scored as P's, with some of them as Q's."""
        again, extras = self.scored(side.table[is_new], "the table", 1), np.array(side.extras)
        scores = side.scores.copy()
        scores[is_new], extras[is_new] = again.scores, again.extras
        return replace(side, scores=scores, extras=extras)

    def scored_with_members(
        self, table: pd.DataFrame, name: str, side: int = 0
    ) -> tuple[Scored, np.ndarray]:
        """Also W and WF at each leaf of each of the model's trees."""
        from_raw = self.scorer.from_raw
        if not from_raw or self.knows_change or self.outcome or self.per or self.season:
            scored = self.scored(table, name, side)
            return scored, self.member_sums(scored)
        scores, weights = np.empty(len(table)), self._weights(table, name)
        sums = self._route(table, scores, weights, from_raw)
        return _usable(table, scores, weights), sums

    def member_sums(self, side: Scored) -> np.ndarray:
        return self._route(side.table, side.scores, side.weights, None)

    def _extras(self, table: pd.DataFrame, scores: list[np.ndarray], side: int) -> np.ndarray:
        extras = np.full((len(table), len(EXTRAS)), np.nan)
        predictions = [
            own if output.predictor is output.scorer else output.predictor.scores(table)
            for output, own in zip(cycle(self.outputs), scores)
            if output.predictor
        ]
        if len(scores) > 1:
            extras[:, CHANGE] = scores[1] - scores[0]
        if len(self.outputs) > 1 and all(output.cutoff for output in self.outputs):
            old, new = (own >= o.cutoff for o, own in zip(self.outputs, predictions, strict=True))
            extras[:, FLIP] = new.astype(float) - old
        if self.outcome and predictions:
            extras[:, ACTUAL] = self.outcome.values(table)
            own = predictions[side % len(predictions)]
            extras[:, PREDICTED] = np.where(np.isnan(extras[:, ACTUAL]), np.nan, own)
        return extras

    def _denominators(self, table: pd.DataFrame, name: str) -> np.ndarray:
        per = as_numbers(table[self.per])
        for row in np.flatnonzero((per < 0) | np.isinf(per))[:1]:
            raise ShapShiftError(
                f"Column '{self.per}' is {per[row]:g} in row {row + 1:,} of {name}. A denominator "
                "must be a number of zero or more: correct it, or leave out the row."
            )
        return per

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


def _usable(
    table: pd.DataFrame, scores: np.ndarray, weights: np.ndarray, extras: np.ndarray | None = None
) -> Scored:
    """A row of zero weight counts for nothing; one with no score is counted as left out."""
    has_score = ~np.isnan(scores)
    unscored = len(scores) - int(np.count_nonzero(has_score))
    return Scored(
        table, np.require(scores, requirements=["C", "W"]), weights, unscored, extras
    ).take(has_score & (weights > 0))


def require_rows(count: int, unscored: int, name: str) -> None:
    if count == 0:
        why = "a score (or, for a metric, an outcome)" if unscored else "a weight above zero"
        raise ShapShiftError(f"No row of {name} has {why}. Check the data, or choose other rows.")
