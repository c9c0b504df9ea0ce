"""The library's main call."""

from collections.abc import Sequence
from typing import Any

from shapshift.api.analysis import Analysis
from shapshift.api.explanation import Explanation
from shapshift.engine.options import Options, Progress, Route, no_progress
from shapshift.results.names import Names
from shapshift.subgroups.base import Subgroups


def explain(
    model: Any,
    p: Any,
    q: Any,
    method: str = "auto",
    output: Any = "auto",
    classes: Any = None,
    cutoff: float | None = None,
    features: Sequence[str] | None = None,
    weights: str | None = None,
    unit: str | None = None,
    max_leaves: int | None = None,
    tree: Subgroups | None = None,
    seed: int = 0,
    *,
    actual: str | None = None,
    metric: str | None = None,
    new_model: Any = None,
    total: bool = False,
    per: str | None = None,
    match_dates: bool = False,
    member: int | None = None,
    first_split: str | None = None,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    split_on: Sequence[str] = (),
    names: Names | None = None,
    progress: Progress = no_progress,
) -> Explanation:
    """Attribute the change in a model's mean prediction, from `p` to `q`, to changes in the mix
    of rows and, where the same row may score differently, in behaviour.

    Args:
        model: A fitted estimator, pipeline or booster; a function of a table; or a column's name.
        p: The reference rows, as a pandas, polars, Arrow, NumPy or Dask table.
        q: The rows to compare with them.
        method: Where the subgroups come from: "auto", "search", "tree", "ensemble", "pruned",
            "kernel", "surrogate" or "naive".
        output: "auto", "label", "margin", "entropy", or a function from the model's outputs to
            one number per row.
        classes: The class or classes of interest; by default a binary model's positive one.
        cutoff: Explain the share of rows whose output is at least this.
        features: The columns that may define subgroups; by default the model's inputs, or all
            the usable ones.
        weights: A column of row weights.
        unit: A column, such as a customer, whose rows are not independent.
        max_leaves: One more than the most factors of the mix. By default 8 where a tree is grown
            or pruned, and no limit otherwise.
        tree: An earlier explanation's `.tree`: measure those subgroups, and choose nothing.
        seed: For the draw of rows that the search sees.
        actual: A column of true outcomes, to set beside the predictions. It defines no subgroup.
        metric: With `actual`, explain "bias", "error", "squared_error" or "log_loss".
        new_model: Scores `q`, while `model` scores `p`. The two may be the same rows.
        total: Explain the sum, not the mean.
        per: A column: explain the sum of the output over the sum of this.
        match_dates: Compare two periods only over the part of the year, or week, that both cover.
        member: Explain by this tree of an ensemble, not the best.
        first_split: A column, or a condition such as "age <= 30", that is a factor and has the
            first claim on the shift.
        exclude: Columns that may not define subgroups.
        keep: Columns that may, even if they would be set aside or are not the model's inputs.
        split_on: The columns that tell `p` from `q`, which are left out without remark.
        names: Readable names for the groups, the output, columns and codes.
        progress: Called with the fraction done and a few words.

    Raises:
        ShapShiftError: For any input that is refused, with the cause and the remedy.
    """
    options = Options(
        *(output, classes, cutoff, features, weights, unit, exclude, keep, split_on, seed),
        *(actual, metric, new_model, bool(total), per, bool(match_dates)),
    )
    route = Route(method, max_leaves, member, first_split, tree)
    return Analysis(model, p, q, options, names, progress, route).explain(route, progress)
