"""What makes one split of a subgroup better than another.

A `Cell` is a set of rows: W, WF, WFF and WW in P, then the same in Q. Scores have spread 1.
TEST, CONTEXT and OVERLAP divide the rows in two by something other than the side, as they say.
"""

import math
from typing import NamedTuple

import numpy as np

from shapshift.trees.evidence import Branches, share_evidence
from shapshift.trees.jit import kernel

Cell = tuple[float, float, float, float, float, float, float, float]

(
    IMPURITY,  # the paper's: a branch's share of the sides times the gap between its means
    VARIANCE,  # the naive surrogate's; on labels it ranks splits as Gini does
    CHANGE,  # the evidence that the share changed, less its cost
    TELLING,  # the log of the change in share times the gap in score, times its z-score
    # The next two read each half's weight and what a fit leaves of its side, and give the evidence
    # that a test's share changed in a context, less the split's cost.
    TEST,  # The split is the test; the halves are the rows in a given context, and the others.
    CONTEXT,  # A branch is the context; the halves are the rows that pass a given test, and fail.
    OVERLAP,  # how closely the branches match those of a given test; halves as for CONTEXT
    # The evidence that a branch differs from all other rows, less the split's cost. It reads the
    # first half alone, as a weight, a residual, its square, and rows.
    SEGMENT,
) = range(8)

REFUSED = -math.inf
_NEW_SUBGROUP_EVIDENCE = 10.0


class Criterion(NamedTuple):
    kind: int
    weight_p: float = 1.0
    weight_q: float = 1.0
    least_rows: float = 3.0  # on each side of each branch
    least_change: float = 0.0  # CHANGE: the evidence needed for the change in share...
    change_costs: float = 0.0  # ...plus this many times the split's cost
    least_gap: float = 0.0  # and for the gap in score between the branches
    direction: float = 0.0  # TELLING: the sign that the effect must have, if any
    against_rest: bool = False  # TEST and CONTEXT: weigh the change against that outside
    everyone: Cell = (0.0,) * 8  # CONTEXT and SEGMENT: all the rows
    widest: float = math.inf  # CONTEXT: the most weight that one may have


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
    if kind == TEST:
        inside, outside = left[:2] + right[:2], left[4:6] + right[4:6]
        return _change_inside(inside, outside, rule.against_rest) / effect - 2 * cost
    if kind == CONTEXT:
        return max(in_context(rule, left), in_context(rule, right)) / effect - 2 * cost
    if kind == SEGMENT:
        return max(standing_out(rule, left), standing_out(rule, right)) / effect - 2 * cost
    if kind == OVERLAP:
        return max(overlap(left, right), overlap(right, left))
    p, q = (left[0], left[3], right[0], right[3]), (left[4], left[7], right[4], right[7])
    if kind == TELLING:
        before, after = p[0] / (p[0] + p[2]), q[0] / (q[0] + q[2])
        moved = (after - before) * gap(left, right)[0]
        moved = moved * rule.direction if rule.direction else abs(moved) + 1e-100
        sureness = abs(after - before) / math.sqrt((before + after) * (2 - before - after))
        return math.log(moved * (sureness + 1e-100)) if moved > 0 and sureness >= 0 else REFUSED
    left_sides, right_sides = _sides_present(rule, left), _sides_present(rule, right)
    if left_sides + right_sides < 4:
        # A label may be new or gone, if its rows are too many to be chance.
        is_lone = min(left[0], left[4]) == 0 if left_sides < 2 else min(right[0], right[4]) == 0
        needed = (2 * cost + _NEW_SUBGROUP_EVIDENCE) * effect
        if not (is_label and is_lone and left_sides + right_sides == 3):
            return REFUSED
        if share_evidence(p, q, needed) <= needed:
            return REFUSED
    if kind == IMPURITY:
        return -_impurity(rule, left) - _impurity(rule, right)
    if kind == VARIANCE:
        return (left[1] + left[5]) ** 2 / (left[0] + left[4]) + (right[1] + right[5]) ** 2 / (
            right[0] + right[4]
        )
    needed = rule.least_change + rule.change_costs * cost
    evidence = share_evidence(p, q, max(needed, floor + 2 * cost) * effect) / effect
    if evidence - 2 * cost <= floor or evidence < needed or gap(left, right)[1] < rule.least_gap:
        return REFUSED
    return evidence - 2 * cost


@kernel
def unsplit_merit(rule: Criterion, cell: Cell) -> float:
    """What a split's merit is measured from."""
    if rule.kind == IMPURITY:
        return -_impurity(rule, cell)
    return (cell[1] + cell[5]) ** 2 / (cell[0] + cell[4]) if rule.kind == VARIANCE else 0.0


@kernel
def in_context(rule: Criterion, cell: Cell) -> float:
    everyone = rule.everyone
    if cell[0] + cell[4] >= rule.widest:
        return 0.0
    outside = (
        everyone[0] - cell[0],
        everyone[1] - cell[1],
        everyone[4] - cell[4],
        everyone[5] - cell[5],
    )
    return _change_inside(cell[:2] + cell[4:6], outside, rule.against_rest)


@kernel
def _change_inside(inside: Branches, outside: Branches, against_rest: bool) -> float:
    """Each holds the weight and the residual of the rows that pass a test, then of the others."""
    if min(inside[0], inside[2]) <= 0:
        return 0.0
    change, variance = inside[1] / inside[0] - inside[3] / inside[2], 1 / inside[0] + 1 / inside[2]
    if against_rest and min(outside[0], outside[2]) > 0:
        change -= outside[1] / outside[0] - outside[3] / outside[2]
        variance += 1 / outside[0] + 1 / outside[2]
    return change**2 / variance


@kernel
def standing_out(rule: Criterion, cell: Cell) -> float:
    weight, residual, squares, rows = rule.everyone[:4]
    others = weight - cell[0]
    if min(cell[3], rows - cell[3]) < rule.least_rows or min(cell[0], others) <= 0:
        return REFUSED
    # A few rows may show too little spread, so none is taken to have less than all have.
    usual = squares / weight
    variance = max(cell[2], usual * cell[0]) / cell[0] ** 2
    variance += max(squares - cell[2], usual * others) / others**2
    return (cell[1] / cell[0] - (residual - cell[1]) / others) ** 2 / (variance + 1e-12)


@kernel
def overlap(left: Cell, right: Cell) -> float:
    both, neither, differ = left[0], right[4], left[4] + right[0]
    return min(both, neither) / (min(both, neither) + differ) if differ else 1.0


@kernel
def _sides_present(rule: Criterion, cell: Cell) -> int:
    least = rule.least_rows
    in_p = cell[0] > 0 and cell[0] ** 2 > (least - 0.5) * cell[3]
    return in_p + (cell[4] > 0 and cell[4] ** 2 > (least - 0.5) * cell[7])


@kernel
def _impurity(rule: Criterion, cell: Cell) -> float:
    if min(cell[0], cell[4]) <= 0:
        return 0.0
    share = (cell[0] / rule.weight_p + cell[4] / rule.weight_q) / 2
    return share * abs(cell[5] / cell[4] - cell[1] / cell[0])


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
