"""Match whatever the user calls a model to their tables."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.estimators import TARGET_ATTRIBUTE as TARGET_ATTRIBUTE
from shapshift.models.estimators import Estimator
from shapshift.models.features import Feature
from shapshift.models.functions import bind_column, bind_function
from shapshift.models.inputs import find_inputs, numbered_headers
from shapshift.models.native import Trees
from shapshift.models.notes import gap_notes, order_note, unseen_notes
from shapshift.models.readers.base import Unreadable, reading_privately
from shapshift.tables.columns import Kind
from shapshift.tables.frames import require_columns

_SAMPLE_ROWS = 200  # of each table


def bind_model(model: Any, tables: Sequence[pd.DataFrame]) -> Model:
    """A fitted estimator, booster, ONNX session, function or column name, as a `Model`."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str):
        return bind_column(model, tables)
    tables = [table for table in tables if len(table)]
    if not tables:
        raise ShapShiftError("The table has no rows for the model to score. Check the data.")
    if isinstance(model, type):
        raise ShapShiftError(f"{model.__name__} is a class, not a model. Make one and fit it.")
    if _is_function(model):
        return bind_function(model, "The function", _sample(tables[0]), tables)
    return _bind_estimator(model, tables)


def expected_kinds(model: Any) -> dict[str, Kind]:
    """The model's input columns by name, and their kinds, as far as it records them."""
    if isinstance(model, str | Model) or _is_function(model):
        return {}
    estimator = Estimator(model)
    if estimator.names is None:
        return {}
    inputs = find_inputs(estimator.names, len(estimator.names), [])
    with suppress(Unreadable):
        estimator.follow(inputs)
    return {source.name: source.kind for source in inputs if source.is_needed and source.kind}


def unnamed_width(model: Any, headers: Sequence[str]) -> int | None:
    """How many columns a model takes, if only their order can tell which they are."""
    if isinstance(model, str | Model) or _is_function(model):
        return None
    return _unnamed_width(Estimator(model), headers)


def _unnamed_width(estimator: Estimator, headers: Sequence[str]) -> int | None:
    width = estimator.width
    return None if estimator.names or not width or numbered_headers(width, headers) else width


def _is_function(model: Any) -> bool:
    return callable(model) and not hasattr(model, "predict")


def _sample(table: pd.DataFrame) -> pd.DataFrame:
    count = min(len(table), _SAMPLE_ROWS)
    return table.take(np.linspace(0, len(table) - 1, count).astype(np.intp))


def _bind_estimator(fitted: Any, tables: Sequence[pd.DataFrame]) -> Model:
    estimator = Estimator(fitted)
    inputs = find_inputs(estimator.names, estimator.width, tables) if estimator.width else []
    features: list[Feature] | Unreadable = Unreadable("the model does not record its columns")
    try:
        features = estimator.follow(inputs) if inputs else features
    except Unreadable as reason:
        features = reason
    headers = tuple(source.header for source in inputs if source.is_needed)
    for table in tables:
        require_columns(table, headers, "the model", "The table")

    notes = _notes(estimator, tables)

    samples = [_sample(table) for table in tables]
    # One call for both samples, since a forest's overhead is per call.
    is_alike = all(sample.dtypes.equals(samples[0].dtypes) for sample in samples)
    samples = [pd.concat(samples, ignore_index=True)] if is_alike else samples
    estimator.study(samples[0])
    expected = np.concatenate([estimator.predict(sample) for sample in samples])
    reader, target = estimator.scorer, estimator.target
    if reader.heads and len(reader.heads) != expected.shape[1]:
        raise ShapShiftError(
            "The model classifies several targets, and gives no probability for each class. Pass a "
            "function of the table that returns the prediction for one of them."
        )
    model = Model(
        name=reader.name,
        inputs=headers or None,
        classes=tuple(target.get("classes", ())) or reader.classes,
        predict=estimator.predict,
        outputs=reader.outputs,
        width=expected.shape[1],
        margin=estimator.margin if "margin" in reader.outputs else None,
        label=estimator.label if reader.classes or reader.heads else None,
        target=target.get("name"),
        heads=reader.heads,
        is_own_margin=reader.is_own_margin,
        notes=notes,
    )
    try:
        with reading_privately():
            model = replace(model, trees=_checked_trees(estimator, features, samples, expected))
    except (Unreadable, ShapShiftError) as reason:  # The library has predicted, so it can.
        cause = reason if isinstance(reason, Unreadable) else "they do not fit together"
        why = f"The model's own trees are not used, because {cause}."
        model = replace(model, why_no_trees=why)
    for source in inputs:
        source.columns = []  # The model must not keep the tables alive, nor carry them to workers.
    return model


def _notes(estimator: Estimator, tables: Sequence[pd.DataFrame]) -> tuple[str, ...]:
    followed = [source.vocabulary for source in estimator.inputs if source.vocabulary]
    likely = estimator.find_encoders(tables)
    # An encoder with labels that the table lacks may be behind a step that renames them.
    unchanged = [own for own in likely if own.is_all_found]
    headers = list(tables[0].columns)
    return (
        *([order_note(headers)] if _unnamed_width(estimator, headers) else []),
        *unseen_notes(followed + unchanged, tables, drops_rare=bool(estimator.target)),
        *gap_notes(followed + likely, tables),
    )


def _checked_trees(
    estimator: Estimator,
    features: list[Feature] | Unreadable,
    samples: list[pd.DataFrame],
    expected: np.ndarray,
) -> Trees | None:
    reading = estimator.reader.read_trees()
    if reading is None:
        return None
    if isinstance(features, Unreadable):
        raise features
    if estimator.scorer is not estimator.reader:
        raise Unreadable("its class changes how they predict")
    if estimator.labeller is not estimator.reader:
        reading = replace(reading, winner=None)
    trees = Trees(reading, features, estimator.transform)
    router = trees.router
    ours = np.concatenate([trees.link(router.raw(router.leaves(trees.encode(s)))) for s in samples])
    tolerance = reading.rounding * np.sqrt(len(router.forest.trees) + 25) * np.abs(expected).max()
    if ours.shape != expected.shape or not np.allclose(ours, expected, rtol=0, atol=tolerance):
        raise Unreadable("on a sample of the rows they do not give the model's predictions")
    return trees
