"""A file's labels, as ShapShift reads them, against those that pandas gave the model."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from xgboost import XGBRegressor

import shapshift
from shapshift.models.binding import bind_model
from shapshift.models.training import train_model
from tests.models.zoo import XGBOOST, check_native, library_answer, needs, scores


class Copier(TransformerMixin, BaseEstimator):
    def fit(self, table, target=None):
        return self

    def transform(self, table):
        return table.copy()


def one_hot(*first):
    text = make_pipeline(*first, OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    return make_column_transformer((text, ["garage"]), remainder="passthrough")


def forest():
    return RandomForestRegressor(3, max_depth=4, random_state=0)


def houses(path, odd, **reading):
    """The table as pandas and as ShapShift read it, and a price."""
    random = np.random.default_rng(0)
    codes, rooms = random.integers(0, 3, 300), random.integers(1, 6, 300)
    garages = np.array(["attached", "detached", odd])[codes]
    path.write_text("garage,rooms\n" + "".join(map("{},{}\n".format, garages, rooms)))
    return pd.read_csv(path, **reading), shapshift.read_table(path), 5.0 * codes + rooms


@pytest.mark.parametrize("odd", ["NA", "None", "null", "", " carport"])
@pytest.mark.parametrize(
    "steps",
    [
        [one_hot(), forest()],
        [one_hot(), Ridge()],
        [one_hot(SimpleImputer(strategy="most_frequent", add_indicator=True)), forest()],
        [one_hot(SimpleImputer(strategy="constant", fill_value="no garage")), forest()],
    ],
    ids=["trees", "linear", "indicator", "constant"],
)
def test_a_pipeline_gets_what_pandas_read(steps, odd, tmp_path):
    theirs, ours, price = houses(tmp_path / "houses.csv", odd)
    pipeline = make_pipeline(*steps).fit(theirs, price)
    np.testing.assert_allclose(scores(pipeline, ours), pipeline.predict(theirs))
    notes = " ".join(bind_model(pipeline, [ours]).notes)
    assert (f"'{odd}' in 'garage'" in notes) == (odd in ("NA", "None", "null"))
    assert "never saw" not in notes


def test_conditions_send_such_text_where_missing_values_go(tmp_path):
    theirs, ours, price = houses(tmp_path / "houses.csv", "NA")
    pipeline = make_pipeline(one_hot(), forest()).fit(theirs, price)
    check_native(pipeline, ours, lambda model, table: library_answer(model, theirs))


@pytest.mark.parametrize(
    "first",
    [Copier(), FunctionTransformer(pd.DataFrame.copy)],
    ids=lambda step: type(step).__name__,
)
def test_likewise_behind_a_step_that_cannot_be_followed(first, tmp_path):
    theirs, ours, price = houses(tmp_path / "houses.csv", "NA")
    pipeline = make_pipeline(first, one_hot(), forest()).fit(theirs, price)
    np.testing.assert_allclose(scores(pipeline, ours), pipeline.predict(theirs))
    ours.loc[:29, "garage"] = "tent"
    assert "10% of the rows, 'garage' holds labels" in bind_model(pipeline, [ours]).notes[0]


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1),
        HistGradientBoostingRegressor(max_iter=3, categorical_features="from_dtype"),
        pytest.param(
            XGBRegressor(n_estimators=3, n_jobs=1, enable_categorical=True),
            marks=needs(XGBOOST >= (3, 1), "an XGBoost that keeps labels"),
        ),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_likewise_for_categoricals(estimator, tmp_path):
    theirs, ours, price = houses(tmp_path / "houses.csv", "NA", dtype={"garage": "category"})
    estimator.fit(theirs, price)
    np.testing.assert_allclose(scores(estimator, ours), estimator.predict(theirs), 1e-6)
    ours.loc[:29, "garage"] = "tent"
    assert "never saw, such as 'tent'" in bind_model(estimator, [ours]).notes[0]


@pytest.mark.parametrize("odd", ["NA", "", "#N/A"])
def test_a_label_that_training_kept_stays_one(odd, tmp_path):
    theirs, ours, price = houses(tmp_path / "houses.csv", odd, keep_default_na=False)
    pipeline = make_pipeline(one_hot(), forest()).fit(theirs, price)
    model = check_native(pipeline, ours, lambda model, table: library_answer(model, theirs))
    assert model.notes == ()


def test_a_model_trained_here_saw_such_text_as_a_label():
    table = pd.DataFrame({"garage": ["attached", "detached", None] * 400, "price": [1, 2, 9] * 400})
    table.loc[0, "garage"] = "NA"
    table["garage"] = table.garage.astype(object).where(table.garage.notna(), None)
    pipeline = train_model([table], "price", ["garage"], "tree").estimator
    found = scores(pipeline, table)
    assert found[0] == pipeline.predict(table[:1])[0] != found[2] == 9


def test_a_label_that_changed_its_spelling_is_new_to_the_model(tmp_path):
    p, q, price = houses(tmp_path / "houses.csv", " carport")
    pipeline = make_pipeline(one_hot(), forest()).fit(p, price)
    assert shapshift.explain(pipeline, p, q).mean_q == pytest.approx(pipeline.predict(q).mean())


def test_the_summary_tells_of_many_unseen_labels_and_names_no_rare_one(tmp_path):
    p, _, price = houses(tmp_path / "houses.csv", "carport")
    pipeline = make_pipeline(one_hot(), forest()).fit(p, price)
    q = p.copy()
    q.loc[0, "garage"] = "14 Elm Street"
    assert "never saw" not in shapshift.explain(pipeline, p, q).summary()
    q.loc[1:59, "garage"] = "tent"
    assert (
        "In up to 20% of a group's rows, 'garage' holds labels that the model never saw, such as "
        "'tent'."
    ) in shapshift.explain(pipeline, p, q).summary()
