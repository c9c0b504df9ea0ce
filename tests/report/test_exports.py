import csv
import html
import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import shapshift
from shapshift import Names
from shapshift.report.delimited import factors_csv
from shapshift.tables.conditions import Membership, Threshold
from tests.report.cases import customers, measured

NORTH, LOW = Membership("region", ("north",)), Threshold("income", 40_000)
PLANTED = [NORTH, LOW, None, None, None]
MARKUP = '</script><img src=x onerror="alert(1)">'


@pytest.fixture(scope="module")
def found():
    return shapshift.explain("score", *customers(), names=Names("May", "June", "risk", "%"))


def workbook(found):
    return openpyxl.load_workbook(io.BytesIO(found.to_excel()))


def own_html(found):
    """Without Plotly's code."""
    return found.to_html().partition("<script>")[0]


def shared_texts(found):
    book = zipfile.ZipFile(io.BytesIO(found.to_excel()))
    cells = "".join(book.read(name).decode() for name in book.namelist())
    return own_html(found), cells, factors_csv(found).decode()


def test_the_report_leads_with_the_sentence_then_charts_checks_and_method(found):
    text = html.unescape(own_html(found))
    sentences = found.summary().split(". ")[:2]
    parts = [*sentences, found.verdict.headline, 'id="waterfall"', 'id="tree"', "<h2>Method"]
    positions = [text.index(part) for part in parts]
    assert positions == sorted(positions)
    assert not re.search(r'(src|href)="', text)


def test_the_report_does_not_grow_with_the_rows():
    small, large = (len(own_html(measured(PLANTED, *customers(n)))) for n in (1000, 30_000))
    assert abs(large - small) < 0.1 * small


def test_the_workbook_holds_the_figures_as_formatted_numbers(found):
    book = workbook(found)
    assert book.sheetnames == ["Summary", "Factors", "Leaves", "Settings"]
    header, first = list(book["Factors"].rows)[:2]
    top = found.factors.iloc[0]
    assert [cell.value for cell in header[2:4]] == ["Share in May", "Share in June"]
    assert [cell.value for cell in first[:2]] == [top["given"], top["condition"]]
    numbers = top[["p", "q", "value", "low", "high"]].tolist()
    assert [cell.value for cell in first[2:7]] == pytest.approx(numbers, rel=1e-14)
    assert [cell.number_format for cell in first[3:5]] == ["0.0%", "+#,##0.0%;-#,##0.0%;#,##0.0%"]
    assert ("Reference (P)", "May: 1,200 rows") in list(book["Settings"].values)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "{=1}", "<r><t>x</t></r>"])
def test_no_label_becomes_a_formula(text):
    p, q = (side.rename(columns={"region": text}) for side in customers(100))
    tests = [Membership(text, ("north", "a;=2")), LOW, None, None, None]
    found = measured(tests, p, q, names=Names(text, "Q"), features=[text])
    book = workbook(found)
    assert {cell.data_type for sheet in book for row in sheet.rows for cell in row} == {"s", "n"}
    assert dict(book["Settings"].values)["Columns allowed"].rstrip() == text
    for separator in ",;":
        rows = csv.reader(io.StringIO(factors_csv(found).decode()), delimiter=separator)
        texts = [cell.strip() for row in rows for cell in row if not re.match(r"-0\.", cell)]
        assert not [cell for cell in texts if cell.startswith(tuple("=+-@"))]


def test_markup_stays_text():
    names = Names(MARKUP, MARKUP + "q", MARKUP, MARKUP, {"income": MARKUP})
    found = measured(PLANTED, *customers(), names=names)
    for page in (own_html(found), found._repr_html_()):
        assert "<img" not in page
        assert MARKUP in html.unescape(page)


def test_small_subgroups_fold_into_one_line_that_keeps_the_sum():
    p, q = customers()
    q.loc[:6, ["region", "score"]] = ["Lilliput", 77.7]
    q.loc[7:8, "age"] = 117
    tests = [Membership("region", ("Lilliput",)), None, Threshold("age", 116), *PLANTED, None]
    found = measured(tests, p, q)
    factors, leaves = (list(workbook(found)[name].values)[1:] for name in ("Factors", "Leaves"))
    assert (len(factors), len(leaves)) == (3, 4)
    assert factors[-1][:2] == ("subgroups of under 10 rows", "2 factors, combined")
    assert leaves[-1][:3] == ("2 subgroups of under 10 rows, combined", 0, 9)
    total = sum(row[4] for row in factors) + sum(row[7] for row in leaves)
    assert total == pytest.approx(found.shift)
    for text in shared_texts(found):
        assert not re.search(r"is Lilliput|\b77\.7|age (>|&gt;|\\u0026gt;) 116", text)
    assert "region is Lilliput" in json.loads(found.to_json())["summary"]


def test_a_band_that_has_few_rows_left_is_not_named():
    def side(seed, shares):
        shop = np.random.default_rng(seed).choice(["ant", "bee", "cat", "Lilliput"], 3000, p=shares)
        return pd.DataFrame(
            {
                "shop": shop,
                "score": [
                    len(name) + "aeiou".count(name[0]) + (name == "bee") / 3 for name in shop
                ],
            }
        )

    tree = shapshift.explain(
        "score", side(0, [0.5, 0.2, 0.25, 0.05]), side(1, [0.2, 0.3, 0.45, 0.05])
    ).tree
    found = shapshift.explain(
        "score", side(2, [0.5, 0.25, 0.25, 0]), side(3, [0.2, 0.3, 0.499, 0.001]), tree=tree
    )
    assert any("Lilliput" in found.subgroup(band.node) for band in found.records[0].bands)
    assert 'id="bands' in own_html(found)
    assert not any("Lilliput" in text for text in shared_texts(found))


def test_the_mean_of_a_few_rows_is_left_blank():
    p, q = customers()
    p.loc[:0, ["region", "score"]] = ["east", 4.321]
    q.loc[:50, "region"] = "east"
    found = measured([Membership("region", ("east",)), None, None], p, q)
    assert not any("4.321" in text for text in shared_texts(found))
    assert "4.321" in found.to_json()


def test_no_export_holds_an_identifier(found):
    assert not any("CUST0" in text for text in (*shared_texts(found), found.to_json()))


@pytest.mark.parametrize("count", [1, 40])
def test_identifiers_that_a_tree_lists_are_withheld(count):
    p, q = customers()
    listed = Membership("customer_id", (*p["customer_id"][:count], *q["customer_id"][: count - 1]))
    found = measured([listed, None, *PLANTED], p, q)
    assert "CUST0" in " ".join(found.factors["given"])
    for text in shared_texts(found):
        assert "CUST0" not in text
        assert "withheld value" in text


def test_a_unit_is_never_named_however_many_rows_it_has():
    p, q = (side.assign(customer_id=side["customer_id"].str[:-2]) for side in customers())
    found = measured(
        [Membership("customer_id", ("CUST0001",)), None, None], p, q, unit="customer_id"
    )
    assert not any("CUST0" in text for text in shared_texts(found))


@pytest.mark.parametrize("rows", [1, 4, 300])
def test_every_export_copes_with_a_leaf_for_each_row_and_with_no_split(rows):
    p, q = customers(rows)
    model = DecisionTreeRegressor(random_state=0).fit(p[["income", "age"]], p["score"])
    for found in (shapshift.explain(model, p, q, method="tree"), measured([None], p, p)):
        values = [row[4] for row in list(workbook(found)["Factors"].values)[1:]]
        assert sum(values) + found.unexplained == pytest.approx(found.shift)
        for page in (own_html(found), found._repr_html_()):
            assert found.scale.level(found.mean_q) in page
            assert not re.search(r"\b(nan|inf|None)\b", page)


def test_a_notebook_shows_the_sentence_and_a_waterfall_without_scripts(found):
    page = found._repr_html_()
    assert found.summary() in " ".join(html.unescape(re.sub("<.*?>", "", page)).split())
    bars = re.findall(r"left:([\d.]+)%;width:([\d.]+)%", page)
    lengths = [*found.factors["value"].abs(), abs(found.unexplained)]
    scale = float(bars[0][1]) / lengths[0]
    assert [float(width) for _, width in bars] == pytest.approx(
        [scale * x for x in lengths], abs=0.03
    )
    assert "<script" not in page
