"""Roughly how much memory some work holds."""

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_measured: dict[int, int] = {}  # by a living table's id


def footprint(root: Any) -> int:
    """Bytes in the arrays and tables under ShapShift's own records. Each counts once."""
    total, waiting, seen = 0, [root], set()
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | int | float | None) or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, pd.DataFrame):
            total += _table_bytes(item)
        elif isinstance(item, bytes):
            total += len(item)
        elif isinstance(item, np.ndarray | pd.Series | pa.Array | pa.ChunkedArray):
            total += item.nbytes
        elif isinstance(item, Mapping):
            waiting += list(item.values())
        elif isinstance(item, list | tuple):
            waiting += item
        elif type(item).__module__.startswith("shapshift."):
            waiting += list(getattr(item, "__dict__", {}).values())
    return total


def _table_bytes(table: pd.DataFrame) -> int:
    """Remembered, since pandas takes a while over thousands of columns."""
    if id(table) not in _measured:
        _measured[id(table)] = int(table.memory_usage().sum())
        weakref.finalize(table, _measured.pop, id(table), None)
    return _measured[id(table)]
