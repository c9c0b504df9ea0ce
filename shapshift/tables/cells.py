"""A file's content before its columns are typed. The content tells the format, not the name."""

import gzip
import io
import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
import pyarrow.compute as pc

from shapshift.errors import ShapShiftError
from shapshift.tables import layout, limits
from shapshift.tables.delimited import Grid, read_delimited
from shapshift.tables.writing import counted, quoted

Source = str | os.PathLike[str] | bytes

_GZIP, _ZIP, _PARQUET, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_USUAL_PACKING = 12  # Tables seldom shrink more than this.


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    table: pa.Table  # text, unless `is_typed`
    notes: tuple[str, ...] = ()  # what was passed over, in plain sentences
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    separator: str = ""
    is_typed: bool = False  # Parquet declares its columns' types.
    totals_note: str | None = None  # the one note on a row that held values

    @property
    def nbytes(self) -> int:
        return self.table.get_total_buffer_size()


def read_cells(source: Source, name: str | None = None, sheet: str | None = None) -> Cells:
    """Read a path, or a file's bytes. `sheet` applies if the file is a workbook."""
    if not isinstance(source, bytes | str | os.PathLike):
        raise ShapShiftError(f"A {type(source).__name__} is not a file. Pass the file's path.")
    if isinstance(source, bytes):
        name, data = name or "The file", source
    else:
        path = Path(source).expanduser()
        name = name or path.name or str(path)
        data = _read_file(path, name)
    limits.check_bytes(len(data), name)
    try:
        cells = _read_content(_unpacked(data, name), name, sheet)
    except (OSError, EOFError, zlib.error, BadZipFile, RuntimeError, pa.ArrowException):
        raise ShapShiftError(
            f"{name} is damaged, incomplete or has a password. Save or download it again."
        ) from None
    if not len(cells.table) or not cells.table.num_columns:
        raise ShapShiftError(f"{name} has no rows below its header. Choose a file with data.")
    return cells


def _read_file(path: Path, name: str) -> bytes:
    try:
        limits.check_bytes(size := path.stat().st_size, name)
        with path.open("rb") as stream:
            return stream.read(size or limits.MAX_BYTES + 1)  # A pipe has no size.
    except OSError as error:
        raise ShapShiftError(
            f"'{path}' cannot be opened: {error.strerror}. Check the path of the file."
        ) from None


def _unpacked(data: bytes, name: str) -> bytes:
    if data.startswith(_GZIP):
        with gzip.open(io.BytesIO(data)) as stream:
            content = stream.read(min(_USUAL_PACKING * len(data), limits.MAX_BYTES))
            size = len(content)
            while block := stream.read(2**20):  # Measure the rest before keeping it.
                limits.check_bytes(size := size + len(block), name)
        return content if size == len(content) else gzip.decompress(data)
    if data.startswith(_ZIP):
        archive = ZipFile(io.BytesIO(data))
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), name)
        files = [each for each in archive.namelist() if each[-1:] != "/" and "__MACOSX" not in each]
        if len(files) == 1:
            return archive.read(files[0])
    return data


def _read_content(data: bytes, name: str, sheet: str | None) -> Cells:
    if data.startswith(_PARQUET) and b"\0" in data[:1000]:
        return Cells(name, _read_parquet(data, name), is_typed=True)
    if not data.startswith((_ZIP, _OLD_EXCEL)):
        return _from_grid(read_delimited(data, name), name)

    from shapshift.tables import workbooks

    if data.startswith(_ZIP):
        archive = ZipFile(io.BytesIO(data))
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), name)
        if "xl/workbook.xml" not in archive.namelist():
            raise ShapShiftError(
                f"{name} is not a table that can be read. Save it as CSV, xlsx or Parquet."
            )
        workbooks.check_extent(archive, name)
    grid, sheets, chosen = workbooks.read_sheet(data, name, sheet)
    cells = _from_grid(grid, name)
    notes = [f"{name}: read sheet '{chosen}' of {len(sheets)}."] * (len(sheets) > 1 and not sheet)
    return replace(cells, sheets=sheets, sheet=chosen, notes=(*notes, *cells.notes))


def _from_grid(grid: Grid, name: str) -> Cells:
    table = layout.name_columns(grid.header, grid.columns, name)
    notes, totals_note = [], None
    if titles := [next(filter(None, row)) for row in grid.titles if any(row)]:
        notes.append(
            f"{name}: skipped {counted(len(titles), 'line')} above the header, "
            f"starting with {quoted(titles[0])}."
        )
    is_empty = layout.empty_rows(table)
    if count := int(is_empty.sum()) + grid.blank_lines:
        table = table.filter(~is_empty)
        notes.append(f"{name}: skipped {counted(count, 'empty row')}.")
    if len(table) and layout.ends_in_totals(table):
        table = table[:-1]
        notes.append(totals_note := f"{name}: left out the last row, which holds the totals.")
    return Cells(name, table, tuple(notes), separator=grid.separator, totals_note=totals_note)


def _read_parquet(data: bytes, name: str) -> pa.Table:
    from pyarrow import parquet

    metadata = parquet.read_metadata(pa.BufferReader(data))
    limits.check_shape(metadata.num_rows, metadata.num_columns, name)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_bytes(sum(group.total_byte_size for group in groups), name)
    schema = metadata.schema.to_arrow_schema()
    if any(pa.types.is_nested(kind) for kind in schema.types):  # A list has any number of cells.
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        limits.check_shape(sum(chunk.num_values for chunk in chunks), 1, name)
    layout.check_names([layout.tidy(header) for header in schema.names], name)

    # One long text repeated takes no room in the file, so text is measured while still coded.
    texts = [
        field.name
        for field in schema
        if field.type in (pa.string(), pa.large_string(), pa.binary())
    ]
    file = parquet.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=texts)
    table = file.read(use_threads=len(data) > 2**22)
    table.validate(full=True)
    coded = (chunk for header in texts for chunk in table[header].chunks)
    sizes = (pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in coded)
    limits.check_bytes(sum(sizes), name)
    # pandas stores the row numbers of a filtered table, which are not one of its columns.
    kept = [header for header in schema.names if not header.startswith("__index_level_")]
    columns = (table[h].cast(schema.field(h).type) if h in texts else table[h] for h in kept)
    return pa.table(dict(zip(map(layout.tidy, kept), columns, strict=True)))
