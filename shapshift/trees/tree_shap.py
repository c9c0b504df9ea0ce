"""Path-dependent TreeSHAP, as an integral (Owen, 1972) that quadrature makes exact.

Let each feature be known with probability t. A row then turns left at a split with probability

    share + known(t) * pull

where `share` is the left branch's part of the cover, and `pull` is (1 if the row goes left, else
0) - share. If the feature was tested higher on the path, those tests are evidence of whether it is
known. Where the row failed one, it cannot be, and `pull` is 0. Where it passed them all, which the
part z of the cover does, known(t) = t / (t + z (1 - t)) by Bayes' rule. A first test has z = 1.

The split adds to its feature's SHAP value the integral over t of

    reach(t) * known'(t) * pull * (value_left(t) - value_right(t)).

A feature's total is a polynomial of degree below the number of distinct features on a path, so half
that many Gauss-Legendre points are exact. No step divides by a cover.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.trees.jit import kernel
from shapshift.trees.lanes import (
    LANES,
    filled,
    load,
    store,
    where_at_most,
    where_at_most_or_missing,
)
from shapshift.trees.routing import Nodes, Router

BLOCK = 8 * LANES  # rows that go through a tree together
_TOLERANCE = 1e-9  # of the largest prediction that the trees could make


class _Paths(NamedTuple):
    """What a split needs to know of the path above it. Entries follow `Nodes`."""

    share: np.ndarray  # of the node's cover, the part that goes left
    passing: np.ndarray  # z: the share of cover that passes the feature's earlier tests
    last_test: np.ndarray  # the slot of the branch taken at the last such test; 0 if none
    weight: np.ndarray  # the chance of reaching the node when no feature is known
    depth: np.ndarray  # per tree
    distinct: np.ndarray  # per tree, the most features on one path


class TreeShap:
    """A forest prepared for TreeSHAP. Safe to share between threads.

    Each row of `mixes` weighs the forest's outputs into one number to explain. Feature f's value
    is added to column `columns[f]`, of `column_count`.
    """

    def __init__(
        self, router: Router, mixes: np.ndarray, columns: np.ndarray, column_count: int
    ) -> None:
        forest, nodes = router.forest, router.nodes
        covers = [tree.cover for tree in forest.trees if tree.cover is not None]
        if len(covers) < len(forest.trees):
            raise ShapShiftError(
                "TreeSHAP needs to know how many training rows reached each node, and this model "
                "does not record it. Use the model in its own library's format."
            )
        cover = np.concatenate(covers)
        if not (np.isfinite(cover) & (cover >= 0)).all():
            raise ShapShiftError(
                "TreeSHAP needs the training weight that reached each node, and some of this "
                "model's are negative or missing. Train it with weights of zero or more."
            )
        self._router, self._mixes = router, np.asarray(mixes, np.float64)
        self._columns, self.column_count = np.asarray(columns, np.int64), column_count
        self._paths = paths = _Paths(
            share=np.ones(len(cover)),
            passing=np.ones(len(cover)),
            last_test=np.zeros(len(cover), np.int64),
            weight=np.ones(len(cover)),
            depth=np.zeros(len(forest.trees), np.int64),
            distinct=np.zeros(len(forest.trees), np.int64),
        )
        _trace_paths(nodes, cover, forest.feature_count, paths)
        self._point_counts = (paths.distinct + 1) // 2
        self._rules = np.zeros((self._point_counts.max() + 1, 2, self._point_counts.max()))
        for count in set(self._point_counts.tolist()) - {0}:
            self._rules[count, :, :count] = _gauss_legendre(count)

        sizes = np.diff(nodes.start)
        is_leaf = nodes.children[:, 0] == nodes.children[:, 1]
        values = np.where(is_leaf[:, None], np.concatenate([t.value for t in forest.trees]), 0)
        outputs = np.asarray(forest.first_output)[:, None] + np.arange(values.shape[1])
        self.bias, self._tolerance = self._mixes @ forest.base, np.empty(len(self._mixes))
        self._members = []
        for index, mix in enumerate(self._mixes):
            weights = np.repeat(mix[outputs] / forest.divisor, sizes, axis=0)
            mixed = np.einsum("no,no->n", values, weights)
            largest = np.maximum.reduceat(np.abs(mixed), nodes.start[:-1])
            self._tolerance[index] = _TOLERANCE * (largest.sum() + abs(self.bias[index]))
            self.bias[index] += (mixed * paths.weight).sum()
            self._members.append((np.flatnonzero((largest > 0) & (sizes > 1)), mixed))
        # The work that one row takes, in splits times points.
        work = sizes // 2 * (self._point_counts + 1)
        self.row_cost = int(sum(work[trees].sum() for trees, _ in self._members))

    def fill(self, matrix: np.ndarray, out: np.ndarray) -> None:
        """Write the rows' values to `out`, `(rows, mixes, columns + 1)` with the bias last."""
        router = self._router
        expected = np.einsum("ro,mo->rm", router.raw(router.leaves(matrix)), self._mixes)
        matrix = np.ascontiguousarray(np.asarray(matrix, router.forest.dtype), np.float64)
        out[:, :, -1] = self.bias
        shared = router.nodes, self._paths, self._point_counts, self._rules, self._columns
        for index, (trees, values) in enumerate(self._members):
            _explain(*shared, trees, values, matrix, out, index)
        if not (np.abs(out.sum(axis=2) - expected) <= self._tolerance).all():
            raise ShapShiftError(
                "The SHAP values do not add up to the model's predictions, so they are withheld. "
                "Check that the model's leaves hold finite numbers."
            )


@cache
def _gauss_legendre(count: int) -> np.ndarray:
    """Points in (0, 1), and their weights."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return np.stack([(points + 1) / 2, weights / 2])


@kernel
def _trace_paths(nodes: Nodes, cover: np.ndarray, feature_count: int, paths: _Paths) -> None:
    """Walk each tree, keeping the state of every feature's tests on the current path.

    The branch that leads to depth d has slot 2d if it is a left one, and 2d + 1 if not.
    """
    passing, last_test = np.ones(feature_count), np.zeros(feature_count, np.int64)
    path, turns = np.empty(len(cover), np.int64), np.empty(len(cover), np.int64)
    for tree in range(len(paths.depth)):
        first = nodes.start[tree]
        depth = distinct = 0
        path[0], turns[0] = first, 0
        while depth >= 0:
            node, side = path[depth], turns[depth]
            left, right = first + nodes.children[node, 0], first + nodes.children[node, 1]
            feature = nodes.feature[node]
            if left == right:
                paths.depth[tree] = max(paths.depth[tree], depth)
                paths.distinct[tree] = max(paths.distinct[tree], distinct)
                depth -= 1
                continue
            if side == 0:
                both = cover[left] + cover[right]
                paths.share[node] = cover[left] / both if both > 0 else 0.5
                paths.passing[node], paths.last_test[node] = passing[feature], last_test[feature]
                distinct += last_test[feature] == 0
            if side == 2:
                passing[feature], last_test[feature] = paths.passing[node], paths.last_test[node]
                distinct -= last_test[feature] == 0
                depth -= 1
                continue
            child, share = (right, 1 - paths.share[node]) if side else (left, paths.share[node])
            paths.weight[child] = paths.weight[node] * share
            turns[depth] += 1
            depth += 1
            passing[feature], last_test[feature] = paths.passing[node] * share, 2 * depth + side
            path[depth], turns[depth] = child, 0


@kernel
def _aligned(size: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + 8)
    return spare[-(np.int64(spare.ctypes.data) // 8) % 8 :]


@kernel
def _explain(
    nodes: Nodes,
    paths: _Paths,
    point_counts: np.ndarray,
    rules: np.ndarray,
    columns: np.ndarray,
    trees: np.ndarray,
    values: np.ndarray,
    matrix: np.ndarray,
    out: np.ndarray,
    mix: int,
) -> None:
    """Take a block of rows through every node: `reach` on the way down, `below` on the way up."""
    levels, most_points, column_count = 1, rules.shape[2], out.shape[2] - 1
    for tree in trees:
        levels = max(levels, paths.depth[tree] + 1)
    level = most_points * BLOCK
    x, totals = _aligned(len(matrix) * BLOCK), _aligned(column_count * BLOCK)
    pulls, reach = _aligned(levels * BLOCK), _aligned(levels * level)  # by depth
    passes, below = _aligned(2 * levels * BLOCK), _aligned(2 * levels * level)  # by slot
    known, slope = np.empty((levels, most_points)), np.empty((levels, most_points))
    path, turns = np.empty(levels, np.int64), np.empty(levels, np.int64)
    goes_left = _aligned(BLOCK)
    passes[:BLOCK] = 1.0
    reach[:level] = 1.0

    for begin in range(0, matrix.shape[1], BLOCK):
        size = min(BLOCK, matrix.shape[1] - begin)
        for feature in range(len(matrix)):
            for row in range(size):
                x[feature * BLOCK + row] = matrix[feature, begin + row]
        totals[:] = 0.0
        for tree in trees:
            first, points = nodes.start[tree], point_counts[tree]
            depth = 0
            path[0], turns[0] = first, 0
            while depth >= 0:
                node, side = path[depth], turns[depth]
                left, right = first + nodes.children[node, 0], first + nodes.children[node, 1]
                left_ends = nodes.children[left, 0] == nodes.children[left, 1]
                right_ends = nodes.children[right, 0] == nodes.children[right, 1]
                share, feature = paths.share[node], int(nodes.feature[node])
                slot = 2 * depth + 2

                if side == 0:  # Arriving: test the rows.
                    for point in range(points):
                        t, passing = rules[points, 0, point], paths.passing[node]
                        scale = 1 / (t + passing * (1 - t))
                        known[depth, point] = t * scale
                        slope[depth, point] = rules[points, 1, point] * passing * scale * scale
                    limit, is_set = np.float64(nodes.threshold[node]), nodes.set_start[node] != 0
                    missing_right = nodes.missing_right[node]
                    if is_set:
                        flags, codes = np.int64(nodes.set_start[node]), nodes.set_size[node]
                        for row in range(size):
                            code = x[feature * BLOCK + row]
                            is_in = nodes.in_set[
                                flags + np.int64(code if 0 <= code < codes else codes)
                            ]
                            goes_left[row] = is_in | ((code != code) & ~missing_right)
                    earlier = paths.last_test[node] * BLOCK
                    for row in range(0, size, LANES):
                        passed, cells = load(passes, earlier + row), load(x, feature * BLOCK + row)
                        if is_set:
                            on_left = passed * load(goes_left, row)
                        elif missing_right:
                            on_left = where_at_most(passed, cells, limit)
                        else:
                            on_left = where_at_most_or_missing(passed, cells, limit)
                        store(pulls, depth * BLOCK + row, on_left - passed * share)
                        if not left_ends:
                            store(passes, slot * BLOCK + row, on_left)
                        if not right_ends:
                            store(passes, (slot + 1) * BLOCK + row, passed - on_left)

                side += side == 0 and left_ends
                side += side == 1 and right_ends
                if side < 2:  # Down to a child that is itself a split.
                    part, sign = (1 - share, -1.0) if side else (share, 1.0)
                    for row in range(0, size, LANES):
                        pull = load(pulls, depth * BLOCK + row) * sign
                        at = depth * level + row * points
                        for point in range(points):
                            turn = pull * known[depth, point] + part
                            store(reach, at + level, load(reach, at) * turn)
                            at += LANES
                    turns[depth] = side + 1
                    depth += 1
                    path[depth], turns[depth] = right if side else left, 0
                    continue

                # Leaving: credit the feature, and hand the expected value up.
                own = 2 * depth + turns[depth - 1] - 1 if depth else 0
                left_value, right_value = values[left], values[right]
                column = columns[feature] * BLOCK
                for row in range(0, size, LANES):
                    pull, total = load(pulls, depth * BLOCK + row), filled(0.0)
                    at = row * points
                    if left_ends and right_ends:  # Half of all splits, and half the arithmetic.
                        step = left_value - right_value
                        pull, mean = pull * step, right_value + share * step
                        for point in range(points):
                            total = total + load(reach, depth * level + at) * slope[depth, point]
                            store(below, own * level + at, pull * known[depth, point] + mean)
                            at += LANES
                    else:
                        for point in range(points):
                            kids = slot * level + at
                            low = filled(right_value) if right_ends else load(below, kids + level)
                            gap = (filled(left_value) if left_ends else load(below, kids)) - low
                            weight = load(reach, depth * level + at) * slope[depth, point]
                            total = total + weight * gap
                            turn = pull * known[depth, point] + share
                            store(below, own * level + at, low + turn * gap)
                            at += LANES
                    store(totals, column + row, load(totals, column + row) + pull * total)
                depth -= 1
        for row in range(size):
            for column in range(column_count):
                out[begin + row, mix, column] = totals[column * BLOCK + row]
