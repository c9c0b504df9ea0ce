"""Small tables, and explanations of them by trees that are written out."""

import numpy as np
import pandas as pd

import shapshift
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.columns import kind_of


def customers(rows=1200, seed=0):
    """P and Q. In Q, more customers of the north have a low income."""
    rng = np.random.default_rng(seed)

    def side(low_share, first):
        north = rng.random(rows) < 0.5
        is_low = rng.random(rows) < np.where(north, low_share, 0.2)
        income = np.where(is_low, 20_000, 40_001) + rng.integers(0, 20_000, rows)
        return pd.DataFrame(
            {
                "customer_id": [f"CUST{first + row:06}" for row in range(rows)],
                "region": np.where(north, "north", "south"),
                "income": income,
                "age": rng.integers(18, 80, rows),
                "score": 0.8 - 0.5 * (north & is_low) + rng.normal(0, 0.02, rows),
            }
        )

    return side(0.2, 0), side(0.6, rows)


def measured(conditions, p, q, **options):
    tree = SubgroupTree.of(conditions, {name: kind_of(p[name]) for name in p.columns})
    return shapshift.explain("score", p, q, tree=tree, **options)
