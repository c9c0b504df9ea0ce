"""The pass over the rows that tallies one tree, for sides, periods and partitions alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shapshift.results.figures import Tally
from shapshift.subgroups.sample import Scored, unit_codes
from shapshift.subgroups.tree import SubgroupTree
from shapshift.trees.jit import in_parallel
from shapshift.trees.tally import tally_rows

Grouped = tuple[Scored, np.ndarray | int]  # rows, and the group of each or of all

_CHUNK_ROWS = 131_072


def centre_of(side: Scored) -> float:
    """Any constant near the scores keeps their squares precise."""
    return float(np.median(side.scores[:: len(side.scores) // 1000 + 1]))


def tally_tree(
    tree: SubgroupTree, parts: Sequence[Grouped], groups: int, centre: float, unit: str | None
) -> Tally:
    sums = np.sum([group_sums(tree, part, groups, centre) for part in parts], axis=0)
    if unit is None:
        return Tally(sums, centre)
    rows = pd.concat([unit_rows(tree, part, centre, unit) for part in parts], ignore_index=True)
    return Tally(sums, centre, *unit_products(rows, groups, len(tree.conditions)))


def group_sums(tree: SubgroupTree, part: Grouped, groups: int, centre: float) -> np.ndarray:
    """`(groups, nodes, sums)`."""
    side, group = part
    nodes, table = len(tree.conditions), side.table[list(tree.kinds)]
    group_of_row = np.broadcast_to(group, len(table))

    def add(start: int) -> np.ndarray:
        rows = slice(start, start + _CHUNK_ROWS)
        cells = tree.leaves(table.iloc[rows]) + nodes * group_of_row[rows].astype(np.intp)
        return tally_rows(cells, groups * nodes, side.scores[rows] - centre, side.weights[rows])

    sums = in_parallel(add, range(0, max(len(table), 1), _CHUNK_ROWS))
    return np.sum(sums, axis=0).reshape(groups, nodes, -1)


def unit_rows(tree: SubgroupTree, part: Grouped, centre: float, unit: str) -> pd.DataFrame:
    """Each row's unit, its cell in the tally, and its W and WF."""
    side, group = part
    return pd.DataFrame(
        {
            "unit": side.table[unit].array,
            "cell": tree.leaves(side.table) + len(tree.conditions) * np.asarray(group, np.intp),
            "w": side.weights,
            "wf": side.weights * (side.scores - centre),
        }
    )


def unit_products(rows: pd.DataFrame, groups: int, nodes: int) -> tuple[Any, np.ndarray]:
    """`Tally.units` and `Tally.unit_counts`, from all the `unit_rows` of some units."""
    from scipy.sparse import csc_array

    (codes,), _ = unit_codes([rows["unit"]])
    cells, count = rows["cell"].to_numpy(), codes.max(initial=-1) + 1
    matrix = csc_array(
        (
            np.concatenate([rows["w"], rows["wf"]]),
            (np.tile(codes, 2), np.concatenate([2 * cells, 2 * cells + 1])),
        ),
        shape=(count, 2 * groups * nodes),
    )
    present = pd.unique(codes * groups + cells // nodes)
    return (matrix.T @ matrix).tocsc(), np.bincount(present % groups, minlength=groups)
