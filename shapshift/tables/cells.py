"""A file's content before its columns are typed. The content tells the format, not the name."""

import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.tables import limits
from shapshift.tables.formats.archives import ZIP, unpacked
from shapshift.tables.formats.delimited import read_delimited, require_text
from shapshift.tables.formats.encodings import as_utf8
from shapshift.tables.layout.data_rows import data_rows
from shapshift.tables.layout.grid import Grid
from shapshift.tables.layout.header import name_columns
from shapshift.trees.jit import in_parallel

Source = str | os.PathLike[str] | bytes

_PARQUET, _OLD_EXCEL = b"PAR1", b"\xd0\xcf\x11\xe0"
_DAMAGE = (OSError, EOFError, UnicodeError, RuntimeError, zlib.error, BadZipFile, pa.ArrowException)
_PIECE_BYTES = 2**24


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    columns: dict[str, pa.ChunkedArray]  # text, unless `is_typed`
    notes: tuple[str, ...] = ()  # what was passed over, in plain sentences
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None  # if it was given, or had to be guessed
    separator: str = ""
    is_typed: bool = False  # Parquet declares its columns' types.
    totals_note: str | None = None  # the one note on rows that held values

    @property
    def rows(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())


def read_cells(
    source: Source, name: str | None = None, sheet: str | None = None, encoding: str | None = None
) -> Cells:
    """Read a path, or a file's bytes. `sheet` applies to a workbook, and `encoding` to text."""
    if not isinstance(source, bytes | str | os.PathLike):
        raise ShapShiftError(f"A {type(source).__name__} is not a file. Pass the file's path.")
    if isinstance(source, bytes):
        name, data = name or "The file", memoryview(source)
    else:
        path = Path(source).expanduser()
        name = name or path.name or str(path)
        data = _read_file(path, name)
    limits.check_bytes(len(data), name)
    try:
        data, note = unpacked(data, name)
        cells = _noted(_read_content(data, name, sheet, encoding), note)
    except _DAMAGE:
        raise ShapShiftError(
            f"{name} is damaged, incomplete or has a password. Save or download it again."
        ) from None
    if not cells.rows:
        place = f"Sheet '{cells.sheet}' of {name}" if len(cells.sheets) > 1 else name
        raise ShapShiftError(f"{place} has no rows below its header. Choose a table with data.")
    return cells


def _read_file(path: Path, name: str) -> memoryview:
    try:
        limits.check_bytes(size := path.stat().st_size, name)
        if not size:  # A pipe has no size.
            with path.open("rb") as stream:
                return memoryview(stream.read(limits.MAX_BYTES + 1))
        data = np.empty(size, np.uint8).data  # NumPy's large pages fill faster than bytes.

        def fill(start: int) -> int:
            with path.open("rb") as stream:
                stream.seek(start)
                return stream.readinto(data[start : start + _PIECE_BYTES])

        if sum(in_parallel(fill, range(0, size, _PIECE_BYTES))) < size:
            raise ShapShiftError(f"{name} changed while it was being read. Try again.")
        return data
    except OSError as error:
        raise ShapShiftError(
            f"'{path}' cannot be opened: {error.strerror}. Check the path of the file."
        ) from None


def _read_content(data: memoryview, name: str, sheet: str | None, encoding: str | None) -> Cells:
    if data[:4] == _PARQUET and 0 in data[:1000]:
        from shapshift.tables.formats.parquet import read_parquet

        return Cells(name, read_parquet(data, name), is_typed=True)
    if data[:4] in (ZIP, _OLD_EXCEL):
        from shapshift.tables.formats.workbooks import read_sheet

        grid, sheets, chosen = read_sheet(data, name, sheet)
        note = f"{name}: read sheet '{chosen}' of {len(sheets)}."
        cells = replace(_from_grid(grid, name), sheets=sheets, sheet=chosen)
        return _noted(cells, note if len(sheets) > 1 and not sheet else None)
    try:
        text = as_utf8(data, name, encoding)
    except ShapShiftError:
        if not encoding:
            require_text(data, name)  # A picture has no encoding to give.
        raise
    cells = _from_grid(read_delimited(text.utf8, name), name)
    return _noted(replace(cells, encoding=text.encoding), text.note)


def _noted(cells: Cells, note: str | None) -> Cells:
    return replace(cells, notes=(note, *cells.notes)) if note else cells


def _from_grid(grid: Grid, name: str) -> Cells:
    grid, notes, totals_note = data_rows(grid, name)
    columns = name_columns(grid.header, grid.columns, name)
    return Cells(name, columns, tuple(notes), separator=grid.separator, totals_note=totals_note)
