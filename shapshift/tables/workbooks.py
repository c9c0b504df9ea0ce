"""A sheet of an Excel workbook as columns of text, so that it is typed just as a CSV file is."""

import io
import re
from functools import reduce
from typing import Any
from zipfile import ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from shapshift.errors import ShapShiftError
from shapshift.tables import layout, limits
from shapshift.tables.layout import Grid

_CELL_WITH_CONTENT = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,12})["'][^>/]*>""")


def check_extent(archive: ZipFile, name: str) -> None:
    """The reader lays a sheet out in full, so one far-off cell could take all the memory."""
    for member in archive.infolist():
        rows, letters, rest = 0, {b"A"}, b""
        with archive.open(member) as stream:
            while block := stream.read(2**22):
                if found := _CELL_WITH_CONTENT.findall(rest + block):
                    columns, numbers = zip(*found, strict=True)
                    letters.update(columns)
                    rows = max(rows, *map(int, set(numbers)))
                rest = block[-200:]
        width = max(reduce(lambda n, code: n * 26 + code % 32, column, 0) for column in letters)
        limits.check_shape(rows, width, name, sheet=True)


def read_sheet(data: memoryview, name: str, sheet: str | None) -> tuple[Grid, tuple[str, ...], str]:
    """The sheet's cells, all the sheets' names, and its own: by default the first with a table."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        found = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        sheets = tuple(each.name for each in found)
        if sheet is not None and sheet not in sheets:
            raise ShapShiftError(
                f"{name} has no sheet '{sheet}'. Choose one of: {', '.join(sheets)}."
            )
        visible = [each.name for each in found if each.visible == SheetVisibleEnum.Visible]
        rows: list[list[Any]] = []
        for candidate in visible if sheet is None else [sheet]:
            cells = book.get_sheet_by_name(candidate)
            is_table = cells.height > 1 and cells.width > 1
            if is_table or (cells.height and not rows):
                rows, sheet = cells.to_python(skip_empty_area=False), candidate
            if is_table:
                break
    except CalamineError:
        raise ShapShiftError(
            f"{name} is damaged, has a password, or is no workbook. Save it again as xlsx or CSV."
        ) from None
    head = [[layout.tidy(_text(cell)) for cell in row] for row in rows[: layout.HEAD_ROWS]]
    at = layout.find_header(head, len(head[0]) if head else 0, name)
    body = [row for row in rows[at + 1 :] if any(cell != "" and str(cell).strip() for cell in row)]
    columns = [
        pa.chunked_array([[_text(row[column]) for row in body]], pa.large_string())
        for column in range(len(head[0]))
    ]
    return (
        Grid(head[:at], head[at], columns, "", len(rows) - at - 1 - len(body)),
        sheets,
        str(sheet),
    )


def _text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
