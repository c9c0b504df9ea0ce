"""The visitor's model: trained here, loaded from a file, or a column of scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shapshift.engine.options import Options, Progress
from shapshift.models.training import ModelKind, Trained, train_model
from shapshift.tables.frames import require_columns
from shapshift.tables.roles import SetAside, screen_columns
from shapshift.ui.data import Data


@dataclass(frozen=True)
class Recipe:
    target: str
    kind: ModelKind
    leaves: int | None = None
    trees: int | None = None
    without: tuple[str, ...] = ()  # columns that the user does not want it to learn from
    on_p_alone: bool = False


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Any  # an estimator, or the name of a column
    file: str | None = None  # if it was loaded
    recipe: Recipe | None = None  # if it was trained here, with the three below
    trained: Trained | None = None
    features: tuple[str, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    seen: tuple[pd.Index, ...] = ()  # per table of the source: the rows that it was fitted to

    def unseen(self, table: pd.DataFrame, source: int) -> pd.DataFrame:
        """A model that is judged on the rows that it learnt from looks better than it is."""
        return table[~table.index.isin(self.seen[source])] if self.seen else table


def training_columns(
    data: Data, recipe: Recipe, options: Options
) -> tuple[tuple[str, ...], tuple[SetAside, ...]]:
    """The columns to learn from, and those set aside."""
    taken = {recipe.target, options.weights, options.unit, *recipe.without} - set(options.keep)
    columns = [c for c in data.shared_columns if c not in taken and c != recipe.target]
    suspects = [name for name in columns if name not in options.keep]
    target = recipe.target if recipe.target in data.shared_columns else None
    set_aside = screen_columns(data.p, data.q, suspects, data.split_on, target)
    left_out = {aside.column for aside in set_aside}
    return tuple(name for name in columns if name not in left_out), tuple(set_aside)


def train(data: Data, recipe: Recipe, options: Options, progress: Progress) -> Fitted:
    progress(0.0, "Looking for columns to set aside")
    features, set_aside = training_columns(data, recipe, options)
    sides = [data.p] if recipe.on_p_alone else [data.p, data.q]
    if recipe.on_p_alone:
        require_columns(data.p, [recipe.target], "training", "The reference")
    trained = train_model(
        sides,
        recipe.target,
        features,
        recipe.kind,
        leaves=recipe.leaves,
        trees=recipe.trees,
        weights=options.weights,
        progress=progress,
    )
    seen, first = [data.p.index[:0]] * len(data.source.tables), 0
    for at, side in enumerate(sides):
        if recipe.target in side.columns:
            is_seen = np.isin(first + np.arange(len(side)), trained.fitted_rows)
            first += len(side)
            seen[data.source_of(at)] = seen[data.source_of(at)].append(side.index[is_seen])
    return Fitted(trained.estimator, None, recipe, trained, features, set_aside, tuple(seen))
