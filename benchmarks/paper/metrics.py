"""What the paper measures of one explanation."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import shapshift
from shapshift.results.faithfulness import faithfulness
from shapshift.tables.conditions import Membership

Result = TypeVar("Result")

_has_run: set[str] = set()


@dataclass(frozen=True)
class Metrics:
    """The pairs hold the direction from P to Q, then the other. NaN marks what is undefined."""

    shift: float
    factors: int
    unexplained: float  # PercentUnexplained
    entropy: float
    complexity: int
    correlation: tuple[float, ...]  # R-Faithfulness
    auac: tuple[float, ...]
    auiac: tuple[float, ...]


def timed(kind: str, work: Callable[[], Result]) -> tuple[Result, float]:
    """The result and its CPU seconds. The first run of a kind, which loads code, is not timed."""
    if kind not in _has_run:
        _has_run.add(kind)
        work()
    start = time.process_time()
    return work(), time.process_time() - start


def explained(
    model: Any, p: pd.DataFrame, q: pd.DataFrame, method: str, **options: Any
) -> shapshift.Explanation:
    """The paper explains the share of rows that a classifier labels 1 (its A.1)."""
    return shapshift.explain(model, p, q, method=method, output="label", **options)


def entropy(values: pd.Series) -> float:
    shares = values.abs()[values != 0] / values.abs().sum()
    return float(-(shares * np.log(shares)).sum())


def metrics_of(e: shapshift.Explanation) -> Metrics:
    directions = [faithfulness(e, backward) for backward in (False, True)]
    conditions = [condition for condition in e.tree.conditions if condition is not None]
    # A tree's contexts are its other splits; the search's are conditions of their own.
    contexts = [c for f in e.records for c in f.given.conditions if not e.tree.is_one_tree]
    named = sum(len(c.labels) if isinstance(c, Membership) else 1 for c in conditions + contexts)
    return Metrics(
        shift=e.shift,
        factors=len(conditions),
        unexplained=e.percent_unexplained,
        entropy=entropy(e.factors.value) if e.factors.value.any() else float("nan"),
        # A value and two shares a factor, its threshold or labels, and the unexplained part.
        complexity=3 * len(conditions) + named + 1,
        correlation=tuple(each.correlation for each in directions),
        auac=tuple(each.auac for each in directions),
        auiac=tuple(each.auiac for each in directions),
    )
