"""Whatever the user passes as tables, made ready for an analysis."""

import sys
from collections.abc import Sequence
from typing import Any

import pandas as pd

from shapshift.engine.options import Options
from shapshift.errors import ShapShiftError
from shapshift.tables.frames import as_frame, converter_to_type_of, own_copy, with_headers


def is_distributed(table: Any) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(table, frames.DataFrame)


def local_tables(
    tables: Sequence[Any], names: Sequence[str], model: Any, options: Options
) -> list[pd.DataFrame]:
    """pandas tables with rows, whose headers are spelt alike and as the options spell them."""
    # The checks read the tables later, by when the user may have changed their own.
    frames = [own_copy(frame) for frame in map(as_frame, tables, names)]
    for frame, name in zip(frames, names, strict=True):
        if len(frame) == 0:
            raise ShapShiftError(
                f"{name} has no rows. Check the file, or the rule that chose them."
            )
    named = [*options.role_columns, model if isinstance(model, str) else None]
    listed = (*(options.features or ()), *options.exclude, *options.keep, *options.split_on)
    first = with_headers(frames[0], [*filter(None, named), *listed])
    return [first, *(with_headers(frame, first.columns) for frame in frames[1:])]


def models_of(model: Any, table: Any, options: Options) -> list[Any]:
    """The one model, or the old and the new."""
    models = [model] if options.new_model is None else [model, options.new_model]
    return [on_own_table_type(own, table) for own in models]


def on_own_table_type(model: Any, table: Any) -> Any:
    """A function written for NumPy, polars or Arrow tables gets those, not pandas ones."""
    convert = converter_to_type_of(table)
    if convert is None or not callable(model) or hasattr(model, "predict"):
        return model
    return lambda frame: model(convert(frame))
