import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure

from shapshift.charts.feature_rows import beeswarm, dependence_chart
from shapshift.charts.features import importance_chart, row_waterfall, shift_waterfall
from shapshift.results.features import FeatureShift, GroupValues, Measure
from shapshift.results.names import Names

ROWS = 100
rng = np.random.default_rng(0)
CELLS = pd.DataFrame(
    {
        "gaps": np.where(np.arange(ROWS) < 10, np.nan, rng.normal(size=ROWS)),
        "far": [1e9, np.inf, *rng.normal(size=ROWS - 2)],
        "labels": [f"<i>{index % 15}" for index in range(ROWS)],
        "dates": pd.date_range("2020", periods=ROWS),
        "counts": pd.array([None, *rng.integers(20, size=ROWS - 1)], "Int64"),
        "flag": rng.random(ROWS) < 0.5,
        "constant": 1.0,
        "empty": np.nan,
        "none": None,
    }
)


def group():
    values = rng.normal(size=(ROWS, CELLS.shape[1] + 1))
    values[:, -1] = 5
    means = values.mean(axis=0), abs(values).mean(axis=0), values.var(axis=0) / ROWS
    return GroupValues(1000, ROWS, *means, np.arange(ROWS), values, CELLS)


SHIFT = FeatureShift(tuple(CELLS), Measure("value", "mean price", True), group(), group(), True)


def validated(chart):
    assert "<i>" not in str({**chart.to_dict(), "layout": chart.layout.annotations})
    Figure(chart.to_dict())
    return chart


@pytest.mark.parametrize("feature", range(CELLS.shape[1]), ids=list(CELLS))
def test_dependence_draws_every_row_of_any_kind_of_column(feature):
    chart = validated(dependence_chart(SHIFT, Names(), feature))
    drawn = {
        dot[0]: y for trace in chart.data for dot, y in zip(trace.customdata, trace.y, strict=True)
    }
    assert len(drawn) == 2 * ROWS
    assert drawn[2 * 7 + 1] == SHIFT.q.values[7, feature]
    assert all(np.isfinite(trace.x).all() for trace in chart.data)


def test_missing_and_far_values_do_not_distort_the_axis():
    gaps, far = (dependence_chart(SHIFT, Names(), feature) for feature in (0, 1))
    assert [len(trace.x) for trace in gaps.data if trace.xaxis == "x2"] == [10, 10]
    assert max(far.data[0].x) < 10
    assert "extremes" in far.layout.xaxis.title.text


def test_the_swarm_puts_p_above_each_line():
    for trace in validated(beeswarm(SHIFT, Names())).data:
        is_below = np.array(trace.y) > np.round(trace.y)
        assert is_below.tolist() == [dot[0] % 2 == 1 for dot in trace.customdata]


def test_waterfalls_arrive_at_their_totals_with_features_folded():
    row = SHIFT.row(0, 3)
    for chart, total in (
        (shift_waterfall(SHIFT, Names()), SHIFT.means[1]),
        (row_waterfall(row, SHIFT, Names()), row.prediction),
    ):
        assert validated(chart).data[-1].x[0] == pytest.approx(total)


def test_importance_pairs_the_groups():
    _, p, q = validated(importance_chart(SHIFT, Names())).data
    top = SHIFT.by_importance[0]
    assert (p.x[0], q.x[0]) == (SHIFT.p.importance[top], SHIFT.q.importance[top])
