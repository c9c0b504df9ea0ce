"""How much each row sways a factor: the delta method, on nodes numbered depth first.

To first order, a row with weight w and score f adds `w * (level + slope * f)` to a factor's
value, where the level and slope depend only on its side and leaf. Rows outside the factor's own
subgroup share them by the branch where they left its path, so all the variances together cost
no more than leaves x depth x quadrature points.
"""

from typing import NamedTuple

import numpy as np

from shapshift.trees.form import LEAF
from shapshift.trees.jit import kernel
from shapshift.trees.shapley import Game, evaluate, quadrature_for
from shapshift.trees.tally import WW, WWF, WWFF, W


class Line(NamedTuple):
    """A game at the quadrature's points between P and Q. Arrays are `(nodes, points)`."""

    game: Game
    totals: np.ndarray  # the rolled-up tally
    end: np.ndarray  # a node's subtree is the nodes from it up to here
    points: np.ndarray
    weights: np.ndarray
    state: np.ndarray
    reach: np.ndarray
    below: np.ndarray

    @staticmethod
    def of(game: Game, totals: np.ndarray) -> "Line":
        points, weights = quadrature_for(game)
        state = game.state[0] + points[:, None] * (game.state[1] - game.state[0])
        reach, below = np.zeros_like(state), np.zeros_like(state)
        for index in range(len(points)):
            evaluate(game, state[index], reach[index], below[index])
        arrays = (array.T.copy() for array in (state, reach, below))
        return Line(game, totals, subtree_ends(game.right), points, weights, *arrays)


@kernel
def subtree_ends(right: np.ndarray) -> np.ndarray:
    end = np.empty(len(right), np.int64)
    for node in range(len(right) - 1, -1, -1):
        end[node] = node + 1 if right[node] == LEAF else end[right[node]]
    return end


def factor_influence(line: Line, factor: int) -> np.ndarray:
    """`(2 sides, nodes, 2)`: the level and slope of a row in each leaf."""
    influence = np.zeros((2, len(line.end), 2))
    for side in range(2):
        _spread(line, factor, side, influence[side], True)
    return influence


@kernel
def factor_variances(line: Line) -> np.ndarray:
    """The variance of each split's value, if rows are independent."""
    variances, scratch = np.zeros(len(line.end)), np.zeros((len(line.end), 2))
    for factor in range(len(line.end)):
        if line.game.left[factor] != LEAF:
            for side in range(2):
                variances[factor] += _spread(line, factor, side, scratch, factor < 0)
    return variances


@kernel
def _spread(line: Line, factor: int, side: int, influence: np.ndarray, to_leaves: bool) -> float:
    """Carry one side's levels and slopes down the tree, and return that side's variance."""
    left, right, state = line.game
    totals = line.totals[side]
    if min(line.totals[0, factor, W], line.totals[1, factor, W]) <= 0:
        return 0.0
    influence[0, 0], variance, node = 0.0, 0.0, 0
    while node < len(left):
        level, slope, weight = influence[node, 0], 0.0, totals[node, W]
        matters = weight > 0 and node < line.end[factor] and factor < line.end[node]
        derivative = _derivative(line, factor, side, node) / weight if matters else 0.0
        if left[node] != LEAF and (matters or to_leaves):
            influence[left[node], 0] = level + derivative * (1 - state[side, node])
            influence[right[node], 0] = level - derivative * state[side, node]
            node += 1
            continue
        level, slope = level - derivative * state[side, node], derivative
        influence[node, 0], influence[node, 1] = level, slope
        variance += level * (level * totals[node, WW] + 2 * slope * totals[node, WWF])
        variance += slope * slope * totals[node, WWFF]
        node = line.end[node]
    return max(variance, 0.0)


@kernel
def _derivative(line: Line, factor: int, side: int, node: int) -> float:
    """Of the factor's value by one side's state at a node above it, below it, or itself."""
    left, right, state = line.game
    change = state[1, factor] - state[0, factor]
    is_lent = line.totals[1 - side, node, W] <= 0
    upper, lower = min(node, factor), max(node, factor)
    goes_left = lower < right[upper]
    total = 0.0
    for index in range(len(line.points)):
        effect = line.weights[index] * line.reach[lower, index]
        if left[lower] != LEAF:
            effect *= line.below[left[lower], index] - line.below[right[lower], index]
        if node == factor:
            total += effect if side else -effect
        else:
            # A share's derivative is the lower node's effect without the branch between them.
            branch = line.state[upper, index] if goes_left else line.state[upper, index] - 1
            part = 1.0 if is_lent else (line.points[index] if side else 1 - line.points[index])
            total += change * part * effect / branch if branch else 0.0
    return total
