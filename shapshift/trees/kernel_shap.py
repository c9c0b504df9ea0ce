"""The same values estimated by Kernel SHAP, as in the paper's Appendix B.3."""

import threading

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.trees.form import LEAF
from shapshift.trees.shapley import Game, coalition_means, shapley_values

MOST_LEAVES = 4000  # Its regression takes memory in the square of this, and time in the cube.
_global_random_state = threading.Lock()


def estimated_values(game: Game, seed: int) -> np.ndarray:
    """As `shapley_values`, with the splits and the leaves' total estimated by sampling."""
    is_leaf = game.left == LEAF
    if is_leaf.sum() > MOST_LEAVES:
        raise ShapShiftError(
            f"Kernel SHAP takes trees of up to {MOST_LEAVES:,} leaves, and this one has "
            f"{is_leaf.sum():,}. Set max_leaves, or use the exact values."
        )
    import shap

    player = np.where(is_leaf, 0, np.cumsum(~is_leaf))  # Player 0 is all the leaf means.
    moved = np.bincount(player, game.state[0] != game.state[1]) > 0
    explainer = shap.KernelExplainer(
        lambda coalitions: coalition_means(game, np.ascontiguousarray((coalitions > 0)[:, player])),
        np.zeros((1, len(moved))),
    )
    # shap samples from NumPy's global generator, which belongs to the caller.
    with _global_random_state:
        saved = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            # The default regularisation would keep only ten values.
            estimates = explainer.shap_values(moved.astype(float), l1_reg=0, silent=True)
        finally:
            np.random.set_state(saved)  # noqa: NPY002
    values = estimates[player]
    exact = shapley_values(game)[is_leaf]
    values[is_leaf] = exact + (estimates[0] - exact.sum()) / len(exact)
    return values
