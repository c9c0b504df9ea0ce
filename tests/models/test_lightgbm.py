import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from shapshift.models.binding import bind_model, expected_kinds
from tests.models.zoo import (
    NUMBERS,
    TEXT,
    categorical,
    check_native,
    customers,
    native_answer,
    target_for,
)

FEW = {"n_estimators": 4, "num_leaves": 10, "n_jobs": 1, "verbose": -1, "min_data_per_group": 5}
BAGGING = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("value", {}),
        ("value", {"zero_as_missing": True, "num_leaves": 40, "min_child_samples": 3}),
        ("value", {"use_missing": False}),
        ("value", {"reg_sqrt": True}),
        ("value", {"objective": "quantile"}),
        ("value", {"boosting_type": "dart", "drop_rate": 0.6}),
        ("value", {"min_child_samples": 1000}),
        ("value", BAGGING),
        ("count", {"objective": "poisson"}),
        ("count", {"objective": "tweedie"}),
        ("binary", {"sigmoid": 0.7}),
        ("binary", {"objective": "cross_entropy"}),
        ("binary", BAGGING),
        ("multi", {}),
        ("multi", {"objective": "multiclassova"}),
        ("multi", BAGGING),
    ],
)
def test_wrappers_and_boosters(task, options):
    table, signal = customers()
    kind = lightgbm.LGBMClassifier if task in ("binary", "multi") else lightgbm.LGBMRegressor
    estimator = kind(**FEW | options).fit(categorical(table), target_for(task, signal))
    table["age"] = table.age.mask(table.index < 30)  # It had no gaps in training.
    table.loc[30:50, "city"] = "Aachen"
    table.loc[50:53, "ratio"] = [1e-36, -1e-36, np.inf, -np.inf]
    check_native(estimator, categorical(table))
    check_native(estimator.booster_, categorical(table))


def test_text_labels_spaces_in_names_and_plain_text_columns():
    table, signal = customers()
    table = table.rename(columns={"income": "net income"})
    target = np.where(signal > 0, "late", "paid")
    estimator = lightgbm.LGBMClassifier(**FEW).fit(categorical(table), target)
    model = bind_model(estimator, [table])
    assert model.classes == ("late", "paid")
    assert "net income" in model.inputs
    expected = estimator.predict_proba(categorical(table))
    np.testing.assert_allclose(native_answer(model, table), expected)
    assert expected_kinds(estimator)["city"] == "category"


def test_whole_number_labels_are_not_their_codes():
    labels = np.random.default_rng(0).choice([30, 10, 40, 20], 400)
    table = pd.DataFrame({"size": labels % 7, "shop": labels})
    as_trained = table.astype({"shop": "category"})
    estimator = lightgbm.LGBMRegressor(**FEW).fit(as_trained.assign(size=0), labels % 20)
    model = bind_model(estimator, [table])
    np.testing.assert_allclose(native_answer(model, table)[:, 0], estimator.predict(as_trained))


@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_declared_categories_and_early_stopping():
    table, signal = customers()
    table = table[NUMBERS]
    estimator = lightgbm.LGBMRegressor(**FEW | {"n_estimators": 50, "learning_rate": 1})
    estimator.fit(
        table[:200],
        signal[:200],
        categorical_feature=["age"],
        eval_set=[(table[200:], signal[200:])],
        callbacks=[lightgbm.early_stopping(2, verbose=False)],
    )
    model = check_native(estimator, table)
    assert len(model.trees.router.forest.trees) == estimator.best_iteration_ < 50


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()], ids=str)
def test_in_a_pipeline(encoder):
    table, signal = customers()
    steps = make_column_transformer(
        (encoder, TEXT), (StandardScaler(), NUMBERS), sparse_threshold=1
    )
    pipeline = make_pipeline(steps, lightgbm.LGBMRegressor(**FEW))
    check_native(pipeline.fit(table, signal, lgbmregressor__categorical_feature=[0]), table)


def test_linear_leaves_make_it_a_black_box():
    table, signal = customers()
    estimator = lightgbm.LGBMRegressor(linear_tree=True, **FEW).fit(categorical(table), signal)
    model = bind_model(estimator, [table])
    assert "linear" in model.why_no_trees
    np.testing.assert_allclose(model.predict(table)[:, 0], estimator.predict(categorical(table)))
