"""A CSV or TSV file as columns of text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from shapshift.errors import ShapShiftError
from shapshift.tables import layout, limits
from shapshift.tables.numbers import looks_like_number
from shapshift.tables.writing import counted

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;,|"  # in order of preference, since commas also occur in numbers and names
_HEAD_BYTES = 2**21
_BLOCK_BYTES = 2**22
_LINE_END = re.compile(rb"\r\n?|\n")
# A column's free text may be longer than the csv module allows by default.
csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))


class Grid(NamedTuple):
    titles: list[list[str]]  # the rows above the header
    header: list[str]
    columns: list[pa.ChunkedArray]
    separator: str = ""
    blank_lines: int = 0  # those that are not among the columns' rows


def read_delimited(data: bytes, name: str) -> Grid:
    data = _as_utf8(data, name)
    declared = re.match(rb'"?sep=([^\w\r\n"\x80-\xff])"?[^\w\r\n]*[\r\n]', data)
    separator = declared[1].decode() if declared else _find_separator(data)
    rows, lines = _head(data, separator)
    if declared:
        rows[0] = []
    width = layout.usual_width(rows)
    limits.check_shape(0, width, name)
    at = layout.find_header(rows, width, name)
    header = rows[at]
    ends = list(islice(_LINE_END.finditer(data), lines[at]))
    start = ends[-1].end() if len(ends) == lines[at] else len(data)
    if any(header[width:]) or (
        len(header) < width and any(any(row[len(header) :]) for row in rows[at + 1 :])
    ):
        _refuse_line(data, separator, lines[at], len(header), name)

    if f'{separator} "'.encode() in data[:_HEAD_BYTES] or f"{separator} ".encode() in data[:start]:
        # Arrow takes a quote after a space for part of the text.
        data = data[:start] + _without_padding(data[start:], separator)
    line_count = _count_lines(data, start)
    limits.check_shape(line_count, width, name)
    try:
        table, blank_lines = _parse(pa.py_buffer(data)[start:], separator, width)
    except pa.ArrowInvalid:
        _refuse_line(data, separator, lines[at], width, name)
    # A stray quote swallows the lines after it, and Arrow does not object.
    if len(table) + blank_lines < line_count and not _quotes_pair_up(data[start:], separator):
        _refuse_line(data, separator, lines[at], width, name)
    if len(header) < width and not layout.empty_rows(table.select(range(len(header), width))).all():
        _refuse_line(data, separator, lines[at], len(header), name)
    return Grid(rows[:at], header, table.columns, separator, blank_lines)


def _as_utf8(data: bytes, name: str) -> bytes:
    # No threshold: a table of codes is no prose, and would be judged too messy to be text.
    matches = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    text = b"\0" if match is None else match.output()
    if (
        match is None
        or re.match(rb'\s*(<[!?a-zA-Z][^,;\n]*>|[\[{]\s*[\[{]|\{\s*"|%PDF)', text)
        or (
            re.search(rb"[\0-\x08]", text[:1000].partition(b"\n")[0])
            or text.count(b"\0", 0, 1000) > 100
        )
    ):
        raise ShapShiftError(
            f"{name} is not a table that can be read. Save it as CSV in UTF-8, Excel or Parquet."
        )
    return text


def _records(data: bytes, separator: str, strict: bool = False) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _head(data: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = _records(data[:_HEAD_BYTES], separator)
    rows, lines = [], []
    for row in islice(reader, layout.HEAD_ROWS):
        rows.append([layout.tidy(cell) for cell in row[: limits.MAX_COLUMNS + 1]])
        lines.append(reader.line_num)
    return rows, lines


def _find_separator(data: bytes) -> str:
    """The one that cuts the most rows to one width. Titles throw general sniffers off."""
    fits = {}
    for separator in _SEPARATORS:
        if data.find(separator.encode(), 0, _HEAD_BYTES) < 0:
            continue
        rows = [row for row in _head(data, separator)[0] if any(row)]
        width = layout.usual_width(rows)
        at = [index for index, row in enumerate(rows) if len(row) == width > 1]
        if at and (at[0] == 0 or 2 * len(at) > max(2, len(rows) - at[0])):
            fits[separator] = (len(at), -at[0])
        lines = [separator.join(row) for row in rows]
        if at and at[0] > 0 and all(map(looks_like_number, lines[at[0] :])):
            return ";"  # one column of numbers with commas in them
    return max(fits, key=fits.__getitem__, default="\x1f")


def _without_padding(body: bytes, separator: str) -> bytes:
    mark = re.escape(separator).encode()
    if not re.search(mark + rb' +"', body):
        return body
    cell = rb'(?<![^\r\n%s]) *("[^"]*(?:""[^"]*)*")' % mark
    return re.sub(cell, rb"\1", body)


def _count_lines(data: bytes, start: int) -> int:
    codes = np.frombuffer(data, np.uint8)[start:]
    count = 0
    for block in _blocks(codes):
        count += np.count_nonzero(block[:-1] == 10)
        if data.find(b"\r", start, start + len(block)) >= 0:
            count += np.count_nonzero((block[:-1] == 13) & (block[1:] != 10))
        start += len(block) - 1
    return int(count) + bool(len(codes))


def _blocks(codes: np.ndarray, size: int = 2**18) -> Iterator[np.ndarray]:
    """Pieces that fit the processor's cache, each with the first byte of the next."""
    return (codes[start : start + size + 1] for start in range(0, len(codes), size))


def _parse(body: pa.Buffer, separator: str, width: int) -> tuple[pa.Table, int]:
    """The rows, and how many lines of spaces or too few separators were passed over."""
    names = [str(at) for at in range(width)]
    if not body.size:
        return pa.table(dict.fromkeys(names, pa.array([], pa.string()))), 0
    blank_lines = 0

    def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
        nonlocal blank_lines
        blank_lines += 1
        return "error" if row.text.replace(separator, "").strip() else "skip"

    def read(handler: Any, threads: bool) -> pa.Table:
        return arrow_csv.read_csv(
            body,
            arrow_csv.ReadOptions(
                column_names=names, use_threads=threads, block_size=max(_BLOCK_BYTES, width * 2**13)
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    if body.size > _BLOCK_BYTES:
        with suppress(pa.ArrowInvalid):  # Python is kept out of Arrow's threads.
            return read(None, threads=True), 0
    return read(skip_if_blank, threads=False), blank_lines


def _quotes_pair_up(body: bytes, separator: str) -> bool:
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*" *|[^"{mark}\r\n][^{mark}\r\n]*)?'
    pattern = rf"^{cell}(?:[{mark}\r\n]{cell})*$"
    return pc.match_substring_regex(pa.scalar(body, pa.large_binary()), pattern).as_py()


def _refuse_line(data: bytes, separator: str, header_end: int, width: int, name: str) -> NoReturn:
    """Find the first line that is wrong. Arrow counts records, and not when it uses threads."""
    reader, line = _records(data, separator, strict=True), 1
    while True:
        try:
            row = next(reader, None)
        except csv.Error:
            if line > header_end:
                break
            row = []
        if row is None:
            raise ShapShiftError(
                f"{name} has a line of several megabytes, or a quote that is never closed. "
                "Check that it is a table, and save it again."
            )
        if line > header_end and len(row) != width and "".join(row).strip():
            raise ShapShiftError(
                f"Line {line:,} of {name} has {counted(len(row), 'cell')}, where the table "
                f"has {counted(width, 'column')}. Correct or remove that line."
            )
        line = reader.line_num + 1
    raise ShapShiftError(
        f'Line {line:,} of {name} opens a quote (") that does not close at the end of a cell. '
        "Correct or remove that line."
    )
