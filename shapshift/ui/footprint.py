"""Roughly how much memory some work holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def footprint(root: Any) -> int:
    """Bytes in the arrays and tables under ShapShift's own records. Each counts once."""
    total, waiting, seen = 0, [root], set()
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | int | float | None) or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, pd.DataFrame):
            total += int(item.memory_usage().sum())
        elif isinstance(item, bytes):
            total += len(item)
        elif isinstance(item, np.ndarray) or hasattr(type(item), "nbytes"):
            total += item.nbytes
        elif isinstance(item, Mapping):
            waiting += list(item.values())
        elif isinstance(item, list | tuple):
            waiting += item
        elif type(item).__module__.startswith("shapshift."):
            waiting += list(getattr(item, "__dict__", {}).values())
    return total
