import math
from dataclasses import replace
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from shapshift import ShapShiftError
from shapshift.tables.columns import as_categories, as_numbers, kind_of
from shapshift.tables.conditions import Membership, Threshold
from tests.report.cases import customers, measured

ROWS = 240
MOMENTS = pd.to_datetime(
    [
        "1969-12-31 23:59:59.999999",
        "2021-03-28",
        "2021-03-28 01:30",
        "2021-03-28 13:00",
        "2021-03-28 13:00:00.0000005",
        None,
    ],
    format="ISO8601",
)
VALUES = {
    "double": pd.Series([-math.inf, -999, -0.0, 0.1, 0.1 + 0.2, 5, 1e-9, 1e300, math.inf, None]),
    "single": pd.Series([0.1, 0.3, 0.7, 2**24, 2**24 + 2, -999, None], dtype="float32"),
    "whole": pd.Series([-999, 0, 1, 2, 2**24 + 1, 2**53 + 1]),
    "nullable": pd.Series([1, 2, 3, None], dtype="Int8"),
    "flag": pd.Series([True, False]),
    "maybe": pd.Series([True, False, None], dtype="boolean"),
    'a "b"; --': pd.Series(["it's", "'); DROP TABLE t; --", "", "NaN", "Köln\\", "a\0b", None]),
    "select": pd.Series(["x", "y", "z", None], dtype="category"),
    "codes": pd.Series([1, 2, 3, None], dtype="Int64").astype("category"),
    "moment": pd.Series(MOMENTS),
    "zoned": pd.Series(MOMENTS.tz_localize("UTC").tz_convert("Europe/Paris").as_unit("us")),
    "day": pd.Series([date(2020, 2, 29), date(2020, 3, 1), None]),
    "wait": pd.Series(pd.to_timedelta([-5, 0, 8640, 86_400, 100_001, None], unit="s")),
}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    columns = {
        name: values.sample(ROWS, replace=True, random_state=rng, ignore_index=True)
        for name, values in VALUES.items()
    }
    return pd.DataFrame(columns).assign(score=rng.random(ROWS), row=range(ROWS))


@pytest.fixture(scope="module")
def database(table):
    """Half of the missing floats are NULL, and half NaN."""
    arrow = pa.Table.from_pandas(table)
    for name in ("double", "single"):
        values = table[name].to_numpy()
        column = pa.array(values, mask=np.isnan(values) & (np.arange(ROWS) % 2 == 0))
        arrow = arrow.set_column(arrow.column_names.index(name), name, column)
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'America/New_York'")
        connection.from_arrow(arrow).create("t")
        yield connection


def splits_of(name):
    values = VALUES[name].dropna()
    yield Membership(name, ())
    if kind_of(values) != "date" and name != "wait":
        labels = [label for label in as_categories(values)[1] if label != 2**53 + 1]
        yield from (Membership(name, tuple(labels[at::2])) for at in (0, 1))
        yield Membership(name, tuple(labels[:1]))
    if kind_of(values) != "category" or name in ("flag", "maybe", "codes"):
        for limit in {*as_numbers(values).tolist(), math.inf, -math.inf, 0.1, 0.7, 2.0**24 + 1}:
            yield Threshold(name, limit)
            yield Threshold(name, math.nextafter(limit, -math.inf))
    if name in ("double", "single", "whole"):
        yield from (Threshold(name, limit, stand_in=-999.0) for limit in (-1000, 0.5, math.inf))


def assert_selects_members(database, found, node, table):
    for condition, wanted in zip(found.sql(node), found.members(node, table), strict=True):
        rows = database.execute(f'SELECT "row" FROM t WHERE {condition} ORDER BY 1').fetchall()
        assert [row for (row,) in rows] == np.flatnonzero(wanted).tolist(), condition


@pytest.mark.parametrize("name", VALUES)
def test_every_condition_on_a_column_selects_its_members(name, table, database):
    for split in splits_of(name):
        # Between them, the two branches of these cover both directions for a missing value.
        for condition in (split, replace(split, missing=True)):
            found = measured([condition, None, None], table[:120], table[120:])
            for node in (1, 2):
                assert_selects_members(database, found, node, table)


def test_paths_through_several_columns(table, database):
    rng = np.random.default_rng(1)
    splits = [split for name in VALUES for split in splits_of(name)]

    def grown(depth):
        split = splits[rng.integers(len(splits))]
        split = split.negated() if rng.random() < 0.5 else split
        return [split, *grown(depth - 1), *grown(depth - 1)] if depth else [None]

    for _ in range(3):
        found = measured(grown(3), table[:120], table[120:])
        for node in range(15):
            assert_selects_members(database, found, node, table)


def test_plain_conditions_read_plainly():
    tests = [Membership("region", ("north",)), Threshold("income", 40_000), None, None, None]
    found = measured(tests, *customers())
    assert found.sql(0) == ("TRUE", "\"region\" = 'north'")
    assert found.sql(1)[1] == '"region" = \'north\' AND "income" <= 40000'
    with pytest.raises(ShapShiftError, match="no node 5"):
        found.sql(5)
