"""Exact Shapley values of a tree's conditional shares and leaf means.

The game is multilinear in its players, so each value is an integral along the straight line from
P to Q (Owen, 1972). The integrand is a polynomial of degree at most the depth, which
Gauss-Legendre quadrature integrates exactly.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from shapshift.trees.form import LEAF, node_depths
from shapshift.trees.jit import kernel
from shapshift.trees.tally import WF, W


class Game(NamedTuple):
    """A tree and its players' states. Row 0 of `state` is P and row 1 is Q."""

    left: np.ndarray
    right: np.ndarray
    state: np.ndarray  # (2, nodes): at a split the share that goes left, at a leaf the mean

    @staticmethod
    def of(left: np.ndarray, right: np.ndarray, totals: np.ndarray) -> "Game":
        """From a rolled-up tally of the two sides."""
        return Game(left, right, _states(left, totals))


@cache
def quadrature(depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Points in (0, 1) and weights that integrate polynomials of this degree exactly."""
    points, weights = np.polynomial.legendre.leggauss(depth // 2 + 1)
    return (points + 1) / 2, weights / 2


def quadrature_for(game: Game) -> tuple[np.ndarray, np.ndarray]:
    return quadrature(int(node_depths(game.left, game.right).max()))


def shapley_values(game: Game) -> np.ndarray:
    """A value per node: a split's is its factor's, and a leaf's is its unexplained part."""
    return _integrate(game, *quadrature_for(game))


@kernel
def _states(left: np.ndarray, totals: np.ndarray) -> np.ndarray:
    state = np.zeros((2, len(left)))
    for node in range(len(left)):
        for side in range(2):
            # A subgroup that is empty on one side borrows the other's state: a null player.
            source = side if totals[side, node, W] > 0 else 1 - side
            if totals[source, node, W] > 0:
                is_leaf = left[node] == LEAF
                part = totals[source, node, WF] if is_leaf else totals[source, left[node], W]
                state[side, node] = part / totals[source, node, W]
    return state


@kernel
def evaluate(game: Game, state: np.ndarray, reach: np.ndarray, below: np.ndarray) -> None:
    """Fill in each node's probability and the mean below it, for one state of all the players."""
    left, right = game.left, game.right
    reach[0] = 1.0
    for node in range(len(left)):
        if left[node] != LEAF:
            reach[left[node]] = reach[node] * state[node]
            reach[right[node]] = reach[node] * (1 - state[node])
    for node in range(len(left) - 1, -1, -1):
        below[node] = state[node]
        if left[node] != LEAF:
            below[node] = state[node] * below[left[node]] + (1 - state[node]) * below[right[node]]


@kernel
def _integrate(game: Game, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    count = len(game.left)
    values, state, reach, below = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    for index in range(len(points)):
        for node in range(count):
            p, q = game.state[0, node], game.state[1, node]
            state[node] = p + points[index] * (q - p)
        evaluate(game, state, reach, below)
        for node in range(count):
            change, left = game.state[1, node] - game.state[0, node], game.left[node]
            gap = 1.0 if left == LEAF else below[left] - below[game.right[node]]
            values[node] += weights[index] * change * reach[node] * gap
    return values


@kernel
def coalition_means(game: Game, from_q: np.ndarray) -> np.ndarray:
    """The mean prediction for each row of `from_q`, which marks the nodes in their Q state."""
    count = len(game.left)
    means, state = np.empty(len(from_q)), np.zeros(count)
    reach, below = np.zeros(count), np.zeros(count)
    for index in range(len(from_q)):
        for node in range(count):
            state[node] = game.state[1 if from_q[index, node] else 0, node]
        evaluate(game, state, reach, below)
        means[index] = below[0]
    return means
