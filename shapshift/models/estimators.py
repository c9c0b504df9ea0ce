"""A fitted estimator taken apart: the steps, the last one's reader, and the columns it needs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.features import Feature
from shapshift.models.functions import Scores, answer_of, as_columns
from shapshift.models.inputs import Input, match_names, missing_refused
from shapshift.models.pipelines import HUGE, Block, Untraceable, mark_needed, trace
from shapshift.models.readers import reader_for
from shapshift.models.readers.base import Unreadable, is_a, recorded_columns
from shapshift.tables.columns import positions_in
from shapshift.tables.frames import as_frame, require_columns

_SEARCH = "sklearn.model_selection._search", "BaseSearchCV"
_THRESHOLD = "sklearn.model_selection", "FixedThresholdClassifier", "TunedThresholdClassifierCV"


class Estimator:
    def __init__(self, model: Any) -> None:
        self.steps: list[Any] = []
        self.decider = None  # the whole model, if it has a threshold of its own for labels
        last = model
        while (inner := self._unwrapped(last)) is not None:
            self.decider = model if is_a(last, *_THRESHOLD) else self.decider
            last = inner
        _require_fitted(last)
        self.reader = reader_for(last)
        self.names, self.width = self.reader.names, self.reader.width
        if self.steps:
            self.names, self.width = recorded_columns(self.steps[0])
        self.inputs: list[Input] = []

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
        return self._follow(Block([Feature(source, dtype=source.dtype) for source in inputs]))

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

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        return as_columns(self._ask(self.reader.predict, table))

    def margin(self, table: pd.DataFrame) -> np.ndarray:
        return as_columns(self._ask(self.reader.margin, table))

    def label(self, table: pd.DataFrame) -> np.ndarray:
        if self.decider is None:
            labels = self._ask(self.reader.label, table)
        else:
            labels = self._ask(self.decider.predict, table, is_whole=True)
        return positions_in(labels, self.reader.classes or ())

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        """What the last step is given, as numbers."""
        return as_columns(self._ask(self.reader.as_matrix, table))

    def _ask(
        self, method: Callable[[Any], Any], table: pd.DataFrame, is_whole: bool = False
    ) -> Scores:
        def run(frame: pd.DataFrame) -> Any:
            rows = frame.copy(deep=False) if self.names or not self.inputs else _as_array(frame)
            with np.errstate(over="ignore", invalid="ignore"):
                if is_whole:
                    return method(rows)
                for step in self.steps:
                    rows = step.transform(self._arranged(rows, recorded_columns(step)[0]))
                return method(self._arranged(rows, self.reader.names))

        frame = self._typed(table) if self.inputs else table
        try:
            return answer_of(run, frame, len(frame), "The model")
        except ShapShiftError as error:
            numbers = frame.select_dtypes("floating")
            if (numbers.abs() > HUGE).any(axis=None):  # Most libraries refuse infinity.
                capped = table.copy(deep=False)
                for header in table.select_dtypes("floating"):
                    capped[header] = table[header].clip(-HUGE, HUGE)
                if not capped.equals(table):
                    return self._ask(method, capped, is_whole)
            if "contains NaN" in str(error):
                for source in self.inputs:
                    if source.is_needed and not source.is_filled and table[source.header].hasnans:
                        raise missing_refused(source.header) from error
            raise

    def _arranged(self, rows: Any, names: list[str] | None) -> Any:
        """A first step that records no columns hands on all of the table's, in any order."""
        if self.inputs or names is None or not isinstance(rows, pd.DataFrame):
            return rows
        rows = as_frame(rows)
        headers = match_names(names, list(rows.columns))
        require_columns(rows, headers, "the model", "The table")
        return rows[headers].set_axis(names, axis=1)

    def _typed(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = {source.name: source.for_library(table) for source in self.inputs}
        return pd.DataFrame(columns, copy=False)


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
