"""SHAP values of any model, estimated by shap's permutation explainer."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from shapshift.trees.global_random import seeded_globally

_LEAST_EVALUATIONS = 100  # A narrow table gets several permutations.


class PermutationExplainer:
    """Unknown cells take the values of each `background` row in turn."""

    def __init__(
        self,
        scores: Callable[[pd.DataFrame], np.ndarray],
        columns: Sequence[str],
        background: pd.DataFrame,
    ) -> None:
        self.columns, self._scores = list(columns), scores
        self._background = background[self.columns]

    def __call__(self, row: pd.DataFrame, seed: int) -> np.ndarray:
        """One row's values, bias last."""
        import shap

        # shap mixes numbers only, so a cell is given to it as the number of the row that holds it.
        pool = pd.concat([row[self.columns], self._background], ignore_index=True)
        numbers = np.repeat(np.arange(len(pool), dtype=float)[:, None], len(self.columns), axis=1)

        def scores(mixed: np.ndarray) -> np.ndarray:
            sources = zip(self.columns, mixed.T.astype(np.intp), strict=True)
            cells = {column: pool[column].array.take(rows) for column, rows in sources}
            return self._scores(pd.DataFrame(cells, copy=False))

        evaluations = max(2 * len(self.columns) + 1, _LEAST_EVALUATIONS)
        with seeded_globally(seed):
            explainer = shap.PermutationExplainer(scores, shap.maskers.Independent(numbers[1:]))
            found = explainer(numbers[:1], max_evals=evaluations, batch_size=500, silent=True)
        return np.append(found.values[0], found.base_values[0])
