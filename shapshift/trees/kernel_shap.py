"""The same values estimated by Kernel SHAP, as in the paper's Appendix B.3."""

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.trees.form import LEAF
from shapshift.trees.global_random import seeded_globally
from shapshift.trees.shapley import Game, coalition_means, shapley_values

MOST_LEAVES = 4000  # Its regression takes memory in the square of this, and time in the cube.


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
    with seeded_globally(seed):
        # The default regularisation would keep only ten values.
        estimates = explainer.shap_values(moved.astype(float), l1_reg=0, silent=True)
    values = estimates[player]
    exact = shapley_values(game)[is_leaf]
    values[is_leaf] = exact + (estimates[0] - exact.sum()) / len(exact)
    return values
