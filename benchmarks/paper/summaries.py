"""From the census records to tables. A shift of zero has no percentages, and is left out."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from benchmarks.paper.census import MODELS

Table = list[dict[str, Any]]

_NONE = "–"


def summaries(records: pd.DataFrame) -> dict[str, Table]:
    moved = records[records["shift"].abs() > 1e-12]
    main, naive, sizes, baselines = (
        moved[moved.study == study] for study in ("main", "naive", "sizes", "baselines")
    )
    return {
        "completeness": _by_route(main, _completeness),
        "beyond-noise": _by_route(main[main.p_value < 0.05], _seen_and_unseen),
        "by-table": _by_table(main),
        "faithfulness": _by_route(main, _faithfulness),
        "tree-choice": _tree_choice(main, naive),
        "model-size": _model_size(sizes),
        "baselines": _baselines(baselines),
        "baseline-tests": _baseline_tests(baselines),
    }


def _by_route(records: pd.DataFrame, describe: Callable[[pd.DataFrame], dict[str, Any]]) -> Table:
    return [
        {"model": model, "method": f"`{method}`", **describe(_of(records, method, model))}
        for model, (_, published) in MODELS.items()
        for method in (published, "auto")
    ]


def _of(records: pd.DataFrame, method: str, model: str | None = None) -> pd.DataFrame:
    chosen = records[records.method == method]
    return chosen if model is None else chosen[chosen.model == model]


def _completeness(records: pd.DataFrame) -> dict[str, Any]:
    return {
        "shifts": len(records),
        "CPU ms": _median(1000 * records.seconds, ",.0f"),
        "unexplained": _percent(records.unexplained),
        "mean unexplained": _shown(records.unexplained.mean() / 100, ".1%"),
        "gross": _percent(records.gross),
        "mean factors": _shown(records.factors.mean(), ".1f"),
        "entropy": _median(records.entropy, ".2f"),
        "complexity": _median(records.complexity, ".0f"),
    }


def _seen_and_unseen(records: pd.DataFrame) -> dict[str, Any]:
    return {
        "shifts": len(records),
        "unexplained": _percent(records.unexplained),
        "on unseen rows": _percent(records.unseen),
        "gross": _percent(records.gross),
        "gross on unseen rows": _percent(records.unseen_gross),
        "mean factors": _shown(records.factors.mean(), ".1f"),
    }


def _faithfulness(records: pd.DataFrame) -> dict[str, Any]:
    correlations = _defined(records.correlation)
    return {
        "values of R": len(correlations),
        "R": _median(correlations, ".4f"),
        "R under 0.98": _shown((correlations < 0.98).mean(), ".1%"),
        "AUAC": _median(records.auac, ".2f"),
        "AUIAC": _median(records.auiac, ".2f"),
        "p of AUAC > AUIAC": _p_of_less(records.auiac, records.auac),
    }


def _by_table(main: pd.DataFrame) -> Table:
    rows = []
    for table, records in main.groupby("table", sort=False):
        row = {"table": table, "size of shift": _median(records["shift"].abs(), ".4f")}
        for model, (_, published) in list(MODELS.items())[1:]:
            pair = (_of(records, method, model).unexplained for method in (published, "auto"))
            row[model] = " / ".join(map(_percent, pair))
        rows.append(row)
    return rows


def _tree_choice(main: pd.DataFrame, naive: pd.DataFrame) -> Table:
    forest = _of(main, "ensemble", "forest")
    surrogate = _of(main, "surrogate", "network")
    return [
        {
            "model": model,
            "the paper's choice": _percent(chosen),
            "the alternative": f"{name}: {_percent(other)}",
            "p of the choice being lower": _p_of_less(chosen, other),
            "`auto`": _percent(_of(main, "auto", model).unexplained),
        }
        for model, chosen, name, other in (
            ("forest", forest.unexplained, "median tree", forest.median_tree),
            ("network", surrogate.unexplained, "naive growth", naive.unexplained),
        )
    ]


def _model_size(sizes: pd.DataFrame) -> Table:
    return [
        {
            "trees": int(trees),
            "leaves": int(leaves),
            "shifts": len(records),
            "CPU ms": _median(1000 * records.seconds, ",.0f"),
            "unexplained": _percent(records.unexplained),
            "gross": _percent(records.gross),
            "entropy": _median(records.entropy, ".2f"),
            "highest possible": f"{math.log(leaves - 1):.2f}",
        }
        for (leaves, trees), records in sizes.groupby(["leaves", "trees"])
    ]


def _baselines(baselines: pd.DataFrame) -> Table:
    reference = _of(baselines, "surrogate").seconds.median()
    return [
        {
            "method": method if method.startswith("OT") else f"`{method}`",
            "shifts": len(records),
            "time": _shown(records.seconds.median() / reference, ".1f") + "×",
            "unexplained": _percent(records.unexplained),
            "entropy": _median(records.entropy, ".2f"),
            "R": _median(records.correlation, ".4f"),
            "AUAC": _median(records.auac, ".2f"),
            "AUIAC": _median(records.auiac, ".2f"),
            "complexity": _median(records.complexity, ".0f"),
        }
        for method, records in baselines.groupby("method", sort=False)
    ]


def _baseline_tests(baselines: pd.DataFrame) -> Table:
    return [
        {
            "p of being lower": f"{metric}, against {baseline}",
            "paper": published,
            **{
                f"`{method}`": _p_of_less(
                    _of(baselines, method)[metric], _of(baselines, baseline)[metric]
                )
                for method in ("surrogate", "auto")
            },
        }
        for metric, baseline, published in (
            ("unexplained", "OT-S", "1e-19"),
            ("entropy", "OT-C", "0.04"),
            ("entropy", "OT-S", "1e-07"),
        )
    ]


def _defined(values: pd.Series) -> pd.Series:
    """With both directions, where there are two, pooled."""
    return values.explode().astype(float).dropna()


def _median(values: pd.Series, form: str) -> str:
    return _shown(_defined(values).median(), form)


def _percent(percentages: pd.Series) -> str:
    return _median(percentages / 100, ".1%")


def _shown(number: float, form: str) -> str:
    return _NONE if np.isnan(number) else format(number, form)


def _p_of_less(lower: pd.Series, higher: pd.Series) -> str:
    """The one-sided Mann-Whitney U test."""
    lower, higher = _defined(lower), _defined(higher)
    if lower.empty or higher.empty:
        return _NONE
    return _shown(mannwhitneyu(lower, higher, alternative="less").pvalue, ".1g")
