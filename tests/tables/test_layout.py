"""Totals, footnotes and units are no data, and every ordinary row is."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from shapshift import read_table
from shapshift.tables.reading import read_cells, type_together

SUMMED = ["units", "amount"]


def sales(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "region": rng.choice(["North", "South", "East"], rows),
            "shop": rng.choice(["Mall", "Web"], rows),
            "units": rng.integers(0, 9, rows),
            "amount": rng.lognormal(4, 1, rows).round(2),
        }
    )
    return table.sort_values(["region", "shop"], ignore_index=True)


def total(table, **labels):
    sums = {name: table[name].sum().round(2) for name in SUMMED if name in table}
    return pd.DataFrame([{**labels, **sums}]).reindex(columns=table.columns)


def as_csv(*parts, **options):
    return pd.concat([part.astype(object) for part in parts]).to_csv(index=False, **options)


def read(content):
    return type_together([read_cells(content.encode() if isinstance(content, str) else content)])[0]


@pytest.mark.parametrize("label", [None, "Total", "Ergebnis", "All", "合計"])
@pytest.mark.parametrize("rows", [8, 200, 25_000])
def test_a_total_first_or_last_is_left_out(label, rows):
    table = sales(rows)
    row = total(table, region=label)
    for text in (as_csv(table, row), as_csv(row, table), as_csv(table, row) + "Source: survey\n"):
        assert_frame_equal(read(text), table)


def test_a_total_is_left_out_aloud():
    with pytest.warns(UserWarning, match="the last row, which holds the totals"):
        table = read_table(b"a,b\nx,1\ny,2\nTotal,3\n")
    assert table.to_dict("list") == {"a": ["x", "y"], "b": [1, 2]}


@pytest.mark.parametrize("order", [1, -1])
def test_a_total_that_is_short_set_apart_or_beside_the_averages(order):
    table = sales(200).assign(remark="none of note")
    summed = f"Alle,,{table['units'].sum()},{table['amount'].sum():.2f}\n"
    averaged = f"Mittel,,{table['units'].mean():.2f},{table['amount'].mean():.2f},\n"
    for rows in ([summed], ["\n", summed, "\n"], [summed, averaged]):
        with pytest.warns(UserWarning, match="the totals"):
            found = read_table((as_csv(table) + "".join(rows[::order])).encode())
        assert_frame_equal(found, table)


def test_totals_of_other_tables():
    table, rng = sales(200), np.random.default_rng(1)
    numbered = table.assign(region=range(1, 201))
    flags = table[["region"]].assign(units=rng.integers(0, 2, 200))
    signed = table.assign(amount=rng.normal(0, 50, 200).round(2), units=0)
    for clean in (numbered, flags, signed):
        assert_frame_equal(read(as_csv(clean, total(clean, region="Alle"))), clean)
    assert_frame_equal(read(as_csv(table[SUMMED], total(table[SUMMED]))), table[SUMMED])
    assert_frame_equal(read(as_csv(table[:150], total(table[:150]), table[150:])), table)

    exact = table.assign(amount=rng.lognormal(4, 1, 200), units=rng.random(200))
    averaged = total(exact).assign(units=exact["units"].mean())
    shown = pd.concat([exact, averaged]).round(1).to_csv(index=False, sep=";", decimal=",")
    assert_frame_equal(read(shown), exact.round(1))

    pd.concat([table, total(table)]).to_excel(book := io.BytesIO(), index=False)
    assert_frame_equal(read(book.getvalue()), table)


@pytest.mark.parametrize("is_above", [False, True])
@pytest.mark.parametrize("rows", [12, 300, 25_000])
@pytest.mark.parametrize(
    "labels",
    [{}, {"region": "{} Ergebnis"}, {"region": "{}"}, {"region": "{}", "shop": "All"}],
    ids=str,
)
def test_subtotals_are_left_out(labels, rows, is_above):
    table, parts = sales(rows), []
    for region, group in table.groupby("region"):
        row = total(group, **{name: label.format(region) for name, label in labels.items()})
        parts += [row, group] if is_above else [group, row]
    assert_frame_equal(read(as_csv(*parts)), table)
    assert_frame_equal(read(as_csv(*parts, total(table, region="All"))), table)


def test_two_levels_of_subtotals_and_groups_of_one_row():
    for seed in range(10):
        table, parts = sales(30, seed), []
        for region, group in table.groupby("region"):
            for shop, own in group.groupby("shop"):
                parts += [own, total(own, region=region, shop=f"{shop} sum")]
            parts.append(total(group, region=f"{region} sum"))
        assert_frame_equal(read(as_csv(*parts, total(table))), table, obj=f"seed {seed}")


def test_an_ordinary_row_is_never_dropped():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        rows = int(rng.choice([3, 5, 10, 40, 300]))
        counts = rng.poisson(rng.choice([0.02, 0.5, 3]), rows)
        pool = {
            "name": [f"customer {row}" for row in range(rows)],
            "group": rng.choice(["a", "b", "rare", ""], rows, p=[0.6, 0.3, 0.05, 0.05]),
            "count": counts,
            "cost": (counts * 9.99).round(2),
            "cycle": np.arange(rows) % 3 + 1,
            "code": rng.choice([1, 1, 1, 1, 1, 2, 4, 5, 8], rows),
            "rating": np.append(rng.integers(1, 6, rows - 1), 999),
            "size": np.sort(rng.pareto(1, rows) * 100).astype(int),
        }
        table = pd.DataFrame(pool)[[rng.choice(["count", "code"]), *rng.choice(list(pool), 2)]]
        table = table.loc[:: rng.choice([1, -1]), ~table.columns.duplicated()]
        assert len(read(as_csv(table))) == rows, seed


@pytest.mark.parametrize(
    "last",
    [
        total(sales(), region="North", shop="Web"),  # the sums, but labelled like data
        pd.DataFrame([{"region": "Total", "shop": "Web", "units": 3, "amount": 9.5}]),
        pd.DataFrame([{"units": 3, "amount": 1e6}]),
        pd.DataFrame([{"region": "North"}]),
        pd.DataFrame([{"region": "West"}]),
        pd.DataFrame([{"region": "The far, far north-west", "shop": "Web"}]),
    ],
)
def test_an_odd_last_row_stays(last):
    assert len(read(as_csv(sales(), last))) == len(read(as_csv(last, sales()))) == 61


@pytest.mark.parametrize("first", ["region", "units"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Source: national survey"],
        ["Source: national survey, 2021"],
        ["", "Provisional"],
        ["* provisional", "Figures are rounded, so they may not, in every case, add up, sadly."],
        ["", "Notes", "1 Without returns", "", "Exported,2024-05-06"],
        ["(60 rows)"],
        ["-----", "End"],
        ["出典：総務省"],
    ],
    ids=lambda lines: lines[-1][:12],
)
def test_footnotes_are_skipped(lines, first):
    table = sales()
    table = table[[first, *table.columns.drop(first)]]
    typed = as_csv(table) + "\n".join(lines)
    padded = as_csv(table, pd.DataFrame({first: lines}))
    pd.concat([table, pd.DataFrame({first: lines})]).to_excel(book := io.BytesIO(), index=False)
    for content in (typed, padded, book.getvalue()):
        assert_frame_equal(found := read(content), table)
        assert "below the table" in found.attrs["notes"][-1]


@pytest.mark.parametrize(
    "units",
    [
        ",,pieces,EUR",
        ",,,$",
        "-,-,[1],[1000 EUR]",
        "name,type,Anzahl,Betrag",
        "---,---,---,---",
        ",,-,-",
    ],
)
def test_a_row_of_units_is_skipped(units):
    table = sales()
    header, body = as_csv(table, total(table)).split("\n", 1)
    assert_frame_equal(found := read(f"{header}\n{units}\n{body}"), table)
    assert any("row of units" in note for note in found.attrs["notes"])


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("share", [0.03, 0.5, 0.9, 1])
def test_rows_may_omit_their_empty_last_cells(separator, share):
    table, rng = sales(200), np.random.default_rng(0)
    table["remark"] = np.where(rng.random(200) < share, None, "late")
    table.loc[table["remark"].isna() & (rng.random(200) < 0.5), "amount"] = np.nan
    whole = (
        as_csv(table, sep=separator)
        if separator == ","
        else table.to_csv(index=False, sep=separator, decimal=",")
    )
    short = "".join(line.rstrip(separator) + "\n" for line in whole.splitlines())
    assert_frame_equal(found := read(f"Sales\n{short}"), read(whole))
    assert "short rows as empty" in found.attrs["notes"][-1]


@pytest.mark.parametrize("separator", " ,;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_NONNUMERIC, csv.QUOTE_MINIMAL])
def test_row_names_as_r_writes_them(separator, quoting):
    table = sales().assign(year=2024, age=range(20, 80)).rename(index=lambda row: str(row + 1))
    text = table.to_csv(sep=separator, quoting=quoting, index_label=False)
    assert_frame_equal(read(text), read(table.to_csv()))
