"""Rows that hold the sums of other rows.

A total stands next to the block of rows that it sums, and subtotals follow one another, so the
search walks from total to total.
"""

import re

import numpy as np
import pyarrow as pa

from shapshift.tables.layout.header import JUDGED_COLUMNS
from shapshift.tables.layout.sums import STEP_BITS, Step, Table
from shapshift.tables.texts import tidy

_SURE_BITS = 10  # for totals that account for the whole table
_SURE_BITS_OF_A_PART = 25  # for those that leave rows over, since they could have stood anywhere
_SKIP_BITS = 2  # more for each row that is neither a total nor in a block
_MOST_SKIPS = 3  # higher totals, or other remarks, in a row
_MOST_WEAK_STEPS = 20
_MOST_LEVELS = 6
_GLANCE_ROWS = 2000
_SEARCHED_ROWS = 20_000  # A longer table is searched only if a glance at its ends gives cause.
_NAMED_TOTAL = re.compile(
    r"(grand |sub ?)?(totals?|totale|totaal|sum|summe|gesamt\w*|somme)\b.{0,20}"
)


def find_totals(columns: list[pa.ChunkedArray]) -> np.ndarray:
    """Whether each row is a total or a subtotal."""
    count = len(columns[0]) if columns else 0
    is_total = np.zeros(count, bool)
    if count < 3:
        return is_total
    judged = columns[:JUDGED_COLUMNS]
    if count > _SEARCHED_ROWS:
        top = Table.of([column[:_GLANCE_ROWS] for column in judged])
        bottom = Table.of([column[count - _GLANCE_ROWS :] for column in judged])
        ends = top, bottom.only(np.arange(_GLANCE_ROWS)[::-1])
        if not any(map(_may_start_with_total, ends)):
            return is_total
    table = Table.of(judged)
    is_total[averages := _averages_below(table)] = True
    for _ in range(_MOST_LEVELS):  # Once subtotals are gone, the level above them adds up.
        rest = np.flatnonzero(~is_total)
        for order in (rest[::-1], rest):
            if found := _leading_totals(table.only(order)):
                is_total[order[found]] = True
                break
        else:
            break
    is_total[-1] |= _says_total(columns, table.numbers, ~is_total)
    if is_total[-_MOST_SKIPS:].sum() == len(averages):
        is_total[averages] = False  # With no total beside them, they may be gaps that were filled.
    return is_total


def _averages_below(table: Table) -> list[int]:
    """A row of averages often comes with the total, and would spoil its sums."""
    count = len(table.numbers)
    for end in range(count - 1, max(count - _MOST_SKIPS - 1, 2), -1):
        if found := [row for row in range(end, count) if table.mean_bits(row, end) > _SURE_BITS]:
            return found
    return []


def _says_total(columns: list[pa.ChunkedArray], numbers: np.ndarray, is_data: np.ndarray) -> bool:
    """A few small numbers cannot rule out chance, but then the last row's own word will do."""
    label = next(filter(None, (tidy(column[-1].as_py() or "") for column in columns)), "")
    last, sums = numbers[-1], np.nansum(numbers[:-1][is_data[:-1]], axis=0)
    is_sum = (last != 0) & np.isclose(sums, last, rtol=1e-3)
    return bool(_NAMED_TOTAL.fullmatch(label.lower()) and is_sum.any())


def _may_start_with_total(table: Table) -> bool:
    """Of a table's first rows: whether their totals add up, or may sum rows beyond them."""
    sizes = np.abs(table.values)
    first = sizes[: _MOST_SKIPS + 1].max(axis=0)
    usual, whole = np.sort(sizes, axis=0)[-8], np.abs(table.values.sum(axis=0))
    is_large = (first > 2 * usual) & (first > whole / 10)
    return bool(is_large.any()) or sum(max(s.bits, 0) for s in _walk(table, 0)) > _SURE_BITS


def _leading_totals(table: Table) -> list[int]:
    """The rows that each sum those that follow them."""
    if not table.numbers.size:
        return []
    # The first row may be a total of totals, and the largest one a total amid the table.
    starts = dict.fromkeys([0, 1, *np.abs(table.values).argmax(axis=0)[:5].tolist()])
    walks = (_convincing(table, _walk(table, start)) for start in starts)
    return [step.row for step in max(walks, key=_evidence)]


def _convincing(table: Table, steps: list[Step]) -> list[Step]:
    count = len(table.numbers)
    if not steps or steps[0].row > _MOST_SKIPS or count - steps[-1].end > _MOST_SKIPS:
        steps = [
            s for s in steps if s.bits_alone > _SURE_BITS and table.label_bits(s.row, s.marks) > 2
        ]
        return steps if sum(step.bits_alone for step in steps) > _SURE_BITS_OF_A_PART else []
    best = max(steps, key=lambda step: step.bits)
    skips = count - sum(step.end - step.row for step in steps)
    needed = _SURE_BITS + _SKIP_BITS * skips
    is_special = [_are_special(column, steps, best) for column in table.labels.T]
    steps = [
        step
        for step in steps
        if (step.bits >= _SURE_BITS or _is_labelled_like(table, step, best))
        and (not is_special or any(at < 0 or is_special[at][step.row] for at in step.marks))
    ]
    is_most = 2 * sum(step.end - step.row for step in steps) > count
    return steps if is_most and _evidence(steps) >= needed else []


def _walk(table: Table, row: int) -> list[Step]:
    steps: list[Step] = []
    skips = weak = 0
    while row < len(table.numbers) - 1 and skips <= _MOST_SKIPS and weak < _MOST_WEAK_STEPS:
        step = table.step(row)
        if step and not _holds_a_surer_total(table, step):
            steps.append(step)
            row, skips, weak = step.end, 0, weak + 1 if step.bits < STEP_BITS else 0
        else:
            row, skips = row + 1, skips + 1
    return steps


def _holds_a_surer_total(table: Table, step: Step) -> bool:
    """A total of subtotals may equal the first of them, or some run of rows by chance."""
    inner = map(table.step, range(step.row + 1, min(step.row + _MOST_SKIPS, step.end)))
    return any(each and each.bits > max(step.bits, STEP_BITS) for each in inner)


def _is_labelled_like(table: Table, step: Step, best: Step) -> bool:
    """Small sums fit by chance, so they count only under a label that most rows do not have."""
    return set(best.marks) <= set(step.marks) and table.label_bits(step.row, step.marks) > 1


def _are_special(labels: np.ndarray, steps: list[Step], best: Step) -> np.ndarray:
    """The rows that are blank, or have a label that only totals have."""
    is_summed, is_other = np.zeros(len(labels), bool), np.ones(len(labels), bool)
    for step in steps:
        is_summed[step.row + 1 : step.end], is_other[step.row] = True, False
    # The walk passes over higher totals, which may be called "All" just as its own are.
    is_other &= is_summed | (labels != labels[best.row])
    return (labels < 0) | ~np.isin(labels, labels[is_other])


def _evidence(steps: list[Step]) -> float:
    return sum(step.bits for step in steps)
