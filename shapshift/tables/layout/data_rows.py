"""A grid's rows of data, with a note on each kind of row that is left out."""

from typing import NamedTuple

import numpy as np

from shapshift.tables.layout.grid import Grid
from shapshift.tables.layout.margins import Margins, rows_that_say
from shapshift.tables.layout.ragged import short_rows
from shapshift.tables.layout.totals import find_totals
from shapshift.tables.writing import counted, quoted


class DataRows(NamedTuple):
    grid: Grid
    notes: list[str]
    totals_note: str | None  # It is among the notes too.


def data_rows(grid: Grid, name: str) -> DataRows:
    is_empty = rows_that_say(grid, [""] * len(grid.columns))
    is_header = rows_that_say(grid, grid.header) & ~is_empty & (len(grid.columns) > 1)
    kept = np.flatnonzero(~is_empty & ~is_header)
    notes = []
    if titles := [_first_text(row) for row in grid.titles if any(row)]:
        lines = counted(len(titles), "line")
        notes.append(f"skipped {lines} above the header, starting with {titles[0]}")
    if is_empty.any():
        notes.append(f"skipped {counted(int(is_empty.sum()), 'empty row')}")
    if is_header.any():
        notes.append(f"skipped {counted(int(is_header.sum()), 'repeat')} of the header")

    footnotes = searched_too = kept[:0]
    if len(grid.columns) > 1 and len(kept) > 1:
        margins = Margins(grid, kept)
        kept, footnotes = np.split(kept, [len(kept) - margins.count_footnotes()])
        if len(kept) > 1 and (units := margins.units()):
            notes.append(f"skipped the row of units below the header, such as {quoted(units[0])}")
            kept = kept[1:]
        # A total that is set apart from the table looks like a footnote.
        searched_too = footnotes[: sum(map(margins.has_figures, grid.rows(footnotes[:1])))]
    searched = np.append(kept, searched_too)
    is_total = find_totals(grid.only(searched).columns)
    kept, footnotes = kept[~is_total[: len(kept)]], footnotes[is_total[len(kept) :].sum() :]

    if len(short := short_rows(grid, kept, name)):
        rows, line = counted(len(short), "short row"), grid.line_of(short[0])
        notes.append(f"took the last cells of {rows} as empty, from line {line:,}")
    if len(footnotes):
        lines, first = counted(len(footnotes), "line"), _first_text(grid.rows(footnotes[:1])[0])
        notes.append(f"skipped {lines} below the table, starting with {first}")
    if is_total.any():
        notes.append(f"left out {_describe_totals(grid, searched, is_total)}")
    notes = [f"{name}: {note}." for note in notes]
    return DataRows(grid.only(kept), notes, notes[-1] if is_total.any() else None)


def _first_text(row: list[str]) -> str:
    return quoted(next(filter(None, row), ""))


def _describe_totals(grid: Grid, rows: np.ndarray, is_total: np.ndarray) -> str:
    at, *others = np.flatnonzero(is_total).tolist()
    if others:
        first = quoted(", ".join(filter(None, grid.rows(rows[at : at + 1])[0])))
        return f"{len(others) + 1:,} rows that hold the totals of others, starting with {first}"
    place = {0: "the first row", len(rows) - 1: "the last row"}.get(at, f"row {at + 1:,}")
    return f"{place}, which holds the totals"
