from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from shapshift import ShapShiftError, tree_shap
from shapshift.api import feature_shift
from shapshift.api.analysis import Analysis
from shapshift.api.feature_shift import FeatureStudy
from shapshift.engine.options import Options
from shapshift.results.features import headline, provenance, write_cells
from shapshift.results.names import Names

INPUTS = ["a", "b", "c"]


def table_of(seed, shift, rows=1500):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal([0, shift, 0], size=(rows, 3)), columns=INPUTS)
    return table.assign(weight=rng.uniform(0.2, 3, rows), kind=rng.choice(["x", "y"], rows))


P, Q = table_of(0, 0), table_of(1, 0.8)
TARGET = P.a + 2 * P.b + P.a * P.c


def study_of(model, p=P, q=Q, **options):
    return FeatureStudy(Analysis(model, p, q, Options(**options)))


@pytest.fixture(scope="module")
def forest():
    return RandomForestRegressor(4, max_depth=5, random_state=0).fit(P[INPUTS], TARGET)


def test_figures_are_weighted_means_over_every_row(forest, monkeypatch):
    monkeypatch.setattr(feature_shift, "_BATCH_CELLS", 1000)
    shift = study_of(forest, weights="weight").shift()
    for group, table, mean in zip(shift.groups, (P, Q), shift.means, strict=True):
        values = np.asarray(tree_shap(forest, table))
        np.testing.assert_allclose(group.mean, np.average(values, 0, table.weight))
        np.testing.assert_allclose(group.importance, np.average(abs(values), 0, table.weight))
        assert mean == pytest.approx(np.average(forest.predict(table[INPUTS]), 0, table.weight))
        assert len(set(group.rows)) == feature_shift.DRAWN_ROWS
        np.testing.assert_array_equal(group.values, values[group.rows])
        np.testing.assert_array_equal(group.cells, table[INPUTS].take(group.rows))
        assert table.weight[group.rows].mean() > 1.1 * table.weight.mean()
    assert shift.change.sum() == pytest.approx(shift.means[1] - shift.means[0])
    assert shift.clear.tolist() == [False, True, False]
    assert "comes from b" in headline(shift, Names())[1]
    assert "all 1,500 rows in P" in provenance(shift, Names())


def test_a_subgroup_reuses_the_values_of_the_whole(forest, monkeypatch):
    members = [(table.a > 0).to_numpy() for table in (P, Q)]
    expected = study_of(forest, P[members[0]], Q[members[1]]).shift()
    study = study_of(forest)
    study.shift()
    monkeypatch.delattr(feature_shift.TreeExplainer, "__call__")
    np.testing.assert_allclose(study.shift(members).change, expected.change)
    row = study.shift().row(1, 7)
    assert row.prediction == pytest.approx(forest.predict(Q[INPUTS])[row.position])


def test_a_subgroup_that_one_side_lacks(forest):
    shift = study_of(forest).shift([np.zeros(len(P), bool), (Q.b > 2).to_numpy()])
    assert "no rows in P" in headline(shift, Names())[0]
    assert shift.columns[shift.by_importance[0]] == "b"


def test_a_samples_interval_covers_the_whole_tables_change(forest, monkeypatch):
    p, q = table_of(2, 0, 10_000), table_of(3, 0.8, 10_000)
    analysis = Analysis(forest, p, q, Options(weights="weight"))
    truth = FeatureStudy(analysis).shift().change
    monkeypatch.setattr(feature_shift, "TREE_WORK", 200_000)
    covered = []
    for seed in range(150):
        analysis.options = replace(analysis.options, seed=seed)
        shift = FeatureStudy(analysis).shift()
        covered.append(np.abs(shift.change - truth) <= shift.margin)
    assert shift.p.used < 500
    assert "a random" in provenance(shift, Names())
    assert 0.92 < np.mean(covered) < 0.98


def test_noise_is_not_called_a_change(forest):
    shift = study_of(forest, q=table_of(1, 0)).shift()
    assert headline(shift, Names())[1] == "No feature's change is beyond noise."
    assert not study_of(forest, P[:1], Q[:1]).shift().clear.any()


def test_repeating_a_units_rows_adds_no_certainty(forest):
    p, q = (pd.concat([table.assign(customer=table.index)] * 4) for table in (P, Q))
    margin = study_of(forest, p, q, unit="customer").shift().margin
    np.testing.assert_allclose(margin, study_of(forest).shift().margin, rtol=0.01)


def test_a_booster_is_explained_in_log_odds_of_the_chosen_class():
    model = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(P[INPUTS], TARGET > 0)
    shift = study_of(model, output="label", classes=0).shift()
    assert shift.measure.name == "mean log-odds of class 0"
    margin = model.predict(Q[INPUTS], output_margin=True).mean()
    assert shift.means[1] == pytest.approx(-margin, abs=1e-5)


def test_a_forests_classes_add_up():
    model = RandomForestClassifier(3, max_depth=3, random_state=0)
    model.fit(P[INPUTS], np.digitize(TARGET, [-1, 1]))
    shift = study_of(model, classes=[0, 2]).shift()
    assert shift.measure.kind == "probability"
    assert shift.means[1] == pytest.approx(1 - model.predict_proba(Q[INPUTS])[:, 1].mean())


def test_any_other_model_is_estimated_on_a_sample(monkeypatch):
    def model(table):
        return 2 * table.b + 3 * (table.kind == "x")

    monkeypatch.setattr(feature_shift, "PERMUTED_ROWS", 65)
    state, reports = np.random.get_state()[1].copy(), []  # noqa: NPY002
    study = study_of(model)
    shift = study.shift(progress=lambda done, text: reports.append(done))
    assert reports == sorted(reports) and len(reports) == 7 and reports[-1] == 1
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert shift.is_sample and not shift.is_exact
    values, cells = pd.DataFrame(shift.q.values[:, :-1], columns=shift.columns), shift.q.cells
    np.testing.assert_allclose(shift.q.values.sum(axis=1), model(cells))
    assert np.ptp(values.b - 2 * cells.b.to_numpy()) < 1e-9
    assert values.a.abs().max() < 1e-9
    np.testing.assert_allclose(study.shift().change, shift.change, atol=1e-12)


def test_a_slow_models_sample_ends_early(monkeypatch):
    monkeypatch.setattr(feature_shift, "_PERMUTING_SECONDS", 1e-12)
    assert study_of(lambda table: table.b).shift().q.used == 32


def test_rows_whose_mixtures_have_no_score_are_left_out():
    def model(table):
        return table.b.mask((table.a > 3) & (table.c < 3))

    odd = Q[:40].copy()
    odd.loc[:4, ["a", "c"]] = 4.0
    shift = study_of(model, P[:40], odd).shift()
    assert (shift.q.size, shift.q.used) == (40, 35)
    assert shift.means[1] == pytest.approx(odd.b[5:].mean())


def test_a_column_of_scores_says_what_it_needs():
    with pytest.raises(ShapShiftError, match="load or train a model"):
        study_of("a")


def test_cells_are_written_for_people():
    numbers = pd.Series([2016, 41250.4, -0.123456, None, 2], name="n")
    written = write_cells(numbers, Names(labels={"n": {"2": "two"}}))
    assert written == ["2016", "41,250", "−0.1235", "missing", "two"]
    assert write_cells(pd.Series(pd.to_datetime(["2020-01-02"])), Names()) == ["2020-01-02"]
