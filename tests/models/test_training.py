import numpy as np
import pandas as pd
import pytest

from shapshift import ShapShiftError
from shapshift.models import training
from shapshift.models.binding import bind_model, expected_kinds
from shapshift.models.formats import parse
from shapshift.models.loading import model_bytes
from shapshift.models.outputs import make_scorer
from shapshift.models.training import train_model
from shapshift.models.trial import check_file
from tests.models.zoo import customers, leaves_by_conditions

KINDS = ["tree", "forest", "xgboost", "network"]


@pytest.fixture(scope="module")
def table():
    table, signal = customers(1000)
    days = np.random.default_rng(1).integers(0, 700, len(table))
    table["joined"] = (pd.Timestamp("2020-01-01", tz="CET") + pd.to_timedelta(days, "D")).where(
        days % 20 > 0
    )
    table["wait"] = pd.to_timedelta(days % 7, "h")
    table["floor"] = pd.Categorical(days % 3)
    table["visits"] = pd.array(days % 5, "Int64")
    table["mixed"] = [[1, "a", None, True][day % 4] for day in days]
    table["empty"] = np.nan
    table.loc[3, "income"], table.loc[4, "visits"] = np.inf, pd.NA
    signal = signal + 3 * (days > 300)
    outcome = {"spend": 1000 * signal + 5e4, "churned": np.where(signal > 2, "yes", "no")}
    return table.assign(**outcome, tier=np.array(list("abc"))[np.digitize(signal, [1, 4])])


def inputs(table):
    return list(table.columns[:-3])


@pytest.mark.filterwarnings("ignore:All-NaN slice")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("target", "metric", "least"),
    [("spend", "R²", 0.4), ("churned", "AUC", 0.8), ("tier", "Accuracy", 0.55)],
)
def test_it_learns_and_its_download_loads_to_the_same_scores(table, kind, target, metric, least):
    sides, seen = [table[:600], table[600:]], []
    trained = train_model(
        sides, target, inputs(table), kind, trees=5, progress=lambda done, _: seen.append(done)
    )
    assert (trained.metric, trained.notes) == (metric, ())
    assert trained.score > least
    assert seen == sorted(seen) and (seen[0], seen[-1]) == (0, 1)

    model = bind_model(trained.estimator, sides)
    assert model.target == target
    assert model.classes == {"spend": None, "churned": ("no", "yes"), "tier": tuple("abc")}[target]
    assert (model.trees is None) == (kind == "network"), model.why_no_trees
    classes = model.classes and model.classes[-1]
    scores = make_scorer(model, classes=classes).scores(table)
    truth = table[target] == classes if classes else table[target]
    assert scores.mean() == pytest.approx(truth.mean(), rel=0.15)
    if target == "churned":
        data = model_bytes(trained.estimator)
        check_file(data, "model.skops")
        again = bind_model(parse(data, "model.skops"), sides)
        assert again.classes == model.classes
        np.testing.assert_array_equal(make_scorer(again).scores(table), scores)


@pytest.mark.parametrize("kind", KINDS[:3])
def test_subgroups_are_in_the_users_columns(table, kind):
    estimator = train_model([table], "spend", inputs(table), kind, trees=3, leaves=64).estimator
    trees = bind_model(estimator, [table]).trees
    used = set()
    routed = trees.router.leaves(trees.encode(table))
    for tree, leaves in zip(trees.router.forest.trees, routed, strict=True):
        conditions = trees.conditions(tree)
        np.testing.assert_array_equal(leaves_by_conditions(tree, conditions, table), leaves)
        used |= {condition.column for condition in conditions if condition}
    assert {"joined", "city", "ratio"} <= used
    kinds = expected_kinds(estimator)
    assert (kinds["joined"], kinds["city"], kinds["age"]) == ("date", "category", "number")


@pytest.mark.parametrize("kind", KINDS)
def test_weights_count_and_a_seed_repeats(kind):
    table = pd.DataFrame({"x": [0, 0, 1, 1] * 100, "y": [0, 1] * 200, "w": [1, 9] * 200})
    models = [train_model([table], "y", ["x"], kind, trees=10, weights="w") for _ in range(2)]
    first, second = (bind_model(model.estimator, [table]).predict(table) for model in models)
    np.testing.assert_array_equal(first, second)
    assert first[:, 1].mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("kind", KINDS)
def test_three_rows_train_but_give_no_score(kind):
    table = pd.DataFrame({"x": list("abc"), "z": [1.0, 2, 3], "y": list("pqr")})
    trained = train_model([table], "y", ["x", "z"], kind, trees=2)
    assert np.isnan(trained.score)
    assert "too few rows" in trained.notes[0]


def test_what_is_left_out_is_noted(table, monkeypatch):
    monkeypatch.setitem(training._MOST_ROWS, "tree", 500)
    table = table.assign(spend=table.spend.mask(table.index < 7), note=table.index.astype(str))
    notes = " ".join(train_model([table], "spend", ["age", "note"], "tree").notes)
    assert "left out: 7." in notes
    assert "500 of the 993" in notes
    assert "rare labels of 'note'" in notes


def test_a_table_without_the_target_is_not_trained_on(table):
    sides = [table[:500], table[500:].drop(columns="spend")]
    alone = train_model(sides[:1], "spend", ["ratio"], "tree")
    assert train_model(sides, "spend", ["ratio"], "tree").score == alone.score


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"spend": 4}, {}, "only one value"),
        ({"spend": np.nan}, {}, "no values"),
        ({"spend": lambda t: t.joined}, {}, "holds dates"),
        ({"spend": lambda t: t.index.astype(str)}, {}, "1,000 labels"),
        ({}, {"features": ["spend"]}, "No column is left"),
        ({}, {"features": ["agee"]}, "Did you mean 'age'"),
        ({}, {"weights": "ratio"}, "negative or missing weight"),
        ({}, {"leaves": 1}, "out of range"),
        ({}, {"kind": "svm"}, "unknown"),
    ],
)
def test_refusals(table, change, options, message):
    options = {"target": "spend", "features": ["age"], "kind": "tree", **options}
    with pytest.raises(ShapShiftError, match=message):
        train_model([table.assign(**change)], **options)
