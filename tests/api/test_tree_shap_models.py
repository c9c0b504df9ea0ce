import pickle
import tracemalloc

import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from shapshift import ShapShiftError, tree_shap
from shapshift.api.features import TreeExplainer
from shapshift.trees.jit import THREADS

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
KIND = pd.Categorical(rng.choice(list("uvwxyz"), len(X)))
VALUE = X.a * X.b + X.c + KIND.codes % 2 + rng.normal(size=len(X)) / 3
TARGETS = {"value": VALUE, "binary": (VALUE > 0.5) * 1, "multiclass": np.digitize(VALUE, [0, 1])}
GAPPY = X.mask(rng.random(X.shape) < 0.15)
MESSY = GAPPY.assign(kind=pd.Series(KIND).mask(rng.random(len(X)) < 0.1))
FEW = {"n_estimators": 5, "random_state": 0}


@pytest.mark.parametrize(
    ("model", "target", "table"),
    [
        (tree.DecisionTreeRegressor(random_state=0), "value", GAPPY),
        (ensemble.RandomForestRegressor(**FEW), "value", GAPPY),
        (ensemble.RandomForestClassifier(**FEW), "binary", X),
        (ensemble.ExtraTreesClassifier(**FEW), "multiclass", X),
        (ensemble.GradientBoostingRegressor(**FEW), "value", X),
        (ensemble.GradientBoostingClassifier(**FEW), "binary", X),
        (ensemble.HistGradientBoostingRegressor(max_iter=5), "value", GAPPY),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), "multiclass", GAPPY),
    ],
)
def test_scikit_learn_matches_shap(model, target, table):
    model.fit(table, TARGETS[target])
    expected = shap.TreeExplainer(model)(table[:60])
    if expected.values.ndim == 3 and target == "binary":
        expected = expected[:, :, 1]
    ours = tree_shap(model, table[:60]).to_shap()
    assert ours.shape == expected.shape
    np.testing.assert_allclose(ours.values, expected.values, rtol=0, atol=1e-9)
    np.testing.assert_allclose(np.squeeze(ours.base_values), np.squeeze(expected.base_values))
    np.testing.assert_array_equal(ours.data, expected.data)


@pytest.mark.parametrize("target", TARGETS)
def test_xgboost_matches_its_own(target):
    kind = xgboost.XGBRegressor if target == "value" else xgboost.XGBClassifier
    model = kind(enable_categorical=True, n_jobs=1, **FEW).fit(MESSY, TARGETS[target])
    matrix = xgboost.DMatrix(MESSY, enable_categorical=True)
    expected = model.get_booster().predict(matrix, pred_contribs=True)
    np.testing.assert_allclose(tree_shap(model, MESSY), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_lightgbm_matches_its_own(target):
    kind = lightgbm.LGBMRegressor if target == "value" else lightgbm.LGBMClassifier
    model = kind(min_data_per_group=5, verbose=-1, n_jobs=1, **FEW).fit(MESSY, TARGETS[target])
    expected = model.predict(MESSY, pred_contrib=True)
    ours = tree_shap(model, MESSY).reshape(len(MESSY), -1)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9)


def test_one_hot_columns_add_up_to_the_users_column():
    table = X.assign(kind=KIND)
    steps = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["kind"]), (StandardScaler(), list("abcd"))
    )
    model = make_pipeline(steps, ensemble.RandomForestRegressor(**FEW)).fit(table, VALUE)
    wide = shap.TreeExplainer(model[-1]).shap_values(steps.transform(table[:50]))
    ours = tree_shap(model, table[:50].assign(extra=1).iloc[:, ::-1])
    assert ours.columns == [*"abcd", "kind"]
    expected = np.column_stack([wide[:, 6:], wide[:, :6].sum(axis=1)])
    np.testing.assert_allclose(ours[:, :-1], expected, rtol=0, atol=1e-9)
    assert ours.to_shap().data[:, -1].tolist() == KIND[:50].tolist()


def test_features_that_mix_columns_keep_their_own_values():
    model = make_pipeline(PCA(2), ensemble.RandomForestRegressor(**FEW)).fit(X, VALUE)
    values = tree_shap(model, X)
    assert values.columns == ["derived feature 1", "derived feature 2"]
    np.testing.assert_allclose(values.sum(axis=1), model.predict(X), atol=1e-9)
    assert values.to_shap().shape == (len(X), 2)


@pytest.fixture(scope="module")
def forest():
    return ensemble.RandomForestRegressor(max_depth=3, **FEW).fit(X, VALUE)


def test_the_result_acts_as_an_array(forest):
    values = tree_shap(forest, X)
    assert {type(values[:3]), type(values + 1), type(values.sum(axis=1))} == {np.ndarray}
    assert type(values.sum()) is np.float64
    assert pickle.loads(pickle.dumps(values)).to_shap().feature_names == list("abcd")
    np.testing.assert_array_equal(tree_shap(forest, X.to_numpy()), values)
    assert TreeExplainer(forest, X)(X[:0]).shape == (0, 5)


def test_shaps_plots_take_the_result(forest):
    plot = pytest.importorskip("matplotlib.pyplot")
    explanation = tree_shap(forest, X).to_shap()
    for axes in (
        shap.plots.waterfall(explanation[0], show=False),
        shap.plots.beeswarm(explanation, show=False),
    ):
        assert axes.has_data()
    plot.close("all")


def test_many_rows_give_the_same_values_in_the_same_extra_memory(forest):
    explainer = TreeExplainer(forest, X)
    expected = np.tile(explainer(X), (1000, 1))
    table = pd.concat([X] * 1000)
    tracemalloc.start()
    values = explainer(table)
    extra = tracemalloc.get_traced_memory()[1] - values.nbytes
    tracemalloc.stop()
    np.testing.assert_array_equal(values, expected)
    assert extra < 1_500_000 * THREADS


def test_refusals(forest):
    with pytest.raises(ShapShiftError, match=r"reads none .*LinearRegression"):
        tree_shap(LinearRegression().fit(X, VALUE), X)
    with pytest.raises(ShapShiftError, match="only scores"):
        tree_shap("a", X)
    with pytest.raises(ShapShiftError, match="no column 'd'"):
        TreeExplainer(forest, X)(X.drop(columns="d"))
