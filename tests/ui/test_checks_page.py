from shapshift.api.explanation import Explanation
from shapshift.engine.options import Route
from shapshift.results.faithfulness import faithfulness
from tests.charts.findings import P, Q, score
from tests.ui.result_pages import charts, page, rerun, space_of, words


def test_the_verdict_and_its_evidence():
    p, q = (side.assign(score=score(side), pay=side.income * 12) for side in (P, Q))
    app = page("checks", space_of("column", p, q))
    assert "You can rely on this explanation" in app.success[0].value
    assert "The main factor came out again" in words(app)
    assert "picks nearly the same rows as" in words(app)
    assert len(charts(app)) == 5
    assert charts(app)[-1].startswith("Shares that moved without mattering. idle")


def test_faithfulness_in_both_directions():
    space = space_of("function", route=Route("surrogate"))
    app = page("checks", space)
    for backward in (False, True):
        app.radio[0].set_value(backward)
        shown = [metric.value.replace("\\", "") for metric in rerun(app).metric]
        assert f"{faithfulness(space.explanation, backward).correlation:.3f}" in shown


def test_a_models_own_tree_has_no_choice_to_test():
    text = words(page("checks", space_of("tree")))
    assert "no choice to test" in text and "Nothing is unexplained" in text


def test_nothing_moved():
    app = page("checks", space_of("function", P, P))
    assert "Nothing to explain" in app.info[0].value and "within noise" in words(app)


def test_a_saved_explanation_without_checks_still_has_intervals():
    space = space_of("function")
    space.open_saved(Explanation.of(space.explanation))
    app = page("checks", space, clicked_subgroup=1)
    assert charts(app)[0].startswith("The factors' 95% intervals") and app.table
    assert "other rows" not in words(app)
