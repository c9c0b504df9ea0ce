import math

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure

from shapshift.api.analysis import Analysis
from shapshift.api.profiling import profile
from shapshift.charts.profile import profile_chart
from shapshift.engine.options import Options, Route
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.conditions import Membership, Threshold

KINDS = dict.fromkeys(("x", "count", "same"), "number") | {"day": "date", "city": "category"}
CONDITIONS = [
    Threshold("x", 0.3),
    Threshold("x", 0.3, above=True, missing=True),
    Threshold("x", 40),
    Threshold("x", math.inf),
    Threshold("count", 2.5),
    Threshold("count", 2, stand_in=0, missing=True),
    Threshold("same", 7),
    Threshold("day", pd.Timestamp("2020-03-01").value / 1000),
    Membership("x", (), missing=True),
    Membership("count", (1, 3)),
    Membership("city", ("c29",)),
    Membership("city", tuple(f"c{n}" for n in range(0, 30, 2)), outside=True),
]


def table(seed, rows=500):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(seed, 1, rows)),
            "count": rng.poisson(3, rows),
            "same": 7,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(200, size=rows), "D"),
            "city": [f"c{n}" for n in (30 * rng.random(rows) ** 2).astype(int)],
            "weight": rng.uniform(1, 5, rows),
            "score": rng.random(rows),
        }
    )


def measured(conditions, rows=500):
    analysis = Analysis("score", table(0, rows), table(1, rows), Options(weights="weight"))
    return analysis, analysis.explain(Route(tree=SubgroupTree.of(conditions, KINDS)))


@pytest.mark.parametrize("condition", CONDITIONS, ids=str)
def test_the_shaded_bars_add_up_to_the_factors_shares(condition):
    analysis, finding = measured([Threshold("count", 5), condition, None, None, None])
    found = profile(analysis, finding, finding.tree.paths[2])
    assert found.rows == tuple(finding.figures.rows[:, 1]) and not found.is_sample
    assert found.shares.sum(1) + found.missing == pytest.approx([1, 1])
    met = found.shares[:, found.meets].sum(1) + condition.missing * found.missing
    assert met == pytest.approx(finding.shares[:, 1])
    assert len(Figure(profile_chart(finding, found).to_dict()).data) == 2


def test_a_rare_label_that_the_condition_names_gets_its_own_bar():
    analysis, finding = measured([Membership("city", ("c29",)), None, None])
    assert profile(analysis, finding, finding.tree.paths[1]).labels[0] == "c29"


def test_a_leaf_shows_its_own_side_of_the_split_above():
    analysis, finding = measured([Threshold("count", 2), None, None])
    found = profile(analysis, finding, finding.tree.paths[2])
    assert found.shares[:, found.meets].sum(1) == pytest.approx(finding.figures.reach[:, 2])


def test_a_subgroup_with_no_rows_has_empty_bars():
    analysis, finding = measured([Threshold("count", -1), Threshold("x", 0), None, None, None])
    found = profile(analysis, finding, finding.tree.paths[2])
    assert found.rows == (0, 0) and not found.shares.any()


def test_many_rows_are_sampled_and_it_says_so():
    analysis, finding = measured([Threshold("count", 2), None, None], rows=60_000)
    found = profile(analysis, finding, finding.tree.paths[1])
    assert found.is_sample and max(found.rows) < 40_000
