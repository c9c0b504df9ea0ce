import numpy as np
import pandas as pd
import pytest

from shapshift.tables.examples import EXAMPLES
from shapshift.tables.roles import screen_columns

ROWS = 3000
NOISE = np.random.default_rng(0).normal(size=(3, 2 * ROWS))
IS_Q = np.arange(2 * ROWS) >= ROWS
TARGET = NOISE[0] > 0


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (NOISE[1], None),
        (NOISE[1] + IS_Q, None),
        (NOISE[0] + 0.35 * NOISE[1], None),  # a strong and honest predictor
        (np.round(np.exp(11 + NOISE[1])), None),  # whole, nearly unique, and still a measurement
        (np.where(IS_Q, 2017, 2016), "split"),
        (pd.date_range("2020-01-01", periods=2 * ROWS, freq="h"), "split"),
        ((5 + NOISE[1]) * np.where(IS_Q, 100, 1), "separates"),
        (np.where(IS_Q, np.nan, NOISE[1]), "separates"),
        (np.random.default_rng(0).permutation(2 * ROWS), "identifier"),
        ([f"note {row}" for row in range(2 * ROWS)], "identifier"),
        (np.where(TARGET, np.where(NOISE[1] > 2, "No-Show", "Canceled"), "Check-Out"), "leak"),
        (np.ones(2 * ROWS), "constant"),
        (np.full(2 * ROWS, np.nan), "constant"),
    ],
)
def test_a_column_is_set_aside_only_for_a_reason(column, reason):
    table = pd.DataFrame({"x": column, "y": TARGET})
    found = screen_columns(table[~IS_Q], table[IS_Q], ["x"], target="y")
    assert [aside.reason for aside in found] == ([reason] if reason else [])


def test_leaks_are_sought_only_against_a_target():
    table = pd.DataFrame({"x": TARGET})
    assert screen_columns(table[~IS_Q], table[IS_Q], ["x"]) == []


@pytest.mark.parametrize("rows", [slice(0, 699), slice(437, 699), slice(367, 699), slice(0, 200)])
def test_strong_predictors_are_no_leak_on_few_rows(rows):
    example = EXAMPLES["cancer"]
    table = example.load()[rows].assign(copy=lambda table: table[example.target])
    columns = [*example.features, "copy"]
    found = screen_columns(table[::2], table[1::2], columns, target=example.target)
    assert [(aside.column, aside.reason) for aside in found] == [("copy", "leak")]
