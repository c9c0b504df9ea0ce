"""TreeSHAP against shap, XGBoost, LightGBM and woodelf, on the same models and cores.

woodelf-explainer is no dependency: install it, with xgboost-cpu, in an environment of its own and
pass that environment's python as --woodelf.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import shap
import xgboost
from sklearn.ensemble import RandomForestRegressor

from benchmarks.common import best_time, peak_memory, print_table, synthetic_table
from shapshift import tree_shap
from shapshift.api.features import TreeExplainer
from shapshift.trees.jit import THREADS

COLUMNS = 20
# A rival whose time is linear in the rows is timed on as many as take about this long, and scaled.
RIVAL_SECONDS = 3.0

WOODELF = """
import sys, time, numpy as np, pandas as pd, xgboost
from woodelf import WoodelfExplainer
booster = xgboost.Booster(model_file=sys.argv[1] + "/model.ubj")
table = pd.DataFrame(np.load(sys.argv[1] + "/rows.npy"), columns=booster.feature_names)
explainer = WoodelfExplainer(booster, feature_perturbation="tree_path_dependent")
explainer.shap_values(table[:2], tree_limit=1, verbose=False)  # Reads the model.
times = []
while len(times) < 3 and sum(times) < 10:
    start = time.perf_counter()
    values = explainer.shap_values(table, verbose=False)
    times.append(time.perf_counter() - start)
np.save(sys.argv[1] + "/values.npy", values[:20])
print(min(times))
"""


def trained(depth: int, trees: int, rows: int) -> dict[str, Any]:
    table = synthetic_table(rows, COLUMNS, seed=0)
    rng, x = np.random.default_rng(1), table.to_numpy()
    slopes = rng.normal(size=(2, COLUMNS))
    target = x @ slopes[0] + np.sin(x @ slopes[1] / 2) + x[:, 0] * x[:, 1] + rng.normal(size=rows)
    leaves = {"max_depth": depth, "num_leaves": 2**depth, "min_data_in_leaf": 5, "verbose": -1}
    forest = RandomForestRegressor(trees, max_depth=depth, max_features=0.3, random_state=0)
    return {
        "XGBoost": xgboost.train(
            {"max_depth": depth, "eta": 0.1, "nthread": THREADS},
            xgboost.DMatrix(table, target),
            trees,
        ),
        "LightGBM": lightgbm.train(leaves, lightgbm.Dataset(table, target), trees),
        "Random forest": forest.set_params(n_jobs=THREADS).fit(table, target),
    }


def own_explainer(model: Any) -> Callable[[pd.DataFrame], np.ndarray]:
    """The library's own TreeSHAP; for scikit-learn, shap's, which defers to the other two."""
    if isinstance(model, xgboost.Booster):
        return lambda table: model.predict(xgboost.DMatrix(table), pred_contribs=True)
    if isinstance(model, lightgbm.Booster):
        return lambda table: model.predict(table, pred_contrib=True, num_threads=THREADS)
    explainer = shap.TreeExplainer(model)
    return explainer.shap_values


def scaled_time(explain: Callable[[pd.DataFrame], Any], table: pd.DataFrame) -> float:
    probe = table[:50]
    fitting = int(RIVAL_SECONDS * len(probe) / best_time(lambda: explain(probe), 1))
    part = table[: max(fitting, len(probe))]
    repeats = 3 if len(part) < fitting / 3 else 1
    return best_time(lambda: explain(part), repeats) * len(table) / len(part)


def woodelf_time(python: str, booster: Any, table: pd.DataFrame, ours: np.ndarray) -> float:
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(Path(folder, "model.ubj"))
        np.save(Path(folder, "rows.npy"), table.to_numpy(np.float32))
        answer = subprocess.run([python, "-c", WOODELF, folder], stdout=subprocess.PIPE, check=True)
        np.testing.assert_allclose(np.load(Path(folder, "values.npy")), ours[:20, :-1], atol=1e-3)
    return float(answer.stdout.split()[-1])


def compare(name: str, model: Any, table: pd.DataFrame, woodelf: str | None) -> dict[str, Any]:
    ours, theirs = TreeExplainer(model, table), own_explainer(model)
    values = ours(table)
    np.testing.assert_allclose(theirs(table[:20])[:, :COLUMNS], values[:20, :-1], atol=1e-4)
    repeats = int(np.clip(2e9 / (ours.row_cost * len(table)), 1, 20))
    seconds = best_time(lambda: ours(table), repeats)
    with_reading = best_time(lambda: tree_shap(model, table), min(repeats, 3))
    reference = shap.TreeExplainer(model)
    by_shap = scaled_time(reference.shap_values, table)
    whole = by_shap + best_time(lambda: shap.TreeExplainer(model), 2)
    ratios = {"× shap": by_shap / seconds, "× shap, both reading": whole / with_reading}
    if name != "Random forest":
        ratios["× its library"] = scaled_time(theirs, table) / seconds
    if woodelf and name == "XGBoost" and len(table) > 1:
        ratios["× woodelf"] = woodelf_time(woodelf, model, table, values) / seconds
    return {
        "Rows": f"{len(table):,}",
        "ms": seconds * 1000,
        "ms, reading the model too": with_reading * 1000,
        "MB beyond the output": (peak_memory(lambda: ours(table)) - values.nbytes) / 1e6,
        **ratios,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depths", type=int, nargs="+", default=[3, 6, 10])
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 1000, 100_000])
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--training-rows", type=int, default=20_000)
    parser.add_argument("--woodelf", metavar="PYTHON", help="a python that has woodelf-explainer")
    options = parser.parse_args()
    print(f"{options.trees} trees, {COLUMNS} columns, {THREADS} threads. Ratios are the rival's")
    print("time over ours, both with the model already read. shap's and the libraries' times")
    print(f"beyond {RIVAL_SECONDS:g} s are scaled up from fewer rows.\n")
    results = []
    for depth in options.depths:
        for name, model in trained(depth, options.trees, options.training_rows).items():
            for rows in options.rows:
                table = synthetic_table(rows, COLUMNS, seed=2)
                figures = compare(name, model, table, options.woodelf)
                results.append({"Model": name, "Depth": depth, **figures})
    print_table(results)


if __name__ == "__main__":
    main()
