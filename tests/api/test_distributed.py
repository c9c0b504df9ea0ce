import os

import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.ensemble import RandomForestRegressor

from shapshift import ShapShiftError, explain, timeline
from shapshift.engine import distributed
from tests.samples import customers, numeric, shifted

P, Q = (side.assign(w=side.age / 40, who=side.index % 900) for side in shifted(6000))
FOREST = RandomForestRegressor(9, max_leaf_nodes=8, max_features=2, random_state=0)
FOREST.fit(numeric(P), P.score)


def awkward(table):
    """Partitions that each know other categories, and an empty one."""
    ordered = table.sort_values("job") if "job" in table else table
    parts = [ordered[:2000], ordered[:0], ordered[2000:2001], ordered[2001:]]
    text = dict.fromkeys(table.select_dtypes([object, "string"]), "category")
    return dd.from_map(lambda at: parts[at].astype(text), range(4), enforce_metadata=False)


def assert_alike(found, expected):
    pd.testing.assert_frame_equal(found.factors, expected.factors, atol=1e-9, rtol=0)
    pd.testing.assert_frame_equal(found.leaves, expected.leaves, atol=1e-9, rtol=0)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(distributed, "_SAMPLE_ROWS", 3000)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"unit": "who"}])
@pytest.mark.parametrize("method", ["naive", "search"])
def test_a_given_tree_equals_memory(options, method):
    tree = explain("score", P, Q, method, exclude=["w", "who"], first_split="debt").tree
    found = explain("score", awkward(P), awkward(Q), tree=tree, **options)
    assert_alike(found, explain("score", P, Q, tree=tree, **options))


def test_the_ensemble_route_equals_memory():
    p, q = numeric(P), numeric(Q)
    found = explain(FOREST, dd.from_pandas(p, 40), awkward(q), "ensemble")
    expected = explain(FOREST, p, q, "ensemble")
    assert_alike(found, expected)
    pd.testing.assert_frame_equal(found.trees, expected.trees, atol=1e-7)


def test_the_search_samples_every_partition_and_measures_every_row():
    told = []
    e = explain("score", awkward(P), awkward(Q), progress=lambda done, text: told.append(text))
    assert (e.factors.given[0], e.factors.feature[0]) == ("job is self-employed", "income")
    assert e.figures.rows[:, 0].tolist() == [6000, 6000]
    assert told.count("Measuring every row") == 8


def test_a_timeline_equals_memory():
    table = pd.concat([P, Q], ignore_index=True)
    table["date"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(table.index // 50, "D")
    table.loc[5, "date"] = pd.NaT
    found = timeline("score", awkward(table))
    expected = timeline("score", table, tree=found.tree)
    assert found.tree.leaf_count > 1
    pd.testing.assert_frame_equal(
        found.periods.iloc[:, :9], expected.periods.iloc[:, :9], atol=1e-9
    )
    assert "no date: 1 row." in found.summary()


def test_an_empty_table_is_refused():
    with pytest.raises(ShapShiftError, match="Q has no rows"):
        explain("score", awkward(P), dd.from_pandas(Q[:0]))


def test_a_worker_that_dies_changes_nothing(tmp_path):
    armed, died = tmp_path / "armed", tmp_path / "died"
    parts = [customers(500, seed, 0.45) for seed in range(6)]
    tree = explain("score", P, Q).tree

    def read(at):
        if at == 3 and armed.exists() and not died.exists():
            died.touch()
            os._exit(1)
        return parts[at]

    def progress(done, text):
        if text == "Measuring the subgroups":
            armed.touch()

    q = dd.from_map(read, range(6), meta=parts[0][:0])
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    )
    with cluster, Client(cluster):
        found = explain("score", dd.from_pandas(P, 2), q, tree=tree, progress=progress)
    assert died.exists()
    assert_alike(found, explain("score", P, pd.concat(parts), tree=tree))
