"""Two models, a direct effect, totals and ratios, against their definitions."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from shapshift import ShapShiftError, explain, timeline
from tests.behaviour.customers import (
    adds_up,
    chance,
    customers,
    in_segment,
    new_chance,
    parts_by_hand,
)

P, Q = customers(6000, 0), customers(9000, 1, moved=1)
COLUMNS = ["age", "plan", "app", "sex"]


def exactly(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("more", [{}, {"weights": "w"}, {"unit": "customer"}])
def test_two_models_on_other_rows(more):
    e = explain(chance, P, Q, new_model=new_chance, features=COLUMNS, **more)
    assert e.parts.value.tolist() == exactly(
        parts_by_hand(chance, new_chance, P, Q, more.get("weights"))
    )
    top = e.factors[e.factors.kind == "behaviour"].iloc[0]
    assert (e.members(top.node, Q)[1] == in_segment(Q)).all()
    assert top.value == exactly(e.parts.value["behaviour"]) and adds_up(e)
    assert abs(e.unexplained) < 0.002 and "The new model accounts for" in e.summary()


def test_two_models_on_the_same_rows_have_no_mix_and_count_their_flips():
    table = P.assign(old=chance(P), new=new_chance(P) - 0.05)
    e = explain("old", table, table.sample(frac=1, random_state=0), new_model="new")
    assert e.parts.loc["mix"].tolist() == pytest.approx([0, 0, 0], abs=1e-9)
    assert set(e.factors.kind) == {"behaviour"} and adds_up(e)
    up, down = (
        ((a < 0.5) & (b >= 0.5)).sum() for a, b in ((table.old, table.new), (table.new, table.old))
    )
    assert up and down and f"{up:,} to yes, and {down:,} to no" in e.summary()
    assert e.figures.shift_margin == pytest.approx(1.96 * (table.new - table.old).sem(), rel=0.01)


def test_a_column_that_scores_only_one_side_cannot_tell_the_parts():
    with pytest.raises(ShapShiftError, match="both models must score both"):
        explain("old", P.assign(old=chance(P)), Q.assign(old=np.nan), new_model=new_chance)


def scores_by_sex(table):
    return chance(table) - 0.1 * (table.sex == "f") * (1 + table.app)


@pytest.mark.parametrize("split_on", [(), ["sex"]])
def test_the_direct_effect_of_the_groups_column_comes_first(split_on):
    men, women = P[P.sex == "m"], Q[Q.sex == "f"]
    e = explain(scores_by_sex, men, women, exclude=["w", "customer"], split_on=split_on)
    as_men, as_women = (lambda t, sex=sex: scores_by_sex(t.assign(sex=sex)) for sex in "mf")
    assert e.parts.value.tolist() == exactly(parts_by_hand(as_men, as_women, men, women))
    assert e.summary().split(". ")[1].startswith("The model reads sex") and adds_up(e)


def test_a_side_of_several_values_is_averaged_over_and_a_range_is_drawn_from():
    model = LinearRegression().fit(P[["age", "visits"]], P.age / 100 + P.visits / 10)
    few, many = P[P.visits <= 1], P[P.visits.between(2, 5)]
    e = explain(model, few, many, split_on=["visits"])
    assert e.parts.value["behaviour"] == exactly((many.visits.mean() - few.visits.mean()) / 10)
    young, old = P[P.age <= 45], P[P.age > 45]
    e = explain(model, young, old, split_on=["age"])
    assert e.parts.value["behaviour"] == pytest.approx(
        (old.age.mean() - young.age.mean()) / 100, rel=0.02
    )


def test_a_small_tree_has_a_direct_effect_by_default_and_none_by_the_papers_method():
    table = P.assign(female=1 * (P.sex == "f"))
    model = DecisionTreeRegressor(max_leaf_nodes=6).fit(
        table[["age", "female"]], scores_by_sex(table)
    )
    sides = table[table.female == 0], table[table.female == 1]
    assert explain(model, *sides).parts.value["behaviour"] < -0.1
    assert explain(model, *sides, method="tree").parts.value["behaviour"] == 0


def test_a_model_that_ignores_the_groups_column_has_no_behaviour():
    e = explain(
        chance, P[P.sex == "m"], Q[Q.sex == "f"], features=["age", "plan"], split_on=["sex"]
    )
    assert "behaviour" not in set(e.factors.kind) and e.parts.loc["behaviour"].tolist() == [0, 0, 0]


@pytest.mark.parametrize("more", [{}, {"weights": "w"}, {"method": "surrogate"}])
def test_a_total_is_volume_and_the_mean_times_the_usual_size(more):
    e, of_mean = (
        explain(chance, P, Q, features=COLUMNS, total=total, **more) for total in (True, False)
    )
    weights = [side.w if "weights" in more else np.ones(len(side)) for side in (P, Q)]
    sizes, totals = (
        [own.sum() for own in weights],
        [w @ chance(s) for w, s in zip(weights, (P, Q), strict=True)],
    )
    assert [e.level_p, e.level_q] == exactly(totals) and adds_up(e)
    volume = (sizes[1] - sizes[0]) * (of_mean.mean_p + of_mean.mean_q) / 2
    assert e.parts.value["volume"] == exactly(volume)
    mix = e.factors[e.factors.kind != "volume"]
    assert mix.value.tolist() == exactly((of_mean.factors.value * np.mean(sizes)).tolist())
    node = e.factors.node[e.factors.kind == "volume"].item()
    assert e.members(node, Q)[1].all() and e.sql(node) == ("TRUE", "TRUE")


def test_a_ratio_counts_the_rows_with_no_denominator_above_the_line():
    p, q = (
        side[[*COLUMNS, "visits"]].assign(spend=100 * chance(side) * (1 + side.visits))
        for side in (P, Q)
    )
    e = explain("spend", p, q, per="visits")
    assert (p.visits == 0).any() and adds_up(e) and "spend per visits" in e.summary()
    assert [e.level_p, e.level_q] == exactly(
        [side.spend.sum() / side.visits.sum() for side in (p, q)]
    )
    assert {"age", "plan"} <= set(e.factors.feature[e.factors.clear])


@pytest.mark.parametrize(
    "more",
    [
        {"new_model": "new", "unit": "customer"},
        {"actual": "left", "metric": "squared_error"},
        {"total": True, "weights": "w"},
        {"per": "visits"},
    ],
    ids=str,
)
def test_dask_gives_the_same(more):
    p, q = (
        s.assign(old=chance(s), new=new_chance(s), left=1 * (s.w < 1 + 2 * rule(s)))
        for s, rule in ((P, chance), (Q, new_chance))
    )
    local = explain("old", p, q, features=COLUMNS, **more)
    spread = explain("old", *(dd.from_pandas(s, 3) for s in (p, q)), features=COLUMNS, **more)
    pd.testing.assert_frame_equal(spread.factors, local.factors, rtol=1e-7)
    assert spread.summary() == local.summary()


def test_a_timeline_takes_a_new_model_and_a_total():
    table = Q.assign(
        date=pd.date_range("2024-01-01", periods=4, freq="MS").repeat([2000, 2000, 2000, 3000])
    )
    first, last = table[:4000], table[6000:]
    asked = {"reference": ("2024-01", "2024-02"), "features": COLUMNS}
    e = timeline(chance, table, new_model=new_chance, **asked).explanation("2024-04")
    assert e.parts.value.tolist() == exactly(parts_by_hand(chance, new_chance, first, last))
    history = timeline(chance, table, total=True, **asked)
    e = history.explanation("2024-04")
    assert [e.level_p, e.level_q] == exactly([chance(first).sum() / 2, chance(last).sum()])
    assert history.periods["mean"].iloc[-1] == exactly(e.level_q) and adds_up(e)


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"total": True, "per": "visits"}, "A ratio has no total"),
        ({"metric": "bias"}, "column of outcomes"),
        ({"metric": "auc", "actual": "app"}, "metric 'auc' is unknown"),
        ({"actual": "app", "first_split": "app"}, "is the outcome"),
        ({"actual": "app", "keep": ["app"]}, "is the outcome"),
        ({"actual": "age", "metric": "log_loss"}, "Log loss needs probabilities"),
        ({"actual": "plan"}, "has 3 labels"),
        ({"actual": "nothing"}, "nothing"),
        ({"per": "debt"}, "zero or more"),
    ],
    ids=str,
)
def test_what_makes_no_sense_is_refused_with_the_reason(more, reason):
    with pytest.raises(ShapShiftError, match=reason):
        explain(chance, P.assign(debt=P.age - 40), Q.assign(debt=1), **more)
