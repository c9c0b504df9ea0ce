"""The rows that hold no data: empty ones, repeats of the header, units and footnotes."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapshift.tables.layout.grid import Grid
from shapshift.tables.layout.header import JUDGED_COLUMNS, kind_of_cell
from shapshift.tables.texts import are_blank, is_no_value

_SAMPLE_ROWS = 30
MOST_FOOTNOTES = 300
_RULER = re.compile(r"[-=_]{3,}")
_WORD = re.compile(r"[^\W\d_]{2}")
_CODE = re.compile(r"\S*\d\S*")
_SIGNS_OF_PROSE = (r"[^\W\d][:：]", r"^[^\w\s]|^[¹²³⁴]", r"\w \w.*[.。]$", r"^\d\W{0,2} \w+ \w")


def rows_that_say(grid: Grid, cells: list[str]) -> np.ndarray:
    found = np.ones(len(grid), bool)
    for column, text in zip(grid.columns, cells, strict=False):
        found &= _equal(column, text) if text else are_blank(column)
        if not found.any():
            break
    return found


def _equal(column: pa.ChunkedArray, text: str) -> np.ndarray:
    return np.asarray(pc.equal(pc.utf8_trim(column, " \t\xa0\ufeff"), text).fill_null(False))


class Margins:
    """Compares the first and last of the rows `kept` with a sample from clear of both ends."""

    def __init__(self, grid: Grid, kept: np.ndarray) -> None:
        self._grid, self._kept = grid, kept
        inner = kept[1 : max(len(kept) // 2 + 1, 2)][:_SAMPLE_ROWS]
        columns = zip(*grid.rows(inner), strict=True)
        self._samples = [[cell for cell in cells if not is_no_value(cell)] for cells in columns]
        self._figures = {  # whether each column of numbers or dates has words in them: 12 kg
            at: any(map(_WORD.search, sample))
            for at, sample in enumerate(self._samples[:JUDGED_COLUMNS])
            if 2 * sum(kind_of_cell(cell) != "word" for cell in sample[:9]) > len(sample[:9])
        }

    def units(self) -> list[str]:
        """The first row's units, if it is a row of them."""
        (row,) = self._grid.rows(self._kept[:1])
        units = [row[at] for at in self._figures if not is_no_value(row[at])]
        if all(is_no_value(cell) and not any(map(str.isalpha, cell)) for cell in row):
            return [cell for cell in row if cell]  # dashes for "no unit", or a ruled line
        is_data = self.has_figures(row) or any(is_no_value(c) and c.isalpha() for c in row)  # NA
        if is_data or "word" not in map(kind_of_cell, units) or self._is_long(self._kept[0]):
            return []
        labels = [
            cell
            for at, cell in enumerate(row[:JUDGED_COLUMNS])
            if at not in self._figures and not is_no_value(cell) and cell[0] not in "[("
        ]
        # A row with a label may be data with a stray word, unless it has several different ones.
        if (labels and len(set(units)) < 2) or self._recurs(row, self._kept[1:]):
            return []
        return units

    def count_footnotes(self) -> int:
        tail = self._kept[1:][-MOST_FOOTNOTES:]
        if self._is_full(tail[-1], self._grid.rows(tail[-1:])[0]):
            return 0
        rows = self._grid.rows(tail)
        start = len(tail)
        while start and not self._is_full(tail[start - 1], rows[start - 1]):
            start -= 1
        for at in range(start, len(tail)):
            if self._starts_footnotes(tail[at], rows[at], self._kept[: at - len(tail)]):
                return len(tail) - at
        return 0

    def _is_full(self, index: int, row: list[str]) -> bool:
        filled = sum(map(bool, row))
        is_data = self.has_figures(row) if self._figures else filled > 1
        return is_data and (2 * filled > len(row) or filled > 3) and not self._is_ragged(index)

    def _starts_footnotes(self, index: int, row: list[str], above: np.ndarray) -> bool:
        column, text = next(((at, cell) for at, cell in enumerate(row) if cell), (0, ""))
        if self._is_long(index):  # Its commas may be those of a sentence, or of a faulty row.
            text, *rest = text.split(self._grid.separator)
            if any(self._is_figure(at, cell.rstrip()) for at, cell in enumerate(rest, 1)):
                return False
        filled = sum(map(bool, row))
        if is_no_value(text) or self._is_figure(column, text):
            return filled == 1 and len(text) > 3 and bool(_RULER.fullmatch(text))
        if index > above[-1] + 1 or self._is_prose(column, text):  # after a gap, or a sentence
            is_note = not self.has_figures(row) or filled < self._filled[above].min()
        elif column in self._figures and not _CODE.fullmatch(text):
            is_note = 2 * filled <= len(row) and not self.has_figures(row)
        else:  # One word alone on its line, in a file whose rows are all written in full.
            is_alone = filled == 1 and self._is_ragged(index) and self._grid.ends_in_break
            is_note = bool(is_alone) and not self._is_ragged(above).any()
        return is_note and not self._recurs(row, above)

    def _is_prose(self, column: int, text: str) -> bool:
        sample = self._samples[column]
        return len(text) > max(12, 2 * max(map(len, sample), default=0)) or any(
            re.search(sign, text) and not any(re.search(sign, label) for label in sample)
            for sign in _SIGNS_OF_PROSE
        )

    def _is_figure(self, column: int, cell: str) -> bool:
        return (
            column in self._figures
            and not cell.startswith(" ")
            and kind_of_cell(cell) not in ("word", "")
            and (self._figures[column] or not _WORD.search(cell))  # (500 rows) is no number here.
        )

    def has_figures(self, row: list[str]) -> bool:
        return any(self._is_figure(at, row[at]) for at in self._figures)

    def _recurs(self, row: list[str], others: np.ndarray) -> bool:
        """Whether one of the row's words is also in another row."""
        return any(
            _equal(self._grid.columns[at], cell)[others].any()
            for at, cell in enumerate(row[:JUDGED_COLUMNS])
            if kind_of_cell(cell) == "word"
        )

    def _is_ragged(self, index: int | np.ndarray) -> np.ndarray:
        counts = self._grid.cell_counts
        return np.asarray(counts is not None and counts[index] != len(self._grid.columns))

    def _is_long(self, index: int) -> bool:
        counts = self._grid.cell_counts
        return counts is not None and counts[index] > len(self._grid.columns)

    @cached_property
    def _filled(self) -> np.ndarray:
        return sum((~are_blank(c) for c in self._grid.columns), np.zeros(len(self._grid), int))
