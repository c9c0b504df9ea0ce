"""A column that only restates the output is no cause of it."""

import numpy as np
import pytest

from shapshift import explain
from shapshift.tables.roles import determines
from tests.behaviour.customers import chance, with_outcomes

SIDES = [side.drop(columns="left").assign(score=chance(side)) for side in with_outcomes(4000)]


def restating(e):
    return {aside.column for aside in e.setting.set_aside if aside.reason == "restates"}


def test_a_decision_and_a_complement_are_set_aside_unless_kept():
    p, q = (side.assign(decision=side.score > 0.45, other=1 - side.score) for side in SIDES)
    e = explain("score", p, q)
    assert restating(e) == {"decision", "other"} and set(e.factors.feature[:2]) == {"age", "plan"}
    assert restating(explain("score", p, q, keep=["other"])) == {"decision"}
    assert not restating(explain(lambda rows: rows.score, p, q))


def test_a_status_that_gives_the_outcome_away_leaves_room_for_behaviour():
    rng = np.random.default_rng(0)
    p, q = (
        side.drop(columns="score").assign(
            gone=1 * (side.score + rng.normal(lift, 0.05, 4000) > 0.45)
        )
        for side, lift in zip(SIDES, (0, 0.05), strict=True)
    )
    p, q = (
        s.assign(status=np.where(s.gone, np.where(s.app, "left", "lapsed"), "here")) for s in (p, q)
    )
    e = explain("gone", p, q)
    assert restating(e) == {"status"} and e.parts.low["behaviour"] > 0


@pytest.mark.parametrize(
    "score", [lambda side: 1e4 / side.age.clip(5), lambda side: side.score + 5 * side.rare]
)
def test_a_true_input_stays_though_it_and_the_score_determine_each_other(score):
    p, q = (
        side.assign(rare=side.index % every == 0)
        for side, every in zip(SIDES, (50, 10), strict=True)
    )
    e = explain("score", *(side.assign(score=score(side)) for side in (p, q)))
    assert not restating(e) and e.factors.feature[0] in ("age", "rare")


def test_a_strong_input_stays_though_the_score_nearly_gives_it_away():
    rng = np.random.default_rng(1)

    def with_deposit(side):
        deposit = side.age + rng.normal(0, 5, len(side)) > 55
        return side.assign(deposit=deposit, score=side.score + deposit * (side.index % 60 > 0))

    sides = [*map(with_deposit, SIDES)]
    assert not determines(sides, "score", "deposit") and not restating(explain("score", *sides))
