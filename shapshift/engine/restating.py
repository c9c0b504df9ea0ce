"""Columns that only say again what is being explained, such as a decision beside its score.

One would be the top factor, and would leave no room for a change in behaviour. But a score may
also follow from one true input, so a column counts only if the others can stand in for it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from shapshift.subgroups.behaviour.boosting import boosted
from shapshift.subgroups.binning import LABELS
from shapshift.subgroups.sample import Scored, lots
from shapshift.subgroups.study import SEARCH_EDGES, Study
from shapshift.tables.columns import Kind, as_numbers, kind_of, shared_codes
from shapshift.tables.roles import determines

_ROWS = 10_000  # a side
_LEAST_ROWS = 100
_PREDICTED = 0.4  # of the variance in what a column says of the output, by the other columns


def restating_columns(
    tables: Sequence[pd.DataFrame], output: str, kinds: Mapping[str, Kind]
) -> list[str]:
    """Those of `kinds` that restate the column `output`."""
    suspects = [
        name
        for name in kinds
        if determines(tables, name, output) or determines(tables, output, name)
    ]
    others = {name: kind for name, kind in kinds.items() if name not in suspects}
    if not suspects or not others or sum(map(len, tables)) < _LEAST_ROWS:
        return []
    sides = [_drawn(table, others) for table in tables]
    study = Study(sides, others, None, 0)
    binned, folds = study.binned(SEARCH_EDGES), np.concatenate(study.lots) * 2**12 % 2 < 1
    fitted, held_out, layout = np.flatnonzero(folds), np.flatnonzero(~folds), binned.layout
    values = pd.Series(_numbers([side.table[output] for side in sides]))

    def is_predicted(name: str) -> bool:
        # Sixteenths of its ranks, so that a column of all different values says only their trend.
        own = pd.Series(_numbers([side.table[name] for side in sides]))
        bands = own if own.nunique() <= 50 else (own.rank(pct=True) * 16).round()
        said = values.groupby(bands, dropna=False).transform("mean").fillna(values.mean())
        target = ((said - said.mean()) / (said.std() or 1)).round(6).to_numpy(copy=True)
        is_labels, weights = layout.form == LABELS, np.ones(len(target))
        expected = boosted(
            binned.by_row, layout.start, is_labels, target, weights, fitted, held_out, False
        )
        return bool(
            np.var((target - expected)[held_out]) < (1 - _PREDICTED) * np.var(target[held_out])
        )

    return list(filter(is_predicted, suspects))


def _drawn(table: pd.DataFrame, kinds: Mapping[str, Kind]) -> Scored:
    side = Scored(table, np.zeros(len(table)), np.ones(len(table)))
    return side.take(lots(side, kinds, 1) * len(table) < _ROWS)


def _numbers(sides: Sequence[pd.Series]) -> np.ndarray:
    if all(kind_of(side) != "category" for side in sides):
        values = np.concatenate([*map(as_numbers, sides)])
        return np.where(np.isinf(values), np.nan, values)
    codes = np.concatenate(shared_codes(sides)[0])
    return np.where(codes < 0, np.nan, codes)
