"""Slow and obvious versions of the engine, and random inputs for them."""

from functools import cache
from itertools import combinations, permutations
from math import factorial

import numpy as np


def random_shape(rng, leaves):
    """The children of a random tree's nodes, numbered depth first; -1 at a leaf."""
    left, right, waiting = [], [], [(leaves, None)]
    while waiting:
        count, parent = waiting.pop()
        node = len(left)
        if parent is not None:
            right[parent] = node
        left.append(node + 1 if count > 1 else -1)
        right.append(-1)
        if count > 1:
            on_left = int(rng.integers(1, count))
            waiting += [(count - on_left, node), (on_left, None)]
    return np.array(left, np.int32), np.array(right, np.int32)


def mean_prediction(left, right, state, node=0):
    """`state` holds each split's share that goes left, and each leaf's mean."""
    if left[node] < 0:
        return state[node]
    on_left, on_right = (mean_prediction(left, right, state, c) for c in (left[node], right[node]))
    return state[node] * on_left + (1 - state[node]) * on_right


def enumerated_values(left, right, p, q, players):
    """The paper's Algorithm 1, over every coalition. A player is a list of nodes."""

    def worth(coalition):
        state = np.array(p, float)
        for player in coalition:
            state[players[player]] = np.asarray(q)[players[player]]
        return mean_prediction(left, right, state)

    count, values = len(players), np.zeros(len(players))
    for player in range(count):
        others = [other for other in range(count) if other != player]
        for size in range(count):
            weight = factorial(size) * factorial(count - size - 1) / factorial(count)
            for coalition in combinations(others, size):
                values[player] += weight * (worth((*coalition, player)) - worth(coalition))
    return values


def states_by_hand(tree, tables, scores, weights):
    """Each side's shares and means, row by row. An empty subgroup takes the other side's."""
    states = np.full((2, len(tree.conditions)), np.nan)
    for side, (table, score, weight) in enumerate(zip(tables, scores, weights, strict=True)):
        for node, condition in enumerate(tree.conditions):
            given = np.ones(len(table), bool)
            for step in tree.paths[node]:
                given &= step.holds(table)
            values = score if condition is None else condition.holds(table)
            if weight[given].sum() > 0:
                states[side, node] = np.average(values[given], weights=weight[given])
    return np.nan_to_num(np.where(np.isnan(states), states[::-1], states))


def factors_by_hand(tree, tables, scores, weights):
    """The value of each split, in order of node, and last the unexplained part."""
    players = [[node] for node in np.flatnonzero(~tree.is_leaf)] + [np.flatnonzero(tree.is_leaf)]
    p, q = states_by_hand(tree, tables, scores, weights)
    return enumerated_values(tree.left, tree.right, p, q, players)


def overlap_values_by_hand(e, p, q):
    """Each factor's value in order of node, by regressions on the rows for every order of them."""
    sides, nodes = (p, q), sorted(e.factors.node)

    def features(node, table):
        if bands := e.tree.bands(node):
            return np.column_stack([e.members(band, table)[0] for band in bands]) * 1.0
        given, meeting = e.members(node, table)
        return (meeting - given * np.mean(e.factor(node).shares))[:, None]

    columns = [{node: features(node, side) for node in nodes} for side in sides]

    @cache
    def worth(coalition):
        if not coalition:
            return 0.0
        means, covariances = [], []
        for side, own in zip(sides, columns, strict=True):
            both = np.column_stack([side.score, *(own[node] for node in coalition)])
            means.append(np.average(both, axis=0, weights=side.w))
            covariances.append(np.cov(both.T, aweights=side.w, bias=True))
        within = np.mean(covariances, axis=0)
        return (means[1] - means[0])[1:] @ np.linalg.pinv(within[1:, 1:], 1e-11) @ within[0, 1:]

    turn = dict(zip(nodes, (own.turn for own in e.tree.definitions), strict=True))
    orders = [order for order in permutations(nodes) if sorted(order, key=turn.get) == [*order]]
    values = dict.fromkeys(nodes, 0.0)
    for order in orders:
        for at, node in enumerate(order):
            values[node] += (
                worth(frozenset(order[: at + 1])) - worth(frozenset(order[:at]))
            ) / len(orders)
    return np.array([*values.values()])
