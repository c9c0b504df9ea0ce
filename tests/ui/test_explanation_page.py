import html
import re

import pytest

from shapshift.api.explanation import Explanation
from shapshift.engine.options import Route
from shapshift.results.names import Names
from shapshift.ui.question import _in_own_names
from tests.charts.findings import MARKUP, P, Q, score
from tests.ui.result_pages import charts, page, press, rerun, space_of, words


def story(app):
    (body,) = (each.proto.body for each in app.get("html"))
    assert set(re.findall(r"<(\w+)", body)) <= {"div", "p", "b"}
    return html.unescape(re.sub("<[^>]*>", "", body.replace("</p>", " "))).strip()


def test_the_page_says_the_summary_and_shows_every_factor():
    space = space_of("function")
    space.set_names(Names(MARKUP, "after", columns={"income": MARKUP}))
    app, finding = page("explanation", space), space.explanation
    assert story(app) == finding.summary()
    assert app.metric[2].value.replace("\\", "") == finding.scale.change(finding.shown_shift)
    assert [alt.split()[0] for alt in charts(app)] == ["Waterfall", "A"]
    assert app.dataframe[0].value["condition"].tolist() == [MARKUP, "flag is 1"]
    assert finding.verdict.headline in app.success[0].value


def test_the_small_factors_open():
    app = page("explanation", space_of("function", route=Route("surrogate")))
    assert "smaller factors" in app.get("plotly_chart")[0].proto.spec
    app.toggle[0].set_value(True)
    assert "smaller factors" not in rerun(app).get("plotly_chart")[0].proto.spec


def test_no_shift_is_a_result():
    app = page("explanation", space_of("function", P, P))
    assert "did not move" in story(app)
    assert len(charts(app)) == 2 and not app.dataframe and not app.error


@pytest.mark.parametrize("node", [0, 1, 2])
def test_a_click_opens_the_subgroup_without_reading_all_rows(node):
    space = space_of("function", route=Route("surrogate", 2))
    assert space.analysis.preview
    space.analysis.rows = None
    app = page("explanation", space, clicked_subgroup=node)
    sizes = app.table[0].value.iloc[0, 1:].str.replace(r"\D", "", regex=True).astype(int)
    assert sizes.tolist() == space.explanation.figures.rows[:, node].tolist()
    assert sum(alt.startswith("The distribution of income") for alt in charts(app)) == 1
    assert not rerun(app).table


def test_a_saved_explanation_opens_subgroups_without_rows():
    space = space_of("function")
    space.open_saved(Explanation.of(space.explanation))
    app = page("explanation", space, clicked_subgroup=0)
    assert any("each band" in alt for alt in charts(app))
    app = page("explanation", space, clicked_subgroup=1)
    assert app.table and "holds no rows" in words(app)
    assert not app.selectbox and not app.radio


def test_the_users_question_is_answered_and_can_be_cleared():
    space = space_of("tree", route=Route("tree"))
    app = page("explanation", space)
    app.selectbox[0].select("rooms")
    app.multiselect[0].select("income")
    press(app, "Redraw")
    assert space.explanation.tree.conditions[0].column == "rooms"
    assert "income" not in space.explanation.tree.kinds
    assert "split first on rooms, without income" in words(app)
    press(app, "Clear")
    assert space.explanation.factors["feature"][0] == "income"


def test_a_typed_condition_may_use_a_readable_name():
    names = Names(columns={"rooms": "number of rooms"})
    assert _in_own_names("Number of rooms <= 3", names) == "rooms <= 3"
    assert _in_own_names("number of rooms booked > 1", names) == "number of rooms booked > 1"


def test_a_contradictory_question_keeps_the_work():
    space = space_of("function")
    before, app = space.explanation, page("explanation", space)
    app.selectbox[0].select("rooms")
    app.multiselect[0].select("rooms")
    assert "both first and ruled out" in words(press(app, "Redraw"))
    assert space.explanation is before


def test_the_method_can_be_changed():
    space = space_of("forest")
    app = page("explanation", space)
    app.radio[0].set_value("pruned")
    app.number_input[0].set_value(3)
    press(app, "Apply")
    assert (space.explanation.method, space.explanation.tree.leaf_count) == ("pruned", 3)


def test_a_set_aside_column_is_named_and_can_be_put_back():
    p, q = P.assign(score=score(P)), Q.assign(score=score(Q), rooms=Q.rooms * 100)
    space = space_of("column", p, q)
    app = page("explanation", space)
    assert "rooms barely overlaps" in app.warning[0].value
    press(app, "Put back")
    assert "rooms" in space.analysis.usable.kinds
