"""Factors that overlap or are whole columns: what is found, and its values against slow twins."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from shapshift import Names, explain
from shapshift.subgroups.factor_set import Bands, Definition, FactorSet
from shapshift.subgroups.search.sweep import Sweep
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.conditions import Membership, Threshold
from shapshift.trees.overlap import pair_sums
from tests.twins import overlap_values_by_hand

KINDS = {"x": "number", "y": "number", "z": "number", "shop": "category"}
X_LOW, Y_LOW, IN_A = Threshold("x", 0.0), Threshold("y", 0.0), Membership("shop", ("a",))


def correlated(rows, seed, moved=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(moved, 1, rows)
    y = 0.6 * x + rng.normal(-moved, 0.8, rows)
    shop = np.array([*"abcdefg"])[
        np.clip(np.rint(3 + y + rng.normal(moved, 1, rows)), 0, 6).astype(int)
    ]
    table = pd.DataFrame({"x": x, "y": y, "z": rng.normal(size=rows), "shop": shop})
    score = np.tanh(x) + 0.7 * y + 0.5 * (shop == "c") + 0.3 * x * y + rng.normal(0, 0.3, rows)
    return table.assign(
        z=table.z.mask(rng.random(rows) < 0.1), score=score, w=rng.uniform(1, 3, rows)
    )


def factor_set(*definitions):
    return FactorSet(definitions, SubgroupTree.of([X_LOW, None, None], KINDS), KINDS)


def column(name, edges, turn=1):
    return Definition((), Threshold(name, 0.0), Bands(name, tuple(edges)), turn)


SHOP = Definition((), IN_A, Bands("shop", labels=tuple("abcdef")))
MANY = np.linspace(-2, 2, 9).tolist()
FEW_BANDS = [column("x", [-1, 0, 1]), Definition((X_LOW,), Y_LOW), column("z", [0], 2)]
MANY_BANDS = [column("x", MANY), column("y", MANY), SHOP, Definition((X_LOW,), Y_LOW)]
MANY_FACTORS = [*MANY_BANDS, column("z", [0]), Definition((Y_LOW,), IN_A), Definition((), X_LOW)]


@pytest.mark.parametrize(
    ("definitions", "tolerance"),
    [(FEW_BANDS, 1e-9), (MANY_BANDS[:1], 1e-9), (MANY_BANDS, 0.002), (MANY_FACTORS, 0.03)],
    ids=["few bands", "one column", "many bands", "sampled orders"],
)
def test_values_equal_those_of_every_order_on_the_rows(definitions, tolerance):
    p, q, tree = correlated(3000, 0), correlated(2000, 1, 0.4), factor_set(*definitions)
    e = explain("score", p, q, tree=tree, weights="w")
    expected = overlap_values_by_hand(e, p, q)
    found = e.factors.sort_values("node").value
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).sum())
    assert found.sum() == pytest.approx(expected.sum(), abs=1e-6)
    assert found.sum() + e.unexplained == pytest.approx(e.shift, abs=1e-12)
    assert e.leaves.value.sum() == pytest.approx(e.unexplained, abs=1e-12)


def test_intervals_match_the_spread_between_samples():
    tree = factor_set(*MANY_BANDS)
    found = [
        explain(
            "score", correlated(1500, s), correlated(1000, 900 + s, 0.4), tree=tree, weights="w"
        )
        for s in range(150)
    ]
    factors = pd.concat(e.factors for e in found).assign(error=lambda t: (t.high - t.value) / 1.96)
    by_node = factors.groupby("node")
    np.testing.assert_allclose(by_node.error.mean() / by_node.value.std(), 1, atol=0.15)


def test_shares_members_and_sql_agree_for_every_kind_of_node():
    p, q = correlated(8000, 0), correlated(8000, 1, 0.4)
    e = explain("score", p, q, exclude="w")
    assert set(e.factors.kind) >= {"column"}
    for factor in e.factors.itertuples():
        given, meeting = e.members(factor.node, q)
        assert meeting.sum() / given.sum() == pytest.approx(factor.q)
        assert factor.q >= factor.p
    for node in range(len(e.tree.conditions)):
        counts = [len(duckdb.from_df(q).filter(where)) for where in e.sql(node)]
        assert counts == [rows.sum() for rows in e.members(node, q)]
        assert counts[0] == e.figures.rows[1, node]
    assert e.leaves.q.sum() == pytest.approx(1)


def flags(seed, shares, rows=20_000):
    values = np.random.default_rng(seed).random((rows, len(shares))) < shares
    return pd.DataFrame(values * 1, columns=[*"abcd"][: len(shares)])


@pytest.mark.parametrize("seed", range(3))
def test_forces_that_cancel_are_named_and_a_rise_for_everyone_is_not_theirs(seed):
    p, q = flags(seed, [0.3, 0.3]), flags(100 + seed, [0.5, 0.5])
    p, q = (s.assign(y=0.4 + 0.25 * s.a - 0.25 * s.b + lift) for s, lift in ((p, 0), (q, 0.05)))
    e = explain("y", p, q)
    values = e.factors.fillna("everyone").set_index("feature").value
    assert values.to_dict() == pytest.approx({"a": 0.05, "b": -0.05, "everyone": 0.05}, abs=0.004)
    assert e.factors.clear.all() and "cancel" in e.summary()
    # With no factor for it, the rise is unexplained, and the verdict says so.
    e = explain(lambda side: side.y, p, q, features=["a", "b"])
    assert e.unexplained == pytest.approx(0.05) and "Much is unexplained" in e.summary()
    assert e.verdict.headline == "Sound, but only part of the story"


def test_a_shift_near_zero_says_that_it_hides_large_forces():
    sides = flags(0, [0.3, 0.3]), flags(1, [0.5, 0.5])
    e = explain("y", *(side.assign(y=side.a - side.b) for side in sides))
    assert "within noise. That hides large forces that cancel" in e.summary()
    assert e.verdict.level == "good"


def test_two_causes_that_overlap_are_both_named():
    p, q = flags(0, [0.5] * 4), flags(1, [0.5] * 4)
    rng = np.random.default_rng(2)
    q["b"] = np.where(q.a == 1, rng.random(len(q)) < 0.75, q.b)
    q["d"] = np.where(q.c == 0, rng.random(len(q)) < 0.2, q.d)
    e = explain("y", *(side.assign(y=side.b + side.d + side.a / 2) for side in (p, q)))
    found = e.factors[e.factors.clear]
    assert found[["given", "condition"]].to_numpy().tolist() == [
        ["c is 0", "d is 0"],
        ["a is 1", "b is 1"],
    ]
    assert found.value.tolist() == pytest.approx([-0.15, 0.125], abs=0.01)


def test_a_column_that_only_follows_another_gets_no_credit():
    def side(seed, mean):
        rng = np.random.default_rng(seed)
        cause = rng.normal(mean, 1, 20_000)
        follower = cause + rng.normal(size=20_000)
        return pd.DataFrame({"cause": cause, "follower": follower, "y": follower})

    e = explain("y", side(0, 0), side(1, 0.3))
    assert (e.factors.feature[0], e.factors.kind[0]) == ("cause", "column")
    assert e.factors.value[0] == pytest.approx(e.shift, rel=0.1)


def test_a_price_that_rose_for_everyone_and_does_not_matter_is_no_force():
    def side(seed, rise):
        rng = np.random.default_rng(seed)
        room = rng.integers(4, size=20_000)
        return pd.DataFrame({"room": room, "price": room + rng.normal(rise, 1, 20_000), "y": room})

    # Named, since a column that equals the output would be set aside as restating it.
    e = explain("y", side(0, 0), side(1, 0.8), features=["room", "price"])
    assert not e.factors.clear.any()


def test_a_reading_that_fits_as_well_is_mentioned():
    def side(seed, chances):
        cell = np.random.default_rng(seed).choice(4, 20_000, p=chances)
        return pd.DataFrame({"a": cell // 2, "b": cell % 2}).assign(
            y=lambda t: t.a * t.b + t.a + t.b
        )

    # One corner grew, so each column's share moved within the other, and equally far.
    e = explain("y", side(0, [0.25] * 4), side(1, [0.18, 0.18, 0.18, 0.46]))
    assert e.readings and "can be read the other way round" in e.summary()


def test_columns_that_say_nearly_the_same_are_mentioned():
    p, q = (
        s.assign(x2=2 * s.x + np.sin(s.index) / 50)
        for s in (correlated(8000, 0), correlated(8000, 1, 0.4))
    )
    text = explain("score", p, q, features=["x", "x2"]).summary()
    assert "x2 says nearly the same as x" in text or "x says nearly the same as x2" in text


def test_a_pinned_column_has_the_first_claim():
    p, q = correlated(8000, 0), correlated(8000, 1, 0.4)
    e = explain("score", p, q, first_split="shop", exclude="w")
    alone = explain("score", p, q, first_split="shop", max_leaves=2)
    assert alone.factors.feature.tolist() == ["shop"] and len(e.factors) > 2
    assert e.factor(0).value == pytest.approx(alone.factor(0).value, rel=1e-3)


def test_groups_that_are_not_periods_are_higher_or_lower():
    p, q = flags(0, [0.3]).assign(sex="male"), flags(1, [0.5]).assign(sex="female")
    text = explain(lambda t: t.a, p, q, split_on="sex", names=Names("men", "women")).summary()
    assert "is higher, at 0.5" in text and "in women, against 29% in men" in text
    assert "rose" not in text


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_on_show_add_up(seed):
    e = explain("score", correlated(3000, seed), correlated(3000, 50 + seed, 0.4), exclude="w")

    def written(text):
        return float(text.replace("−", "-"))

    parts = [*(factor.shown for factor in e.records), e.shown_unexplained]
    shown = sum(written(e.scale.change(part)) for part in parts)
    assert shown == pytest.approx(
        written(e.scale.level(e.mean_q)) - written(e.scale.level(e.mean_p))
    )
    assert parts[:-1] == pytest.approx(e.factors.value.tolist(), abs=1.5 * 10**-e.scale.decimals)


def test_pair_sums_equal_a_product_of_indicators():
    rng = np.random.default_rng(0)
    codes, weights = rng.integers([3, 5, 2], size=(5000, 3)).astype(np.uint8), rng.random(5000)
    cells = np.hstack([np.eye(size)[codes[:, at]] for at, size in enumerate((3, 5, 2))])
    found = pair_sums(codes, np.array([0, 3, 8, 10]), weights)
    np.testing.assert_allclose(found, cells.T @ (cells * weights[:, None]))


def test_the_sweep_equals_least_squares_however_blocks_came_and_went():
    data = np.random.default_rng(0).normal(size=(200, 9)) @ np.triu(np.ones((9, 9)))
    products, blocks = data.T @ data, [[2, 3, 4], [5], [6, 7], [8]]

    def explained(chosen):
        own = data[:, [at for block in chosen for at in blocks[block]]]
        fitted = own @ np.linalg.lstsq(own, data[:, :2])[0]
        return (fitted.T @ fitted)[[0, 0, 1], [0, 1, 1]]

    sweep = Sweep.of(products[:8, :8], np.array([2, 5, 6, 8])).toggled(0).toggled(1).toggled(2)
    sweep = sweep.toggled(1).extended(products[8]).toggled(3)
    expected = [explained({0, 2, 3} | {at}) - explained({0, 2, 3} - {at}) for at in range(4)]
    np.testing.assert_allclose(sweep.gains(), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_columns_that_each_moved_far_make_no_share_between_them(seed):
    rng, is_late = np.random.default_rng(seed), np.arange(80_000) >= 40_000
    moves = {"notice": 0.8, "price": -0.6, "nights": 0.15, "guests": 0.15, "visits": 0.15}
    table = pd.DataFrame({name: rng.normal(by * is_late).round(2) for name, by in moves.items()})
    table["score"] = table @ [1, 1, 0.3, 0.3, 0.3]
    factors = explain("score", table[~is_late], table[is_late]).factors
    assert set(factors.kind) == {"column"}
    assert factors.value[:2].tolist() == pytest.approx([0.8, -0.6], abs=0.03)
