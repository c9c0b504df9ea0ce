"""A date column cut into days, weeks, months, quarters or years."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import as_dates, kind_of
from shapshift.tables.spellings import read_column

FREQUENCIES = {"D": "day", "W": "week", "M": "month", "Q": "quarter", "Y": "year"}
MOST_PERIODS = 5000
NO_PERIOD = np.iinfo(np.int64).min


def frequency(freq: Any) -> str:
    """The letter for "M", "month", "monthly" or pandas' "ME"."""
    for letter, word in FREQUENCIES.items():
        spellings = (letter, f"{letter}E", f"{letter}S", word, f"{word}ly".replace("yl", "il"))
        if str(freq).lower() in map(str.lower, spellings) and freq != "ms":
            return letter
    choices = ", ".join(f"'{letter}' ({word})" for letter, word in FREQUENCIES.items())
    raise ShapShiftError(f"The period {freq!r} is unknown. Choose from {choices}.")


def period_numbers(column: pd.Series, freq: str) -> np.ndarray:
    """Each row's period as pandas numbers them, by the column's own clock; or NO_PERIOD."""
    if column.dtype == "category":
        column = column.astype(column.cat.categories.dtype)
    if kind_of(column) != "date":
        column = _parsed(column)
    return pd.DatetimeIndex(as_dates(column)).tz_localize(None).to_period(freq).asi8


def _parsed(column: pd.Series) -> pd.Series:
    if kind_of(column) == "category" or column.isna().all():
        cells = pa.chunked_array([pa.array(column.astype("string"), pa.large_string())])
        reading = read_column(cells, "date")
        if reading.content == "nothing":
            return pd.Series(pd.NaT, column.index)
        if reading.content == "date" and len(reading.options) == 1 and not len(reading.odd_rows):
            return pd.Series(*reading.options.values(), column.index)
    raise ShapShiftError(
        f"Column '{column.name}' does not hold dates. Choose a date column, or convert this one."
    )


def period_range(numbers: np.ndarray, freq: str, column: str) -> pd.PeriodIndex:
    """Every period from the first of `numbers` to the last."""
    numbers, word = numbers[numbers != NO_PERIOD], FREQUENCIES[freq]
    if not len(numbers):
        raise ShapShiftError(f"Column '{column}' has no dates. Choose another column.")
    first, last = int(numbers.min()), int(numbers.max())
    if first == last:
        raise ShapShiftError(f"All the rows fall in one {word}. Choose a shorter period.")
    if last - first >= MOST_PERIODS:
        ends = pd.PeriodIndex.from_ordinals([first, last], freq=freq)
        raise ShapShiftError(
            f"Column '{column}' spans {last - first + 1:,} {word}s, from {ends[0]} to {ends[1]}, "
            f"and the limit is {MOST_PERIODS:,}. Choose a longer period, or leave out stray dates."
        )
    return pd.PeriodIndex.from_ordinals(np.arange(first, last + 1), freq=freq)


def periods_within(index: pd.PeriodIndex, span: Any) -> np.ndarray:
    """The periods that overlap a date, a period such as "2021" or "2021Q3", or a pair of them."""
    first, last = span if isinstance(span, tuple | list) and len(span) == 2 else (span, span)
    try:
        start, end = (_as_period(moment) for moment in (first, last))
        return np.asarray((index.end_time >= start.start_time) & (index.start_time <= end.end_time))
    except (ValueError, TypeError, AttributeError):
        raise ShapShiftError(
            f"{span!r} is not a period. Write one such as '2021-03', or a pair for a range."
        ) from None


def _as_period(moment: Any) -> pd.Period:
    if isinstance(moment, str | int | pd.Period):
        return pd.Period(str(moment) if isinstance(moment, int) else moment)
    return pd.Timestamp(moment).tz_localize(None).to_period("s")
