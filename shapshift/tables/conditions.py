"""Conditions on the user's columns. Each says what a missing or unseen value does."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from shapshift.tables.columns import Label, as_numbers, positions_in


@dataclass(frozen=True, slots=True)
class Threshold:
    """`column <= limit`, or `column > limit` if `above`, on `as_numbers` of the column."""

    column: str
    limit: float
    above: bool = False
    missing: bool = False  # whether a missing value meets the condition
    stand_in: float | None = None  # a value that counts as missing, such as -999
    # A rounder number to print, where the limit comes from a model's arithmetic.
    shown: float | None = field(default=None, compare=False)

    def negated(self) -> "Threshold":
        return replace(self, above=not self.above, missing=not self.missing)

    def holds(self, table: pd.DataFrame) -> np.ndarray:
        values = as_numbers(table[self.column])
        is_missing = np.isnan(values) | (
            values == self.stand_in if self.stand_in is not None else False
        )
        return np.where(is_missing, self.missing, (values > self.limit) == self.above)


@dataclass(frozen=True, slots=True)
class Membership:
    """The value is one of `labels`, or, if `outside`, any other, unseen ones included.

    "Is missing" is `Membership(column, (), missing=True)`, for a column of any kind.
    """

    column: str
    labels: tuple[Label, ...]
    outside: bool = False
    missing: bool = False

    def negated(self) -> "Membership":
        return replace(self, outside=not self.outside, missing=not self.missing)

    def holds(self, table: pd.DataFrame) -> np.ndarray:
        positions = positions_in(table[self.column], self.labels)
        is_listed = positions < len(self.labels)
        return np.where(np.isnan(positions), self.missing, is_listed != self.outside)


Condition = Threshold | Membership
