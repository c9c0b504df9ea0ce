"""The one array form that every library's trees are read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from shapshift.errors import ShapShiftError
from shapshift.trees.jit import kernel

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """A binary tree, an array entry per node. Node 0 is the root; parents precede children.

    A row goes left at a numeric split when `x <= threshold`, compared exactly, and at a category
    split when its code is in `categories[node]`. NaN goes left where `missing_left` is set.
    """

    left: np.ndarray  # int32; LEAF at a leaf
    right: np.ndarray  # int32; LEAF at a leaf
    feature: np.ndarray  # int32; a row of the feature matrix
    threshold: np.ndarray  # float64
    missing_left: np.ndarray  # bool
    value: np.ndarray  # float64 (nodes, outputs); read at leaves only
    cover: np.ndarray | None = None  # float64; the training weight that reached each node
    categories: Mapping[int, np.ndarray] = field(default_factory=dict)  # codes, none negative

    @property
    def leaf_count(self) -> int:
        return (len(self.left) + 1) // 2


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose raw prediction is `base + (sum of leaf values) / divisor`.

    Its input is a feature matrix: C-contiguous `(features, rows)` of `dtype`, with NaN for a
    missing value and categories as whole-number codes.
    """

    trees: tuple[Tree, ...]
    feature_count: int
    base: np.ndarray  # float64 (outputs,)
    first_output: np.ndarray  # int32 (trees,); a tree's values add to the outputs from here on
    divisor: float = 1.0  # Dividing last keeps a forest's tied votes exactly tied.
    dtype: type = np.float32  # The precision in which the library reads its input.


def checked_tree(
    *,
    left: ArrayLike,
    right: ArrayLike,
    feature: ArrayLike,
    threshold: ArrayLike,
    missing_left: ArrayLike,
    value: ArrayLike,
    feature_count: int,
    cover: ArrayLike | None = None,
    categories: Mapping[int, np.ndarray] | None = None,
) -> Tree:
    """Build a tree from arrays of unknown quality, where a negative `left` marks a leaf.

    Kernels follow indices unchecked, so cycles and stray indices are refused here. Nodes are
    renumbered depth first, and those that the root does not reach are dropped.
    """
    left, right, feature = (np.ascontiguousarray(a, np.int64) for a in (left, right, feature))
    threshold, value = np.asarray(threshold, np.float64), np.asarray(value, np.float64)
    missing_left = np.asarray(missing_left, np.bool_)
    covers = None if cover is None else np.asarray(cover, np.float64)
    arrays = [right, feature, threshold, missing_left, value, left if covers is None else covers]
    complete = len(left) > 0 and all(len(array) == len(left) for array in arrays)
    order = depth_first(left, right) if complete else left[:0]
    is_split = left[order] >= 0
    used = feature[order][is_split]
    if len(order) == 0 or (used < 0).any() or (used >= feature_count).any():
        raise ShapShiftError(
            "The model is damaged: a tree has a cycle, or points to a node or column that does "
            "not exist. Save the model again."
        )
    number = np.full(len(left), LEAF, np.int32)
    number[order] = np.arange(len(order))
    return Tree(
        left=np.where(is_split, number.take(left[order], mode="clip"), np.int32(LEAF)),
        right=np.where(is_split, number.take(right[order], mode="clip"), np.int32(LEAF)),
        feature=np.where(is_split, feature[order], 0).astype(np.int32),
        threshold=threshold[order],
        missing_left=missing_left[order],
        value=value.reshape(len(left), -1)[order],
        cover=None if covers is None else covers[order],
        categories={
            int(number[node]): np.asarray(codes, np.int64)
            for node, codes in (categories or {}).items()
            if number[node] != LEAF and left[node] >= 0
        },
    )


@kernel
def depth_first(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The nodes that the root reaches, left branch first; empty if they are not a tree."""
    order = np.empty(len(left), np.int64)
    seen = np.zeros(len(left), np.bool_)
    stack = np.zeros(len(left) + 2, np.int64)
    waiting, count = 1, 0
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if node < 0 or node >= len(left) or seen[node]:
            return order[:0]
        seen[node] = True
        order[count] = node
        count += 1
        if left[node] >= 0:
            stack[waiting], stack[waiting + 1] = right[node], left[node]
            waiting += 2
    return order[:count]


@kernel
def node_depths(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    depth = np.zeros(len(left), np.int32)
    for node in range(len(left)):
        if left[node] != LEAF:
            depth[left[node]] = depth[right[node]] = depth[node] + 1
    return depth
