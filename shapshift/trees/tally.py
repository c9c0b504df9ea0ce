"""Sums per node and group. Values and intervals need nothing else, and tallies add."""

import numpy as np

from shapshift.trees.form import LEAF
from shapshift.trees.jit import add_lanes, kernel

# A tally's last axis, for weight w and score f. The first two are all that values need.
W, WF, WFF, WW, WWF, WWFF, ROWS = range(7)
_LANES = 8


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
    trees = len(leaves)
    # Four trees at a time: consecutive rows often share a leaf, and would wait on each other.
    for tree in range(0, trees - 3, 4):
        for row in range(len(scores)):
            pair = (weights[row], weights[row] * scores[row])
            for offset in range(4):
                add_lanes(sums, 2 * (start[tree + offset] + leaves[tree + offset, row]), pair)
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
