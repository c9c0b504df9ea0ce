"""Files as people save them give the clean table."""

import csv
import gzip
import io
import random
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet

from shapshift import ShapShiftError, read_table
from shapshift.tables.reading import read_cells, type_together

DATE_STYLES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"]
TITLES = [[], [["Loans"]], [["Loans, 2021", "Exported", "2021-05-06"], []], [["Loans"], ["Draft"]]]


def clean_table(seed=0, rows=30):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "zip": ["00100", *rng.choice(["75001", "01234"], rows - 1)],
            "country": ["NA", *rng.choice(["Köln", "Côte d’Or", 'a "b", c; d', "NA"], rows - 1)],
            "opened": np.datetime64("2021-03-25", "us") + np.arange(rows) * np.timedelta64(9, "D"),
            "count": rng.integers(0, 3_000_000, rows),
            "balance": np.append(1234.56, rng.normal(0, 5000, rows - 1).round(2)),
            "share": np.append(0.125, rng.integers(1, 1000, rows - 1) / 1000),
            "active": rng.random(rows) < 0.5,
        }
    )
    table.loc[2, "balance"] = np.nan
    return table


def messy_file(table, rng):
    marks, separator = rng.choice(
        [(",.", ","), (",.", "\t"), (".,", ";"), (" ,", ";"), ("'.", "|")]
    )
    grouping, money = rng.choice(["", ","]), rng.choice(["{}", "${}", "{} €"])
    style, gap = rng.choice(DATE_STYLES), rng.choice(["", "NA", "#N/A", "null"])

    def number(value, style):
        return format(value, grouping + style).translate(str.maketrans(",.", marks))

    writers = {
        "opened": lambda value: value.strftime(style),
        "count": lambda value: number(value, "d"),
        "balance": lambda value: gap if np.isnan(value) else money.format(number(value, ".2f")),
        "share": lambda value: number(value * 100, ".1f") + "%",
    }
    names = rng.sample(list(table), len(table.columns))
    rows = [
        [writers.get(name, str)(row[name]) for name in names] for row in table.to_dict("records")
    ]
    for _ in range(rng.randrange(3)):
        rows.insert(rng.randint(0, len(rows)), rng.choice([[], [""] * len(names)]))
    padding = rng.choice([0, len(names)])
    titles = [row + [""] * (padding - len(row)) for row in rng.choice(TITLES)]
    header = [rng.choice(["{}", " {} "]).format(name) for name in names]
    text = io.StringIO()
    ending, quoting = rng.choice(["\n", "\r\n"]), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([*titles, header, *rows])
    data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(data) if rng.random() < 0.2 else data


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_any_mix_of_habits_gives_the_clean_table():
    for seed in range(130):
        table = clean_table(seed, rows=3 + seed % 40)
        found = read_table(messy_file(table, random.Random(seed)))
        assert_frame_equal(found, table, check_like=True, check_exact=True, obj=f"seed {seed}")


@pytest.mark.parametrize("name", ["t.csv", "t.txt", "t.csv.gz", "t.zip", "t.parquet"])
def test_formats(name, tmp_path, monkeypatch):
    monkeypatch.setattr("shapshift.tables.cells._PIECE_BYTES", 100)
    table, path = clean_table(), tmp_path / name
    table.to_parquet(path) if "parquet" in name else table.to_csv(path, index=False)
    assert_frame_equal(found := read_table(path), table)
    found.iloc[0] = found.iloc[1]  # The table is the user's to change.
    assert found["count"][0] == table["count"][1]


def test_a_workbook_is_read_from_its_first_table_or_the_sheet_named():
    table = clean_table()
    rows = [["Loans", "2021"], [], list(table), *table.astype(object).to_numpy().tolist()]
    rows.insert(6, [])
    data = workbook(Cover=[["Report"]], Loans=rows, Other=[["a", "b"], [1.234, "007"]])
    assert_frame_equal(found := read_table(data), table)
    assert found.attrs["notes"] == [
        "The file: read sheet 'Loans' of 3.",
        "The file: skipped 1 line above the header, starting with 'Loans'.",
        "The file: skipped 1 empty row.",
    ]
    assert read_table(data, sheet="Other").to_dict("list") == {"a": [1.234], "b": ["007"]}
    with pytest.raises(ShapShiftError, match="Cover, Loans, Other"):
        read_table(data, sheet="Absent")


def test_an_empty_sheet_is_named():
    data = workbook(Loans=[["a", "b"], [1, 2]], Blank=[], Bare=[["a", "b"]])
    with pytest.raises(ShapShiftError, match=r"Sheet 'Blank' of .* is empty.*: Loans, Bare"):
        read_table(data, sheet="Blank")
    with pytest.raises(ShapShiftError, match=r"Sheet 'Bare' of .* has no rows"):
        read_table(data, sheet="Bare")


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_merged_cells_hold_their_value_in_each_row(engine):
    table = clean_table(rows=200).sort_values(["country", "zip"], ignore_index=True)
    table.loc[5, "share"] = np.nan  # a gap that is no merged cell
    indexed = table.set_index(["country", "zip", "opened"])
    indexed.to_excel(stream := io.BytesIO(), engine=engine, startrow=2, startcol=1)
    assert_frame_equal(read_table(stream.getvalue()), table, check_like=True)


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("workbook.xml", "workbook2.xml"),
        ("xl/", "book/"),
        ("xl/", ""),
        ("sheet1.xml", "data.xml"),
        ("sharedStrings.xml", "strings.xml"),
        ("styles.xml", "styles2.xml"),
    ],
)
def test_a_workbook_whose_parts_have_other_names(old, new):
    clean_table().to_excel(stream := io.BytesIO(), index=False, engine="xlsxwriter")
    source = zipfile.ZipFile(stream)
    parts = {
        name.replace(old, new): source.read(name).replace(old.encode(), new.encode())
        for name in source.namelist()
    }
    assert_frame_equal(read_table(zipped(parts)), clean_table())


@pytest.mark.parametrize(
    "others",
    [
        ["README.txt"],
        ["about.txt", "terms.pdf", "loans/", "loans/.DS_Store", "__MACOSX/._loans.csv"],
        ["Data dictionary.xlsx", "notes.csv", "LICENSE"],
    ],
)
def test_a_zip_with_a_table_and_its_notes(others):
    files = dict.fromkeys(others, "Some words, and more. " * 500)
    found = read_table(zipped({**files, "loans/banknotes.csv": clean_table().to_csv(index=False)}))
    assert_frame_equal(found, clean_table())
    assert "read 'loans/banknotes.csv'" in found.attrs["notes"][0]


def test_a_zip_with_two_tables_or_another_document_is_refused():
    with pytest.raises(ShapShiftError, match=r"2 files .*train\.csv, test\.csv"):
        read_table(zipped(dict.fromkeys(["train.csv", "test.csv", "README.md"], "a,b\n1,2\n")))
    with pytest.raises(ShapShiftError, match="not a table"):
        read_table(zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": "<document/>"}))


@pytest.mark.parametrize("store_schema", [True, False])
def test_parquet_with_json_and_far_times(store_schema):
    times = np.array(["9999-12-31", "2024-01-01T12:30"], "datetime64[us]")
    table = pa.table({"extra": pa.array(['{"a": 1}', "[]"], pa.json_()), "until": times})
    options = {"store_schema": store_schema, "use_deprecated_int96_timestamps": True}
    parquet.write_table(table, stream := io.BytesIO(), **options)
    expected = pd.DataFrame({"extra": ['{"a": 1}', "[]"], "until": times})
    assert_frame_equal(read_table(stream.getvalue()), expected)


def test_text_in_a_workbook_may_have_points_for_thousands():
    data = workbook(A=[["income", "share"], ["76.000", 0.31], ["61.500", 0.5]])
    with pytest.raises(ShapShiftError, match=r"Column 'income' .* more than one way"):
        read_table(data)
    table = read_table(data, types={"income": "number with decimal comma"})
    assert table["income"].tolist() == [76_000, 61_500]


def test_a_duration_is_days_and_an_impossible_one_is_refused():
    def file(days):
        book = openpyxl.load_workbook(io.BytesIO(workbook(A=[["wait", "n"], [days, 1]])))
        book["A"]["A2"].number_format = "[h]:mm"
        book.save(stream := io.BytesIO())
        return stream.getvalue()

    assert read_table(file(1.5))["wait"].tolist() == [1.5]
    with pytest.raises(ShapShiftError, match="damaged"):
        read_table(file(-1e19))


def test_parquet_keeps_its_types():
    table = pd.DataFrame(
        {
            "code": ["1", "2", np.nan],
            "kind": pd.Categorical(["b", "a", "b"]),
            "at": pd.date_range("2021-01-01", periods=3, tz="Europe/Paris"),
            "small": np.float32([0.1, 0.2, np.inf]),
            "flag": pd.array([True, None, False]),
            "wait": pd.to_timedelta([1, 2, 3], "D"),
            "month": pd.period_range("2021-01", periods=3, freq="M"),
        }
    )
    assert_frame_equal(read_table(table.set_axis([7, 3, 9]).to_parquet()), table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n1\n2\n", {"a": [1, 2]}),
        ("a\n1,5\n2,25\n", {"a": [1.5, 2.25]}),
        ("a,b\n1,x", {"a": [1], "b": ["x"]}),
        ("a,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("sep=;\na;b,c\n1;2\n", {"a": [1], "b,c": [2]}),
        ("a,b,\n1,2,\n3,4,\n", {"a": [1, 3], "b": [2, 4]}),
        ("a,b\n1,2,\n3,4,\n", {"a": [1, 3], "b": [2, 4]}),
        ("a,b,\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        (",a\n0,5\n1,6\n", {"Unnamed: 0": [0, 1], "a": [5, 6]}),
        ("0,1\n0.5,7\n0.25,9\n", {"0": [0.5, 0.25], "1": [7, 9]}),
        ("name,2020,2021\nx,5,6\ny,7,8\n", {"name": ["x", "y"], "2020": [5, 7], "2021": [6, 8]}),
        ('a, b\n1, "x, y"\n2, z\n', {"a": [1, 2], "b": ["x, y", "z"]}),
        ('"a\nb",c\n1,2\n', {"a b": [1], "c": [2]}),
        ("a,b\nx,1\ny,2\nTotal,4\n", {"a": ["x", "y", "Total"], "b": [1, 2, 4]}),
        ("a,b\n1,2\na,b\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("a,b\n1,2\n\xa0,\xa0\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
    ],
)
def test_layouts(text, expected):
    assert read_table(text.encode()).to_dict("list") == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
        (b"1.5,2\n3.5,4\n5.5,6\n", "no header"),
        (b"a,b, a\n1,2,3\n", "2 columns called 'a'"),
        (b"a,b\n1,2\n3,4\n5", "Line 4 .* 1 cell, .* cut off"),
        (b"a,b,c\n1,x,2\n2,y,3\n3,4\n4,z,5\n", "Line 4 .* 2 cells, .* '4' is no 'b'"),
        (b"a,b,c\n1,x,2\n2,y,3\n3,broken\nin two,4\n4,z,5\n", "Line 5 .* 2 cells"),
        (b"id,price\n1,12,50\n2,7,25\n", "Line 2 .* 3 cells"),
        (b"name,age\nDoe, Jane,30\nRoe, Jo,40\n", "Line 2 .* 3 cells"),
        (b"a,b\n1,2\n3,4\n5,6,7\n", "Line 4 .* 3 cells"),
        (b"a,b\n1,2,3\n4,5,6\n", "Line 2 .* 3 cells"),
        (b"a,b\n" + b"1,2,\n" * 200 + b"1,2,3\n", "Line 202 .* 3 cells"),
        (b'a,b\n1,"x\n2,y\n3,z\n', "Line 2 .* quote"),
        (b'{"a": [1, 2]}', "not a table"),
        (b"<html><body>a,b</body></html>", "not a table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
        (gzip.compress(b"a,b\n1,2\n" * 50)[:-9], "damaged"),
        (b"PAR1\0\0", "damaged"),
        (pd.DataFrame({"zzz": [1]}).to_parquet().replace(b"zzz", b"z\xffz"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, message):
    with pytest.raises(ShapShiftError, match=message):
        read_table(data)


def test_a_path_that_is_no_file(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(ShapShiftError, match="cannot be opened"):
            read_table(path)


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3, 10])):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 5])] = rng.choice(
            [rng.randbytes(1), bytes(rng.choices(b'",;\n\r 09.-%e', k=rng.randrange(3)))]
        )
    return bytes(data)


def damaged_file(seed):
    rng, table = random.Random(seed), clean_table(rows=6)
    if seed % 4 < 2:
        return mutated(messy_file(table, rng), rng)
    if seed % 4 == 2:
        data = bytearray(table.to_parquet(compression=None))
        data[rng.randrange(len(data))] = rng.randrange(256)
        return bytes(data)
    source = zipfile.ZipFile(io.BytesIO(workbook(A=[list(table), *table.to_numpy().tolist()])))
    victim = rng.choice([*source.namelist(), *["xl/worksheets/sheet1.xml"] * 9])
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            content = source.read(name)
            archive.writestr(name, mutated(content, rng) if name == victim else content)
    return stream.getvalue()


def test_a_damaged_file_is_read_or_refused():
    outcomes = set()
    for seed in range(300):
        try:
            outcomes.add(type(type_together([read_cells(damaged_file(seed))])[0]))
        except ShapShiftError:
            outcomes.add(ShapShiftError)
    assert outcomes == {pd.DataFrame, ShapShiftError}
