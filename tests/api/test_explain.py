import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import shapshift
from shapshift import ShapShiftError, explain
from shapshift.api.analysis import Analysis
from shapshift.api.comparisons import members_compared, size_curve, values_compared
from tests.samples import customers, numeric, score, shifted
from tests.twins import factors_by_hand

P, Q = shifted(3000)
XP, XQ = numeric(P), numeric(Q)
TREE = DecisionTreeRegressor(max_leaf_nodes=7, random_state=0).fit(XP, P.score)
LARGE = DecisionTreeRegressor(max_leaf_nodes=60, random_state=0).fit(XP, P.score)
FOREST = RandomForestRegressor(9, max_leaf_nodes=6, max_features=2, random_state=0).fit(XP, P.score)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "method"),
    [(TREE, "tree"), (TREE, "auto"), (LARGE, "pruned")]
    + [(FOREST, method) for method in ("ensemble", "surrogate", "naive")],
)
def test_every_route_equals_the_enumeration(model, method, weighted):
    rng = np.random.default_rng(0)
    weights = [
        rng.integers(4, size=len(x)) * 1.0 if weighted else np.ones(len(x)) for x in (XP, XQ)
    ]
    scores = [model.predict(x) for x in (XP, XQ)]

    e = explain(model, XP.assign(w=weights[0]), XQ.assign(w=weights[1]), method, weights="w")

    expected = factors_by_hand(e.tree, (XP, XQ), scores, weights)
    found = [*e.factors.sort_values("node").value, e.unexplained]
    np.testing.assert_allclose(found, expected, atol=1e-9)
    assert e.mean_q == pytest.approx(np.average(scores[1], weights=weights[1]), abs=1e-12)
    assert e.factors.value.sum() + e.unexplained == pytest.approx(e.shift, abs=1e-12)
    assert 2 <= e.tree.leaf_count <= 8


def test_members_give_the_shares():
    e = explain("score", P, Q, "surrogate")
    for factor in e.factors.itertuples():
        given, meeting = e.members(factor.node, Q)
        assert meeting.sum() / given.sum() == pytest.approx(factor.q)
    assert e.leaves.p.sum() == pytest.approx(1)


def test_the_ensemble_route_takes_the_member_with_least_unexplained():
    e = explain(FOREST, XP, XQ, "ensemble")
    each = [explain(FOREST, XP, XQ, "ensemble", member=at).percent_unexplained for at in range(9)]
    np.testing.assert_allclose(e.trees.percent_unexplained, each, atol=1e-7)
    assert e.member == np.argmin(each)
    assert explain(TREE, XP, XQ).trees is None


def test_kernel_keeps_the_nodes_and_nearly_the_values():
    exact, estimated = (explain(TREE, XP, XQ, method) for method in ("tree", "kernel"))
    assert estimated.tree == exact.tree
    np.testing.assert_allclose(estimated.figures.value, exact.figures.value, atol=1e-9)


def test_a_given_tree_is_measured_unchanged():
    first = explain("score", P, Q)
    later = explain("score", *shifted(500, 7), tree=first.tree)
    assert later.tree is first.tree
    assert later.factors.condition[0] == first.factors.condition[0]
    with pytest.raises(ShapShiftError, match="no column 'income'"):
        explain("score", P.drop(columns="income"), Q, tree=first.tree)


def test_no_shift_is_a_result():
    e = explain("score", P, P)
    assert (e.shift, e.p_value, len(e.factors)) == (0, 1, 0)
    assert np.isnan(e.percent_unexplained)
    assert "did not move" in e.summary()


def test_a_new_category_is_named_and_the_sum_holds():
    q = pd.concat([customers(3000, 5), customers(600, 6).assign(job="student", score=0.1)])
    e = explain("score", P, q)
    assert e.factors.condition[0] == "job is student"
    assert e.factors.value.sum() + e.unexplained == pytest.approx(e.shift)
    assert "is new: it holds 17%" in e.summary()


def test_values_missing_only_in_q_are_a_factor():
    q = customers(3000, 5)
    q = q.assign(income=q.income.mask(q.index % 4 == 0))
    e = explain(lambda t: t.income.fillna(0) / 1e5, P, q, exclude=["score"])
    assert e.factors.condition[0] == "income is missing"


def test_columns_that_tell_the_sides_apart_or_identify_rows_stay_out():
    p = P.assign(year=2016, customer_id=np.arange(3000))
    q = Q.assign(year=2017, customer_id=np.arange(3000, 6000))
    e = explain("score", p, q)
    assert not {"year", "customer_id"} & set(e.tree.kinds)
    assert "Kept out of the subgroups: year and customer_id" in e.summary()


def test_a_change_of_units_is_said_first():
    e = explain(FOREST, XP, XP.assign(income=100 * XP.income))
    assert e.summary().startswith("income barely overlaps")
    assert e.verdict.headline == "Check the data first"


def test_numbers_that_turned_to_text_are_said_first():
    e = explain("score", P, Q.assign(income=Q.income.astype(object).mask(Q.index < 10, "n/a")))
    assert "holds numbers in P and holds text such as 'n/a' in Q" in e.summary().split(".")[0]


def test_features_and_exclude_limit_the_models_own_trees_too():
    assert set(explain(FOREST, XP, XQ, "ensemble", features=["debt"]).tree.kinds) <= {"debt"}
    assert "income" not in explain(TREE, XP, XQ, exclude="income").tree.kinds


@pytest.mark.parametrize(("first", "root"), [("channel", "channel is"), ("age <= 33", "age ≤ 33")])
def test_a_pinned_first_split_is_the_root(first, root):
    e = explain("score", P, Q, first_split=first)
    assert e.condition(0).startswith(root)
    assert e.factors.feature[0] == "income"


def test_labels_and_cutoffs_are_rates():
    model = DecisionTreeClassifier(max_depth=3).fit(XP, np.where(P.score > 0.7, "yes", "no"))
    assert explain(model, XP, XQ, output="label").mean_q == np.mean(model.predict(XQ) == "yes")
    assert explain("score", P, Q, cutoff=0.6).mean_q == pytest.approx(np.mean(Q.score >= 0.6))


def test_rows_without_a_score_are_counted():
    e = explain("score", P, Q.assign(score=Q.score.mask(Q.index < 7)))
    assert e.mean_q == pytest.approx(Q.score[7:].mean())
    assert "no score: 7 rows of Q" in e.summary()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_tables_give_the_same_answer(convert):
    assert explain("score", convert(P), convert(Q)).summary() == explain("score", P, Q).summary()


def test_a_function_gets_the_kind_of_table_that_was_passed():
    e = explain(lambda rows: rows[:, 0] < 40_000, XP.to_numpy(), XQ.to_numpy())
    assert e.factors.feature[0] == "x0"
    numbered = [pd.DataFrame(x.to_numpy()) for x in (XP, XQ)]
    assert explain(lambda rows: rows[0] < 40_000, *numbered).shift == e.shift


def test_headers_match_whatever_their_case():
    shouting = Q.rename(columns=lambda name: f" {name.upper()}")
    e = explain("score", P, shouting)
    assert e.summary() == explain("score", P, Q).summary()
    for first in ("age", "age <= 30"):
        pinned = explain("score", shouting, P, first_split=first, exclude="debt")
        assert pinned.tree.condition(0).column == " AGE"
    top = e.factors.node[0]
    assert e.members(top, shouting)[1].tolist() == e.members(top, Q)[1].tolist()


def test_codes_read_as_numbers_on_one_side_are_the_same_labels():
    p = P.assign(job=P.job.map({"employed": 10, "retired": 20, "self-employed": 30}))
    q = Q.assign(job=Q.job.map({"employed": "10", "retired": "20", "self-employed": "30"}))
    e = explain("score", p, q)
    assert e.factors.given[0] == "job is 30"
    assert e.factors.value[0] == pytest.approx(explain("score", P, Q).factors.value[0])


def test_the_users_tables_are_left_alone_and_stay_out_of_a_pickle():
    p, q = P.copy(), Q.copy()
    e = explain(score, p, q, exclude="score")
    saved = pickle.dumps(e)
    assert p.equals(P) and q.equals(Q)
    assert len(saved) < 20_000
    assert pickle.loads(saved).verdict == e.verdict


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("score", P[:0], Q), {}, "P has no rows"),
        (("score", P, "q.csv"), {}, "Q is a str, not a table"),
        (("scor", P, Q), {}, "Did you mean 'score'"),
        (("score", P[["score"]], Q[["score"]]), {}, "No column can define subgroups"),
        (("score", P, Q.assign(score=np.nan)), {}, "No row of Q has a score"),
        ((TREE, XP.drop(columns="age"), XQ), {}, "no column 'age'"),
        (("score", P, Q), {"method": "best"}, "method 'best' is unknown"),
        (("score", P, Q), {"method": "tree"}, "needs a tree model"),
        ((FOREST, XP, XQ), {"method": "tree"}, "Use the method 'ensemble'"),
        ((FOREST, XP, XQ), {"member": 9}, "no tree 9"),
        (("score", P, Q), {"max_leaves": 0}, "max_leaves must be"),
        (("score", P, Q), {"features": ["rent"]}, "no column 'rent'"),
        (("score", P, Q), {"weights": "debt"}, "'debt' is missing in row"),
        (("score", P.assign(w=-1), Q), {"weights": "w"}, "is -1 in row 1 of P"),
        (("score", P.assign(w=1e200), Q), {"weights": "w"}, "too extreme"),
        (("score", P.assign(w=1e-200), Q), {"weights": "w"}, "too extreme"),
        (("score", P, Q), {"weights": P.age}, "name of a column"),
        (("score", P, Q), {"unit": "who"}, "no column 'who'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, options, message):
    with pytest.raises(ShapShiftError, match=message):
        explain(*arguments, **options)


@pytest.mark.parametrize("rows", [1, 2, 5])
@pytest.mark.parametrize("method", ["auto", "ensemble", "surrogate"])
def test_a_handful_of_rows_claims_nothing(rows, method):
    e = explain(FOREST, XP[:rows], XQ[:rows], method)
    assert e.factors.value.sum() + e.unexplained == pytest.approx(e.shift)
    assert not e.factors.clear.any()
    assert e.verdict.level != "good"


def test_the_trees_pages_comparisons_agree_with_explain():
    analysis = Analysis(FOREST, XP, XQ)
    curve = size_curve(analysis, 5).set_index(["method", "leaves"]).percent_unexplained
    grown = explain(FOREST, XP, XQ, "naive", max_leaves=4)
    assert curve["naive", 4] == pytest.approx(grown.percent_unexplained, abs=1e-3)
    assert curve["surrogate", 1] == pytest.approx(100)
    pd.testing.assert_frame_equal(
        members_compared(analysis), explain(FOREST, XP, XQ, "ensemble").trees
    )
    assert values_compared(analysis, 3)["pruned"].explanation.tree.leaf_count == 3


def test_importing_loads_no_heavy_library():
    code = "import shapshift, sys; print({'numba', 'pandas', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert all(getattr(shapshift, name) for name in shapshift.__all__)
