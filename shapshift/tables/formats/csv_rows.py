"""The rows below a delimited file's header, cut into cells by pyarrow."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from shapshift.errors import ShapShiftError
from shapshift.tables import limits
from shapshift.tables.layout.margins import MOST_FOOTNOTES
from shapshift.tables.layout.ragged import ragged_line

LINE_END = re.compile(rb"\r\n?|\n")
BLOCK_BYTES = 2**22
_PIECE_BYTES = 2**20


class Rows(NamedTuple):
    columns: list[pa.ChunkedArray]  # null where empty
    cell_counts: np.ndarray | None = None  # of each row, unless all have one for each column


def read_rows(text: memoryview, separator: str, width: int, name: str, first_line: int) -> Rows:
    """Empty lines are rows too. A short row is padded, and a long one is all in its first cell."""
    codes = np.frombuffer(text, np.uint8)
    pieces = [codes[at : at + _PIECE_BYTES] for at in range(0, len(codes), _PIECE_BYTES)]
    if not pieces:
        return Rows([pa.chunked_array([], pa.string())] * width)
    lines = _count(pieces, "\n") or _count(pieces, "\r")
    limits.check_shape(lines, width, name)
    has_quotes = any((piece == ord('"')).any() for piece in pieces)
    if has_quotes:
        text = _with_standard_quotes(text, separator, name, first_line)
    try:
        return Rows(_table(text, separator, width, has_quotes).columns)
    except pa.ArrowInvalid:
        pass
    misfits = _Misfits(separator)
    try:
        return _in_order(_table(text, separator, width, misfits=misfits), misfits.rows, separator)
    except pa.ArrowInvalid:
        if len(misfits.long_rows) > MOST_FOOTNOTES:
            row = misfits.long_rows[0]
            found = re.search(rb"(?<![^\r\n])" + re.escape(row.text.encode()), text)
            line = first_line + _lines_before(text, found.start() if found else 0)
            raise ragged_line(name, line, row.actual_columns, width) from None
        raise ShapShiftError(
            f"{name} has a row longer than the limit of {limits.MAX_ROW_BYTES / 1e6:g} MB. "
            "Check that it is a table, and save it again."
        ) from None


class _Misfits:
    """Takes the rows of another width from pyarrow, until the long ones cannot be footnotes."""

    def __init__(self, separator: str) -> None:
        self._padding = f'{separator} "'
        self.rows: list[csv.InvalidRow] = []
        self.long_rows: list[csv.InvalidRow] = []

    def __call__(self, row: csv.InvalidRow) -> str:
        if row.actual_columns > row.expected_columns:
            row = row if row.text.strip(self._padding) else row._replace(text="")
            self.long_rows += [row] * bool(row.text)
        self.rows.append(row)
        return "error" if len(self.long_rows) > MOST_FOOTNOTES else "skip"


def _lines_before(text: memoryview, position: int) -> int:
    return sum(1 for _ in LINE_END.finditer(text, 0, position))


def _count(pieces: list[np.ndarray], character: str) -> int:
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def _table(
    text: memoryview | bytes,
    separator: str,
    width: int,
    has_quotes: bool = True,
    misfits: _Misfits | None = None,
) -> pa.Table:
    """Rows of another width are an error, unless `misfits` takes them."""
    names = [str(at) for at in range(width)]
    is_careful = misfits is not None
    block_size = limits.MAX_ROW_BYTES if is_careful else BLOCK_BYTES * (1 + width // 500)
    return csv.read_csv(
        pa.BufferReader(text),
        # Only a single thread knows the rows' numbers.
        csv.ReadOptions(column_names=names, use_threads=not is_careful, block_size=block_size),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=has_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=misfits,
        ),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )


def _in_order(table: pa.Table, misfits: list[csv.InvalidRow], separator: str) -> Rows:
    width = table.num_columns
    if not misfits:
        return Rows(table.columns)

    def mended(row: csv.InvalidRow) -> str:
        if row.actual_columns < width:
            return row.text + separator * (width - row.actual_columns)
        whole = row.text.replace('"', '""')
        return f'"{whole}"' + separator * (width - 1)

    lines = "".join(f"{mended(row)}\n" for row in misfits)
    others = _table(lines.encode(), separator, width, misfits=_Misfits(separator))
    counts = np.full(len(table) + len(others), width)
    counts[[row.number - 1 for row in misfits]] = [row.actual_columns for row in misfits]
    places = np.argsort(np.argsort(counts != width, kind="stable"))
    return Rows(pa.concat_tables([table, others]).take(places).columns, counts)


def _with_standard_quotes(text: memoryview, separator: str, name: str, line: int) -> memoryview:
    """pyarrow follows an unclosed quote to the end of the file, and ignores one after a space."""
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{ends}][^{ends}]*)?)'
    spaces = " *+"
    if separator == " ":
        cell, spaces = cell.replace(" *", ""), ""
    offsets = pa.py_buffer(np.array([0, len(text)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(text)])
    if pc.match_substring_regex(whole, rf"^(?:{cell}[{ends}])*{cell}$")[0].as_py():
        return text

    def standard(match: re.Match[bytes]) -> bytes:
        if match["quoted"]:
            return match["quoted"]
        if match["text"]:  # as in: "Big" Joe
            return b'"' + match["text"].replace(b'"', b'""') + b'"'
        before = _lines_before(text, match.start())
        raise ShapShiftError(
            f'Line {line + before:,} of {name} opens a quote (") that does not close at the end '
            "of a cell. Correct or remove that line."
        )

    starting_with_a_quote = (
        rf'(?<![^{ends}]){spaces}(?:(?P<quoted>"(?:[^"]++|"")*+"){spaces}(?![^{ends}])'
        rf'|(?="(?:[^"\r\n]++|"")*+")(?P<text>[^{ends}]++)|")'
    )
    return memoryview(re.sub(starting_with_a_quote.encode(), standard, text))
