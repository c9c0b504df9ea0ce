"""A model's input columns: found in the user's table, and typed as they were in training."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import Kind, Label, as_categories, as_label, as_numbers, kind_of


@dataclass(eq=False)
class Input:
    """One column of a model. Following it through the model fills in what the model needs of it."""

    name: str  # the model's
    header: str  # the table's
    columns: list[pd.Series]  # from each table; empty if absent, and once the model is bound
    is_needed: bool = False
    is_filled: bool = False  # whether an imputer or encoder deals with its missing values
    takes: Literal["anything", "numbers", "dates", "labels", "categorical", "text"] = "anything"
    vocabulary: "Vocabulary | None" = None
    dtype: np.dtype = field(init=False)  # in which the library gets it as numbers

    def __post_init__(self) -> None:
        dtypes = [column.dtype for column in self.columns]
        is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
        is_single = all(getattr(dtype, "numpy_dtype", None) == np.float32 for dtype in dtypes)
        self.dtype = np.dtype(np.float32 if dtypes and is_single else np.float64)
        if dtypes and is_plain:
            self.dtype = np.result_type(*dtypes)

    @cached_property
    def found(self) -> list[Label]:
        return labels_in(self.columns)

    @property
    def kind(self) -> Kind | None:
        """What a file's column must be read as, if the model says."""
        if self.vocabulary and not any(isinstance(x, str | bool) for x in self.vocabulary.known):
            return "number"
        if self.takes == "anything":
            return None
        if self.takes == "dates":
            return "date"
        return "number" if self.takes == "numbers" else "category"

    def numbers(self, table: pd.DataFrame) -> np.ndarray:
        column = table[self.header]
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
            return column.to_numpy()
        if column.dtype.kind in "mM" and self.takes != "dates" and column.notna().any():
            raise ShapShiftError(
                f"Column '{self.header}' holds dates or durations, but the model takes numbers "
                "there. Convert it as it was converted for training."
            )
        return as_numbers(column)

    def for_library(self, table: pd.DataFrame) -> Any:
        """The column as the model's own `predict` takes it."""
        if not self.is_needed:
            return np.full(len(table), np.nan)
        column = table[self.header]
        if self.vocabulary and self.takes == "categorical":
            return self.vocabulary.as_categorical(column)
        if self.vocabulary:
            return self.vocabulary.respelled(column)
        if self.takes == "text":
            codes, labels = as_categories(column)
            return np.array([*map(str, labels), "nan"], object)[codes]
        if self.takes in ("numbers", "dates"):
            values = self.numbers(table)
            return values.astype(np.result_type(values, self.dtype), copy=False)
        return column.reset_index(drop=True)


class Vocabulary:
    """The labels that a model knows in one column, matched to the table's spelling of them.

    A row's slot is its label's position in `known`; then come one slot for the labels unseen in
    training, and a last one for missing values.
    """

    def __init__(
        self,
        source: Input,
        known: Sequence[Any],
        *,
        blank: Any = np.nan,
        unseen_as: Callable[[Label], int] | None = None,
    ) -> None:
        self.header, self.originals, self.blank = source.header, list(known), blank
        self.known = [as_label(value) for value in known]
        self.unseen, self.missing = len(known), len(known) + 1
        self.refuses_unseen = self.refuses_missing = False
        self._unseen_as = unseen_as
        self._exact = {label: slot for slot, label in enumerate(self.known)}
        self._is_text = any(isinstance(label, str) for label in self.known)
        # The table's labels first, so that conditions spell a label as the table does.
        self.slots = {label: self._slot(label) for label in (source.found if self.known else ())}
        met = {self._match(label) for label in self.slots}
        self.slots |= {label: slot for slot, label in enumerate(self.known) if slot not in met}

    @cached_property
    def _loose(self) -> dict[Label, int]:
        return {loose_label(label): slot for slot, label in enumerate(self.known)}

    def _match(self, label: Label) -> int | None:
        # Only across types: to a model trained on text, "03" is not "3".
        if label in self._exact or (isinstance(label, str) and self._is_text):
            return self._exact.get(label)
        return self._loose.get(loose_label(label))

    def _slot(self, label: Label) -> int:
        slot = self._match(label)
        if slot is None:
            return self._unseen_as(label) if self._unseen_as else self.unseen
        return slot

    def locate(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray, list[Label]]:
        """A code per row (-1 if missing), each code's slot (missing last), and its label."""
        if not self.known and not self.refuses_unseen:
            return -column.isna().to_numpy(np.intp), np.array([self.unseen, self.missing]), [""]
        codes, labels = as_categories(column)
        slots = np.array(
            [self.slots[x] if x in self.slots else self._slot(x) for x in labels] + [self.missing]
        )
        if self.refuses_missing and (codes < 0).any():
            raise missing_refused(self.header)
        if self.refuses_unseen and (slots == self.unseen).any():
            for code in codes[slots[codes] == self.unseen][:1]:
                raise ShapShiftError(
                    f"Column '{self.header}' has the label '{labels[code]}', which the model's "
                    "encoder never saw and refuses. Set its handle_unknown option, or leave out "
                    "those rows."
                )
        return codes, slots, labels

    def as_categorical(self, column: pd.Series) -> pd.Categorical:
        codes, slots, _ = self.locate(column)
        known = np.where(slots < self.unseen, slots, -1)
        return pd.Categorical.from_codes(known[codes], pd.Index(self.originals))

    def respelled(self, column: pd.Series) -> pd.Series:
        """The column with each label as it was written in training."""
        codes, slots, labels = self.locate(column)
        values = [
            self.originals[slot] if slot < self.unseen else self._in_kind(label)
            for slot, label in zip(slots, labels, strict=False)
        ]
        if (codes < 0).any():
            values.append(self.blank)
        is_object = self._is_text or self.blank is None
        spelled = np.array(values, object if is_object else None)
        return pd.Series(spelled[codes], dtype=spelled.dtype, copy=False)

    def _in_kind(self, label: Label) -> Label:
        if self._is_text:
            return str(label)
        number = loose_label(label)
        return self.stranger if isinstance(number, str) else number

    @property
    def stranger(self) -> Label:
        """A label that the model does not know."""
        if self._is_text:
            return max(map(str, self.known), key=len) + "?"
        return 2 * max((abs(float(label)) for label in self.known), default=0) + 2


def missing_refused(header: str) -> ShapShiftError:
    return ShapShiftError(
        f"Column '{header}' has missing values, which this model cannot score. Fill them in, "
        "leave out those rows, or put an imputer in front of the model."
    )


def labels_in(columns: Sequence[pd.Series]) -> list[Label]:
    distinct = (column.unique() if column.dtype == "str" else column for column in columns)
    return list(dict.fromkeys(x for c in distinct for x in as_categories(pd.Series(c))[1]))


def holds_text(source: Input) -> bool:
    return any(kind_of(column) == "category" for column in source.columns) and any(
        isinstance(loose_label(label), str) for label in source.found
    )


def loose_label(label: Label) -> Label:
    """One form for 3, 3.0 and "3", and for True and "true"."""
    if not isinstance(label, str):
        return label
    try:
        return as_label(float(label))
    except ValueError:
        return {"true": True, "false": False}.get(label.strip().casefold(), label)


def find_inputs(
    names: Sequence[str] | None, width: int, tables: Sequence[pd.DataFrame]
) -> list[Input]:
    """Match a model's columns to the tables' headers. One that is absent keeps its own name."""
    headers = list(tables[0].columns) if tables else []
    if names is None:
        names = matched = _by_position(width, headers)
    elif headers == [f"x{index}" for index in range(width)] and not set(names) & set(headers):
        matched = headers  # A NumPy array has only its order to go by.
    else:
        matched = match_names(names, headers)
    return [
        Input(name, header, [table[header] for table in tables if header in table.columns])
        for name, header in zip(names, matched, strict=True)
    ]


def match_names(names: Sequence[str], headers: list[str]) -> list[str]:
    matched = list(names)
    for spelling in (_tidied, _letters_only):
        taken, present = set(matched), set(headers)
        free: dict[str, list[str]] = {}
        for header in headers:
            if header not in taken:
                free.setdefault(spelling(header), []).append(header)
        for index, name in enumerate(matched):
            rivals = [] if name in present else free.pop(spelling(name), [])
            if len(rivals) > 1:
                raise ShapShiftError(
                    f"The model's column '{name}' could be '{rivals[0]}' or '{rivals[1]}'. "
                    "Rename the right one."
                )
            matched[index] = rivals[0] if rivals else name
    return matched


def _tidied(header: str) -> str:
    return "_".join(header.casefold().replace("_", " ").split())


def _letters_only(header: str) -> str:
    # ONNX converters write an underscore for every sign.
    return re.sub(r"\W", "_", header.strip().casefold())


def _by_position(width: int, headers: list[str]) -> list[str]:
    for prefix in ("x", "", "f", "Column_"):
        numbered = [f"{prefix}{index}" for index in range(width)]
        if set(numbered) <= set(headers) and f"{prefix}{width}" not in headers:
            return numbered
    if len(headers) != width:
        raise ShapShiftError(
            f"The model was trained on {width} columns without names, and the table has "
            f"{len(headers)}. Keep only the model's columns, in its order, or name them x0, x1 "
            "and so on."
        )
    return headers
