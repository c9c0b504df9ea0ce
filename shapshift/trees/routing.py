"""Send rows down the trees of a forest, and add up their predictions."""

from typing import NamedTuple

import numpy as np

from shapshift.trees.form import LEAF, Forest
from shapshift.trees.jit import kernel

# A block's nodes and the features that one tree reads stay in the first-level cache.
_SWEEP_BLOCK = 512
_WALK_BLOCK = 256
# Above this many vector passes over a block, walking each row down is quicker.
_MOST_SWEEPS = 110
_SWEEPS_PER_CATEGORY_SPLIT = 6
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
        self._values = np.concatenate([tree.value for tree in trees])
        self._node_type = np.uint8 if np.diff(self.nodes.start).max() <= 256 else np.uint32
        sweeps = [t.leaf_count + _SWEEPS_PER_CATEGORY_SPLIT * len(t.categories) for t in trees]
        self._is_swept = np.array(sweeps) <= _MOST_SWEEPS
        self._has_sets = np.array([bool(tree.categories) for tree in trees])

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
        leaves = np.empty((len(self.forest.trees), matrix.shape[1]), self._node_type)
        # Separate calls, so that only the kernels that a model needs are compiled.
        for route, chosen in (
            (_sweep, self._is_swept),
            (_walk, ~self._is_swept & ~self._has_sets),
            (_walk_with_sets, ~self._is_swept & self._has_sets),
        ):
            if chosen.any():
                route(self.nodes, np.flatnonzero(chosen), matrix, leaves)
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
def _sweep(nodes: Nodes, trees: np.ndarray, matrix: np.ndarray, leaves: np.ndarray) -> None:
    """Apply each split to a whole block without branches, which LLVM vectorises."""
    at = np.empty(_SWEEP_BLOCK, np.int32)
    for begin in range(0, matrix.shape[1], _SWEEP_BLOCK):
        size = min(_SWEEP_BLOCK, matrix.shape[1] - begin)
        for tree in trees:
            first = nodes.start[tree]
            at[:] = 0
            for node in range(first, nodes.start[tree + 1]):
                here = np.int32(node - first)
                left, right = np.int32(nodes.children[node, 0]), np.int32(nodes.children[node, 1])
                if left == here:
                    continue
                x = matrix[nodes.feature[node], begin : begin + size]
                limit = nodes.threshold[node]
                if nodes.set_start[node]:
                    in_set, codes = nodes.in_set[nodes.set_start[node] :], nodes.set_size[node]
                    if_missing = right if nodes.missing_right[node] else left
                    for row in range(size):
                        child = left if in_set[_set_position(x[row], codes)] else right
                        child = child if x[row] == x[row] else if_missing
                        at[row] = _moved(at[row], here, child)
                elif nodes.missing_right[node]:
                    for row in range(size):
                        at[row] = _moved(at[row], here, left if x[row] <= limit else right)
                else:
                    for row in range(size):
                        at[row] = _moved(at[row], here, right if x[row] > limit else left)
            ends = leaves[tree, begin : begin + size]
            for row in range(size):
                ends[row] = at[row]


@kernel
def _moved(at: int, here: int, child: int) -> int:
    # As arithmetic: a plain conditional becomes a masked store, which is slow on AMD.
    return np.int32(at + (np.int32(child - here) if at == here else np.int32(0)))  # type: ignore[return-value]


@kernel
def _walk(nodes: Nodes, trees: np.ndarray, matrix: np.ndarray, leaves: np.ndarray) -> None:
    _walk_levels(nodes, trees, matrix, leaves, False)


@kernel
def _walk_with_sets(
    nodes: Nodes, trees: np.ndarray, matrix: np.ndarray, leaves: np.ndarray
) -> None:
    _walk_levels(nodes, trees, matrix, leaves, True)


def _walk_levels_source(
    nodes: Nodes, trees: np.ndarray, matrix: np.ndarray, leaves: np.ndarray, has_sets: bool
) -> None:
    """Advance a block a level at a time, so that its rows' memory reads overlap."""
    at, rows = np.empty(_WALK_BLOCK, np.uint32), np.empty(_WALK_BLOCK, np.uint32)
    for tree in trees:
        first = nodes.start[tree]
        children, feature = nodes.children[first:], nodes.feature[first:]
        threshold, missing_right = nodes.threshold[first:], nodes.missing_right[first:]
        set_start, set_size = nodes.set_start[first:], nodes.set_size[first:]
        ends = leaves[tree]
        for begin in range(0, matrix.shape[1], _WALK_BLOCK):
            active = min(_WALK_BLOCK, matrix.shape[1] - begin)
            for slot in range(active):
                at[slot], rows[slot] = 0, begin + slot
            while active:
                for _ in range(3):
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
                kept = np.uint64(0)
                for slot in range(active):
                    node, row = at[slot], rows[slot]
                    ends[row] = node
                    at[kept], rows[kept] = node, row
                    kept += np.uint64(children[node, 0] != node)
                active = np.int64(kept)  # type: ignore[assignment]


_walk_levels = kernel(_walk_levels_source, inline="always")


@kernel
def _add_values(
    start: np.ndarray,
    values: np.ndarray,
    first_output: np.ndarray,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    for tree in range(len(leaves)):
        ends, own = leaves[tree], values[start[tree] :]
        for output in range(values.shape[1]):
            total = sums[first_output[tree] + output]
            for row in range(len(ends)):
                total[row] += own[ends[row], output]
