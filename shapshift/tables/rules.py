"""The rule that splits one table into P and Q."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import as_categories, as_numbers, kind_of
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.frames import require_columns
from shapshift.tables.roles import screen_columns
from shapshift.tables.rounding import roundest
from shapshift.tables.rule_text import compare, format_conditions, parse_conditions
from shapshift.tables.writing import counted, write_date, write_number

__all__ = [
    "Rule",
    "Split",
    "Suggestion",
    "compare",
    "format_conditions",
    "opposite",
    "parse_conditions",
    "rows_meeting",
    "split_table",
    "suggest_rule",
]

_GROUP_NAME = re.compile(
    r"(^|[\W_])(period|quarter|month|wave|group|cohort|split|set|dataset|side|sample|batch"
    r"|partition|version|variant|arm)($|[\W_])",
    re.I,
)
_COMES_FIRST = re.compile("before|pre|old|ref|base|train|control|prev|last", re.I)
_LEAST_SHARE = 0.05  # of the rows, in each suggested group


@dataclass(frozen=True)
class Rule:
    """A group is the rows that meet all of its conditions. With `q=None`, Q is the rows that
    fail one of P's: a row with no date is neither before a day nor after it."""

    p: tuple[Condition, ...]
    q: tuple[Condition, ...] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.column for each in (*self.p, *(self.q or ()))))

    def rows(self, table: pd.DataFrame, side: int) -> np.ndarray:
        if side == 0 or self.q is not None:
            return rows_meeting(table, (self.q or ()) if side else self.p)
        return np.any([opposite(condition).holds(table) for condition in self.p], axis=0)


def opposite(condition: Condition) -> Condition:
    """A missing label is "not North", but a missing number is neither low nor high."""
    negated = condition.negated()
    return replace(negated, missing=False) if isinstance(negated, Threshold) else negated


class Split(NamedTuple):
    p: pd.DataFrame
    q: pd.DataFrame
    left_out: int  # rows in neither group


class Suggestion(NamedTuple):
    rule: Rule
    p_name: str
    q_name: str


def rows_meeting(table: pd.DataFrame, conditions: Sequence[Condition]) -> np.ndarray:
    meets = np.ones(len(table), bool)
    for condition in conditions:
        meets &= condition.holds(table)
    return meets


def split_table(table: pd.DataFrame, rule: Rule) -> Split:
    """Both groups keep the table's index, so a row can be found again in the file."""
    require_columns(table, rule.columns, "the rule that splits it", "The table")
    in_p, in_q = rule.rows(table, 0), rule.rows(table, 1)
    for side, rows, conditions in (("P", in_p, rule.p), ("Q", in_q, rule.q)):
        if not rows.any() and conditions is None:
            raise ShapShiftError("Every row is in P, which leaves none for Q. Narrow P's rule.")
        if not rows.any():
            text = format_conditions(conditions or (), table)
            raise ShapShiftError(f"No row meets the rule for {side}, {text}. Widen that rule.")
    if shared := int((in_p & in_q).sum()):
        raise ShapShiftError(
            f"P and Q have {counted(shared, 'row')} in common. Change a rule so that no row "
            "meets both."
        )
    return Split(table[in_p], table[in_q], int((~in_p & ~in_q).sum()))


def suggest_rule(table: pd.DataFrame) -> Suggestion:
    """A first split: by a column named like a group, by time, by a category, or at a median."""
    for suggestion in _suggestions(table) if len(table) > 1 else ():
        if suggestion is not None:
            return suggestion
    raise ShapShiftError(
        "No column of the table divides its rows into two groups. Add one, or use two files."
    )


def _suggestions(table: pd.DataFrame) -> Iterator[Suggestion | None]:
    kinds = {name: kind_of(table[name]) for name in table.columns}
    numbers, dates, categories = (
        [table[name] for name in kinds if kinds[name] == kind]
        for kind in ("number", "date", "category")
    )
    groups = [column for column in categories + numbers if _GROUP_NAME.search(column.name)]
    yield from (_two_labels(column) for column in groups if column.nunique() == 2)
    for column in numbers:
        if re.search("year|yr", column.name, re.I) and (year := _last_year(as_numbers(column))):
            p, q = (Membership(column.name, (each,)) for each in (year - 1, year))
            yield Suggestion(Rule((p,), (q,)), str(year - 1), str(year))
    for column in dates:
        yield _two_years(column) or _two_halves(column)
    yield from map(_two_labels, groups + categories)
    identifiers = {
        aside.column for aside in screen_columns(table, table, [c.name for c in numbers])
    }
    numbers.sort(key=lambda column: column.name in identifiers)
    yield from (_two_halves(column) for column in numbers if column.nunique() > 2)
    yield from map(_two_labels, numbers)


def _last_year(years: np.ndarray) -> int | None:
    """The later of the last two consecutive years that both have enough rows."""
    found, counts = np.unique(years[(years >= 1900) & (years < 2200)], return_counts=True)
    full = set(found[counts >= _LEAST_SHARE * len(years)].tolist())
    return max((int(year) for year in full if year % 1 == 0 and year - 1 in full), default=None)


def _two_years(column: pd.Series) -> Suggestion | None:
    values = as_numbers(column)
    moments = values[~np.isnan(values)].astype("int64").astype("datetime64[us]")
    if not (year := _last_year(moments.astype("datetime64[Y]").astype("int64") + 1970)):
        return None
    p, q = (compare(column.name, "=", np.datetime64(str(each))) for each in (year - 1, year))
    return Suggestion(Rule(p, q), str(year - 1), str(year))


def _two_halves(column: pd.Series) -> Suggestion | None:
    values, kind = as_numbers(column), kind_of(column)
    values = np.sort(values[np.isfinite(values)])
    if not len(values) or values[0] == values[-1]:
        return None
    low = min(values[len(values) * 45 // 100], values[values.searchsorted(values[-1]) - 1])
    high = max(values[len(values) * 55 // 100], values[values.searchsorted(low, "right")])
    limit = float(roundest(np.array([low]), np.array([high]), kind)[0][0])
    lower, upper = Threshold(column.name, limit), Threshold(column.name, limit, above=True)
    if kind == "date":
        names = f"Before {write_date(limit + 1)}", f"From {write_date(limit + 1)}"
    else:
        names = f"{column.name} ≤ {write_number(limit)}", f"{column.name} > {write_number(limit)}"
    return Suggestion(Rule((lower,), (upper,)), *names)


def _two_labels(column: pd.Series) -> Suggestion | None:
    """The two commonest values, in the order of the file unless one says that it comes first."""
    codes, labels = as_categories(column)
    counts = np.bincount(codes[codes >= 0], minlength=2)
    commonest = np.argsort(-counts, kind="stable")[:2]
    if counts[commonest[1]] < max(_LEAST_SHARE * len(column), 1):
        return None
    pair = [labels[code] for code in sorted(commonest)]
    is_text = all(isinstance(label, str) for label in pair)
    if is_text and not any(re.search("[0-9]", str(label)) for label in pair):
        pair.sort(key=lambda label: not _COMES_FIRST.match(str(label)))
    elif not is_text or re.match("[0-9]{4}", str(pair[0])):
        pair.sort(key=lambda label: (isinstance(label, str), label))
    p, q = (Membership(column.name, (label,)) for label in pair)
    names = (str(label) if is_text else f"{column.name} {label}" for label in pair)
    return Suggestion(Rule((p,), (q,)), *names)
