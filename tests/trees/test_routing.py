import numpy as np
import pytest

from shapshift.trees.form import LEAF, Forest, checked_tree
from shapshift.trees.ranks import MISSING_RANK, rank_values
from shapshift.trees.routing import Router
from tests.twins import random_shape

FEATURES = 4  # The last holds category codes.


def random_tree(rng, leaves, limits, codes):
    left, right = random_shape(rng, leaves)
    feature = rng.integers(FEATURES, size=len(left))
    sets = np.flatnonzero(
        (feature == FEATURES - 1) & (left != LEAF) & (rng.random(len(left)) < 0.9)
    )
    return checked_tree(
        left=left,
        right=right,
        feature=feature,
        threshold=rng.choice(limits, len(left)),
        missing_left=rng.random(len(left)) < 0.5,
        value=rng.normal(size=len(left)),
        cover=rng.random(len(left)) if rng.random() < 0.5 else None,
        categories={node: np.flatnonzero(rng.random(codes) < rng.random()) for node in sets},
        feature_count=FEATURES,
    )


def leaf_by_hand(tree, row):
    node = 0
    while tree.left[node] != LEAF:
        x = float(row[tree.feature[node]])
        if np.isnan(x):
            goes_left = tree.missing_left[node]
        elif node in tree.categories:
            goes_left = np.floor(x) in tree.categories[node]
        else:
            goes_left = x <= tree.threshold[node]
        node = tree.left[node] if goes_left else tree.right[node]
    return node


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sizes", [[1], [2, 1, 9], [128] * 20, [129, 3], [256, 257], [1500, 1, 40]])
def test_rows_end_where_walking_by_hand_ends(sizes, dtype):
    rng = np.random.default_rng(sizes)
    limits = np.concatenate([rng.normal(size=2000), rng.lognormal(0, 9, 50), [0, np.inf, -np.inf]])
    codes = int(rng.choice([3, 8, 70]))
    trees = tuple(random_tree(rng, leaves, limits, codes) for leaves in sizes)
    matrix = rng.choice(limits, (FEATURES, 300)).astype(dtype)
    matrix[-1] = rng.choice([*range(-1, codes + 2), 1.5, np.inf], 300)
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    router = Router(Forest(trees, FEATURES, np.ones(1), np.zeros(len(trees), int), 2, dtype))

    leaves = router.leaves(matrix)

    expected = [[leaf_by_hand(tree, row) for row in matrix.T] for tree in trees]
    assert leaves.tolist() == expected
    total = sum(tree.value[own] for tree, own in zip(trees, expected, strict=True))
    np.testing.assert_allclose(router.raw(leaves), 1 + total / 2, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_ranks_equal_a_sorted_search(seed):
    rng = np.random.default_rng(seed)
    odd = [0, np.inf, -np.inf, 1e308, -1e308, 5e-324]
    pool = np.concatenate([rng.normal(size=20), rng.lognormal(0, 30, 20), odd])
    limits = np.unique(rng.choice(pool, seed))
    values, ranks = np.append(pool, np.nan), np.empty(len(pool) + 1, np.int32)

    rank_values(values, limits, ranks)

    assert ranks.tolist() == [*limits.searchsorted(pool), MISSING_RANK]
