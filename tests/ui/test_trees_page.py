import pytest

from shapshift.engine.options import Route
from tests.charts.findings import P
from tests.ui.result_pages import charts, page, rerun, space_of, words


@pytest.mark.parametrize(
    ("kind", "routes", "drawn"),
    [("function", 3, 2), ("tree", 8, 3), ("forest", 8, 4), ("large", 5, 2)],
)
def test_each_kind_of_model_gets_what_applies_to_it(kind, routes, drawn):
    app = page("trees", space_of(kind))
    assert sum(button.label in ("Use this", "In use") for button in app.button) == routes
    assert len(charts(app)) == drawn


def test_any_route_can_be_made_the_one_in_use():
    space = space_of("forest")
    app = page("trees", space)
    for key, method in (("use naive", "naive"), ("use values kernel", "kernel")):
        app.button(key).click()
        assert rerun(app).button(key).label == "In use"
        assert space.explanation.method == method


def test_a_clicked_tree_is_used():
    space = space_of("forest")
    app = page("trees", space, clicked_route=Route("ensemble", member=2))
    assert space.explanation.member == 2
    assert "Your own choice" in words(app) and "number 2" in app.toast[0].value


def test_no_shift_leaves_nothing_to_compare():
    app = page("trees", space_of("forest", P, P))
    assert "no shift" in words(app) and not charts(app)
