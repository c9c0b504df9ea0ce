"""What makes one split of a subgroup better than another.

A `Cell` is a set of rows: W, WF, WFF and WW in P, then the same in Q. Scores have spread 1.
"""

import math
from typing import NamedTuple

import numpy as np

from shapshift.trees.evidence import share_evidence
from shapshift.trees.jit import kernel

Cell = tuple[float, float, float, float, float, float, float, float]

(
    IMPURITY,  # the paper's: a branch's share of the sides times the gap between its means
    VARIANCE,  # the naive surrogate's; on labels it ranks splits as Gini does
    SURE_IMPURITY,  # the paper's, allowing for noise, among splits with enough evidence
    CHANGE,  # the evidence that the share changed, less its cost
    VALUE_MOVED,  # the change in share times the gap in score
    MEAN_MOVED,  # the evidence that the mean moved within one branch, less its cost
    CONTEXT,  # the evidence that a given test's share changed within one branch, less its cost
    OVERLAP,  # how closely the branches match those of a given test
) = range(8)

REFUSED = -math.inf
_NEW_SUBGROUP_EVIDENCE = 10.0


class Criterion(NamedTuple):
    """For CONTEXT and OVERLAP, a cell holds W and WW of the rows that pass the test, then of those
    that fail it, in each side's four places."""

    kind: int
    weight_p: float
    weight_q: float
    least_rows: float = 3.0  # on each side of each branch
    least_change: float = 0.0  # the evidence needed for the change in share...
    change_costs: float = 0.0  # ...plus this many times the split's cost
    least_gap: float = 0.0  # and likewise for the gap in score between the branches
    gap_costs: float = 0.0
    score_effect: float = 1.0  # how much shared units inflate the variance of a mean score


@kernel
def merit(
    rule: Criterion,
    left: Cell,
    right: Cell,
    cost: float,
    effect: float,
    is_label: bool,
    floor: float,
) -> float:
    """A split's merit, or REFUSED. Anything at or below `floor` may be refused unexamined."""
    kind = rule.kind
    if kind == CONTEXT:
        needed = (floor + 2 * cost) * effect
        return max(within(left, needed), within(right, needed)) / effect - 2 * cost
    if kind == OVERLAP:
        return max(overlap(left, right), overlap(right, left))
    p, q = (left[0], left[3], right[0], right[3]), (left[4], left[7], right[4], right[7])
    left_sides, right_sides = _sides_present(rule, left), _sides_present(rule, right)
    if left_sides + right_sides < 4:
        # A label may be new or gone, if its rows are too many to be chance.
        is_lone = min(left[0], left[4]) == 0 if left_sides < 2 else min(right[0], right[4]) == 0
        needed = (2 * cost + _NEW_SUBGROUP_EVIDENCE) * effect
        if not (is_label and is_lone and left_sides + right_sides == 3 and kind != MEAN_MOVED):
            return REFUSED
        if share_evidence(p, q, needed) <= needed:
            return REFUSED
    if kind == IMPURITY:
        return -_impurity(rule, left, 0.0) - _impurity(rule, right, 0.0)
    if kind == VARIANCE:
        return (left[1] + left[5]) ** 2 / (left[0] + left[4]) + (right[1] + right[5]) ** 2 / (
            right[0] + right[4]
        )
    if kind == MEAN_MOVED:
        return max(mean_moved(left), mean_moved(right)) / rule.score_effect - 2 * cost
    needed = rule.least_change + rule.change_costs * cost
    if kind == CHANGE:
        result = share_evidence(p, q, max(needed, floor + 2 * cost) * effect) / effect - 2 * cost
    elif kind == VALUE_MOVED:
        result = abs((q[0] / (q[0] + q[2]) - p[0] / (p[0] + p[2])) * gap(left, right)[0])
    else:
        result = -_impurity(rule, left, rule.score_effect) - _impurity(
            rule, right, rule.score_effect
        )
    if result <= floor:
        return REFUSED
    if needed > 0 and share_evidence(p, q, needed * effect) < needed * effect:
        return REFUSED
    is_relevant = (
        gap(left, right)[1] >= (rule.least_gap + rule.gap_costs * cost) * rule.score_effect
    )
    return result if is_relevant else REFUSED


@kernel
def unsplit_merit(rule: Criterion, cell: Cell) -> float:
    """What a split's merit is measured from."""
    if rule.kind in (IMPURITY, SURE_IMPURITY):
        return -_impurity(rule, cell, rule.score_effect if rule.kind == SURE_IMPURITY else 0.0)
    return (cell[1] + cell[5]) ** 2 / (cell[0] + cell[4]) if rule.kind == VARIANCE else 0.0


@kernel
def within(cell: Cell, floor: float) -> float:
    return share_evidence(
        (cell[0], cell[1], cell[2], cell[3]), (cell[4], cell[5], cell[6], cell[7]), floor
    )


@kernel
def overlap(left: Cell, right: Cell) -> float:
    both, neither = left[0] + left[4], right[2] + right[6]
    differ = left[2] + left[6] + right[0] + right[4]
    return min(both, neither) / (min(both, neither) + differ) if differ else 1.0


@kernel
def _sides_present(rule: Criterion, cell: Cell) -> int:
    least = rule.least_rows
    in_p = cell[0] > 0 and cell[0] ** 2 > (least - 0.5) * cell[3]
    return in_p + (cell[4] > 0 and cell[4] ** 2 > (least - 0.5) * cell[7])


@kernel
def _difference(cell: Cell) -> tuple[float, float]:
    """Q's mean less P's, and its variance."""
    weight = cell[0] + cell[4]
    squares = cell[2] + cell[6] - (cell[1] + cell[5]) ** 2 / weight
    variance = max(squares, 0.0) / weight * (cell[3] / cell[0] ** 2 + cell[7] / cell[4] ** 2)
    return cell[5] / cell[4] - cell[1] / cell[0], variance


@kernel
def mean_moved(cell: Cell) -> float:
    difference, variance = _difference(cell)
    return difference**2 / (variance + 1e-12)


@kernel
def _impurity(rule: Criterion, cell: Cell, noise: float) -> float:
    if min(cell[0], cell[4]) <= 0:
        return 0.0
    difference, variance = _difference(cell)
    share = (cell[0] / rule.weight_p + cell[4] / rule.weight_q) / 2
    return share * math.sqrt(difference**2 + noise * variance)


@kernel
def gap(left: Cell, right: Cell) -> tuple[float, float]:
    """The left branch's mean score less the right's, and the evidence for it.

    It is taken within each side, or any column that moved would seem to matter.
    """
    total = precision = 0.0
    for at in (0, 4):
        if min(left[at], right[at]) > 0:
            own = 1 / (left[at + 3] / left[at] ** 2 + right[at + 3] / right[at] ** 2)
            total += own * (left[at + 1] / left[at] - right[at + 1] / right[at])
            precision += own
    weight = left[0] + left[4] + right[0] + right[4]
    mean = (left[1] + left[5] + right[1] + right[5]) / weight
    variance = (left[2] + left[6] + right[2] + right[6]) / weight - mean**2
    if precision == 0 or variance < 1e-6:
        return 0.0, 0.0
    return total / precision, total**2 / precision / variance


def as_cell(totals: np.ndarray) -> Cell:
    return tuple(totals.ravel().tolist())
