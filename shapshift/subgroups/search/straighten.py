"""Changes multiply a row's odds of being in Q, so the side is a sum only on the logistic scale.

Where several columns moved far, the bend of that curve looks like a share of two of them.
"""

import numpy as np

from shapshift.subgroups.search.balance import SIDE, WEIGHT
from shapshift.subgroups.search.fit import Fit

_STEPS = 6
_SLIGHT = 1.0  # evidence; a step that gains less is the last


def bend(fit: Fit) -> np.ndarray | None:
    """Per row, what a logistic fit of the same blocks adds to their sum; None if nothing."""
    rows, sweep = fit.rows, fit.sweep
    if sweep.is_in.sum() < 2:
        return None
    weights, sides = rows.per_row(WEIGHT), rows.per_row(SIDE)

    def least_squares(fitted: np.ndarray) -> np.ndarray:
        left = sides - weights * fitted
        mean = left.sum() / rows.weight
        return mean + fit.fitted(sweep.solved(fit.products_with(rows.less(fitted + mean))))

    line = fit.fitted(sweep.coefficients(0))
    curve = line.copy()
    for _ in range(_STEPS):
        # Newton's step, along the direction that least squares gives.
        fitted = np.tanh(curve)
        way = least_squares(fitted)
        slope = (sides - weights * fitted) @ way
        step = slope / (weights @ ((1 - fitted**2) * way**2) + 1e-12)
        curve += step * way
        if step * slope < _SLIGHT:
            break
    bent = np.tanh(curve) - line
    return bent if weights @ bent**2 > _SLIGHT else None
