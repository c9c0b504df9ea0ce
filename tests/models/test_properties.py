"""Seeded random tables through every reader, and damaged trees through the parsers."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from shapshift.models.readers import lightgbm as lightgbm_reader
from shapshift.models.readers import xgboost as xgboost_reader
from shapshift.trees.form import LEAF
from tests.models.zoo import SCIKIT, categorical, check_native, customers

FAMILIES = {
    "forest": lambda seed: ensemble.RandomForestRegressor(2, random_state=seed),
    "extra": lambda seed: ensemble.ExtraTreesRegressor(2, max_depth=6, random_state=seed),
    "histogram": lambda seed: ensemble.HistGradientBoostingRegressor(max_iter=2),
    "xgboost": lambda seed: xgboost.XGBRegressor(
        n_estimators=2, n_jobs=1, missing=[np.nan, 0, -1][seed % 3]
    ),
    "lightgbm": lambda seed: lightgbm.LGBMRegressor(
        n_estimators=2, n_jobs=1, verbose=-1, min_child_samples=3, zero_as_missing=seed % 3 == 0
    ),
}


def awkward_column(random, rows):
    values = random.normal(size=rows)
    choices = [
        values * 10.0 ** random.integers(-12, 12),
        values.round(),
        values.astype(np.float32),
        values.round(1) + 2**24,
        np.where(values > 0, values, 0),
        (values * 3).astype(np.int8),
        (values * 1e11).astype(np.int64),
        values > 0,
        np.ones(rows),
    ]
    column = pd.Series(choices[random.integers(len(choices))])
    has_gaps = column.dtype.kind == "f" and random.random() < 0.5
    return column.mask(random.random(rows) < 0.2) if has_gaps else column


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(6))
def test_routing_and_conditions_on_awkward_numbers(family, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {f"c{i}": awkward_column(random, 150) for i in range(random.integers(1, 6))}
    )
    table = table.fillna(0) if family == "extra" and SCIKIT < (1, 6) else table
    estimator = FAMILIES[family](seed)
    if seed % 2 and seed % 3 == (0 if family == "xgboost" else 1):
        scaler = [StandardScaler, MinMaxScaler, RobustScaler][random.integers(3)]
        estimator = make_pipeline(scaler(), estimator)
    # scikit-learn's trees cannot be fitted on pandas' read-only float32 with gaps.
    training = table.astype(float) if family in ("forest", "extra") else table
    check_native(estimator.fit(training, random.normal(size=len(table))), table)


def damaged(values, random):
    values, place = list(values), random.integers(max(len(values), 1))
    odd = [-2, -1, 0, 1, 2, 5, 99, -99, 2**31 - 1][random.integers(9)]
    return [values[:place], [*values, odd], [*values[:place], odd, *values[place + 1 :]]][
        min(random.integers(6), 2)
    ]


def assert_sound(tree, width):
    splits = np.flatnonzero(tree.left != LEAF)
    children = np.concatenate([tree.left[splits], tree.right[splits]])
    assert sorted(children) == list(range(1, len(tree.left)))
    assert (children > np.tile(splits, 2)).all()
    assert ((tree.feature >= 0) & (tree.feature < width)).all()
    assert set(tree.categories) <= set(splits)
    assert all((codes >= 0).all() for codes in tree.categories.values())


@pytest.mark.parametrize("family", ["xgboost", "lightgbm"])
def test_a_damaged_tree_is_refused_or_still_a_tree(family):
    table, signal = customers()
    table, random = categorical(table), np.random.default_rng(0)
    if family == "xgboost":
        estimator = xgboost.XGBRegressor(n_estimators=1, enable_categorical=True)
        content = json.loads(estimator.fit(table, signal).get_booster().save_raw("json"))
        member = content["learner"]["gradient_booster"]["model"]["trees"][0]
        arrays = {key: value for key, value in member.items() if isinstance(value, list)}
    else:
        text = FAMILIES[family](1).fit(table, signal).booster_.model_to_string()
        member = lightgbm_reader._fields(text.split("\nTree=")[1])
        arrays = {key: value.split() for key, value in member.items()}
    refused = 0
    for key in random.choice(list(arrays), 500):
        values = damaged(arrays[key], random)
        try:
            if family == "xgboost":
                tree = xgboost_reader._tree({**member, key: values}, 1.0, 6)
            else:
                tree = lightgbm_reader._tree({**member, key: " ".join(map(str, values))}, 6)
        except (ValueError, IndexError):  # The trial reports either as a damaged file.
            refused += 1
        else:
            assert_sound(tree, 6)
    assert 50 < refused < 450
