import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler

from shapshift import ShapShiftError
from shapshift.models import pipelines
from shapshift.models.binding import bind_model, expected_kinds
from shapshift.models.loading import model_bytes
from shapshift.models.readers import scikit
from shapshift.models.trial import check_file
from tests.models.zoo import (
    NUMBERS,
    SCIKIT,
    TEXT,
    categorical,
    check_native,
    customers,
    needs,
    scores,
    target_for,
)

FEW = {"n_estimators": 4, "random_state": 0}
HISTOGRAM = {"max_iter": 4, "max_leaf_nodes": 8, "categorical_features": "from_dtype"}


@pytest.mark.parametrize(
    ("estimator", "task"),
    [
        (tree.DecisionTreeRegressor(random_state=0), "value"),
        (tree.DecisionTreeClassifier(max_depth=4), "multi"),
        (ensemble.RandomForestRegressor(max_leaf_nodes=8, **FEW), "value"),
        (ensemble.RandomForestClassifier(**FEW), "binary"),
        (ensemble.ExtraTreesClassifier(max_depth=5, **FEW), "multi"),
        (ensemble.ExtraTreesRegressor(max_depth=5, **FEW), "value"),
    ],
)
def test_forests(estimator, task):
    table, signal = customers(gaps=SCIKIT >= (1, 6) or "Extra" not in str(estimator))
    check_native(estimator.fit(table[NUMBERS], target_for(task, signal)), table[NUMBERS])


@pytest.mark.parametrize(
    ("estimator", "task"),
    [
        (ensemble.GradientBoostingRegressor(loss="huber", **FEW), "value"),
        (ensemble.GradientBoostingRegressor(init="zero", subsample=0.5, **FEW), "value"),
        (ensemble.GradientBoostingRegressor(n_iter_no_change=1, tol=0.2), "value"),
        (ensemble.GradientBoostingClassifier(**FEW), "binary"),
        (ensemble.GradientBoostingClassifier(loss="exponential", **FEW), "binary"),
        (ensemble.GradientBoostingClassifier(**FEW), "multi"),
    ],
)
def test_gradient_boosting(estimator, task):
    table, signal = customers(gaps=False)
    check_native(estimator.fit(table[NUMBERS], target_for(task, signal)), table[NUMBERS])


@pytest.mark.parametrize(
    ("estimator", "task"),
    [
        (ensemble.HistGradientBoostingRegressor(**HISTOGRAM), "value"),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", **HISTOGRAM), "count"),
        (ensemble.HistGradientBoostingClassifier(**HISTOGRAM), "binary"),
        (ensemble.HistGradientBoostingClassifier(**HISTOGRAM), "multi"),
    ],
)
def test_histogram_boosting_with_an_unseen_category(estimator, task):
    table, signal = customers()
    kinds = {"city": "category", "plan": "category"}
    estimator.fit(table.astype(kinds), target_for(task, signal))
    table.loc[:20, "city"] = "Aachen"
    check_native(estimator, table)
    assert expected_kinds(estimator)["city"] == "category"
    assert expected_kinds(estimator)["age"] == "number"


@needs(SCIKIT >= (1, 10), "trees that take categories")
@pytest.mark.parametrize(
    ("estimator", "task"),
    [
        (tree.DecisionTreeClassifier(max_depth=5), "binary"),
        (ensemble.RandomForestRegressor(max_depth=5, **FEW), "value"),
        (ensemble.ExtraTreesClassifier(max_depth=5, **FEW), "multi"),
    ],
)
def test_trees_on_categories(estimator, task):
    table, signal = customers()
    estimator.set_params(categorical_features="from_dtype")
    estimator.fit(categorical(table), target_for(task, signal))
    check_file(model_bytes(estimator), "model.skops")
    table.loc[:20, "city"] = "Aachen"
    model = check_native(estimator, table)
    assert any(member.categories for member in model.trees.router.forest.trees)


@pytest.mark.parametrize(
    ("where", "name"),
    [
        (scikit, "read_predictor"),
        (scikit, "trace"),
        (pipelines, "_column_transformer"),
        (pipelines, "_arithmetic"),
        (pipelines, "_encoded"),
    ],
)
def test_insides_that_have_changed_cost_only_the_trees(where, name, monkeypatch):
    def changed(*given):
        raise AttributeError("no such private attribute")

    table, signal = customers()
    steps = make_column_transformer((StandardScaler(), NUMBERS), (OrdinalEncoder(), TEXT))
    pipeline = make_pipeline(steps, ensemble.HistGradientBoostingRegressor(max_iter=3))
    expected = pipeline.fit(table, signal).predict(table)
    monkeypatch.setattr(where, name, changed)
    np.testing.assert_allclose(scores(pipeline, table), expected)
    assert set(expected_kinds(pipeline)) <= set(table.columns)


def test_a_forest_with_several_targets():
    table, signal = customers()
    forest = ensemble.RandomForestRegressor(max_depth=3, **FEW)
    check_native(forest.fit(table[NUMBERS], np.c_[signal, -signal]), table[NUMBERS])


def test_boosting_on_top_of_another_model_is_a_black_box():
    table, signal = customers(gaps=False)
    estimator = ensemble.GradientBoostingRegressor(init=LinearRegression(), **FEW)
    model = bind_model(estimator.fit(table[NUMBERS], signal), [table])
    assert model.trees is None
    assert "init" in model.why_no_trees
    np.testing.assert_allclose(model.predict(table)[:, 0], estimator.predict(table[NUMBERS]))


def test_missing_values_that_the_model_refuses_are_named():
    table, signal = customers(gaps=False)
    estimator = ensemble.GradientBoostingRegressor(**FEW).fit(table[NUMBERS], signal)
    with pytest.raises(ShapShiftError, match="'income' has missing values"):
        bind_model(estimator, [customers()[0]])
