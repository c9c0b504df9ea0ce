"""Predictions against what happened: the outcome as a number, and the metrics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shapshift.engine.options import Options
from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.inputs import labels_in, loose_label
from shapshift.models.outputs import ScoreKind, Scorer, make_scorer
from shapshift.results.phrases import listed
from shapshift.tables.columns import Label, as_categories, as_label, as_numbers, kind_of

PerRow = Callable[[pd.DataFrame], np.ndarray]

_LEAST_CHANCE = 1e-15  # as scikit-learn's log loss clips it


@dataclass(frozen=True)
class Outcome:
    """A column of numbers; or of `labels`, of which those `wanted` count as 1."""

    column: str
    labels: tuple[Label, ...] | None = None
    wanted: tuple[Label, ...] = ()

    @property
    def name(self) -> str | None:
        """The labels that are counted, if that needs saying."""
        if self.labels is None or set(map(loose_label, self.wanted)) == {1}:
            return None
        return listed([f"'{label}'" for label in self.wanted], "or")

    def positions(self, table: pd.DataFrame) -> np.ndarray:
        """In `labels`; NaN for a row with no outcome yet."""
        codes, found = as_categories(table[self.column])
        known = {loose_label(label): at for at, label in enumerate(self.labels or ())}
        for code in np.unique(codes[codes >= 0]).tolist():
            if loose_label(found[code]) not in known:
                raise ShapShiftError(
                    f"Column '{self.column}' holds {found[code]!r}, and the model predicts "
                    f"{listed([*map(repr, self.labels or ())], 'or')}. Give the outcomes the "
                    "model's labels, and leave those that are not yet known empty."
                )
        return np.array([*(known.get(loose_label(label), np.nan) for label in found), np.nan])[
            codes
        ]

    def values(self, table: pd.DataFrame) -> np.ndarray:
        if self.labels is None:
            values = as_numbers(table[self.column])
            return np.where(np.isinf(values), np.nan, values)
        positions, wanted = self.positions(table), set(map(loose_label, self.wanted))
        chosen = [at for at, label in enumerate(self.labels) if loose_label(label) in wanted]
        return np.where(np.isnan(positions), np.nan, np.isin(positions, chosen))


def predictor_and_outcome(
    model: Model, tables: Sequence[pd.DataFrame], options: Options
) -> tuple[Scorer | None, Outcome]:
    """No predictor if there are many classes, none was chosen, and the metric needs none."""
    column, classes = str(options.actual), options.classes
    columns = [table[column] for table in tables]
    if options.output in ("margin", "entropy"):
        raise ShapShiftError(
            f"The model's {options.output} is not a prediction of '{column}', so the two cannot be "
            "compared. Leave out either the output or the outcome."
        )
    if all(own.isna().all() for own in columns):
        raise ShapShiftError(f"Column '{column}' has no outcome in any row. Choose another.")
    if any(kind_of(own) == "date" for own in columns):
        raise ShapShiftError(f"Column '{column}' holds dates. An outcome is a number or a label.")
    wanted = () if classes is None else classes if pd.api.types.is_list_like(classes) else [classes]
    wanted = tuple(map(as_label, wanted))
    labels = labels_in([own for own in columns if kind_of(own) == "category"])
    if model.classes is not None:
        if len(model.classes) > 2 and not wanted and options.metric in ("error", "log_loss"):
            return None, Outcome(column, model.classes)
        predictor = make_scorer(model, options.output, classes, options.cutoff)
        return predictor, Outcome(column, model.classes, wanted or model.classes[-1:])
    if not any(isinstance(loose_label(label), str) for label in labels):
        return make_scorer(model, options.output, classes, options.cutoff), Outcome(column)
    predictor = make_scorer(model, options.output, None, options.cutoff)
    if unknown := set(map(loose_label, wanted)) - set(map(loose_label, labels)):
        raise ShapShiftError(f"{unknown.pop()!r} is not among the outcomes in column '{column}'.")
    if not wanted and len(labels) != 2:
        raise ShapShiftError(
            f"Column '{column}' has {len(labels):,} labels, and the scores are one number. Say "
            "which they are the chance of, with classes."
        )
    # Of two labels, the scores are the chance of the one whose rows score higher.
    outcome = Outcome(column, tuple(labels))
    positions, scores = (
        np.concatenate([*map(own, tables)]) for own in (outcome.positions, predictor.scores)
    )
    highest = labels[int(pd.Series(scores).groupby(positions).mean().idxmax())]
    return predictor, Outcome(column, tuple(labels), wanted or (highest,))


def metric_scorer(
    model: Model, predictor: Scorer | None, outcome: Outcome, options: Options, is_rate: bool
) -> Scorer:
    """`is_rate` says that the predictions and the outcomes all lie from 0 to 1."""
    metric, is_decided = options.metric, predictor is not None and predictor.kind == "rate"
    is_classified = model.classes is not None and not is_decided and not callable(options.output)
    if metric == "log_loss":
        if is_decided or not (is_rate or "probability" in model.outputs):
            raise ShapShiftError(
                "Log loss needs probabilities, and outcomes that are labels or 0 and 1. Choose "
                "the metric 'error', or a model that gives probabilities, with no cutoff."
            )
        return Scorer("value", "log loss", _log_loss(model, predictor, outcome))
    if metric == "error" and (predictor is None or (is_classified and options.classes is None)):
        return Scorer("rate", "error rate", _misclassified(model, outcome))
    assert predictor is not None
    if metric == "error" and is_classified:
        predictor, is_decided = make_scorer(model, "label", options.classes), True
    predicted = predictor.scores

    def bias(table: pd.DataFrame) -> np.ndarray:
        return predicted(table) - outcome.values(table)

    kind: ScoreKind = "rate" if is_rate else "value"
    if metric == "bias":
        return Scorer(kind, "bias (predicted less actual)", bias)
    if metric == "error":
        name = "error rate" if is_decided else "mean absolute error"
        return Scorer(kind, name, lambda table: np.abs(bias(table)))
    return Scorer("value", "mean squared error", lambda table: bias(table) ** 2)


def _misclassified(model: Model, outcome: Outcome) -> PerRow:
    def scores(table: pd.DataFrame) -> np.ndarray:
        assert model.label is not None
        gaps = model.label(table) - outcome.positions(table) if len(table) else np.empty(0)
        return np.abs(np.sign(gaps))

    return scores


def _log_loss(model: Model, predictor: Scorer | None, outcome: Outcome) -> PerRow:
    def surprise(chance: np.ndarray) -> np.ndarray:
        return -np.log(chance.clip(_LEAST_CHANCE, 1))

    def of_many(table: pd.DataFrame) -> np.ndarray:
        positions = outcome.positions(table)
        chances = model.predict(table) if len(table) else np.empty((0, model.width))
        own = chances[np.arange(len(table)), np.nan_to_num(positions).astype(np.intp)]
        return np.where(np.isnan(positions), np.nan, surprise(own))

    def of_one(table: pd.DataFrame) -> np.ndarray:
        assert predictor is not None
        chance, happened = predictor.scores(table), outcome.values(table)
        return happened * surprise(chance) + (1 - happened) * surprise(1 - chance)

    return of_one if predictor else of_many
