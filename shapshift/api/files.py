"""From paths to tables: files, a folder of Parquet files, or a built-in example."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from shapshift.engine.inputs import is_distributed
from shapshift.engine.options import no_progress
from shapshift.errors import ShapShiftError
from shapshift.models.binding import expected_kinds
from shapshift.results.phrases import listed
from shapshift.tables.conditions import Threshold
from shapshift.tables.examples import EXAMPLES, Example
from shapshift.tables.reading import ColumnType, read_cells, type_together
from shapshift.tables.rules import Rule, parse_conditions, split_table
from shapshift.tables.writing import counted

File = str | os.PathLike[str]
PerFile = str | Sequence[str | None] | None  # one choice for both files, or P's and Q's

EXAMPLE_PREFIX = "example:"


class Groups(NamedTuple):
    p: Any
    q: Any
    split_on: tuple[str, ...]  # the columns of the rule, for `explain`


def read_groups(
    p: File,
    q: File | None = None,
    *,
    p_rule: str | None = None,
    q_rule: str | None = None,
    model: Any = None,
    sheet: PerFile = None,
    types: Mapping[str, ColumnType] | None = None,
    encoding: PerFile = None,
) -> Groups:
    """Read P and Q from two paths, or from one and a rule such as "year = 2024".

    Without `q_rule`, Q is every other row, but for those that lack a number or date that the rule
    compares. Columns are typed alike in both, and as `model` needs.
    `sheet` is a workbook's sheet and `encoding` a text file's; either may be a pair, P's and Q's.
    """
    if q is not None:
        if p_rule or q_rule:
            raise ShapShiftError("A rule splits one table. Give one table, or leave out the rule.")
        first, second = read_paths([p, q], model, sheet, types, encoding)
        return Groups(first, second, ())
    example = _example(p)
    if not p_rule and (q_rule or not example):
        raise ShapShiftError(
            'One table needs a rule for P, such as "year = 2024". Give a rule, or a second table.'
        )
    (table,) = read_paths([p], model, sheet, types, encoding)
    rows = sample_of(table)
    rule = example.rule if example else Rule(())
    if p_rule:
        rule = Rule(
            parse_conditions(p_rule, rows), parse_conditions(q_rule, rows) if q_rule else None
        )
    split = split_table(rows, rule)
    first, second = split_partitions(table, rule) if is_distributed(table) else split[:2]
    if split.left_out and rule.q is None and not is_distributed(table):
        compared = dict.fromkeys(own.column for own in rule.p if isinstance(own, Threshold))
        lacking = listed([f"'{column}'" for column in compared], "or")
        note = f"In neither group, for having no {lacking}: {counted(split.left_out, 'row')}."
        first.attrs = {**first.attrs, "notes": [*first.attrs.get("notes", ()), note]}
    return Groups(first, second, rule.columns)


def read_paths(
    paths: Sequence[File],
    model: Any = None,
    sheet: PerFile = None,
    types: Mapping[str, ColumnType] | None = None,
    encoding: PerFile = None,
) -> list[Any]:
    """A pandas table for each file or example, and a Dask one for each folder."""
    tables: dict[int, Any] = {}
    for at, path in enumerate(paths):
        if example := _example(path):
            tables[at] = example.load()
        elif Path(path).expanduser().is_dir():
            from shapshift.tables.folders import read_folder

            tables[at] = read_folder(path)
    if files := {at: path for at, path in enumerate(paths) if at not in tables}:
        expected = None if model is None else expected_kinds(model)
        cells = [
            read_cells(path, sheet=_choice(sheet, at), encoding=_choice(encoding, at))
            for at, path in files.items()
        ]
        tables.update(zip(files, type_together(cells, types, expected), strict=True))
    elif types:
        raise ShapShiftError("A folder or an example keeps its own column types. Give none.")
    return [tables[at] for at in range(len(paths))]


def _choice(choices: PerFile, at: int) -> str | None:
    listed = [choices] if isinstance(choices, str) else choices or [None]
    return listed[at % len(listed)] or None


def sample_of(table: Any) -> pd.DataFrame:
    """A pandas table itself, or a bounded draw from all of a Dask table's partitions."""
    if not is_distributed(table):
        return table
    from shapshift.engine.distributed import Partitions

    return Partitions([table], ["The table"], no_progress).sample(0)[0]


def split_partitions(table: Any, rule: Rule) -> tuple[Any, Any]:
    """P and Q of a Dask table."""
    p, q = (table.map_partitions(_rows, rule, side, meta=table._meta) for side in (0, 1))
    return p, q


def _rows(part: pd.DataFrame, rule: Rule, side: int) -> pd.DataFrame:
    return part[rule.rows(part, side)]


def _example(path: File) -> Example | None:
    if not isinstance(path, str) or not path.startswith(EXAMPLE_PREFIX):
        return None
    if example := EXAMPLES.get(path.removeprefix(EXAMPLE_PREFIX)):
        return example
    known = ", ".join(EXAMPLE_PREFIX + key for key in EXAMPLES)
    raise ShapShiftError(f"There is no '{path}'. Choose from {known}.")
