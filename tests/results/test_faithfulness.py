"""Faithfulness from the figures, against the paper's Appendix C applied to the rows."""

import numpy as np
import pandas as pd
import pytest

import shapshift
from shapshift.results.faithfulness import faithfulness
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.conditions import Threshold

COLUMNS = list("abcd")


def sides(seed, sign=1, rows=500):
    rng = np.random.default_rng(seed)
    tables = []
    for centre in (np.zeros(4), rng.normal(0, 0.4, 4)):
        table = pd.DataFrame(rng.normal(centre, size=(rows, 4)), columns=COLUMNS)
        table["score"] = sign * (10 + table.a + table.b * table.c + (table.d > 0))
        tables.append(table.assign(weight=rng.exponential(size=rows)))
    return tables


def measured(p, q, *conditions):
    tree = SubgroupTree.of(conditions, dict.fromkeys(COLUMNS, "number"))
    return shapshift.explain("score", p, q, tree=tree, weights="weight")


def reweighted_mean(e, nodes, origin, goal):
    """The mean of `origin` with each of these factors' shares set to that in `goal`."""

    def share(node, table):
        given, meets = e.members(node, table)
        return table.weight[meets].sum() / table.weight[given].sum()

    ratio = np.ones(len(origin))
    for node in nodes:
        given, meets = e.members(node, origin)
        old, new = share(node, origin), share(node, goal)
        ratio[meets] *= new / old
        ratio[given & ~meets] *= (1 - new) / (1 - old)
    return np.average(origin.score * ratio, weights=origin.weight)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_reweighting_the_rows(seed, sign, backward):
    p, q = sides(seed, sign)
    e = shapshift.explain("score", p, q, method="surrogate", weights="weight", features=COLUMNS)
    origin, goal = (q, p) if backward else (p, q)
    start, end = (np.average(side.score, weights=side.weight) for side in (origin, goal))
    alone = np.array([reweighted_mean(e, [node], origin, goal) for node in e.factors.node])
    helpful_first = list(e.factors.sort_values("value", ascending=e.shift < 0).node)
    curves = [
        [(reweighted_mean(e, order[:n], origin, goal) - start) / (end - start) for n in range(1, 8)]
        for order in (helpful_first, helpful_first[::-1])
    ]
    correlation = np.corrcoef(e.factors.value, alone)[0, 1]

    fast = faithfulness(e, backward)

    assert list(fast.steps) == list(range(1, 8))
    assert fast.effects == pytest.approx(alone - start)
    assert fast.correlation == pytest.approx(-correlation if backward else correlation)
    assert fast.activation == pytest.approx(curves[0])
    assert fast.inverse == pytest.approx(curves[1])
    assert (fast.auac, fast.auiac) == pytest.approx(np.mean(curves, axis=1))


@pytest.mark.parametrize("backward", [False, True])
def test_a_subgroup_new_in_q_takes_its_mean_from_q(backward):
    p, q = sides(0)
    p, q = p[p.a <= 1], q.assign(score=np.where(q.a <= 1, 2.0, np.where(q.b <= 0, 5.0, 9.0)))
    e = measured(p.assign(score=2.0), q, Threshold("a", 1), None, Threshold("b", 0), None, None)
    found = faithfulness(e, backward)
    assert found.effects == pytest.approx([-e.shift if backward else e.shift, 0])
    assert found.activation == pytest.approx([1, 1])
    assert found.inverse == pytest.approx([0, 1])


def test_one_leaf_has_no_measures():
    found = faithfulness(measured(*sides(0), None))
    assert len(found.effects) == len(found.steps) == 0
    assert np.isnan([found.correlation, found.auac, found.auiac]).all()


def test_two_factors_have_curves_but_no_correlation():
    e = measured(*sides(0), Threshold("a", 0), None, Threshold("d", 0), None, None)
    found = faithfulness(e)
    assert np.isnan(found.correlation)
    assert found.auac > found.auiac


@pytest.mark.parametrize("change", ["row order", "constant score"])
def test_rounding_is_not_read_as_a_correlation(change):
    p, q = sides(0)
    if change == "row order":
        q = p.sample(frac=1, random_state=0)
    else:
        p, q = p.assign(score=0.1), q.assign(score=0.1)
    a, b, c, d = (Threshold(column, 0) for column in COLUMNS)
    found = faithfulness(measured(p, q, a, b, None, None, c, None, d, None, None))
    assert np.isnan([found.correlation, found.auac, found.auiac]).all()


def test_a_large_tree_has_fewer_steps_with_the_same_ends():
    p, q = sides(1, rows=5000)
    limits = np.quantile(p.a, np.linspace(0.1, 0.9, 120))
    e = measured(p, q, *(part for limit in limits for part in (Threshold("a", limit), None)), None)
    found = faithfulness(e)
    whole = (reweighted_mean(e, e.factors.node, p, q) - e.mean_p) / e.shift
    assert (len(found.steps), found.steps[0], found.steps[-1]) == (100, 1, 120)
    assert (found.activation[-1], found.inverse[-1]) == pytest.approx((whole, whole))
