"""One view of a pandas column, whatever its dtype: as numbers, or as codes and labels."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from shapshift.errors import ShapShiftError

Kind = Literal["number", "date", "category"]
Label = str | int | float | bool

MISSING_CODE = -1
LEAST_NAMED = 10  # rows must hold a value for it to be named, since it may be one person's
DAY = 86_400e6  # Dates are microseconds since 1970, in UTC if the column has a time zone.

_KIND_OF_CONTENT: dict[str, Kind] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("timedelta", "timedelta64"), "number"),
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), "date"),
}


def kind_of(column: pd.Series) -> Kind:
    return _KIND_OF_CONTENT.get(types.infer_dtype(column, skipna=True), "category")


def as_numbers(column: pd.Series) -> np.ndarray:
    """float64 values with NaN for missing; durations in days. May share the column's memory."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return column.to_numpy(np.float64)
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = as_numbers(column.cat.categories.to_series())
        return np.append(values, np.nan)[column.cat.codes.to_numpy()]
    if kind_of(column) == "date":
        return (as_dates(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
                - np.datetime64(0, "us")) / np.timedelta64(1, "us")  # fmt: skip
    if types.infer_dtype(column, skipna=True).startswith("timedelta"):
        return (pd.to_timedelta(column) / pd.Timedelta(days=1)).to_numpy(
            np.float64, na_value=np.nan
        )
    try:
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        raise ShapShiftError(
            f"Column '{column.name}' holds text where numbers are needed. Convert it to numbers."
        ) from None


def with_nan_gaps(column: pd.Series) -> pd.Series:
    """From Arrow, pandas 2 gives missing text as None, which scikit-learn takes for a label."""
    return column.where(column.notna(), np.nan) if column.dtype == object else column


def as_dates(column: pd.Series, utc: bool = False) -> pd.Series:
    """A column of kind "date" with a datetime dtype."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    # Python datetimes may each have a zone of their own.
    return pd.to_datetime(column, utc=utc or column.dtype == object, cache=False)


def as_categories(column: pd.Series) -> tuple[np.ndarray, list[Label]]:
    """A code per row, MISSING_CODE for missing, and each code's label. Some may be unused."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        try:
            codes, values = pd.factorize(column)
        except (TypeError, NotImplementedError):  # Lists and records cannot be hashed.
            codes, values = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    labels = values.tolist()
    is_text = isinstance(values.dtype, pd.StringDtype)
    return codes, labels if is_text else [as_label(value) for value in labels]


def shared_codes(sides: Sequence[pd.Series]) -> tuple[list[np.ndarray], list[Label]]:
    """`as_categories` with one list of labels for all sides, sorted so row order has no say."""
    coded = [as_categories(side) for side in sides]
    if len({isinstance(found[0], str) for _, found in coded if found}) > 1:
        # A column of codes may have been read as numbers on one side, and as text on the other.
        coded = [(codes, [*map(str, found)]) for codes, found in coded]
    labels = sorted(dict.fromkeys(label for _, found in coded for label in found), key=str)
    position = {label: code for code, label in enumerate(labels)}
    recode = [np.array([*map(position.get, found), MISSING_CODE], np.int32) for _, found in coded]
    return [new[codes] for new, (codes, _) in zip(recode, coded, strict=True)], labels


def as_label(value: Any) -> Label:
    """A plain value that JSON can hold. Whole floats become ints, so 3.0 and 3 read alike."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, Label) else str(value)


def positions_in(column: pd.Series, labels: Sequence[Label]) -> np.ndarray:
    """Each row's position in `labels` as a float: `len(labels)` if unlisted, NaN if missing."""
    codes, found = as_categories(column)
    position = {label: index for index, label in enumerate(labels)}
    places = [position.get(label, position.get(str(label), len(labels))) for label in found]
    return np.array([*places, np.nan])[codes]
