"""The row that names the columns."""

import re
from collections import Counter
from itertools import pairwise

import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.tables.dates import looks_like_date
from shapshift.tables.numbers import looks_like_number
from shapshift.tables.texts import is_empty, is_no_value
from shapshift.tables.writing import quoted

HEAD_ROWS = 100  # The header is sought among this many rows.
JUDGED_COLUMNS = 40  # Enough to tell names from values, however wide the table is.
_YEAR = re.compile("(19|20)[0-9]{2}")
_SURE_UNIT = re.compile(
    r"[\[(].*[\])]|[%°$€£¥].?|\w{1,3}/\w{1,3}|EUR|USD|GBP|CHF|kg|cm|km|years|dollars|euros|percent"
)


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
    judged = {at: [row[at] for row in body] for at in used[:JUDGED_COLUMNS]}
    kinds = {
        at: Counter(filter(None, map(kind_of_cell, cells[-9:]))).most_common(1)
        for at, cells in judged.items()
    }
    numeric = {at: kind[0][0] for at, kind in kinds.items() if kind and kind[0][0] != "word"}

    def cell(index: int, at: int) -> str:
        return rows[index][at] if at < len(rows[index]) else ""

    def named(index: int) -> int:  # The first column may be an index, which has no name.
        others = sum(bool(cell(index, at)) for at in used[1:])
        return others + bool(others or cell(index, used[0]))

    def words(index: int) -> int:  # Names above columns of numbers; a year may be one.
        found = ((kind_of_cell(cell(index, at)), kind) for at, kind in numeric.items())
        return sum(own == "word" or own == "year" != kind for own, kind in found)

    def repeats(index: int) -> bool:
        return any(
            kind_of_cell(cell(index, at)) == "word"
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
        below = [cell(lower, at) for at in numeric]
        is_units = (
            any(map(_SURE_UNIT.fullmatch, below))
            or len(set(below)) < len(below)
            or all(len(text) < 4 for text in below)
            or _is_plain_names([cell(upper, at) for at in used])
        )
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
    if is_data and (
        repeats(header) or not ("word" in map(kind_of_cell, cells) or _counts_up(cells))
    ):
        raise ShapShiftError(
            f"{name} has no header: line {header + 1} holds values, such as "
            f"{quoted(cell(header, min(numeric)))}. Add a first line that names the columns."
        )
    return header


def name_columns(
    header: list[str], columns: list[pa.ChunkedArray], name: str
) -> dict[str, pa.ChunkedArray]:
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


def kind_of_cell(text: str) -> str:
    """One of "year", "value" for another number or a date, "word", or "" if it is missing."""
    if is_no_value(text):
        return ""
    if _YEAR.fullmatch(text):
        return "year"
    return "value" if looks_like_number(text) or looks_like_date(text) else "word"


def _is_plain_names(cells: list[str]) -> bool:
    """Unlike a title cut at its commas, the names of groups of columns, or Column1, Column2."""
    is_short = len(cells) > 2 and not any(" " in cell for cell in cells)
    are_words = all(re.fullmatch(r"[^\d:]{2,}", cell) for cell in cells)
    return (is_short or len(cells) > 4) and are_words and len(set(cells)) == len(cells)


def _counts_up(cells: list[str]) -> bool:
    """0, 1, 2 are the names that pandas gives to an array's columns."""
    names = [cell for cell in cells if cell]
    return (
        all(len(cell) < 5 and cell.isdecimal() for cell in names)
        and all(int(after) == int(before) + 1 for before, after in pairwise(names))
        and (len(names) > 1 or names == ["0"])
    )
