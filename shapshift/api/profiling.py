"""The distribution of a condition's column, from the rows kept for pictures."""

import math

import numpy as np
import pandas as pd

from shapshift.api.analysis import Analysis
from shapshift.results.finding import Finding
from shapshift.results.profile import Profile
from shapshift.subgroups.base import Conditions
from shapshift.tables.columns import Label, as_numbers, shared_codes
from shapshift.tables.conditions import Condition, Threshold
from shapshift.tables.rules import rows_meeting

_BINS = 24
_MOST_LABELS = 10
_TAIL = 0.01


def profile(analysis: Analysis, finding: Finding, conditions: Conditions) -> Profile:
    """Of the last condition's column, among the rows that meet the others."""
    *above, condition = conditions
    given = [(side, rows_meeting(side.table, above)) for side in analysis.preview]
    tables = [side.table[[condition.column]][own] for side, own in given]
    weights = [side.weights[own] / side.weights[own].sum() for side, own in given]
    edges = None
    labels: tuple[Label, ...] = ()
    if isinstance(condition, Threshold) and math.isfinite(condition.limit):
        whole = finding.facts[condition.column].whole
        codes, edges = _binned(tables, condition, whole)
        meets = ((edges[:-1] + edges[1:]) / 2 > _cut(condition, whole)) == condition.above
    else:
        codes, labels, meets = _labelled(tables, weights, condition)
    shares = np.stack(
        [np.bincount(c + 1, w, len(meets) + 1) for c, w in zip(codes, weights, strict=True)]
    )
    rows = (len(tables[0]), len(tables[1]))
    is_sample = (
        sum(len(side.scores) for side in analysis.preview) < finding.figures.rows[:, 0].sum()
    )
    return Profile(
        tuple(above),
        condition,
        rows,
        bool(is_sample),
        shares[:, 1:],
        meets,
        shares[:, 0],
        edges,
        labels,
    )


def _binned(
    tables: list[pd.DataFrame], condition: Threshold, whole: bool
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each row's bin, or -1 if missing; and even edges, one of which is the condition's limit."""
    sides = [as_numbers(table[condition.column]) for table in tables]
    if condition.stand_in is not None:
        sides = [np.where(values == condition.stand_in, np.nan, values) for values in sides]
    cut = _cut(condition, whole)
    finite = [values[np.isfinite(values)] for values in sides]
    ends = [np.quantile(own, [_TAIL, 1 - _TAIL]) for own in finite if len(own)]
    low, high = (extreme(np.concatenate([[cut], *ends])) for extreme in (np.min, np.max))
    step = (high - low) / _BINS or max(abs(cut), 1) / _BINS
    step = math.ceil(step) if whole and high > low else 1 if whole else step
    below, above = (max(math.ceil(span / step), 1) for span in (cut - low, high - cut))
    edges = cut + step * np.arange(-below, above + 1)
    return [np.where(np.isnan(v), -1, np.searchsorted(edges[1:-1], v)) for v in sides], edges


def _cut(condition: Threshold, whole: bool) -> float:
    """Between whole numbers, so that every bin holds equally many of them."""
    return math.floor(condition.limit) + 0.5 if whole else condition.limit


def _labelled(
    tables: list[pd.DataFrame], weights: list[np.ndarray], condition: Condition
) -> tuple[list[np.ndarray], tuple[Label, ...], np.ndarray]:
    """Bins for the commonest labels, then for the others that meet the condition, and the rest."""
    codes, labels = shared_codes([table[condition.column] for table in tables])
    every = np.concatenate(codes) + 1
    totals = np.bincount(every, np.concatenate(weights), len(labels) + 1)[1:]
    holds = np.concatenate([condition.holds(table) for table in tables])
    meets = np.bincount(every, holds, len(labels) + 1)[1:] > 0
    named = () if isinstance(condition, Threshold) else condition.labels
    is_named = meets != (isinstance(condition, Threshold) or condition.outside)
    # A condition that names no label only asks what is missing, so the values are all one to it.
    count = min(_MOST_LABELS, int(np.count_nonzero(totals))) if named else 0
    first = [code for code in np.argsort(-totals, kind="stable") if is_named[code] and totals[code]]
    rank = totals.copy()
    rank[first[: _MOST_LABELS // 2]] = np.inf
    kept = np.argsort(-rank, kind="stable")[:count]
    kept = kept[np.lexsort((-totals[kept], ~meets[kept]))]
    bins = np.append(np.where(meets, count, count + 1), -1)
    bins[kept] = np.arange(count)
    shown = tuple(labels[code] for code in kept)
    return [bins[own] for own in codes], shown, np.append(meets[kept], [True, False])
