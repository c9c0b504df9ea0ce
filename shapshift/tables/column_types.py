"""One type for a column across all the files, and one spelling for it in each."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shapshift.errors import ShapShiftError
from shapshift.tables.cells import Cells
from shapshift.tables.columns import Kind, with_nan_gaps
from shapshift.tables.spellings import (
    COMMA,
    DAY_FIRST,
    PERCENT_AS_WRITTEN,
    POINT,
    ColumnType,
    Content,
    Reading,
    as_text,
    content_of,
    read_column,
)
from shapshift.tables.texts import is_empty
from shapshift.tables.writing import counted, quoted


class AmbiguousColumn(ShapShiftError):
    """A column that can be read in several ways. Giving it one of `choices` as type settles it.

    The message covers every such column of the files, and `doubts` has them one by one.
    """

    def __init__(self, message: str, column: str = "", choices: Sequence[ColumnType] = ()) -> None:
        super().__init__(message)
        self.column, self.choices = column, tuple(choices)
        self._others: Sequence[AmbiguousColumn] = ()

    @property
    def doubts(self) -> "Sequence[AmbiguousColumn]":
        return self._others or [self]

    @staticmethod
    def of_all(doubts: "Sequence[AmbiguousColumn]") -> "AmbiguousColumn":
        whole = AmbiguousColumn("\n".join(map(str, doubts)), doubts[0].column, doubts[0].choices)
        whole._others = doubts
        return whole


@dataclass(eq=False)
class Part:
    """A column in one file."""

    file: Cells
    column: str
    cells: pa.ChunkedArray
    reading: Reading = field(default_factory=lambda: Reading("text"))
    notes: list[str] = field(default_factory=list)

    @property
    def stored(self) -> Content | None:
        """What the file declares the column to hold, if it does."""
        if not self.file.is_typed:
            return None
        kind = self.cells.type
        if self.cells.null_count == len(self.cells):
            return "nothing"
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return "number"
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return "date"
        return "truth" if pa.types.is_boolean(kind) else "text"

    @property
    def texts(self) -> pa.ChunkedArray:
        if not self.file.is_typed:
            return self.cells
        if self.stored != "date" and not pa.types.is_nested(self.cells.type):
            try:
                return self.cells.cast(pa.large_string())
            except pa.ArrowException:  # bytes, or a type of pandas' own
                pass
        return pa.chunked_array([pa.array(_written(as_stored(self.cells)), pa.large_string())])

    @property
    def place(self) -> str:
        return f"Column '{self.column}' of {self.file.name}"


def agree_on_content(parts: list[Part], chosen: ColumnType | None, kind: Kind | None) -> Content:
    """Give each part its reading, and return what they all hold. `kind` is a model's need."""
    wanted: ColumnType | None = chosen or (kind if kind != "category" else None)
    stored = {part.stored for part in parts} - {None, "nothing"}
    if not wanted and stored == {"text"}:
        return "text"
    _read(parts, wanted)
    if not wanted and {"number", "date"} <= _contents(parts):
        _read(parts, "date")  # One export wrote the dates as day counts.
    contents = _contents(parts)
    if chosen == "text" or not contents:
        return content_of(wanted) if wanted else "text" if kind else "nothing"
    if contents == {"truth"} and not (chosen and content_of(chosen) == "number"):
        is_clean = not any(len(part.reading.odd_rows) for part in parts)
        return "truth" if is_clean else "text"
    content: Content = content_of(wanted) if wanted else "date" if "date" in contents else "number"
    is_codes = any(part.reading.is_codes for part in parts)
    if not wanted and ("text" in contents or is_codes or (kind and not stored)):
        return "text"

    for part in parts:
        odd_rows = part.reading.odd_rows
        if not len(odd_rows):
            continue
        row = int(odd_rows[0])
        cause = (
            f"{part.place} holds {quoted(part.texts[row].as_py())} in row {row + 1:,}, "
            f"which does not read as a {content}"
        )
        is_hopeless = all(pd.isna(values).all() for values in part.reading.options.values())
        if chosen and is_hopeless:
            raise ShapShiftError(f"{cause}. Give the column another type.")
        if chosen:
            part.notes.append(f"{cause}; {counted(len(odd_rows), 'such cell')} became missing.")
        elif part.reading.is_slip or (wanted and not is_hopeless):
            choices: list[ColumnType] = [*part.reading.options, "text"]
            raise AmbiguousColumn(
                f"{cause} like the others. Correct it, or set the column's type: as "
                f"'{choices[0]}', {counted(len(odd_rows), 'such cell')} will be missing.",
                part.column,
                choices,
            )
        else:
            return "text"
    return content


def _read(parts: list[Part], wanted: ColumnType | None) -> None:
    for part in parts:
        if part.stored in ("number", "date") and (not wanted or content_of(wanted) == part.stored):
            part.reading = Reading(part.stored)
        else:
            part.reading = read_column(part.texts, wanted)


def _contents(parts: list[Part]) -> set[Content]:
    return {part.reading.content for part in parts} - {"nothing"}


def typed_values(
    part: Part,
    content: Content,
    chosen: ColumnType | None,
    siblings: list[Part],
    habits: set[ColumnType],
) -> pd.Series:
    """The finished column. `habits` are the spellings that the file's other columns prove."""
    if part.stored == content and not (chosen == "text" and part.cells.type != pa.large_string()):
        return as_stored(part.cells)
    if content == "nothing" and not part.stored and not is_empty(part.cells):
        content = "text"  # NA throughout may be North America.
    if content == "text":
        return as_stored(as_text(part.texts))
    if part.reading.content == "nothing":
        dtype = {"date": "datetime64[us]", "truth": "boolean"}.get(content, "float64")
        return pd.Series(index=pd.RangeIndex(len(part.cells)), dtype=dtype)

    values = part.reading.options[_spelling(part, chosen, siblings, habits)]
    if content == "truth":
        return pd.Series(values).astype("boolean" if pd.isna(values).any() else bool)
    if part.reading.unit == "%" and chosen != PERCENT_AS_WRITTEN:
        values = _percent_scale(part, values, siblings)
    return pd.Series(values if values.flags.writeable else values.copy(), copy=False)


def as_stored(cells: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string()).cast(pa.float64())  # Arrow's own cast is inexact.
    elif pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("us"), safe=False)
    column = with_nan_gaps(cells.to_pandas())
    if pa.types.is_boolean(cells.type) and cells.null_count:
        return column.astype("boolean")
    is_view = isinstance(column.dtype, np.dtype) and not column.values.flags.writeable
    return column.copy() if is_view else column


def _written(column: pd.Series) -> pd.Series:
    return (column.map(str, "ignore") if column.dtype == object else column).astype("string")


def _spelling(
    part: Part, chosen: ColumnType | None, siblings: list[Part], habits: set[ColumnType]
) -> ColumnType:
    options = part.reading.options
    if chosen in options:
        return chosen
    is_specific = chosen not in (None, "number", "date", PERCENT_AS_WRITTEN)
    if is_specific and not options.keys() & {"number", "date"} and len(siblings) == 1:
        raise ShapShiftError(
            f"{part.place} does not read as '{chosen}'. Set its type to '{next(iter(options))}'."
        )
    if len(options) == 1:
        return next(iter(options))

    example = part.reading.example
    if part.reading.content == "date":
        others = {s for other in siblings if len(o := other.reading.options) == 1 for s in o}
        clues = [others, habits, {DAY_FIRST} if "." in example[:3] else set()]
    else:
        # Files with decimal commas are cut by semicolons, and a workbook's numbers have points.
        separator = part.file.separator
        is_point = separator == "," or (separator != ";" and "." in example)
        if not separator and pc.any(pc.match_substring_regex(part.texts, r"\.[0-9]{2}0$")).as_py():
            is_point = False  # A workbook's numbers end in no such zero, so these are typed text.
        is_point = is_point or (part.reading.unit in ("$", "£") and "," in example)
        clues = [habits if separator or "," in example else set(), {POINT} if is_point else set()]
        if size := _size_elsewhere(part, siblings):
            clues.append({min((POINT, COMMA), key=lambda s: _distance(options[s], size))})
    for clue in clues:
        if len(fitting := options.keys() & clue) == 1:
            return fitting.pop()
    choices = list(options)
    raise AmbiguousColumn(
        f"{part.place} can be read in more than one way, as in {quoted(example)}. "
        f"Set its type to {' or '.join(map(repr, choices))}.",
        part.column,
        choices,
    )


def _percent_scale(part: Part, values: np.ndarray, siblings: list[Part]) -> np.ndarray:
    """12% is 0.12, as in a spreadsheet, unless another file has such values as a plain 12."""
    size = _size_elsewhere(part, [other for other in siblings if other.reading.unit != "%"])
    if size and _distance(values * 100, size) < _distance(values, size):
        options = read_column(part.texts, PERCENT_AS_WRITTEN).options.values()
        part.notes.append(f"{part.place}: 12% is read as 12, to match the other file.")
        return min(options, key=lambda written: _distance(written, _size(values) * 100))
    signs = pc.sum(pc.match_substring(part.texts, "%")).as_py()
    is_bare = ~np.asarray(pc.match_substring(part.texts, "%").fill_null(True))
    if signs and (size := _size(values[is_bare])):
        signed = values[~is_bare]
        if _distance(signed * 100, size) < _distance(signed, size):
            raise AmbiguousColumn(
                f"{part.place} has a % sign in only some cells. Add it to the others, or set "
                f"the column's type to '{PERCENT_AS_WRITTEN}'.",
                part.column,
                [PERCENT_AS_WRITTEN, "text"],
            )
    part.notes.append(f"{part.place}: 12% is read as 0.12.")
    return values


def _size_elsewhere(part: Part, siblings: list[Part]) -> float:
    """The column's typical size in another file that leaves no doubt about it, or 0."""
    for other in siblings:
        options = other.reading.options
        if other is not part and other.stored == "number":
            return _size(as_stored(other.cells).to_numpy(float))
        if other is not part and (len(options) == 1 or (options and other.file.separator == ",")):
            return _size(next(iter(options.values())))
    return 0.0


def _size(values: np.ndarray) -> float:
    """The geometric mean of the magnitudes, or 0 if there are none."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.exp(np.log(sizes).mean())) if len(sizes) else 0.0


def _distance(values: np.ndarray, size: float) -> float:
    return abs(np.log(own / size)) if size and (own := _size(values)) else np.inf
