"""Columns that stay out of training and of subgroups by default, and why."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from shapshift.tables.columns import (
    LEAST_NAMED,
    Kind,
    as_categories,
    as_numbers,
    kind_of,
    shared_codes,
)
from shapshift.tables.facts import are_whole, shared_kind
from shapshift.tables.writing import write_date, write_number

Reason = Literal["split", "separates", "identifier", "leak", "restates", "constant"]

_PEEK_ROWS = 1000
_SEPARATION = {"number": 0.9, "category": 0.9, "date": 0.8}
_ID_NAME = re.compile(
    r"(^|[\W_])(id|uuid|guid|key|index|unnamed)($|[\W_])|(?-i:[a-z](Id|ID)$)", re.I
)
_LEAK_ROWS = 20_000


@dataclass(frozen=True)
class SetAside:
    """A column that is left out.

    "split" marks one that defines the groups, or evidently follows from how they were defined.
    "separates" marks any other that barely overlaps, which may be the whole story.
    """

    column: str
    reason: Reason
    in_p: str = ""  # how a separating column looks on each side: "has a median of 52"
    in_q: str = ""


def screen_columns(
    p: pd.DataFrame,
    q: pd.DataFrame,
    columns: Iterable[str],
    split_on: Collection[str] = (),
    target: str | None = None,
) -> list[SetAside]:
    """Those of `columns` to leave out. Leaks are sought only if a training `target` is given."""
    outcome = None if target is None else _leak_outcome([p[target], q[target]])
    found = []
    for name in columns:
        sides = [p[name], q[name]]
        aside = SetAside(name, "split") if name in split_on else _screen(name, sides)
        if aside is not None and aside.reason == "identifier" and not _ID_NAME.search(name):
            aside = _turned_to_text(name, sides) or aside
        if aside is None and outcome is not None and _leaks(sides, *outcome):
            aside = SetAside(name, "leak")
        if aside is not None:
            found.append(aside)
    return found


def _turned_to_text(name: str, sides: Sequence[pd.Series]) -> SetAside | None:
    """A measurement with stray text on one side looks like an identifier, and may be the cause."""
    kinds = [kind_of(side) for side in sides]
    if set(kinds) != {"number", "category"} or any(side.isna().all() for side in sides):
        return None
    text = sides[kinds.index("category")].dropna()
    stray = text[pd.to_numeric(text.astype("str"), errors="coerce").isna()]
    if len(stray) > len(text) / 2:
        return None
    counts = stray.astype("str").value_counts()
    common = counts.index[counts >= LEAST_NAMED]
    example = f" such as '{common.min()}'" if len(common) else ""
    looks = ["holds numbers" if kind == "number" else f"holds text{example}" for kind in kinds]
    return SetAside(name, "separates", *looks)


@lru_cache(maxsize=16)
def _some_rows(count: int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def _ordered(sides: Sequence[pd.Series], kind: Kind, most: int | None = None) -> list[np.ndarray]:
    """Each side as floats that sort, with NaN for missing; at most `most` rows of each."""
    if most is not None and all(side.dtype == np.float64 for side in sides):
        return [side.to_numpy()[_some_rows(len(side), most)] for side in sides]
    if most is not None:
        sides = [side.take(_some_rows(len(side), most)) for side in sides]
    if kind != "category":
        return [as_numbers(side) for side in sides]
    return [np.where(codes < 0, np.nan, codes) for codes in shared_codes(sides)[0]]


def _screen(name: str, sides: Sequence[pd.Series]) -> SetAside | None:
    """A peek clears most columns. Suspects are judged on every row, so row order has no say."""
    kind = shared_kind(sides)
    values = [np.sort(side) for side in _ordered(sides, kind, _PEEK_ROWS)]
    distinct, present = _distinct_and_present(values)
    is_suspect = distinct < 3 and all(
        side[len(side) // 100] == side[-1 - len(side) // 100] for side in values
    )
    is_suspect |= present < 10 or _separation(values, kind) > _SEPARATION[kind] - 0.15
    if kind == "category" and present >= _PEEK_ROWS and distinct == present:
        return SetAside(name, "identifier")
    if kind == "category" or (kind == "number" and all(are_whole(side) for side in values)):
        is_suspect |= distinct > 0.2 * present or (distinct > 40 and bool(_ID_NAME.search(name)))
    if not is_suspect:
        return None
    values = [np.sort(side) for side in _ordered(sides, kind)]
    distinct, present = _distinct_and_present(values)
    if distinct + (present < sum(map(len, values))) < 2:
        return SetAside(name, "constant")
    if _identifies(name, kind, values):
        return SetAside(name, "identifier")
    is_label = all(side[0] == side[-1] for side in values) and distinct == 2
    # On a handful of rows, any column may separate the sides by chance.
    if not is_label and (
        min(map(len, values)) < 10 or _separation(values, kind) < _SEPARATION[kind]
    ):
        return None
    follows_split = is_label or (kind == "date" and not any(np.isnan(side[0]) for side in values))
    follows_split |= kind == "number" and _is_cut_in_two(values)
    in_p, in_q = (_describe(side, kind) for side in sides)
    return SetAside(name, "split" if follows_split else "separates", in_p, in_q)


def _distinct_and_present(values: Sequence[np.ndarray]) -> tuple[int, int]:
    both = np.sort(np.concatenate(values))
    both = both[: both.searchsorted(np.nan)]
    return int(np.count_nonzero(both[1:] != both[:-1])) + (len(both) > 0), len(both)


def _identifies(name: str, kind: Kind, values: Sequence[np.ndarray]) -> bool:
    if kind == "date" or not all(are_whole(side) for side in values):
        return False
    # Judged per side too, since the same customers may appear in both.
    for group in (values, values[:1], values[1:]):
        distinct, present = _distinct_and_present(group)
        if distinct < 20:
            continue
        if _ID_NAME.search(name) and distinct >= 50 and present < 50 * distinct:
            return True
        if kind == "category" and distinct > (0.5 if group is values else 0.95) * present:
            return True
        # Such as an address that each customer's few rows repeat.
        if kind == "category" and group is values and distinct >= 100 and present < 5 * distinct:
            return True
        # Whole-number measurements repeat, unless their range dwarfs the number of rows.
        span = max(map(np.nanmax, group)) - min(map(np.nanmin, group)) if distinct == present else 0
        if span and present**2 > 40 * span:
            return True
    return False


def _separation(values: Sequence[np.ndarray], kind: Kind) -> float:
    """The largest difference between the sides' shares in any set of labels, or any one range."""
    p, q = values
    grid = np.unique(np.concatenate([side[:: len(side) // 256 + 1] for side in values]))
    if kind == "category":
        grid = np.unique(np.concatenate(values))
    gap = p.searchsorted(grid, "right") / len(p) - q.searchsorted(grid, "right") / len(q)
    if kind == "category":
        return float(np.abs(np.diff(gap, prepend=0)).sum() / 2)
    return float(gap.max(initial=0) - gap.min(initial=0))


def _is_cut_in_two(values: Sequence[np.ndarray]) -> bool:
    """Whether one side starts where the other stops, as when the user split on this column."""
    lower, upper = sorted((side[np.isfinite(side)] for side in values), key=lambda s: s[:1].sum())
    if not len(lower) or not len(upper) or upper[0] <= lower[-1]:
        return False
    steps = [np.diff(side).max(initial=0) for side in (lower, upper)]
    return bool(upper[0] - lower[-1] <= min((step for step in steps if step), default=0))


def _describe(side: pd.Series, kind: Kind) -> str:
    missing = side.isna().mean()
    if missing > 0.5:
        return "is always missing" if missing == 1 else f"is missing from {missing:.0%} of rows"
    if kind == "category":
        codes, labels = as_categories(side)
        counts = np.bincount(codes[codes >= 0])
        if counts.max() < min(LEAST_NAMED, len(side)):
            return "has no common value"
        label = min((labels[code] for code in np.flatnonzero(counts == counts.max())), key=str)
        return f"is {'always' if counts.max() == len(side) else 'most often'} {label}"
    quartiles = np.nanquantile(as_numbers(side), [0, 0.25, 0.75, 1], method="nearest")
    write = write_date if kind == "date" else write_number
    least, low, high, greatest = (write(value) for value in quartiles)
    if low == high:
        return f"is {'always' if least == greatest else 'mostly'} {low}"
    return f"is typically {low} to {high}"


def determines(tables: Sequence[pd.DataFrame], column: str, other: str) -> bool:
    """Whether rows alike in one column are in another, but for slips. A peek clears most.

    It is far stricter than for a leak, since a strong input can nearly be read off the score.
    """
    these, those = ([table[name] for table in tables] for name in (column, other))
    looks = ((_PEEK_ROWS, 5), (_LEAK_ROWS, 0.05))
    return all(_leaks(these, *_leak_outcome(those, rows), rows, slack) for rows, slack in looks)


def _leak_outcome(sides: Sequence[pd.Series], rows: int = _LEAK_ROWS) -> tuple[np.ndarray, bool]:
    values = np.concatenate(_ordered(sides, shared_kind(sides), rows))
    is_class = kind_of(sides[0]) == "category" or len(np.unique(values)) <= 10
    return (values if is_class else pd.Series(values).rank().to_numpy()), is_class


def _leaks(
    sides: Sequence[pd.Series],
    outcome: np.ndarray,
    is_class: bool,
    rows: int = _LEAK_ROWS,
    slack: float = 1,
) -> bool:
    """Whether rows that are neighbours in this column nearly always share their outcome."""
    values = np.concatenate(_ordered(sides, shared_kind(sides), rows))
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(outcome)))
    ordered = shuffled[np.argsort(values[shuffled], kind="stable")]

    def disagreement(outcomes: np.ndarray) -> float:
        later, earlier = outcomes[1:], outcomes[:-1]
        return float(np.sum(later != earlier if is_class else (later - earlier) ** 2))

    least = disagreement(np.sort(outcome[shuffled]))
    by_chance = slack * (disagreement(outcome[shuffled]) - least)
    excess = disagreement(outcome[ordered]) - least
    if not is_class:
        return excess < 0.01 * by_chance
    # On few rows an honest predictor can come close by luck, so allow for the count's own error.
    return excess + 3 * max(excess - 1, 0) ** 0.5 < 0.05 * by_chance
