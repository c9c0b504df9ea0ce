"""Dates and times in their usual spellings, as datetime64[us].

A time keeps the clock that it shows: in UTC, midnight of 1 July in Berlin would fall in June.
"""

import re
from collections.abc import Callable
from datetime import date
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Order = Literal["dmy", "mdy", "ymd"]

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_DAY_AND_CLOCK = r"^(?P<day>.*?)(?:[ T,:]+(?P<clock>[0-9]{1,2}:[0-9]{2}.*))?$"
_IN_DIGITS = re.compile(r"([0-9]{1,4})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{1,4})")
_YEAR_AND_MONTH = re.compile(r"([12][0-9]{3})[-/]([0-9]{2})|([0-9]{1,2})/([12][0-9]{3})")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=[0-9])(?:st|nd|rd|th)\b")
_CLOCK = re.compile(
    r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9])(?:[.,]([0-9]+))?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:[-+][01][0-9]:?(?:[0-5][0-9])?)?"
)
_ISO_ZONE = r"([T ][0-9:.]+)(?:Z|[-+][01][0-9](?::?[0-5][0-9])?)$"
_EPOCH = date(1970, 1, 1)
_NOT_A_TIME = np.iinfo(np.int64).min
_SECOND = 1_000_000


def looks_like_date(text: str) -> bool:
    parts = re.match(_DAY_AND_CLOCK, text) if len(text) < 60 else None
    return parts is not None and any(
        _day(parts["day"], order) is not None for order in ("dmy", "mdy", "ymd")
    )


def read_iso(cells: pa.ChunkedArray) -> np.ndarray | None:
    """The quick way: the values if every cell is an ISO 8601 date or time, else None."""
    first = pc.match_substring_regex(cells[:100], _ISO_ZONE)
    if pc.any(first).as_py():
        cells = pc.replace_substring_regex(cells, _ISO_ZONE, r"\1")
    try:
        cells[:100].cast(pa.timestamp("us"))  # Arrow is slow to give up on a long column.
        return cells.cast(pa.timestamp("us")).to_numpy()
    except pa.ArrowInvalid:
        return None


def read_dates(texts: pa.Array, orders: list[Order]) -> list[np.ndarray]:
    """The values of trimmed texts under each order of day and month; NaT for what is no date."""
    # Days and clock times repeat far more than their pairs do, so each is parsed on its own.
    days, clocks = (
        part.dictionary_encode() for part in pc.extract_regex(texts, _DAY_AND_CLOCK).flatten()
    )
    times = _each(clocks, _clock).view("timedelta64[us]")
    return [
        _each(days, lambda text, order=order: _day(text, order)).view("datetime64[D]") + times  # type: ignore[misc]
        for order in orders
    ]


def dates_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Dates stored as 2021, 202103, 20210304, Excel's day count or Unix time; NaT for others."""
    dates = np.full(len(numbers), np.datetime64("NaT", "us"))
    for low, high, zero, unit in (
        (1e4, 1e5, "1899-12-30", 86_400e3),
        (1e8, 1e10, "1970-01-01", 1e3),
        (1e11, 1e13, "1970-01-01", 1),
    ):
        fits = (low <= numbers) & (numbers < high)
        dates[fits] = np.datetime64(zero) + np.rint(numbers[fits] * unit).astype("timedelta64[ms]")
    for scale, first in ((1, ""), (100, "01"), (10_000, "0101")):
        fits = (numbers * scale >= 1800e4) & (numbers * scale < 2200e4)
        digits = pa.array([f"{number:.0f}{first}" for number in numbers[fits]], pa.string())
        days = _each(
            digits.dictionary_encode(),
            lambda text: _day(f"{text[:4]}-{text[4:6]}-{text[6:]}", "ymd"),
        )
        dates[fits] = days.view("datetime64[D]")
    return dates


def _each(texts: pa.DictionaryArray, parse: Callable[[str], int | None]) -> np.ndarray:
    parsed = [*map(parse, texts.dictionary.to_pylist()), None]
    values = np.array([_NOT_A_TIME if value is None else value for value in parsed], np.int64)
    return values[texts.indices.fill_null(-1).to_numpy()]


def _day(text: str, order: Order) -> int | None:
    """Days since 1970."""
    if match := _IN_DIGITS.fullmatch(text):
        first, mark, second, third = match.groups()
        fields = dict(zip("ymd" if len(first) == 4 else order, (first, second, third), strict=True))
        if mark == "." and len(text) < 8:  # 1.2.10 is a version.
            return None
    elif match := _YEAR_AND_MONTH.fullmatch(text):
        fields = {"y": match[1] or match[4], "m": match[2] or match[3], "d": "1"}
    else:
        words = re.findall(r"[0-9]+|[^-/., 0-9]+", _WEEKDAY.sub("", text.lower()))
        months = [_MONTHS[word] for word in words if word in _MONTHS]
        digits = sorted((w for w in words if w.isdecimal()), key=lambda word: len(word) == 4)
        if len(digits) == 1 and len(digits[0]) == 4:
            digits, words = ["1", *digits], ["1", *words]
        if (len(words), len(months), len(digits)) != (3, 1, 2):
            return None
        fields = {"y": digits[1], "m": str(months[0]), "d": digits[0]}
    if len(fields["y"]) not in (2, 4) or len(fields["d"]) > 2:
        return None
    year = int(fields["y"])
    if len(fields["y"]) == 2:
        year += 2000 if year < 50 else 1900
    try:
        return (date(year, int(fields["m"]), int(fields["d"])) - _EPOCH).days
    except ValueError:
        return None


def _clock(text: str) -> int | None:
    """Microseconds since midnight."""
    if not text:
        return 0
    if not (match := _CLOCK.fullmatch(text.lower())):
        return None
    hours, minutes, seconds, fraction, half = match.groups("")
    if int(hours) > (12 if half else 23):
        return None
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    whole = (hour * 60 + int(minutes)) * 60 + int(seconds or 0)
    return whole * _SECOND + int(fraction[:6].ljust(6, "0"))
