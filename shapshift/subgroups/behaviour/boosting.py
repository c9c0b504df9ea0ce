"""Small boosted trees on binned rows, fitted on one fold and stopped by the other.

A library's booster would bin the rows again for each of the four fits that one comparison needs,
and its sums would depend on the order of the rows.
"""

import numpy as np

from shapshift.trees.jit import add_lanes, kernel

_DEPTH = 5
_RATE = 0.35
_MOST_ROUNDS = 40
_PATIENCE = 3  # rounds without a gain on the rows held out
_SHRINKAGE = 20.0  # rows' worth of weight that pulls a leaf, or a label, towards no change
_LEAST_ROWS = 5.0
_GRID = 2.0**-24  # Sums of multiples of this are the same in any order.


def boosted(
    bins: np.ndarray,
    start: np.ndarray,
    is_labels: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    fitted: np.ndarray,
    held_out: np.ndarray,
    is_flag: bool,
) -> np.ndarray:
    """The expected target for every row of `bins`, learnt from the rows numbered in `fitted`.

    A column's bins begin at its `start`, and its last holds missing values. Weights average 1, and
    a target that is not a flag has a spread of 1.
    """
    own_bins, own_target, own_weights = bins[fitted], target[fitted], weights[fitted]
    mean = np.round(own_weights @ own_target / own_weights.sum(), 6)
    mean = np.log((mean + 1e-6) / (1 - mean + 1e-6)) if is_flag else mean
    own, held = np.full(len(fitted), mean), np.full(len(held_out), mean)
    held_bins, held_target, held_weights = bins[held_out], target[held_out], weights[held_out]
    trees: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    losses = [_loss(held, held_target, held_weights, is_flag)]
    while len(trees) < _MOST_ROUNDS and len(trees) - np.argmin(losses) < _PATIENCE:
        slopes = _slopes(own, own_target, own_weights, is_flag)
        trees.append(_grown(own_bins, start, is_labels, slopes, own))
        _add_tree(*trees[-1], held_bins, held)
        losses.append(_loss(held, held_target, held_weights, is_flag))
    best = int(np.argmin(losses))
    for columns, goes_right, values in trees[best:]:
        _add_tree(columns, goes_right, -values, held_bins, held)
        _add_tree(columns, goes_right, -values, own_bins, own)
    margins = np.full(len(bins), np.nan)
    margins[fitted], margins[held_out] = own, held
    others = np.flatnonzero(np.isnan(margins))
    other_bins, rest = bins[others], np.full(len(others), mean)
    for tree in trees[:best]:
        _add_tree(*tree, other_bins, rest)
    margins[others] = rest
    return 0.5 + np.tanh(margins / 2) / 2 if is_flag else margins


def _loss(margins: np.ndarray, target: np.ndarray, weights: np.ndarray, is_flag: bool) -> float:
    expected = 0.5 + np.tanh(margins / 2) / 2 if is_flag else margins
    return round(float(weights @ (target - expected) ** 2), 6)


def _slopes(
    margins: np.ndarray, target: np.ndarray, weights: np.ndarray, is_flag: bool
) -> np.ndarray:
    """`(rows, 2)`: the loss's slope, and its curvature, which is 1 for an even chance."""
    slopes = np.empty((len(margins), 2))
    if is_flag:
        lean = np.tanh(margins / 2)
        slopes[:, 0], slopes[:, 1] = weights * (4 * target - 2 - 2 * lean), weights * (1 - lean**2)
    else:
        slopes[:, 0], slopes[:, 1] = weights * (target - margins), weights
    return np.rint(slopes / _GRID) * _GRID


@kernel
def _grown(
    bins: np.ndarray,
    start: np.ndarray,
    is_labels: np.ndarray,
    slopes: np.ndarray,
    margins: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One tree, a level at a time, added to `margins`. Node n has the children 2n and 2n + 1."""
    size = 2**_DEPTH
    columns, goes_right = np.zeros(size, np.uint32), np.zeros((size, 256), np.uint8)
    nodes, sums = np.ones(len(bins), np.uint32), np.zeros((2 * size, 2))
    histograms, is_counted = np.zeros((size, start[-1], 2)), np.zeros(size, np.bool_)
    is_counted[1] = True
    for level in range(_DEPTH):
        for row in range(len(bins)):
            if is_counted[nodes[row]]:
                own, pair = histograms[nodes[row]], (slopes[row, 0], slopes[row, 1])
                for column in range(np.uint64(bins.shape[1])):
                    add_lanes(own, 2 * (start[column] + bins[row, column]), pair)
        for node in range(2**level, 2 ** (level + 1)):
            if not is_counted[node]:
                for at in range(start[-1]):
                    for lane in range(2):
                        whole = histograms[node // 2, at, lane]
                        histograms[node, at, lane] = whole - histograms[node ^ 1, at, lane]
            children = sums[2 * node : 2 * node + 2]
            columns[node] = _split(histograms[node], start, is_labels, goes_right[node], children)
            if 2 * node < size:
                is_counted[2 * node + (children[1, 1] < children[0, 1])] = True
        for row in range(len(bins)):
            node = nodes[row]
            nodes[row] = 2 * node + goes_right[node, bins[row, columns[node]]]
    values = _RATE * sums[:, 0] / (sums[:, 1] + _SHRINKAGE)
    for row in range(len(bins)):
        margins[row] += values[nodes[row]]
    return columns, goes_right, values


@kernel
def _split(
    histogram: np.ndarray,
    start: np.ndarray,
    is_labels: np.ndarray,
    goes_right: np.ndarray,
    children: np.ndarray,
) -> int:
    """The best column. Marks the bins that go right, and fills in both children's sums."""
    slope, weight = histogram[: start[1], 0].sum(), histogram[: start[1], 1].sum()
    children[0, 0], children[0, 1] = slope, weight
    best, best_column = slope**2 / (weight + _SHRINKAGE), 0
    for column in range(len(is_labels) * (weight >= 2 * _LEAST_ROWS)):
        own = histogram[start[column] : start[column + 1]]
        order = np.arange(len(own))
        if is_labels[column]:
            leans = (own[:, 0] - own[:, 1] * slope / weight) / (own[:, 1] + _SHRINKAGE)
            order = np.argsort(leans, kind="mergesort")
        # Missing values are tried on the left, as the last bin, and then on the right.
        for way in range(1 + (own[-1, 1] > 0 and not is_labels[column])):
            ahead, heft = way * own[-1, 0], way * own[-1, 1]
            for at in range(len(own) - 1):
                ahead, heft = ahead + own[order[at], 0], heft + own[order[at], 1]
                if min(heft, weight - heft) < _LEAST_ROWS:
                    continue
                gain = ahead**2 / (heft + _SHRINKAGE)
                gain += (slope - ahead) ** 2 / (weight - heft + _SHRINKAGE)
                if gain > best:
                    best, best_column = gain, column
                    children[1, 0], children[1, 1] = ahead, heft
                    children[0, 0], children[0, 1] = slope - ahead, weight - heft
                    last, best_way, best_order = at, way, order
    if children[1, 1] > 0:
        for at in range(last + 1):
            goes_right[best_order[at]] = 1
        goes_right[len(best_order) - 1] |= best_way
    return best_column


@kernel
def _add_tree(
    columns: np.ndarray,
    goes_right: np.ndarray,
    values: np.ndarray,
    bins: np.ndarray,
    margins: np.ndarray,
) -> None:
    # A level at a time, so that no row waits for its own last step.
    nodes = np.ones(len(bins), np.uint32)
    for _ in range(_DEPTH):
        for row in range(len(bins)):
            node = nodes[row]
            nodes[row] = 2 * node + goes_right[node, bins[row, columns[node]]]
    for row in range(len(bins)):
        margins[row] += values[nodes[row]]
