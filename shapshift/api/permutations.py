"""SHAP values of any model, estimated by shap's permutation explainer."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from shapshift.trees.global_random import seeded_globally

_PERMUTATIONS = 2  # Each is walked forwards and backwards.
_CELLS_PER_CALL = 2_000_000
_MOST_ROWS = 32


class PermutationExplainer:
    """Unknown cells take the values of each `background` row in turn.

    shap mixes numbers only, and would call the model for each row. So it is given a game over
    which columns are known, with an output for each row of a batch.
    """

    def __init__(
        self,
        scores: Callable[[pd.DataFrame], np.ndarray],
        columns: Sequence[str],
        background: pd.DataFrame,
    ) -> None:
        self.columns, self._scores = list(columns), scores
        self._background = background[self.columns]
        self._steps = 2 * len(columns) + 1
        self.batch_rows = int(
            np.clip(_CELLS_PER_CALL // (self._steps * self._background.size), 1, _MOST_ROWS)
        )

    def __call__(self, table: pd.DataFrame, seed: int) -> np.ndarray:
        """The values of up to `batch_rows` rows, bias last."""
        import shap

        pool = pd.concat([table[self.columns], self._background], ignore_index=True)
        own, others = np.arange(len(table))[:, None], np.arange(len(table), len(pool))

        def worth(is_known: np.ndarray) -> np.ndarray:
            cells = {
                column: pool[column].array.take(np.where(known[:, None, None], own, others).ravel())
                for column, known in zip(self.columns, is_known.T, strict=True)
            }
            scores = self._scores(pd.DataFrame(cells, copy=False))
            return scores.reshape(len(is_known), len(table), -1).mean(axis=2)

        nothing = np.zeros((1, len(self.columns)))
        coalitions = max(_CELLS_PER_CALL // (len(table) * self._background.size), 1)
        with seeded_globally(seed):
            found = shap.PermutationExplainer(worth, nothing)(
                nothing + 1,
                max_evals=_PERMUTATIONS * self._steps,
                batch_size=coalitions,
                silent=True,
            )
        values = found.values.reshape(len(self.columns), len(table)).T
        return np.column_stack([values, found.base_values.reshape(len(table))])
