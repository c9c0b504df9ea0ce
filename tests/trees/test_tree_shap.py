from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pytest

from shapshift import ShapShiftError
from shapshift.trees.form import LEAF, Forest, checked_tree
from shapshift.trees.routing import Router
from shapshift.trees.tree_shap import BLOCK, TreeShap


def forest_of(trees, features, outputs=1, **options):
    first_output = np.zeros(len(trees), np.int32)
    return Forest(tuple(trees), features, np.zeros(outputs), first_output, **options)


def fast(forest, rows):
    outputs, features = len(forest.base), forest.feature_count
    out = np.empty((len(rows), outputs, features + 1))
    explainer = TreeShap(Router(forest), np.eye(outputs), np.arange(features), features)
    explainer.fill(np.asarray(rows, float).T, out)
    return out


def expectation(tree, rows, known, node=0):
    if tree.left[node] == LEAF:
        return np.tile(tree.value[node], (len(rows), 1))
    left, right, x = tree.left[node], tree.right[node], rows[:, tree.feature[node]]
    if tree.feature[node] in known:
        sets = tree.categories
        passes = np.isin(x, sets[node]) if node in sets else x <= tree.threshold[node]
        share = np.where(np.isnan(x), tree.missing_left[node], passes)[:, None]
    else:
        both = tree.cover[left] + tree.cover[right]
        share = tree.cover[left] / both if both else 0.5
    on_left, on_right = (expectation(tree, rows, known, child) for child in (left, right))
    return share * on_left + (1 - share) * on_right


def brute_force(forest, rows):
    count = forest.feature_count
    worth = {}
    for known in (s for size in range(count + 1) for s in combinations(range(count), size)):
        total = np.zeros((len(rows), len(forest.base)))
        for tree, first in zip(forest.trees, forest.first_output, strict=True):
            total[:, first : first + tree.value.shape[1]] += expectation(tree, rows, known)
        worth[frozenset(known)] = forest.base + total / forest.divisor
    values = [
        sum(
            (worth[known | {feature}] - worth[known]) / (count * comb(count - 1, len(known)))
            for known in worth
            if feature not in known
        )
        for feature in range(count)
    ]
    return np.stack([*values, worth[frozenset()]], axis=2)


def random_tree(rng, splits, features, outputs=1, is_chain=False):
    """Feature 0 is a category. A quarter of the leaves have no cover; others vary widely."""
    size = 2 * splits + 1
    left, leaves = np.full(size, LEAF), [0]
    for child in range(1, size, 2):
        left[
            leaves.pop(-rng.integers(1, 3) if is_chain and child > 1 else rng.integers(len(leaves)))
        ] = child
        leaves += [child, child + 1]
    cover = 10 ** rng.uniform(0, 6, size) * (rng.random(size) > 0.25)
    for node in np.flatnonzero(left != LEAF)[::-1]:
        cover[node] = cover[left[node]] + cover[left[node] + 1]
    feature = rng.integers(features, size=size)
    return checked_tree(
        left=left,
        right=left + 1,
        feature=feature,
        threshold=rng.integers(5, size=size),
        missing_left=rng.random(size) < 0.5,
        value=rng.normal(size=(size, outputs)),
        cover=cover,
        categories={node: rng.choice(5, 2, replace=False) for node in np.flatnonzero(feature == 0)},
        feature_count=features,
    )


def random_rows(rng, count, features):
    return rng.choice([-np.inf, -1, 0, 1, 2, 3, 4, 9, np.inf, np.nan], (count, features))


def stand(weekend_first, sunny_weekday, sunny_weekend):
    """The ice-cream stand of the bonsai guide's chapter 15. The features are sunny and weekend."""
    if weekend_first:
        left, feature = [1, 3, 5, -1, -1, -1, -1], [1, 0, 0, 0, 0, 0, 0]
        value = [0, 0, 0, 0, sunny_weekday, 0, sunny_weekend]
    else:
        left, feature = [1, -1, 3, -1, -1], [0, 0, 1, 0, 0]
        value = [0, 0, 0, sunny_weekday, sunny_weekend]
    tree = checked_tree(
        left=left,
        right=np.add(left, 1),
        feature=feature,
        threshold=[0.5] * len(left),
        missing_left=[False] * len(left),
        value=value,
        cover=[100, 50, 50, 25, 25, 25, 25][: len(left)],
        feature_count=2,
    )
    return forest_of([tree], 2)


DAYS = [[0, 0], [1, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize("weekend_first", [True, False])
@pytest.mark.parametrize(
    ("revenues", "expected", "importance"),
    [
        ((0, 80), [[-10, -10, 20], [10, -30, 20], [-30, 10, 20], [30, 30, 20]], [20, 20]),
        ((10, 90), [[-15, -10, 25], [15, -30, 25], [-35, 10, 25], [35, 30, 25]], [25, 20]),
    ],
    ids=["model A", "model B"],
)
def test_ice_cream_stand(weekend_first, revenues, expected, importance):
    values = fast(stand(weekend_first, *revenues), DAYS)[:, 0]
    np.testing.assert_allclose(values, expected, atol=1e-12)
    np.testing.assert_allclose(np.abs(values[:, :-1]).mean(axis=0), importance)
    np.testing.assert_allclose(values[:, :-1].mean(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize("seed", range(24))
def test_random_trees_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    features, outputs = 1 + seed % 7, 1 + seed % 3
    trees = [random_tree(rng, rng.integers(25), features, outputs) for _ in range(3)]
    forest = forest_of(
        trees, features, outputs, divisor=3, dtype=[np.float32, np.float64][seed % 2]
    )
    rows = random_rows(rng, rng.integers(1, 2 * BLOCK + 20), features)
    np.testing.assert_allclose(fast(forest, rows), brute_force(forest, rows), rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_80_deep_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    forest = forest_of([random_tree(rng, 80, 7, is_chain=True)], 7)
    rows = random_rows(rng, 40, 7)
    np.testing.assert_allclose(fast(forest, rows), brute_force(forest, rows), rtol=0, atol=1e-9)


def test_150_features_that_must_all_hold_share_the_credit_equally():
    count = 150
    left = np.full(2 * count + 1, LEAF)
    left[:-1:2] = np.arange(1, 2 * count, 2)
    nodes = np.arange(len(left))
    tree = checked_tree(
        left=left,
        right=left + 1,
        feature=nodes // 2,
        threshold=nodes * 0,
        missing_left=nodes * 0,
        value=nodes == nodes[-1],
        cover=0.5 ** ((nodes + 1) // 2),
        feature_count=count,
    )
    values = fast(forest_of([tree], count), np.ones((1, count)))
    np.testing.assert_allclose(values[0, 0, :-1], 1 / count, rtol=1e-10)


def test_boosted_classes_each_get_their_own_trees():
    rng = np.random.default_rng(0)
    trees = tuple(random_tree(rng, 6, 3) for _ in range(6))
    forest = Forest(trees, 3, np.array([1.0, 2, 3]), np.arange(6, dtype=np.int32) % 3)
    rows = random_rows(rng, 20, 3)
    np.testing.assert_allclose(fast(forest, rows), brute_force(forest, rows), rtol=0, atol=1e-9)


def test_a_forest_of_single_leaves_is_all_bias():
    tree = random_tree(np.random.default_rng(0), 0, 2)
    assert fast(forest_of([tree], 2), DAYS[:1]).tolist() == [[[0, 0, tree.value[0, 0]]]]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"cover": None}, "does not record"),
        ({"cover": np.array([1.0, -1, 2, 1, 1])}, "negative"),
        ({"value": np.full((5, 1), np.nan)}, "do not add up"),
    ],
)
def test_refusals(change, reason):
    tree = replace(stand(False, 10, 90).trees[0], **change)
    with pytest.raises(ShapShiftError, match=reason):
        fast(forest_of([tree], 2), DAYS)
