import io
import json

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure
from streamlit.testing.v1 import AppTest

import shapshift
from shapshift import Names
from shapshift.engine.options import no_progress
from shapshift.home import APP_HOME
from shapshift.report.delimited import timeline_csv
from shapshift.tables.rules import Rule, compare
from shapshift.ui import timeline as parts
from shapshift.ui.data import Data, Source
from shapshift.ui.fitted import Fitted
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace
from tests.report.cases import customers


def dated():
    """The change comes in April. June is empty, and August has one row."""
    months = pd.to_datetime([f"2024-{month:02}-15" for month in (1, 2, 3, 4, 5, 7)]).repeat(400)
    table = pd.concat(customers(), ignore_index=True).assign(date=months)
    table.loc[2399, "date"] = pd.Timestamp("2024-08-01")
    return table


def opened(table, rule):
    data = Data.of(Source(("all.csv",), (table,)), Rule(rule))
    space = Workspace(Work(data, Fitted("score")).analysed(no_progress))
    page = AppTest.from_file(APP_HOME / "pages" / "timeline.py", default_timeout=300)
    page.session_state["workspace"] = lambda: space
    assert not page.run().exception
    return page, space


@pytest.fixture
def computed(monkeypatch):
    found = []

    def recording(*arguments, **options):
        found.append(shapshift.timeline(*arguments, **options))
        return found[-1]

    monkeypatch.setattr(parts, "timeline", recording)
    return found


def test_the_reference_starts_as_ps_periods_and_nothing_is_computed_twice(computed):
    page, space = opened(dated(), compare("date", "<", np.datetime64("2024-04")))
    page.segmented_control[0].set_value("M").run()
    count, history = len(computed), computed[-1]
    assert history.is_reference.tolist() == [True] * 3 + [False] * 5
    assert history.reference_name == "Jan 2024–Mar 2024"
    assert page.selectbox[2].options == ["Apr 2024", "May 2024", "Jul 2024", "Aug 2024"]
    for position in (3, 7):
        page.selectbox[2].set_value(position).run()
        assert history.labels[position] in page.get("plotly_chart")[1].proto.spec
    space.set_names(Names(output="risk"))
    assert "Risk, with" in page.run().get("plotly_chart")[0].proto.spec
    page.segmented_control[0].set_value("Q").run()
    page.segmented_control[0].set_value("M").run()
    assert (len(computed), len(page.exception)) == (count + 1, 0)
    page.selectbox[1].set_value(True).run()
    assert computed[-1].tree == space.explanation.tree


def test_groups_that_share_periods_start_from_the_first(computed):
    opened(dated(), compare("age", "<", 40))
    assert np.flatnonzero(computed[0].is_reference).tolist() == [0]


def test_a_factor_that_is_seldom_clear_is_not_called_lasting():
    months = pd.to_datetime([f"2024-{month:02}-15" for month in (1, 3, 4, 2, 5, 5)]).repeat(400)
    history = shapshift.timeline("score", dated().assign(date=months))
    assert "clear in 2 of the 4 periods from Feb 2024 to May 2024" in history.summary()


def test_the_csv_leaves_out_a_period_of_one_row():
    table = pd.read_csv(io.BytesIO(timeline_csv(shapshift.timeline("score", dated()))))
    assert table["period"].unique().tolist() == [f"2024-0{month}" for month in (2, 3, 4, 5, 7)]


def test_without_dates_the_page_leads_on():
    page, _ = opened(dated().drop(columns="date"), compare("age", "<", 40))
    assert "needs a column of dates" in page.info[0].value
    assert page.button[0].label == "Go to the data"


@pytest.mark.parametrize(("freq", "leaves"), [("M", 8), ("D", 8), ("Q", 1)])
def test_the_chart_stacks_to_each_shift_and_every_period_takes_a_click(freq, leaves):
    names = Names(unit="%", columns={"income": "<b>pay</b>"})
    history = shapshift.timeline("score", dated(), freq=freq, names=names, max_leaves=leaves)
    spec = json.loads(history.plot().to_json())
    assert "<b>pay" not in json.dumps(spec["data"]) + json.dumps(spec["layout"]["annotations"])
    bars = Figure(spec).select_traces({"type": "bar", "yaxis": "y2"})  # This also validates it.
    *stack, targets = bars
    shifts = [100 * figures.shift for figures in history.figures if figures]
    assert np.sum([bar.y for bar in stack], axis=0) == pytest.approx(shifts)
    assert [mark[0] for mark in targets.customdata] == list(range(len(history.index)))
    strips = [t["x"] for t in spec["data"] if t.get("yaxis") == "y3" and "customdata" not in t]
    for onset, painted in zip(history.onsets.itertuples(), strips[::2], strict=True):
        assert (history.index[painted[0]], len(painted)) == (onset.first, onset.periods)
