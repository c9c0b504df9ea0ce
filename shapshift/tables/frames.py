"""The tables that the library accepts, as pandas."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError


def as_frame(table: Any, name: str = "The table") -> pd.DataFrame:
    """A pandas table with unique text headers. A NumPy array's columns are x0, x1 and so on."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        table = pd.DataFrame(table)
    elif isinstance(table, np.ndarray) and table.ndim == 2:
        headers = [f"x{index}" for index in range(table.shape[1])]
        table = pd.DataFrame(table, columns=headers, copy=False).infer_objects()
    elif not isinstance(table, pd.DataFrame) and hasattr(table, "to_pandas"):
        table = table.to_pandas()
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
