"""Behaviour of a column, which must be estimated."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from shapshift import explain, load_explanation, timeline
from shapshift.subgroups.behaviour.boosting import boosted
from tests.behaviour.customers import (
    adds_up,
    chance,
    in_segment,
    new_chance,
    parts_by_hand,
    with_outcomes,
)


@pytest.fixture(scope="module")
def stale():
    p, q = with_outcomes()
    return explain("left", p, q), p, q


def behaviour(e):
    return e.factors[e.factors.kind == "behaviour"]


def test_a_segment_is_named_with_its_means_and_both_parts_are_right(stale):
    e, p, q = stale
    top = behaviour(e).iloc[0]
    given, passing = e.members(top.node, q)
    assert given.all() and (passing == in_segment(q)).all() and top.clear
    assert (top.p, top.q) == pytest.approx((in_segment(p).mean(), in_segment(q).mean()))
    for part, truth in zip(
        ("mix", "behaviour"), parts_by_hand(chance, new_chance, p, q), strict=True
    ):
        assert e.parts.low[part] < truth < e.parts.high[part] < e.parts.low[part] + 0.03
    before, after = (side.left[in_segment(side)].mean() for side in (p, q))
    assert f"from {before:.1%} to {after:.1%}" in e.summary()
    assert e.summary().split(". ")[1].startswith("A change in behaviour, like for like")
    assert adds_up(e) and e.verdict.level == "good"


def test_a_segment_has_sql_and_is_saved_whole(stale, tmp_path):
    e, _, q = stale
    where = e.sql(behaviour(e).node.iloc[0])[1]
    assert (
        duckdb.sql(f"select count(*) from q where {where}").fetchall()[0][0] == in_segment(q).sum()
    )
    e.to_json(tmp_path / "e.json")
    saved = load_explanation(tmp_path / "e.json")
    assert saved.summary() == e.summary() and saved.tree == e.tree
    pd.testing.assert_frame_equal(saved.parts, e.parts)
    pd.testing.assert_frame_equal(saved.factors, e.factors)
    assert "BEHAVIOUR, LIKE FOR LIKE" in e.to_html()


def test_the_same_segments_are_measured_on_other_rows(stale):
    e = stale[0]
    again = explain("left", *with_outcomes(later=chance, seed=1), tree=e.tree)
    assert sorted(again.factors.node) == sorted(e.factors.node)
    assert not behaviour(again).clear.any() and adds_up(again)


def test_the_order_of_the_rows_has_no_say(stale):
    e, p, q = stale
    shuffled = explain("left", p.sample(frac=1, random_state=0), q[::-1])
    pd.testing.assert_frame_equal(shuffled.factors, e.factors, atol=1e-9)


def test_a_rise_for_everyone_is_an_answer():
    e = explain("left", *with_outcomes(later=lambda table: chance(table) + 0.05))
    assert behaviour(e).condition.tolist() == ["all rows"]
    assert e.parts.value["behaviour"] == pytest.approx(0.05, abs=0.012)
    assert "It rose about equally everywhere." in e.summary()


@pytest.mark.parametrize("rows", [300, 3000, 20_000])
def test_scores_that_follow_from_the_columns_show_no_behaviour(rows):
    p, q = (side.assign(left=chance(side)) for side in with_outcomes(rows, seed=rows))
    e = explain("left", p, q)
    assert not behaviour(e).clear.any() and "behaviour" not in e.summary()


def test_the_interval_covers_where_only_the_mix_moved():
    runs = [explain("left", *with_outcomes(2000, chance, seed)) for seed in range(40)]
    assert sum(e.parts.low["behaviour"] <= 0 <= e.parts.high["behaviour"] for e in runs) >= 36
    assert sum(behaviour(e).clear.any() for e in runs) <= 2


def test_rows_with_no_counterpart_belong_to_the_mix():
    p, q = with_outcomes(later=chance)
    is_new = np.arange(len(q)) < len(q) / 5
    e = explain("left", p, q.assign(plan=q.plan.mask(is_new, "trial"), left=q.left.mask(is_new, 1)))
    assert not behaviour(e).clear.any() and e.parts.value["mix"] == pytest.approx(
        e.shift, abs=0.015
    )
    assert e.factors.feature[0] == "plan"


def test_rows_of_one_unit_count_once():
    p, q = (
        side.assign(who=side.index + at * 10_000) for at, side in enumerate(with_outcomes(4000))
    )
    once, thrice = (
        explain("left", pd.concat([p] * times), pd.concat([q] * times), unit="who")
        for times in (1, 3)
    )
    widths = [(e.parts.high - e.parts.low)["behaviour"] for e in (once, thrice)]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


@pytest.mark.parametrize("method", ["surrogate", "naive"])
def test_the_papers_methods_add_no_behaviour(stale, method):
    e = explain("left", *stale[1:], method=method)
    assert behaviour(e).empty and e.parts.value["mix"] == e.shift


def test_a_timeline_values_the_segment_in_each_period():
    p, q = with_outcomes(24_000, moved=0)
    months = pd.date_range("2024-01-01", periods=6, freq="MS")
    table = pd.concat([p, q], ignore_index=True).assign(date=months.repeat(8000))
    history = timeline("left", table)
    onset = history.onsets.iloc[0]
    assert (str(onset["first"]), str(onset["last"])) == ("2024-04", "2024-06")
    e = history.explanation("2024-05")
    assert (e.members(onset.node, q)[1] == in_segment(q)).all() and adds_up(e)
    assert onset.condition in history.plot().to_json()


@pytest.mark.parametrize("is_flag", [False, True])
def test_the_booster_is_about_as_good_as_scikit_learns(is_flag):
    rng, rows = np.random.default_rng(0), 12_000
    bins = rng.integers(20, size=(rows, 4)).astype(np.uint8)
    truth = (
        np.tanh((bins[:, 0] - 10.0) / 5) * (bins[:, 1] > 6)
        + (bins[:, 2] % 3 == 0)
        - (bins[:, 3] == 19)
    )
    truth = 0.5 + truth / 5 if is_flag else truth
    target = 1.0 * (rng.random(rows) < truth) if is_flag else truth + rng.normal(0, 0.5, rows)
    fitted, held_out, others = np.split(np.arange(rows), 3)
    is_labels = np.array([False, False, True, False])
    ours = boosted(
        bins, np.arange(5) * 20, is_labels, target, np.ones(rows), fitted, held_out, is_flag
    )
    twin = HistGradientBoostingRegressor(
        categorical_features=is_labels, early_stopping=True, random_state=0
    )
    theirs = twin.fit(bins[fitted], target[fitted]).predict(bins[others])
    assert np.std(ours[others] - truth[others]) < 1.25 * np.std(theirs - truth[others])


def test_one_code_among_many_is_a_segment_by_itself():
    rng = np.random.default_rng(5)
    agents = [
        np.where(rng.random(20_000) < 0.12, 240, rng.integers(500, size=20_000)) for _ in "pq"
    ]
    p, q = (
        side.assign(agent=own)
        for side, own in zip(with_outcomes(later=chance), agents, strict=True)
    )
    q["left"] = q.left.mask((q.agent == 240) & (rng.random(len(q)) < 0.3), 1)
    assert behaviour(explain("left", p, q)).condition.iloc[0] == "agent is 240"


def test_the_calendar_does_not_take_away_the_rows_counterparts():
    rng = np.random.default_rng(6)

    def dated(side, year):
        day = pd.Series(
            pd.Timestamp(year) + pd.to_timedelta(rng.integers(364, size=len(side)), "D")
        )
        return side.assign(
            day=day, weekday=day.dt.day_of_week, month=day.dt.month, of_month=day.dt.day
        )

    p, q = map(dated, with_outcomes(later=lambda table: chance(table) + 0.05), ("2022", "2023"))
    assert explain("left", p, q).parts.value["behaviour"] == pytest.approx(0.05, abs=0.012)
