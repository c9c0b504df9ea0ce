"""Random small tables of every kind of column: the search keeps its promises."""

import numpy as np
import pandas as pd
import pytest

import shapshift


def awkward(rng, rows, moved):
    x = rng.normal(moved, 1, rows)
    flag = rng.random(rows) < np.where(x > 0, 0.3 + moved / 3, 0.3)
    return pd.DataFrame(
        {
            "x": np.where(rng.random(rows) < 0.1 * moved, np.nan, x),
            "twice": 2 * x,
            "far": np.where(
                rng.random(rows) < 0.05 + moved / 10, np.inf, rng.lognormal(0, 9, rows)
            ),
            "flag": flag,
            "code": rng.poisson(2 + moved, rows),
            "shop": [f"s{n}" for n in (300 * rng.random(rows) ** (3 - moved)).astype(int)],
            "plan": np.where(
                rng.random(rows) < moved / 4, "new", rng.choice(["a", "b", None], rows)
            ),
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.gamma(2 + moved, 90, rows), "D"),
            "gap": np.where(rng.random(rows) < 0.3 + moved / 3, np.nan, 1.0),
            "w": rng.choice([0, 0.5, 1, 30], rows, p=[0.1, 0.4, 0.49, 0.01])
            + (np.arange(rows) == 0),
            "who": rng.integers(rows // 3 + 1, size=rows),
        }
    )


SCORES = [
    lambda t: t.twice.clip(-2, 2) + t.flag + t.gap.isna() + (t.plan == "new"),
    lambda t: (t.code > 2) & t.flag,
    lambda t: 1e9 + t.shop.str.len() + np.isinf(t.far) + t.day.dt.year,
    lambda t: 0.1 + 0 * t.code,
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(24))
def test_the_promises_hold(seed, tmp_path):
    rng = np.random.default_rng(seed)
    sizes, score = rng.choice([1, 30, 400, 4000], 2, p=[0.05, 0.15, 0.3, 0.5]), rng.choice(SCORES)
    p, q = (awkward(rng, rows, moved) for rows, moved in zip(sizes, (0, rng.random()), strict=True))
    p, q = (side.assign(score=score(side) * 1.0) for side in (p, q))
    asked = {"weights": "w", "unit": "who", "max_leaves": int(rng.integers(1, 6))}
    asked |= (
        {"first_split": str(rng.choice(["code", "code <= 2", "plan", "gap"]))}
        if min(sizes) > 30
        else {}
    )
    options = {name: value for name, value in asked.items() if rng.random() < 0.3}
    options["features"] = rng.choice(p.columns[:9], rng.integers(1, 10), replace=False).tolist()

    e = shapshift.explain("score", p, q, **options)

    slack = 1e-12 * max(abs(e.mean_p), 1)
    assert e.factors.value.sum() + e.unexplained == pytest.approx(e.shift, abs=slack)
    assert e.factors.value.abs().is_monotonic_decreasing
    assert len(e.records) < max(options.get("max_leaves", 99), 2)
    weights = q.w if "weights" in options else np.ones(len(q))
    for factor in e.factors.itertuples():
        given, meeting = e.members(factor.node, q)
        assert weights[meeting].sum() == pytest.approx(factor.q * weights[given].sum())
    shuffled = shapshift.explain("score", p[::-1], q.sample(frac=1, random_state=0), **options)
    assert shuffled.tree == e.tree
    e.to_json(tmp_path / "saved.json")
    saved = shapshift.load_explanation(tmp_path / "saved.json")
    assert saved.summary() == e.summary() and saved.verdict == e.verdict
    assert "nan" not in saved.to_html().partition("<script")[0].split()
    again = shapshift.explain("score", p, q, tree=saved.tree, **options)
    np.testing.assert_allclose(again.factors.value, e.factors.value, atol=slack)
    assert np.isfinite(shapshift.explain("score", p[:3], q[:1], tree=saved.tree).unexplained)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(24))
def test_they_hold_for_the_other_questions_too(seed, tmp_path):
    rng = np.random.default_rng([seed, 1])
    sizes, score = rng.choice([2, 30, 400, 3000], 2, p=[0.1, 0.15, 0.3, 0.45]), rng.choice(SCORES)
    p, q = (awkward(rng, rows, moved) for rows, moved in zip(sizes, (0, rng.random()), strict=True))
    features = rng.choice(p.columns[:9], rng.integers(1, 10), replace=False).tolist()
    p, q = (
        side.assign(
            score=score(side) * 1.0,
            other=score(side) + rng.random() * (side.w > side.w.median()),
            size=np.arange(len(side)) % 3,
        )
        for side in (p, q)
    )
    questions = [
        {"new_model": "other"},
        {"actual": "other"},
        {"actual": "other", "metric": "error"},
    ]
    options = {"features": features} | questions[seed % 3]
    options |= [{}, {"total": True}, {"per": "size"}, {"unit": "who", "weights": "w"}][seed % 4]

    e = shapshift.explain("score", p, q, **options)

    slack = 1e-9 * max(abs(e.level_p), abs(e.level_q), 1)
    for whole in (e.factors.value.sum() + e.unexplained, e.parts.value.sum()):
        assert whole == pytest.approx(e.shift, abs=slack)
    assert (e.parts.low <= e.parts.value + slack).all() and (
        e.parts.value <= e.parts.high + slack
    ).all()
    e.to_json(tmp_path / "saved.json")
    saved = shapshift.load_explanation(tmp_path / "saved.json")
    assert saved.summary() == e.summary() and saved.to_excel()
    assert "nan" not in saved.to_html().partition("<script")[0].split()
    again = shapshift.explain("score", p, q, tree=saved.tree, **options)
    np.testing.assert_allclose(again.factors.value, e.factors.value, atol=slack)
    assert np.isfinite(
        shapshift.explain("score", p[:3], q[:2], tree=saved.tree, **options).unexplained
    )
