"""Predictions against outcomes, and periods that cover different days."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from shapshift import ShapShiftError, explain
from shapshift.cli import main
from tests.behaviour.customers import adds_up, chance, in_segment, with_outcomes

P, Q = (side.assign(score=chance(side)) for side in with_outcomes())


def test_a_stale_model_did_not_follow_and_a_sound_one_did():
    e = explain("score", P, Q, actual="left")
    facts = (
        f"is {P.left.mean():.1%} in P and {Q.left.mean():.1%} in Q, where {P.score.mean():.1%} and"
    )
    assert facts in e.summary() and "The model did not follow reality" in e.summary()
    assert "left" not in set(e.factors.feature) and "Predicted against actual" in e.to_html()
    p, q = (side.assign(score=chance(side)) for side in with_outcomes(later=chance))
    assert "The model followed reality." in explain("score", p, q, actual="left").summary()


def test_bias_names_the_segment_that_went_stale():
    e = explain("score", P, Q, actual="left", metric="bias")
    assert (e.members(e.factors.node[0], Q)[1] == in_segment(Q)).all() and e.factors.value[0] < 0
    book = openpyxl.load_workbook(io.BytesIO(e.to_excel()))
    assert [row[1].value for row in book["Parts"]][1:] == pytest.approx(e.parts.value.tolist())
    assert book["Segments"]["B3"].value == in_segment(P).sum()


@pytest.mark.parametrize("labels", [(0, 1), ("stayed", "went"), ("no", "yes", "maybe")], ids=str)
@pytest.mark.parametrize("metric", ["bias", "error", "squared_error", "log_loss"])
def test_each_metric_is_scikit_learns(metric, labels):
    def labelled(side):
        places = np.where(side.visits > 3, len(labels) - 1, side.left)
        return side.assign(left=np.array(labels)[places])[:3000]

    p, q, inputs = labelled(P), labelled(Q), ["age", "visits"]
    model = LogisticRegression(max_iter=500).fit(p[inputs], p.left)
    classes = model.classes_[-1] if labels[2:] and metric in ("bias", "squared_error") else None

    def by_hand(side):
        chances, happened = model.predict_proba(side[inputs]), side.left == model.classes_[-1]
        return {
            "bias": (chances[:, -1] - happened).mean(),
            "error": 1 - metrics.accuracy_score(side.left, model.predict(side[inputs])),
            "squared_error": metrics.mean_squared_error(happened, chances[:, -1]),
            "log_loss": metrics.log_loss(side.left, chances),
        }[metric]

    e = explain(model, p, q, actual="left", metric=metric, classes=classes)
    assert [e.level_p, e.level_q] == pytest.approx([by_hand(p), by_hand(q)], abs=1e-9) and adds_up(
        e
    )


def test_harder_rows_are_told_from_a_worse_model():
    rng = np.random.default_rng(99)

    def amounts(side, noise):
        return side.assign(paid=side.score + rng.normal(0, noise, len(side)))

    def told(p_noise, q_noise):
        sides = amounts(P, p_noise), amounts(Q, q_noise)
        return explain("score", *sides, actual="paid", metric="error", exclude=["left"]).summary()

    harder = told(*(1 + (side.plan == "basic") for side in (P, Q)))
    assert "not clearly better or worse" in harder and "The rows got harder" in harder
    assert "the model got worse" in told(1, 1.2)


def test_scores_are_the_chance_of_the_label_that_scores_higher_and_late_outcomes_are_counted():
    p, q = (side.assign(left=side.left.map({0: "kept", 1: "cancelled"})) for side in (P, Q))
    q = q.assign(left=q.left.mask(q.index >= 19_000))
    e = explain("score", p, q, actual="left")
    assert (
        f"being 'cancelled' is {P.left.mean():.1%} in P and {Q.left[:19_000].mean():.1%}"
        in e.summary()
    )
    assert "none yet: 1,000 rows of Q" in e.summary() and e.mean_q == pytest.approx(Q.score.mean())
    assert (
        "no outcome or no score: 1,000 rows of Q"
        in explain("score", p, q, actual="left", metric="bias").summary()
    )


def test_an_outcome_that_the_model_does_not_know_is_refused():
    model = LogisticRegression().fit(P[["age"]], P.left)
    with pytest.raises(ShapShiftError, match="holds 2, and the model predicts 0 or 1"):
        explain(model, P, Q.assign(left=Q.left * 2), actual="left")


def dated(first, last, rows=4000):
    days = pd.date_range(first, last)
    dates = days[np.arange(rows) * len(days) // rows]
    return P[["age"]][:rows].assign(day=dates, sales=dates.month + 10.0 * dates.day_of_week)


@pytest.mark.parametrize(
    ("p", "q", "shared", "rule"),
    [
        (
            ("2023-01-01", "2023-12-31"),
            ("2024-01-01", "2024-08-31"),
            "January to August",
            "day.dt.month <= 8",
        ),
        (
            ("2022-01-01", "2022-12-31"),
            ("2023-11-01", "2024-02-29"),
            "November to February",
            "not 2 < day.dt.month < 11",
        ),
        (
            ("2024-03-04", "2024-03-10"),
            ("2024-03-11", "2024-03-14"),
            "Monday to Thursday",
            "day.dt.day_of_week <= 3",
        ),
    ],
)
def test_periods_that_cover_different_days_say_so_first_and_can_be_matched(p, q, shared, rule):
    p, q = dated(*p), dated(*q)
    e, matched = explain("sales", p, q), explain("sales", p, q, match_dates=True)
    assert [matched.mean_p, matched.mean_q] == pytest.approx(
        [s.query(rule).sales.mean() for s in (p, q)]
    )
    assert e.summary().startswith("P and Q cover different parts of the")
    assert f"{shared}, the mean sales differs by" in e.summary()
    assert (
        f"Only {shared} is compared" in matched.summary()
        and "cover different" not in matched.summary()
    )


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (("2024-05-01", "2024-05-31"), ("2024-06-01", "2024-06-30")),
        (("2022-07-01", "2023-06-30"), ("2023-07-01", "2024-06-25")),
        (("2024-01-01", "2024-12-31"), ("2024-01-01", "2024-06-30")),
    ],
)
def test_other_groups_get_no_such_warning(p, q):
    assert "cover different" not in explain("sales", dated(*p), dated(*q)).summary()


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--actual left --metric log_loss", {"actual": "left", "metric": "log_loss"}),
        ("--total", {"total": True}),
        ("--per visits", {"per": "visits"}),
        ("--new-score left", {"new_model": "left"}),
        ("--new-score left --same-rows", {"new_model": "left"}),
    ],
)
def test_the_command_asks_the_same_questions(flags, options, tmp_path, capsys):
    p, q, files = P[:3000], Q[:3000], [str(tmp_path / name) for name in ("p.parquet", "q.parquet")]
    p.to_parquet(files[0]), q.to_parquet(files[1])
    assert main(["explain", *files, "--score", "score", *flags.split()]) == 0
    wanted = explain("score", q if "--same-rows" in flags else p, q, **options)
    assert capsys.readouterr().out.strip() == wanted.summary()
