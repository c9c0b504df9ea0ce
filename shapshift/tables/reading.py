"""Files to typed pandas tables. The library, the command line and the upload all come this way."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.tables.cells import Cells, Source, read_cells
from shapshift.tables.column_types import AmbiguousColumn, Part, agree_on_content, typed_values
from shapshift.tables.columns import Kind
from shapshift.tables.frames import require_columns
from shapshift.tables.spellings import COLUMN_TYPES, ColumnType, Content
from shapshift.tables.texts import tidy

__all__ = [
    "COLUMN_TYPES",
    "AmbiguousColumn",
    "Cells",
    "ColumnType",
    "read_cells",
    "read_table",
    "read_tables",
    "type_together",
]

_ROWS_WORTH_THREADS = 20_000


def read_table(
    path: Source,
    encoding: str | None = None,
    *,
    sheet: str | None = None,
    types: Mapping[str, ColumnType] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file, perhaps gzipped, with a type for each column.

    `encoding` is a text file's, such as "cp1250", and is found if not given. `sheet` names a
    workbook's sheet. `types` overrides the types found, as in
    `{"zip": "text", "opened": "date, day first"}`. If lines were skipped or cells read in a way
    worth knowing, the result's `attrs["notes"]` says so.
    """
    return read_tables([path], encoding=encoding, sheet=sheet, types=types)[0]


def read_tables(
    paths: Iterable[Source],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    types: Mapping[str, ColumnType] | None = None,
    expected: Mapping[str, Kind] | None = None,
) -> list[pd.DataFrame]:
    """Read several files as `read_table` does, and type them together."""
    files = [read_cells(path, sheet=sheet, encoding=encoding) for path in paths]
    for file in files:
        if file.totals_note:
            warnings.warn(file.totals_note, stacklevel=2)
    return type_together(files, types, expected)


def type_together(
    files: Sequence[Cells],
    types: Mapping[str, ColumnType] | None = None,
    expected: Mapping[str, Kind] | None = None,
) -> list[pd.DataFrame]:
    """A table per file, in which a column has the same name and type in all of them.

    `types` are the user's choices, and `expected` is what a model needs. Headers are spelled as
    the model does, or else as the first file that has them. Each table's `attrs["notes"]`, if
    there are any, holds its file's notes and those on its columns.
    """
    kinds = expected or {}
    known = list(kinds)
    parts_of_file, parts_of_column = [], defaultdict(list)
    for file in files:
        headers = _respelled(list(file.columns), known)
        known = list(dict.fromkeys(known + headers))
        parts = [Part(file, *pair) for pair in zip(headers, file.columns.values(), strict=True)]
        parts_of_file.append(parts)
        for part in parts:
            parts_of_column[part.column].append(part)
    chosen = _checked(types or {}, list(parts_of_column))

    doubts: dict[str, AmbiguousColumn] = {}  # gathered, so that the user answers them all at once

    def content_of(name: str) -> Content | None:
        try:
            return agree_on_content(parts_of_column[name], chosen.get(name), kinds.get(name))
        except AmbiguousColumn as doubt:
            doubts[name] = doubt.with_traceback(None)
            return None

    def values_of(part: Part, habits: set[ColumnType]) -> pd.Series | None:
        name = part.column
        try:
            if (content := contents[name]) and name not in doubts:
                return typed_values(part, content, chosen.get(name), parts_of_column[name], habits)
        except AmbiguousColumn as doubt:
            doubts[name] = doubt.with_traceback(None)
        return None

    is_long = any(file.rows > _ROWS_WORTH_THREADS for file in files)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        run = pool.map if is_long else map
        contents = dict(zip(parts_of_column, run(content_of, parts_of_column), strict=True))
        columns_of_file = []
        for parts in parts_of_file:
            proven = (p.reading.options for p in parts if contents[p.column] != "text")
            habits = {spelling for options in proven if len(options) == 1 for spelling in options}
            columns_of_file.append(list(run(partial(values_of, habits=habits), parts)))
    if doubts:
        raise AmbiguousColumn.of_all([doubts[name] for name in parts_of_column if name in doubts])

    tables = []
    for file, parts, columns in zip(files, parts_of_file, columns_of_file, strict=True):
        named = {part.column: column for part, column in zip(parts, columns, strict=True)}
        tables.append(pd.DataFrame(named, copy=False))
        if notes := [*file.notes, *(note for part in parts for note in part.notes)]:
            tables[-1].attrs["notes"] = notes
    return tables


def _respelled(headers: list[str], known: list[str]) -> list[str]:
    """Each header as the known name that differs from it only in case and spaces, if just one."""
    exact = set(headers) & set(known)
    free = [name for name in known if name not in exact]
    rivals = Counter(map(_plain, [*free, *(name for name in headers if name not in exact)]))
    spelling = {_plain(name): name for name in free if rivals[_plain(name)] == 2}
    return [name if name in exact else spelling.get(_plain(name), name) for name in headers]


def _plain(header: str) -> str:
    # LightGBM writes the spaces in a name as underscores.
    return re.sub(r"[\s_]+", " ", tidy(header)).casefold()


def _checked(types: Mapping[str, ColumnType], columns: list[str]) -> dict[str, ColumnType]:
    for name, column_type in types.items():
        if column_type not in COLUMN_TYPES:
            raise ShapShiftError(
                f"'{column_type}', given for column '{name}', is not a type. "
                f"Choose one of: {', '.join(map(repr, COLUMN_TYPES))}."
            )
    names = _respelled([str(name) for name in types], columns)
    require_columns(pd.DataFrame(columns=columns), names, "the type you gave", "The table")
    return dict(zip(names, types.values(), strict=True))
