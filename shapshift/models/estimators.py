"""A fitted estimator taken apart: the steps, the last one's reader, and the columns it needs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.encoders import likely_vocabularies
from shapshift.models.features import Feature
from shapshift.models.functions import Scores, answer_of, as_columns
from shapshift.models.inputs import Input, WithColumns, match_names
from shapshift.models.parts import overridden
from shapshift.models.pipelines import HUGE, Block, Untraceable, mark_needed, trace
from shapshift.models.readers import reader_for
from shapshift.models.readers.base import (
    Reader,
    Unreadable,
    is_a,
    reading_privately,
    recorded_columns,
)
from shapshift.models.versions import SAVED_ATTRIBUTE, advice_after
from shapshift.models.vocabulary import Vocabulary, missing_refused
from shapshift.tables.columns import positions_in
from shapshift.tables.frames import as_frame, require_columns

# Set on a model trained here: the target's name, and the label that each class stands for.
TARGET_ATTRIBUTE = "shapshift_target_"
_SEARCH = "sklearn.model_selection._search", "BaseSearchCV"
_THRESHOLD = "sklearn.model_selection", "FixedThresholdClassifier", "TunedThresholdClassifierCV"


class Estimator:
    def __init__(self, model: Any) -> None:
        self.steps: list[Any] = []
        given = model.columns if isinstance(model, WithColumns) else None
        model = model.model if isinstance(model, WithColumns) else model
        self.target = getattr(model, TARGET_ATTRIBUTE, {})
        self._saved = getattr(model, SAVED_ATTRIBUTE, None)
        self._reads_any_column = bool(overridden(model))
        layers = [model]
        while (inner := self._unwrapped(layers[-1])) is not None:
            layers.append(inner)
        _require_fitted(layers[-1])
        self.reader = reader_for(layers[-1])
        names, self.width = self.reader.names, self.reader.width
        if self.steps:
            names, self.width = recorded_columns(self.steps[0])
        self._takes_array = names is None
        self.names = names if given is None else _given_names(given, names, self.width)
        self.width = len(self.names) if self.names else self.width
        self.inputs: list[Input] = []
        self._likely: list[Vocabulary] = []

        # Who answers: the last step's reader, or the whole model where it has ways of its own.
        self.scorer = self.labeller = self.reader
        changed = {name for layer in layers for name in overridden(layer)}
        if changed or any(is_a(layer, *_THRESHOLD) for layer in layers):
            self.labeller = whole = Reader(model)
            is_label_only = changed <= {"predict"} and "probability" in whole.outputs
            if changed and not (is_label_only and whole.classes == self.reader.classes):
                self.scorer, whole.is_own_margin = whole, "margin" not in self.reader.outputs

    def _unwrapped(self, model: Any) -> Any:
        if is_a(model, "sklearn.pipeline", "Pipeline"):
            # imbalanced-learn's samplers act in training only.
            steps = (step for _, step in model.steps[:-1] if not hasattr(step, "fit_resample"))
            self.steps += [step for step in steps if step not in (None, "passthrough")]
            return model.steps[-1][1]
        if is_a(model, "sklearn.frozen", "FrozenEstimator"):
            return model.estimator
        if is_a(model, *_THRESHOLD):
            return getattr(model, "estimator_", model.estimator)
        if is_a(model, *_SEARCH):
            _require_fitted(model)
            if not hasattr(model, "best_estimator_"):
                raise ShapShiftError("The search kept no model. Run it again with refit=True.")
            return model.best_estimator_
        return None

    def follow(self, inputs: list[Input]) -> list[Feature]:
        """Learn what the model needs of each input, and return what its trees split on."""
        self.inputs = inputs
        for source in inputs:
            source.is_trained_here = bool(self.target)
        if self._reads_any_column:
            mark_needed([Feature(source) for source in inputs if source.columns])
        with reading_privately():
            return self._follow(Block([Feature(source, dtype=source.dtype) for source in inputs]))

    def find_encoders(self, tables: Sequence[pd.DataFrame]) -> list[Vocabulary]:
        """For the columns that could not be followed to theirs."""
        headers = [x.header for x in self.inputs if x.is_needed and x.takes == "anything"]
        headers = headers if self.inputs else list(tables[0].columns)
        sources = [Input(x, x, [table[x] for table in tables if x in table]) for x in headers]
        self._likely = likely_vocabularies([self.steps, self.reader.estimator], sources)
        for source in sources:
            source.columns = []
        return self._likely

    def _follow(self, block: Block) -> list[Feature]:
        try:
            for step in self.steps:
                block = trace(step, block)
        except Untraceable:
            mark_needed(block.features)
            block = Block([Feature(None, is_opaque=True)] * (self.reader.width or 0))
        members = _members(self.reader.estimator)
        for member in members:
            with suppress(Unreadable):
                Estimator(member)._follow(block)
        if not members or getattr(self.reader.estimator, "passthrough", False):
            mark_needed(block.features)
        return self.reader.trace(block)

    def study(self, sample: pd.DataFrame) -> None:
        self.scorer.study(partial(self._ask, self.scorer, sample))

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        return as_columns(self._ask(self.scorer, table, self.scorer.predict))

    def margin(self, table: pd.DataFrame) -> np.ndarray:
        return as_columns(self._ask(self.scorer, table, self.scorer.margin))

    def label(self, table: pd.DataFrame) -> np.ndarray:
        labels = self._ask(self.labeller, table, self.labeller.label)
        if self.scorer.heads:
            return as_columns(labels)
        classes = self.scorer.classes or ()
        positions = positions_in(labels, classes)
        if (positions == len(classes)).all():
            raise ShapShiftError(
                f"The model predicts '{next(iter(labels))}', which is not among its classes_. "
                "Pass a function of the table that returns its labels."
            )
        return positions

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        """What the last step is given, as numbers."""
        return as_columns(self._ask(self.reader, table, self.reader.as_matrix, as_given=False))

    def _ask(
        self, who: Reader, table: pd.DataFrame, method: Callable[[Any], Any], as_given: bool = True
    ) -> Scores:
        def run(frame: pd.DataFrame) -> Any:
            rows = _as_array(frame) if self._takes_array and self.inputs else frame
            with np.errstate(over="ignore", invalid="ignore"):
                if who is not self.reader:
                    return method(rows)
                for step in self.steps:
                    rows = step.transform(self._arranged(rows, recorded_columns(step)[0]))
                return method(self._arranged(rows, self.reader.names))

        frame = self._typed(table)
        # Our coding of the labels must not vouch for itself, so the library gets the user's own
        # where it can match them. It may refuse an unseen one, which our coding finds a place for.
        if as_given and (own := self._own_categoricals(table)):
            with suppress(ShapShiftError):
                return answer_of(run, pd.DataFrame({**frame, **own}), len(frame), "The model")
        try:
            return answer_of(run, frame, len(frame), "The model")
        except ShapShiftError as error:
            numbers = frame.select_dtypes("floating")
            if (numbers.abs() > HUGE).any(axis=None):  # Most libraries refuse infinity.
                capped = table.copy(deep=False)
                for header in table.select_dtypes("floating"):
                    capped[header] = table[header].clip(-HUGE, HUGE)
                if not capped.equals(table):
                    return self._ask(who, capped, method, as_given)
            if "contains NaN" in str(error):
                for source in self.inputs:
                    if source.is_needed and not source.is_filled and table[source.header].hasnans:
                        raise missing_refused(source.header) from error
            if advice := advice_after(error.__cause__, self._saved):
                raise advice from error
            raise

    def _own_categoricals(self, table: pd.DataFrame) -> dict[str, Any]:
        sources = [source for source in self.inputs if source.takes == "categorical"]
        if all(
            x.is_matched_by_library and x.vocabulary and x.vocabulary.is_verbatim for x in sources
        ):
            return {x.name: table[x.header].astype("category").array for x in sources}
        return {}

    def _arranged(self, rows: Any, names: list[str] | None) -> Any:
        """A first step that records no columns hands on all of the table's, in any order."""
        if self.inputs or names is None or not isinstance(rows, pd.DataFrame):
            return rows
        rows = as_frame(rows)
        headers = match_names(names, list(rows.columns))
        require_columns(rows, headers, "the model", "The table")
        return rows[headers].set_axis(names, axis=1)

    def _typed(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.copy(deep=False)
        for header, gaps in ((x.header, x.found_gaps) for x in self._likely):
            if gaps and header in table:
                table[header] = table[header].mask(table[header].isin(gaps))
        if not self.inputs:
            return table
        columns = {source.name: source.for_library(table) for source in self.inputs}
        return pd.DataFrame(columns, copy=False)


def _given_names(given: Sequence[str], recorded: list[str] | None, width: int | None) -> list[str]:
    if recorded is not None:
        raise ShapShiftError("The model records its columns' names. Leave out the list of them.")
    if len(set(given)) != len(given) or len(given) != (width or len(given)):
        raise ShapShiftError(
            f"The model takes {width or len(given):,} columns, and {len(set(given)):,} different "
            "ones are listed. List each of them once, in the order of training."
        )
    return list(given)


def _as_array(frame: pd.DataFrame) -> Any:
    # Categoricals would lose their codes.
    if any(dtype == "category" for dtype in frame.dtypes):
        return frame.set_axis(range(frame.shape[1]), axis=1)
    return frame.to_numpy(copy=True)


def _members(model: Any) -> Sequence[Any]:
    """The fitted models to which a scikit-learn wrapper hands its input unchanged."""
    if is_a(model, "sklearn.calibration", "CalibratedClassifierCV"):
        return [fold.estimator for fold in model.calibrated_classifiers_]
    if is_a(model, "sklearn.compose", "TransformedTargetRegressor"):
        return [model.regressor_]
    if is_a(model, "sklearn.ensemble._base", "_BaseHeterogeneousEnsemble"):  # voting and stacking
        return model.estimators_
    return []


def _require_fitted(model: Any) -> None:
    name = type(model).__name__
    if is_a(model, "sklearn.base", "BaseEstimator") and hasattr(model, "fit"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(model)
        except NotFittedError:
            # A user's own estimator need not follow the convention that the check relies on.
            if type(model).__module__.startswith(("sklearn.", "xgboost.", "lightgbm.")):
                raise ShapShiftError(f"The {name} is not fitted. Call its fit first.") from None
    if not hasattr(model, "predict") and not is_a(model, "onnxruntime", "InferenceSession"):
        raise ShapShiftError(
            f"A {name} cannot predict. Pass a fitted model, a function of the table, or the "
            "name of a column of scores."
        )
