"""Follow each column through scikit-learn's transformers, to learn what the trees split on."""

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shapshift.models.features import Blank, BlankBelow, Feature, Fill, Step
from shapshift.models.libraries import installed
from shapshift.models.vocabulary import Vocabulary
from shapshift.tables.columns import as_numbers

# Stands in for infinity where a library refuses it. Scaling must still leave it within float32.
HUGE = 1e30
# Functions that keep the order of numbers, and where each one's domain starts.
_LOWEST: dict[np.ufunc, float] = {np.log: 0, np.log2: 0, np.log10: 0, np.log1p: -1, np.sqrt: 0}


class Untraceable(Exception):
    """A transformer whose outputs are not known functions of single columns."""


class Block(NamedTuple):
    """What passes between two steps."""

    features: list[Feature]
    is_sparse: bool = False


def trace(step: Any, block: Block) -> Block:
    """What a fitted transformer makes of its input. Notes on each `Input` what is needed of it."""
    try:
        return _traced(step, block)
    except Exception as error:  # The tracers read private attributes, which any version may change.
        raise Untraceable from error


def _traced(step: Any, block: Block) -> Block:
    if step is None or isinstance(step, str):  # "passthrough"
        return block
    kind = type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""
    if kind == "Pipeline":
        for _, inner in step.steps:
            block = trace(inner, block)
        return block
    if kind == "ColumnTransformer":
        return _column_transformer(step, block)
    if kind == "FeatureUnion":
        return _feature_union(step, block)
    mark_needed(block.features)
    if kind in _TRACERS:
        return _TRACERS[kind](step, block)
    if type(step).__module__.startswith("sklearn.feature_selection."):
        kept = step.get_support(indices=True)
        return block._replace(features=[block.features[index].as_number() for index in kept])
    raise Untraceable


def mark_needed(features: Sequence[Feature]) -> None:
    for feature in features:
        if feature.source:
            feature.source.is_needed = True


def _column_transformer(step: Any, block: Block) -> Block:
    features: list[Feature] = []
    for name, inner, _ in step.transformers_:
        taken = [block.features[index] for index in step._transformer_to_input_indices[name]]
        if not taken or (isinstance(inner, str) and inner == "drop"):
            continue
        mark_needed(taken)
        try:
            if name in (step.transformer_weights or {}):
                raise Untraceable
            features += trace(inner, Block(taken, block.is_sparse)).features
        except Untraceable:
            place = step.output_indices_[name]
            source = taken[0].source if len(taken) == 1 else None
            features += [Feature(source, is_opaque=True)] * (place.stop - place.start)
    return Block(features, step.sparse_output_)


def _feature_union(step: Any, block: Block) -> Block:
    if step.transformer_weights:
        raise Untraceable
    parts = [trace(inner, block) for _, inner in step.transformer_list if inner != "drop"]
    features = [feature for part in parts for feature in part.features]
    return Block(features, any(part.is_sparse for part in parts))


def dates_as_numbers(table: pd.DataFrame) -> np.ndarray:
    """The step for dates and durations in a model trained here. Saved models name it."""
    return np.column_stack([as_numbers(table[header]) for header in table.columns])


def _function(step: Any, block: Block) -> Block:
    function = step.func.func if isinstance(step.func, partial) else step.func
    if function is None:
        return block
    if function is dates_as_numbers and all(f.is_unscaled and not f.steps for f in block.features):
        for source in filter(None, (feature.source for feature in block.features)):
            source.takes = "dates"
        return Block([replace(feature, dtype=np.dtype(np.float64)) for feature in block.features])
    # HistGradientBoosting passes its numeric columns through this.
    if getattr(function, "__module__", None) == "sklearn.utils.validation":
        return Block([feature.as_number() for feature in block.features])
    # NumPy computes on narrow whole numbers in less precision.
    is_wide = all(f.dtype == np.float32 or f.dtype.itemsize == 8 for f in block.features)
    if isinstance(function, np.ufunc) and function in _LOWEST and is_wide and not block.is_sparse:
        return Block([_rising(function, feature) for feature in block.features])
    if isinstance(function, np.ufunc):
        return Block([replace(f.as_number(), is_opaque=True) for f in block.features])
    raise Untraceable


def _rising(function: np.ufunc, feature: Feature) -> Feature:
    dtype, lowest = _float_type(Block([feature])), _LOWEST[function]

    def apply(values: np.ndarray) -> np.ndarray:
        return function(np.maximum(values.astype(dtype), lowest))

    return feature.as_number().then(BlankBelow(lowest), apply, dtype=dtype)


def _float_type(block: Block) -> np.dtype:
    """The precision in which a transformer computes: single only if all of its input is."""
    shared = np.result_type(*{feature.dtype for feature in block.features})
    return shared if shared == np.float32 else np.dtype(np.float64)


def _arithmetic(dtype: np.dtype, operations: list[tuple[np.ufunc, Any]], values: np.ndarray) -> Any:
    # In place and in the library's order, so that every rounding is the same.
    values = values.astype(dtype)
    for operation, operand in operations:
        operation(values, operand, out=values)
    return values


def _scaler(step: Any, block: Block) -> Block:
    dtype, kind = _float_type(block), type(step).__name__
    centre, scale = None, step.scale_
    operations: list[tuple[np.ufunc, Any]] = []
    if kind == "MinMaxScaler":
        operations = [(np.multiply, scale), (np.add, step.min_)]
    else:
        if kind == "RobustScaler":
            centre = step.center_
        elif kind == "StandardScaler":
            centre = step.mean_ if step.with_mean else None
            if installed("scikit-learn") >= (1, 8) and not block.is_sparse:
                centre, scale = (x if x is None else x.astype(dtype) for x in (centre, scale))
        if centre is not None:
            operations.append((np.subtract, centre))
        if scale is not None:
            operations.append((np.multiply, 1 / scale) if block.is_sparse else (np.divide, scale))
    if getattr(step, "clip", False):
        low, high = np.array(getattr(step, "feature_range", (-1, 1)), dtype)
        width = len(block.features)
        operations += [(np.maximum, [low] * width), (np.minimum, [high] * width)]
    # Arrays of one, since NumPy 1 would round a scalar to the values' precision.
    steps = [
        partial(
            _arithmetic, dtype, [(op, np.array([operands[index]])) for op, operands in operations]
        )
        for index in range(len(block.features))
    ]
    return _each(block, steps)


def _each(block: Block, steps: Sequence[Step]) -> Block:
    dtype, pairs = _float_type(block), zip(block.features, steps, strict=True)
    return block._replace(features=[f.as_number().then(step, dtype=dtype) for f, step in pairs])


def _quantiles(step: Any, block: Block) -> Block:
    dtype = _float_type(block)
    if block.is_sparse:
        raise Untraceable

    def rank(quantiles: np.ndarray, values: np.ndarray) -> np.ndarray:
        return step._transform_col(values.astype(dtype).clip(-HUGE, HUGE), quantiles, False).astype(
            dtype
        )

    return _each(block, [partial(rank, quantiles) for quantiles in step.quantiles_.T])


def _power(step: Any, block: Block) -> Block:
    from scipy.stats import yeojohnson

    dtype = _float_type(block)
    if step.method != "yeo-johnson":
        raise Untraceable

    def power(exponent: float, values: np.ndarray) -> np.ndarray:
        return yeojohnson(values.astype(dtype).clip(-HUGE, HUGE), exponent).astype(dtype)

    block = _each(block, [partial(power, exponent) for exponent in step.lambdas_])
    return _scaler(step._scaler, block) if step.standardize else block


def _imputer(step: Any, block: Block) -> Block:
    if block.is_sparse:
        raise Untraceable
    is_numeric = step._fit_dtype.kind != "O"
    blank = () if pd.isna(step.missing_values) else (Blank(step.missing_values),)
    dtype = _float_type(block)
    fill_type = getattr(step, "_fill_dtype", dtype)  # Older versions fill in the input's own.
    features = []
    for feature, fill in zip(block.features, step.statistics_, strict=True):
        if is_numeric:
            feature.as_number()
        if feature.source:
            feature.source.is_filled = True
        # An imputer fitted on floats refuses whole numbers and booleans.
        if step._fit_dtype.kind == "f" and feature.source and feature.source.dtype.kind != "f":
            feature.source.dtype = dtype
        if step.keep_empty_features or fill == fill:
            fill = np.asarray(fill).astype(fill_type).astype(dtype)[()] if is_numeric else fill
            features.append(feature.then(*blank, Fill(fill), dtype=dtype))
    flags = _indicator(step.indicator_, block).features if step.add_indicator else []
    return Block(features + flags)


def _indicator(step: Any, block: Block) -> Block:
    stand_ins = [] if pd.isna(step.missing_values) else [step.missing_values]
    table = np.array([1.0, 0.0, 0.0] if stand_ins else [0.0, 1.0])
    flags = []
    for feature in (block.features[index] for index in step.features_):
        if feature.source is None or feature.steps or feature.is_opaque or step.sparse is True:
            raise Untraceable
        vocabulary = Vocabulary(feature.source, stand_ins)
        flags.append(Feature(feature.source, (table.take,), vocabulary, np.dtype(np.bool_)))
    return Block(flags)


def _encoder(step: Any, block: Block) -> Block:
    """Ask the encoder itself what each label becomes, an unseen one and a missing value too."""
    if type(step).__name__ == "OrdinalEncoder" and all(f.vocabulary for f in block.features):
        return _recoder(step, block)
    if not all(feature.is_unscaled for feature in block.features) or any(
        categories.dtype.kind in "mM" for categories in step.categories_
    ):
        raise Untraceable
    is_strict = getattr(step, "handle_unknown", None) == "error"
    pairs = zip(block.features, step.categories_, strict=True)
    vocabularies, probes = zip(*(_probe(f, known, is_strict) for f, known in pairs), strict=True)
    answer = _encoded(step, probes)
    widths = getattr(step, "_n_features_outs", answer.shape[1] // len(probes))
    owners = np.repeat(np.arange(len(probes)), widths)
    features = [
        Feature(
            block.features[owner].source,
            (partial(_look_up, answer, index),),
            vocabularies[owner],
            answer.dtype,
        )
        for index, owner in enumerate(owners)
    ]
    return Block(features, getattr(step, "sparse_output", False))


def _recoder(step: Any, block: Block) -> Block:
    """An ordinal encoder of another encoder's codes, as inside HistGradientBoosting."""
    if step.handle_unknown == "error" or any(f.is_opaque for f in block.features):
        raise Untraceable
    pairs = zip(block.features, step.categories_, strict=True)
    probes = [f.slot_values(np.float64).astype(np.result_type(c, float)) for f, c in pairs]
    answer = _encoded(step, probes)
    lookups = ((partial(_look_up, answer, index),) for index in range(len(block.features)))
    return Block(
        [replace(f, steps=steps) for f, steps in zip(block.features, lookups, strict=True)]
    )


def _encoded(step: Any, probes: Sequence[np.ndarray]) -> Any:
    """An encoder's answer to a column of values for each of its inputs; short ones repeat."""
    twin = copy.copy(step)
    vars(twin).pop("feature_names_in_", None)
    twin._sklearn_output_config = {"transform": "default"}
    twin.sparse_output = True  # Thousands of labels would make a dense answer huge.
    rows = np.arange(max(map(len, probes)))
    columns = (probe[rows % len(probe)] for probe in probes)
    with warnings.catch_warnings(action="ignore"):
        answer = twin.transform(pd.DataFrame(dict(enumerate(map(_as_typed, columns)))))
    return answer.tocsc() if hasattr(answer, "tocsc") else answer


def _as_typed(values: np.ndarray) -> pd.Series:
    return pd.Series(values, dtype=values.dtype)


def _look_up(answer: Any, index: int, slots: np.ndarray) -> np.ndarray:
    column = answer[:, index : index + 1]
    column = column.toarray() if hasattr(column, "toarray") else column
    return column.ravel().astype(np.float64)[slots]


def _probe(feature: Feature, categories: np.ndarray, is_strict: bool) -> tuple[Any, np.ndarray]:
    """A column's vocabulary, and for each of its slots the value that reaches the encoder."""
    source = feature.source
    assert source is not None
    stand_ins = [step.value for step in feature.steps if isinstance(step, Blank)]
    fills = [step.value for step in feature.steps if isinstance(step, Fill)]
    known = [value for value in categories.tolist() if not pd.isna(value)]
    gaps = [value for value in categories.tolist() if pd.isna(value)]
    # scikit-learn tells None from NaN, and its imputers leave None alone.
    has_none = any(c.dtype == object and any(x is None for x in c.array) for c in source.columns)
    has_none &= not source.is_trained_here
    is_none = categories.dtype == object and (has_none or (len(gaps) == 1 and gaps[0] is None))
    blank = None if is_none else np.nan
    is_filled = bool(fills) and not stand_ins and not is_none
    knows_missing = is_filled or bool(gaps)
    vocabulary = Vocabulary(source, known + stand_ins, blank=blank, knows_missing=knows_missing)
    source.takes, source.vocabulary = "labels", source.vocabulary or vocabulary
    source.is_filled = True
    stranger, gap = vocabulary.stranger, fills[0] if is_filled else blank
    if is_strict:
        gap_is_known = gap in known or any((x is None) == is_none for x in gaps)
        vocabulary.refuses_unseen, vocabulary.refuses_missing = True, not gap_is_known
        stranger, gap = categories[0], gap if gap_is_known else categories[0]
    values = [*known, *fills[:1] * len(stand_ins), stranger, gap]
    return vocabulary, np.array(values, np.float64 if categories.dtype.kind in "fiub" else object)


_TRACERS: dict[str, Callable[[Any, Block], Block]] = {
    **dict.fromkeys(("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"), _scaler),
    **dict.fromkeys(("OneHotEncoder", "OrdinalEncoder", "TargetEncoder"), _encoder),
    "FunctionTransformer": _function,
    "MissingIndicator": _indicator,
    "PowerTransformer": _power,
    "QuantileTransformer": _quantiles,
    "SimpleImputer": _imputer,
}
