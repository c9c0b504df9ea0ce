import numpy as np
import pandas as pd
import pytest

from shapshift import explain, load_explanation
from shapshift.subgroups.criteria import IMPURITY
from shapshift.subgroups.growth import Grower
from shapshift.subgroups.sample import Scored
from shapshift.subgroups.study import Study
from tests.samples import customers, score, shifted

CAUSE = ("job is self-employed", "income ≤ 40,000")


def top(explanation):
    return tuple(explanation.factors.loc[0, ["given", "condition"]])


@pytest.mark.parametrize("seed", range(4))
def test_the_cause_is_named_and_a_bystander_is_not(seed):
    e = explain("score", *shifted(12_000, seed, low_income=0.45, web=0.8))
    assert top(e) == CAUSE
    assert e.factors.clear.sum() == 1 and "channel" not in e.summary()
    assert [found.condition.column for found in e.checks.bystanders] == ["channel"]
    assert [repeat.holds for repeat in e.checks.unseen.repeats] == [True]
    assert e.verdict.level == "good"


def test_sides_of_very_unequal_size():
    assert top(explain("score", customers(60_000, 0), customers(900, 1, 0.6))) == CAUSE


def test_a_few_hundred_rows():
    e = explain("score", customers(400, 0), customers(400, 1, 0.8))
    assert top(e) == CAUSE
    assert e.checks.unseen.rows == 800


@pytest.mark.parametrize("rows", [500, 15_000])
def test_row_and_column_order_have_no_say(rows):
    p, q = (pd.concat([side, side[:100]]) for side in shifted(rows))
    first = explain("score", p, q)
    again = explain("score", p.sample(frac=1, random_state=1), q[::-1].iloc[:, ::-1])
    assert again.tree == first.tree
    np.testing.assert_allclose(again.factors.value, first.factors.value, atol=1e-12)


def test_a_cause_that_lies_only_in_the_weights():
    p, q = customers(8000, 0).assign(w=1.0), customers(8000, 1)
    own_boss = q.job == "self-employed"
    q["w"] = np.where(own_boss, np.where(q.income < 40_000, 0.45 / 0.2, 0.55 / 0.8), 1)
    assert top(explain("score", p, q, weights="w")) == CAUSE


def test_dates_split_at_round_days():
    def side(seed, recent):
        rng = np.random.default_rng(seed)
        days = np.where(rng.random(5000) < recent, 366, 0) + rng.integers(365, size=5000)
        joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
        return pd.DataFrame({"joined": joined, "score": (days > 365) + rng.normal(size=5000)})

    assert (
        top(explain("score", side(0, 0.3), side(1, 0.6)))[1] == "joined is on or after 2021-01-01"
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_column_that_slides_is_cut_where_the_score_turns(seed):
    incomes = np.random.default_rng(seed).normal([[50], [45]], 10, (2, 2000))
    e = explain("score", *(pd.DataFrame({"income": x, "score": x > 40}) for x in incomes))
    assert e.factors.condition.tolist() == ["income ≤ 40"]


def test_a_short_set_among_hundreds_of_categories():
    def side(seed, boost):
        rng = np.random.default_rng(seed)
        chances = np.where(np.isin(np.arange(400), [7, 300]), boost, 1.0)
        shop = rng.choice(400, 20_000, p=chances / chances.sum())
        value = np.isin(shop, [7, 300]) + rng.normal(size=20_000) / 4
        return pd.DataFrame({"shop": [f"s{code}" for code in shop], "score": value})

    assert top(explain("score", side(0, 5), side(1, 40)))[1] == "shop is s300 or s7"


def test_causes_that_cancel_are_both_named():
    p, q = customers(20_000, 0), customers(20_000, 1, 0.45)
    rich = (q.job == "employed") & (q.income < 40_000) & (q.index % 8 > 0)
    q.loc[rich, "income"] = np.random.default_rng(0).uniform(40_000, 120_000, rich.sum())
    e = explain("score", p, q.assign(score=score(q)))
    assert e.factors.value[0] * e.factors.value[1] < 0
    assert e.factors.feature[:2].tolist() == ["income", "income"]
    assert "cancel" in e.summary()


def test_the_verdict_names_larger_changes_that_there_was_no_room_for(tmp_path):
    def side(seed, a, b, c):
        flags = np.random.default_rng(seed).random((20_000, 3)) < [a, b, c]
        return pd.DataFrame(flags, columns=[*"abc"]).assign(score=flags @ [1, 1, -1])

    e = explain(
        "score", side(0, 0.3, 0.3, 0.3), side(1, 0.4, 0.7, 0.7), max_leaves=2, first_split="a"
    )
    assert e.factors.feature[0] == "a"
    assert e.verdict.level == "mixed"
    assert "larger changes cancel" in e.verdict.reason
    e.to_json(tmp_path / "saved.json")
    assert load_explanation(tmp_path / "saved.json").verdict == e.verdict


def test_a_correlated_column_is_offered_as_a_twin():
    p, q = (s.assign(tax=0.3 * s.income + 400 * np.sin(s.index)) for s in shifted(8000))
    e = explain("score", p, q)
    columns = {e.factors.feature[0], e.checks.twins[0].condition.column}
    assert columns == {"income", "tax"}


def test_noise_is_seldom_called_clear():
    found = [explain("score", customers(300, s), customers(300, 500 + s)) for s in range(60)]
    assert sum(e.factors.clear.any() for e in found) <= 3
    assert np.mean([e.tree.leaf_count == 1 for e in found]) > 0.9
    assert 0.35 < np.mean([e.p_value for e in found]) < 0.65


def test_repeated_rows_of_a_unit_add_no_certainty():
    p, q = (s.assign(who=s.index + 10_000 * at) for at, s in enumerate(shifted(2000)))
    once = explain("score", p, q, unit="who")
    plain = explain("score", p, q, tree=once.tree)
    tenfold = explain("score", pd.concat([p] * 10), pd.concat([q] * 10), unit="who", tree=once.tree)
    np.testing.assert_allclose(tenfold.figures.margin, plain.figures.margin, rtol=0.01)
    assert tenfold.figures.shift_margin == pytest.approx(plain.figures.shift_margin, rel=0.01)


def test_units_do_not_turn_noise_into_findings():
    def side(seed):
        own = customers(150, seed)
        return pd.concat([own.assign(who=own.index + 1000 * seed)] * 20)

    found = [explain("score", side(s), side(s + 100), unit="who") for s in range(20)]
    assert sum(e.factors.clear.any() for e in found) <= 1


def test_intervals_cover_the_true_value():
    tree = explain("score", *shifted()).tree
    truth = explain("score", *shifted(300_000), tree=tree).factors.iloc[0]
    factors = (explain("score", *shifted(500, seed), tree=tree).factors for seed in range(1, 101))
    rows = pd.concat(table[table.node == truth.node] for table in factors)
    assert 89 <= ((rows.low < truth.value) & (truth.value < rows.high)).sum() <= 99


def test_the_scan_finds_the_split_that_trying_each_one_finds():
    p, q = shifted(400)
    sides = [Scored(side, side.score.to_numpy(), np.ones(400)) for side in (p, q)]
    study = Study(sides, {"age": "number"}, None, 0)
    binned = study.binned(250)

    def impurity(limit):
        parts = [[s.score[(s.age <= limit) == way] for s in (p, q)] for way in (True, False)]
        return sum((len(a) + len(b)) * abs(a.mean() - b.mean()) for a, b in parts)

    _, split = Grower(study.contrast(binned), IMPURITY, least_rows=1.0).best(())
    assert impurity(binned.condition(split).limit) == pytest.approx(
        min(map(impurity, range(20, 69)))
    )
