import datetime as dt
import io
import pickle
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from streamlit.testing.v1 import AppTest

from shapshift.cli import main
from shapshift.engine.options import no_progress
from shapshift.home import APP_HOME
from shapshift.models.loading import model_bytes
from shapshift.report.repeat import command, python
from shapshift.tables.examples import EXAMPLES
from shapshift.ui import changes
from shapshift.ui.data import Source
from shapshift.ui.examples import example_work
from shapshift.ui.report import run_of
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace
from tests.ui.bookings import as_csv, bookings

TABLE = bookings(3000)


class Page:
    """One page on one workspace, with widgets found by their labels."""

    def __init__(self, name, space):
        self.app = AppTest.from_file(str(APP_HOME / "pages" / f"{name}.py"), default_timeout=300)
        self.app.session_state["workspace"] = lambda: space
        self.run()

    def run(self):
        self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace

    def find(self, kind, label):
        return next(each for each in getattr(self.app, kind) if each.label == label)

    def set(self, kind, label, value):
        self.find(kind, label).set_value(value)
        self.run()

    def click(self, label, key=None):
        (self.app.button(key) if key else self.find("button", label)).click()
        self.run()

    def upload(self, *files):
        for uploader, (name, content) in zip(self.app.file_uploader, files, strict=True):
            uploader.upload(name, content)
        self.run()

    @property
    def errors(self):
        return [re.sub(r"\\(.)", r"\1", each.value) for each in self.app.error]


def with_table(table=TABLE):
    space = Workspace(Work())
    page = Page("data", space)
    page.upload(("bookings.csv", as_csv(table)))
    return space, page


def loaded(table=TABLE):
    source = Source.read([("bookings.csv", as_csv(table))])
    return Workspace(changes.new_files(Work(), source, no_progress))


def train(space, target=None):
    page = Page("model", space)
    if isinstance(space.model, str):
        page.set("segmented_control", "Source", "Train a model")
    page.find("radio", "Kind of model").set_value("tree")
    if target:
        page.find("selectbox", "Column to predict").set_value(target)
    page.click("Train")
    return page


def use_column(space, column):
    page = Page("model", space)
    page.set("segmented_control", "Source", "Use a column")
    page.find("selectbox", "Column to explain").set_value(column)
    page.click("Use this column")
    return page


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_opening_the_pages_on_an_example_changes_nothing(example):
    space = Workspace(example_work(example))
    before = space.work
    assert Page("data", space).find("selectbox", "Split by").value == example.rule.columns[0]
    assert Page("model", space).find("selectbox", "Column to predict").value == example.target
    assert space.work is before


def test_the_defaults_compare_years_and_learn_from_no_trap():
    space = loaded()
    assert (space.names.p, space.names.q) == ("2016", "2017")
    page = train(space)
    assert space.work.fitted.recipe.target == "is_canceled"
    assert space.work.fitted.features == ("deposit", "lead_time", "room", "country")
    assert space.explanation.factors.feature[0] == "deposit"
    assert 0.7 < float(page.find("metric", "Held-out AUC").value) < 0.9


def test_one_click_puts_a_column_back_and_trains_again():
    space = loaded()
    page = train(space)
    page.click(None, key="Put back-status")
    assert "status" in space.analysis.model.inputs
    assert space.work.fitted.trained.score == 1
    page.click(None, key="Set aside-status")
    assert "status" not in space.analysis.model.inputs


def test_a_model_trained_here_drops_the_new_split_column():
    space = loaded()
    train(space)
    page = Page("data", space)
    page.set("selectbox", "Split by", "lead_time")
    page.set("number_input", "The reference is at or below", 50.0)
    assert "lead_time" not in space.analysis.model.inputs
    assert len(space.analysis.rows.sides[0].scores) == (TABLE.lead_time <= 50).sum()
    assert space.explanation.names.p == "lead_time ≤ 50"


def test_each_kind_of_rule_selects_its_rows():
    space, page = with_table()
    page.set("multiselect", "Reference (P)", [2015, 2016])
    assert len(space.data.p) == (TABLE.arrival_year < 2017).sum()
    page.click("Swap")
    assert (space.names.p, len(space.data.p)) == ("2017", (TABLE.arrival_year == 2017).sum())

    page.set("selectbox", "Split by", "arrival_date")
    page.set("date_input", "Reference (P)", (dt.date(2016, 3, 1), dt.date(2016, 3, 31)))
    assert len(space.data.p) == TABLE.arrival_date.between("2016-03-01", "2016-03-31").sum()
    assert page.find("date_input", "Reference (P)").value[1] == dt.date(2016, 3, 31)

    page.find("text_input", "Reference (P): rule").set_value("country = PRT and lead_time < 99")
    page.find("text_input", "Comparison (Q): rule").set_value("")
    page.click("Apply the rule")
    in_p = (TABLE.country == "PRT") & (TABLE.lead_time < 99)
    assert (len(space.data.p), len(space.data.q)) == (in_p.sum(), (~in_p).sum())


def test_any_column_can_split_the_table():
    space, page = with_table(TABLE[:300])
    for column in TABLE.columns:
        page.set("selectbox", "Split by", column)
        assert space.data.split_on == (column,)


def test_bad_input_gets_a_sentence_and_the_work_stays():
    space = loaded(TABLE.assign(constant=1))
    page = use_column(space, "is_canceled")
    before = space.work
    assert "only one value" in train(space, target="constant").errors[0]

    page = Page("data", space)
    page.set("multiselect", "Reference (P)", [2016, 2017])
    assert "in common" in page.errors[0]

    page = Page("data", space)
    page.upload(("picture.png", b"\x89PNG\r\n\x1a\n" + bytes(200)))
    assert "picture.png" in page.errors[0]
    assert page.app.file_uploader[0].value is None
    assert space.work is before


def test_a_new_table_never_shows_the_old_result():
    space = loaded()
    train(space)
    space.memo("anything", lambda: 1)
    Page("data", space).upload(("next.csv", as_csv(bookings(500, seed=1))))
    assert space.work.explanation is None
    assert "anything" not in space.work.memo


def test_a_column_of_scores_carries_over_only_if_it_fits():
    space = loaded()
    use_column(space, "is_canceled")
    other = bookings(500, seed=1)
    Page("data", space).upload(("next.csv", as_csv(other)))
    assert space.explanation.mean_q == pytest.approx(
        other.is_canceled[other.arrival_year == 2017].mean()
    )
    Page("data", space).upload(("last.csv", as_csv(other.drop(columns="is_canceled"))))
    assert space.work.explanation is None
    assert "is_canceled" in space.work.remark


def test_two_files_are_named_after_themselves_and_can_be_swapped():
    space = Workspace(Work())
    page = Page("data", space)
    page.set("segmented_control", "Files", "Two files")
    page.upload(("may.csv", as_csv(TABLE[:200])), ("june.csv", as_csv(TABLE[200:500])))
    assert (space.names.p, len(space.data.p), space.data.rule) == ("may", 200, None)
    page.click("Swap the groups")
    assert (space.names.p, len(space.data.p), space.data.files[0]) == ("june", 300, "june.csv")


def test_an_ambiguous_date_is_asked_about():
    days = [f"0{day}/0{month}/2021" for day in range(1, 6) for month in range(1, 6)]
    space, page = with_table(pd.DataFrame({"opened": days, "score": np.arange(25) / 25}))
    assert space.data is None
    assert "opened" in page.app.warning[0].value
    page.click("Read as date, day first")
    assert space.work.pending is None
    assert space.data.whole.opened[1] == pd.Timestamp("2021-02-01")


def test_several_doubts_are_asked_about_together():
    days = [f"0{day}/0{month}/2021" for day in range(1, 6) for month in range(1, 6)]
    table = pd.DataFrame({"opened": days, "closed": days, "score": np.arange(25) / 25})
    space, page = with_table(table)
    assert [doubt.value.split()[1] for doubt in page.app.warning] == [r"\'opened\'", r"\'closed\'"]
    page.app.button(key="doubt-1-date, month first").click().run()
    page.click("Read as date, day first")
    assert space.data.whole.iloc[1].tolist()[:2] == [*pd.to_datetime(["2021-02-01", "2021-01-02"])]


def test_another_encoding_can_be_chosen():
    table = TABLE[:100].assign(city=["Łódź", "Kraków"] * 50)
    space = Workspace(Work())
    page = Page("data", space)
    page.upload(("a.csv", table.to_csv(index=False).encode("cp1250")))
    assert "Central European" in page.app.info[0].value
    for encoding, city in (("cp1252", "£ódŸ"), ("cp1250", "Łódź")):
        page.set("selectbox", r"Encoding of a\.csv", encoding)
        assert space.data.whole.city[0] == city


def test_a_file_that_hides_its_encoding_can_be_uploaded_with_it():
    table = TABLE[:99].assign(country=["アイルランド", "ブータン", "イラク"] * 33)
    space = Workspace(Work())
    page = Page("data", space)
    page.set("selectbox", "Encoding of text files", "cp932")
    page.upload(("a.csv", table.to_csv(index=False).encode("cp932")))
    assert space.data.whole.country.tolist() == table.country.tolist()


def test_a_type_can_be_overridden_and_restored():
    space = loaded()
    train(space)
    page = Page("data", space)
    page.set("selectbox", "Column", "room")
    page.set("selectbox", "Read it as", "text")
    assert space.analysis.usable.kinds["room"] == "category"
    page.set("selectbox", "Read it as", "as found")
    assert space.analysis.usable.kinds["room"] == "number"


def test_another_sheet_can_be_chosen():
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as book:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(book, sheet_name="a", index=False)
        TABLE[:100].to_excel(book, sheet_name="b", index=False)
        TABLE[:150].to_excel(book, sheet_name="c", index=False)
    space = Workspace(Work())
    page = Page("data", space)
    page.upload(("book.xlsx", buffer.getvalue()))
    for sheet, rows in (("b", 100), ("c", 150)):
        page.set("selectbox", r"Sheet of book\.xlsx", sheet)
        assert (len(space.data.whole), space.data.source.sheet) == (rows, sheet)


def test_names_reword_the_result_without_scoring_again():
    space = loaded()
    page = use_column(space, "lead_time")
    analysis = space.analysis
    page.set("text_input", "Call it", "wait")
    page.set("text_input", "Unit", "days")
    page = Page("data", space)
    page.set("text_input", "Call the reference", "last year")
    page.set("selectbox", "Column", "deposit")
    page.set("text_input", "Readable name", "down payment")
    assert re.match(r"The wait .* days.* last year", space.explanation.summary())
    assert space.explanation.names.column("deposit") == "down payment"
    assert space.analysis is analysis


def test_weights_and_cutoff_change_the_mean():
    space = loaded()
    use_column(space, "lead_time").set("number_input", "Cutoff", 150.0)
    Page("data", space).set("selectbox", "Weight of each row", "room")
    p = TABLE[TABLE.arrival_year == 2016]
    assert space.explanation.mean_p == pytest.approx(np.average(p.lead_time >= 150, weights=p.room))


def test_a_model_of_many_classes_starts_on_one():
    space = loaded()
    page = train(space, target="country")
    first = space.explanation.mean_p
    page.set("multiselect", "Class of interest", ["FRA", "PRT"])
    assert first + space.explanation.mean_p == pytest.approx(1)
    page.set("radio", "Output", "label")
    assert space.explanation.setting.output_kind == "rate"


def test_a_downloaded_model_loads_to_the_same_result_and_a_pickle_does_not_load():
    space = loaded()
    page = train(space)
    page.set("radio", "Output", "label")
    model, before = space.model, space.explanation
    page.set("segmented_control", "Source", "Load a model")
    page.upload(("model.json", pickle.dumps(model)))
    assert "skops.io.dump" in page.app.code[0].value
    assert space.model is model
    page.upload(("model.skops", model_bytes(model)))
    assert space.work.fitted.file == "model.skops"
    pd.testing.assert_frame_equal(space.explanation.factors, before.factors)


def test_a_model_without_names_waits_for_the_order_of_its_columns(tmp_path, monkeypatch, capsys):
    table, columns = TABLE[["arrival_year", "room", "lead_time"]], ["lead_time", "room"]
    model = DecisionTreeRegressor(max_depth=3).fit(table[columns].to_numpy(), TABLE.is_canceled)
    space = loaded(table)
    page = Page("model", space)
    page.set("segmented_control", "Source", "Load a model")
    page.upload(("model.skops", model_bytes(model)))
    label = "Its columns, in the order of training"
    assert not space.has_analysis
    assert page.find("multiselect", label).value == ["room", "lead_time"]
    page.set("multiselect", label, columns)
    page.click("Use this order")
    expected = model.predict(table.query("arrival_year == 2017")[columns].to_numpy()).mean()
    assert space.explanation.mean_q == pytest.approx(expected)
    assert space.work.unordered is None

    monkeypatch.chdir(tmp_path)
    (tmp_path / "bookings.csv").write_bytes(as_csv(table))
    (tmp_path / "model.skops").write_bytes(model_bytes(model))
    exec(python(run_of(space.work)))
    main(shlex.split(command(run_of(space.work)).replace("\\\n", ""))[1:])
    level = space.explanation.scale.level(expected)
    assert capsys.readouterr().out.count(level) >= 2


def test_the_example_opens_where_xgboost_does_not_start():
    code = """
import sys
sys.modules["xgboost"] = None
from shapshift.ui.opening import OPENING
print(OPENING.make().explanation.summary())
"""
    told = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code], cwd=APP_HOME)
    assert told.startswith(b"The approval rate fell")
