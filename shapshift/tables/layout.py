"""Where the table is among a file's rows: its header, and the rows that hold no data."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapshift.errors import ShapShiftError
from shapshift.tables.body import Column, PlainNumbers, as_written
from shapshift.tables.dates import looks_like_date
from shapshift.tables.numbers import NO_VALUE, looks_like_number, read_numbers, unit_of
from shapshift.tables.writing import quoted

HEAD_ROWS = 100  # The header is sought among this many rows.
_JUDGED_COLUMNS = 40  # Enough to tell names from values, however wide the table is.
_YEAR = re.compile("(19|20)[0-9]{2}")
_UNIT = re.compile(r"[\[(].*[\])]|.{0,3}")
_TOTAL = re.compile(r"(grand |sub ?)?(totals?|totale|totaal|sum|summe|gesamt\w*|somme)\b.{0,20}")


class Grid(NamedTuple):
    titles: list[list[str]]  # the rows above the header
    header: list[str]
    columns: list[Column]
    separator: str = ""
    empty_rows: int = 0  # passed over


def tidy(text: str) -> str:
    """Text without its invisible differences: outer spaces, no-break spaces, loose accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", re.sub("[\xa0\u202f\u2009]", " ", text))
        text = text.strip("\ufeff\u200b")
    return text.strip()


def usual_width(rows: list[list[str]]) -> int:
    """The commonest number of cells. One cell is a title, unless no row has more."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
    # Of two as common, the first: a header outweighs a ragged row, but not a longer table.
    return max(widths, key=widths.__getitem__, default=1)


def find_header(rows: list[list[str]], width: int, name: str) -> int:
    """The position of the row that names the columns, among a file's first tidied rows."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise ShapShiftError(f"{name} is empty. Choose a file with a header line and rows.")
    regular = [rows[index] for index in filled if len(rows[index]) == width] or [rows[filled[0]]]
    body = regular[len(regular) // 2 :]  # surely below the titles
    used = [at for at, cells in enumerate(zip(*body, strict=True)) if any(cells)]
    judged = {at: [row[at] for row in body] for at in used[:_JUDGED_COLUMNS]}
    kinds = {
        at: Counter(filter(None, map(_kind, cells[-9:]))).most_common(1)
        for at, cells in judged.items()
    }
    numeric = {at: kind[0][0] for at, kind in kinds.items() if kind and kind[0][0] != "word"}

    def cell(index: int, at: int) -> str:
        return rows[index][at] if at < len(rows[index]) else ""

    def named(index: int) -> int:  # The first column may be an index, which has no name.
        others = sum(bool(cell(index, at)) for at in used[1:])
        return others + bool(others or cell(index, used[0]))

    def words(index: int) -> int:  # Names above columns of numbers; a year may be one.
        found = ((_kind(cell(index, at)), kind) for at, kind in numeric.items())
        return sum(own == "word" or own == "year" != kind for own, kind in found)

    def repeats(index: int) -> bool:
        return any(
            _kind(cell(index, at)) == "word"
            and any(
                cell(index, at) == cell(later, at)
                for later in filled
                if later > index and rows[later] != rows[index]
            )
            for at in judged
        )

    def is_names(index: int) -> bool:
        return 2 * words(index) > len(numeric) if numeric else not repeats(index)

    def yields_to(upper: int, lower: int) -> bool:
        """Whether a row as full as the names right below it is a title all the same."""
        if any(rows[upper][width:]) and is_names(lower) and numeric:
            return True
        if not numeric or words(lower) < len(numeric) or named(lower) < named(upper):
            return False
        is_units = all(_UNIT.fullmatch(cell(lower, at)) for at in numeric)
        return rows[lower] != rows[upper] and (
            lower > upper + 1 or (len(numeric) > 1 and not is_units)
        )

    wide = [index for index in filled[:40] if 2 * named(index) > len(used)] or filled
    if not numeric and len(rows[wide[0]]) != width and wide[1:2] == [wide[0] + 1]:
        return wide[0]  # Nothing shows that this is a title, so the rows are ragged.
    header = max(filter(is_names, wide), key=named, default=wide[0])
    if not is_names(wide[0]) and named(wide[0]) >= named(header) and header > wide[0] + 1:
        header = header if not any(rows[header - 1]) else wide[0]  # an odd row among the data
    for upper, lower in pairwise(filled):
        if upper == header and yields_to(upper, lower):
            header = lower

    cells = [cell(header, at) for at in judged]
    is_data = numeric and not words(header) and len(filled) > 1
    if is_data and (repeats(header) or not ("word" in map(_kind, cells) or _counts_up(cells))):
        raise ShapShiftError(
            f"{name} has no header: line {header + 1} holds values, such as "
            f"{quoted(cell(header, min(numeric)))}. Add a first line that names the columns."
        )
    return header


def name_columns(header: list[str], columns: list[Column], name: str) -> dict[str, Column]:
    """The columns under their names. Unnamed ones go if empty, or get the name pandas gives."""
    names = header + [""] * (len(columns) - len(header))
    kept = [
        (" ".join(names[at].splitlines()) or f"Unnamed: {at}", column)
        for at, column in enumerate(columns)
        if names[at] or not is_empty(column)
    ]
    check_names([header for header, _ in kept], name)
    return dict(kept)


def check_names(names: list[str], name: str) -> None:
    for header, count in Counter(names).most_common(1):
        if count > 1:
            raise ShapShiftError(f"{name} has {count} columns called '{header}'. Rename them.")


def is_empty(column: Column) -> bool:
    return not isinstance(column, PlainNumbers) and not pc.max(pc.binary_length(column)).as_py()


def repeated_headers(columns: dict[str, Column]) -> np.ndarray | None:
    """The rows that say the header again, as where files were joined, if there are any."""
    if len(columns) < 2 or any(isinstance(column, PlainNumbers) for column in columns.values()):
        return None
    found = np.True_
    for header, column in columns.items():
        found = found & np.asarray(pc.equal(column, header).fill_null(False))
        if not found.any():
            return None
    return np.asarray(found)


def ends_in_totals(columns: list[Column]) -> bool:
    """Whether the last row is called a total, and holds the sum of a column above it."""
    if not columns or len(columns[0]) < 3:
        return False
    labels = (tidy(c[-1].as_py() or "") for c in columns if not isinstance(c, PlainNumbers))
    if not _TOTAL.fullmatch(next(filter(None, labels), "").lower()):
        return False
    for column in map(as_written, columns):
        text = tidy(column[-1].as_py() or "")
        if looks_like_number(text):
            texts = pa.array([tidy(cell or "") for cell in column.to_pylist()])
            for mark in (".", ","):
                values = read_numbers(texts, mark, unit_of([text]))
                if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
                    return True
    return False


def _kind(text: str) -> str:
    if text.lower() in NO_VALUE:
        return ""
    if _YEAR.fullmatch(text):
        return "year"
    return "value" if looks_like_number(text) or looks_like_date(text) else "word"


def _counts_up(cells: list[str]) -> bool:
    """0, 1, 2 are the names that pandas gives to an array's columns."""
    names = [cell for cell in cells if cell]
    return (
        all(len(cell) < 5 and cell.isdecimal() for cell in names)
        and all(int(after) == int(before) + 1 for before, after in pairwise(names))
        and (len(names) > 1 or names == ["0"])
    )
