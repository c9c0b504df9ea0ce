"""The direct effect of the columns that define the groups, where the model reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shapshift.subgroups.sample import Scored

_MOST_AVERAGED = 8  # values of a side; of more, each row gets a few
_DRAWS = 4


@dataclass(frozen=True, eq=False)
class Swap:
    """Gives a side's rows the other side's values of some columns."""

    values: tuple[pd.DataFrame, ...]  # per side: the distinct ones, in order
    shares: tuple[np.ndarray, ...]  # and their shares of its weight
    inputs: tuple[str, ...]  # whose content decides a row's draws

    @staticmethod
    def of(columns: Sequence[str], sides: Sequence[Scored], inputs: Sequence[str]) -> "Swap":
        values, shares = [], []
        for side in sides:
            own = side.table[list(columns)]
            groups = own.groupby(list(columns), dropna=False, observed=True).ngroup().to_numpy()
            values.append(own.iloc[np.unique(groups, return_index=True)[1]].reset_index(drop=True))
            shares.append(np.bincount(groups, side.weights) / side.weights.sum())
        return Swap(tuple(values), tuple(shares), tuple(inputs))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.values[0].columns)

    def scores(
        self, score: Callable[[pd.DataFrame], np.ndarray], table: pd.DataFrame, side: int
    ) -> np.ndarray:
        """The mean score of each row, had it the values of this `side`."""
        values, shares = self.values[side], self.shares[side]

        def given(chosen: np.ndarray) -> np.ndarray:
            return score(table.assign(**{name: values[name].array.take(chosen) for name in values}))

        if len(values) <= _MOST_AVERAGED:
            return shares @ [given(np.full(len(table), at)) for at in range(len(values))]
        lots = (
            pd.util.hash_pandas_object(table[list(self.inputs)], index=False).to_numpy() / 2.0**64
        )
        ends = np.cumsum(shares)[:-1]
        return np.mean([given(ends.searchsorted((lots + at) / _DRAWS)) for at in range(_DRAWS)], 0)
