"""Shapley values of factors that may overlap, from the moments of their cells.

A factor sorts the rows into cells, and has features that are constant on each. With the features'
change in mean d, covariance G and covariance with the output c, the last two taken within each
side, a set S of factors is worth d' G^-1 c over its features: how far the mean moves when P is
rebalanced to Q on those factors alone.
"""

import math
from collections.abc import Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from shapshift.trees.jit import add_lanes, kernel

CELL_W, CELL_WF, CELL_WW, CELL_ROWS = range(4)  # the last axis of `cell_sums`
# `Valued.forms`: what a factor adds to the fit of the output and to the fit of the side; the fit
# of the output once it has joined; and the fit of the side before it does.
OWN_OUTPUT, OWN_SIDE, OUTPUT_AFTER, SIDE_BEFORE = range(4)

_ORDERS = 128  # Five factors have 120, and get them all.
_DIRECTIONS = 4
_NO_VARIANCE = 1e-12
_COLLINEAR = 1e-9
# Sides that lie ten standard deviations apart along a feature cannot be rebalanced on it.
_FARTHEST = 10.0


class Moments(NamedTuple):
    """Of the indicators of all the factors' cells, end to end."""

    change: np.ndarray
    covariance: np.ndarray
    with_output: np.ndarray


class Player(NamedTuple):
    cells: slice
    features: np.ndarray | None  # (cells, features); None for an indicator of each cell
    turn: int  # it comes after every player with a lower one


class Valued(NamedTuple):
    values: np.ndarray  # (players,)
    forms: np.ndarray  # (cells, 4, players): linear in the cells, and averaged over the orders


def overlap_values(moments: Moments, players: Sequence[Player]) -> Valued:
    basis, start = _few_directions(moments, players)
    covariance = basis.T @ moments.covariance @ basis
    orders = _orders(np.array([player.turn for player in players]))
    change, with_output = moments.change @ basis, moments.with_output @ basis
    small = _averaged_forms(covariance, change, with_output, start, orders)
    forms = (basis @ small.reshape(4 * len(players), -1).T).reshape(-1, 4, len(players))
    return Valued(moments.change @ forms[:, OWN_OUTPUT], forms)


def _orders(turns: np.ndarray) -> np.ndarray:
    """Orders that keep to the turns: all of them, or seeded ones and their reverses."""
    groups = [np.flatnonzero(turns == turn).tolist() for turn in np.unique(turns)]
    if math.prod(math.factorial(len(group)) for group in groups) <= _ORDERS:
        return np.array([sum(parts, ()) for parts in product(*map(permutations, groups))], np.intp)
    # Each player is as often early as late.
    evenly = np.tile(np.linspace(-0.4, 0.4, _ORDERS // 2), (len(turns), 1))
    half = np.random.default_rng(0).permuted(evenly, axis=1).T
    return np.argsort(turns + np.concatenate([half, -half]), axis=1, kind="stable")


def _few_directions(moments: Moments, players: Sequence[Player]) -> tuple[np.ndarray, np.ndarray]:
    """A `(cells, directions)` basis, and where each player's directions start.

    A column of many bands plays through four: the way that it changed and the way that the output
    follows it, each alone and beside all the others. That keeps the worth of one player and of all
    exact, errs in between only by the product of two small errors, and makes an order cheap.
    """
    whitening = [_whitened(moments.covariance[p.cells, p.cells], p.features) for p in players]
    if max(own.shape[1] for own in whitening) > _DIRECTIONS:

        def whitened(matrix: np.ndarray) -> np.ndarray:
            pairs = zip(players, whitening, strict=True)
            return np.concatenate([own.T @ matrix[player.cells] for player, own in pairs])

        alone = whitened(np.column_stack([moments.change, moments.with_output]))
        covariance = whitened(whitened(moments.covariance).T)
        # The ridge decides between columns that say the same.
        together = np.linalg.solve(covariance + 1e-6 * np.eye(len(alone)), alone)
        ends = np.cumsum([own.shape[1] for own in whitening])[:-1]
        wanted = np.split(np.hstack([alone, together]), ends)
        whitening = [own @ _span(ways) for own, ways in zip(whitening, wanted, strict=True)]
    start = np.cumsum([0, *(own.shape[1] for own in whitening)])
    basis = np.zeros((len(moments.change), start[-1]))
    for player, own, first in zip(players, whitening, start, strict=False):
        basis[player.cells, first : first + own.shape[1]] = own
    return basis, start


def _whitened(covariance: np.ndarray, features: np.ndarray | None) -> np.ndarray:
    features = np.eye(len(covariance)) if features is None else features
    variances, axes = np.linalg.eigh(features.T @ covariance @ features)
    varies = variances > _NO_VARIANCE
    return features @ axes[:, varies] / np.sqrt(variances[varies])


def _span(vectors: np.ndarray) -> np.ndarray:
    if len(vectors) <= _DIRECTIONS:
        return np.eye(len(vectors))
    lengths = np.linalg.norm(vectors, axis=0)
    axes, sizes, _ = np.linalg.svd(vectors / np.where(lengths > 0, lengths, 1), full_matrices=False)
    return axes[:, sizes > 1e-5]


@kernel
def _averaged_forms(
    covariance: np.ndarray,
    change: np.ndarray,
    with_output: np.ndarray,
    start: np.ndarray,
    orders: np.ndarray,
) -> np.ndarray:
    """Gram-Schmidt in each order: a direction adds only what those before it do not say."""
    size, count = len(change), len(start) - 1
    forms = np.zeros((4, count, size))
    # A row for each direction so far: what is new in it, then its covariance with each direction.
    fresh, now = np.empty((size, 2 * size)), np.empty((4, size))
    for index in range(len(orders)):
        found = 0
        now[:] = 0.0
        for player in orders[index]:
            now[OWN_OUTPUT] = now[OWN_SIDE] = 0.0
            for at in range(start[player], start[player + 1]):
                own = fresh[found]
                for other in range(size):
                    own[other], own[size + other] = other == at, covariance[at, other]
                for earlier in range(found):
                    shared, theirs = fresh[earlier, size + at], fresh[earlier]
                    for other in range(2 * size):
                        own[other] -= shared * theirs[other]
                variance, moved, follows = own[size + at], 0.0, 0.0
                for other in range(size):
                    moved += own[other] * change[other]
                    follows += own[other] * with_output[other]
                if variance < _COLLINEAR or moved**2 > _FARTHEST**2 * variance:
                    continue
                for other in range(size):
                    now[OWN_OUTPUT, other] += own[other] * (follows / variance)
                    now[OWN_SIDE, other] += own[other] * (moved / variance)
                scale = 1 / math.sqrt(variance)
                for other in range(2 * size):
                    own[other] *= scale
                found += 1
            for other in range(size):
                now[OUTPUT_AFTER, other] += now[OWN_OUTPUT, other]
                for form in range(4):
                    forms[form, player, other] += now[form, other] / len(orders)
                now[SIDE_BEFORE, other] += now[OWN_SIDE, other]
    return forms


@kernel
def cell_sums(
    codes: np.ndarray, start: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """`codes` is `(rows, factors)`, and a factor's cells begin at its `start`."""
    sums = np.zeros((start[-1], 4))
    for row in range(len(codes)):
        weight = weights[row]
        lanes = (weight, weight * scores[row], weight * weight, 1.0)
        for factor in range(len(start) - 1):
            add_lanes(sums, 4 * (start[factor] + codes[row, factor]), lanes)
    return sums


@kernel
def pair_sums(codes: np.ndarray, start: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the rows in each two cells, of the first `len(start) - 1` factors."""
    size, count = start[-1], np.uint64(len(start) - 1)
    sums = np.zeros((size, size))
    cells = np.empty((2048, count), np.uint16)
    for begin in range(0, len(codes), len(cells)):
        rows = min(len(cells), len(codes) - begin)
        for row in range(rows):
            for factor in range(count):
                cells[row, factor] = start[factor] + codes[begin + row, factor]
        # One factor at a time, so that its rows of the sums stay in the processor's cache.
        for first in range(count):
            for row in range(rows):
                own, weight = cells[row, first], weights[begin + row]
                for second in range(np.uint64(first), count):
                    sums[own, cells[row, second]] += weight
    for first in range(size):
        for second in range(first):
            sums[first, second] = sums[second, first]
    return sums


class Sway(NamedTuple):
    """How one side's rows sway the values, to first order."""

    forms: np.ndarray  # (cells, 4 x players), as `Valued.forms`, less their means on this side
    offsets: np.ndarray  # (players,) so that the sways average zero
    mean: float  # of the side's scores
    per_weight: float  # one over the side's weight; negative for P
    levels: np.ndarray  # the mean residual in each leaf


@kernel
def add_sways(
    sway: Sway,
    codes: np.ndarray,
    start: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    by_unit: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add up the rows' squared sways, and if there are `units`, each unit's sways.

    The first column of `codes` is the leaf, and the players follow. `squares` has a place for each
    value, then for the part of each that comes from the change in shares, then for each leaf's
    residual; `by_unit` for the first two.
    """
    count, forms = len(sway.offsets), sway.forms
    own, half = np.empty(4 * count), 0.5 * np.sign(sway.per_weight)
    for row in range(len(codes)):
        own[:] = 0.0
        for factor in range(1, count + 1):
            cell = np.uint64(start[factor] + codes[row, factor])
            for at in range(np.uint64(4 * count)):
                own[at] += forms[cell, at]
        score, weight = scores[row] - sway.mean, weights[row] * sway.per_weight
        residual = score - sway.levels[codes[row, 0]]
        for at in range(count):
            by_share = own[OWN_OUTPUT * count + at]
            by_slope = own[OWN_SIDE * count + at] * (score - own[OUTPUT_AFTER * count + at])
            by_slope -= own[SIDE_BEFORE * count + at] * by_share + sway.offsets[at]
            residual -= by_share
            whole = weight * (by_share + half * by_slope)
            squares[at] += whole**2
            squares[count + at] += (weight * by_share) ** 2
            if len(units):
                by_unit[units[row], at] += whole
                by_unit[units[row], count + at] += weight * by_share
        squares[2 * count + codes[row, 0]] += (weight * residual) ** 2
