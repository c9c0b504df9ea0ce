"""What lies beside a tree: changes that it does not name, and conditions that would do as well."""

from collections.abc import Collection

import numpy as np

from shapshift.subgroups.base import Subgroups, Twin
from shapshift.subgroups.criteria import CHANGE, OVERLAP, Criterion, as_cell, gap, overlap
from shapshift.subgroups.growth import Grower
from shapshift.subgroups.histograms import Contrast, Histograms
from shapshift.subgroups.scan import scan
from shapshift.subgroups.study import SEARCH_EDGES, Study
from shapshift.tables.conditions import Condition
from shapshift.trees.tally import W

_LEAST_MOVE = 0.02
_MOST_ALIKE = 3
_LEAST_OVERLAP = 0.8


def lone_changes(
    contrast: Contrast, skipped: Collection[str]
) -> list[tuple[Condition, float, float, float]]:
    """Each column's clearest change, surest first.

    Gives the condition, its share of P and of Q, and how far that alone would move the mean.
    """
    binned, found = contrast.binned, []
    changes = Grower(contrast, CHANGE, least_change=6.0, change_costs=2.0)
    for split in changes.scan((), each=True).top(len(binned.columns)):
        inside, outside = contrast.totals((split,)), contrast.totals((split.flipped(),))
        p, q = (inside[:, W] / contrast.weights).tolist()
        effect = (q - p) * gap(as_cell(inside), as_cell(outside))[0] * binned.spread
        if abs(q - p) >= _LEAST_MOVE and binned.columns[split.column].name not in skipped:
            found.append((binned.condition(split), p, q, effect))
    return found


def look_alikes(study: Study, tree: Subgroups, node: int) -> list[Twin]:
    """Conditions on other columns that split a node's rows nearly as its own does."""
    binned = study.binned(SEARCH_EDGES)
    members = [tree.members(node, side.table) for side in study.whole_sides]
    given, passing = (np.concatenate(masks) for masks in zip(*members, strict=True))
    histogram = Histograms(binned, [passing, given & ~passing]).histogram(())
    layout, column, found = binned.layout, tree.condition(node).column, []
    best = scan(layout, histogram, Criterion(OVERLAP), np.ones(len(layout.form)), each=True)
    for split in best.top(_MOST_ALIKE + 1):
        condition = binned.condition(split)
        own = histogram[:, layout.start[split.column] : layout.start[split.column + 1]]
        left, right = (as_cell(branch.bins @ own) for branch in (split, split.flipped()))
        same, opposite = overlap(left, right), overlap(right, left)
        if max(same, opposite) >= _LEAST_OVERLAP and condition.column != column:
            alike = condition if same > opposite else condition.negated()
            found.append(Twin(node, alike, max(same, opposite)))
    return found[:_MOST_ALIKE]
