"""Runs the Explanation, Trees and Checks pages on a workspace."""

import json

from streamlit.testing.v1 import AppTest

from shapshift.engine.options import Route, no_progress
from shapshift.home import APP_HOME
from shapshift.ui.data import Data, Source
from shapshift.ui.fitted import Fitted
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace
from tests.charts.findings import NAMES, P, Q, model


def space_of(kind, p=P, q=Q, route=None):
    data = Data.of(Source(("p.csv", "q.csv"), (p, q)), None)
    fitted = Fitted("score" if kind == "column" else model(kind))
    return Workspace(Work(data, fitted, route=route or Route(), names=NAMES).analysed(no_progress))


def page(name, space, **state):
    """`state` stands in for a click on a chart, which AppTest cannot make."""
    app = AppTest.from_file(str(APP_HOME / "pages" / f"{name}.py"), default_timeout=120)
    app.session_state["workspace"] = lambda: space
    for key, value in state.items():
        app.session_state[space.key(key.replace("_", " "))] = value
    return rerun(app)


def rerun(app):
    app.run()
    assert not app.exception
    return app


def press(app, label):
    next(button for button in app.button if button.label == label).click()
    return rerun(app)


def words(app):
    """The page's Markdown, with the escapes taken out."""
    parts = [*app.markdown, *app.caption, *app.success, *app.info, *app.warning, *app.error]
    return " ".join(part.value for part in parts).replace("\\", "")


def charts(app):
    """Each chart's text alternative."""
    specs = (json.loads(chart.proto.spec) for chart in app.get("plotly_chart"))
    return [spec["layout"]["meta"]["alt"] for spec in specs]
