"""Other trees for the same shift, side by side: what the Trees page shows."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shapshift.api.analysis import Analysis, game_of, member_table
from shapshift.api.explanation import Explanation
from shapshift.engine.measuring import measure_sides
from shapshift.engine.options import DEFAULT_LEAVES, Route
from shapshift.subgroups.base import Choice
from shapshift.subgroups.growth import Sketch, surrogate
from shapshift.subgroups.study import FINE_EDGES
from shapshift.trees.kernel_shap import estimated_values
from shapshift.trees.shapley import shapley_values


def members_compared(analysis: Analysis, max_leaves: int | None = None) -> pd.DataFrame | None:
    """`Explanation.trees` for any model with several trees, whichever route is in use."""
    trees = analysis.model.trees
    if trees is None or len(trees.router.forest.trees) < 2:
        return None
    only_means = analysis.explain(Route("pruned", max_leaves=1)).figures
    return member_table(analysis.chooser.members(max_leaves), only_means)


def size_curve(analysis: Analysis, most_leaves: int = 16) -> pd.DataFrame:
    """The paper's Figure 6: a row per method and size, on the rows that the trees grew on."""
    study = analysis.chooser.study
    contrast = study.contrast(study.binned(FINE_EDGES))
    rows = []
    for method in ("surrogate", "naive"):
        grown = surrogate(contrast, Sketch(), most_leaves, method == "naive")
        for leaves in range(1, grown.leaf_count + 1):
            splits, parts = grown.first(leaves - 1).values(contrast)
            shift = abs(sum(splits.values()) + parts.sum()) / 100 or np.nan
            rows.append((method, leaves, abs(parts.sum()) / shift, np.abs(parts).sum() / shift))
    columns = ["method", "leaves", "percent_unexplained", "gross_percent_unexplained"]
    return pd.DataFrame(rows, columns=columns)


@dataclass(frozen=True, eq=False)
class Valued:
    route: Route
    explanation: Explanation
    seconds: float  # to compute the values from the tally


def values_compared(analysis: Analysis, pruned_leaves: int = DEFAULT_LEAVES) -> dict[str, Valued]:
    """The paper's Figure 12: the model's best tree by "exact", "pruned" and "kernel"."""
    member = analysis.explain(Route("ensemble")).member
    routes = {
        "exact": Route("ensemble"),
        "pruned": Route("pruned", pruned_leaves, member),
        "kernel": Route("kernel"),
    }
    compared = {}
    for name, route in routes.items():
        explanation = analysis.explain(route)
        tree = explanation.tree.partition
        game = game_of(tree, measure_sides(Choice.fixed(tree, name), analysis.rows.passes(tree))[0])
        start = time.perf_counter()
        if name == "kernel":
            estimated_values(game, analysis.options.seed)
        else:
            shapley_values(game)
        compared[name] = Valued(route, explanation, time.perf_counter() - start)
    return compared
