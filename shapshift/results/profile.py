"""How one column's values are spread in each side, within a subgroup."""

from dataclasses import dataclass

import numpy as np

from shapshift.subgroups.base import Conditions
from shapshift.tables.columns import Label
from shapshift.tables.conditions import Condition


@dataclass(frozen=True, eq=False)
class Profile:
    """Has either `edges` or `labels`. Shares are of a side's weight within the subgroup."""

    given: Conditions  # the subgroup
    condition: Condition  # on the column
    rows: tuple[int, int]  # how many were counted
    is_sample: bool
    shares: np.ndarray  # (2, bins)
    meets: np.ndarray  # (bins,) whether a bin's rows meet the condition
    missing: np.ndarray  # (2,) the share with no value
    edges: np.ndarray | None = None  # (bins + 1,); the end bins also hold what lies beyond them
    labels: tuple[Label, ...] = ()  # any bins after these pool the rarer labels
