import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from plotly.graph_objects import Figure
from sklearn.ensemble import RandomForestRegressor
from streamlit.testing.v1 import AppTest

from shapshift.api.analysis import Analysis
from shapshift.api.feature_shift import FeatureStudy
from shapshift.engine.options import Options, Route
from shapshift.home import APP_HOME
from shapshift.results.names import Names
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace

MARKUP = "<b>*a*</b> ![x](y)"
rng = np.random.default_rng(0)
P, Q = (
    pd.DataFrame({"a": rng.normal(size=300), MARKUP: rng.normal(shift, size=300)})
    for shift in (0, 1)
)
TARGET = P.a + 2 * P[MARKUP]
FOREST = RandomForestRegressor(3, max_depth=3, random_state=0).fit(P, TARGET)


def page(model, p=P, q=Q, route=None, **options):
    names, options = Names("before", "after"), Options(**options)
    analysis = Analysis(model, p, q, options, names)
    explanation = analysis.explain(route or Route("surrogate"))
    space = Workspace(
        Work(options=options, names=names, analysis=analysis, explanation=explanation)
    )
    app = AppTest.from_file(str(APP_HOME / "pages" / "features.py"), default_timeout=60)
    app.session_state["workspace"] = lambda: space
    return rerun(app), space


def rerun(app):
    app.run()
    assert not app.exception
    return app


def charts(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


def said(app):
    return " ".join(each.value for each in (*app.markdown, *app.caption)).replace("\\", "")


def test_the_page_draws_valid_charts_and_keeps_text_as_text():
    app, space = page(FOREST)
    assert space.explanation.scale.level(space.explanation.mean_q)[:4] in said(app)
    assert "all 300 rows in before" in said(app)
    assert "differ from" not in said(app)
    assert not any(MARKUP in each.value for each in app.markdown)
    drawn = charts(app)
    app.session_state[space.key("features-tab-0-None")] = "Beeswarm of the top features"
    drawn.append(charts(rerun(app))[2])
    assert len({chart["layout"]["meta"]["alt"] for chart in drawn}) == 5
    for chart in drawn:
        Figure(chart)  # Validates every property.
        del chart["layout"]["meta"]
        assert "<b>*a*" not in json.dumps(chart)


def test_choices_compute_nothing_again(monkeypatch):
    app, _ = page(FOREST)
    monkeypatch.delattr(FeatureStudy, "shift")
    app.selectbox[1].set_value(0)
    app.segmented_control[0].set_value(0)
    app.segmented_control[1].set_value("Highest")
    *_, dependence, row = charts(rerun(app))
    assert "SHAP value of a " in dependence["layout"]["meta"]["alt"]
    assert row["data"][-1]["x"][-1] == pytest.approx(FOREST.predict(P).max())


def test_a_subgroup_narrows_the_page():
    app, space = page(FOREST)
    app.selectbox[0].set_value(1)
    members = space.explanation.members(1, Q)[0]
    assert f"all {members.sum()} rows in after" in said(rerun(app))
    assert charts(app)[0]["data"][-1]["x"][-1] == pytest.approx(FOREST.predict(Q[members]).mean())


def test_a_subgroup_of_one_side_only():
    tree = FOREST.estimators_[0]
    p, q = (table.to_numpy() for table in (P, Q[Q[MARKUP] > 1]))
    app, _ = page(tree, p, q, Route("tree"))
    app.selectbox[0].set_value(1)
    assert "no rows in after" in said(rerun(app))
    assert len(charts(app)) == 3


def test_a_booster_with_several_classes_names_its_scale():
    p, q = (table.set_axis(["a", "b"], axis=1) for table in (P, Q))
    model = xgboost.XGBClassifier(n_estimators=2, n_jobs=1).fit(p, np.digitize(TARGET, [-1, 1]))
    app, _ = page(model, p, q, classes=[1, 2])
    assert "measures the margin of class 1" in said(app)
    app.selectbox[1].set_value(2)
    assert "measures the margin of class 2" in said(rerun(app))


def test_a_column_of_scores_says_what_it_would_need():
    app, _ = page("a")
    assert "load or train a model" in app.info[0].value
    assert not charts(app)
