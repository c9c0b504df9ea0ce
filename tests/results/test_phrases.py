import pytest

from shapshift.results.names import Names
from shapshift.results.phrases import Phrases
from shapshift.results.scale import Scale, write_shares
from shapshift.tables.conditions import Membership, Threshold
from shapshift.tables.facts import ColumnFacts

FACTS = {
    "rooms": ColumnFacts("number"),
    "kids": ColumnFacts("number", has_missing=True, whole=True),
    "sex": ColumnFacts("number", whole=True, labels=(1, 2)),
    "country": ColumnFacts("category"),
    "size": ColumnFacts("category", labels=("L", "M", "S")),
}
NAMES = Names(columns={"kids": "children"}, labels={"sex": {"1": "male", "2": "female"}})


@pytest.mark.parametrize(
    ("conditions", "text"),
    [
        ([], "all rows"),
        (
            [Threshold("rooms", 9), Threshold("rooms", 2, True), Threshold("rooms", 6)],
            "2 < rooms ≤ 6",
        ),
        ([Threshold("rooms", 39999.998, shown=40000)], "rooms < 40,000"),
        ([Threshold("kids", 2.5, missing=True)], "children ≤ 2 or missing"),
        ([Threshold("kids", 2.5), Threshold("kids", 1.5, True)], "children is 2"),
        ([Threshold("kids", 399.99)], "children < 400"),
        ([Membership("kids", (), missing=True)], "children is missing"),
        ([Membership("kids", (), outside=True)], "children is not missing"),
        ([Threshold("sex", 1, True)], "sex is female"),
        ([Membership("country", ("PRT", "ESP"))], "country is ESP or PRT"),
        ([Membership("country", ("PRT",), True)], "country is not PRT"),
        ([Membership("size", ("L", "M"), True)], "size is S"),
        (
            [Threshold("kids", 0, missing=True), Threshold("rooms", 3)],
            "(children ≤ 0 or missing) and rooms ≤ 3",
        ),
    ],
)
def test_conditions_read_as_people_write_them(conditions, text):
    assert Phrases(FACTS, NAMES).subgroup(conditions) == text


@pytest.mark.parametrize(
    ("kind", "unit", "level", "change", "texts"),
    [
        ("rate", None, 0.874, -0.06, ("87.4%", "−6.0 points")),
        ("value", "$", 206_855.8, 60_412.3, ("$206,856", "+$60,412")),
        ("value", "days", 3.21, 0.0123, ("3.2100 days", "+0.0123 days")),
    ],
)
def test_numbers_have_the_digits_that_the_shift_needs(kind, unit, level, change, texts):
    scale = Scale.of(kind, unit, level, abs(change))
    assert (scale.level(level), scale.change(change)) == texts


def test_close_shares_are_told_apart():
    assert write_shares(0.2, 0.45) == ["20%", "45%"]
    assert write_shares(0.201, 0.204) == ["20.1%", "20.4%"]
