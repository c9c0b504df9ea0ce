"""Findings of every shape that a chart must cope with."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from shapshift.api.analysis import Analysis
from shapshift.engine.options import Route
from shapshift.results.names import Names

MARKUP = '<a href="x">*a*</a> $b$ %{y} ![i](j)'


def table(seed, moved, rows=3000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": rng.normal(50 - 8 * moved, 10, rows),
            "rooms": rng.integers(1, 9, rows),
            "flag": (rng.random(rows) < 0.3 + 0.2 * moved).astype(int),
            "idle": rng.normal(moved, 1, rows),
        }
    )


def score(rows):
    return 3.0 * (rows.income > 45) + 0.1 * rows.rooms + rows.flag + np.sin(rows.income) / 10


P, Q = table(0, 0), table(1, 1)
NAMES = Names("before", "after")


def model(kind):
    if kind == "function":
        return score
    learner = {
        "tree": DecisionTreeRegressor(max_leaf_nodes=6, random_state=0),
        "large": DecisionTreeRegressor(random_state=0),
        "forest": RandomForestRegressor(4, max_leaf_nodes=10, random_state=0),
    }
    return learner[kind].fit(P, score(P))


@cache
def analysis(kind):
    return Analysis(model(kind), P, Q, names=NAMES)


@cache
def finding(name):
    if name == "still":
        return Analysis(score, P, P, names=NAMES).explain()
    if name == "two rows":
        return Analysis(model("tree"), P[:1], Q[:1], names=NAMES).explain(Route("tree"))
    if name.startswith("markup"):
        columns = {column: f"{MARKUP} {column}" for column in P}
        return finding(name.removeprefix("markup ")).named(
            Names(MARKUP, MARKUP + "!", MARKUP, MARKUP, columns)
        )
    kind, route = {
        "searched": ("function", Route()),
        "grown": ("function", Route("surrogate")),
        "one leaf": ("function", Route("surrogate", 1)),
        "large": ("large", Route("tree")),
    }[name]
    return analysis(kind).explain(route)


SHAPES = ("grown", "one leaf", "large", "still", "two rows", "searched")
SHAPES += ("markup grown", "markup searched")
