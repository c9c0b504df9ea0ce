"""A file's content before its columns are typed. The content tells the format, not the name."""

import gzip
import io
import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.tables import layout, limits
from shapshift.tables.body import Column, as_written
from shapshift.tables.delimited import read_delimited
from shapshift.tables.layout import Grid
from shapshift.tables.writing import counted, quoted
from shapshift.trees.jit import in_parallel

Source = str | os.PathLike[str] | bytes

_GZIP, _ZIP, _PARQUET, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_DAMAGE = (OSError, EOFError, UnicodeError, RuntimeError, zlib.error, BadZipFile, pa.ArrowException)
_PIECE_BYTES = 2**24
_USUAL_PACKING = 12  # Tables seldom shrink more than this.


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    columns: dict[str, Column]  # text or plain numbers, unless `is_typed`
    notes: tuple[str, ...] = ()  # what was passed over, in plain sentences
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    separator: str = ""
    is_typed: bool = False  # Parquet declares its columns' types.
    totals_note: str | None = None  # the one note on a row that held values

    @property
    def rows(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())


def read_cells(source: Source, name: str | None = None, sheet: str | None = None) -> Cells:
    """Read a path, or a file's bytes. `sheet` applies if the file is a workbook."""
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
        cells = _read_content(_unpacked(data, name), name, sheet)
    except _DAMAGE:
        raise ShapShiftError(
            f"{name} is damaged, incomplete or has a password. Save or download it again."
        ) from None
    if not cells.rows:
        raise ShapShiftError(f"{name} has no rows below its header. Choose a file with data.")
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


def _unpacked(data: memoryview, name: str) -> memoryview:
    if data[:2] == _GZIP:
        with gzip.open(io.BytesIO(data)) as stream:
            content = stream.read(min(_USUAL_PACKING * len(data), limits.MAX_BYTES))
            size = len(content)
            while block := stream.read(2**20):  # Measure the rest before keeping it.
                limits.check_bytes(size := size + len(block), name)
        return memoryview(content if size == len(content) else gzip.decompress(data))
    if data[:4] == _ZIP:
        archive = _archive(data, name)
        files = [each for each in archive.namelist() if each[-1:] != "/" and "__MACOSX" not in each]
        if len(files) == 1:
            with archive.open(files[0]) as member:
                return memoryview(member.read(archive.getinfo(files[0]).file_size))
    return data


def _archive(data: memoryview, name: str) -> ZipFile:
    archive = ZipFile(io.BytesIO(data))
    limits.check_bytes(sum(member.file_size for member in archive.infolist()), name)
    # The other methods unpack without a bound, whatever size is declared.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise ShapShiftError(f"{name} is packed in an unusual way. Unpack it first.")
    return archive


def _read_content(data: memoryview, name: str, sheet: str | None) -> Cells:
    if data[:4] == _PARQUET and 0 in data[:1000]:
        from shapshift.tables.parquet import read_parquet

        return Cells(name, read_parquet(data, name), is_typed=True)
    if data[:4] not in (_ZIP, _OLD_EXCEL):
        return _from_grid(read_delimited(data, name), name)

    from shapshift.tables import workbooks

    if data[:4] == _ZIP:
        archive = _archive(data, name)
        if "xl/workbook.xml" not in archive.namelist():
            raise ShapShiftError(
                f"{name} is not a table that can be read. Save it as CSV, xlsx or Parquet."
            )
        workbooks.check_size(archive, name)
    grid, sheets, chosen = workbooks.read_sheet(data, name, sheet)
    cells = _from_grid(grid, name)
    notes = [f"{name}: read sheet '{chosen}' of {len(sheets)}."] * (len(sheets) > 1 and not sheet)
    return replace(cells, sheets=sheets, sheet=chosen, notes=(*notes, *cells.notes))


def _from_grid(grid: Grid, name: str) -> Cells:
    columns = layout.name_columns(grid.header, grid.columns, name)
    notes, totals_note = [], None
    if titles := [next(filter(None, row)) for row in grid.titles if any(row)]:
        notes.append(
            f"{name}: skipped {counted(len(titles), 'line')} above the header, "
            f"starting with {quoted(titles[0])}."
        )
    if grid.empty_rows:
        notes.append(f"{name}: skipped {counted(grid.empty_rows, 'empty row')}.")
    if (is_header := layout.repeated_headers(columns)) is not None:
        columns = {header: as_written(each).filter(~is_header) for header, each in columns.items()}
        notes.append(f"{name}: skipped {counted(int(is_header.sum()), 'repeat')} of the header.")
    if layout.ends_in_totals(list(columns.values())):
        columns = {header: as_written(column)[:-1] for header, column in columns.items()}
        notes.append(totals_note := f"{name}: left out the last row, which holds the totals.")
    return Cells(name, columns, tuple(notes), separator=grid.separator, totals_note=totals_note)
