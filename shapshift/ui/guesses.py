"""First guesses at the column to predict, and at the column that holds predictions."""

import re
from collections.abc import Collection

from shapshift.models.training import MAX_CLASSES
from shapshift.tables.columns import as_categories
from shapshift.ui.data import Data

_GLANCE_ROWS = 1000
_TARGET = re.compile(r"(^|[\W_])(target|label|class|outcome|response|y)($|[\W_])", re.I)
_EVENT = re.compile("cancel|churn|default|fraud|approv|convert|surviv|diagnos|malignant", re.I)
_PREDICTION = re.compile("pred|prob|model|forecast", re.I)


def outcome_columns(data: Data) -> dict[str, int]:
    """Those that a model could predict or have predicted, each with about its number of values."""
    counts, preview = {}, data.source.previews[0]
    glance = preview.iloc[:: len(preview) // _GLANCE_ROWS + 1]
    for name in data.shared_columns:
        kind = data.source.kinds[name]
        if name in data.split_on or kind == "date":
            continue
        count = glance[name].nunique() if kind == "number" else len(as_categories(preview[name])[1])
        if kind == "number" or count <= MAX_CLASSES:
            counts[name] = count
    return counts


def likely_target(counts: dict[str, int], set_aside: Collection[str]) -> str:
    """By its name, or else the last column, where tables for learning keep it."""

    def rank(name: str) -> tuple[bool, ...]:
        is_event = counts[name] <= 2 and bool(_EVENT.search(name))
        is_plain = name not in set_aside and not _PREDICTION.search(name)
        return is_plain, bool(_TARGET.search(name)), is_event

    return max(reversed(counts), key=rank)


def likely_score(counts: dict[str, int]) -> str:
    def rank(name: str) -> tuple[bool, ...]:
        return bool(_PREDICTION.search(name)), "score" in name.lower()

    return max(reversed(counts), key=rank)
