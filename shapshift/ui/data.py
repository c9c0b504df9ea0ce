"""The visitor's files, and the two groups of rows that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shapshift.api.files import split_partitions
from shapshift.tables.columns import Kind
from shapshift.tables.examples import Example
from shapshift.tables.facts import shared_kind
from shapshift.tables.reading import Cells, ColumnType, read_cells, type_together
from shapshift.tables.rules import Rule, split_table

_PREVIEW_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Source:
    """One table, or P's and Q's."""

    files: tuple[str, ...]  # their names; none for an example
    tables: tuple[pd.DataFrame, ...]  # samples, if `distributed`; none until `typed`
    cells: tuple[Cells, ...] = ()  # kept so that a column can be typed again
    contents: tuple[bytes | Path | None, ...] = ()  # kept for another sheet or encoding
    types: Mapping[str, ColumnType] = field(default_factory=dict)  # the user's choices
    expected: Mapping[str, Kind] = field(default_factory=dict)  # a loaded model's needs
    distributed: tuple[Any, ...] = ()  # Dask frames with every row
    example: Example | None = None

    @staticmethod
    def read(files: Sequence[tuple[str, bytes | Path]], encoding: str | None = None) -> "Source":
        """From names and contents. The result is not yet typed, since that may need the user."""
        cells = tuple(read_cells(content, name, encoding=encoding) for name, content in files)
        contents = tuple(
            content if _has_choices(file) else None
            for file, (_, content) in zip(cells, files, strict=True)
        )
        return Source(tuple(name for name, _ in files), (), cells, contents)

    def typed(self) -> "Source":
        if not self.cells:
            return self
        return replace(self, tables=tuple(type_together(self.cells, self.types, self.expected)))

    def with_type(self, column: str, column_type: ColumnType | None) -> "Source":
        types = {name: given for name, given in self.types.items() if name != column}
        return replace(
            self, tables=(), types=types | ({column: column_type} if column_type else {})
        )

    def with_sheet(self, index: int, sheet: str) -> "Source":
        return self._read_again(index, sheet=sheet)

    def with_encoding(self, index: int, encoding: str) -> "Source":
        return self._read_again(index, encoding=encoding)

    def _read_again(self, index: int, **choice: str) -> "Source":
        """The types go, since the columns may have other names now."""
        cells, content = list(self.cells), self.contents[index]
        assert content is not None
        cells[index] = read_cells(content, self.files[index], **choice)
        return replace(self, tables=(), cells=tuple(cells), types={})

    @property
    def title(self) -> str:
        return self.example.title if self.example else " and ".join(self.files)

    @property
    def sheet(self) -> str | None:
        return next((file.sheet for file in self.cells if len(file.sheets) > 1), None)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(n for table in self.tables for n in table.attrs.get("notes", ())))

    @cached_property
    def previews(self) -> tuple[pd.DataFrame, ...]:
        """A bounded random draw of each table, in order, so that pages never touch every row."""
        rng = np.random.default_rng(0)
        return tuple(
            table.take(np.sort(rng.choice(len(table), _PREVIEW_ROWS, replace=False)))
            if len(table) > _PREVIEW_ROWS
            else table
            for table in self.tables
        )

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Of every column, those in one file only included."""
        columns = dict.fromkeys(name for table in self.tables for name in table.columns)
        return {c: shared_kind([t[c] for t in self.tables if c in t.columns]) for c in columns}

    def for_model(self, expected: Mapping[str, Kind]) -> "Source":
        """Typed and spelt as a model needs, if it is not already."""
        if not self.cells or all(self.kinds.get(c) == kind for c, kind in expected.items()):
            return self
        return replace(self, expected=expected).typed()


def _has_choices(file: Cells) -> bool:
    return len(file.sheets) > 1 or file.encoding is not None


@dataclass(frozen=True, eq=False)
class Data:
    source: Source
    rule: Rule | None  # None for two files
    p: pd.DataFrame  # samples, if the source is distributed
    q: pd.DataFrame
    left_out: int = 0  # rows in neither group

    @staticmethod
    def of(source: Source, rule: Rule | None) -> "Data":
        if rule is None:
            return Data(source, None, source.tables[0], source.tables[1])
        return Data(source, rule, *split_table(source.tables[0], rule))

    @property
    def files(self) -> tuple[str, ...]:
        return self.source.files

    @property
    def is_sample(self) -> bool:
        return bool(self.source.distributed)

    @property
    def split_on(self) -> tuple[str, ...]:
        return self.rule.columns if self.rule else ()

    def source_of(self, side: int) -> int:
        """Which of the source's tables a group's rows are from."""
        return side if self.rule is None else 0

    @cached_property
    def shared_columns(self) -> list[str]:
        return [name for name in self.p.columns if name in self.q.columns]

    @cached_property
    def whole(self) -> Any:
        """Every row, also those in neither group: a pandas table, or a Dask one."""
        tables = self.source.distributed or self.source.tables
        if len(tables) == 1:
            return tables[0]
        if not self.is_sample:
            return pd.concat(tables, join="inner", ignore_index=True)
        import dask.dataframe as dd

        return dd.concat(list(tables), join="inner")

    @property
    def sides(self) -> tuple[Any, ...]:
        """Every row of P and of Q."""
        if not self.is_sample or self.rule is None:
            return self.source.distributed or (self.p, self.q)
        return split_partitions(self.source.distributed[0], self.rule)
