import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as prep
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, StackingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from shapshift import ShapShiftError
from shapshift.models.binding import bind_model
from shapshift.models.outputs import make_scorer
from tests.models.zoo import NUMBERS, TEXT, check_native, customers, library_answer, native_answer


def forest():
    return RandomForestRegressor(3, max_depth=6, random_state=0)


def columns(numbers, text, **options):
    return make_column_transformer((numbers, NUMBERS), (text, TEXT), **options)


def one_hot(**options):
    return prep.OneHotEncoder(**{"handle_unknown": "ignore", **options})


def with_unseen(table):
    return table.assign(city=table.city.mask(table.index % 17 == 0, "Aachen"))


@pytest.mark.parametrize(
    "numbers",
    [
        "passthrough",
        prep.StandardScaler(),
        prep.MinMaxScaler(clip=True),
        prep.MaxAbsScaler(),
        prep.RobustScaler(),
        prep.PowerTransformer(),
        prep.QuantileTransformer(n_quantiles=20),
        make_pipeline(SimpleImputer(strategy="median", add_indicator=True), prep.StandardScaler()),
        make_pipeline(prep.StandardScaler(), SimpleImputer()),
        SimpleImputer(strategy="constant", fill_value=-1),
    ],
    ids=str,
)
def test_numeric_steps(numbers):
    table, signal = customers()
    pipeline = make_pipeline(columns(numbers, one_hot(sparse_output=False)), forest())
    check_native(pipeline.fit(table, signal), table)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    "text",
    [
        one_hot(drop="first"),
        one_hot(max_categories=3, handle_unknown="infrequent_if_exist"),
        make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot()),
        make_pipeline(SimpleImputer(strategy="constant", fill_value="none"), one_hot()),
        prep.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        make_pipeline(prep.TargetEncoder(), prep.StandardScaler()),
    ],
    ids=str,
)
def test_encoders_with_an_unseen_label(text):
    table, signal = customers()
    pipeline = make_pipeline(columns(SimpleImputer(), text), forest())
    check_native(pipeline.fit(table, signal), with_unseen(table))


@pytest.mark.parametrize("numbers", ["passthrough", prep.MaxAbsScaler()], ids=str)
def test_zeros_of_sparse_output_are_missing_to_xgboost(numbers):
    table, signal = customers(gaps=False)
    steps = columns(numbers, one_hot(), sparse_threshold=1)
    pipeline = make_pipeline(steps, XGBRegressor(n_estimators=4, n_jobs=1)).fit(table, signal)
    assert steps.sparse_output_
    check_native(pipeline, with_unseen(table))


def test_ordinal_codes_as_categories_of_histogram_boosting():
    table, signal = customers()
    text = prep.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    last = HistGradientBoostingRegressor(max_iter=3, categorical_features=[4, 5])
    pipeline = make_pipeline(columns("passthrough", text), last).fit(table, signal)
    check_native(pipeline, with_unseen(table))


def test_a_search_around_a_pipeline_with_selection_and_pandas_output():
    table, signal = customers()
    steps = columns(SimpleImputer(), one_hot(sparse_output=False))
    pipeline = make_pipeline(steps, SelectKBest(f_regression, k=6), forest())
    pipeline.set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"selectkbest__k": [5, 6]}, cv=2).fit(table, signal)
    check_native(search, table)


def test_float32_columns_round_as_in_the_library():
    table, signal = customers()
    table = table[["income", "ratio"]].astype(np.float32)
    check_native(make_pipeline(prep.StandardScaler(), forest()).fit(table, signal), table)


def test_a_dropped_column_need_not_be_in_the_table():
    table, signal = customers()
    steps = make_column_transformer(("passthrough", NUMBERS))
    pipeline = make_pipeline(steps, forest()).fit(table, signal)
    model = bind_model(pipeline, [table[NUMBERS]])
    assert set(model.inputs) == set(NUMBERS)
    np.testing.assert_allclose(native_answer(model, table)[:, 0], pipeline.predict(table))


def test_trees_on_mixed_columns_score_but_give_no_conditions():
    table, signal = customers(gaps=False)
    pipeline = make_pipeline(PCA(2), forest()).fit(table[NUMBERS], signal)
    model = bind_model(pipeline, [table])
    np.testing.assert_allclose(native_answer(model, table)[:, 0], pipeline.predict(table[NUMBERS]))
    assert model.trees.conditions(model.trees.router.forest.trees[0]) is None


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("function", [np.log, np.log1p, np.sqrt])
def test_logarithms_are_undone_in_conditions(function):
    table, signal = customers()
    table.loc[:9, "income"] = -5
    table["income"] = table.income.fillna(-5)
    steps = make_column_transformer((prep.FunctionTransformer(function), ["income", "age"]))
    check_native(make_pipeline(steps, forest()).fit(table, signal), table)


class Doubler(TransformerMixin, BaseEstimator):
    def fit(self, table, target=None):
        return self

    def transform(self, table):
        return table.assign(double=2 * table.age)


@pytest.mark.parametrize("last", [forest(), XGBRegressor(n_estimators=3, n_jobs=1)])
def test_columns_match_by_name_behind_a_step_that_records_none(last):
    table, signal = customers()
    pipeline = make_pipeline(Doubler(), last).fit(table[NUMBERS], signal)
    shuffled = table[table.columns[::-1]]
    scores = make_scorer(bind_model(pipeline, [shuffled])).scores(shuffled)
    np.testing.assert_allclose(scores, pipeline.predict(table[NUMBERS]))


def test_an_encoder_that_refuses_a_label_names_it():
    table, signal = customers()
    pipeline = make_pipeline(columns(SimpleImputer(), prep.OneHotEncoder()), forest())
    with pytest.raises(ShapShiftError, match="'city' has the label 'Aachen'"):
        bind_model(pipeline.fit(table, signal), [with_unseen(table)])


def test_other_models_are_known_by_their_predictions():
    table, signal = customers()
    steps = columns(make_pipeline(SimpleImputer(), prep.StandardScaler()), one_hot())
    linear = make_pipeline(steps, LogisticRegression())
    stack = StackingRegressor([("a", Ridge()), ("b", forest())], cv=2)
    for estimator, target in [
        (linear, signal > 0),
        (CalibratedClassifierCV(linear, cv=2), signal > 0),
        (make_pipeline(steps, stack), signal),
    ]:
        model = bind_model(estimator.fit(table, target), [table[table.columns[::-1]]])
        assert model.trees is None
        expected = library_answer(estimator, table)[:, -1]
        np.testing.assert_allclose(make_scorer(model).scores(table), expected)


def test_a_tuned_threshold_decides_the_labels():
    table, signal = customers()
    inner = DecisionTreeClassifier(max_depth=3)
    estimator = FixedThresholdClassifier(inner, threshold=0.9).fit(table[NUMBERS], signal > 0)
    scores = make_scorer(bind_model(estimator, [table]), "label").scores(table)
    np.testing.assert_array_equal(scores, estimator.predict(table[NUMBERS]))


def test_labels_match_across_types():
    table = pd.DataFrame({"code": ["1", "2", "3"] * 20})
    pipeline = make_pipeline(one_hot(), forest()).fit(table, [0, 5, 1] * 20)
    numbers = table.astype(int)
    model = bind_model(pipeline, [numbers])
    np.testing.assert_allclose(native_answer(model, numbers)[:, 0], pipeline.predict(table))
