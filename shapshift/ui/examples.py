"""The examples as finished work, made once and shared: work is never altered in place."""

import threading

from shapshift.api.options import Options, Progress, no_progress
from shapshift.results.names import Names
from shapshift.tables.examples import Example
from shapshift.ui.data import Data, Source
from shapshift.ui.fitted import Recipe, train
from shapshift.ui.work import Work

_lock = threading.Lock()
finished: dict[str, Work] = {}


def example_work(example: Example, progress: Progress = no_progress) -> Work:
    if example.key not in finished:
        with _lock:
            if example.key not in finished:
                finished[example.key] = _finish(example, progress)
    return finished[example.key]


def _finish(example: Example, progress: Progress) -> Work:
    data = Data.of(Source((), (example.load(),), example=example), example.rule)
    used = {*example.features, example.target, *data.split_on}
    without = tuple(name for name in data.shared_columns if name not in used)
    recipe = Recipe(example.target, example.model, example.model_leaves, without=without)
    options = Options(output=example.output)
    names = Names(
        example.p_name, example.q_name, example.output_name, example.unit, example.column_names
    )
    fitted = train(data, recipe, options, progress)
    return Work(data, fitted, options, names=names).analysed(progress)
