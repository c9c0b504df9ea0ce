"""What the later layers know about a model, whichever library made it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from shapshift.tables.columns import Label
from shapshift.tables.conditions import Condition
from shapshift.trees.form import Tree
from shapshift.trees.routing import Router


class NativeTrees(Protocol):
    """A model's own trees, which agree with its library on a sample of the user's rows."""

    @property
    def router(self) -> Router: ...

    @property
    def sources(self) -> Sequence[str | None]:
        """The user's column behind each feature; None for one that mixes several."""

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        """The forest's feature matrix for some rows. Threads call this on chunks at once."""

    def link(self, raw: np.ndarray) -> np.ndarray:
        """Raw predictions to what `Model.predict` returns."""

    @property
    def winner(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """Raw predictions to the predicted class's position; None if the library must say."""

    def conditions(self, tree: Tree) -> list[Condition | None] | None:
        """Per node, the condition on the user's columns that sends a row left; None at a leaf.

        None altogether if some split cannot be put in the user's columns.
        """


@dataclass(frozen=True, eq=False)
class Model:
    """A model matched to the user's columns."""

    name: str  # for people: "XGBoost classifier, 100 trees"
    inputs: tuple[str, ...] | None  # None if unknown, as for a function or a column of scores
    classes: tuple[Label, ...] | None  # None unless it is a classifier
    predict: Callable[[pd.DataFrame], np.ndarray]  # (rows, outputs): values or probabilities
    trees: NativeTrees | None = None
    score_column: str | None = None
    why_no_trees: str | None = None  # a sentence, if a tree model had to be treated as a black box
    outputs: tuple[str, ...] = ("value",)  # what can be explained, the default first
    width: int = 1  # the number of columns that `predict` returns
    margin: Callable[[pd.DataFrame], np.ndarray] | None = None  # (rows, outputs), before the link
    label: Callable[[pd.DataFrame], np.ndarray] | None = None  # a position in `classes`, or NaN
    target: str | None = None  # the column that it predicts, if it was trained here
