"""Two periods that cover different parts of the year, or of the week, and the part they share."""

import calendar
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shapshift.results.phrases import listed
from shapshift.tables.columns import kind_of
from shapshift.tables.periods import NO_PERIOD, period_numbers

_WEEK, _YEAR, _LEAP_DAY = 7, 366, 59
_LEAST_ROWS = 100
_LEAST_OUTSIDE = 0.05  # of a side's rows, for the periods to differ
_STRAYS = 0.001  # of the rows, at either end
_LEAST_DAYS = 14  # that one period must lack of the year
_MONTH_STARTS = np.cumsum([0, *(calendar.monthrange(2000, month)[1] for month in range(1, 13))])


@dataclass(frozen=True, eq=False)
class Season:
    column: str
    is_shared: np.ndarray  # per day of the week, or of a leap year

    @property
    def cycle(self) -> str:
        return "week" if len(self.is_shared) == _WEEK else "year"

    def holds(self, table: pd.DataFrame) -> np.ndarray:
        days = period_numbers(table[self.column], "D")
        is_dated = days != NO_PERIOD
        return is_dated & self.is_shared[_places(np.where(is_dated, days, 0), len(self.is_shared))]

    @property
    def text(self) -> str:
        """Such as "January to August"."""
        shared = self.is_shared
        firsts = np.flatnonzero(shared & ~np.roll(shared, 1))
        lasts = np.flatnonzero(shared & ~np.roll(shared, -1))
        lasts = (
            np.roll(lasts, -1) if lasts[0] < firsts[0] else lasts
        )  # One runs over the year's end.
        stretches = []
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
            if self.cycle == "week":
                ends = [calendar.day_name[first], calendar.day_name[last]]
            else:
                is_whole = first in _MONTH_STARTS and last + 1 in _MONTH_STARTS
                days = (pd.Timestamp("2000-01-01") + pd.Timedelta(days=at) for at in (first, last))
                ends = [f"{day.day} " * (not is_whole) + day.month_name() for day in days]
            stretches.append(" to ".join(dict.fromkeys(ends)))
        return listed(stretches)


def dividing_date(p: pd.DataFrame, q: pd.DataFrame, split_on: Collection[str]) -> str | None:
    """A column of dates by which the groups are periods."""
    shared = sorted((name for name in p if name in q), key=lambda name: name not in split_on)
    dated = (name for name in shared if kind_of(p[name]) == kind_of(q[name]) == "date")
    return next((name for name in dated if _days_apart([p[name], q[name]])), None)


def shared_season(p: pd.DataFrame, q: pd.DataFrame, date: str | None) -> Season | None:
    """None if the periods cover the same days, or have none in common: nobody who compares May
    with June needs telling."""
    if date is None or not (sides := _days_apart([p[date], q[date]])):
        return None
    return _part_of_year(date, sides) or _part_of_week(date, sides)


def _days_apart(columns: Sequence[pd.Series]) -> list[np.ndarray] | None:
    """Each side's days without their strays, if one side's all come before the other's."""
    sides = []
    for column in columns:
        days = period_numbers(column, "D")
        days = np.sort(days[days != NO_PERIOD])
        if len(days) <= len(column) / 2:
            return None
        low, high = np.quantile(days, [_STRAYS, 1 - _STRAYS], method="nearest")
        sides.append(days[days.searchsorted(low - 7) : days.searchsorted(high + 7, "right")])
    return sides if min(side[-1] for side in sides) <= max(side[0] for side in sides) else None


def _part_of_year(column: str, sides: Sequence[np.ndarray]) -> Season | None:
    covered = np.zeros((2, _YEAR), np.bool_)
    for own, days in zip(covered, sides, strict=True):
        own[_places(np.arange(days[0], days[-1] + 1), _YEAR)] = True
    covered[:, _LEAP_DAY] = covered[:, _LEAP_DAY - 1]
    is_slight = covered.sum(1).max() - covered.all(0).sum() < _LEAST_DAYS
    return None if is_slight else _if_unlike(column, covered[0] & covered[1], sides)


def _part_of_week(column: str, sides: Sequence[np.ndarray]) -> Season | None:
    # Monthly snapshots, or a few rows, fall on some days of the week by chance.
    if any(len(days) < _LEAST_ROWS or np.diff(days).max() > 2 * _WEEK for days in sides):
        return None
    p, q = (np.bincount(_places(days, _WEEK), minlength=_WEEK) for days in sides)
    return _if_unlike(column, np.minimum(p, q) > 0, sides)


def _if_unlike(column: str, shared: np.ndarray, sides: Sequence[np.ndarray]) -> Season | None:
    inside = min(shared[_places(days, len(shared))].mean() for days in sides)
    return Season(column, shared) if 0 < inside < 1 - _LEAST_OUTSIDE else None


def _places(days: np.ndarray, length: int) -> np.ndarray:
    """From days since 1970 to the day of the week, from Monday, or of a leap year."""
    if length == _WEEK:
        return (days + 3) % _WEEK
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    return _MONTH_STARTS[months.astype(np.int64) % 12] + (dates - months).astype(np.int64)
