"""TreeSHAP values for the rows of a table."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.binding import bind_model
from shapshift.tables.frames import as_frame, require_columns
from shapshift.trees.jit import THREADS, in_parallel
from shapshift.trees.tree_shap import BLOCK, TreeShap

if TYPE_CHECKING:
    import shap

_LEAST_SHARED_WORK = 2_000_000  # About a millisecond; less is not worth waking a thread for.
_MOST_CHUNK_ROWS = 8192


class ShapValues(np.ndarray):
    """An array whose last axis holds a value for each of `columns`, then the bias.

    Slices and arithmetic give plain arrays.
    """

    columns: list[str]
    classes: list[Any] | None  # the names along the middle axis of a classifier's three
    _table: pd.DataFrame

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _labelled, (np.asarray(self), vars(self))

    def to_shap(self) -> "shap.Explanation":
        """The values in the form that `shap.plots` takes, where classes are the last axis."""
        import shap

        return shap.Explanation(
            values=np.moveaxis(self[..., :-1], -1, 1).copy(),
            base_values=self[..., -1].copy(),
            data=self._table.reindex(columns=self.columns).to_numpy(na_value=np.nan),
            feature_names=list(self.columns),
            output_names=None if self.classes is None else [str(name) for name in self.classes],
        )


def _labelled(values: np.ndarray, attributes: dict[str, Any]) -> ShapValues:
    labelled = values.view(ShapValues)
    vars(labelled).update(attributes)
    return labelled


class TreeExplainer:
    """A tree model, read once for any number of tables with the same columns as `table`.

    `mix` weighs the model's raw outputs into one; by default each is explained by itself.
    """

    def __init__(self, model: Any, table: Any, mix: np.ndarray | None = None) -> None:
        bound = bind_model(model, [as_frame(table)])
        if bound.trees is None:
            raise ShapShiftError(f"TreeSHAP needs a model's trees. {why_no_tree_shap(bound)}")
        self._trees, self._inputs = bound.trees, bound.inputs or ()
        self.columns, positions = _columns(self._inputs, list(bound.trees.sources))
        mixes = np.eye(len(bound.trees.router.forest.base))
        if mix is not None:
            mixes = mix[None]
        elif len(bound.classes or ()) == 2 and "margin" not in bound.outputs:
            mixes = mixes[-1:]  # A forest's two probabilities mirror each other.
        self._classes = list(bound.classes) if bound.classes and len(mixes) > 1 else None
        self._kernel = TreeShap(bound.trees.router, mixes, positions, len(self.columns))
        self.row_cost = self._kernel.row_cost

    def __call__(self, table: Any) -> ShapValues:
        table = as_frame(table)
        require_columns(table, self._inputs, "the model", "The table")
        rows, outputs = len(table), len(self._kernel.bias)
        values = np.empty((rows, outputs, len(self.columns) + 1))
        most = min(self._trees.router.chunk_rows, _MOST_CHUNK_ROWS)
        chunks = int(np.clip(rows * self.row_cost // _LEAST_SHARED_WORK, 1, 4 * THREADS))
        size = min(-(-max(rows, 1) // (chunks * BLOCK)) * BLOCK, most)
        # pandas holds the GIL and costs much for each call, so a short table is encoded whole.
        whole = self._trees.encode(table) if rows <= most else None

        def explain(start: int) -> None:
            span = slice(start, start + size)
            matrix = self._trees.encode(table.iloc[span]) if whole is None else whole[:, span]
            self._kernel.fill(matrix, values[span])

        in_parallel(explain, range(0, rows, size))
        attributes = {"columns": list(self.columns), "classes": self._classes}
        values = values[:, 0] if outputs == 1 else values
        return _labelled(values, {**attributes, "_table": table.copy(deep=False)})


def tree_shap(model: Any, table: Any) -> ShapValues:
    """Path-dependent TreeSHAP values, `(rows, features + 1)` with the bias last.

    A multiclass model gives `(rows, classes, features + 1)`. Each row adds up to the raw
    prediction: a booster's margin, or a forest's value or probability.
    """
    table = as_frame(table)
    return TreeExplainer(model, table)(table)


def why_no_tree_shap(model: Model) -> str:
    if model.score_column:
        return f"{model.name} holds only scores. Pass the model that made them."
    remedy = "Use shap.Explainer, which takes any model."
    return (
        f"{model.why_no_trees or f'ShapShift reads none from this model ({model.name}).'} {remedy}"
    )


def _columns(inputs: tuple[str, ...], sources: list[str | None]) -> tuple[list[str], np.ndarray]:
    """The result's columns, and the one to which each of the trees' features adds."""
    if None in sources:  # An input seen only through, say, PCA must not seem to count for nothing.
        inputs = tuple(name for name in inputs if name in sources)
    derived = (f"derived feature {number}" for number in range(1, len(sources) + 1))
    names = [next(derived) if source is None else source for source in sources]
    position = {name: index for index, name in enumerate(dict.fromkeys([*inputs, *names]))}
    return list(position), np.array([position[name] for name in names])
