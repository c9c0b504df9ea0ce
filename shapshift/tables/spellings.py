"""What one column of one file can be read as: numbers, dates, true and false, or only text."""

import unicodedata
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shapshift.tables import dates, numbers
from shapshift.tables.texts import ERROR_CELLS, are_no_value, is_no_value, tidy, with_nulls

ColumnType = Literal[
    "number",
    "number with decimal point",
    "number with decimal comma",
    "number, 12% as 12",
    "text",
    "date",
    "date, day first",
    "date, month first",
    "date, year first",
]
COLUMN_TYPES: tuple[ColumnType, ...] = get_args(ColumnType)
POINT: ColumnType = "number with decimal point"
COMMA: ColumnType = "number with decimal comma"
PERCENT_AS_WRITTEN: ColumnType = "number, 12% as 12"
DAY_FIRST: ColumnType = "date, day first"

Content = Literal["number", "date", "truth", "text", "nothing"]

_ORDERS: dict[ColumnType, dates.Order] = {
    DAY_FIRST: "dmy",
    "date, month first": "mdy",
    "date, year first": "ymd",
}
_TRUTH = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0, "vrai": 1.0, "faux": 0.0}
_SAMPLE = 24


@dataclass
class Reading:
    """`options` has the values under each spelling that fits best, or one entry if they agree."""

    content: Content
    options: dict[ColumnType, np.ndarray] = field(default_factory=dict)
    example: str = ""  # a cell on which the options differ
    unit: str = ""
    is_codes: bool = False  # numbers that would lose digits
    odd_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # no option reads these
    is_slip: bool = False  # whether the odd cells look like slips in a column of such content


def content_of(column_type: str) -> Content:
    return "number" if "number" in column_type else "date" if "date" in column_type else "text"


def read_column(cells: pa.ChunkedArray, wanted: ColumnType | None = None) -> Reading:
    """Read text cells as `wanted`, or as whatever their first values look like."""
    if wanted == "text":
        return Reading("text")
    sample = _sample(cells[: 8 * _SAMPLE]) or _sample(pc.unique(cells)[: 8 * _SAMPLE])
    if not sample:
        return Reading("nothing")
    if all(text.lower() in _TRUTH for text in sample):
        content: Content = "truth"
    elif wanted:
        content = content_of(wanted)
    elif 2 * sum(map(dates.looks_like_date, sample[:8])) > len(sample[:8]):
        content = "date"
    elif 2 * sum(map(numbers.looks_like_number, sample)) >= len(sample):
        content = "number"
    else:
        return Reading("text")

    if content == "number":
        written = "".join(sample)
        spelling = POINT if "." in written else COMMA if "," in written else "number"
        values = numbers.read_plain(cells, sample, "," if spelling == COMMA else ".")
        if values is not None:
            return Reading(content, {spelling: values})
    if content == "date" and (values := dates.read_iso(cells)) is not None:
        return Reading(content, {"date": values})
    return _read_distinct(cells, content, sample, wanted)


def as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Tidied text, null where a cell is empty or a spreadsheet's error."""
    return with_nulls(_tidied(cells.cast(pa.large_string())), ["", *ERROR_CELLS])


def _tidied(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return pc.ascii_trim_whitespace(cells)
    distinct = pc.unique(cells).drop_null()
    tidied = pa.array(map(tidy, distinct.to_pylist()), cells.type)
    return cells if tidied == distinct else pc.take(tidied, pc.index_in(cells, distinct))


def _sample(cells: pa.ChunkedArray | pa.Array) -> list[str]:
    texts = dict.fromkeys(tidy(text) for text in dict.fromkeys(cells.to_pylist()) if text)
    return [text[:200] for text in texts if not is_no_value(text)][:_SAMPLE]


def _read_distinct(
    cells: pa.ChunkedArray, content: Content, sample: list[str], wanted: ColumnType | None
) -> Reading:
    """The thorough way, on each distinct cell once."""
    coded = cells.cast(pa.large_string()).fill_null("").dictionary_encode().combine_chunks()
    rows = coded.indices.to_numpy()
    texts = pa.chunked_array(_tidied(pa.chunked_array([coded.dictionary]))).combine_chunks()
    reading = Reading(content)
    options: dict[ColumnType, np.ndarray]
    if content == "truth":
        options = {"number": np.array([_TRUTH.get(t.lower(), np.nan) for t in texts.to_pylist()])}
    elif content == "number":
        if pc.any(pc.match_substring_regex(texts, "[０-９]")).as_py():
            texts = pa.array([unicodedata.normalize("NFKC", text) for text in texts.to_pylist()])
        signed = texts.filter(pc.match_substring_regex(texts, r"[%\p{Sc}]"))[:1].to_pylist()
        reading.unit, reading.is_codes = numbers.unit_of(sample + signed), numbers.has_codes(texts)
        hundredths = wanted != PERCENT_AS_WRITTEN
        options = {POINT: numbers.read_numbers(texts, ".", reading.unit, hundredths)}
        options[COMMA] = numbers.read_numbers(texts, ",", reading.unit, hundredths)
    else:
        # Only 21-03-04, with dashes, is at all likely to start with a short year.
        short_year = wanted == "date, year first" or sample[0][2:6:3] == "--"
        spellings = list(_ORDERS)[: 3 if short_year else 2]
        found = dates.read_dates(texts, [_ORDERS[spelling] for spelling in spellings])
        options = dict(zip(spellings, found, strict=True))
        if all(np.isnat(values).all() for values in found):
            options = {"date": dates.dates_from_numbers(numbers.read_numbers(texts, "."))}

    has_value = ~are_no_value(texts)
    unread = {spelling: has_value & pd.isna(values) for spelling, values in options.items()}
    fewest = min(odd.sum() for odd in unread.values())
    best = [spelling for spelling in options if unread[spelling].sum() == fewest]
    first, is_odd = options[best[0]], unread[wanted if wanted in best else best[0]]
    differs = np.any([(options[each] != first) & ~pd.isna(first) for each in best], axis=0)
    if len(best) > 1 and not differs.any():
        plain: ColumnType = "date" if content == "date" else "number"
        options, best = {plain: first}, [plain]
    reading.example = texts[int(differs.argmax())].as_py()
    reading.options = {spelling: _whole_if_so(options[spelling][rows]) for spelling in best}
    if fewest:
        reading.odd_rows = np.flatnonzero(is_odd[rows])
        is_most = 4 * len(reading.odd_rows) <= has_value[rows].sum()
        reading.is_slip = is_most and _are_slips(texts.filter(is_odd), first[~pd.isna(first)])
    return reading


def _whole_if_so(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f" and (np.abs(values) < numbers.EXACT_WHOLE).all():
        whole = values.astype(np.int64)
        return whole if (whole == values).all() else values
    return values


def _are_slips(odd: pa.Array, values: np.ndarray) -> bool:
    """False for labels, such as 1, 2 and 3+, and for codes, such as 536379 and C536379."""
    if values.dtype.kind == "M":  # Seasons, such as 2011-12 and 2012-13, are no months.
        return not pc.all(pc.match_substring_regex(odd, "^[0-9]{4}.[0-9]{2}$")).as_py()
    is_code = pc.match_substring_regex(odd, r"^[\w./-]*([A-Z][\w./-]*\d|\d[\w./-]*[A-Z])[\w./-]*$")
    is_measure = len(values) > 20 or (values != np.round(values)).any()
    return is_measure and not pc.any(is_code).as_py()
