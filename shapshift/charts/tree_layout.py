"""Which of a tree's nodes fit on a page, and where each stands."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from shapshift.charts.cards import MOST_SLOTS, SPLIT_SLOTS
from shapshift.results.finding import Finding
from shapshift.subgroups.tree import SubgroupTree

# Widths are in slots. A leaf takes one, and so does a branch that is folded away.
_MOST_LEVELS = 9
_MOST_TRIED = 60
_LEVELS_ABOVE_UNFOLDED = 3

_Outline = list[tuple[float, float]]  # a branch's left and right edge, level by level


@dataclass(frozen=True)
class Layout:
    root: int
    opened: frozenset[int]  # the splits whose children are drawn
    places: dict[int, tuple[float, int]]  # each drawn node's centre and level
    left: float
    right: float


def tree_layout(finding: Finding, unfolded: int | None = None) -> Layout:
    """Open the way to the unfolded node, then to the largest factors, for as long as they fit."""
    tree = finding.tree.partition

    def may_open(way: list[int]) -> bool:
        return not any(finding.withholds(finding.factor(node)) for node in way)

    layout = _placed(tree, 0, ())
    if unfolded is not None and may_open(_way(tree, 0, unfolded)):
        # Unfolding must not move a picture that already shows it.
        plain = tree_layout(finding)
        if unfolded in plain.opened or (tree.is_leaf[unfolded] and unfolded in plain.places):
            return plain
        way = _way(tree, 0, unfolded)
        layout = _placed(tree, 0, way)
        if not _fits(layout):
            way = way[-_LEVELS_ABOVE_UNFOLDED - 1 :]
            layout = _placed(tree, way[0], way)
    wanted = finding.ranked[_is_below(tree, layout.root, finding.ranked)][:_MOST_TRIED].tolist()
    for node in [layout.root, *wanted]:
        way = _way(tree, layout.root, node)
        if len(way) < _MOST_LEVELS and may_open(way) and not layout.opened.issuperset(way):
            wider = _placed(tree, layout.root, layout.opened.union(way))
            layout = wider if _fits(wider) else layout
    return layout


def branch_end(tree: SubgroupTree, node: int) -> int:
    """A branch's nodes are numbered from its root up to, and not including, this."""
    while not tree.is_leaf[node]:
        node = int(tree.right[node])
    return node + 1


def _is_below(tree: SubgroupTree, root: int, nodes: np.ndarray) -> np.ndarray:
    return (nodes >= root) & (nodes < branch_end(tree, root))


def _way(tree: SubgroupTree, root: int, node: int) -> list[int]:
    """The splits from `root` down to a node, and the node itself if it is one."""
    way = [] if tree.is_leaf[node] else [node]
    while node != root:
        node = int(tree.parent[node])
        way.append(node)
    return way[::-1]


def _fits(layout: Layout) -> bool:
    levels = 1 + max(level for _, level in layout.places.values())
    return layout.right - layout.left <= MOST_SLOTS and levels <= _MOST_LEVELS


def _placed(tree: SubgroupTree, root: int, opened: Collection[int]) -> Layout:
    """Push each pair of branches together until their outlines touch (Reingold and Tilford)."""
    outlines: dict[int, _Outline] = {}
    spread = {}
    for node in sorted(opened, reverse=True):
        yes, no = (outlines.pop(child, [(-0.5, 0.5)]) for child in (node + 1, tree.right[node]))
        half = spread[node] = max(a[1] - b[0] for a, b in zip(yes, no, strict=False)) / 2
        pairs = zip_longest(
            [(a - half, b - half) for a, b in yes], [(a + half, b + half) for a, b in no]
        )
        below = [((a or b)[0], (b or a)[1]) for a, b in pairs]
        outlines[node] = [(-SPLIT_SLOTS / 2, SPLIT_SLOTS / 2), *below]
    places = {root: (0.0, 0)}
    for node in sorted(opened):
        x, level = places[node]
        places[node + 1] = (x - spread[node], level + 1)
        places[int(tree.right[node])] = (x + spread[node], level + 1)
    lefts, rights = zip(*outlines.get(root, [(-0.5, 0.5)]), strict=True)
    return Layout(root, frozenset(opened), places, min(lefts), max(rights))
