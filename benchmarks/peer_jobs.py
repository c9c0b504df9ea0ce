"""What each tool does in benchmarks/peers.py: `python peer_jobs.py TOOL P Q`.

Each prints the columns of its leading finding. The peers run in an environment of their own.
"""

import json
import sys

import pandas as pd


def shapshift(p, q):
    from shapshift import explain

    e = explain("score", p, q)
    top = e.records[0].node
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


def _for_pizza(p, q):
    """It takes only discrete columns, so those with many numbers are cut at P's quartiles."""
    columns = list(p.columns.drop("score"))
    for column in columns:
        if p[column].dtype.kind in "if" and p[column].nunique() > 10:
            edges = p[column].quantile([0.25, 0.5, 0.75]).unique()
            p[column], q[column] = edges.searchsorted(p[column]), edges.searchsorted(q[column])
    p, q = (side.astype(dict.fromkeys(columns, str)).assign(rows=1) for side in (p, q))
    return p, q, columns, "score", "rows"


def wise_pizza(p, q):
    from wise_pizza import explain_changes_in_average

    columns, found = list(p.columns), explain_changes_in_average(*_for_pizza(p, q), max_segments=5)
    largest = max(found.segments, key=lambda segment: abs(segment["impact"]))
    return [column for column in largest["segment"] if column in columns]


def shapshift_segment(p, q):
    from shapshift import explain

    e = explain("score", p, q)
    segments = [own for own in e.every_factor if own.kind == "behaviour"]
    return [condition.column for own in segments[:1] for condition in own.rows.conditions]


def wise_pizza_segment(p, q):
    """Its fit of the change in the segments' averages, apart from that in their sizes."""
    from wise_pizza import explain_changes_in_average

    found = explain_changes_in_average(*_for_pizza(p, q), max_segments=5, how="split_fits").s2
    return list(max(found.segments, key=lambda segment: abs(segment["impact"]))["segment"])


def dowhy_segment(p, q):
    """It credits a mechanism for each column, so at best it names the outcome's, "score"."""
    import networkx
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    numbers = p.select_dtypes("number").columns
    p, q = (side.fillna(dict.fromkeys(numbers, -1)).fillna("missing") for side in (p, q))
    model = gcm.ProbabilisticCausalModel(
        networkx.DiGraph([(column, "score") for column in p.columns.drop("score")])
    )
    gcm.auto.assign_causal_mechanisms(model, p)
    credit = gcm.distribution_change(
        model, p, q, "score", difference_estimation_func=lambda a, b: b.mean() - a.mean()
    )
    return [max(credit, key=lambda column: abs(credit[column]))]


if __name__ == "__main__":
    tool, *files = sys.argv[1:]
    print("\n" + json.dumps(globals()[tool](*map(pd.read_parquet, files))))
