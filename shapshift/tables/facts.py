"""What wording needs to know about a column, without its rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shapshift.tables.columns import Kind, Label, as_categories, as_numbers, kind_of
from shapshift.trees.jit import kernel

_FEW_LABELS = 7
_FEW_CODES = 25


@dataclass(frozen=True)
class ColumnFacts:
    kind: Kind
    has_missing: bool = False
    whole: bool = False  # every number is an integer
    zoned: bool = False  # dates have a time zone, and limits are in UTC
    labels: tuple[Label, ...] | None = (
        None  # all the categories or whole-number codes, if there are few
    )
    duration: bool = False  # the numbers are lengths of time, in days


def shared_kind(sides: Sequence[pd.Series]) -> Kind:
    """A column's kind over P and Q. A side that is all missing has no say."""
    kinds = {kind_of(side) for side in sides}
    if len(kinds) > 1:
        kinds = {kind_of(side) for side in sides if side.notna().any()}
    return kinds.pop() if len(kinds) == 1 else "category"


def column_facts(sides: Sequence[pd.Series]) -> ColumnFacts:
    kind = shared_kind(sides)
    if kind == "category":
        coded = [as_categories(side) for side in sides]
        labels = {label for _, found in coded for label in found[: _FEW_LABELS + 1]}
        few = tuple(sorted(labels, key=str)) if len(labels) <= _FEW_LABELS else None
        return ColumnFacts(kind, any(bool((codes < 0).any()) for codes, _ in coded), labels=few)
    numbers = [as_numbers(side) for side in sides]
    whole = kind == "number" and all(are_whole(values) for values in numbers)
    return ColumnFacts(
        kind,
        labels=_few_codes(numbers) if whole else None,
        has_missing=any(bool(np.isnan(values.max(initial=0))) for values in numbers),
        whole=whole,
        zoned=any(isinstance(side.dtype, pd.DatetimeTZDtype) for side in sides),
        duration=any(side.dtype.kind == "m" for side in sides),
    )


def merged_facts(parts: Sequence[ColumnFacts], kind: Kind) -> ColumnFacts:
    """The facts of a column from those of its parts."""
    labels = {label for part in parts for label in part.labels or ()}
    is_few = len(labels) <= (_FEW_LABELS if kind == "category" else _FEW_CODES)
    is_few &= all(part.labels is not None for part in parts)
    ordered = sorted(labels, key=str) if kind == "category" else sorted(labels, key=float)
    return ColumnFacts(
        kind,
        has_missing=any(part.has_missing for part in parts),
        whole=all(part.whole for part in parts if part.kind == kind) and kind == "number",
        zoned=any(part.zoned for part in parts),
        duration=any(part.duration for part in parts),
        labels=tuple(ordered) if is_few else None,
    )


def _few_codes(numbers: Sequence[np.ndarray]) -> tuple[Label, ...] | None:
    for rows in (1000, None):  # A glance rules out most columns.
        codes = np.unique(np.concatenate([pd.unique(values[:rows]) for values in numbers]))
        if len(codes) > _FEW_CODES:
            return None
    return tuple(int(code) for code in codes[np.isfinite(codes)])


def are_whole(values: np.ndarray) -> bool:
    return _are_whole(read_only(values))


def read_only(values: np.ndarray) -> np.ndarray:
    """One array type for kernels that read columns, so that each is compiled once."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


@kernel
def _are_whole(values: np.ndarray) -> bool:
    for value in values:  # noqa: SIM110 (numba has no generators in all())
        if value > np.floor(value):
            return False
    return True
