"""A sheet of an Excel workbook as columns of text, so that it is typed just as a CSV file is."""

import io
import re
from collections.abc import Iterator
from datetime import timedelta
from functools import reduce
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from shapshift.errors import ShapShiftError
from shapshift.tables import limits
from shapshift.tables.formats.archives import ZIP, open_zip
from shapshift.tables.layout.grid import Grid
from shapshift.tables.layout.header import HEAD_ROWS, find_header
from shapshift.tables.texts import tidy

_ADDRESS_WITH_CONTENT = re.compile(
    rb"""\sr\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>]*+(?<!/)>"""
)
_NO_ADDRESS = re.compile(rb"<(?:\w+:)?c(?![^<>]*\sr\s*=)[\s/>]")
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*\sr\s*=\s*["']([0-9]{1,12}))?""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_ROOT = re.compile(rb"<(?:\w+:)?(workbook|sst|styleSheet)[\s>]")
_USUAL_NAMES = {"sst": "sharedStrings.xml", "styleSheet": "styles.xml"}
_USE_OF_TEXT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]{1,12})<""")


def _as_xlsx(data: memoryview, name: str) -> memoryview:
    """The workbook, with the names that the reader expects of its parts."""
    archive = open_zip(data, name)
    names = {each: each.replace("\\", "/") for each in archive.namelist()}
    roots = {}
    for member in names:
        with archive.open(member) as stream:
            if root := _ROOT.search(stream.read(1000)):
                roots[root[1].decode()] = member
    if "workbook" not in roots:
        raise ShapShiftError(
            f"{name} is not a table that can be read. Save it as CSV, xlsx or Parquet."
        )
    folder = names[roots["workbook"]].rpartition("/")[0]
    for root_name, usual in _USUAL_NAMES.items():
        if root_name in roots:
            names[roots[root_name]] = f"{folder}/{usual}".lstrip("/")
    if any(old.lower() != new.lower() for old, new in names.items()):
        with ZipFile(renamed := io.BytesIO(), "w") as copy:
            for old, new in names.items():
                copy.writestr(new, archive.read(old))
        archive, data = ZipFile(renamed), renamed.getbuffer()
    _check_size(archive, name)
    return data


def _check_size(archive: ZipFile, name: str) -> None:
    """The reader lays a sheet out in full, so a small file could take all the memory."""
    shared = [each for each in archive.infolist() if "sharedstrings" in each.filename.lower()]
    texts = (
        _SHARED_TEXT.split(block) for each in shared for block in _blocks(archive, each, b"<si")
    )
    lengths = np.fromiter((len(text) for found in texts for text in found[1:]), np.int64)
    if lengths.max(initial=0) > 2**21:  # Excel allows 32,767 characters.
        raise ShapShiftError(f"{name} has a cell of megabytes. Save it again as xlsx or CSV.")
    for member in archive.infolist():
        if not member.filename.startswith("xl/media/"):
            _check_sheet(_blocks(archive, member, b"<row"), np.append(lengths, 0), name)


def _check_sheet(blocks: Iterator[bytes], text_lengths: np.ndarray, name: str) -> None:
    height = width = size = 0
    for block in blocks:
        if found := _ADDRESS_WITH_CONTENT.findall(block):
            letters, numbers = map(set, zip(*found, strict=True))
            height = max(height, *map(int, numbers))
            width = max(width, *(reduce(lambda n, c: n * 26 + c % 32, at, 0) for at in letters))
        if _NO_ADDRESS.search(block):  # Such cells follow one another.
            rows = _ROW.split(block)
            height = max([height, *(int(n or 0) for n in rows[1::2])]) + rows[1::2].count(None)
            width = max(width, *(len(_NO_ADDRESS.findall(row)) for row in rows[::2]))
        uses = np.array(list(map(int, _USE_OF_TEXT.findall(block))), np.int64)
        size += int(text_lengths.take(uses, mode="clip").sum())
        limits.check_shape(height, width, name, sheet=True)
        limits.check_bytes(size, name)


def _blocks(archive: ZipFile, member: ZipInfo, tag: bytes) -> Iterator[bytes]:
    """A member in pieces, cut before `tag` where there is one."""
    rest = b""
    with archive.open(member) as stream:
        while more := stream.read(2**22):
            block = rest + more
            cut = at if (at := block.rfind(tag)) > 0 else len(block)
            yield block[:cut]
            rest = block[cut:]
    yield rest


def read_sheet(data: memoryview, name: str, sheet: str | None) -> tuple[Grid, tuple[str, ...], str]:
    """The sheet's cells, all the sheets' names, and its own: by default the first with a table."""
    data = _as_xlsx(data, name) if data[:4] == ZIP else data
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
        merged = []
        for candidate in visible if sheet is None else [sheet]:
            cells = book.get_sheet_by_name(candidate, load_merged_cells=True)
            is_table = cells.height > 1 and cells.width > 1
            if is_table or (cells.height and not rows):
                rows, sheet = cells.to_python(skip_empty_area=False), candidate
                merged = cells.merged_cell_ranges
            if is_table:
                break
    except BaseException as error:
        # A panic in Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, CalamineError) and type(error).__module__ != "pyo3_runtime":
            raise
        raise ShapShiftError(
            f"{name} is damaged, has a password, or is no workbook. Save it again as xlsx or CSV."
        ) from None
    place = f"Sheet '{sheet}' of {name}" if sheet and len(sheets) > 1 else name
    if not rows and place != name:
        others = ", ".join(each for each in sheets if each != sheet)
        raise ShapShiftError(f"{place} is empty. Choose one of: {others}.")
    head = [[tidy(_text(cell)) for cell in row] for row in rows[:HEAD_ROWS]]
    at = find_header(head, len(head[0]) if head else 0, place)
    for (top, column), (bottom, _) in merged:
        if at < top < len(rows) and column < len(head[0]):
            _fill_down(rows, column, top, bottom)
    columns = [
        pa.chunked_array(
            [[_text(row[column]) or None for row in rows[at + 1 :]]], pa.large_string()
        )
        for column in range(len(head[0]))
    ]
    return Grid(head[:at], head[at], columns), sheets, str(sheet)


def _fill_down(rows: list[list[Any]], column: int, top: int, bottom: int) -> None:
    """Merged cells show their value beside each of their rows, but only the first holds it."""
    for row in range(top + 1, min(bottom + 1, len(rows))):
        if rows[row][column] != "" or rows[top][column] == "":
            return
        rows[row][column] = rows[top][column]


def _text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
