"""What the later layers know about a model, whichever library made it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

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


class Head(NamedTuple):
    """One class of one of a classifier's targets."""

    output: int
    label: Label
    key: Label  # the output alone if it has two classes; else such as "1=high"


@dataclass(frozen=True, eq=False)
class Model:
    """A model matched to the user's columns."""

    name: str  # for people: "XGBoost classifier, 100 trees"
    inputs: tuple[str, ...] | None  # None if unknown, as for a function or a column of scores
    classes: tuple[Label, ...] | None  # None unless it is a classifier of one target
    predict: Callable[[pd.DataFrame], np.ndarray]  # (rows, outputs): values or probabilities
    trees: NativeTrees | None = None
    score_column: str | None = None
    why_no_trees: str | None = None  # a sentence, if a tree model had to be treated as a black box
    outputs: tuple[str, ...] = ("value",)  # what can be explained, the default first
    width: int = 1  # the number of columns that `predict` returns
    margin: Callable[[pd.DataFrame], np.ndarray] | None = None  # (rows, outputs), before the link
    # A position in `classes`, or NaN; with `heads`, a column of 0 and 1 for each.
    label: Callable[[pd.DataFrame], np.ndarray] | None = None
    target: str | None = None  # the column that it predicts, if it was trained here
    heads: tuple[Head, ...] = ()  # the columns of `predict`, if it classifies several targets
    is_own_margin: bool = True  # whether, lacking `margin`, its value has no link function
    notes: tuple[str, ...] = ()  # sentences for the summary, on how the tables were fitted to it

    @property
    def choices(self) -> tuple[Label, ...]:
        """What `classes=` calls each column of `predict`."""
        return self.classes or tuple(head.key for head in self.heads) or tuple(range(self.width))
