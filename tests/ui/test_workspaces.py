import asyncio
import weakref

import numpy as np
import pandas as pd
import pytest
from starlette.responses import HTMLResponse

from shapshift.engine.options import Options, Route, no_progress
from shapshift.errors import ShapShiftError
from shapshift.tables.examples import EXAMPLES
from shapshift.tables.rules import suggest_rule
from shapshift.ui import changes
from shapshift.ui.cookie import COOKIE, VisitorCookie, new_token
from shapshift.ui.data import Data, Source
from shapshift.ui.examples import example_work
from shapshift.ui.footprint import footprint
from shapshift.ui.launcher import opening_work
from shapshift.ui.rule_chart import rule_chart
from shapshift.ui.visitors import Visitors
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace
from tests.ui.bookings import bookings

MEGABYTE = 1_000_000


def work_of(megabytes):
    tables = tuple(pd.DataFrame({"x": np.zeros(megabytes * MEGABYTE // 16)}) for _ in "pq")
    return Work(Data.of(Source(("p", "q"), tables), None))


def test_shared_tables_count_once():
    work = work_of(2)
    assert footprint([work, work]) == pytest.approx(2 * MEGABYTE, rel=0.01)


def test_idle_work_expires_and_frees_its_memory():
    visitors = Visitors(10 * MEGABYTE, idle_seconds=100)
    idle, busy = (visitors.workspace(token, Work) for token in "ab")
    idle.adopt(work_of(1))
    table = weakref.ref(idle.data.p)
    idle.last_seen -= 101
    visitors.sweep()
    assert table() is None
    assert visitors.workspace("a", Work) is not idle
    assert visitors.workspace("b", Work) is busy


def test_a_full_server_refuses_new_work_and_drops_only_that_of_those_away():
    visitors = Visitors(10 * MEGABYTE, idle_seconds=10_000)
    first, second, third = (visitors.workspace(token, Work) for token in "abc")
    first.adopt(work_of(4))
    second.adopt(work_of(4))
    with pytest.raises(ShapShiftError, match="Other visitors"):
        third.adopt(work_of(4))
    first.last_seen -= 2000
    second.last_seen -= 3000
    with pytest.raises(ShapShiftError, match="SHAPSHIFT_MEMORY_GB"):
        third.adopt(work_of(11))
    assert second.data is not None
    third.adopt(work_of(4))
    assert [space.data is None for space in (first, second, third)] == [False, True, False]


def test_work_that_was_interrupted_or_refused_changes_nothing():
    space = Workspace(example_work(EXAMPLES["cancer"]))
    before = space.work

    def interrupt_at_the_end(fraction, text):
        if fraction == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        space.set_route(Route("surrogate"), interrupt_at_the_end)
    with pytest.raises(ShapShiftError):
        space.set_options(Options(weights="absent"))
    assert space.work is before


def test_visitors_to_one_example_share_no_change():
    mine, theirs = (Workspace(example_work(EXAMPLES["cancer"])) for _ in range(2))
    mine.memo("key", lambda: "mine")
    mine.set_options(Options())
    assert theirs.memo("key", lambda: "theirs") == "theirs"
    assert (mine.options.output, theirs.options.output) == ("auto", "label")


def test_the_cancer_example_shows_the_published_forest():
    found = example_work(EXAMPLES["cancer"]).routed(Route("ensemble"), no_progress).explanation
    assert found.factors.feature[0] == "normal_nucleoli"
    assert found.trees.percent_unexplained.max() == pytest.approx(31.2, abs=0.05)


def test_the_memo_outlives_a_route_but_not_the_options():
    space = Workspace(example_work(EXAMPLES["cancer"]))
    space.memo("key", lambda: 1)
    space.set_route(Route("surrogate"))
    assert space.memo("key", lambda: 2) == 1
    space.set_options(Options())
    assert space.memo("key", lambda: 3) == 3


def cookie_given(**headers):
    sent = []

    async def send(message):
        sent.append(message)

    pairs = [(name.replace("_", "-").encode(), text.encode()) for name, text in headers.items()]
    scope = {"type": "http", "scheme": "http", "headers": pairs}
    asyncio.run(VisitorCookie(HTMLResponse(""))(scope, None, send))
    return dict(sent[0]["headers"]).get(b"set-cookie", b"").decode()


def test_the_cookie_comes_once_and_only_with_the_page():
    assert "HttpOnly" in cookie_given(accept="text/html")
    assert "Secure" in cookie_given(accept="text/html", x_forwarded_proto="https")
    assert cookie_given(accept="text/html", cookie=f"{COOKIE}=short")
    assert not cookie_given(accept="text/html", cookie=f"{COOKIE}={new_token()}")
    assert not cookie_given(accept="text/css")


def test_a_folder_is_previewed_by_a_sample_and_explained_by_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr("shapshift.engine.distributed._SAMPLE_ROWS", 1000)
    table = bookings().drop(columns="status")
    for part in range(3):
        table[part::3].to_parquet(tmp_path / f"{part}.parquet")
    work = opening_work([tmp_path], None, "is_canceled")
    assert work.data.is_sample
    assert len(work.data.p) < 600
    assert footprint(work) < MEGABYTE
    means = table.groupby("arrival_year").is_canceled.mean()
    assert work.explanation.shift == pytest.approx(means[2017] - means[2016], abs=1e-12)


def test_the_command_line_refuses_before_serving(tmp_path):
    bookings(200).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ShapShiftError, match="absent"):
        opening_work([tmp_path / "a.csv"], None, "absent")


def test_a_model_from_the_command_line_waits_for_an_upload(tmp_path):
    import joblib
    from sklearn.tree import DecisionTreeRegressor

    table = bookings(500)
    model = DecisionTreeRegressor(max_depth=2).fit(table[["lead_time"]], table.is_canceled)
    joblib.dump(model, tmp_path / "model.joblib")
    waiting = opening_work([], tmp_path / "model.joblib", None)
    work = changes.new_files(waiting, Source(("a",), (table,)), no_progress)
    expected = model.predict(table.loc[table.arrival_year == 2016, ["lead_time"]]).mean()
    assert work.explanation.mean_p == pytest.approx(expected)


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).lognormal(0, 3, 500),
        np.r_[np.zeros(400), np.arange(98), np.inf, -np.inf],
        np.arange(500) * 1e-12,
        np.arange(500) + 1e15,
        pd.date_range("2020-01-01", periods=500, freq="h", tz="Europe/Paris"),
        np.tile(list("aaaabbbbcdefghijklmnopqrs"), 20),
        np.arange(500) % 2 == 0,
    ],
)
def test_the_histogram_counts_every_row_once(values):
    table = pd.DataFrame({"x": values})
    work = changes.new_files(Work(), Source(("a",), (table,)), no_progress)
    chart = rule_chart(table, suggest_rule(table).rule, "x", work.names)
    assert sum(sum(trace.y) for trace in chart.data) == pytest.approx(1)
    assert sum(chart.data[0].y) == pytest.approx(len(work.data.p) / len(table))
    assert len(chart.data[0].y) < 60
