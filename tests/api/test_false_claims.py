"""Inputs that could lead to a claim that is not true."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from shapshift import ShapShiftError, explain, read_groups
from tests.behaviour.customers import chance, customers

P, Q = (side.assign(score=chance(side)) for side in (customers(3000, 0), customers(3000, 1, 1)))
COLUMNS = ["age", "plan", "app"]


@pytest.mark.parametrize(
    "draw", [lambda rng, n: 1.0 * (rng.random(n) < 0.01), lambda rng, n: rng.lognormal(0, 1.5, n)]
)
def test_a_small_group_of_a_skewed_output_seldom_seems_to_have_moved(draw):
    rng = np.random.default_rng(0)
    stump = explain("score", P, Q, method="naive", max_leaves=1).tree

    def p_value():
        p, q = (pd.DataFrame({"y": draw(rng, rows)}) for rows in (20_000, 100))
        return explain("y", p, q, tree=stump).p_value

    assert np.mean([p_value() < 0.05 for _ in range(150)]) <= 0.05


def test_rows_with_no_date_are_in_neither_group_and_are_counted(tmp_path):
    dates = pd.Series(pd.date_range("2024-01-01", periods=300))
    P[:300].assign(date=dates.mask(dates.index % 10 == 0)).to_csv(tmp_path / "t.csv", index=False)
    p, q, _ = read_groups(tmp_path / "t.csv", p_rule="date < 2024-07-01")
    assert len(p) + len(q) == 270 and q.date.notna().all()
    assert p.attrs["notes"][-1] == "In neither group, for having no 'date': 30 rows."
    assert len(read_groups(tmp_path / "t.csv", p_rule="date is not missing").q) == 30


def test_a_pin_that_restates_the_groups_is_refused():
    p, q, _ = read_groups("example:loans")
    with pytest.raises(ShapShiftError, match="only restates them"):
        explain("model_score", p, q, first_split="application_date < 2024-06-01")


def test_a_saved_subgroup_that_one_side_lacks_has_no_share_there():
    p, q, _ = read_groups("example:loans")
    tree = explain("model_score", p, q).tree
    e = explain("model_score", p, q[q.employment != "self-employed"], tree=tree)
    assert e.factors.p[0] == pytest.approx(0.2, abs=0.02) and np.isnan(e.factors.q[0])
    assert "nan" not in e.to_html().partition("<script")[0].split() and e.to_excel()


def test_changing_a_table_afterwards_changes_nothing():
    p = P.copy()
    e = explain("score", p, Q, features=COLUMNS)
    p.loc[:, "age"] = 0.0
    del p["plan"]
    assert e.to_json() == explain("score", P, Q, features=COLUMNS).to_json()


@pytest.mark.parametrize(
    ("options", "reason"), [({"member": 99}, "no tree 99"), ({"classes": 1}, "scores, not classes")]
)
def test_options_that_a_column_of_scores_cannot_have_are_refused(options, reason):
    with pytest.raises(ShapShiftError, match=reason):
        explain("score", P, Q, **options)


def test_sql_knows_the_last_day_of_9999():
    def contracts(side, open_ended):
        is_open = np.arange(len(side)) < open_ended * len(side)
        ends = np.where(is_open, "9999-12-31", "2025-06-30").astype("datetime64[us]")
        return pd.DataFrame({"ends": ends, "score": 1.0 * is_open})

    p, q = contracts(P, 0.2), contracts(Q, 0.6)
    for split in (None, "ends < 9999-12-31"):
        e = explain("score", p, q, first_split=split)
        count = duckdb.sql(f"select count(*) from q where {e.sql(0)[1]}").fetchall()[0][0]
        assert count == e.members(0, q)[1].sum() < len(q)
