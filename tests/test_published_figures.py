"""Figures printed in the ShapShift paper, each to the digits that it gives."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

import shapshift
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.conditions import Threshold
from shapshift.tables.examples import CANCER, HOUSING
from shapshift.tables.rules import split_table
from shapshift.trees.shapley import Game, shapley_values


def trained(example, model):
    table = example.load()
    model.fit(table[list(example.features)], table[example.target])
    p, q, _ = split_table(table, example.rule)
    return model, p, q


@pytest.fixture(scope="module")
def forest():
    return trained(CANCER, RandomForestClassifier(100, max_leaf_nodes=8, random_state=0))


@pytest.fixture(scope="module")
def cancer(forest):
    return shapshift.explain(*forest, method="ensemble", output="label")


@pytest.fixture(scope="module")
def housing():
    model = DecisionTreeRegressor(max_leaf_nodes=12, random_state=0)
    return shapshift.explain(*trained(HOUSING, model), method="tree")


def test_the_malignancy_rate_falls_as_fewer_nucleoli_are_seen(cancer):
    top = cancer.factors.iloc[0]
    assert round(cancer.shift, 3) == -0.253
    assert (top.node, top.condition) == (0, "normal_nucleoli ≤ 2")
    assert top.q > top.p
    assert top.value / cancer.shift > 0.75


def test_the_best_and_worst_trees_of_the_forest(cancer):
    percents = cancer.trees.set_index("tree").percent_unexplained
    assert round(cancer.percent_unexplained, 1) == 0.4
    assert cancer.member == percents.idxmin()
    assert (percents.idxmax(), round(percents.max(), 1)) == (17, 31.2)


def test_the_mean_over_the_trees_that_the_paper_can_explain(forest, cancer):
    """It skips a tree with a split that one side never reaches (A.6); ShapShift does not."""
    model, p, q = forest

    def reaches_every_split(member, side):
        visits = member.decision_path(side[list(CANCER.features)].to_numpy()).toarray()
        return visits[:, member.tree_.children_left >= 0].any(0).all()

    is_defined = [all(reaches_every_split(m, side) for side in (p, q)) for m in model.estimators_]
    percents = cancer.trees.percent_unexplained
    assert is_defined.count(False) == 6
    assert round(percents[is_defined].mean(), 1) == 11.5
    assert round(percents.mean(), 1) == 11.6


def test_house_prices_rise_with_rooms_and_bedrooms(housing):
    factors = housing.factors
    assert round(housing.shift, -2) == 60_400
    assert housing.percent_unexplained < 1e-9
    assert set(factors.feature[:2]) == {"rooms", "bedrooms"}
    assert factors.value[:2].sum() > housing.shift / 2


def test_the_third_factor_is_the_share_in_the_south(housing):
    third = housing.factors.iloc[2]
    assert third.feature == "latitude"
    assert third.q > third.p


def test_a_leaf_weighs_about_the_mean_of_its_two_shares():
    """A.7. If every leaf's mean rises by 1, a leaf's value is its weight over all coalitions."""

    def full(depth):
        return [Threshold("x", 0), *full(depth - 1), *full(depth - 1)] if depth else [None]

    tree, rng = SubgroupTree.of(full(3), {"x": "number"}), np.random.default_rng(0)
    shares = rng.random((5000, 2, 15))
    reach = np.ones_like(shares)
    for node in np.flatnonzero(~tree.is_leaf):
        reach[..., tree.left[node]] = reach[..., node] * shares[..., node]
        reach[..., tree.right[node]] = reach[..., node] * (1 - shares[..., node])
    states = np.where(tree.is_leaf, [[0.0], [1.0]], shares)
    weights = np.array([shapley_values(Game(tree.left, tree.right, state)) for state in states])
    errors = (weights - reach.mean(1))[:, tree.is_leaf]

    assert errors.mean() == pytest.approx(0, abs=1e-12)
    assert round(errors.std(), 3) == 0.026
    # The paper's draws are not ours, which leaves this much room.
    assert (np.abs(errors) < 0.05).mean() == pytest.approx(0.934, abs=0.005)
    assert (np.abs(errors) < 0.1).mean() == pytest.approx(0.994, abs=0.002)
