"""Measure chosen subgroups on every row: one group against each of some others."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from shapshift.engine.coded import Coded, Passes, Sums, added, renumbered
from shapshift.engine.splitting import ShiftSplit, Splitter, split_sums
from shapshift.results.figures import Figures, Tally, freedom_of, measure
from shapshift.results.joint_figures import GroupSums, JointValues
from shapshift.subgroups.base import Choice
from shapshift.subgroups.factor_set import FactorSet
from shapshift.trees.jit import in_parallel
from shapshift.trees.overlap import Sway, add_sways, cell_sums, pair_sums
from shapshift.trees.tally import ROWS, tally_rows

_PAIR_BYTES = 100_000_000  # for the groups of one pass; more groups take more passes


class Measured(NamedTuple):
    tally: Tally  # of the partition's leaves, in every group
    figures: dict[int, Figures]  # by compared group; none for one without rows


def measure_groups(
    choice: Choice,
    passes: Passes,
    reference: int,
    others: Sequence[int],
    groups: int,
    splitter: Splitter | None = None,
) -> Measured:
    shape = groups, len(choice.tree.partition.conditions)
    if isinstance(choice.tree, FactorSet):
        return _measure_jointly(choice, choice.tree, passes, reference, others, shape, splitter)
    sums = passes.summed(partial(_tree_sums, shape, splitter is not None))
    if passes.has_units:
        sums |= passes.summed_by_unit(partial(_unit_products, shape))
    tally = _tally(sums, passes.centre)
    filled = _filled(tally, reference, others)

    def compare(group: int) -> Figures:
        figures = measure(choice, tally.pair(reference, group), len(filled))
        if splitter is None:
            return figures
        return splitter.split(sums, reference, group, passes.centre).added_to(figures, len(filled))

    return Measured(tally, dict(zip(filled, in_parallel(compare, filled), strict=True)))


def measure_sides(
    choice: Choice, passes: Passes, splitter: Splitter | None = None
) -> tuple[Tally, Figures]:
    tally, figures = measure_groups(choice, passes, 0, [1], 2, splitter)
    return tally, figures[1]


def _measure_jointly(
    choice: Choice,
    tree: FactorSet,
    passes: Passes,
    reference: int,
    others: Sequence[int],
    shape: tuple[int, int],
    splitter: Splitter | None,
) -> Measured:
    cells, figures = tree.cells(), {}
    playing = cells.start[: len(tree.definitions) + 2]
    leaves = Choice.fixed(tree.partition, "given")

    def valued(sums: Sums, group: int) -> tuple[JointValues, ShiftSplit | None]:
        split = splitter.split(sums, reference, group, passes.centre) if splitter else None
        p, q = (
            GroupSums(sums["cells", at], sums["pairs", at], split.in_cells(side) if split else 0.0)
            for side, at in enumerate((reference, group))
        )
        return JointValues(tree, cells, p, q), split

    step = max(_PAIR_BYTES // (8 * playing[-1] ** 2), 1)
    for first in range(0, len(others), step):
        batch = {reference, *others[first : first + step]}
        work = partial(_joint_sums, shape, cells.start, playing, batch, splitter is not None)
        sums = passes.summed(work)
        filled = _filled(_tally(sums, passes.centre), reference, others)
        compared = [group for group in filled if group in batch]
        values = dict(zip(compared, in_parallel(partial(valued, sums), compared), strict=True))
        sways = {group: each.sways for group, (each, _) in values.items()}
        second_pass = passes.summed_by_unit if passes.has_units else passes.summed
        sums |= second_pass(partial(_sway_sums, shape, playing, reference, sways))
        tally = _tally(sums, passes.centre)
        for group, (each, split) in values.items():
            pair, squares = tally.pair(reference, group), sums["squares", group]
            own = each.figures(
                choice,
                measure(leaves, pair),
                passes.centre,
                squares,
                sums.get(("unit squares", group)),
                freedom_of(pair),
                len(filled),
            )
            figures[group] = split.added_to(own, len(filled)) if split else own
    return Measured(tally, figures)


def _filled(tally: Tally, reference: int, others: Sequence[int]) -> list[int]:
    rows = tally.sums[..., ROWS].sum(1)
    return [group for group in others if rows[group] and rows[reference]]


def _tally(sums: Sums, centre: float) -> Tally:
    return Tally(sums["leaves"], centre, sums.get("unit products"), sums.get("unit counts"))


def _leaf_sums(shape: tuple[int, int], rows: Coded) -> Sums:
    cells = rows.codes[:, 0] + shape[1] * rows.groups.astype(np.intp)
    sums = tally_rows(cells, shape[0] * shape[1], rows.scores, rows.weights)
    return {"leaves": sums.reshape(*shape, -1)}


def _tree_sums(shape: tuple[int, int], is_split: bool, rows: Coded) -> Sums:
    sums = _leaf_sums(shape, rows)
    for group, own in rows.by_group().items() if is_split else ():
        sums |= split_sums(own, group)
    return sums


def _unit_products(shape: tuple[int, int], rows: Coded) -> Sums:
    """`Tally.units` and `Tally.unit_counts`."""
    from scipy.sparse import csc_array

    groups, nodes = shape
    cells = rows.codes[:, 0] + nodes * rows.groups.astype(np.intp)
    matrix = csc_array(
        (
            np.concatenate([rows.weights, rows.weights * rows.scores]),
            (np.tile(rows.units, 2), np.concatenate([2 * cells, 2 * cells + 1])),
        ),
        shape=(rows.units.max(initial=-1) + 1, 2 * groups * nodes),
    )
    present = np.unique(rows.units * groups + rows.groups)
    counts = np.bincount(present % groups, minlength=groups)
    return {"unit products": (matrix.T @ matrix).tocsc(), "unit counts": counts}


def _joint_sums(
    shape: tuple[int, int],
    start: np.ndarray,
    playing: np.ndarray,
    wanted: set[int],
    is_split: bool,
    rows: Coded,
) -> Sums:
    sums = _leaf_sums(shape, rows)
    for group, own in rows.by_group().items():
        if group in wanted:
            sums["cells", group] = cell_sums(own.codes, start, own.scores, own.weights)
            sums["pairs", group] = pair_sums(own.codes, playing, own.weights)
            sums |= split_sums(own, group, start) if is_split else {}
    return sums


def _sway_sums(
    shape: tuple[int, int],
    playing: np.ndarray,
    reference: int,
    sways: Mapping[int, Sequence[Sway]],
    rows: Coded,
) -> Sums:
    parts, width, by_unit = rows.by_group(), 2 * (len(playing) - 2), len(rows.units) > 0

    def compare(group: int) -> Sums:
        pair = zip((reference, group), sways[group], strict=True)
        sides = [(parts[own], sway) for own, sway in pair if own in parts]
        units = renumbered(np.concatenate([rows.units[:0], *(own.units for own, _ in sides)]))
        squares, totals = np.zeros(width + shape[1]), np.zeros((units.max(initial=-1) + 1, width))
        for own, sway in sides:
            first, units = units[: len(own.units)], units[len(own.units) :]
            add_sways(sway, own.codes, playing, own.scores, own.weights, first, totals, squares)
        sums: Sums = {("squares", group): squares}
        if by_unit:
            sums["unit squares", group] = np.einsum("uf,uf->f", totals, totals)
        return sums

    touched = [group for group in sways if group in parts or reference in parts]
    return added([*in_parallel(compare, touched), _unit_products(shape, rows) if by_unit else {}])
