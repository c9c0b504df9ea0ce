"""From the user's models and options to the figure that each gives a row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shapshift.engine.options import Options
from shapshift.engine.outcomes import Outcome, metric_scorer, predictor_and_outcome
from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.binding import bind_model
from shapshift.models.outputs import Scorer, make_scorer
from shapshift.tables.columns import as_numbers


class Output(NamedTuple):
    """One model's part in a row's score."""

    model: Model
    scorer: Scorer  # of the figure that is explained
    predictor: Scorer | None  # of the prediction; the same, unless that figure is a metric
    cutoff: float | None  # from which a prediction is a decision, if it makes any


def bound_outputs(
    models: Sequence[Any], tables: Sequence[pd.DataFrame], options: Options
) -> tuple[tuple[Output, ...], Outcome | None]:
    _require_both_scores(models, tables)
    outputs, outcomes = zip(*(_output(own, tables, options) for own in models), strict=True)
    old, new = outputs[0].scorer, outputs[-1].scorer
    if old.kind != new.kind and not {old.kind, new.kind} <= {"value", "probability", "rate"}:
        raise ShapShiftError(
            f"The models cannot be compared: one gives the {old.name}, and the other the "
            f"{new.name}. Choose an output that suits both."
        )
    return outputs, outcomes[0]


def _require_both_scores(models: Sequence[Any], tables: Sequence[pd.DataFrame]) -> None:
    for column in (model for model in models if isinstance(model, str) and len(models) > 1):
        filled = [column in table.columns and table[column].notna().any() for table in tables]
        if any(filled) and not all(filled):
            raise ShapShiftError(
                f"Column '{column}' has scores for only one group, and to tell the model's part "
                "from the data's, both models must score both. Give the model itself; or put both "
                "models' scores in one column and explain that, which estimates the two parts."
            )


def _output(
    model: Any, tables: Sequence[pd.DataFrame], options: Options
) -> tuple[Output, Outcome | None]:
    bound, outcome = bind_model(model, tables), None
    if options.actual is None:
        predictor: Scorer | None = make_scorer(
            bound, options.output, options.classes, options.cutoff
        )
    elif options.actual == bound.score_column:
        raise ShapShiftError(
            f"Column '{options.actual}' cannot be both the prediction and the outcome. To explain "
            "the outcome itself, leave out actual."
        )
    else:
        predictor, outcome = predictor_and_outcome(bound, tables, options)
    if predictor and bound.score_column and predictor.kind == "value" and options.output == "auto":
        predictor = _as_rate(predictor, tables)
    is_of_numbers = bound.score_column and bound.classes is None and options.actual is None
    if predictor and is_of_numbers and options.classes is not None:
        _require_classes_among(predictor, str(bound.score_column), tables)
    is_compared = outcome is not None or options.new_model is not None
    is_rate = bool(predictor and predictor.kind in ("rate", "probability"))
    if predictor and is_compared and not is_rate and bound.inputs is None:
        # A column or a function does not say that it holds probabilities, but its values do.
        is_rate = _are_shares([*map(predictor.scores, tables)])
    if outcome and is_rate:
        is_rate = _are_shares([*map(outcome.values, tables)])
    if predictor and is_rate and predictor.kind == "value":
        predictor = replace(predictor, kind="probability")
    if outcome and options.metric:
        scorer = metric_scorer(bound, predictor, outcome, options, is_rate)
    else:
        assert predictor is not None
        scorer = predictor
    return Output(bound, scorer, predictor, 0.5 if is_rate else None), outcome


def _require_classes_among(scorer: Scorer, column: str, tables: Sequence[pd.DataFrame]) -> None:
    has_fractions = any((as_numbers(table[column]) % 1 > 0).any() for table in tables)
    if has_fractions and np.nanmean(np.concatenate([*map(scorer.scores, tables)])) < 0.01:
        raise ShapShiftError(
            f"Column '{column}' holds scores, not classes, so classes would count the rows that "
            "equal one exactly. Leave it out, or set a cutoff."
        )


def _as_rate(scorer: Scorer, tables: Sequence[pd.DataFrame]) -> Scorer:
    """The mean of a column of 0 and 1 is a rate, and reads best in points."""
    for rows in (slice(100), slice(None)):  # The first few clear most columns.
        if any(
            np.nansum(np.abs(own * (own - 1))) for own in (scorer.scores(t[rows]) for t in tables)
        ):
            return scorer
    return replace(scorer, kind="rate", name=f"rate of {scorer.name.removeprefix('mean ')}")


def _are_shares(sides: Sequence[np.ndarray]) -> bool:
    return not any(((values < 0) | (values > 1)).any() for values in sides)
