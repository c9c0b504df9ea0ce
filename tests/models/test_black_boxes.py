"""CatBoost and ONNX, read from their files."""

from functools import partial

import cloudpickle
import numpy as np
import pytest
from sklearn import svm
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from shapshift import ShapShiftError
from shapshift.models.binding import bind_model
from shapshift.models.formats import parse
from shapshift.models.outputs import make_scorer
from shapshift.models.trial import check_file
from tests.models.zoo import NUMBERS, TEXT, customers, library_answer, target_for

catboost = pytest.importorskip("catboost")
# The oldest ONNX Runtime that we allow knows these operators.
OPERATORS = {"": 17, "ai.onnx.ml": 3}
to_onnx = partial(pytest.importorskip("skl2onnx").to_onnx, target_opset=OPERATORS)

FEW = {"iterations": 4, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


def opened(data, table):
    check_file(data, "model")
    return cloudpickle.loads(cloudpickle.dumps(bind_model(parse(data, "model"), [table])))


@pytest.mark.parametrize(
    ("task", "loss"),
    [("value", "RMSE"), ("count", "Poisson"), ("binary", "Logloss"), ("multi", "MultiClass")],
)
def test_catboost(task, loss, tmp_path):
    table, signal = customers()
    filled, target = table.fillna({"city": "nan"}), target_for(task, signal)
    kind = catboost.CatBoostRegressor
    if task in ("binary", "multi"):
        kind, target = catboost.CatBoostClassifier, np.array(list("cab"))[target]
    estimator = kind(loss_function=loss, cat_features=TEXT, **FEW).fit(filled, target)
    estimator.save_model(tmp_path / "model.cbm")
    table = table[table.columns[::-1]]
    loaded = opened((tmp_path / "model.cbm").read_bytes(), table)
    for model in (bind_model(estimator, [table]), loaded):
        np.testing.assert_allclose(model.predict(table), library_answer(estimator, filled))
        if model.classes:
            scores = make_scorer(model, "label", "a").scores(table)
            np.testing.assert_array_equal(scores, estimator.predict(filled).ravel() == "a")


@pytest.mark.parametrize("zipmap", [True, False, "columns"])
@pytest.mark.parametrize(
    "last", [LogisticRegression(solver="liblinear"), RandomForestClassifier(3, random_state=0)]
)
def test_onnx_with_an_input_for_each_column(zipmap, last):
    table, signal = customers(gaps=False)
    table = table.astype({"income": np.float32, "age": np.float32}).drop(columns=NUMBERS[2:])
    steps = make_column_transformer(("passthrough", NUMBERS[:2]), (OneHotEncoder(), TEXT))
    pipeline = make_pipeline(steps, last).fit(table, np.where(signal > 0, "paid", "late"))
    example = table[:1].astype(dict.fromkeys(TEXT, object))
    data = to_onnx(pipeline, example, options={"zipmap": zipmap}).SerializeToString()
    shuffled = table[table.columns[::-1]]
    model = opened(data, shuffled)
    assert model.classes == ("late", "paid")
    np.testing.assert_allclose(model.predict(shuffled), pipeline.predict_proba(table), atol=1e-5)
    scores = make_scorer(model, "label").scores(shuffled)
    np.testing.assert_array_equal(scores, pipeline.predict(table) == "paid")


@pytest.mark.parametrize("task", ["binary", "multi"])
@pytest.mark.parametrize(
    "estimator",
    [svm.LinearSVC(), svm.SVC(), RidgeClassifier(), SGDClassifier(random_state=0)],
    ids=str,
)
def test_onnx_margins_are_not_called_probabilities(estimator, task):
    table, signal = customers(gaps=False)
    table = table[["ratio", "is_new"]].astype(np.float32)
    matrix = table.to_numpy()
    estimator.fit(matrix, target_for(task, signal))
    model = opened(to_onnx(estimator, matrix[:1]).SerializeToString(), table)
    assert model.outputs == ("label", "margin")
    expected = estimator.decision_function(matrix).reshape(len(matrix), -1)[:, -1]
    last = model.classes[-1]
    margin = make_scorer(model, "margin", last).scores(table)
    np.testing.assert_allclose(margin, expected, atol=1e-3)
    rate = make_scorer(model, classes=last).scores(table)
    np.testing.assert_array_equal(rate, estimator.predict(matrix) == last)


def test_an_onnx_outlier_detector_has_its_margin():
    table = customers(gaps=False)[0][["ratio", "age"]].astype(np.float32)
    matrix = table.to_numpy()
    estimator = IsolationForest(n_estimators=3, random_state=0).fit(matrix)
    exported = to_onnx(estimator, matrix[:1])
    margin = make_scorer(opened(exported.SerializeToString(), table), "margin").scores(table)
    np.testing.assert_allclose(margin, estimator.decision_function(matrix), atol=1e-4)


@pytest.mark.parametrize(
    ("blank", "imputes"), [("", True), ("?", True), (np.nan, False), (None, False)]
)
def test_onnx_gets_missing_text_as_its_graph_expects_it(blank, imputes):
    table, signal = customers()
    table = table[TEXT].replace("NA", "Bonn")
    trained = table.astype(object).where(table.notna(), blank)
    steps = [SimpleImputer(missing_values=blank, strategy="most_frequent")] * imputes
    text = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"))
    pipeline = make_pipeline(make_column_transformer((text, TEXT)), LinearRegression())
    data = to_onnx(pipeline.fit(trained, signal), trained.dropna()[:1]).SerializeToString()
    is_new = table.index % 10 == 0
    trained.loc[is_new, "plan"] = table.loc[is_new, "plan"] = "gold"
    for given in (table, table.fillna("NA")):
        model = opened(data, given)
        np.testing.assert_allclose(model.predict(given)[:, 0], pipeline.predict(trained), atol=1e-4)
        assert "10% of the rows, 'plan' holds labels that the model never saw" in model.notes[0]


def test_catboost_with_several_labels(tmp_path):
    table, signal = customers()
    table, flags = table[NUMBERS], np.c_[signal > 0, signal > 1, table.age > 40].astype(int)
    estimator = catboost.CatBoostClassifier(loss_function="MultiLogloss", **FEW).fit(table, flags)
    estimator.save_model(tmp_path / "model.cbm")
    model = opened((tmp_path / "model.cbm").read_bytes(), table)
    for output, ask in [("auto", estimator.predict_proba), ("label", estimator.predict)]:
        np.testing.assert_allclose(make_scorer(model, output, 2).scores(table), ask(table)[:, 2])


@pytest.mark.parametrize("width", [1, 4])
def test_onnx_with_one_matrix_goes_by_position(width):
    table, signal = customers(gaps=False)
    table = table[NUMBERS[:width]]
    matrix = table.to_numpy(np.float32)
    estimator = LinearRegression().fit(matrix, signal)
    model = opened(to_onnx(estimator, matrix[:1]).SerializeToString(), table)
    np.testing.assert_allclose(model.predict(table)[:, 0], estimator.predict(matrix), atol=1e-4)


def test_a_cycle_in_an_onnx_tree_is_refused():
    table, signal = customers(gaps=False)
    matrix = table[NUMBERS].to_numpy(np.float32)
    exported = to_onnx(RandomForestClassifier(2).fit(matrix, signal > 0), matrix[:1])
    parse(exported.SerializeToString(), "model.onnx")
    arrays = {attribute.name: attribute for attribute in exported.graph.node[0].attribute}
    last = max(i for i, mode in enumerate(arrays["nodes_modes"].strings) if mode != b"LEAF")
    arrays["nodes_truenodeids"].ints[last] = 0
    with pytest.raises(ShapShiftError, match="do not fit together"):
        parse(exported.SerializeToString(), "model.onnx")


def test_onnx_that_reads_other_files_or_loops_is_refused():
    def exported():
        matrix = np.eye(2, dtype=np.float32)
        return to_onnx(LinearRegression().fit(matrix, [0, 1]), matrix)

    outside, looping = exported(), exported()
    outside.graph.initializer.add(name="weights", data_location=1)
    looping.graph.node.add(op_type="Loop")
    for graph, message in [(outside, "other files"), (looping, "a loop")]:
        with pytest.raises(ShapShiftError, match=message):
            parse(graph.SerializeToString(), "model.onnx")
