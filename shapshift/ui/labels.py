"""A column's values, for lists and axes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from shapshift.tables.columns import Label, as_categories


def commonest_labels(column: pd.Series, most: int) -> list[Label]:
    codes, labels = as_categories(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    return [labels[code] for code in np.argsort(-counts, kind="stable")[:most] if counts[code]]


def in_order(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))
