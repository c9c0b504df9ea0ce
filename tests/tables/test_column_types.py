"""What a column is read as: alone, beside another file, for a model, and by the user's choice."""

import numpy as np
import pandas as pd
import pytest

from shapshift import ShapShiftError
from shapshift.tables.reading import (
    COLUMN_TYPES,
    AmbiguousColumn,
    read_cells,
    read_tables,
    type_together,
)

NAN = np.nan


def file(cells, separator="\t"):
    lines = (f'r{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
    return f"row{separator}x\n{''.join(lines)}".encode()


def read(*columns, as_type=None, kind=None):
    files = [each if isinstance(each, bytes) else file(each) for each in columns]
    tables = read_tables(files, types=as_type and {"x": as_type}, expected=kind and {"x": kind})
    return [table["x"].tolist() for table in tables]


def moments(*texts):
    return [pd.Timestamp(text) for text in texts]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["1\u202f234,5", "−2"], [1234.5, -2]),
        (["12,34,567", "1"], [1234567, 1]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["$1,200", "($5.50)", "-$3", "$-4"], [1200, -5.5, -3, -4]),
        (["12.3%", "-7 %"], [0.123, -0.07]),
        (["12 kg", "3.5 kg"], [12, 3.5]),
        (["+1", ".5", "1E-3", "5-"], [1, 0.5, 0.001, -5]),
        (["inf", "-Infinity", "2"], [np.inf, -np.inf, 2]),
        (["NA", "1", "#DIV/0!", "", "n/a"], [NAN, 1, NAN, NAN, NAN]),
        (["***", "1.5", "…", "*", ":", "---"], [NAN, 1.5, NAN, NAN, NAN, NAN]),
        (["1,25"] * 900 + ["NA", "1.234,5"], [1.25] * 900 + [NAN, 1234.5]),
        (["1"] * 900 + ["***", "NULL"], [1] * 900 + [NAN, NAN]),
        (["1"] * 40_000 + ["2.6"], [1] * 40_000 + [2.6]),
        ([""] * 40_000 + ["2"], [NAN] * 40_000 + [2]),
        (["", ""], [NAN, NAN]),
        (["TRUE", "false"], [True, False]),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(read(cells)[0], expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["00100", "75001"],
        ["75001"] * 30_000 + ["00100"],
        ["NA", "EU"],
        ["NA", "NA"],
        ["None", "null", "some"],
        ["yes", "no"],
        ["*", "***", "**"],
        ["1", "2", "0x7"],
        ["1", "2", "1", "2", "3+"],
        ["9007199254740993", "1"],
        ["1.2.10", "1.3.11"],
        ["10-19", "20-29"],
        ["2011-12", "2012-13", "2010-11"],
        ["5 kg", "3 lb"],
        ["$5", "€3"],
        ["12E3", "45E1", "12F3", "77A1"],
        ["March", "April"],
        ["10:30", "11:45"],
    ],
)
def test_labels_stay_as_they_are(cells):
    assert read(cells) == [cells]


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-03-25", "2021/3/25", "25/03/2021", "3/25/2021", "3/25/21", "25.03.2021"),
        *("25-Mar-21", "25 March 2021", "Mar 25th, 2021", "Thursday, March 25, 2021", "25MAR2021"),
        *("2021-03-25T00:00:00Z", "2021-03-25 00:00:00+01:00", "3/25/2021 12:00 AM"),
    ],
)
def test_dates(cell):
    assert read([cell, ""]) == [[pd.Timestamp("2021-03-25"), pd.NaT]]


@pytest.mark.parametrize(
    ("cells", "choice", "expected"),
    [
        (["03/04/2021", "05/06/2021"], "date, day first", moments("2021-04-03", "2021-06-05")),
        (["03/04/2021", "05/06/2021"], "date, month first", moments("2021-03-04", "2021-05-06")),
        (["1,234", "5"], "number with decimal point", [1234, 5]),
        (["1,234", "5"], "number with decimal comma", [1.234, 5]),
        (["1.5", "2", "3", "4", "oops"], "number with decimal point", [1.5, 2, 3, 4, NAN]),
        (["12%", "15", "14%"], "number, 12% as 12", [12, 15, 14]),
    ],
)
def test_doubt_names_the_column_and_a_choice_settles_it(cells, choice, expected):
    with pytest.raises(AmbiguousColumn, match="Column 'x'") as caught:
        read(cells)
    assert caught.value.column == "x" and choice in caught.value.choices
    np.testing.assert_array_equal(read(cells, as_type=choice)[0], expected)


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [
        (["100", "2.50"], ["00100", "7"], [["100", "2.50"], ["00100", "7"]]),
        (["1", "NA"], ["a", "NA"], [["1", "NA"], ["a", "NA"]]),
        (["03/04/2021"], ["25/04/2021"], [moments("2021-04-03"), moments("2021-04-25")]),
        (["2021-03-25"], ["44280"], [moments("2021-03-25")] * 2),
        (["1,234"], ["1500"], [[1234], [1500]]),
        (["12%", "15%"], ["13", "14"], [[12, 15], [13, 14]]),
        (["12%", "15%"], ["0.13", "0.14"], [[0.12, 0.15], [0.13, 0.14]]),
        (["1.5"], ["NA"], [[1.5], [NAN]]),
        (["a"], [""], [["a"], [NAN]]),
        (["2021-03-25"], [""], [moments("2021-03-25"), [pd.NaT]]),
        (["TRUE", "FALSE"], ["1", "0"], [[1, 0], [1, 0]]),
        (pd.DataFrame({"x": ["7", "a"]}).to_parquet(), ["7"], [["7", "a"], ["7"]]),
        (pd.DataFrame({"x": [1.5]}).to_parquet(), ["2,5"], [[1.5], [2.5]]),
        (pd.DataFrame({"x": pd.Categorical([1, 2])}).to_parquet(), ["2"], [[1, 2], [2]]),
    ],
    ids=lambda value: "parquet" if isinstance(value, bytes) else None,
)
def test_two_files_are_typed_together(p, q, expected):
    assert repr(read(p, q)) == repr(expected) or read(p, q) == expected
    assert repr(read(q, p)) == repr(read(p, q)[::-1])


@pytest.mark.parametrize("fraction", ["", ".250", ".250000001"])
@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_time_keeps_the_clock_that_it_shows(fraction, gap):
    zones = {"01": "+01:00", "07": "+02:00", "08": "Z", "09": "-0500"}
    cells = [f"2024-{month}-01T00:00:00{fraction}{zone}" for month, zone in zones.items()]
    expected = moments(*(f"2024-{month}-01 00:00:00{fraction[:4]}" for month in zones))
    assert read([*cells, gap]) == [[*expected, pd.NaT]]


def test_every_doubtful_column_is_named_at_once():
    rows = [f"03/04/2021\t05/06/2021\t{amount}\t5" for amount in (1.5, 2, 3, 4, "oops")]
    data = "\n".join(["opened\tclosed\tamount\tfine", *rows]).encode()
    with pytest.raises(AmbiguousColumn, match=r"(?s)'opened'.*'closed'.*'amount'") as caught:
        read_tables([data, data])
    types = {doubt.column: doubt.choices[0] for doubt in caught.value.doubts}
    assert list(types) == ["opened", "closed", "amount"]
    assert read_tables([data], types=types)[0].shape == (5, 4)


@pytest.mark.parametrize("style", ["{!r}", "{:.17g}", "{:.18e}", "{:.3E}"])
def test_numbers_are_rounded_as_python_does(style):
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-200, 10, 2000)
    cells = [style.format(value) for value in values.tolist()]
    assert read(cells) == [list(map(float, cells))]


def test_headers_follow_the_model_and_then_the_first_file():
    files = [b"Loan Amount,AGE,only\n1,2,3\n", b" age ,loan_amount\n4,5\n"]
    p, q = read_tables(files, expected={"Age": "number"})
    assert (list(p), list(q)) == (["Loan Amount", "Age", "only"], ["Age", "Loan Amount"])


def test_a_model_decides_between_codes_and_numbers():
    assert read(["007", "12"], kind="number") == [[7, 12]]
    assert read(["7", "12"], kind="category") == [["7", "12"]]


def test_overrides():
    assert read(["1.50", "2"], as_type="text") == [["1.50", "2"]]
    assert read(["20210325", "44280"], as_type="date") == [moments("2021-03-25") * 2]
    with pytest.raises(ShapShiftError, match="does not read as a number"):
        read(["a", "b"], as_type="number")
    with pytest.raises(ShapShiftError, match="is not a type"):
        read(["1"], as_type="int")


def test_any_column_takes_any_type_or_is_refused():
    columns = [["1", "2"], ["1.5", ""], ["", ""], ["NA"], ["a"], ["true", ""], ["1/2/2021"], ["5%"]]
    stored = [[1, 2], [0.5, None], [True, None], ["a"], moments("2021"), [[1], [2]], [b"\xff"]]
    files = [read_cells(file(cells)) for cells in columns]
    files += [read_cells(pd.DataFrame({"x": values}).to_parquet()) for values in stored]
    for pair in ([p, q] for at, p in enumerate(files) for q in files[at:]):
        for choice in (None, *COLUMN_TYPES):
            try:
                tables = type_together(pair, choice and {"x": choice})
            except ShapShiftError as error:
                assert "'x'" in str(error)
            else:
                assert [len(table) for table in tables] == [each.rows for each in pair]
