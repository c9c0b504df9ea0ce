"""A column of scores, or the user's own function, as a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from shapshift.errors import ShapShiftError
from shapshift.models.alignment import in_row_order
from shapshift.models.base import Model
from shapshift.models.inputs import labels_in
from shapshift.models.vocabulary import loose_label
from shapshift.tables.columns import as_numbers, kind_of, positions_in
from shapshift.tables.frames import require_columns

Scores: TypeAlias = pd.Series | np.ndarray  # one per row, of any kind; or several numbers per row


def bind_column(name: str, tables: Sequence[pd.DataFrame]) -> Model:
    for table in tables:
        require_columns(table, [name], "the scores", "The table")
    columns = [table[name] for table in tables]
    model = _single_output(f"Column '{name}'", lambda table: table[name], columns)
    return replace(model, score_column=name)


def bind_function(
    function: Callable[[pd.DataFrame], Any],
    name: str,
    sample: pd.DataFrame,
    tables: Sequence[pd.DataFrame],
) -> Model:
    def run(table: pd.DataFrame) -> Any:
        return answer_of(function, table, len(table), name)

    first = run(sample)
    if isinstance(first, pd.Series):
        # A sample may lack the rare labels.
        is_text = kind_of(first) == "category" and infer_dtype(first) not in ("boolean", "empty")
        return _single_output(name, run, [run(table) for table in tables] if is_text else [first])
    width = first.shape[1]
    model = Model(name, None, None, run, width=width)
    known = first[~np.isnan(first).any(axis=1)]
    if (known < 0).any() or not np.allclose(known.sum(axis=1), 1, atol=1e-4):
        return model

    def label(table: pd.DataFrame) -> np.ndarray:
        probabilities = run(table)
        return np.where(np.isnan(probabilities).any(axis=1), np.nan, probabilities.argmax(axis=1))

    outputs = ("probability", "label", "entropy")
    return replace(model, classes=tuple(range(width)), outputs=outputs, label=label)


def answer_of(function: Callable[[Any], Any], argument: Any, rows: int, who: str) -> Scores:
    """Call code that is not ours, and check that it answers for each row."""
    try:
        is_table = isinstance(argument, pd.DataFrame)
        answer = in_row_order(function, argument, who) if is_table else function(argument)
        if not isinstance(answer, pd.Series | pd.api.extensions.ExtensionArray):
            answer = np.asarray(answer)
        if answer.ndim == 2 and answer.shape[1] > 1:
            answer = answer.astype(np.float64, copy=False)
    except ShapShiftError:
        raise
    except Exception as error:
        raise ShapShiftError(
            f"{who} failed: {first_line(error)}. Check that it runs on this data by itself."
        ) from error
    if answer.ndim not in (1, 2) or len(answer) != rows or 0 in answer.shape[1:]:
        raise ShapShiftError(
            f"{who} returned an array of shape {answer.shape} for {rows:,} rows. It must return "
            "one value, or one row of values, for each row that it is given."
        )
    if answer.ndim == 2 and answer.shape[1] > 1:
        return answer
    return pd.Series(answer[:, 0] if answer.ndim == 2 else answer, name="prediction", copy=False)


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300].rstrip('. ')}" if lines else repr(error)


def as_columns(scores: Scores) -> np.ndarray:
    return as_numbers(scores)[:, None] if isinstance(scores, pd.Series) else scores


def _single_output(
    name: str, run: Callable[[pd.DataFrame], pd.Series], seen: Sequence[pd.Series]
) -> Model:
    kinds = {kind_of(column) for column in seen}
    if "date" in kinds:
        raise ShapShiftError(f"{name} gives dates, not scores. Choose numbers or labels.")
    labels = labels_in(seen) if "category" in kinds else []
    is_boolean = bool(labels) and all(isinstance(label, bool) for label in labels)
    if not any(isinstance(loose_label(label), str | bool) for label in labels):
        return Model(name, None, None, lambda table: as_columns(run(table)))
    classes = (False, True) if is_boolean else tuple(sorted(labels, key=str))

    def label(table: pd.DataFrame) -> np.ndarray:
        return positions_in(run(table), classes)

    def predict(table: pd.DataFrame) -> np.ndarray:
        positions = label(table)[:, None]
        return np.where(np.isnan(positions), np.nan, positions == np.arange(len(classes)))

    return Model(name, None, classes, predict, outputs=("label",), width=len(classes), label=label)
