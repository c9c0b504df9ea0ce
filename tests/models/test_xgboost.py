import numpy as np
import pytest
import xgboost

from shapshift.models.binding import bind_model
from shapshift.models.trial import check_file
from tests.models.zoo import (
    NUMBERS,
    categorical,
    check_native,
    customers,
    target_for,
)

FEW = {"n_estimators": 4, "max_depth": 4, "n_jobs": 1, "enable_categorical": True}


def booster_answer(booster, table):
    return booster.predict(xgboost.DMatrix(table, enable_categorical=True)).reshape(len(table), -1)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("value", {}),
        ("value", {"objective": "reg:absoluteerror"}),
        ("value", {"objective": "reg:pseudohubererror", "eval_metric": "rmse"}),
        ("value", {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}),
        ("value", {"booster": "dart", "rate_drop": 0.5}),
        ("value", {"tree_method": "approx", "gamma": 20, "max_cat_to_onehot": 10}),
        ("count", {"objective": "count:poisson"}),
        ("count", {"objective": "reg:gamma"}),
        ("count", {"objective": "reg:tweedie"}),
        ("count", {"objective": "reg:squaredlogerror"}),
        ("count", {"objective": "survival:cox"}),
        ("binary", {}),
        ("multi", {}),
        ("multi", {"num_parallel_tree": 2, "subsample": 0.7}),
        ("multi", {"multi_strategy": "multi_output_tree"}),
    ],
)
def test_wrappers_and_boosters(task, options):
    table, signal = customers()
    table = table[NUMBERS] if "multi_strategy" in options else categorical(table)
    kind = xgboost.XGBClassifier if task in ("binary", "multi") else xgboost.XGBRegressor
    estimator = kind(**FEW, **options).fit(table, target_for(task, signal))
    check_native(estimator, table)
    check_native(estimator.get_booster(), table, booster_answer)


@pytest.mark.parametrize("objective", ["binary:logitraw", "binary:hinge", "multi:softmax"])
def test_objectives_without_probabilities(objective):
    table, signal = customers()
    target = target_for("multi" if "multi" in objective else "binary", signal)
    estimator = xgboost.XGBClassifier(objective=objective, **FEW).fit(table[NUMBERS], target)
    model = bind_model(estimator, [table])
    raw = model.trees.router.raw(model.trees.router.leaves(model.trees.encode(table)))
    margin = estimator.predict(table[NUMBERS], output_margin=True)
    np.testing.assert_allclose(raw, margin.reshape(raw.shape), atol=1e-5)
    np.testing.assert_array_equal(model.trees.winner(raw), estimator.predict(table[NUMBERS]))


def test_early_stopping_and_dead_nodes():
    table, signal = customers()
    table = table[NUMBERS]
    estimator = xgboost.XGBRegressor(
        early_stopping_rounds=2, learning_rate=1, tree_method="exact", gamma=3, n_jobs=1
    )
    estimator.fit(table[:200], signal[:200], eval_set=[(table[200:], signal[200:])], verbose=False)
    wrapper = check_native(estimator, table)
    booster = check_native(estimator.get_booster(), table, booster_answer)
    assert len(wrapper.trees.router.forest.trees) + 2 == len(booster.trees.router.forest.trees)


def test_a_stand_in_for_missing_values():
    table, signal = customers()
    table = table[NUMBERS].fillna(-999)
    check_native(xgboost.XGBRegressor(missing=-999, **FEW).fit(table, signal), table)


def test_a_saved_form_that_has_changed_falls_back_to_predictions(monkeypatch):
    table, signal = customers()
    table = categorical(table)
    estimator = xgboost.XGBRegressor(**FEW).fit(table, signal)
    data, save = bytes(estimator.get_booster().save_raw("json")), xgboost.Booster.save_raw
    monkeypatch.setattr(
        xgboost.Booster, "save_raw", lambda *given: save(*given).replace(b"split_indices", b"new")
    )
    check_file(data, "model.json")
    model = bind_model(estimator, [table])
    assert "could not be read (KeyError" in model.why_no_trees
    np.testing.assert_allclose(model.predict(table)[:, 0], estimator.predict(table))


def test_a_linear_booster_is_a_black_box():
    table, signal = customers(gaps=False)
    estimator = xgboost.XGBRegressor(booster="gblinear", n_estimators=3, n_jobs=1)
    model = bind_model(estimator.fit(table[NUMBERS], signal), [table])
    assert model.trees is None
    np.testing.assert_allclose(model.predict(table)[:, 0], estimator.predict(table[NUMBERS]))
