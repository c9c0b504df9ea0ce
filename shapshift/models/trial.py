"""Open a model file, check its trees and make it predict, in a process that is free to crash."""

import ast
import os
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.estimators import Estimator
from shapshift.models.formats import damaged, parse
from shapshift.models.functions import first_line
from shapshift.models.inputs import Input, find_inputs
from shapshift.models.loading import REFUSED
from shapshift.models.parts import parts_of
from shapshift.models.readers import reader_for
from shapshift.models.readers.base import Unreadable, is_a
from shapshift.models.versions import other_version, saved_versions
from shapshift.tables.limits import MAX_COLUMNS

_ROWS = 256
_SPARE_MEMORY = 3_000_000_000
_MEMORY_PER_BYTE = 20
_MOST_JOBS = 256
_FITTED_SIGNS = ("tree_", "estimators_", "_predictors")


def check_file(data: bytes, name: str) -> None:
    """Raise ShapShiftError, or crash, unless the model is fit to be loaded."""
    model = parse(data, name)
    try:
        for part in parts_of(model):
            _check_part(part, name)
        _rehearse(model, name)
    except ShapShiftError:
        raise
    except Exception as error:
        raise other_version(name, saved_versions(data)) or damaged(
            name, first_line(error)
        ) from error


def _check_part(part: Any, name: str) -> None:
    fields = vars(part)
    if (
        is_a(part, "sklearn.feature_extraction.text", "_VectorizerMixin")
        and part.input != "content"
    ):
        raise ShapShiftError(f"'{name}' would open files. Train it on the text itself.")
    if isinstance(fields.get("n_jobs"), int) and fields["n_jobs"] > _MOST_JOBS:
        raise ShapShiftError(f"'{name}' would start too many workers. Save it with n_jobs=1.")
    is_booster = is_a(part, "xgboost", "Booster") or is_a(part, "lightgbm", "Booster")
    if is_booster or any(sign in fields for sign in _FITTED_SIGNS):
        reader_for(part).check()


def _rehearse(model: Any, name: str) -> None:
    estimator = Estimator(model)
    if not estimator.width:
        return
    if estimator.width > MAX_COLUMNS:
        raise damaged(name, f"it reads more than {MAX_COLUMNS:,} columns")
    names = estimator.names or [f"x{index}" for index in range(estimator.width)]
    inputs = find_inputs(names, len(names), [])
    random = np.random.default_rng(0)
    # Made-up rows may be refused for good reasons; only a crash counts against the model.
    with suppress(ShapShiftError, Unreadable):
        estimator.follow(inputs)
    with suppress(ShapShiftError):
        rows = pd.DataFrame({x.header: _made_up(x, random) for x in inputs})
        estimator.study(rows)
        estimator.predict(rows)


def _made_up(source: Input, random: np.random.Generator) -> Any:
    if source.vocabulary and source.vocabulary.known:
        return random.choice(np.array(source.vocabulary.known, object), _ROWS)
    return (random.normal(size=_ROWS) * 10.0 ** random.integers(0, 6, _ROWS)).round()


def main() -> None:
    data = sys.stdin.buffer.read()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        most = _SPARE_MEMORY + _MEMORY_PER_BYTE * len(data)
        with suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    answer = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # Libraries print their warnings to the standard output.
    try:
        check_file(data, ast.literal_eval(sys.argv[1]))
    except ShapShiftError as error:
        answer.write(str(error).encode(errors="replace"))
        sys.exit(REFUSED)


if __name__ == "__main__":
    main()
