"""What each tool does in benchmarks/peers.py: `python peer_jobs.py TOOL P Q`.

Each prints the columns of its leading finding. The peers run in an environment of their own.
"""

import json
import sys

import pandas as pd


def shapshift(p, q):
    from shapshift import explain

    e = explain("score", p, q)
    top = int(e.factors.node[0])
    return [condition.column for condition in e.tree.paths[e.tree.left[top]]]


def evidently(p, q):
    from evidently import Report
    from evidently.presets import DataDriftPreset

    metrics = Report([DataDriftPreset()]).run(q, p).dict()["metrics"]
    drift = {m["config"]["column"]: m["value"] for m in metrics if "column" in m["config"]}
    del drift["score"]
    return [max(drift, key=drift.get)]


def nannyml(p, q):
    from nannyml import UnivariateDriftCalculator

    columns = list(p.columns.drop("score"))
    result = UnivariateDriftCalculator(columns).fit(p).calculate(q).filter(period="analysis")
    values = result.to_df().xs("value", axis=1, level=2).mean()
    return [values.idxmax()[0]]


def wise_pizza(p, q):
    from wise_pizza import explain_changes_in_average

    # It takes only discrete columns, so those with many numbers are cut at P's quartiles.
    columns = list(p.columns.drop("score"))
    for column in columns:
        if p[column].dtype.kind in "if" and p[column].nunique() > 10:
            edges = p[column].quantile([0.25, 0.5, 0.75]).unique()
            p[column], q[column] = edges.searchsorted(p[column]), edges.searchsorted(q[column])
    p, q = (side.astype(dict.fromkeys(columns, str)).assign(rows=1) for side in (p, q))
    found = explain_changes_in_average(p, q, columns, "score", "rows", max_segments=5)
    largest = max(found.segments, key=lambda segment: abs(segment["impact"]))
    return [column for column in largest["segment"] if column in columns]


if __name__ == "__main__":
    tool, *files = sys.argv[1:]
    print("\n" + json.dumps(globals()[tool](*map(pd.read_parquet, files))))
