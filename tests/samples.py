"""Made-up customers, with a cause that can be switched on."""

import numpy as np
import pandas as pd


def customers(rows, seed, low_income=0.2, web=0.5):
    """`low_income` is the share of the self-employed who earn under 40,000. `web` is irrelevant."""
    rng = np.random.default_rng(seed)
    job = rng.choice(["employed", "retired", "self-employed"], rows, p=[0.5, 0.15, 0.35])
    is_low = rng.random(rows) < np.where(job == "self-employed", low_income, 0.2)
    table = pd.DataFrame(
        {
            "job": job,
            "income": np.where(
                is_low, rng.uniform(10_000, 40_000, rows), rng.uniform(40_000, 120_000, rows)
            ),
            "age": rng.integers(20, 70, rows),
            "debt": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows)),
            "channel": np.where(rng.random(rows) < web, "web", "branch"),
        }
    )
    return table.assign(score=score(table))


def score(table):
    debt = table["debt"].fillna(0.7)
    return 0.9 - 0.5 * (table["income"] < 40_000) - 0.2 * debt + 0.001 * table["age"]


def shifted(rows=6000, seed=0, **change):
    return customers(rows, seed), customers(rows, seed + 1000, **(change or {"low_income": 0.45}))


def numeric(table):
    """The columns that a plain scikit-learn tree can take."""
    return table[["income", "age", "debt"]].assign(own_boss=table["job"].eq("self-employed") * 1)
