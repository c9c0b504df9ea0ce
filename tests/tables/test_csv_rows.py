"""Cells as pyarrow cuts them, against Python's csv module."""

import csv
import io
import random

import pytest

from shapshift import ShapShiftError, read_table
from shapshift.tables.formats import csv_rows

PIECES = ["a", "é", "7", "0", "-", ".", ",", ";", " ", '"', "\n", "\r\n", "\r", "e", "NA", "\t"]


def cut(text, width, separator=","):
    found = csv_rows.read_rows(memoryview(text.encode()), separator, width, "t.csv", 1)
    cells = ([cell or "" for cell in column.to_pylist()] for column in found.columns)
    return list(map(list, zip(*cells, strict=True)))


@pytest.mark.parametrize("block_bytes", [100, 2**22])
def test_cells_equal_those_written_and_short_rows_keep_their_place(block_bytes, monkeypatch):
    monkeypatch.setattr(csv_rows, "BLOCK_BYTES", block_bytes)
    for seed in range(150):
        rng = random.Random(seed)
        width, separator = rng.randint(2, 4), rng.choice(",;\t| ")
        rows = [
            ["".join(rng.choices(PIECES, k=rng.randint(1, 4))) for _ in range(cells)]
            for cells in rng.choices([width, width - seed % 2], k=rng.randint(1, 12))
        ]
        ending, quoting = rng.choice(["\n", "\r\n", "\r"]), rng.choice([0, csv.QUOTE_ALL])
        text = ""
        for row in rows:
            csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
            text += line.getvalue()[:-2] + ending
        found = cut(text.removesuffix(ending * (seed % 3 == 0)), width, separator)
        assert found == [row + [""] * (width - len(row)) for row in rows], seed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('1,"a\nb"\r\n\r\n2,c\r3,d,7\n4,d\n', "Line 6 of The file has 3 cells,"),
        ('1,"a\nb"\n' * 200 + "2,b,c\n" * 1000, "Line 402 of The file has 3 cells"),
        ("1,a\n2,b,\n3,c\n", "Line 3 of The file has 3 cells"),
        ('1,a\n2,"b\n3,c\n', "Line 3 of The file opens a quote"),
        ('1,"a\n2,"b"\n3,c\n', "Line 2 of The file opens a quote"),
    ],
    ids=lambda text: text[-20:],
)
def test_the_faulty_line_is_named(text, message):
    with pytest.raises(ShapShiftError, match=message):
        read_table(f"n,name\n{text}".encode())


def test_quotes_inside_a_cell_are_text():
    found = cut('5" disk, "a, b" \n"Big" Joe,c\n', 2)
    assert found == [['5" disk', "a, b"], ['"Big" Joe', "c"]]


def test_a_row_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(csv_rows, "BLOCK_BYTES", 100)
    monkeypatch.setattr("shapshift.tables.limits.MAX_ROW_BYTES", 1000)
    assert cut("1,a\n2," + "b" * 900, 2)[1] == ["2", "b" * 900]
    with pytest.raises(ShapShiftError, match="row longer than the limit"):
        cut("1,a\n2," + "b" * 5000 + "\n", 2)
