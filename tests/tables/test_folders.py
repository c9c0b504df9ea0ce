"""A folder of Parquet files gives the rows and columns of them all."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import shapshift
from shapshift import ShapShiftError

pytest.importorskip("dask.dataframe")

from shapshift.tables.folders import read_folder


@pytest.fixture
def write(tmp_path):
    def one(name, **columns):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pa.table(columns), tmp_path / name, row_group_size=2)

    return one


def content(folder):
    table = read_folder(folder)
    assert [each.kind for each in table.compute().dtypes] == [each.kind for each in table.dtypes]
    return {name: [None if pd.isna(v) else v for v in table[name].compute()] for name in table}


def test_partitions_are_typed_as_in_one_file(write, tmp_path):
    write("store=01/year=2023/city=S%C3%A3o Paulo/day=2023-05-06/a.parquet", x=[1])
    write("store=10/year=__HIVE_DEFAULT_PARTITION__/city=NA/day=2024-05-06/a.parquet", x=[2])
    write("store=__HIVE_DEFAULT_PARTITION__/year=2024/a.parquet", x=[3])
    assert content(tmp_path) == {
        "x": [1, 2, 3],
        "store": ["01", "10", None],
        "year": [2023, None, 2024],
        "city": ["São Paulo", "NA", None],
        "day": [pd.Timestamp("2023-05-06"), pd.Timestamp("2024-05-06"), None],
    }


def test_files_may_differ_in_their_columns_and_types(write, tmp_path, monkeypatch):
    monkeypatch.setattr("shapshift.tables.folders.PARTITION_BYTES", 1)
    write("a.parquet", x=[1, 2, 3], early=[5, 6, 7], code=[7, 8, 9], blank=[None] * 3)
    write("b.parquet", code=["A7"], x=[0.5], late=["web"], blank=[2], flag=[True])
    assert read_folder(tmp_path).npartitions == 3
    assert content(tmp_path) == {
        "x": [1, 2, 3, 0.5],
        "early": [5, 6, 7, None],
        "code": ["7", "8", "9", "A7"],
        "blank": [None, None, None, 2],
        "late": [None, None, None, "web"],
        "flag": [None, None, None, True],
    }


def test_files_that_hold_no_rows_are_passed_over(write, tmp_path):
    write("a.parquet", x=[1])
    write("b_000", x=[2])
    write("c.parquet", x=pa.array([], pa.int64()))
    write("_temporary/a.parquet", x=[3])
    for name in ("._a.parquet", "_SUCCESS", ".a.parquet.crc", "README", "notes.txt"):
        (tmp_path / name).write_bytes(b"\0\5\26\7")
    assert content(tmp_path) == {"x": [1, 2]}


def test_json_and_far_times(tmp_path):
    never = np.array(["9999-12-31"], "datetime64[us]")
    table = pa.table({"extra": pa.array(["{}"], pa.json_()), "until": never})
    options = {"store_schema": False, "use_deprecated_int96_timestamps": True}
    parquet.write_table(table, tmp_path / "a.parquet", **options)
    assert content(tmp_path) == {"extra": ["{}"], "until": [pd.Timestamp(never[0])]}


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: b"", lambda data: b"PAR1\xff" + data[5:]]
)
def test_a_damaged_file_is_named(damage, write, tmp_path):
    for name in "abc":
        write(f"{name}.parquet", x=[1, 2])
    (tmp_path / "b.parquet").write_bytes(damage((tmp_path / "b.parquet").read_bytes()))
    with pytest.raises(ShapShiftError, match=r"b\.parquet' is damaged"):
        content(tmp_path)


def test_a_column_of_two_kinds_is_refused(write, tmp_path):
    write("a.parquet", x=[1])
    write("b.parquet", x=[pd.Timestamp("2024")])
    with pytest.raises(ShapShiftError, match=r"'x' is int64 in .*a\.parquet.*b\.parquet"):
        read_folder(tmp_path)


@pytest.mark.parametrize("cause", ["store", "channel"])
def test_the_cause_is_found_in_a_partition_or_a_late_column(cause, tmp_path):
    rng = np.random.default_rng(0)
    for year, store, rows in (
        (2023, "01", 800),
        (2023, "02", 200),
        (2024, "01", 200),
        (2024, "02", 800),
    ):
        table = pd.DataFrame(
            {"score": rng.normal(5 * (store == "02"), 1, rows), "x": rng.random(rows)}
        )
        folder = tmp_path / f"year={year}" / (f"store={store}" if cause == "store" else store)
        folder.mkdir(parents=True)
        if cause == "channel" and store == "02":
            table["channel"] = "web"
        table.to_parquet(folder / "a.parquet")
    p, q, split_on = shapshift.read_groups(tmp_path, p_rule="year = 2023")
    factors = shapshift.explain("score", p, q, split_on=split_on).factors
    assert factors["feature"].iloc[0] == cause
    assert factors["value"].iloc[0] == pytest.approx(3, abs=0.2)
