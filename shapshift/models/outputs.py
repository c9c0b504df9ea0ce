"""The one number per row whose mean is explained (the paper's A.1)."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.base import Model, NativeTrees
from shapshift.models.functions import answer_of, as_columns
from shapshift.models.vocabulary import loose_label
from shapshift.tables.columns import Label, as_label
from shapshift.trees.jit import in_parallel

ScoreKind = Literal["value", "probability", "rate", "margin", "entropy"]
Convert = Callable[[np.ndarray], np.ndarray]

_OUTPUTS = ("value", "probability", "label", "margin", "entropy")
_LISTED_CLASSES = 12
_LIBRARY_ROWS = 100_000  # Libraries copy and widen their input, so they get it in pieces.


@dataclass(frozen=True, eq=False)
class Scorer:
    kind: ScoreKind
    name: str  # fits "The {name} fell from ... to ..."
    scores: Callable[[pd.DataFrame], np.ndarray]  # float64 (rows,); NaN where a row has no score
    from_raw: Convert | None = None  # the same from the native trees' raw predictions


class _Plan(NamedTuple):
    kind: ScoreKind
    noun: str  # "probability of 'yes'"; for a rate, what is counted
    source: Literal["predict", "margin", "label"]
    convert: Convert


def output_choices(model: Model) -> list[str]:
    """The values of `output` that suit the model, its default first."""
    return sorted(model.outputs, key=lambda x: (x != model.outputs[0], _OUTPUTS.index(x)))


def make_scorer(
    model: Model, output: Any = "auto", classes: Any = None, cutoff: float | None = None
) -> Scorer:
    if cutoff is not None and not (isinstance(cutoff, Real) and np.isfinite(float(cutoff))):
        raise ShapShiftError(f"The cutoff must be a number, not {cutoff!r}.")
    if callable(output):
        return _custom(model, output, cutoff)
    plan = _plan(model, output, classes)
    if cutoff is not None and plan.kind == "rate":
        raise ShapShiftError("A cutoff applies to scores, not to labels. Leave out one of the two.")
    kind, name = _titled(plan.kind, plan.noun, cutoff)

    def convert(values: np.ndarray) -> np.ndarray:
        return _finished(plan.convert(values), cutoff)

    trees = model.trees
    start = trees and {"predict": trees.link, "label": trees.winner, "margin": np.asarray}
    if trees and start and (first := start[plan.source]):

        def from_raw(raw: np.ndarray) -> np.ndarray:
            return convert(first(raw))

        return Scorer(kind, name, lambda table: _by_trees(trees, from_raw, table), from_raw)
    ask = getattr(model, plan.source)
    return Scorer(kind, name, lambda table: convert(_by_library(model, ask, table)))


def _custom(model: Model, function: Callable[[Any], Any], cutoff: float | None) -> Scorer:
    def scores(table: pd.DataFrame) -> np.ndarray:
        if model.outputs[0] == "label" and model.label and model.classes:
            positions = np.nan_to_num(_by_library(model, model.label, table), nan=-1).astype(int)
            labels = [*model.classes, np.nan] if (positions < 0).any() else model.classes
            outputs = pd.Series(labels).to_numpy()[positions]
        else:
            trees = model.trees
            if trees:
                outputs = _by_trees(trees, trees.link, table)
            else:
                outputs = _by_library(model, model.predict, table)
            outputs = np.array(outputs[:, 0] if model.width == 1 else outputs)
        values = as_columns(answer_of(function, outputs, len(table), "The output function"))
        if values.shape[1] != 1:
            raise ShapShiftError(
                f"The output function returned {values.shape[1]} numbers for each row. It must "
                "return one."
            )
        return _finished(values[:, 0], cutoff)

    return Scorer(
        *_titled("value", "output", cutoff), lambda t: scores(t) if len(t) else np.empty(0)
    )


def _titled(kind: ScoreKind, noun: str, cutoff: float | None) -> tuple[ScoreKind, str]:
    if cutoff is None:
        return kind, f"rate of {noun}" if kind == "rate" else f"mean {noun}"
    subject = "scores" if kind == "probability" or noun in ("prediction", "output") else noun
    return "rate", f"rate of {subject} at or above {float(cutoff):,.12g}"


def _finished(values: np.ndarray, cutoff: float | None) -> np.ndarray:
    values = np.ascontiguousarray(values, np.float64)
    if cutoff is not None:
        return np.where(np.isnan(values), np.nan, values >= cutoff)
    # One infinite score would make the mean infinite, so it counts as no score.
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values


def _by_trees(trees: NativeTrees, from_raw: Convert, table: pd.DataFrame) -> np.ndarray:
    router, size = trees.router, trees.router.chunk_rows

    def score(start: int) -> np.ndarray:
        return from_raw(router.raw(router.leaves(trees.encode(table.iloc[start : start + size]))))

    return np.concatenate(in_parallel(score, range(0, max(len(table), 1), size)))


def _by_library(
    model: Model, ask: Callable[[pd.DataFrame], np.ndarray], table: pd.DataFrame
) -> np.ndarray:
    if len(table) == 0:
        return np.empty(0 if ask is model.label and model.classes else (0, model.width))
    if model.inputs is None:  # A function may look across rows, so it gets them all.
        return ask(table)
    starts = range(0, len(table), _LIBRARY_ROWS)
    return np.concatenate([ask(table.iloc[start : start + _LIBRARY_ROWS]) for start in starts])


def _plan(model: Model, output: Any, classes: Any) -> _Plan:
    if not isinstance(output, str) or output not in ("auto", *_OUTPUTS):
        raise ShapShiftError(
            f"The output {output!r} is unknown. Choose {_quoted(('auto', *_OUTPUTS), 'or')}, "
            "or pass a function."
        )
    if model.classes is None and model.inputs is None and model.width == 1:
        return _plain_scores(model, output, classes)
    if output == "auto" or (output == "value" and (model.classes or model.heads)):
        output = model.outputs[0]
    if output == "margin" and not model.margin and model.is_own_margin and "value" in model.outputs:
        output = "value"
    if output not in model.outputs:
        raise ShapShiftError(
            f"This model has no '{output}' output. Choose {_quoted(output_choices(model), 'or')}."
        )
    if model.heads:
        return _one_target(model, output, classes)
    if model.classes is None:
        return _regression(model, output, classes)
    if output == "entropy":
        return _Plan("entropy", "entropy of the prediction", "predict", _entropy)

    chosen = _positions(model.classes, classes, "classes")
    labels = [model.classes[position] for position in chosen]
    subject = model.score_column or model.target
    named = (
        _quoted(labels, "or") if isinstance(labels[0], str) else f"class {_quoted(labels, 'or')}"
    )
    if subject:
        is_flag = labels == [1] and len(model.classes) == 2
        named = subject if is_flag else f"{subject} being {_quoted(labels, 'or')}"
    if output == "label":
        noun = named if model.score_column else f"predicted {named}"
        return _Plan("rate", noun, "label", lambda positions: _is_among(positions, chosen))
    if output == "probability":
        noun = f"probability of {named}"
        return _Plan("probability", noun, "predict", lambda p: _total(p, chosen))
    if len(chosen) > 1:
        raise ShapShiftError("Margins of several classes do not add up. Choose one class.")

    def margin(values: np.ndarray) -> np.ndarray:
        if values.shape[1] == 1:  # A binary model has one margin, that of its second class.
            return values[:, 0] if chosen[0] else -values[:, 0]
        if values.shape[1] != model.width:
            raise ShapShiftError("This model has no margin for each class. Choose another output.")
        return values[:, chosen[0]]

    return _Plan("margin", f"margin of {named}", "margin", margin)


def _one_target(model: Model, output: str, classes: Any) -> _Plan:
    chosen = _positions(model.choices, classes, "outputs")
    heads = [model.heads[position] for position in chosen]
    named = " plus ".join(f"output {x.output} being {_quoted([x.label], 'or')}" for x in heads)
    is_share = len({head.output for head in heads}) == 1

    def total(values: np.ndarray) -> np.ndarray:
        if values.shape[1] != model.width:
            raise ShapShiftError(f"This model has no {output} for each output. Choose another.")
        return _total(values, chosen)

    if output == "margin":
        return _Plan("margin", f"margin of {named}", "margin", total)
    if output == "label":
        return _Plan("rate" if is_share else "value", f"predicted {named}", "label", total)
    return _Plan(
        "probability" if is_share else "value", f"probability of {named}", "predict", total
    )


def _regression(model: Model, output: str, classes: Any) -> _Plan:
    if model.width == 1 and classes is not None:
        raise ShapShiftError("This model predicts a number and has no classes. Leave them out.")
    chosen = [0] if model.width == 1 else _positions(model.choices, classes, "outputs")
    suffix = "" if model.width == 1 else f" of output {_quoted(chosen, 'plus')}"
    if output == "margin":
        return _Plan("margin", f"margin{suffix}", "margin", lambda raw: _total(raw, chosen))
    noun = f"predicted {model.target}" if model.target else f"prediction{suffix}"
    return _Plan("value", noun, "predict", lambda values: _total(values, chosen))


def _plain_scores(model: Model, output: str, classes: Any) -> _Plan:
    """Numbers from a column or a function, which only the user can call probabilities or labels."""
    noun = model.score_column or "prediction"
    if output in ("auto", "label") and classes is not None:
        wanted = [loose_label(label) for label in _as_labels(classes)]
        if not wanted or any(isinstance(label, str) for label in wanted):
            raise ShapShiftError(f"The scores are numbers, so {classes!r} is not among them.")
        noun = f"{noun} being {_quoted(wanted, 'or')}"
        return _Plan("rate", noun, "predict", lambda values: _is_among(values[:, 0], wanted))
    if output in ("auto", "value", "margin"):
        kind: ScoreKind = "margin" if output == "margin" else "value"
        return _Plan(kind, noun, "predict", lambda values: values[:, 0])

    def checked(values: np.ndarray) -> np.ndarray:
        is_wrong = (values < 0) | (values > 1) | ((output == "label") & (values % 1 > 0))
        if is_wrong.any():
            needed = "of 0 or 1" if output == "label" else "from 0 to 1"
            raise ShapShiftError(
                f"The output '{output}' needs scores {needed}, and one is "
                f"{values[is_wrong][0]:g}. Explain the value, or set a cutoff."
            )
        return values[:, 0]

    def entropy(values: np.ndarray) -> np.ndarray:
        return _entropy(np.column_stack([checked(values), 1 - values]))

    if output == "entropy":
        return _Plan("entropy", f"entropy of {noun}", "predict", entropy)
    return _Plan("rate" if output == "label" else "probability", noun, "predict", checked)


def _as_labels(classes: Any) -> list[Label]:
    return [as_label(x) for x in (classes if pd.api.types.is_list_like(classes) else [classes])]


def _positions(known: tuple[Label, ...], classes: Any, what: str) -> list[int]:
    if classes is None and what == "classes" and len(known) <= 2:
        return [len(known) - 1]
    wanted = [] if classes is None else _as_labels(classes)
    if not wanted:
        raise ShapShiftError(
            f"The model has {len(known):,} {what}: {_quoted(known, 'and')}. Say which to explain, "
            "with classes."
        )
    position = {loose_label(label): index for index, label in enumerate(known)}
    position |= {label: index for index, label in enumerate(known)}
    found = [position.get(label, position.get(loose_label(label))) for label in wanted]
    if None in found:
        raise ShapShiftError(
            f"{_quoted([wanted[found.index(None)]], 'or')} is not among the model's {what}. "
            f"Choose from {_quoted(known, 'and')}."
        )
    return sorted({index for index in found if index is not None})


def _quoted(labels: Any, last: str) -> str:
    words = [f"'{x}'" if isinstance(x, str) else str(x) for x in labels[:_LISTED_CLASSES]]
    if len(labels) > _LISTED_CLASSES:
        words.append(f"{len(labels) - _LISTED_CLASSES:,} more")
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _total(values: np.ndarray, columns: list[int]) -> np.ndarray:
    return values[:, columns[0]] if len(columns) == 1 else values[:, columns].sum(axis=1)


def _is_among(values: np.ndarray, wanted: list[Any]) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, np.isin(values, wanted))


def _entropy(probabilities: np.ndarray) -> np.ndarray:
    return -(probabilities * np.log(np.where(probabilities > 0, probabilities, 1))).sum(axis=1)
