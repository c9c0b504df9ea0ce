"""The paper's experiments on small tables: its Figure 6 and Appendix E.1."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.paper import shifts
from benchmarks.paper.metrics import explained
from benchmarks.paper.summaries import Table
from shapshift.tables.examples import CANCER
from shapshift.tables.rules import split_table

_SEEDS = 10
_EARLY_TREES = 20


def diabetes(folder: Path) -> dict[str, Table]:
    """The network's shift depends heavily on its seed, so nine more follow the paper's."""
    table = pd.read_csv(folder / "pima_diabetes.csv")
    in_p, target = table.pop("DiabetesPedigreeFunction") < 0.3725, table.pop("Outcome")
    p, q = table[in_p], table[~in_p]
    models = [shifts.fitted(shifts.network(seed), table, target) for seed in range(_SEEDS)]
    rows = []
    for leaves in (2, 4, 6, 8, 10, 12):
        row: dict[str, object] = {"most leaves": leaves}
        for method in ("naive", "surrogate", "auto"):
            found = [explained(model, p, q, method, max_leaves=leaves) for model in models]
            percents = [e.percent_unexplained for e in found]
            row[f"`{method}`"] = f"{percents[0]:.1f}% ({np.median(percents):.1f}%)"
        rows.append(row)
    moves = [model.predict(q).mean() - model.predict(p).mean() for model in models]
    spread = {"paper": "+0.083", "seed 0": f"{moves[0]:+.3f}"}
    spread[f"seeds 0 to {_SEEDS - 1}"] = f"{min(moves):+.3f} to {max(moves):+.3f}"
    return {"diabetes-shift": [{"": "shift", **spread}], "diabetes": rows}


def breast_cancer() -> dict[str, Table]:
    """The paper does not say what it did with the 16 empty cells, so XGBoost is run both ways."""
    filled = CANCER.load()
    gapped = filled.assign(bare_nuclei=filled.bare_nuclei.replace(0, np.nan))
    rows = []
    for name, model, table in (
        ("forest", shifts.forest(), filled),
        ("XGBoost", shifts.boosted(), filled),
        ("XGBoost, cells left empty", shifts.boosted(), gapped),
    ):
        model.fit(table[list(CANCER.features)], table[CANCER.target])
        p, q, _ = split_table(table, CANCER.rule)
        e = explained(model, p, q, "ensemble")
        assert e.trees is not None
        percents = e.trees.percent_unexplained
        rows.append(
            {
                "model": name,
                "shift": f"{e.shift:.3f}".replace("-", "−"),
                "best tree": f"{e.percent_unexplained:.1f}% (tree {e.member})",
                "mean of all": f"{percents.mean():.1f}%",
                f"of the first {_EARLY_TREES}": f"{percents[:_EARLY_TREES].mean():.1f}%",
                "of the rest": f"{percents[_EARLY_TREES:].mean():.1f}%",
                "`auto`": f"{explained(model, p, q, 'auto').percent_unexplained:.1f}%",
            }
        )
    return {"breast-cancer": rows}
