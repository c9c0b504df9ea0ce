"""Everything that is run on one census shift, as a record per explanation."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.paper import shifts, transport
from benchmarks.paper.metrics import explained, metrics_of, timed

Record = dict[str, Any]

# Each model with the route that the paper takes for it.
MODELS = {
    "decision tree": (shifts.tree, "tree"),
    "forest": (shifts.forest, "ensemble"),
    "XGBoost": (shifts.boosted, "ensemble"),
    "network": (shifts.network, "surrogate"),
}
FOREST_SIZES = (
    *((trees, 8) for trees in (25, 50, 100, 200, 400)),
    *((100, leaves) for leaves in (4, 12, 16)),
)
SIZES_EVERY = 5  # of each table's shifts


def evaluate(folder: Path, number: int) -> list[Record]:
    shift = shifts.draw_shift(folder, number)
    models = {name: shifts.fitted(make(), *shift.training) for name, (make, _) in MODELS.items()}
    records = [
        {"study": "main", "model": name}
        | _record(models[name], shift.p, shift.q, method)
        | _on_unseen_rows(models[name], shift, method)
        for name, (_, published) in MODELS.items()
        for method in (published, "auto")
    ]
    naive = _record(models["network"], shift.p, shift.q, "naive")
    records.append({"study": "naive", "model": "network", **naive})
    records += _baselines(models["network"], shift, np.random.default_rng(number))
    if number // len(shifts.CENSUS) % SIZES_EVERY == 0:
        records += _sizes(shift)
    return [{"number": number, "table": shift.table, **record} for record in records]


def _record(model: Any, p: pd.DataFrame, q: pd.DataFrame, method: str) -> Record:
    e, seconds = timed(f"{type(model)} {method}", partial(explained, model, p, q, method))
    return asdict(metrics_of(e)) | {
        "method": method,
        "seconds": seconds,
        "p_value": e.p_value,
        "gross": e.gross_percent_unexplained,
        "median_tree": np.nan if e.trees is None else e.trees.percent_unexplained.median(),
    }


def _on_unseen_rows(model: Any, shift: shifts.Shift, method: str) -> Record:
    """The paper measures a tree on the rows that chose it. Here each gets half of them."""
    tree = explained(model, shift.p[::2], shift.q[::2], method).tree
    e = explained(model, shift.p[1::2], shift.q[1::2], method, tree=tree)
    return {"unseen": e.percent_unexplained, "unseen_gross": e.gross_percent_unexplained}


def _sizes(shift: shifts.Shift) -> Iterator[Record]:
    for trees, leaves in FOREST_SIZES:
        model = shifts.fitted(shifts.forest(trees, leaves), *shift.training)
        record = _record(model, shift.p, shift.q, "ensemble")
        yield {"study": "sizes", "trees": trees, "leaves": leaves, **record}


def _baselines(model: Any, shift: shifts.Shift, rng: np.random.Generator) -> Iterator[Record]:
    """Transport needs equal and small sides, so ShapShift is given those same rows."""
    count = min(len(shift.p), len(shift.q), transport.MOST_PAIRS)
    p, q = (shifts.some_rows(side, count, rng) for side in (shift.p, shift.q))
    for method in ("surrogate", "auto"):
        yield {"study": "baselines", **_record(model, p, q, method)}

    def predict(rows: np.ndarray) -> np.ndarray:
        return model.predict(pd.DataFrame(rows, columns=p.columns, copy=False)).astype(float)

    pairing, shared = timed("pairing", partial(transport.pair_rows, p, q, shifts.QUANTITIES))
    for method, attribute in (("OT-C", transport.by_cluster), ("OT-S", transport.by_feature)):
        attribution, seconds = timed(method, partial(attribute, predict, pairing))
        record = asdict(transport.metrics_of(attribution))
        yield {"study": "baselines", "method": method, "seconds": shared + seconds, **record}
