"""How many of some sorted limits lie below each value, in a few steps without branches."""

import numpy as np

from shapshift.trees.jit import kernel

MISSING_RANK = 2**31 - 1
_CELLS_PER_LIMIT = 8


@kernel
def rank_values(values: np.ndarray, limits: np.ndarray, ranks: np.ndarray) -> None:
    """Fill the int32 `ranks`; NaN gets MISSING_RANK.

    An even grid over the limits gives each value a start, from which it bisects.
    """
    low, high = np.inf, -np.inf
    for limit in limits:
        if np.isfinite(limit):
            low, high = min(low, limit), max(high, limit)
    cells = _CELLS_PER_LIMIT * len(limits)
    scale = cells / (high - low) if high > low else 1.0
    low, scale = (low, scale) if np.isfinite(low) and 0 < scale < np.inf else (0.0, 1.0)
    first = np.zeros(cells + 2, np.int32)
    for limit in limits:
        first[_cell(limit, low, scale, cells) + 1] += 1
    reach = 1
    for cell in range(cells + 1):
        while reach <= first[cell + 1]:
            reach *= 2
        first[cell + 1] += first[cell]
    padded = np.full(len(limits) + reach, np.inf, limits.dtype)
    for at in range(len(limits)):
        padded[at] = limits[at]
    for begin in range(0, len(values), 1024):
        block, own = values[begin : begin + 1024], ranks[begin : begin + 1024]
        for row in range(len(block)):
            own[row] = _cell(block[row], low, scale, cells)
        for row in range(len(block)):
            own[row] = first[np.uint32(own[row])]
        step = reach >> 1
        while step:
            ahead = padded[step - 1 :]
            for row in range(len(block)):
                own[row] += step * (block[row] > ahead[np.uint32(own[row])])
            step >>= 1
        for row in range(len(block)):
            own[row] = max(own[row], np.int32(MISSING_RANK * (block[row] != block[row])))


@kernel
def _cell(value: float, low: float, scale: float, cells: int) -> np.int32:
    place = (value - low) * scale
    place = place if place > 0 else 0.0  # NaN too
    return np.int32(place if place < cells else cells)
