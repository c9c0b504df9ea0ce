"""What a fitted model is made of, whatever its class."""

import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

_LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm", "catboost")
_ANSWERING = re.compile("predict|decision|transform")


def parts_of(model: Any) -> Iterator[Any]:
    """Every object that the model holds, however deeply."""
    waiting, seen = [model], {}
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        if isinstance(part, dict):
            waiting += part.values()
        elif isinstance(part, list | tuple | set):
            waiting += part
        elif isinstance(part, np.ndarray) and part.dtype == object:
            waiting += part.ravel().tolist()
        elif hasattr(part, "__dict__") and not isinstance(part, type | ModuleType):
            waiting += vars(part).values()
            yield part


def overridden(model: Any) -> set[str]:
    """The library's methods of predicting that a subclass, or the object itself, replaces."""
    kinds = type(model).__mro__
    library = [kind for kind in kinds if kind.__module__.partition(".")[0] in _LIBRARIES]
    own = [model, *(kind for kind in kinds if kind not in library)]
    names = (name for holder in own for name in getattr(holder, "__dict__", ()))
    return {
        name
        for name in filter(_ANSWERING.search, names)
        if any(name in vars(kind) for kind in library)
    }
