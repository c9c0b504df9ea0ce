"""Each version's way of keeping labels is made here from the installed one's model."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost

import shapshift
from shapshift import ShapShiftError
from shapshift.models.binding import bind_model
from shapshift.models.readers import xgboost_labels
from tests.models.zoo import XGBOOST, needs, scores

CODES = np.arange(200) % 4
SWISS = ["Bern", "Genève", "Köln", "Zürich"]

keeps_labels = needs(XGBOOST >= (3, 1), "an XGBoost that keeps labels")


def column(labels, codes=CODES):
    return pd.DataFrame({"place": pd.Categorical.from_codes(codes, labels)})


def plain(table):
    return pd.DataFrame({"place": table.place.tolist()})


def trained(labels):
    matrix = xgboost.DMatrix(column(labels), CODES**2, enable_categorical=True)
    return xgboost.train({"nthread": 1}, matrix, 5)


def of_codes(booster, codes=CODES):
    return booster.inplace_predict(np.array(codes, float)[:, None], validate_features=False)


def rewritten(booster, change):
    content = json.loads(booster.save_raw("json"))
    change(content["learner"]["gradient_booster"]["model"])
    return xgboost.Booster(model_file=bytearray(json.dumps(content).encode()))


def without_labels(booster):
    """As XGBoost 3.0 and earlier save it."""
    return rewritten(booster, lambda model: model.pop("cats", None))


def counted_in(unit, booster, labels):
    def change(model):
        sizes = [len(label.encode() if unit == "bytes" else label) for label in labels]
        (stored,) = model["cats"]["enc"]
        key, kind = ("values", np.int8) if "values" in stored else ("utf8_bytes", np.uint8)
        stored["offsets"] = [0, *np.cumsum(sizes).tolist()]
        stored[key] = np.frombuffer("".join(labels).encode()[: sum(sizes)], kind).tolist()

    return rewritten(booster, change)


@keeps_labels
@pytest.mark.parametrize("unit", ["bytes", "characters"])
@pytest.mark.parametrize(
    "labels", [SWISS, SWISS[::-1], ["Bonn", "Köln", "Zürich", "Århus"], ["a", "b", "c", "é"]]
)
def test_labels_that_are_not_ascii(labels, unit):
    booster = counted_in(unit, trained(labels), labels)
    for codes in (CODES, CODES[CODES > 0]):
        table = column(labels, codes)
        for given in (table, plain(table)):
            model = bind_model(booster, [given])
            assert model.trees and not model.notes
            np.testing.assert_allclose(scores(booster, given), of_codes(booster, codes), 1e-6)


@keeps_labels
@pytest.mark.parametrize("labels", [["b", "a", "d", "c"], [30, 10, 40, 20], [1, 2, 3, 4]])
def test_labels_are_matched_by_value_whatever_the_type(labels):
    booster, table = trained(labels), plain(column(labels))
    for given in (table, table.astype("category"), table.astype(str)):
        np.testing.assert_allclose(scores(booster, given), of_codes(booster), 1e-6)


@keeps_labels
def test_labels_that_we_misread_lose_to_the_librarys_own_matching(monkeypatch):
    labels = ["a", "b", "c", "d"]
    booster, table = trained(labels), plain(column(labels))
    monkeypatch.setattr(xgboost_labels, "_decoded", lambda *given: ["a", "bc", "?", "d"])
    assert "do not give the model's predictions" in bind_model(booster, [table]).why_no_trees
    np.testing.assert_allclose(scores(booster, table), of_codes(booster), 1e-6)


@keeps_labels
def test_an_unseen_label_goes_where_xgboost_sends_it_or_else_is_missing():
    booster = trained(["b", "d", "f", "h"])
    table = pd.DataFrame({"place": ["c", "z", None, "b"] * 10})
    codes = [1 if XGBOOST < (3, 3) else np.nan, np.nan, np.nan, 0] * 10
    model = bind_model(booster, [table])
    np.testing.assert_allclose(scores(booster, table), of_codes(booster, codes), 1e-6)
    np.testing.assert_allclose(model.predict(table[2:3])[:, 0], of_codes(booster, [np.nan]))
    assert "50% of the rows, 'place' holds labels that the model never saw" in model.notes[0]


@pytest.mark.parametrize("labels", [[1, 2, 3, 4], [0, 10, 20, 30], SWISS])
def test_a_model_without_labels_asks_for_the_training_categories(labels):
    booster = without_labels(trained(labels))
    p, q = column(labels), column(labels, CODES[CODES > 0])
    found = shapshift.explain(booster, p, q)
    expected = of_codes(booster).mean(), of_codes(booster, CODES[CODES > 0]).mean()
    assert (found.mean_p, found.mean_q) == pytest.approx(expected)
    fewer = plain(q).astype("category")
    for tables in ([plain(p), plain(q)], [p, fewer], [p, plain(q)]):
        with pytest.raises(ShapShiftError, match="training categories of column 'place'"):
            bind_model(booster, tables)


@pytest.mark.parametrize("labels", [[1, 2, 3, 4], SWISS])
def test_it_asks_the_same_of_files(labels, tmp_path):
    booster, path = without_labels(trained(labels)), tmp_path / "table.csv"
    column(labels).to_csv(path, index=False)
    p, q, _ = shapshift.read_groups(path, path, model=booster)
    with pytest.raises(ShapShiftError, match="training categories"):
        shapshift.explain(booster, p, q)


def test_too_few_categories_for_the_models_codes_are_refused():
    labels = [*range(1, 9)]
    codes = np.arange(400) % 8
    matrix = xgboost.DMatrix(column(labels, codes), codes == 7, enable_categorical=True)
    booster = without_labels(xgboost.train({"max_cat_to_onehot": 9, "nthread": 1}, matrix, 2))
    with pytest.raises(ShapShiftError, match="training categories"):
        bind_model(booster, [column(labels[1:])])


def test_positions_serve_in_place_of_lost_labels():
    booster = without_labels(trained(SWISS))
    table = pd.DataFrame({"place": CODES})
    np.testing.assert_allclose(scores(booster, table), of_codes(booster), 1e-6)
