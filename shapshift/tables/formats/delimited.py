"""A CSV or TSV file: its separator, its header and its columns."""

import csv
import io
import re
from itertools import islice, pairwise

import pyarrow as pa
import pyarrow.compute as pc

from shapshift.errors import ShapShiftError
from shapshift.tables import limits
from shapshift.tables.formats.csv_rows import LINE_END, read_rows
from shapshift.tables.layout.grid import Grid
from shapshift.tables.layout.header import HEAD_ROWS, find_header, usual_width
from shapshift.tables.numbers import looks_like_number
from shapshift.tables.texts import tidy

_SEPARATORS = "\t;,| "  # in order of preference, since commas also occur in numbers and names
_HEAD_BYTES = 2**21
_NO_TABLE = re.compile(rb'\s*(<[!?a-zA-Z][^,;\n]*>|[\[{]\s*[\[{]|\{\s*"|%PDF|.PNG)|[^\n]*[\0-\x08]')
# A column's free text may be longer than the csv module allows by default.
csv.field_size_limit(max(csv.field_size_limit(), _HEAD_BYTES))


def require_text(data: memoryview, name: str) -> None:
    if _NO_TABLE.match(data[:1000]) or bytes(data[:1000]).count(0) > 100:
        raise ShapShiftError(
            f"{name} is not a table that can be read. Save it as CSV in UTF-8, Excel or Parquet."
        )


def read_delimited(data: memoryview, name: str) -> Grid:
    """`data` is UTF-8."""
    data = data[3:] if data[:3] == "\ufeff".encode() else data
    require_text(data, name)
    limits.check_bytes(len(data), name)
    head = bytes(data[:_HEAD_BYTES])
    declared = re.match(rb'"?sep=([\t ,;:|^~])"?[^\w\r\n]*[\r\n]', head)
    separator = declared[1].decode() if declared else _find_separator(head)
    rows, lines = _first_rows(head, separator)
    if declared:
        rows[0] = []
    width = usual_width(rows)
    limits.check_shape(0, width, name)
    at = find_header(rows, width, name)
    header, body = rows[at], [row for row in rows[at + 1 :] if any(row)]
    ends = list(islice(LINE_END.finditer(head), lines[at]))
    if len(ends) < lines[at] and len(data) > len(head):
        raise ShapShiftError(
            f"{name} starts with a line of megabytes. Check that it is a table, and save it again."
        )
    text = data[ends[-1].end() if len(ends) == lines[at] else len(data) :]
    if _has_row_names(header, body, separator, is_quoted=text[:1] == b'"'):
        header = ["", *header]
    # Either the header or the rows may end in spare separators.
    if any(header[width:]) or any(any(row[len(header) : width]) for row in body):
        width = len(header)
    limits.check_shape(0, width, name)
    columns, cell_counts = read_rows(text, separator, width, name, lines[at] + 1)
    columns = [pc.ascii_trim_whitespace(each) if _is_padded(each) else each for each in columns]
    return Grid(
        rows[:at],
        header,
        columns,
        separator=separator,
        first_line=lines[at] + 1,
        cell_counts=cell_counts,
        ends_in_break=bytes(text[-1:]) in b"\r\n",
    )


def _is_padded(column: pa.ChunkedArray) -> bool:
    """Outer spaces would keep numbers from being read the quick way."""
    return any(cell != cell.strip() for cell in column[:5].drop_null().to_pylist())


def _has_row_names(
    header: list[str], body: list[list[str]], separator: str, is_quoted: bool
) -> bool:
    """R's write.table starts each row with a name of its own, and gives that column no header."""
    if not body or any(len(row) != len(header) + 1 for row in body):
        return False
    names, *columns = zip(*body, strict=True)
    if not all(names) or len(set(names)) < len(names) or not any(columns[-1]):
        return False
    if is_quoted or separator != ",":
        return True
    # An unquoted comma in every row, as in Doe, Jane or 12,50, gives a cell too many as well.
    return all(map(str.isdecimal, names)) and not any(map(_may_be_one_number, pairwise(columns)))


def _may_be_one_number(pair: tuple[tuple[str, ...], ...]) -> bool:
    tails = set(pair[1])
    if not all(map(str.isdecimal, pair[0] + pair[1])) or set(map(len, tails)) not in (
        {1},
        {2},
        {3},
    ):
        return False
    # Many rows show decimals by a leading zero, or by few endings such as 50 and 99.
    is_fraction = len(tails) < 5 or any(tail[0] == "0" for tail in tails)
    return len(pair[1]) < 50 or (is_fraction and tails != {"0", "1"})


def _first_rows(head: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    text = io.TextIOWrapper(io.BytesIO(head), "utf-8", errors="replace", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=separator != " ")
    rows, lines = [], []
    for row in islice(reader, HEAD_ROWS):
        rows.append([tidy(cell) for cell in row[: limits.MAX_COLUMNS + 1]])
        lines.append(reader.line_num)
    if len(head) == _HEAD_BYTES and 1 < len(rows) < HEAD_ROWS:
        return rows[:-1], lines[:-1]  # The last one is cut short.
    return rows, lines


def _find_separator(head: bytes) -> str:
    """The one that cuts the most rows to fit one header. Titles throw general sniffers off."""
    fits: dict[str, tuple[int, int, int]] = {}
    for separator in _SEPARATORS:
        if separator.encode() not in head:
            continue
        rows = [row for row in _first_rows(head, separator)[0] if any(row)]
        width = usual_width(rows)
        widths = [len(row) for row in rows]
        if width == 1:
            continue
        if separator == " ":  # Spaces are mostly inside cells, so only R's own form will do.
            is_quoted = head.startswith(b'"')
            is_free = not fits or (is_quoted and all(top < 0 for *_, top in fits.values()))
            if is_free and set(widths[1:]) == {width} and widths[0] >= width - 1 > (not is_quoted):
                return separator
            continue
        top = next(at for at, cells in enumerate(widths) if cells >= width)
        fitting = [at for at in range(top, len(rows)) if 1 < widths[at] <= widths[top]]
        is_unbroken = len(fitting) == fitting[-1] + 1 - top > 2  # Only footnotes may follow.
        if top == 0 or is_unbroken or 2 * len(fitting) > max(2, len(rows) - top):
            fits[separator] = (2 * len(fitting) - len(rows) + top, widths.count(width), -top)
        lines = (separator.join(row) for row in rows[top:])
        if top > 0 and widths[top - 1] == 1 and all(map(looks_like_number, lines)):
            return ";"  # one column of numbers with commas in them
    return max(fits, key=fits.__getitem__, default="\x1f")
