"""Route rows through the tops of trees, 256 at a time, with one byte for each row.

A tree's crown is all of it or, in a large tree, its busiest splits. Features become planes of
bytes: a number's rank among the thresholds, or a bit for a category. Each row carries the label
of an exit from the crown, and a split relabels the rows that take one of its branches.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir

from shapshift.trees.form import LEAF, Forest, Tree, node_depths
from shapshift.trees.jit import intrinsic, kernel
from shapshift.trees.ranks import MISSING_RANK, rank_values

BLOCK = 256
LABELS = 256
_LARGE_TREE_SPLITS = 160  # Further ones serve too few rows to beat walking each row down.
_RANKS_PER_PLANE = 254  # 255 is a missing value.


class Crowns(NamedTuple):
    # A view is one feature as numbers, or as category codes.
    feature: np.ndarray
    is_codes: np.ndarray
    limit_start: np.ndarray  # (views + 1,)
    limits: np.ndarray  # each view's thresholds or codes, sorted
    plane_start: np.ndarray  # (views + 1,)
    # A step relabels `here` to `there` where ((plane + turn) & mask) > floor.
    step_start: np.ndarray  # (trees + 1,)
    step_plane: np.ndarray
    steps: np.ndarray  # uint8 (steps, 5): turn, mask, floor, here, there
    first_label: np.ndarray  # per tree
    exits: np.ndarray  # (trees, LABELS): each label's node; the label itself if all trees are small


def plan_crowns(forest: Forest, start: np.ndarray, threshold: np.ndarray) -> Crowns:
    """`start` is where each tree's nodes begin, and `threshold` theirs in the forest's dtype."""
    trees = forest.trees
    left, right, feature, missing_left = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("left", "right", "feature", "missing_left")
    )
    in_crown, is_set = left != LEAF, np.zeros(len(left), np.bool_)
    for tree, first in zip(trees, start, strict=False):
        is_set[first + np.fromiter(tree.categories, np.int64)] = True
        if tree.leaf_count > LABELS:
            in_crown[first : first + len(tree.left)] &= _busiest(tree)
    label, exits = _labelled(start, left, right, in_crown, is_set)
    first_of = np.repeat(start[:-1], np.diff(start))

    # An entry is a threshold, or one code of a set.
    numeric = np.flatnonzero(in_crown & ~is_set)
    sets = [
        (first + node, codes)
        for tree, first in zip(trees, start, strict=False)
        for node, codes in tree.categories.items()
        if in_crown[first + node]
    ]
    # Every set also has an entry for missing values, as infinity, which sorts last.
    sizes = [len(codes) + 1 for _, codes in sets]
    node = np.concatenate([numeric, np.repeat(np.array([n for n, _ in sets], np.int64), sizes)])
    codes = (part for _, own in sets for part in (own, [np.inf]))
    value: np.ndarray = np.concatenate([threshold[numeric], *codes]).astype(forest.dtype)
    value[np.isnan(value)] = np.inf
    views, view = np.unique(2 * feature[node].astype(np.int64) + is_set[node], return_inverse=True)
    order = np.lexsort((value, view))
    node, value, view = node[order], value[order], view[order]
    is_new = np.ones(len(node), np.bool_)
    is_new[1:] = (view[1:] != view[:-1]) | (value[1:] != value[:-1])
    limit_start = np.searchsorted(view[is_new], np.arange(len(views) + 1))
    rank = np.cumsum(is_new) - 1 - limit_start[view]
    is_codes = views % 2 == 1
    per_plane = np.where(is_codes, 8, _RANKS_PER_PLANE)
    plane_start = np.cumsum([0, *(-(-np.diff(limit_start) // per_plane))])
    plane, place = plane_start[view] + rank // per_plane[view], rank % per_plane[view]

    # The codes of a set that share a plane share a step.
    is_used = ~is_set[node] | (value < np.inf) | missing_left[node]
    keys, first, step = np.unique(
        (node * max(plane_start[-1], 1) + plane)[is_used], return_index=True, return_inverse=True
    )
    node, plane, place = node[is_used][first], plane[is_used][first], place[is_used]
    bits = np.zeros(len(keys), np.int64)
    np.bitwise_or.at(bits, step, 1 << (place % 8))
    # Adding one wraps a missing value round to the lowest rank.
    turn = missing_left[node] & ~is_set[node]
    there = label[first_of[node] + np.where(is_set[node], left[node], right[node])]
    mask = np.where(is_set[node], bits, 255)
    floor = np.where(is_set[node], 0, place[first] + turn)
    return Crowns(
        feature=views // 2,
        is_codes=is_codes,
        limit_start=limit_start,
        limits=value[is_new],
        plane_start=plane_start,
        step_start=np.searchsorted(node, start),
        step_plane=plane,
        steps=np.column_stack([turn, mask, floor, label[node], there]).astype(np.uint8),
        first_label=label[start[:-1]],
        exits=exits,
    )


def _busiest(tree: Tree) -> np.ndarray:
    traffic = -node_depths(tree.left, tree.right) if tree.cover is None else tree.cover
    traffic = np.where(tree.left == LEAF, -np.inf, traffic)
    return traffic > np.partition(traffic, -_LARGE_TREE_SPLITS)[-_LARGE_TREE_SPLITS]


@kernel
def _labelled(
    start: np.ndarray, left: np.ndarray, right: np.ndarray, in_crown: np.ndarray, is_set: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A split has the label of the branch that rows stay on. Drops splits cut off from the root."""
    label, is_reached = np.zeros(len(left), np.uint8), np.zeros(len(left), np.bool_)
    exits = np.zeros((len(start) - 1, LABELS), np.uint32)
    are_small = True
    for tree in range(len(exits)):
        are_small &= start[tree + 1] - start[tree] <= LABELS
    for tree in range(len(exits)):
        first, count = start[tree], 0
        is_reached[first] = True
        for node in range(first, start[tree + 1]):
            in_crown[node] &= is_reached[node]
            if in_crown[node]:
                is_reached[first + left[node]] = is_reached[first + right[node]] = True
            elif is_reached[node]:
                label[node] = node - first if are_small else count
                exits[tree, label[node]], count = node - first, count + 1
        for node in range(start[tree + 1] - 1, first - 1, -1):
            if in_crown[node]:
                label[node] = label[first + (right[node] if is_set[node] else left[node])]
    return label, exits


def exit_labels(crowns: Crowns, matrix: np.ndarray) -> np.ndarray:
    """uint8 `(trees, rows)`."""
    rows = matrix.shape[1]
    planes = np.zeros((-(-rows // BLOCK), crowns.plane_start[-1], BLOCK), np.uint8)
    _fill_planes(crowns, matrix, planes)
    labels = np.empty((len(crowns.first_label), rows), np.uint8)
    _sweep(crowns.step_start, crowns.step_plane, crowns.steps, crowns.first_label, planes, labels)
    return labels


@kernel
def _fill_planes(crowns: Crowns, matrix: np.ndarray, planes: np.ndarray) -> None:
    ranks = np.empty(matrix.shape[1], np.int32)
    for view in range(len(crowns.feature)):
        values = matrix[crowns.feature[view]]
        limits = crowns.limits[crowns.limit_start[view] : crowns.limit_start[view + 1]]
        first, last = crowns.plane_start[view], crowns.plane_start[view + 1]
        if crowns.is_codes[view]:
            values = np.floor(values)
        rank_values(values, limits, ranks)
        for block in range(len(planes)):
            own, x = ranks[block * BLOCK : (block + 1) * BLOCK], values[block * BLOCK :]
            if crowns.is_codes[view]:
                for row in range(len(own)):
                    rank = min(own[row], len(limits) - 1)
                    is_known = (x[row] != x[row]) | ((x[row] == limits[rank]) & (x[row] < np.inf))
                    planes[block, first + (rank >> 3), row] = is_known << (rank & 7)
                continue
            for plane in range(first, last):
                out, below = planes[block, plane], np.int32((plane - first) * _RANKS_PER_PLANE)
                for row in range(len(own)):
                    top = np.int32(_RANKS_PER_PLANE + (own[row] == MISSING_RANK))
                    out[row] = min(max(np.int32(own[row] - below), np.int32(0)), top)


@kernel
def _sweep(
    step_start: np.ndarray,
    step_plane: np.ndarray,
    steps: np.ndarray,
    first_label: np.ndarray,
    planes: np.ndarray,
    labels: np.ndarray,
) -> None:
    at = np.empty(BLOCK, np.uint8)
    for block in range(len(planes)):
        own = planes[block]
        for tree in range(len(labels)):
            for row in range(BLOCK):
                at[row] = first_label[tree]
            for step in range(np.uint64(step_start[tree]), np.uint64(step_start[tree + 1])):
                _relabel(at, own, step_plane[step] * BLOCK, steps, np.int64(step) * 5)
            out = labels[tree, block * BLOCK : (block + 1) * BLOCK]
            for row in range(len(out)):
                out[row] = at[row]


@intrinsic
def _relabel(typing_context: Any, at: Any, planes: Any, plane: Any, steps: Any, step: Any) -> Any:
    """One step on a whole block. numba widens bytes, so a plain loop vectorises poorly."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 32)
        index = ir.IntType(64)

        def data(position: int, offset: Any) -> Any:
            array = context.make_array(signature.args[position])
            return builder.gep(array(context, builder, arguments[position]).data, [offset])

        def repeated(field: int) -> Any:
            byte = builder.load(data(3, builder.add(arguments[4], index(field))))
            one = builder.insert_element(ir.Constant(vector, ir.Undefined), byte, index(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), 32)(None))

        turn, mask, floor, here, there = map(repeated, range(5))
        for offset in range(0, BLOCK, 32):
            place = builder.bitcast(data(0, index(offset)), vector.as_pointer())
            source = data(1, builder.add(arguments[2], index(offset)))
            value = builder.load(builder.bitcast(source, vector.as_pointer()), align=1)
            label = builder.load(place, align=1)
            passes = builder.icmp_unsigned(">", builder.and_(builder.add(value, turn), mask), floor)
            moves = builder.and_(passes, builder.icmp_unsigned("==", label, here))
            builder.store(builder.select(moves, there, label), place, align=1)
        return context.get_dummy_value()

    return numba.void(at, planes, numba.intp, steps, numba.intp), generate
