"""The tables that the library accepts, as pandas."""

import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import with_nan_gaps


def as_frame(table: Any, name: str = "The table") -> pd.DataFrame:
    """A pandas table with unique text headers. A NumPy array's columns are x0, x1 and so on."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        table = pd.DataFrame(table)
    elif isinstance(table, np.ndarray) and table.ndim == 2:
        headers = [f"x{index}" for index in range(table.shape[1])]
        table = pd.DataFrame(table, columns=headers, copy=False).infer_objects()
    elif not isinstance(table, pd.DataFrame) and hasattr(table, "to_pandas"):
        table = table.to_pandas()
        for place in np.flatnonzero(table.dtypes == np.dtype(object)).tolist():
            table.isetitem(place, with_nan_gaps(table.iloc[:, place]))
    if not isinstance(table, pd.DataFrame):
        raise ShapShiftError(
            f"{name} is a {type(table).__name__}, not a table. Pass a pandas, polars or Arrow "
            "table or a two-dimensional NumPy array; shapshift.read_table reads a file."
        )
    if table.columns.inferred_type != "string":
        table = table.set_axis([str(header) for header in table.columns], axis=1)
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()][0]
        raise ShapShiftError(f"{name} has two columns called '{repeated}'. Rename one.")
    return table


def own_copy(table: pd.DataFrame) -> pd.DataFrame:
    """One that edits of the other do not reach. From pandas 3 on, that costs no memory."""
    return table.copy(deep=int(pd.__version__.partition(".")[0]) < 3)


def require_columns(table: pd.DataFrame, columns: Iterable[str], purpose: str, name: str) -> None:
    """Refuse a table that lacks a column, naming what wanted it and the nearest header."""
    absent = [column for column in columns if column not in table.columns]
    if not absent:
        return
    listed = ", ".join(f"'{column}'" for column in absent[:5])
    more = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
    nearest = get_close_matches(str(absent[0]), list(table.columns), n=1)
    remedy = f"Did you mean '{nearest[0]}'?" if nearest else "Check the name, or add the column."
    raise ShapShiftError(f"{name} has no column {listed}{more}, needed for {purpose}. {remedy}")


def header_for(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of a column, as `with_headers` matches it; `name` if it has none."""
    respelt = with_headers(table.iloc[:0], [name]).columns
    return table.columns[respelt.get_loc(name)] if name in respelt else name


def with_headers(table: pd.DataFrame, wanted: Iterable[str]) -> pd.DataFrame:
    """Respell the headers that differ from wanted ones only by spaces or letter case."""
    spellings = {name.strip().casefold(): name for name in wanted if name not in table.columns}
    if not spellings:
        return table
    others = table.columns.difference(list(wanted), sort=False)
    renamed = {old: new for old in others if (new := spellings.pop(old.strip().casefold(), None))}
    return table.rename(columns=renamed)


def with_categories(table: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """Code text columns once, for steps that would each do it again."""
    table = table.copy(deep=False)
    for name in columns:
        if isinstance(table[name].dtype, pd.StringDtype):
            table[name] = pd.Categorical.from_codes(*pd.factorize(table[name]), validate=False)
    return table


def converter_to_type_of(table: Any) -> Callable[[pd.DataFrame], Any] | None:
    """The way back from `as_frame`; None if that changes nothing."""
    if isinstance(table, np.ndarray):
        return lambda frame: frame.to_records(False) if table.dtype.names else frame.to_numpy()
    if isinstance(table, pd.DataFrame) and table.columns.inferred_type != "string":
        originals = {str(header): header for header in table.columns}
        return lambda frame: frame.rename(columns=originals)
    polars, arrow = sys.modules.get("polars"), sys.modules.get("pyarrow")
    if polars and isinstance(table, polars.DataFrame):
        return polars.from_pandas
    if arrow and isinstance(table, arrow.Table):
        return lambda frame: arrow.Table.from_pandas(frame, preserve_index=False)
    return None
