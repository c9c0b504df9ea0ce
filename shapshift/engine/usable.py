"""Which columns may define subgroups, and what to say of the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from shapshift.engine.options import Options
from shapshift.engine.restating import restating_columns
from shapshift.engine.scoring import Scoring
from shapshift.engine.seasons import dividing_date
from shapshift.errors import ShapShiftError
from shapshift.results.phrases import listed
from shapshift.tables.columns import Kind, kind_of
from shapshift.tables.facts import shared_kind
from shapshift.tables.frames import require_columns
from shapshift.tables.roles import SetAside, screen_columns

_TIME_NAME = re.compile(r"year|quarter|month|week|day|date|time|period|batch|wave", re.I)


@dataclass(frozen=True)
class Usable:
    kinds: dict[str, Kind]  # the columns that a grown tree may use
    in_members: frozenset[str] | None  # those that the model's own trees may; None for any
    set_aside: tuple[SetAside, ...]
    notes: tuple[str, ...]
    are_periods: bool  # as in `Setting`
    dividing: tuple[str, ...]  # the columns that define the groups, and may not define subgroups
    date: str | None  # a column by which the groups are periods

    def require_some(self) -> None:
        if not self.kinds:
            aside = listed([f"'{aside.column}'" for aside in self.set_aside])
            raise ShapShiftError(
                f"No column can define subgroups, since {aside} had to be set aside. Put one "
                "back, or add columns that describe the rows."
                if aside
                else "No column can define subgroups. Add some that both groups have, besides "
                "the scores."
            )


def usable_columns(
    scoring: Scoring, tables: Sequence[pd.DataFrame], names: Sequence[str], options: Options
) -> Usable:
    p, q = tables
    for table, name in zip(tables, names, strict=True):
        require_columns(table, options.features or (), "features", name)
        require_columns(table, options.keep, "keep", name)
        require_columns(table, filter(None, [options.unit]), "the units", name)
    require_columns(p, set(options.exclude) - set(q.columns), "exclude", names[0])
    notes = list(options.notes)
    columns = options.features if options.features is not None else scoring.inputs
    if columns is None:
        roles = (scoring.model.score_column, *options.role_columns)
        columns = [name for name in p.columns if name in q.columns and name not in roles]
        lone = set(p.columns.symmetric_difference(q.columns)) - set(options.exclude)
        if lone:
            notes.append(f"Left out for being in one table only: {listed(sorted(lone))}.")
    barred = (*options.exclude, options.actual)
    columns = [c for c in dict.fromkeys([*columns, *options.keep]) if c not in barred]
    found: list[SetAside] = []
    if options.features is None:
        suspects = [name for name in columns if name not in options.keep]
        found = screen_columns(p, q, suspects, options.split_on)
        found += _restating(scoring, tables, options, set(suspects) - {a.column for a in found})
    aside = {a.column: a for a in found}
    dividing = {*options.split_on, *(a.column for a in found if a.reason == "split")}
    dividing &= set(p.columns)
    is_limited = options.features is not None or bool(options.exclude)
    kinds = {name: shared_kind([p[name], q[name]]) for name in columns if name not in aside}
    return Usable(
        kinds=kinds,
        date=dividing_date(p, q, options.split_on),
        in_members=frozenset(columns) if is_limited else None,
        set_aside=(*found, *(a for a in options.set_aside if a.column not in columns)),
        notes=tuple(notes),
        are_periods=not dividing or any(_tells_time(p[name]) for name in dividing),
        dividing=tuple(
            name
            for name in p.columns
            if name in dividing and name in q.columns and name not in kinds
        ),
    )


def _restating(
    scoring: Scoring, tables: Sequence[pd.DataFrame], options: Options, columns: set[str]
) -> list[SetAside]:
    """A model's inputs, and the columns given to a function, are causes whatever they restate."""
    p, q = tables
    found: list[str] = []
    kinds = {name: shared_kind([p[name], q[name]]) for name in p.columns if name in columns}
    if all(output.model.score_column for output in scoring.outputs):
        for output in filter(None, [scoring.model.score_column, options.actual]):
            found += restating_columns(tables, output, kinds)
    return [SetAside(name, "restates") for name in dict.fromkeys(found)]


def _tells_time(column: pd.Series) -> bool:
    """Only the wording hangs on this: "rose" and "fell", or "higher" and "lower"."""
    has_years = column.head(100).astype("str").str.match(r"(19|20)\d\d\b").all()
    return kind_of(column) == "date" or bool(has_years or _TIME_NAME.search(str(column.name)))
