import numpy as np
import pytest

from shapshift.trees.influence import Line, factor_influence, factor_variances
from shapshift.trees.kernel_shap import estimated_values
from shapshift.trees.shapley import Game, shapley_values
from shapshift.trees.tally import add_member_rows, rolled_up, tally_rows
from tests.twins import enumerated_values, mean_prediction, random_shape


def random_game(seed, leaves):
    rng = np.random.default_rng(seed)
    left, right = random_shape(rng, leaves)
    state = np.where(left < 0, rng.normal(size=(2, len(left))), rng.random((2, len(left))))
    return Game(left, right, state)


@pytest.mark.parametrize("seed", range(24))
def test_values_equal_the_enumeration(seed):
    game = random_game(seed, 1 + seed % 8)
    splits, leaves = np.flatnonzero(game.left >= 0), np.flatnonzero(game.left < 0)
    players = [[node] for node in splits] + [leaves]

    values = shapley_values(game)

    expected = enumerated_values(game.left, game.right, *game.state, players)
    np.testing.assert_allclose([*values[splits], values[leaves].sum()], expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_leaf_values_equal_the_game_with_a_player_for_each_leaf(seed):
    game = random_game(seed, 1 + seed % 4)
    players = [[node] for node in range(len(game.left))]
    expected = enumerated_values(game.left, game.right, *game.state, players)
    np.testing.assert_allclose(shapley_values(game), expected, atol=1e-12)


@pytest.mark.parametrize("leaves", [2, 30, 400, 3000])
def test_values_add_up_and_a_share_that_stays_gets_nothing(leaves):
    game = random_game(leaves, leaves)
    game.state[1, ::3] = game.state[0, ::3]

    values = shapley_values(game)

    p, q = (mean_prediction(game.left, game.right, state) for state in game.state)
    assert values.sum() == pytest.approx(q - p, abs=1e-12)
    assert not values[::3].any()


def test_kernel_shap_is_within_one_percent_at_200_leaves():
    game = random_game(0, 200)
    game.state[1] = game.state[0] + 0.2 * (game.state[1] - game.state[0])
    exact = shapley_values(game)
    assert np.abs(estimated_values(game, 0) - exact).max() < 0.01 * np.abs(exact).max()


@pytest.mark.parametrize("seed", range(6))
def test_variances_equal_nudging_each_row(seed):
    rng = np.random.default_rng(seed)
    left, right = random_shape(rng, 2 + seed)
    cells = rng.choice(np.flatnonzero(left < 0), (2, 60))
    scores, weights = rng.normal(size=(2, 60)) + cells, rng.uniform(0.5, 2, (2, 60))

    def totals(weights):
        sums = [
            tally_rows(c, len(left), s, w) for c, s, w in zip(cells, scores, weights, strict=True)
        ]
        return rolled_up(left, right, np.stack(sums))

    def values(weights):
        return shapley_values(Game.of(left, right, totals(weights)))

    sways = np.empty((2, 60, len(left)))
    for row in np.ndindex(2, 60):
        nudged = weights.copy()
        nudged[row] *= 1 + 1e-7
        sways[row] = (values(nudged) - values(weights)) / 1e-7
    line = Line.of(Game.of(left, right, totals(weights)), totals(weights))

    expected = (sways**2).sum((0, 1))[left >= 0]
    np.testing.assert_allclose(factor_variances(line)[left >= 0], expected, rtol=1e-4, atol=1e-12)
    level, slope = np.moveaxis(factor_influence(line, 0)[[[0], [1]], cells], -1, 0)
    np.testing.assert_allclose(weights * (level + slope * scores), sways[..., 0], atol=1e-5)


@pytest.mark.parametrize("nodes", [[15, 3, 16, 1, 9], [15, 17, 40, 5, 200, 7]])
def test_member_tallies_equal_a_count_for_each_tree(nodes):
    rng = np.random.default_rng(0)
    leaves = np.array([rng.integers(count, size=5000) for count in nodes], np.uint8)
    scores, weights, sums = rng.normal(size=5000), rng.random(5000), np.zeros((sum(nodes), 2))

    add_member_rows(np.cumsum([0, *nodes]), leaves, scores, weights, sums)

    for lane, addend in enumerate((weights, weights * scores)):
        counted = [
            np.bincount(own, addend, count) for own, count in zip(leaves, nodes, strict=True)
        ]
        np.testing.assert_allclose(sums[:, lane], np.concatenate(counted), atol=1e-9)
