"""A model's input columns: found in the user's table, and typed as they were in training."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.vocabulary import Vocabulary, loose_label
from shapshift.tables.columns import Kind, Label, as_categories, as_numbers, kind_of


@dataclass(frozen=True, eq=False)
class WithColumns:
    """A model that records no column names, and the table's columns that it takes, in order."""

    model: Any
    columns: tuple[str, ...]


@dataclass(eq=False)
class Input:
    """One column of a model. Following it through the model fills in what the model needs of it."""

    name: str  # the model's
    header: str  # the table's
    columns: list[pd.Series]  # from each table; empty if absent, and once the model is bound
    is_needed: bool = False
    is_filled: bool = False  # whether an imputer or encoder deals with its missing values
    takes: Literal["anything", "numbers", "dates", "labels", "categorical", "text"] = "anything"
    vocabulary: Vocabulary | None = None
    is_trained_here: bool = False  # If so, training read the column as ShapShift does.
    is_matched_by_library: bool = False  # whether it finds a categorical's codes by their labels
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
    def gaps(self) -> frozenset[str]:
        """The text that the model learned as a missing value."""
        return self.vocabulary.gaps if self.vocabulary else frozenset()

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


def labels_in(columns: Sequence[pd.Series]) -> list[Label]:
    distinct = (column.unique() if column.dtype == "str" else column for column in columns)
    return list(dict.fromkeys(x for c in distinct for x in as_categories(pd.Series(c))[1]))


def holds_text(source: Input) -> bool:
    return any(kind_of(column) == "category" for column in source.columns) and any(
        isinstance(loose_label(label), str) for label in source.found
    )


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


def numbered_headers(width: int, headers: Sequence[str]) -> list[str] | None:
    """The headers, if the table names its columns by their place in a model."""
    for prefix in ("x", "", "f", "Column_"):
        numbered = [f"{prefix}{index}" for index in range(width)]
        if set(numbered) <= set(headers) and f"{prefix}{width}" not in headers:
            return numbered
    return None


def _by_position(width: int, headers: list[str]) -> list[str]:
    if numbered := numbered_headers(width, headers):
        return numbered
    if len(headers) != width:
        raise ShapShiftError(
            f"The model was trained on {width} columns without names, and the table has "
            f"{len(headers)}. Keep only the model's columns, in its order, or list them with "
            "load_model's columns or --model-columns."
        )
    return headers
