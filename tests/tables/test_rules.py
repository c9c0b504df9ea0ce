import random

import numpy as np
import pandas as pd
import pytest

from shapshift import ShapShiftError
from shapshift.tables.conditions import Membership, Threshold
from shapshift.tables.rules import (
    Rule,
    compare,
    format_conditions,
    parse_conditions,
    rows_meeting,
    split_table,
    suggest_rule,
)

LABELS = ["PRT", "ESP", "and", 'say "hi", O\'Neil', "007", ""]
TABLE = pd.DataFrame(
    {
        "year": [2015, 2016, 2016, 2017, 2017, 2017],
        "country": LABELS,
        "date": pd.to_datetime(["2021-02-28 23:59", "2021-03-01 00:00", "2021-03-01 18:00"] * 2),
        "price <in> €": [0.1, 0.3, np.nan, -2, 1e-9, np.inf],
        "room type": ["Sea view", None, "NA"] * 2,
        "paid": [True, False] * 3,
        "mixed": [1, "1", 2.5, "True", True, None],
    }
)


def rule(p, q=None):
    return Rule(parse_conditions(p, TABLE), q and parse_conditions(q, TABLE))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("year = 2016 and country in PRT, ESP and date >= 2021-03-01", [1]),
        ("year>2015 AND year<2017", [1, 2]),
        ("year ≠ 2017.0", [0, 1, 2]),
        ("date = 2021-03-01", [1, 2, 4, 5]),
        ("date <= 2021-02-28", [0, 3]),
        ("date > 2021-02", [1, 2, 4, 5]),
        ("date > 2021-03-01 00:00", [2, 5]),
        ("date < 9999-12-31", [0, 1, 2, 3, 4, 5]),
        ('"price <in> €" < 0.3', [0, 3, 4]),
        ("'price <in> €' >= 0.3 or missing", [1, 2, 5]),
        ("room type is Sea view", [0, 3]),
        ("room type not in NA", [0, 3]),
        ("room type is missing", [1, 4]),
        ("country = 007", [4]),
        ("paid = true", [0, 2, 4]),
    ],
)
def test_meaning_and_round_trip(text, rows):
    conditions = parse_conditions(text, TABLE)
    assert np.flatnonzero(rows_meeting(TABLE, conditions)).tolist() == rows
    assert parse_conditions(format_conditions(conditions, TABLE), TABLE) == conditions


def test_text_comes_back_as_typed():
    text = 'year = 2016 and country in PRT, ESP and date >= 2021-03-01 and "price <in> €" < 0.3'
    assert format_conditions(parse_conditions(text, TABLE), TABLE) == text


def test_random_conditions_round_trip():
    rng = random.Random(0)
    for _ in range(200):
        flags = rng.random() < 0.5, rng.random() < 0.5
        limit = rng.choice([0, 0.1, -1e-300, rng.gauss(0, 1e6), np.inf, -np.inf])
        moment = np.datetime64(rng.randrange(-(10**9), 10**9), rng.choice(["s", "ms", "us"]))
        conditions = (
            Threshold("price <in> €", limit, *flags, stand_in=rng.choice([None, -999])),
            Membership("country", tuple(rng.sample(LABELS, rng.randint(1, 3))), *flags),
            Membership("mixed", tuple(rng.sample([1, "1", 2.5, "True"], 2))),
            *compare("date", rng.choice(["<", "<=", ">", ">=", "="]), moment),
            *compare("year", rng.choice(["<", ">="]), limit),
        )
        assert parse_conditions(format_conditions(conditions, TABLE), TABLE) == conditions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a column"),
        ("yeer = 2016", "Did you mean 'year'"),
        ("country in PRT, ESPP", "Did you mean 'ESP'"),
        ("country < PRT", "holds labels"),
        ("year > soon", "holds numbers"),
        ("date > 03/04/2021", "like 2021-03-01"),
        ("date > 2021-02-30", "holds dates"),
        ("year = 2016 or year = 2017", "needs 'and'"),
        ('country = "PRT', "double quotes"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(ShapShiftError, match=message):
        parse_conditions(text, TABLE)


def test_jumbled_text_is_read_or_refused():
    words = "year date country < >= = != in not is missing or and with as , 2016 PRT ' \" nan"
    rng, read = random.Random(0), 0
    for _ in range(1500):
        parts = [rng.choice(["year", "date"]), rng.choice(["<", "=", "in"]), "2016"]
        for word in rng.choices(words.split(), k=rng.randrange(4)):
            parts.insert(rng.randint(0, len(parts)), word)
        try:
            conditions = parse_conditions(" ".join(parts), TABLE)
        except ShapShiftError:
            continue
        assert parse_conditions(format_conditions(conditions, TABLE), TABLE) == conditions
        read += 1
    assert read > 100


def test_split():
    p, q, left_out = split_table(TABLE, rule("year = 2016", "year = 2017"))
    assert (p.index.tolist(), q.index.tolist(), left_out) == ([1, 2], [3, 4, 5], 1)
    _, q, left_out = split_table(TABLE, rule("room type = NA"))
    assert (q.index.tolist(), left_out) == ([0, 1, 3, 4], 0)
    assert rule("year > 1 and paid = True", "year < 1").columns == ("year", "paid")


@pytest.mark.parametrize(
    ("p", "q", "message"),
    [
        ("year > 2020", None, "rule for P, year > 2020"),
        ("year > 2000", None, "none for Q"),
        ("year <= 2016", "year >= 2016", "2 rows in common"),
    ],
)
def test_bad_split(p, q, message):
    with pytest.raises(ShapShiftError, match=message):
        split_table(TABLE, rule(p, q))


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"hotel": ["a", "b"] * 3, "arrival_year": [2015, 2016, 2017] * 2}, ("2016", "2017")),
        ({"day": pd.date_range("2019-07-01", "2021-08-31")}, ("2020", "2021")),
        (
            {"day": pd.date_range("2021-01-01", "2021-12-31")},
            ("Before 2021-07-01", "From 2021-07-01"),
        ),
        ({"year": [2020, 2021] * 2, "period": ["after", "before"] * 2}, ("before", "after")),
        ({"x": range(100), "state": ["TX", "CA", "CA", "TX", "NY"] * 20}, ("TX", "CA")),
        ({"x": range(100)}, ("x ≤ 50", "x > 50")),
        ({"x": [1.5, 2.5] + [9] * 98}, ("x ≤ 5", "x > 5")),
        ({"row_id": range(100), "x": range(0, 1000, 10)}, ("x ≤ 500", "x > 500")),
        ({"flag": [1, 0]}, ("flag 0", "flag 1")),
    ],
)
def test_suggestions(columns, names):
    suggestion = suggest_rule(table := pd.DataFrame(columns))
    assert suggestion[1:] == names
    assert min(map(len, split_table(table, suggestion.rule)[:2])) > 0


def test_nothing_to_suggest():
    with pytest.raises(ShapShiftError, match="two files"):
        suggest_rule(pd.DataFrame({"a": [1, 1], "b": [np.nan] * 2, "c": ["x", "x"]}))
