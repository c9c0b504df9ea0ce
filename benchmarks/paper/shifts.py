"""Shifts between two states or years of a census table, and the paper's models for them."""

import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from benchmarks import tables

CENSUS = ("income", "coverage", "mobility", "employment", "travel")
# Every other column of the census tables holds codes.
QUANTITIES = ("AGEP", "WKHP", "PINCP", "JWMNP", "POVPIP")
MOST_ROWS = 20_000  # a side
MOST_TRAINING_ROWS = 10_000  # of both sides


def forest(trees: int = 100, leaves: int = 8) -> RandomForestClassifier:
    return RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0)


def boosted() -> XGBClassifier:
    return XGBClassifier(n_estimators=100, max_leaves=8, random_state=0)


def network(seed: int = 0) -> MLPClassifier:
    return MLPClassifier(random_state=seed)


def tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_leaf_nodes=8, random_state=0)


def fitted(model: Any, features: pd.DataFrame, target: pd.Series) -> Any:
    with warnings.catch_warnings():
        # The paper's network has the default number of epochs, converged or not.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(features, target)


@dataclass(frozen=True, eq=False)
class Shift:
    table: str
    p: pd.DataFrame
    q: pd.DataFrame
    training: tuple[pd.DataFrame, pd.Series]


def draw_shift(folder: Path, number: int) -> Shift:
    """The tables take turns, so a short run is the start of the whole one."""
    name, rng = CENSUS[number % len(CENSUS)], np.random.default_rng(number)
    features, target, group = _coded(folder, name)
    pair = rng.choice(sorted(group.unique()), 2, replace=False)
    p, q = (some_rows(features[group == value], MOST_ROWS, rng) for value in pair)
    training = some_rows(pd.concat([p, q]), MOST_TRAINING_ROWS, rng)
    return Shift(name, p, q, (training, target[training.index]))


def some_rows(table: pd.DataFrame, most: int, rng: np.random.Generator) -> pd.DataFrame:
    """In random order."""
    return table.sample(min(len(table), most), random_state=rng)


@cache
def _coded(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Numbers only, with -1 for an empty cell."""
    features, target, group = tables.read(folder, name)
    codes = {c: features[c].factorize(sort=True)[0] for c in features.select_dtypes("str")}
    return features.assign(**codes).fillna(-1).astype("float32"), target, group
