"""The shift by feature: SHAP values over P and Q, or over a subgroup of them."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from shapshift.api.analysis import Analysis
from shapshift.api.features import TreeExplainer
from shapshift.api.permutations import PermutationExplainer
from shapshift.engine.options import Progress, no_progress
from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.outputs import Scorer, make_scorer
from shapshift.results.features import FeatureShift, GroupValues, Measure

Batch = tuple[np.ndarray, np.ndarray]  # rows' positions, and their values

DRAWN_ROWS = 400  # of each group
TREE_WORK = 3_000_000_000  # for each group, in the units of `row_cost`; about a second
PERMUTED_ROWS = 10_000  # of each group
_PERMUTING_SECONDS = 5  # for each group, after which a slow model's sample ends early
_LEAST_ROWS = 30
_BACKGROUND_ROWS = 25
_WORK_PER_CELL = 30
_BATCH_CELLS = 1_000_000
_KEPT_CELLS = 4_000_000


class FeatureStudy:
    """The SHAP values of an analysis's rows. `classes` replaces the analysis's own.

    A tree model is explained by TreeSHAP in its raw output, whatever output the analysis has,
    since only that adds up. Any other model is explained in the analysis's output.
    """

    def __init__(self, analysis: Analysis, classes: Any = None) -> None:
        model, scorer = (
            analysis.model,
            analysis.scoring.outputs[0].predictor or analysis.scoring.scorer,
        )
        if reason := why_no_features(model):
            raise ShapShiftError(reason)
        self.tables = [side.table for side in analysis.rows.sides]
        self._weights = [side.weights for side in analysis.rows.sides]
        self._seed, self._unit = analysis.options.seed, analysis.options.unit
        self._kept: dict[int, np.ndarray] = {}  # by side, every row's values, where they are few
        self._explainer: TreeExplainer | PermutationExplainer
        self.why_estimated = why_estimated(model)
        p, q = self.tables
        if self.why_estimated is None:
            chosen = analysis.options.classes if classes is None else classes
            mix, self.measure = _raw_output(model, chosen, scorer)
            self._explainer = TreeExplainer(model, p, mix)
        else:
            self.measure = Measure(scorer.kind, scorer.name, is_explained=True)
            columns = model.inputs or [column for column in p.columns if column in q.columns]
            chances = self._weights[0] / self._weights[0].sum()
            drawn = np.random.default_rng(self._seed).choice(len(p), _BACKGROUND_ROWS, p=chances)
            self._explainer = PermutationExplainer(scorer.scores, columns, p.take(drawn))
        self.columns = tuple(self._explainer.columns)

    def shift(
        self, members: Sequence[np.ndarray] | None = None, progress: Progress = no_progress
    ) -> FeatureShift:
        """Over all rows, or over `members`: a boolean array for each of `tables`."""
        if members is None:
            members = [np.ones(len(table), np.bool_) for table in self.tables]
        progress(0, "Preparing to explain the rows")
        p, q = (self._group(side, np.flatnonzero(members[side]), progress) for side in (0, 1))
        return FeatureShift(self.columns, self.measure, p, q, self.why_estimated is None)

    def _values(self, side: int, rows: np.ndarray, start: int) -> np.ndarray:
        if side in self._kept:
            return self._kept[side][rows]
        table = self.tables[side].take(rows)
        if isinstance(self._explainer, TreeExplainer):
            return np.asarray(self._explainer(table))
        # Both sides walk the same permutations, whose noise then largely cancels in the change.
        return self._explainer(table, self._seed + start)

    def _batches(self, side: int, rows: np.ndarray, progress: Progress) -> Iterator[Batch]:
        """The values of as many of the rows as is quick, chosen at random."""
        rng, width = np.random.default_rng([self._seed, side]), len(self.columns) + 1
        if isinstance(self._explainer, TreeExplainer):
            most = max(TREE_WORK // (self._explainer.row_cost + _WORK_PER_CELL * width), 128)
            rows = np.sort(rng.choice(rows, most, replace=False)) if len(rows) > most else rows
            step, seconds = max(_BATCH_CELLS // width, 1), np.inf
        else:
            rows = rng.choice(rows, min(len(rows), PERMUTED_ROWS), replace=False)
            step, seconds = self._explainer.batch_rows, _PERMUTING_SECONDS
        is_keepable = len(rows) == len(self.tables[side]) <= _KEPT_CELLS // width
        kept = np.empty((len(rows), width)) if is_keepable and side not in self._kept else None
        began = time.monotonic()
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            values = self._values(side, batch, start)
            if kept is not None:
                kept[batch] = values
            yield batch, values
            began = began if start else time.monotonic()  # The first call loads and compiles.
            done, spent = start + len(batch), (time.monotonic() - began) / seconds
            fraction = max(done / len(rows), min(spent, done / _LEAST_ROWS, 1))
            progress((side + fraction) / 2, "Explaining the rows")
            if spent > 1 and _LEAST_ROWS <= done < len(rows):
                return
        if kept is not None:
            self._kept[side] = kept

    def _group(self, side: int, members: np.ndarray, progress: Progress) -> GroupValues:
        width, rng = len(self.columns) + 1, np.random.default_rng([self._seed, side, 1])
        sums = _Sums(width)
        rows, drawn, lots = np.empty(0, np.intp), np.empty((0, width)), np.empty(0)
        for batch, values in self._batches(side, members, progress):
            has_score = ~np.isnan(values).any(axis=1)  # A mixture of rows may have none.
            if not has_score.any():
                continue
            batch, values = batch[has_score], values[has_score]
            weights = self._weights[side][batch]
            sums.add(values, weights)
            # The lowest lots are a sample by weight, so that the plots agree with the means.
            lots = np.append(lots, rng.exponential(size=len(batch)) / weights)
            chosen = np.argpartition(lots, min(len(lots), DRAWN_ROWS) - 1)[:DRAWN_ROWS]
            chosen = chosen[np.argsort(lots[chosen])]
            rows, drawn = np.append(rows, batch)[chosen], np.concatenate([drawn, values])[chosen]
            lots = lots[chosen]
        if len(members) and not sums.count:
            raise ShapShiftError(
                "The model gives no score to rows whose cells are mixed from others, which "
                "SHAP needs. Make it score every combination of values."
            )
        mean, importance, variance = sums.figures()
        if self._unit and len(members):  # At worst, a unit's rows all move as one.
            sizes = self.tables[side][self._unit].take(members).value_counts().to_numpy(float)
            variance *= 1 + (sizes * (sizes - 1)).sum() * sums.count / len(members) ** 2
        cells = self.tables[side].take(rows).reindex(columns=list(self.columns))
        return GroupValues(len(members), sums.count, mean, importance, variance, rows, drawn, cells)


class _Sums:
    """Weighted means of columns, and their variances, from batches of rows."""

    def __init__(self, width: int) -> None:
        self.count, self._weight, self._squared_weight = 0, np.float64(0), 0.0
        self._centre, self._totals = np.zeros(width), np.zeros((4, width))

    def add(self, values: np.ndarray, weights: np.ndarray) -> None:
        if not self.count:
            self._centre = values[0].copy()  # Squares of large values would lose the variance.
        centred, squared = values - self._centre, weights**2
        self.count += len(values)
        self._weight += weights.sum()
        self._squared_weight += squared.sum()
        terms = (
            (weights, centred),
            (weights, np.abs(values)),
            (squared, centred),
            (squared, centred**2),
        )
        self._totals += [np.einsum("r,rc->c", *term) for term in terms]

    def figures(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The means, mean absolute values, and variances of the means; NaN without rows."""
        with np.errstate(invalid="ignore"):
            mean, importance = self._totals[:2] / self._weight
            spread = self._totals[3] - 2 * mean * self._totals[2] + mean**2 * self._squared_weight
            variance = spread.clip(0) / self._weight**2 * self.count / max(self.count - 1, 1)
        return mean + self._centre, importance, variance


def why_no_features(model: Model) -> str | None:
    if not model.score_column:
        return None
    return (
        f"The scores come from the column '{model.score_column}', which cannot say what they would "
        "have been for other inputs. SHAP values need the model itself: load or train a model."
    )


def why_estimated(model: Model) -> str | None:
    """Why TreeSHAP does not apply; None if it does."""
    if model.trees is None:
        return model.why_no_trees or "The model has no trees that ShapShift reads."
    if any(tree.cover is None for tree in model.trees.router.forest.trees):
        return "The model does not record how many training rows reached each node."
    return None


def _raw_output(model: Model, classes: Any, explained: Scorer) -> tuple[np.ndarray, Measure]:
    """The weights of the trees' outputs that give the classes of interest, and its name."""
    scorer = make_scorer(model, "margin" if "margin" in model.outputs else "auto", classes)
    assert model.trees and scorer.from_raw
    units = np.eye(len(model.trees.router.forest.base))
    name = scorer.name
    if scorer.kind == "margin" and len(units) == 1:
        at_one = model.trees.link(units)[0, -1]
        if np.isclose(at_one, 1 / (1 + np.exp(-1))):
            name = name.replace("margin", "log-odds", 1)
        elif np.isclose(at_one, np.exp(1)):
            name = "mean logarithm of the prediction"
    return scorer.from_raw(units), Measure(scorer.kind, name, scorer.name == explained.name)
