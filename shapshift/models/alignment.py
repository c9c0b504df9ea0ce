"""Run someone's code on a table, and match the rows of its answer to the table's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.tables.frames import own_copy


def in_row_order(function: Callable[[pd.DataFrame], Any], table: pd.DataFrame, who: str) -> Any:
    """A pandas answer is matched by its index, where that names the table's rows."""

    def run(rows: pd.DataFrame) -> Any:
        return function(own_copy(rows))  # It must not alter the user's table.

    answer = run(table)
    if not isinstance(answer, pd.Series | pd.DataFrame) or len(answer) != len(table):
        return answer
    if answer.index.equals(table.index):
        return answer
    keys, own = _keys(answer.index, table)
    if keys.equals(own) or not (keys.isin(own).all() and own.isin(keys).all()):
        return answer
    if not own.is_unique:
        again = run(table.reset_index(drop=True))
        places = again.index.get_level_values(-1)
        if np.array_equal(np.sort(places), np.arange(len(table))) and _has_same(again, answer):
            return again.take(np.argsort(places))
        raise ShapShiftError(
            f"{who} returned the rows in another order, and their index repeats, so they cannot be "
            "matched. Return them in the table's order, or give the table a unique index."
        )
    # 0, 1, 2... may be a shuffled table's index sorted, or a new one. Without row 0 they differ.
    if keys.equals(pd.RangeIndex(len(keys))) and 0 in run(table[own != 0]).index:
        return answer
    return answer.take(keys.get_indexer(own))


def _keys(index: pd.Index, table: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """What names the answer's rows, and the same for the table's."""
    # Grouping puts the groups' names in front of the rows' own.
    keys = index.droplevel(list(range(max(index.nlevels - table.index.nlevels, 0))))
    if keys.name != table.index.name and keys.name in table.columns:
        return keys, pd.Index(table[keys.name])
    return keys, table.index


def _has_same(one: Any, other: Any) -> bool:
    """Whether two answers hold the same rows, in any order."""
    first, second = (np.sort(pd.util.hash_pandas_object(x, index=False)) for x in (one, other))
    return np.array_equal(first, second)
