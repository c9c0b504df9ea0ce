"""The whole of explain(method="ensemble"), from pandas tables, against the library's predict."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import shapshift
from benchmarks.common import best_time, peak_memory, print_table, synthetic_table
from shapshift.trees.jit import THREADS

TREES = 100
TRAINING_ROWS = 20_000


def families() -> dict[str, Callable[[], Any]]:
    from lightgbm import LGBMClassifier
    from sklearn import ensemble
    from xgboost import XGBClassifier

    def forest(kind: type = ensemble.RandomForestClassifier, leaves: int | None = None) -> Any:
        return lambda: kind(TREES, max_leaf_nodes=leaves, n_jobs=THREADS, random_state=0)

    return {
        "random forest, 8 leaves": forest(leaves=8),
        "random forest, 64 leaves": forest(leaves=64),
        "extra trees, 64 leaves": forest(ensemble.ExtraTreesClassifier, 64),
        "random forest, 1,000 leaves": forest(leaves=1000),
        "random forest, unlimited": forest(),
        "GradientBoosting, depth 3": lambda: ensemble.GradientBoostingClassifier(max_features=4),
        "HistGradientBoosting, 31 leaves": lambda: ensemble.HistGradientBoostingClassifier(
            early_stopping=False
        ),
        "XGBoost, depth 3": lambda: XGBClassifier(n_estimators=TREES, max_depth=3),
        "XGBoost, depth 6": lambda: XGBClassifier(n_estimators=TREES, max_depth=6),
        "LightGBM, 31 leaves": lambda: LGBMClassifier(n_estimators=TREES, verbose=-1),
    }


def fitted(model: Any, columns: int) -> Any:
    table, rng = synthetic_table(TRAINING_ROWS, columns, 1), np.random.default_rng(1)
    signal = table.to_numpy() @ rng.normal(size=columns) + 2 * table.x0 * table.x1
    return model.fit(table, signal + rng.normal(size=len(table)) > 0)


def sides(rows: int, columns: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    p, q = (synthetic_table(rows // 2, columns, seed) for seed in (2, 3))
    return p, q.assign(x0=q.x0 + 0.3, x2=q.x2 * 1.2)


def against_predict(name: str, model: Any, p: pd.DataFrame, q: pd.DataFrame) -> dict:
    def explain(method: str = "ensemble") -> None:
        shapshift.explain(model, p, q, method=method)

    shapshift.explain(model, p[:500], q[:500])
    theirs = best_time(lambda: (model.predict(p), model.predict(q)))
    ours = best_time(explain)
    return {
        "model": name,
        "predict, s": theirs,
        "explain, s": ours,
        "ratio": ours / theirs,
        "ratio with auto": best_time(lambda: explain("auto"), 2) / theirs,
        "extra memory / input": peak_memory(explain) / (2 * p.memory_usage().sum()),
    }


def against_kernel_shap(leaves: int = 3000) -> dict:
    from sklearn.tree import DecisionTreeClassifier

    from shapshift.api.analysis import Analysis
    from shapshift.api.comparisons import values_compared

    table = synthetic_table(100_000, 20, 1)
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
    tree.fit(table, np.random.default_rng(0).normal(size=len(table)) < table.x0 + table.x1)
    compared = values_compared(Analysis(tree, *sides(200_000, 20)))
    exact, kernel = compared["exact"].seconds, compared["kernel"].seconds
    return {
        "leaves": leaves,
        "exact, s": exact,
        "Kernel SHAP, s": kernel,
        "times faster": kernel / exact,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--only", default="", help="run the models whose names contain this")
    args = parser.parse_args()
    p, q = sides(args.rows, args.columns)
    chosen = {name: make for name, make in families().items() if args.only in name}
    print_table(
        [against_predict(n, fitted(make(), args.columns), p, q) for n, make in chosen.items()]
    )
    if not args.only:
        print_table([against_kernel_shap()])


if __name__ == "__main__":
    main()
