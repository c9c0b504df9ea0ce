"""The best split of each column of a histogram, under any criterion."""

import math
from typing import NamedTuple

import numpy as np

from shapshift.subgroups.binning import CODES, LABELS, Layout, Split
from shapshift.subgroups.criteria import (
    CHANGE,
    CONTEXT,
    IMPURITY,
    REFUSED,
    SEGMENT,
    TELLING,
    TEST,
    VARIANCE,
    Cell,
    Criterion,
    merit,
)
from shapshift.trees.jit import kernel

MOST_LABELS_IN_SET = 6
_MOST_IN_SHORT_SET = 3  # of codes, or of labels that stand for a whole column
# A set of numbers reads worse than a threshold, so it must do better than one.
_COST_OF_CODE_SET = 2.0
_WORTH_OF_CODE_SET = 0.88
_WORTH_OF_LABEL = 0.95  # in a segment, for each after the first


class Scan(NamedTuple):
    """Per column, the best split."""

    layout: Layout
    merit: np.ndarray
    cost: np.ndarray
    is_set: np.ndarray
    inside: np.ndarray  # a flag per bin

    def split(self, column: int) -> Split:
        inside = self.inside[self.layout.start[column] : self.layout.start[column + 1]]
        return Split(
            int(column), inside.tobytes(), bool(self.is_set[column]), float(self.cost[column])
        )

    def best(self) -> tuple[float, Split | None]:
        column = int(self.merit.argmax())
        merit = float(self.merit[column])
        return merit, self.split(column) if merit > REFUSED else None

    def top(self, count: int) -> list[Split]:
        columns = np.argsort(-self.merit, kind="stable")[:count]
        return [self.split(column) for column in columns if self.merit[column] > REFUSED]


def scan(
    layout: Layout,
    histogram: np.ndarray,
    rule: Criterion,
    effects: np.ndarray,
    only: int | None = None,
    each: bool = False,
) -> Scan:
    """Unless `each`, a column that cannot beat an earlier one is left unexamined, as REFUSED."""
    count = len(layout.form)
    found = Scan(
        layout,
        np.full(count, REFUSED),
        np.zeros(count),
        np.zeros(count, np.bool_),
        np.zeros(layout.start[-1], np.bool_),
    )
    first, last = (0, count) if only is None else (only, only + 1)
    _scan(found, histogram, rule, effects, first, last, each)
    return found


@kernel
def _cell(h: np.ndarray, at: int) -> Cell:
    return (h[0, at, 0], h[0, at, 1], h[0, at, 2], h[0, at, 3],
            h[1, at, 0], h[1, at, 1], h[1, at, 2], h[1, at, 3])  # fmt: skip


@kernel
def _plus(a: Cell, b: Cell, sign: float) -> Cell:
    in_p = a[0] + sign * b[0], a[1] + sign * b[1], a[2] + sign * b[2], a[3] + sign * b[3]
    in_q = a[4] + sign * b[4], a[5] + sign * b[5], a[6] + sign * b[6], a[7] + sign * b[7]
    return in_p + in_q


@kernel
def _is_filled(cell: Cell) -> bool:
    return cell[0] + cell[4] > 0


@kernel
def _scan(
    found: Scan,
    histogram: np.ndarray,
    rule: Criterion,
    effects: np.ndarray,
    first: int,
    last: int,
    each: bool,
) -> None:
    layout, floor = found.layout, REFUSED
    nothing = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    is_published = rule.kind in (IMPURITY, VARIANCE)
    for column in range(first, last):
        begin, missing = layout.start[column], layout.start[column + 1] - 1
        total, filled = nothing, 0
        for at in range(begin, missing + 1):
            total = _plus(total, _cell(histogram, at), 1.0)
            filled += _is_filled(_cell(histogram, at))
        if filled < 2:
            continue
        form = layout.form[column]
        if form != LABELS:
            _thresholds(found, histogram, rule, effects[column], column, total, filled, floor)
        # For numbers, the sets on offer are a few codes, or only "is missing".
        has_codes = form == CODES and not is_published and filled > 2
        first_bin = begin if form == LABELS or has_codes else missing
        is_long = form == LABELS and rule.kind != TELLING and rule.kind != SEGMENT
        most = MOST_LABELS_IN_SET if is_long else _MOST_IN_SHORT_SET
        _sets(
            found, histogram, rule, effects[column], column, total, filled, floor, first_bin, most
        )
        if not each:
            floor = max(floor, found.merit[column])


@kernel
def _price(rule: Criterion) -> float:
    """What one unit of evidence is worth in the criterion's own units, for breaking near ties."""
    if rule.kind in (CHANGE, CONTEXT, TEST, SEGMENT):
        return 1.0
    return 0.02 if rule.kind == TELLING else 1e-9


@kernel
def _thresholds(
    found: Scan,
    histogram: np.ndarray,
    rule: Criterion,
    effect: float,
    column: int,
    total: Cell,
    filled: int,
    floor: float,
) -> None:
    layout, price = found.layout, _price(rule)
    begin, missing = layout.start[column], layout.start[column + 1] - 1
    ways = 2 if _is_filled(_cell(histogram, missing)) else 1
    cost = math.log(len(layout.form) * max(filled - ways, 1) * ways)
    best, best_at, best_way = floor, -1, 0
    for way in range(ways):
        left = _plus(_plus(total, total, -1.0), _cell(histogram, missing), float(way))
        present = _plus(total, _cell(histogram, missing), -1.0)
        below = _plus(total, total, -1.0)
        for at in range(begin, missing - 1):
            left = _plus(left, _cell(histogram, at), 1.0)
            below = _plus(below, _cell(histogram, at), 1.0)
            if _is_filled(below) and _is_filled(_plus(present, below, -1.0)):
                penalty = price * (layout.oddness[at] + 0.5 * way)
                right = _plus(total, left, -1.0)
                own = merit(rule, left, right, cost, effect, False, best + penalty) - penalty
                if own > best:
                    best, best_at, best_way = own, at, way
    if best_at >= 0:
        found.merit[column], found.cost[column] = best, cost
        found.inside[begin : best_at + 1] = True
        found.inside[missing] = best_way == 1


@kernel
def _sets(
    found: Scan,
    histogram: np.ndarray,
    rule: Criterion,
    effect: float,
    column: int,
    total: Cell,
    filled: int,
    floor: float,
    first_bin: int,
    most: int,
) -> None:
    """Add the label that helps most, again and again, and keep the best set on the way."""
    layout, price = found.layout, _price(rule)
    begin, missing = layout.start[column], layout.start[column + 1] - 1
    is_labels = layout.form[column] == LABELS
    has_rest = is_labels and _is_filled(_cell(histogram, missing - 1))
    cost = math.log(len(layout.form))
    if not is_labels and first_bin < missing:
        cost += _COST_OF_CODE_SET
    order = np.empty(most, np.int64)
    left, best, best_size = _plus(total, total, -1.0), max(floor, found.merit[column]), 0
    options = filled if first_bin < missing and filled > 2 else 1
    for size in range(
        1, min(most, filled - 1 if has_rest or filled > 2 * most else (filled + 1) // 2) + 1
    ):
        if options > 1:
            cost += math.log((options - size + 1) / size) + 0.5 * (size > 1)
        step, step_at = REFUSED, -1
        for at in range(first_bin, missing + 1):
            is_taken = is_labels and at == missing - 1
            for earlier in range(size - 1):
                is_taken |= order[earlier] == at
            if not is_taken and _is_filled(_cell(histogram, at)):
                wider = _plus(left, _cell(histogram, at), 1.0)
                is_label = is_labels or (at == missing and size == 1)
                own = merit(rule, wider, _plus(total, wider, -1.0), cost, effect, is_label, step)
                if own > step:
                    step, step_at = own, at
        if step_at < 0:
            break
        order[size - 1], left = step_at, _plus(left, _cell(histogram, step_at), 1.0)
        step -= 4 * price * (cost - math.log(len(layout.form))) if price < 1 else 0.0
        if not is_labels and size > 1 and price == 1 and step > 0:
            step *= _WORTH_OF_CODE_SET
        if rule.kind == SEGMENT and step > 0:
            step *= _WORTH_OF_LABEL ** (size - 1)
        if step > best:
            best, best_size, found.cost[column] = step, size, cost
    if best_size:
        found.merit[column], found.is_set[column] = best, True
        found.inside[begin : missing + 1] = False
        for index in range(best_size):
            found.inside[order[index]] = True
