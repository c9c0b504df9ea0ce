"""A table larger than its workers' memory, on a local Dask cluster that loses a worker."""

import argparse
import os
import pickle
import signal
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster
from xgboost import XGBClassifier

import shapshift
from benchmarks.common import print_table, synthetic_table
from benchmarks.engine import fitted
from shapshift.api.analysis import Analysis
from shapshift.engine.measuring import measure_sides
from shapshift.subgroups.base import Choice

COLUMNS = 20
PARTITION_ROWS = 250_000


def write(folder: Path, rows: int, is_q: bool) -> None:
    """The second partition is empty, and each knows a category of its own."""
    folder.mkdir()
    for number in range(rows // PARTITION_ROWS + 1):
        part = synthetic_table(PARTITION_ROWS * (number != 1), COLUMNS, 2 * number + is_q)
        if is_q:
            part["x1"] = part.x1.mask((part.x0 > 0) & (part.index % 2 == 0), part.x1.abs())
        part["shop"] = np.where(part.x2 > 0, "main", f"shop {number}")
        part.astype({"shop": "category"}).to_parquet(folder / f"{number:04}.parquet", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    rows, model = parser.parse_args().rows, fitted(XGBClassifier(n_estimators=100), COLUMNS)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit="1GB", dashboard_address=None
    )
    with tempfile.TemporaryDirectory() as folder, cluster, Client(cluster) as client:
        for name in "pq":
            write(Path(folder, name), rows // 2, name == "q")
        p, q = (dd.read_parquet(Path(folder, name)) for name in "pq")
        victims = [*client.run(os.getpid).values()][:1]

        def kill_midway(done: float, text: str) -> None:
            if done > 0.88 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        results = []

        def run(name: str, **options) -> shapshift.Explanation:
            start = time.perf_counter()
            found = shapshift.explain(model, p, q, keep="shop", **options)
            seconds = time.perf_counter() - start
            results.append({"run": name, "seconds": seconds, "µs a row": seconds / rows * 1e6})
            return found

        found, best = run("auto"), run("ensemble", method="ensemble")
        run("a given tree", tree=found.tree)
        after = run("auto, with a worker killed", progress=kill_midway)
        assert not victims
        results[3]["differs by"] = np.abs(after.figures.value - found.figures.value).max()
        local = shapshift.explain(
            model, p.compute(scheduler="threads"), q.compute(scheduler="threads"), "ensemble"
        )
        results[1]["differs by"] = np.abs(local.figures.value - best.figures.value).max()
        part = p.partitions[0].compute()
    print_table(results)
    analysis = Analysis(model, part, part)
    passes, sums = analysis.rows.passes(found.tree), []
    summed = passes.summed
    passes.summed = lambda work: sums.append(summed(work)) or sums[-1]
    measure_sides(Choice.fixed(found.tree, "given"), passes)
    returned = {
        "bytes a partition, the factors": [
            {key: value for key, value in own.items() if key[-1] != 0} for own in sums
        ],
        "bytes a partition, all the model's trees": analysis.rows.member_sums()[0],
    }
    print_table([{name: len(pickle.dumps(value)) for name, value in returned.items()}])
    print(found.summary())


if __name__ == "__main__":
    main()
