"""A folder of Parquet files as a Dask table, with every column that any of them has."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.tables.cells import Cells
from shapshift.tables.column_types import as_stored
from shapshift.tables.formats.parquet import fields_of, open_parquet
from shapshift.tables.reading import AmbiguousColumn, type_together
from shapshift.trees.jit import in_parallel

PARTITION_BYTES = 2**28
_SUFFIXES = (".parquet", ".parq", ".pq")
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, eq=False)
class _Piece:
    path: Path
    row_groups: list[int]
    written: int  # Dask takes pieces that are alike for the same data.
    keys: pd.DataFrame  # one row: what the folders above the file say, as in store=01


def read_folder(path: str | os.PathLike[str]) -> Any:
    """The Parquet files in and below a folder. Only their footers are read yet."""
    try:
        import dask.dataframe as dd
    except ImportError:
        raise ShapShiftError(
            f"'{path}' is a folder, and reading one needs Dask. Install shapshift[dask]."
        ) from None
    # Workers have working directories of their own.
    folder = Path(path).expanduser().resolve()
    if not (files := sorted(_parquet_files(folder))):
        raise ShapShiftError(f"The folder '{path}' has no Parquet files. Check its path.")
    fields, row_groups = zip(*in_parallel(_footer, files), strict=True)
    types = _shared_types(files, fields)
    keys = _keys([file.relative_to(folder) for file in files])
    keys = keys.drop(columns=[name for name in keys if name in types])
    pieces = [
        _Piece(file, groups, file.stat().st_mtime_ns, keys.iloc[[at]])
        for at, file in enumerate(files)
        for groups in row_groups[at]
    ]
    meta = dd.utils.clear_known_categories(_read(replace(pieces[0], row_groups=[]), types))
    return dd.from_map(_read, pieces, types=types, meta=meta, enforce_metadata=False)


def _parquet_files(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        # Such as _SUCCESS, _temporary and the ._a.parquet that macOS adds to a copy.
        if entry.name.startswith((".", "_")) and not (entry.is_dir() and "=" in entry.name):
            continue
        if entry.is_dir():
            if entry.resolve() not in (folder.resolve(), *folder.resolve().parents):
                yield from _parquet_files(entry)
        elif entry.suffix.lower() in _SUFFIXES:
            yield entry
        elif not entry.suffix and entry.is_file():  # Hive's files have no ending.
            with _reading(entry), entry.open("rb") as stream:
                is_parquet = stream.read(4) == b"PAR1"
            yield from [entry] * is_parquet


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException):
        raise ShapShiftError(
            f"'{path}' is damaged, incomplete or cannot be opened. Write it again, or take it out "
            "of the folder."
        ) from None


def _footer(path: Path) -> tuple[dict[str, pa.Field], list[list[int]]]:
    """The file's columns, and its row groups in partitions."""
    with _reading(path), open_parquet(path) as file:
        partitions, size = defaultdict(list), 0
        for at in range(file.num_row_groups):
            partitions[size // PARTITION_BYTES].append(at)
            size += file.metadata.row_group(at).total_byte_size
        return fields_of(file, path.name), list(partitions.values()) or [[]]


def _shared_types(
    files: list[Path], fields: Sequence[Mapping[str, pa.Field]]
) -> dict[str, pa.DataType]:
    found: dict[str, dict[pa.DataType, Path]] = defaultdict(dict)
    for path, own in zip(files, fields, strict=True):
        for name, field in own.items():
            found[name].setdefault(field.type, path)
    types = {}
    for name, paths in found.items():
        kind = _shared_type(name, paths)
        has_gaps = pa.null() in paths or any(name not in own for own in fields)
        types[name] = pa.float64() if has_gaps and pa.types.is_integer(kind) else kind
    return types


def _shared_type(name: str, paths: dict[pa.DataType, Path]) -> pa.DataType:
    kinds = [kind for kind in paths if kind != pa.null()] or [pa.float64()]
    if len(kinds) == 1:
        return kinds[0]
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    if all(map(pa.types.is_temporal, plain)) and not all(map(pa.types.is_duration, plain)):
        # Nanoseconds would not hold the others' range.
        plain = [pa.timestamp("us", getattr(kind, "tz", None)) for kind in plain]
    try:
        schemas = [pa.schema({name: kind}) for kind in plain]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        # Codes in one file make the column text in all.
        is_text = [kind in (pa.string(), pa.large_string()) for kind in plain]
        is_number = [pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in plain]
        if any(is_text) and all(np.logical_or(is_text, is_number)):
            return pa.large_string()
    places = ", ".join(f"{kind} in '{paths[kind]}'" for kind in kinds)
    raise ShapShiftError(f"Column '{name}' is {places}. Write the files with one type for it.")


def _keys(files: list[Path]) -> pd.DataFrame:
    """A row for each file, typed as in a CSV file, so that store=01 stays a code."""
    pairs = [
        dict(part.split("=", 1) for part in file.parent.parts if "=" in part) for file in files
    ]
    keys = pd.DataFrame(index=range(len(files)))
    for name in dict.fromkeys(name for own in pairs for name in own):
        texts = [
            None if (text := own.get(name, _NULL_KEY)) == _NULL_KEY else unquote(text)
            for own in pairs
        ]
        cells = Cells("The folder", {"key": pa.chunked_array([texts], pa.string())}, separator=",")
        try:
            (typed,) = type_together([cells])
        except AmbiguousColumn:
            (typed,) = type_together([cells], {"key": "text"})
        keys[unquote(name)] = typed["key"]
    return keys


def _read(
    piece: _Piece, types: Mapping[str, pa.DataType], columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """Dask passes the `columns` that it needs."""
    wanted = [*types, *piece.keys] if columns is None else list(columns)
    with _reading(piece.path), open_parquet(piece.path) as file:
        own = fields_of(file, piece.path.name)
        stored = [own[name].name for name in wanted if name in own]
        table = file.read_row_groups(piece.row_groups, stored, use_threads=False)
        rows = sum(file.metadata.row_group(at).num_rows for at in piece.row_groups)
        found = {}
        for name in wanted:
            if name not in types:
                found[name] = piece.keys[name].repeat(rows).reset_index(drop=True)
            elif name in own and own[name].type != pa.null():
                found[name] = as_stored(table[own[name].name].cast(types[name], safe=False))
            else:
                found[name] = as_stored(pa.chunked_array([pa.nulls(rows, types[name])]))
    return pd.DataFrame(found, pd.RangeIndex(rows), copy=False)
