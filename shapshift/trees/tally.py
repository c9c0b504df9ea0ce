"""Sums per node and group. Values and intervals need nothing else, and tallies add."""

import numpy as np

from shapshift.trees.form import LEAF
from shapshift.trees.jit import add_lanes, kernel

# A tally's last axis, for weight w and score f. The first two are all that values need.
W, WF, WFF, WW, WWF, WWFF, ROWS = range(7)
_LANES = 8
_PAIRED_NODES = 16


def tally_rows(
    cells: np.ndarray, cell_count: int, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """All seven sums for each cell, such as a leaf. Centre `scores` first, for precision."""
    sums = np.zeros((cell_count, _LANES))
    _add_rows(cells.astype(np.intp, copy=False), scores, weights, sums)
    return sums


@kernel
def _add_rows(cells: np.ndarray, scores: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(cells)):
        w, f = weights[row], scores[row]
        wf = w * f
        add_lanes(sums, cells[row] * _LANES, (w, wf, wf * f, w * w, w * wf, wf * wf, 1.0, 0.0))


@kernel
def add_member_rows(
    start: np.ndarray, leaves: np.ndarray, scores: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Add W and WF for every tree of a forest to `sums`, which is `(all its nodes, 2)`."""
    widest = 0
    for tree in range(len(leaves)):
        widest = max(widest, start[tree + 1] - start[tree])
    if widest > _PAIRED_NODES or len(scores) < 4096:
        _add_to_leaves(start, leaves, scores, weights, sums)
        return
    # Two small trees' leaves fit one byte, which halves the additions.
    pairs = (len(leaves) + 1) // 2
    both = np.empty((pairs, len(scores)), leaves.dtype)
    for pair in range(pairs):
        a, b, out = leaves[2 * pair], leaves[min(2 * pair + 1, len(leaves) - 1)], both[pair]
        for row in range(len(scores)):
            out[row] = a[row] * _PAIRED_NODES + b[row]
    joint = np.zeros((pairs * _PAIRED_NODES**2, 2))
    _add_to_leaves(np.arange(pairs + 1) * _PAIRED_NODES**2, both, scores, weights, joint)
    for tree in range(len(leaves)):
        own, other = (1, _PAIRED_NODES) if tree % 2 else (_PAIRED_NODES, 1)
        for node in range(start[tree + 1] - start[tree]):
            for partner in range(_PAIRED_NODES):
                cell = joint[tree // 2 * _PAIRED_NODES**2 + node * own + partner * other]
                add_lanes(sums, 2 * (start[tree] + node), (cell[0], cell[1]))


@kernel
def _add_to_leaves(
    start: np.ndarray, leaves: np.ndarray, scores: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    trees = len(leaves)
    # Four trees at a time: consecutive rows often share a leaf, and would wait on each other.
    for tree in range(0, trees - 3, 4):
        a, b, c, d = leaves[tree], leaves[tree + 1], leaves[tree + 2], leaves[tree + 3]
        firsts = (start[tree], start[tree + 1], start[tree + 2], start[tree + 3])
        for row in range(len(scores)):
            pair = (weights[row], weights[row] * scores[row])
            add_lanes(sums, 2 * (firsts[0] + a[row]), pair)
            add_lanes(sums, 2 * (firsts[1] + b[row]), pair)
            add_lanes(sums, 2 * (firsts[2] + c[row]), pair)
            add_lanes(sums, 2 * (firsts[3] + d[row]), pair)
    for tree in range(trees - trees % 4, trees):
        for row in range(len(scores)):
            pair = (weights[row], weights[row] * scores[row])
            add_lanes(sums, 2 * (start[tree] + leaves[tree, row]), pair)


@kernel
def rolled_up(left: np.ndarray, right: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """A `(groups, nodes, sums)` tally of leaves, with each split given its children's total."""
    totals = sums.copy()
    for group in totals:
        for node in range(len(left) - 1, -1, -1):
            if left[node] != LEAF:
                for lane in range(group.shape[1]):
                    group[node, lane] = group[left[node], lane] + group[right[node], lane]
    return totals
