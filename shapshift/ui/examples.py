"""The examples as finished work, made once and shared: work is never altered in place."""

import math
import threading
from dataclasses import replace

import pandas as pd

from shapshift.engine.options import Options, no_progress
from shapshift.models.binding import TARGET_ATTRIBUTE
from shapshift.models.training import Trained
from shapshift.results.names import Names
from shapshift.tables.examples import Example
from shapshift.ui.data import Data, Source
from shapshift.ui.fitted import Fitted, Recipe, train, training_columns
from shapshift.ui.work import Work

_lock = threading.Lock()
_finished: dict[str, Work] = {}


def example_work(example: Example) -> Work:
    if example.key not in _finished:
        with _lock:
            if example.key not in _finished:
                _finished[example.key] = _finish(example)
    return _finished[example.key]


def _finish(example: Example) -> Work:
    data = Data.of(Source((), (example.load(),), example=example), example.rule)
    used = {*example.features, example.target, *data.split_on}
    without = tuple(name for name in data.shared_columns if name not in used)
    recipe = Recipe(
        example.target,
        example.model,
        example.model_leaves,
        without=without,
        on_p_alone=example.is_judged,
    )
    options = Options(output=example.output)
    if example.is_judged:
        options = replace(options, actual=example.target, metric="bias")
    names = Names(
        example.p_name, example.q_name, example.output_name, example.unit, example.column_names
    )
    if example.model_leaves is None:
        fitted = train(data, recipe, options, no_progress)
    else:
        features, set_aside = training_columns(data, recipe, options)
        trained = _as_published(example, data.whole)
        fitted = Fitted(trained.estimator, None, recipe, trained, features, set_aside)
    return Work(data, fitted, options, names=names).analysed(no_progress)


def _as_published(example: Example, table: pd.DataFrame) -> Trained:
    """The paper's own model, so that its readers find its figures."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeRegressor

    kind = {"forest": RandomForestClassifier, "tree": DecisionTreeRegressor}[example.model]
    estimator = kind(max_leaf_nodes=example.model_leaves, random_state=0)
    estimator.fit(table[list(example.features)], table[example.target])
    setattr(estimator, TARGET_ATTRIBUTE, {"name": example.target})
    note = "Trained on every row, as in the paper, so it has no held-out score."
    return Trained(estimator, "", math.nan, (note,))
