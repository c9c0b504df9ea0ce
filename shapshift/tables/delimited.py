"""A CSV or TSV file: its encoding, its separator, its header and its columns."""

import csv
import io
import re
from itertools import islice

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from shapshift.errors import ShapShiftError
from shapshift.tables import layout, limits
from shapshift.tables.body import LINE_END, Body
from shapshift.tables.layout import Grid
from shapshift.tables.numbers import looks_like_number

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;,|"  # in order of preference, since commas also occur in numbers and names
_HEAD_BYTES = 2**21
_NO_TABLE = re.compile(rb'\s*(<[!?a-zA-Z][^,;\n]*>|[\[{]\s*[\[{]|\{\s*"|%PDF)|[^\n]*[\0-\x08]')
# A column's free text may be longer than the csv module allows by default.
csv.field_size_limit(max(csv.field_size_limit(), _HEAD_BYTES))


def read_delimited(data: memoryview, name: str) -> Grid:
    data = _as_utf8(data, name)
    head = bytes(data[:_HEAD_BYTES])
    declared = re.match(rb'"?sep=([\t ,;:|^~])"?[^\w\r\n]*[\r\n]', head)
    separator = declared[1].decode() if declared else _find_separator(head)
    rows, lines = _first_rows(head, separator)
    if declared:
        rows[0] = []
    width = layout.usual_width(rows)
    limits.check_shape(0, width, name)
    at = layout.find_header(rows, width, name)
    header = rows[at]
    ends = list(islice(LINE_END.finditer(head), lines[at]))
    if len(ends) < lines[at] and len(data) > len(head):
        raise ShapShiftError(
            f"{name} starts with a line of megabytes. Check that it is a table, and save it again."
        )
    start = ends[-1].end() if len(ends) == lines[at] else len(data)
    # Either the header or the rows may end in spare separators.
    if any(header[width:]) or any(any(row[len(header) :]) for row in rows[at + 1 :]):
        width = len(header)
    columns, empty_rows = Body(data, start, separator, width, name).read()
    if not all(map(layout.is_empty, columns[len(header) :])):
        columns, empty_rows = Body(data, start, separator, len(header), name).read()
    return Grid(rows[:at], header, columns, separator, empty_rows)


def _as_utf8(data: memoryview, name: str) -> memoryview:
    text: memoryview | None = data
    try:
        offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        # No threshold: a table of codes is no prose, and would be judged too messy to be text.
        matches = from_bytes(
            bytes(data), cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
        )
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        text = None if match is None else memoryview(str(match).encode())
    if text is None or _NO_TABLE.match(text[:1000]) or bytes(text[:1000]).count(0) > 100:
        raise ShapShiftError(
            f"{name} is not a table that can be read. Save it as CSV in UTF-8, Excel or Parquet."
        )
    limits.check_bytes(len(text), name)
    return text[3:] if text[:3] == "\ufeff".encode() else text


def _first_rows(head: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    text = io.TextIOWrapper(io.BytesIO(head), "utf-8", errors="replace", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=separator != " ")
    rows, lines = [], []
    for row in islice(reader, layout.HEAD_ROWS):
        rows.append([layout.tidy(cell) for cell in row[: limits.MAX_COLUMNS + 1]])
        lines.append(reader.line_num)
    if len(head) == _HEAD_BYTES and 1 < len(rows) < layout.HEAD_ROWS:
        return rows[:-1], lines[:-1]  # The last one is cut short.
    return rows, lines


def _find_separator(head: bytes) -> str:
    """The one that cuts the most rows to one width. Titles throw general sniffers off."""
    fits = {}
    for separator in _SEPARATORS:
        if separator.encode() not in head:
            continue
        rows = [row for row in _first_rows(head, separator)[0] if any(row)]
        width = layout.usual_width(rows)
        at = [index for index, row in enumerate(rows) if len(row) == width > 1]
        if at and (at[0] == 0 or 2 * len(at) > max(2, len(rows) - at[0])):
            misfits = len(rows) - at[0] - len(at)
            fits[separator] = (len(at) - misfits, -at[0])
        lines = [separator.join(row) for row in rows]
        is_named_once = at and at[0] > 0 and len(rows[at[0] - 1]) == 1
        if is_named_once and all(map(looks_like_number, lines[at[0] :])):
            return ";"  # one column of numbers with commas in them
    return max(fits, key=fits.__getitem__, default="\x1f")
