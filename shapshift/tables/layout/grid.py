"""A text file or a sheet, cut into cells."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapshift.tables.texts import tidy


@dataclass(frozen=True, eq=False)
class Grid:
    titles: list[list[str]]  # the rows above the header
    header: list[str]
    columns: list[pa.ChunkedArray]  # text, of every row below the header
    separator: str = field(default="", kw_only=True)
    first_line: int = field(default=1, kw_only=True)  # that of row 0
    cell_counts: np.ndarray | None = field(default=None, kw_only=True)  # as written, if ragged
    ends_in_break: bool = field(default=True, kw_only=True)

    def __len__(self) -> int:
        return len(self.columns[0])

    def rows(self, at: np.ndarray) -> list[list[str]]:
        """A few rows, tidied. `at` is ascending."""
        if not len(at):
            return []
        spans = (column[at[0] : at[-1] + 1].take(at - at[0]) for column in self.columns)
        cells = ([tidy(cell or "") for cell in span.to_pylist()] for span in spans)
        return [list(row) for row in zip(*cells, strict=True)]

    def line_of(self, row: int) -> int:
        breaks = (pc.sum(pc.count_substring_regex(c[:row], r"\r\n?|\n")) for c in self.columns)
        return self.first_line + row + sum(count.as_py() or 0 for count in breaks)

    def only(self, kept: np.ndarray) -> "Grid":
        """With these rows, ascending, and no more knowledge of its lines."""
        if len(kept) and kept[-1] - kept[0] + 1 == len(kept):
            columns = [column[kept[0] : kept[-1] + 1] for column in self.columns]
        else:
            mask = np.zeros(len(self), bool)
            mask[kept] = True
            columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, cell_counts=None)
