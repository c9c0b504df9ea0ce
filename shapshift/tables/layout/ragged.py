"""Rows with fewer or more cells than the header."""

from typing import NoReturn

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.tables.layout.grid import Grid
from shapshift.tables.layout.header import kind_of_cell
from shapshift.tables.texts import are_blank, is_no_value
from shapshift.tables.writing import counted, quoted

_FEW_SHORT_ROWS = 20  # More than these are the writer's habit, and no slips.


def short_rows(grid: Grid, kept: np.ndarray, name: str) -> np.ndarray:
    """Those of `kept`. A row whose cells may not be under their own headers is refused."""
    width = min(len(grid.header), len(grid.columns))

    def refuse(row: int, cells: int, cause: str = "") -> NoReturn:
        raise ragged_line(name, grid.line_of(row), cells, width, cause)

    for at in range(width, len(grid.columns)):
        for row in kept[~are_blank(grid.columns[at])[kept]][:1]:
            refuse(row, at + 1)
    if (counts := grid.cell_counts) is None:
        return kept[:0]
    for row in kept[counts[kept] > len(grid.columns)][:1]:
        refuse(row, counts[row])
    short, whole = kept[counts[kept] < width], kept[counts[kept] >= width]
    if short.tolist() == [len(grid) - 1] and len(whole) > 1 and not grid.ends_in_break:
        refuse(short[0], counts[short[0]], ", so the file may be cut off")
    if 0 < len(short) <= _FEW_SHORT_ROWS and len(whole) > 2:
        sample = zip(*grid.rows(whole[:100]), strict=True)
        kinds = [{_is_word(cell) for cell in cells} - {None} for cells in sample]
        for index, row in zip(short, grid.rows(short), strict=True):
            for cell, seen, header in zip(row, kinds, grid.header, strict=False):
                if seen and _is_word(cell) not in {None, *seen}:
                    refuse(index, counts[index], f", and {quoted(cell)} is no {quoted(header)}")
    return short


def _is_word(cell: str) -> bool | None:
    return None if is_no_value(cell) else kind_of_cell(cell) == "word"


def ragged_line(name: str, line: int, cells: int, width: int, cause: str = "") -> ShapShiftError:
    return ShapShiftError(
        f"Line {line:,} of {name} has {counted(cells, 'cell')}, where the table has "
        f"{counted(width, 'column')}{cause}. Correct or remove that line."
    )
