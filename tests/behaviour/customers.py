"""Customers whose mix moves, with a known chance of leaving."""

import numpy as np
import pandas as pd


def customers(rows, seed, moved=0.0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.normal(45 + 6 * moved, 12, rows).round(),
            "plan": rng.choice(
                ["basic", "plus", "pro"], rows, p=[0.3 + 0.2 * moved, 0.4 - 0.2 * moved, 0.3]
            ),
            "app": rng.random(rows) < 0.5,
            "sex": rng.choice(["f", "m"], rows),
            "visits": rng.poisson(2 + moved, rows),
            "w": rng.uniform(1, 3, rows),
            "customer": rng.integers(rows // 3, size=rows),
        }
    )


def chance(table):
    return 0.3 + 0.15 * np.tanh((table.age - 45) / 12) + 0.2 * (table.plan == "basic")


def in_segment(table):
    return ((table.plan == "basic") & table.app).to_numpy()


def new_chance(table):
    return chance(table) + 0.15 * in_segment(table)


def with_outcomes(rows=20_000, later=new_chance, seed=0, moved=1.0):
    rng = np.random.default_rng([seed, 7])
    sides = customers(rows, 2 * seed), customers(rows, 2 * seed + 1, moved)
    return [
        side.drop(columns=["w", "customer"]).assign(left=1 * (rng.random(rows) < rule(side)))
        for side, rule in zip(sides, (chance, later), strict=True)
    ]


def parts_by_hand(old, new, p, q, weights=None):
    """The mix and behaviour, from their definitions."""

    def mean(rule, side):
        return np.average(rule(side), weights=side[weights] if weights else None)

    mix = (mean(old, q) + mean(new, q) - mean(old, p) - mean(new, p)) / 2
    return mix, (mean(new, p) - mean(old, p) + mean(new, q) - mean(old, q)) / 2


def adds_up(e):
    whole = e.factors.value.sum() + e.unexplained, e.parts.value.sum(), e.level_q - e.level_p
    by_kind = e.factors.value[e.factors.kind == "behaviour"].sum()
    return np.allclose(whole, e.shift, 1e-9) and np.isclose(by_kind, e.parts.value["behaviour"])
