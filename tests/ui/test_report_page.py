import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import shapshift
from shapshift import Names
from shapshift.cli import main
from shapshift.engine.options import Options, Route, no_progress
from shapshift.home import APP_HOME
from shapshift.models.loading import model_bytes
from shapshift.tables.conditions import Membership, Threshold
from shapshift.tables.examples import HOUSING
from shapshift.tables.rules import Rule
from shapshift.ui.data import Data, Source
from shapshift.ui.examples import example_work
from shapshift.ui.fitted import Fitted
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace
from tests.report.cases import customers

AWKWARD = '-it\'s "$(touch oops)" `a` \\ ü'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(space):
    page = AppTest.from_file(APP_HOME / "pages" / "report.py", default_timeout=300)
    page.session_state["workspace"] = lambda: space
    assert not page.run().exception
    return page


def source(*names):
    return Source.read([(name, Path(name)) for name in names])


def two_files():
    names = (f"{AWKWARD}.csv", "q.csv")
    for name, side in zip(names, customers(), strict=True):
        side.rename(columns={"age": AWKWARD}).to_csv(name, index=False)
    data = Data.of(source(*names).with_type("region", "text").typed(), None)
    options = Options(cutoff=0.5, weights=AWKWARD, exclude=[AWKWARD, "customer_id"], seed=4)
    wording = Names(
        AWKWARD, "June", "pass rate", "%", {"income": AWKWARD}, {"region": {"north": "N"}}
    )
    route = Route(max_leaves=3, first_split=Threshold("income", 40_000))
    return Work(data, Fitted("score"), options, route, wording).analysed(no_progress)


def one_file_and_a_saved_tree():
    p, q = customers()
    pd.concat([p.assign(wave=AWKWARD), q.assign(wave="b")]).to_csv("all.csv", index=False)
    data = Data.of(source("all.csv").typed(), Rule((Membership("wave", (AWKWARD,)),)))
    tree = shapshift.explain("score", *customers(seed=2), method="naive").tree
    return Work(data, Fitted("score"), route=Route(tree=tree)).analysed(no_progress)


def two_sheets():
    with pd.ExcelWriter("book.xlsx") as book:
        for name, side in zip(("May", "June"), customers(300), strict=True):
            side.to_excel(book, sheet_name=name, index=False)
    sheets = source("book.xlsx", "book.xlsx").with_sheet(1, "June").typed()
    return Work(Data.of(sheets, None), Fitted("score")).analysed(no_progress)


def a_chosen_encoding():
    for name, side, encoding in zip("pq", customers(300), ("utf-8", "cp850"), strict=True):
        side.rename(columns={"income": "Größe"}).to_csv(name, index=False, encoding=encoding)
    files = source("p", "q").with_encoding(1, "cp850").typed()
    return Work(Data.of(files, None), Fitted("score")).analysed(no_progress)


def a_model_trained_here():
    work = example_work(HOUSING)
    Path("model.skops").write_bytes(model_bytes(work.fitted.model))
    return work


def as_a_shell_reads(command):
    script = f"shapshift() {{ printf '%s\\0' \"$@\"; }}\n{command}"
    words = subprocess.run(["sh", "-c", script], capture_output=True, check=True).stdout
    return os.fsdecode(words).split("\0")[:-1]


@pytest.mark.parametrize(
    "make",
    [two_files, one_file_and_a_saved_tree, two_sheets, a_chosen_encoding, a_model_trained_here],
)
def test_the_command_and_the_python_repeat_the_analysis(make):
    work = make()
    work.explanation.to_json("explanation.json")
    command, python = (block.value for block in opened(Workspace(work)).code[:2])
    assert main([*as_a_shell_reads(command), "--json", "again.json"]) == 0
    exec(python, script := {})
    for again in (shapshift.load_explanation("again.json"), script["explanation"]):
        assert again.summary() == work.explanation.summary()
        pd.testing.assert_frame_equal(again.factors, work.explanation.factors, check_exact=True)
    assert not Path("oops").exists()


def test_the_page_offers_each_file_and_each_factors_sql():
    space = Workspace(two_files())
    page, found = opened(space), space.explanation
    files = [button.proto.label for button in page.get("download_button")]
    assert files == ["report.html", "report.xlsx", "factors.csv", "explanation.json"]
    for node in found.ranked.tolist():
        page.selectbox[0].set_value(node).run()
        assert [block.value for block in page.code[2:]] == [f"WHERE {c}" for c in found.sql(node)]


@pytest.mark.parametrize("button", [0, 1])
def test_saved_work_is_measured_on_the_data_or_opened_without_it(button, monkeypatch):
    went = []
    monkeypatch.setattr("streamlit.switch_page", went.append)
    space = Workspace(two_sheets())
    saved = shapshift.explain("score", *customers(seed=2), method="naive")
    page = opened(space)
    page.file_uploader[0].upload("saved.json", saved.to_json().encode()).run()
    page.button[button].click().run()
    assert (went, space.explanation.tree) == (["pages/explanation.py"], saved.tree)
    assert space.has_analysis == (button == 0)
    assert space.explanation.figures.rows[0, 0] == (300, 1200)[button]
    assert len(opened(space).code) == (4, 2)[button]


def test_a_wrong_file_loses_no_work():
    space = Workspace(two_sheets())
    page, before = opened(space), space.explanation
    page.file_uploader[0].upload("model.json", b"{}").run()
    assert "not a saved explanation" in page.error[0].value
    assert space.explanation is before


def test_with_no_model_the_page_leads_on_and_can_still_reopen():
    page = opened(Workspace(replace(two_sheets(), fitted=None).analysed(no_progress)))
    assert (page.button[0].label, len(page.file_uploader)) == ("Choose a model", 1)
