"""Subclasses and functions, whose answers are the user's to decide."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from shapshift import ShapShiftError
from shapshift.models.binding import bind_model
from tests.models.zoo import NUMBERS, customers, scores

TABLE, SIGNAL = customers(2000)
TABLE = TABLE[NUMBERS]
RARE = TABLE.income.to_numpy() == TABLE.income[1]  # A sample of the rows passes over this one.


def with_rule(kind, method="predict"):
    def ruled(self, rows):
        answer = np.array(getattr(kind, method)(self, rows))
        answer[np.asarray(rows.income == TABLE.income[1])] = 1
        return answer

    return type("Ruled", (kind,), {method: ruled})


def patched():
    forest = RandomForestRegressor(2, max_depth=3)
    forest.predict = with_rule(RandomForestRegressor).predict.__get__(forest)
    return forest


@pytest.mark.parametrize(
    "make",
    [
        lambda: with_rule(RandomForestRegressor)(2, max_depth=3),
        lambda: with_rule(xgboost.XGBRegressor)(n_estimators=2, n_jobs=1),
        lambda: with_rule(lightgbm.LGBMRegressor)(n_estimators=2, n_jobs=1, verbose=-1),
        lambda: make_pipeline("passthrough", with_rule(RandomForestRegressor)(2, max_depth=3)),
        lambda: with_rule(Pipeline)(
            [
                ("columns", make_column_transformer(("passthrough", ["age"]))),
                ("trees", RandomForestRegressor(2, max_depth=3)),
            ]
        ),
        patched,
    ],
)
def test_a_rare_rule_in_predict_counts(make):
    estimator = make().fit(TABLE, SIGNAL)
    found = scores(estimator, TABLE[NUMBERS[::-1]])
    np.testing.assert_allclose(found, estimator.predict(TABLE))
    assert found[RARE] == 1


def test_a_classifier_keeps_its_trees_if_only_its_labels_have_a_rule():
    target = SIGNAL > 9
    target[0] = True
    labels, chances = (
        with_rule(RandomForestClassifier, method)(2, max_depth=3).fit(TABLE, target)
        for method in ("predict", "predict_proba")
    )
    assert bind_model(labels, [TABLE]).trees and not bind_model(chances, [TABLE]).trees
    np.testing.assert_array_equal(scores(labels, TABLE, output="label"), labels.predict(TABLE))
    np.testing.assert_array_equal(scores(chances, TABLE), chances.predict_proba(TABLE)[:, 1])


def test_labels_that_are_none_of_the_classes_are_refused():
    class Worded(RandomForestClassifier):
        def predict(self, rows):
            return np.where(super().predict(rows), "yes", "no")

    with pytest.raises(ShapShiftError, match="not among its classes_"):
        scores(Worded(2, max_depth=3).fit(TABLE, SIGNAL > 0), TABLE, output="label")


def test_a_subclass_that_changes_only_training_keeps_its_trees():
    class Halved(RandomForestRegressor):
        def fit(self, rows, target):
            return super().fit(rows[::2], target[::2])

    assert bind_model(Halved(2, max_depth=3).fit(TABLE, SIGNAL), [TABLE]).trees


PEOPLE = pd.DataFrame(
    {"id": [*"dbeac"], "age": [40.0, 20, 50, 10, 30], "team": [*"xyxyx"]},
)


@pytest.mark.parametrize(
    "index", [range(5), [3, 0, 4, 1, 2], [*"vwxyz"], [10, 30, 20, 50, 40], [0, 1, 2, 0, 1]], ids=str
)
@pytest.mark.parametrize(
    "function",
    [
        lambda t: t.age.sort_values(),
        lambda t: t.sort_values("age")[["age"]],
        lambda t: t.age.sort_index(),
        lambda t: t.groupby("team").age.apply(lambda ages: ages + 0),
        lambda t: t.groupby("id").age.sum(),
        lambda t: pd.Series(t.age.to_numpy()),
        lambda t: t.merge(pd.DataFrame({"team": [*"yx"]}), how="left").age,
    ],
)
def test_an_answer_is_matched_to_its_rows(function, index):
    np.testing.assert_array_equal(scores(function, PEOPLE.set_axis(index)), PEOPLE.age)


def test_rows_that_cannot_be_matched_are_refused():
    with pytest.raises(ShapShiftError, match="their index repeats"):
        scores(lambda t: (t.age + t.index).sort_values(), PEOPLE.set_axis([0, 1, 2, 0, 1]))


def test_a_function_cannot_alter_the_table():
    def doubled(table):
        table.loc[:, "age"] *= 2
        return table.age

    table = PEOPLE.copy()
    np.testing.assert_array_equal(scores(doubled, table), 2 * PEOPLE.age)
    assert table.equals(PEOPLE)
