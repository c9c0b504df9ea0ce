"""SHAP values summed over the two groups, with the few rows that plots draw."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from shapshift.results.figures import FALSE_ALARMS, normal_or_t_quantile
from shapshift.results.names import Names
from shapshift.results.scale import Scale
from shapshift.tables.columns import as_categories, as_label, as_numbers, kind_of
from shapshift.tables.writing import write_date, write_number

MISSING = "missing"


@dataclass(frozen=True)
class Measure:
    """The number that a row's SHAP values add up to."""

    kind: str  # as `Scorer.kind`
    name: str  # as `Scorer.name`: "mean log-odds of default"
    is_explained: bool  # whether it is the explanation's output, which the user may have named

    def of_groups(self, names: Names) -> str:
        return (self.is_explained and names.output) or self.name

    def of_rows(self, names: Names) -> str:
        return self.of_groups(names).removeprefix("mean ")


@dataclass(frozen=True, eq=False)
class GroupValues:
    """One group's SHAP values. Arrays of values end with the bias."""

    size: int  # the rows that it has
    used: int  # those that the means are taken over
    mean: np.ndarray
    importance: np.ndarray  # the mean absolute value
    variance: np.ndarray  # of `mean`, over draws of that many rows
    rows: np.ndarray  # the positions in the group's table of the rows to draw, in random order
    values: np.ndarray  # of those rows
    cells: pd.DataFrame  # of those rows


@dataclass(frozen=True, eq=False)
class RowValues:
    side: int
    position: int
    values: np.ndarray  # bias last
    cells: pd.DataFrame  # one row

    @property
    def name(self) -> str:
        """By the table's index: a file's rows count from 1."""
        label = as_label(self.cells.index[0])
        return f"row {label + 1:,}" if isinstance(label, int) else f"row {label}"

    @property
    def prediction(self) -> float:
        return float(self.values.sum())


@dataclass(frozen=True, eq=False)
class FeatureShift:
    """The change in each feature's mean SHAP value. The changes add up to the shift."""

    columns: tuple[str, ...]
    measure: Measure
    p: GroupValues
    q: GroupValues
    is_exact: bool  # whether each row's values are exact, or estimated by permutations

    @property
    def groups(self) -> tuple[GroupValues, GroupValues]:
        return self.p, self.q

    @property
    def means(self) -> tuple[float, float]:
        return float(self.p.mean.sum()), float(self.q.mean.sum())

    @property
    def is_sample(self) -> bool:
        return any(group.used < group.size for group in self.groups)

    @property
    def is_comparable(self) -> bool:
        """False for a subgroup that one side lacks."""
        return self.p.used > 0 and self.q.used > 0

    @cached_property
    def change(self) -> np.ndarray:
        return (self.q.mean - self.p.mean)[:-1]

    @cached_property
    def margin(self) -> np.ndarray:
        """Half the 95% interval of each change. It includes the error of using a sample."""
        return self._margin(0.05)

    @cached_property
    def clear(self) -> np.ndarray:
        """Whether a change is more than noise would give any of so many features."""
        rounding = 1e-12 * np.abs(self.means).max()
        return np.abs(self.change) > self._margin(FALSE_ALARMS / len(self.columns)) + rounding

    def _margin(self, risk: float) -> np.ndarray:
        freedom = min(self.p.used, self.q.used) - 1
        if freedom < 1:
            return np.full(len(self.columns), np.inf)
        error = np.sqrt(self.p.variance + self.q.variance)[:-1]
        return normal_or_t_quantile(1 - risk / 2, freedom) * error

    @cached_property
    def by_change(self) -> np.ndarray:
        return np.argsort(-np.abs(self.change), kind="stable")

    @cached_property
    def by_importance(self) -> np.ndarray:
        return np.argsort(-np.fmax(self.p.importance, self.q.importance)[:-1], kind="stable")

    def row(self, side: int, at: int) -> RowValues:
        """One of a side's drawn rows."""
        group = self.groups[side]
        return RowValues(side, int(group.rows[at]), group.values[at], group.cells.take([at]))

    def scale(self, names: Names, change: float | None = None) -> Scale:
        """For differences the size of `change`; by default, the features' changes."""
        if change is None:
            sizes = self.change if self.is_comparable else np.fmax(*self._importances)
            change = float(np.abs(sizes).max(initial=0))
        level = float(np.fmax(*np.abs(self.means)))
        unit = names.unit if self.measure.is_explained else None
        return Scale.of(self.measure.kind, unit, np.nan_to_num(level), change)

    def row_scale(self, names: Names) -> Scale:
        """For single rows' values, which are far larger than changes in their means."""
        return self.scale(names, float(np.nan_to_num(np.fmax(*self._importances)).max(initial=0)))

    @property
    def _importances(self) -> tuple[np.ndarray, np.ndarray]:
        return self.p.importance[:-1], self.q.importance[:-1]


def headline(shift: FeatureShift, names: Names, subgroup: str | None = None) -> tuple[str, str]:
    """How the mean moved, and which feature carries most of that."""
    scale, output = shift.scale(names), shift.measure.of_groups(names)
    if not shift.is_comparable:
        absent = " or ".join(
            n for n, g in zip((names.p, names.q), shift.groups, strict=True) if not g.used
        )
        return f"This subgroup has no rows in {absent}, so there is no shift to share out.", ""
    before, after = (scale.level(mean) for mean in shift.means)
    opening = "In a sample, the" if shift.is_sample else "The"
    if subgroup:
        opening = f"Among {'a sample of the ' * shift.is_sample}rows where {subgroup}, the"
    moved = f"{opening} {output} went from {before} in {names.p} to {after} in {names.q}."
    if not shift.clear.any():
        return moved, "No feature's change is beyond noise."
    top = shift.by_change[shift.clear[shift.by_change]][0]
    which = "largest change" if top == shift.by_change[0] else "largest clear change"
    name, change = names.column(shift.columns[top]), scale.change(shift.change[top])
    return moved, f"The {which} comes from {name}: {change} (±{scale.amount(shift.margin[top])})."


def provenance(shift: FeatureShift, names: Names) -> str:
    """Which rows the figures rest on, and how their values were found."""
    method = "Exact TreeSHAP values" if shift.is_exact else "SHAP values estimated by permutations"
    counts = [
        f"{f'a random {group.used:,} of the' if group.used < group.size else 'all'} "
        f"{group.size:,} rows in {name}"
        for group, name in zip(shift.groups, (names.p, names.q), strict=True)
        if group.size
    ]
    error = " The intervals include the sample's error." if shift.is_sample else ""
    return f"{method}, for {' and '.join(counts)}.{error}"


def write_cells(cells: pd.Series, names: Names) -> list[str]:
    """A column's values as people write them."""
    column, kind = str(cells.name), kind_of(cells)
    if kind == "category":
        codes, labels = as_categories(cells)
        texts = [*(names.label(column, label) for label in labels), MISSING]
        return [texts[code] for code in codes]
    named, write = names.labels.get(column, {}), write_date if kind == "date" else write_number
    return [
        MISSING if math.isnan(number) else named.get(str(as_label(number))) or write(number)
        for number in as_numbers(cells).tolist()
    ]
