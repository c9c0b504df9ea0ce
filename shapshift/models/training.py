"""Train a model on the user's tables, with defaults that take seconds."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.binding import TARGET_ATTRIBUTE
from shapshift.models.learners import LEARNERS, Job
from shapshift.models.pipelines import HUGE, dates_as_numbers
from shapshift.tables.columns import Kind, Label, as_label, as_numbers, shared_codes
from shapshift.tables.facts import shared_kind
from shapshift.tables.frames import require_columns

ModelKind = Literal["tree", "forest", "xgboost", "network"]

DEFAULT_LEAVES = {"tree": 12, "forest": 32, "xgboost": 32}
DEFAULT_TREES = 100
MAX_LEAVES = 4096
MAX_TREES = 1000
MAX_CLASSES = 50

_MOST_ROWS = {"tree": 200_000, "forest": 200_000, "xgboost": 200_000, "network": 50_000}
_MOST_CELLS = 20_000_000  # of the one-hot matrix
_MOST_LABELS = 40  # of a column
_RAREST_LABEL = 0.002  # as a share of the rows
_FEWEST_SCORED = 5


class Trained(NamedTuple):
    estimator: Any  # a scikit-learn pipeline; a classifier predicts positions in the sorted classes
    metric: str  # "AUC", "Accuracy" or "R²"
    score: float  # on held-out rows; NaN if they are too few
    notes: tuple[str, ...]  # sentences on what was left out
    fitted_rows: Any = ()  # positions in the tables that have the target, end to end


def train_model(
    tables: Sequence[pd.DataFrame],
    target: str,
    features: Sequence[str],
    kind: ModelKind,
    *,
    leaves: int | None = None,
    trees: int | None = None,
    weights: str | None = None,
    progress: Callable[[float, str], Any] | None = None,
    seed: int = 0,
) -> Trained:
    """Fit on four fifths of the tables' rows, and score on the rest.

    A target of labels, or of two numbers, makes a classifier. `progress(fraction, text)` is called
    on the caller's thread, and may raise to stop the training.
    """
    features = [name for name in dict.fromkeys(features) if name not in (target, weights)]
    leaves = DEFAULT_LEAVES.get(kind, 2) if leaves is None else leaves
    trees = DEFAULT_TREES if trees is None else trees
    _check_options(kind, features, leaves, trees)
    report = progress or (lambda fraction, text: None)
    report(0.0, "Preparing the columns")
    tables = [table for table in tables if target in table.columns] or tables
    for table in tables:
        require_columns(table, [target, *features, *filter(None, [weights])], "training", "A table")

    from sklearn.pipeline import Pipeline

    outcome, classes, weight = _outcome(tables, target, weights)
    usable = np.flatnonzero(~np.isnan(outcome))
    notes = []
    if len(usable) < len(outcome):
        lacking = f"no usable '{target}'" + (" or no weight" if weights else "")
        notes.append(f"Rows with {lacking} were left out: {len(outcome) - len(usable):,}.")
    rows = _shuffled(usable, outcome if classes else None, seed)[: _MOST_ROWS[kind]]
    kinds = {name: _kind([table[name] for table in tables]) for name in features}
    budget = max(_MOST_CELLS // len(features), 1000)
    frame = _typed(tables, kinds, rows[:budget])
    labels = {name: _common_labels(frame[name]) for name in features if kinds[name] == "category"}
    width = len(features) - len(labels) + sum(map(len, labels.values()))
    frame = frame[: max(_MOST_CELLS // width, 1000)]
    rows = rows[: len(frame)]
    if len(rows) < len(usable):
        notes.append(f"A random {len(rows):,} of the {len(usable):,} rows were used, to be quick.")
    if cut := [name for name in labels if frame[name].nunique(dropna=False) > len(labels[name])]:
        more = f" and {len(cut) - 3} more columns" if len(cut) > 3 else ""
        listed = ", ".join(f"'{name}'" for name in cut[:3])
        notes.append(f"The model does not tell apart the rare labels of {listed}{more}.")

    held = len(rows) // 5 if len(rows) // 5 >= _FEWEST_SCORED else 0
    kept = max(len(rows) - held, len(classes))
    encoder = _encoder(kinds, labels, min(kept, 100) if kind == "network" else 0)
    outcome = outcome[rows].astype(np.intp) if classes else outcome[rows]
    weight = None if weight is None else weight[rows] / weight[rows].mean()
    job = Job(
        matrix=encoder.fit_transform(frame[:kept]),
        outcome=outcome[:kept],
        weight=None if weight is None else weight[:kept],
        class_count=len(classes),
        leaves=leaves,
        trees=trees,
        seed=seed,
        report=lambda fraction, text: report(0.1 + 0.85 * fraction, text),
    )
    pipeline = Pipeline([("columns", encoder), ("model", LEARNERS[kind](job))])
    setattr(pipeline, TARGET_ATTRIBUTE, {"name": target, "classes": classes})

    report(0.95, "Scoring on held-out rows")
    held_weight = None if weight is None else weight[kept:]
    metric, score = _score(pipeline, frame[kept:], outcome[kept:], held_weight, len(classes))
    if np.isnan(score):
        notes.append("There were too few rows, or too few of a class, for a held-out score.")
    report(1.0, "Done")
    return Trained(pipeline, metric, score, tuple(notes), rows[:kept])


def _check_options(kind: str, features: list[str], leaves: int, trees: int) -> None:
    if kind not in LEARNERS:
        raise ShapShiftError(f"The model {kind!r} is unknown. Choose {', '.join(LEARNERS)}.")
    if not features:
        raise ShapShiftError("No column is left to learn from. Choose at least one.")
    if not (2 <= leaves <= MAX_LEAVES and 1 <= trees <= MAX_TREES):
        raise ShapShiftError(
            f"That size is out of range. Choose 2 to {MAX_LEAVES:,} leaves, and 1 to "
            f"{MAX_TREES:,} trees."
        )


def _outcome(
    tables: Sequence[pd.DataFrame], target: str, weights: str | None
) -> tuple[np.ndarray, list[Label], np.ndarray | None]:
    """Each row's value or class position, NaN if it teaches nothing; the classes; the weights."""
    sides = [table[target] for table in tables]
    kind = shared_kind(sides)
    if kind == "date":
        raise ShapShiftError(f"Column '{target}' holds dates. Choose numbers or labels to predict.")
    labels: list[Label] = []
    if kind == "category":
        codes, labels = shared_codes(sides)
        values = np.concatenate([np.where(side < 0, np.nan, side) for side in codes])
    else:
        values = np.concatenate([as_numbers(side) for side in sides])
        values[np.abs(values) > HUGE] = np.nan
    weight = None
    if weights:
        weight = np.concatenate([as_numbers(table[weights]) for table in tables])
        if not (np.isfinite(weight) & (weight >= 0)).all():
            raise ShapShiftError(
                f"Column '{weights}' has a negative or missing weight. Correct it, or use none."
            )
        values[weight == 0] = np.nan
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        raise ShapShiftError(
            f"Column '{target}' has {'only one value' if len(distinct) else 'no values'}, so there "
            "is nothing to learn. Choose another column to predict."
        )
    if not labels and len(distinct) > 2:
        return values, [], weight
    if len(distinct) > MAX_CLASSES:
        raise ShapShiftError(
            f"Column '{target}' has {len(distinct):,} labels, and the limit is {MAX_CLASSES}. "
            "Group them, or choose another column to predict."
        )
    classes = [labels[int(value)] if labels else as_label(value) for value in distinct]
    return np.where(np.isnan(values), np.nan, distinct.searchsorted(values)), classes, weight


def _kind(sides: list[pd.Series]) -> Kind:
    return "date" if any(side.dtype.kind == "m" for side in sides) else shared_kind(sides)


def _shuffled(rows: np.ndarray, positions: np.ndarray | None, seed: int) -> np.ndarray:
    """The rows in random order, one of each class first, so that training sees them all."""
    rows = np.random.default_rng(seed).permutation(rows)
    if positions is None:
        return rows
    firsts = np.unique(positions[rows], return_index=True)[1]
    return np.concatenate([rows[firsts], np.delete(rows, firsts)])


def _typed(
    tables: Sequence[pd.DataFrame], kinds: dict[str, Kind], rows: np.ndarray
) -> pd.DataFrame:
    """Some rows of the tables end to end: labels as text, and the rest as finite numbers."""
    starts = np.cumsum([0, *map(len, tables)])
    owners = starts.searchsorted(rows, "right") - 1
    places = [rows[owners == index] - start for index, start in enumerate(starts[:-1])]
    order = np.argsort(np.argsort(owners, kind="stable"))
    columns = {}
    for name, kind in kinds.items():
        sides = [table[name].take(own) for table, own in zip(tables, places, strict=True)]
        if kind == "category":
            codes, labels = shared_codes(sides)
            values = np.array([*map(str, labels), np.nan], object)[np.concatenate(codes)]
        else:
            values = np.concatenate([as_numbers(side) for side in sides]).clip(-HUGE, HUGE)
        columns[name] = pd.Series(values[order], dtype=values.dtype)
    return pd.DataFrame(columns, copy=False)


def _common_labels(column: pd.Series) -> np.ndarray:
    shares = column.value_counts(normalize=True, dropna=False)[:_MOST_LABELS]
    common = shares.index[: max((shares >= _RAREST_LABEL).sum(), 1)]
    return np.array(sorted(common.dropna()) + [np.nan] * common.hasnans, object)


def _encoder(kinds: dict[str, Kind], labels: dict[str, np.ndarray], quantiles: int) -> Any:
    """Columns to a matrix; with `quantiles`, one that is scaled and has no gaps."""
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import (
        FunctionTransformer,
        OneHotEncoder,
        QuantileTransformer,
        StandardScaler,
    )

    def scaled(first: Any) -> Any:
        if not quantiles:
            return first
        # Ranks, so that one wild value cannot send a network's prediction out of range.
        ranks = QuantileTransformer(n_quantiles=quantiles, random_state=0)
        imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
        return make_pipeline(first, ranks, imputer, StandardScaler())

    # A column for each label makes every split read "is this label".
    one_hot = OneHotEncoder(
        categories=list(labels.values()), handle_unknown="ignore", sparse_output=False
    )
    steps = {
        "number": scaled("passthrough"),
        "date": scaled(FunctionTransformer(dates_as_numbers)),
        "category": one_hot,
    }
    parts = [(kind, step, [x for x in kinds if kinds[x] == kind]) for kind, step in steps.items()]
    return ColumnTransformer([part for part in parts if part[2]])


def _score(
    pipeline: Any, frame: pd.DataFrame, outcome: np.ndarray, weight: Any, class_count: int
) -> tuple[str, float]:
    from sklearn import metrics

    name, measure = {0: ("R²", metrics.r2_score), 2: ("AUC", metrics.roc_auc_score)}.get(
        class_count, ("Accuracy", metrics.accuracy_score)
    )
    if len(outcome) < _FEWEST_SCORED or np.ptp(outcome) == 0:
        return name, np.nan
    answers = pipeline.predict_proba(frame)[:, 1] if class_count == 2 else pipeline.predict(frame)
    return name, float(measure(outcome, answers, sample_weight=weight))
