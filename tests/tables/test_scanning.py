"""The compiled scanner against Python's csv module and float()."""

import csv
import io
import random

import numpy as np
import pytest

from shapshift import ShapShiftError
from shapshift.tables import body
from shapshift.tables.body import Body, PlainNumbers, as_written

PIECES = ["a", "é", "7", "0", "-", ".", ",", ";", " ", '"', "\n", "\r\n", "\r", "e", "NA", "\t"]


def scan(text, width, separator=","):
    return Body(memoryview(text.encode()), 0, separator, width, "t.csv").read()


@pytest.fixture(params=[1, 13, 2**22])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(body, "BLOCK_BYTES", request.param)
    monkeypatch.setattr(body, "_TRIAL_BYTES", request.param)


def test_cells_equal_those_written(any_blocks):
    for seed in range(150):
        rng = random.Random(seed)
        width, separator = rng.randint(1, 4), rng.choice(",;\t|")
        pools = [rng.choice([PIECES, ["1", "25"], ["1", "0", ".", "-"]]) for _ in range(width)]
        rows = [
            ["".join(rng.choices(pool, k=rng.randint(0, 4))) for pool in pools]
            for _ in range(rng.randint(1, 12))
        ]
        ending, quoting = rng.choice(["\n", "\r\n", "\r"]), rng.choice([0, csv.QUOTE_ALL])
        text = ""
        for row in rows:
            csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
            text += line.getvalue()[:-2] + ending
        columns, empty_rows = scan(text.removesuffix(ending * (seed % 2)), width, separator)
        kept = [[cell.strip() for cell in row] for row in rows if "".join(row).strip()]
        found = ([cell or "" for cell in as_written(each).to_pylist()] for each in columns)
        assert list(map(list, zip(*found, strict=True))) == kept, seed
        assert empty_rows == len(rows) - len(kept), seed
        for at, column in enumerate(columns):
            if isinstance(column, PlainNumbers):
                cells = (row[at].replace(",", ".") for row in kept)
                expected = [
                    np.nan if c in ("", "-", "--", ".", "..", "NA") else float(c) for c in cells
                ]
                np.testing.assert_array_equal(column.values(), expected)


def test_any_text_is_read_as_the_csv_module_does_or_refused_with_a_line(any_blocks):
    compared = 0
    for seed in range(600):
        rng = random.Random(seed)
        text = "\n".join(",".join("".join(rng.choices(PIECES, k=2)) for _ in "ab") for _ in "ab")
        try:
            columns, _ = scan(text, 2)
        except ShapShiftError as error:
            assert str(error).startswith("Line ")
            continue
        try:
            rows = list(csv.reader(io.StringIO(text, ""), skipinitialspace=True, strict=True))
        except csv.Error:  # We allow text and spaces after a closing quote.
            continue
        found = ([cell or "" for cell in as_written(each).to_pylist()] for each in columns)
        kept = [tuple(cell.strip() for cell in row) for row in rows if "".join(row).strip()]
        assert list(zip(*found, strict=True)) == kept, seed
        compared += 1
    assert compared > 50


@pytest.mark.parametrize("style", ["{!r}", "{:.17g}", "{:.18e}", "{:.15g}", "{:.3E}"])
def test_numbers_are_rounded_as_python_does(style):
    rng = np.random.default_rng(0)
    powers = np.append(rng.integers(-200, -3, 20_000), rng.integers(40, 200, 20_000))
    values = np.append(rng.normal(size=40_000) * 10.0**powers, rng.normal(size=40_000))
    cells = [style.format(value) for value in values.tolist()]
    (column,), _ = scan("\n".join(cells), 1)
    assert column.values().tolist() == list(map(float, cells))


@pytest.mark.parametrize(
    "cell",
    [
        "007",
        "1.234",
        "9007199254740993",
        "9007199254740993.0",
        "1e400",
        "1e",
        "0x7",
        "1" * 20 + ".5",
    ],
)
def test_doubtful_numbers_stay_text(cell, any_blocks):
    (column,), _ = scan(f"1\n2\n3\n{cell}\n", 1)
    assert column.to_pylist() == ["1", "2", "3", cell]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('1,"a\nb"\r\n\r\n2,c\r3\n4,d\n', "Line 5 of t.csv has 1 cell,"),
        ("1,a\n2,b,\n", "Line 2 of t.csv has 3 cells"),
        ('1,a\n2,"b\n3,c\n', "Line 2 of t.csv opens a quote"),
        ('1,"a\n2,"b"\n3,c\n', "Line 1 of t.csv opens a quote"),
    ],
)
def test_the_faulty_line_is_named(text, message, any_blocks):
    with pytest.raises(ShapShiftError, match=message):
        scan(text, 2)


def test_quotes_inside_a_cell_are_text():
    columns, _ = scan('5" disk, "a, b" \n"Big" Joe,c\n', 2)
    assert [each.to_pylist() for each in columns] == [['5" disk', '"Big" Joe'], ["a, b", "c"]]
