import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import shapshift
from shapshift import ShapShiftError
from shapshift.models.binding import bind_model
from tests.models.zoo import customers, scores

TABLE, SIGNAL = customers(gaps=False)
TABLE = TABLE[["age", "ratio"]]
FLAGS = np.c_[SIGNAL > 0, TABLE.age > 55, TABLE.ratio > 0.5].astype(int)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    "last",
    [
        RandomForestClassifier(3, max_depth=4),
        KNeighborsClassifier(),
        MultiOutputClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression(), order=[2, 0, 1]),
        OneVsRestClassifier(LogisticRegression()),
        MLPClassifier(4, max_iter=20),
        RidgeClassifier(),
        XGBClassifier(n_estimators=3, n_jobs=1),
    ],
    ids=lambda last: type(last).__name__,
)
def test_classes_picks_one_of_several_labels(last):
    estimator = make_pipeline(StandardScaler(), last).fit(TABLE, FLAGS)
    labels = estimator.predict(TABLE)[:, 2]
    np.testing.assert_array_equal(scores(estimator, TABLE, output="label", classes=2), labels)
    chances = getattr(estimator, "predict_proba", estimator.predict)(TABLE)
    expected = chances[2][:, 1] if isinstance(chances, list) else chances[:, 2]
    np.testing.assert_allclose(scores(estimator, TABLE, classes=2), expected, atol=1e-6)
    if hasattr(estimator, "decision_function"):
        margin = scores(estimator, TABLE, output="margin", classes=2)
        np.testing.assert_allclose(margin, estimator.decision_function(TABLE)[:, 2])
    with pytest.raises(ShapShiftError, match="3 outputs: 0, 1 and 2"):
        scores(estimator, TABLE)


def test_a_target_of_many_classes_is_picked_with_its_class():
    sizes = np.array(["low", "mid", "top"])[np.digitize(SIGNAL, [0, 1.5])]
    targets = np.c_[np.where(TABLE.age > 40, "yes", "no"), sizes]
    forest = RandomForestClassifier(3, max_depth=4).fit(TABLE, targets)
    model = bind_model(forest, [TABLE])
    assert model.trees and model.choices == (0, "1=low", "1=mid", "1=top")
    first, second = forest.predict_proba(TABLE)
    np.testing.assert_allclose(scores(forest, TABLE, classes=0), first[:, 1])
    found = shapshift.explain(forest, TABLE[:200], TABLE[200:], classes="1=mid")
    assert found.mean_q == pytest.approx(second[200:, 1].mean())
    assert found.output_name == "mean probability of output 1 being 'mid'"
    rate = scores(forest, TABLE, output="label", classes=["1=low", "1=top"])
    np.testing.assert_array_equal(rate, forest.predict(TABLE)[:, 1] != "mid")
