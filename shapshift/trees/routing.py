"""Send rows down the trees of a forest, and add up their predictions."""

from typing import NamedTuple

import numpy as np

from shapshift.trees.crowns import LABELS, exit_labels, plan_crowns
from shapshift.trees.form import LEAF, Forest
from shapshift.trees.jit import kernel

_WALK_BLOCK = 256
_CHUNK_CELLS = 4_000_000


class Nodes(NamedTuple):
    """Every tree's nodes end to end. Children count from their tree's start."""

    start: np.ndarray  # (trees + 1,)
    children: np.ndarray  # (nodes, 2); a leaf is its own child
    feature: np.ndarray
    threshold: np.ndarray  # in the forest's dtype
    missing_right: np.ndarray
    set_start: np.ndarray  # into `in_set`; 0 at a numeric split
    set_size: np.ndarray
    in_set: np.ndarray  # per category split, a flag for each code and a last False


class Router:
    """A forest packed for the kernels. Safe to share between threads."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.nodes = _pack(forest)
        trees = forest.trees
        self._values = np.ascontiguousarray(np.concatenate([tree.value for tree in trees]).T)
        self._crowns = plan_crowns(forest, self.nodes.start, self.nodes.threshold)
        self._are_small = np.diff(self.nodes.start).max() <= LABELS
        self._has_sets = any(tree.categories for tree in trees)

    @property
    def chunk_rows(self) -> int:
        """How many rows to route at once, so that memory does not grow with the table."""
        widest = max(len(self.forest.trees), self.forest.feature_count)
        return int(np.clip(_CHUNK_CELLS // widest, 1024, 32768))

    def leaves(self, matrix: np.ndarray) -> np.ndarray:
        """The node where each row ends in each tree, `(trees, rows)`."""
        if len(matrix) != self.forest.feature_count:
            raise ValueError(f"expected {self.forest.feature_count} features, got {len(matrix)}")
        matrix = np.ascontiguousarray(matrix, self.forest.dtype)
        labels = exit_labels(self._crowns, matrix)
        if self._are_small:
            return labels
        leaves = np.empty(labels.shape, np.uint32)
        walk = _walk_with_sets if self._has_sets else _walk
        walk(self.nodes, self._crowns.exits, labels, matrix, leaves)
        return leaves

    def raw(self, leaves: np.ndarray) -> np.ndarray:
        """The raw predictions of routed rows, `(rows, outputs)`."""
        forest = self.forest
        sums = np.zeros((len(forest.base), leaves.shape[1]))
        first_output = np.asarray(forest.first_output, np.int32)
        _add_values(self.nodes.start, self._values, first_output, leaves, sums)
        return (sums / forest.divisor + forest.base[:, None]).T


def _pack(forest: Forest) -> Nodes:
    trees = forest.trees
    start = np.cumsum([0] + [len(tree.left) for tree in trees])
    children = np.empty((start[-1], 2), np.uint32)
    set_start, set_size = np.zeros((2, start[-1]), np.uint32)
    flags, used = [np.zeros(1, np.bool_)], 1
    for tree, first in zip(trees, start, strict=False):
        is_leaf, own = tree.left == LEAF, np.arange(len(tree.left), dtype=np.int32)
        children[first : first + len(own), 0] = np.where(is_leaf, own, tree.left)
        children[first : first + len(own), 1] = np.where(is_leaf, own, tree.right)
        for node, codes in tree.categories.items():
            size = int(codes.max(initial=-1)) + 1
            flags.append(np.zeros(size + 1, np.bool_))
            flags[-1][codes] = True
            set_start[first + node], set_size[first + node] = used, size
            used += size + 1
    exact = np.concatenate([tree.threshold for tree in trees])
    with np.errstate(over="ignore"):
        threshold: np.ndarray = exact.astype(forest.dtype)
        # Rounding down keeps `x <= threshold` exact for float32 input; the nearest does not.
        np.nextafter(threshold, -np.inf, out=threshold, where=threshold > exact)
    return Nodes(
        start=start,
        children=children,
        feature=np.concatenate([tree.feature for tree in trees]).astype(np.uint32),
        threshold=threshold,
        missing_right=~np.concatenate([tree.missing_left for tree in trees]),
        set_start=set_start,
        set_size=set_size,
        in_set=np.concatenate(flags),
    )


@kernel
def _set_position(code: float, size: int) -> int:
    """Where a code's flag is; codes out of range, and NaN, share the last one."""
    return np.uint32(code if 0 <= code < size else size)  # type: ignore[return-value]


@kernel
def _walk(
    nodes: Nodes, exits: np.ndarray, labels: np.ndarray, matrix: np.ndarray, leaves: np.ndarray
) -> None:
    _walk_levels(nodes, exits, labels, matrix, leaves, False)


@kernel
def _walk_with_sets(
    nodes: Nodes, exits: np.ndarray, labels: np.ndarray, matrix: np.ndarray, leaves: np.ndarray
) -> None:
    _walk_levels(nodes, exits, labels, matrix, leaves, True)


def _walk_levels_source(
    nodes: Nodes,
    exits: np.ndarray,
    labels: np.ndarray,
    matrix: np.ndarray,
    leaves: np.ndarray,
    has_sets: bool,
) -> None:
    """From the crown on, advance a block a level at a time, so that its memory reads overlap."""
    at, rows = np.empty(_WALK_BLOCK, np.uint32), np.empty(_WALK_BLOCK, np.uint32)
    for tree in range(len(leaves)):
        first = nodes.start[tree]
        children, feature = nodes.children[first:], nodes.feature[first:]
        threshold, missing_right = nodes.threshold[first:], nodes.missing_right[first:]
        set_start, set_size = nodes.set_start[first:], nodes.set_size[first:]
        ends = leaves[tree]
        for begin in range(0, matrix.shape[1], _WALK_BLOCK):
            active = min(_WALK_BLOCK, matrix.shape[1] - begin)
            for slot in range(active):
                at[slot], rows[slot] = exits[tree, labels[tree, begin + slot]], begin + slot
            while active:
                kept = np.uint64(0)
                for slot in range(active):
                    node, row = at[slot], rows[slot]
                    ends[row] = node
                    at[kept], rows[kept] = node, row
                    kept += np.uint64(children[node, 0] != node)
                active = np.int64(kept)
                for _ in range(2):
                    for slot in range(active):
                        node = at[slot]
                        x = matrix[feature[node], rows[slot]]
                        right = x > threshold[node]
                        if has_sets:
                            flag = nodes.in_set[set_start[node] + _set_position(x, set_size[node])]
                            is_set = set_start[node] != 0
                            right = (right & ~is_set) | (is_set & ~flag & (x == x))
                        right |= (x != x) & missing_right[node]
                        at[slot] = children[node, np.uint8(right)]


_walk_levels = kernel(_walk_levels_source, inline="always")


@kernel
def _add_values(
    start: np.ndarray,
    values: np.ndarray,
    first: np.ndarray,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    for output in range(len(sums)):
        total = sums[output]
        own = [tree for tree in range(len(leaves)) if 0 <= output - first[tree] < len(values)]
        # Four trees at a time, in their own order, to spare reading and writing the totals.
        for at in range(0, len(own) - 3, 4):
            a, b, c, d = own[at], own[at + 1], own[at + 2], own[at + 3]
            of_a, of_b = (
                values[output - first[a], start[a] :],
                values[output - first[b], start[b] :],
            )
            of_c, of_d = (
                values[output - first[c], start[c] :],
                values[output - first[d], start[d] :],
            )
            in_a, in_b, in_c, in_d = leaves[a], leaves[b], leaves[c], leaves[d]
            for row in range(len(total)):
                half = total[row] + of_a[in_a[row]] + of_b[in_b[row]]
                total[row] = half + of_c[in_c[row]] + of_d[in_d[row]]
        for tree in own[len(own) - len(own) % 4 :]:
            of_tree, in_tree = values[output - first[tree], start[tree] :], leaves[tree]
            for row in range(len(total)):
                total[row] += of_tree[in_tree[row]]
