import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.ensemble import GradientBoostingClassifier, IsolationForest
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    TweedieRegressor,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, OneClassSVM
from sklearn.tree import DecisionTreeRegressor

from shapshift import ShapShiftError, explain, load_model
from shapshift.models.binding import bind_model
from shapshift.models.outputs import make_scorer, output_choices
from shapshift.models.readers import scikit
from shapshift.tables.frames import as_frame
from tests.models.zoo import customers, target_for

TABLE, SIGNAL = customers(gaps=False)
TABLE = TABLE[["age", "ratio"]]


def scores(model, table=TABLE, **options):
    return make_scorer(bind_model(model, [table]), **options).scores(table)


@pytest.mark.parametrize(
    "estimator", [GradientBoostingClassifier(n_estimators=5), LogisticRegression(max_iter=500)]
)
def test_every_output_of_a_classifier(estimator):
    estimator.fit(TABLE, np.array(list("abc"))[target_for("multi", SIGNAL)])
    chances, labels = estimator.predict_proba(TABLE), estimator.predict(TABLE)
    for options, expected in [
        ({"classes": "b"}, chances[:, 1]),
        ({"classes": ["c", "a"]}, chances[:, 0] + chances[:, 2]),
        ({"classes": "b", "cutoff": 0.5}, chances[:, 1] >= 0.5),
        ({"classes": ["a", "b"], "output": "label"}, labels != "c"),
        ({"classes": "c", "output": "margin"}, estimator.decision_function(TABLE)[:, 2]),
        ({"output": "entropy"}, entropy(chances, axis=1)),
        ({"output": lambda p: p.max(axis=1)}, chances.max(axis=1)),
    ]:
        np.testing.assert_allclose(scores(estimator, **options), expected)
    model = bind_model(estimator, [TABLE])
    assert output_choices(model) == ["probability", "label", "margin", "entropy"]
    for options, message in [
        ({}, "Say which to explain"),
        ({"classes": "z"}, "'z' is not among"),
        ({"output": "odds"}, "unknown"),
        ({"output": "label", "classes": "a", "cutoff": 0.5}, "not to labels"),
        ({"output": "margin", "classes": ["a", "b"]}, "do not add up"),
    ]:
        with pytest.raises(ShapShiftError, match=message):
            make_scorer(model, **options)


def test_a_binary_model_explains_its_positive_class_and_only_shares_are_rates():
    estimator = LogisticRegression().fit(TABLE, np.where(SIGNAL > 0, "yes", "no"))
    model = bind_model(estimator, [TABLE])
    assert make_scorer(model).name == "mean probability of 'yes'"
    assert make_scorer(model, "label").name == "rate of predicted 'yes'"
    margin = scores(estimator, output="margin", classes="no")
    np.testing.assert_allclose(margin, -estimator.decision_function(TABLE))


def test_columns_of_scores():
    table = pd.DataFrame(
        {
            "risk": [0.2, np.nan, np.inf, 0.9],
            "verdict": ["no", "yes", None, "yes"],
            "flag": pd.array([True, None, False, True]),
            "day": pd.date_range("2020-01-01", periods=4),
        }
    )
    np.testing.assert_array_equal(scores("risk", table), [0.2, np.nan, np.nan, 0.9])
    np.testing.assert_array_equal(scores("risk", table, cutoff=0.9), [0, np.nan, 1, 1])
    np.testing.assert_array_equal(scores("verdict", table), [0, 1, np.nan, 1])
    np.testing.assert_array_equal(scores("flag", table), [1, np.nan, 0, 1])
    for name, message in [("day", "dates"), ("rsk", "Did you mean 'risk'")]:
        with pytest.raises(ShapShiftError, match=message):
            scores(name, table)


def test_functions():
    chance = 1 / (1 + np.exp(-TABLE.ratio))
    np.testing.assert_array_equal(scores(lambda t: t.age * 2), TABLE.age * 2)
    np.testing.assert_array_equal(scores(lambda t: t.age > 30), TABLE.age > 30)
    np.testing.assert_array_equal(scores(lambda t: np.where(t.age > 30, "b", "a")), TABLE.age > 30)
    np.testing.assert_array_equal(scores(lambda t: np.c_[1 - chance, chance][t.index]), chance)
    np.testing.assert_array_equal(scores(lambda t: t.pop("age")), TABLE.age)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda table: table.absent, "The function failed: AttributeError"),
        (lambda table: [1, 2], "one value, or one row"),
        (LinearRegression, "is a class"),
        (LinearRegression(), "not fitted"),
        (42, "cannot predict"),
        (LinearRegression().fit(TABLE.rename(columns={"age": "ages"}), SIGNAL), "no column 'ages'"),
        (LinearRegression().fit(np.eye(3), [1, 2, 3]), "3 columns without names"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ShapShiftError, match=message):
        bind_model(model, [TABLE])


def test_columns_match_by_name_despite_spaces_and_case_or_else_by_position():
    named = DecisionTreeRegressor(max_depth=3).fit(TABLE, SIGNAL)
    untidy = TABLE.rename(columns={"age": " AGE "})[["ratio", " AGE "]]
    np.testing.assert_allclose(scores(named, untidy), named.predict(TABLE))
    np.testing.assert_allclose(scores(named, as_frame(TABLE.to_numpy())), named.predict(TABLE))
    unnamed = DecisionTreeRegressor(max_depth=3).fit(TABLE.to_numpy(), SIGNAL)
    np.testing.assert_allclose(scores(unnamed), unnamed.predict(TABLE.to_numpy()))


def test_where_our_routing_differs_the_library_wins(monkeypatch):
    estimator = DecisionTreeRegressor(max_depth=3).fit(TABLE, SIGNAL)
    monkeypatch.setattr(scikit, "identity", lambda raw: raw + 1e-5)
    assert "do not give the model's predictions" in bind_model(estimator, [TABLE]).why_no_trees
    np.testing.assert_array_equal(scores(estimator), estimator.predict(TABLE))


@pytest.mark.parametrize("detector", [IsolationForest(n_estimators=5), OneClassSVM()], ids=str)
def test_an_outlier_detectors_margin_is_its_decision_function(detector):
    pipeline = make_pipeline(StandardScaler(), detector).fit(TABLE)
    np.testing.assert_allclose(scores(pipeline, output="margin"), pipeline.decision_function(TABLE))
    np.testing.assert_array_equal(scores(pipeline), pipeline.predict(TABLE))


@pytest.mark.parametrize("estimator", [PoissonRegressor(), TweedieRegressor(power=1.5)], ids=str)
def test_a_margin_comes_before_a_logarithmic_link(estimator):
    estimator.fit(TABLE, target_for("count", SIGNAL))
    expected = TABLE @ estimator.coef_ + estimator.intercept_
    np.testing.assert_allclose(scores(estimator, output="margin"), expected)


@pytest.mark.parametrize("estimator", [KMeans(2), SVC(decision_function_shape="ovo")], ids=str)
def test_nothing_else_passes_for_a_margin(estimator):
    estimator.fit(TABLE, target_for("multi", SIGNAL))
    with pytest.raises(ShapShiftError, match="no 'margin' output"):
        scores(estimator, output="margin")


def test_the_summary_states_an_order_that_was_assumed(tmp_path):
    unnamed = DecisionTreeRegressor(max_depth=3).fit(TABLE.to_numpy(), SIGNAL)
    summary = explain(unnamed, TABLE[:200], TABLE[200:]).summary()
    assert "it was given the columns in the table's order: 'age', 'ratio'." in summary
    assert "order" not in explain(unnamed, TABLE[:200].to_numpy(), TABLE[200:].to_numpy()).summary()

    joblib.dump(unnamed, path := tmp_path / "model.pkl")
    wider = TABLE.assign(other=1)[["ratio", "other", "age"]]
    named = load_model(path, columns=["age", "ratio"])
    assert bind_model(named, [wider]).notes == ()
    np.testing.assert_allclose(scores(named, wider), unnamed.predict(TABLE.to_numpy()))
    with pytest.raises(ShapShiftError, match="takes 2 columns, and 1 different"):
        scores(load_model(path, columns=["age", "age"]))
