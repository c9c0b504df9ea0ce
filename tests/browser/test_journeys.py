import re

import pytest
from playwright.sync_api import expect

from shapshift.tables.subscriptions import make_subscriptions
from tests.ui.bookings import bookings

pytestmark = pytest.mark.browser

TRAIN = re.compile("^Train$")
PAGES = ("Data", "Model", "Explanation", "Trees", "Checks", "Features", "Timeline", "Report")


def test_the_app_opens_on_a_finished_example(visit):
    visitor = visit()
    visitor.sees("The approval rate fell")
    expect(visitor.page.locator(".js-plotly-plot").nth(1)).to_be_visible()
    assert visitor.page.url == visitor.url + "/"


def test_a_newcomer_explains_their_own_table_and_a_refresh_keeps_it(visit):
    visitor = visit("data")
    visitor.upload("bookings.csv", bookings())
    visitor.click("Choose a model")
    visitor.click(TRAIN)
    visitor.sees("Held-out AUC")
    visitor.sees("status gives the target away")
    visitor.click("See the explanation")
    sentence = re.compile(r"is_canceled rose from .* in 2016 to .* in 2017.*deposit is", re.S)
    visitor.sees(sentence)
    charts = visitor.page.locator(".js-plotly-plot")
    expect(charts.nth(1)).to_contain_text("deposit")
    assert not re.search("arrival_year|status", " ".join(charts.all_text_contents()))

    visitor.page.reload()
    visitor.sees(sentence)
    visitor.go_to("Data")
    visitor.main.get_by_test_id("stDataFrame").first.hover()
    expect(visitor.page.get_by_role("button", name="Search")).to_be_visible()
    assert visitor.page.get_by_role("button", name="Download as CSV").count() == 0
    visitor.click("Clear my work")
    visitor.page.get_by_role("button", name="Clear it").click()
    visitor.sees("40,000 rows")


def test_names_that_look_like_markup_show_as_they_are(visit):
    column = '![i](//x.invalid/i) <b>a</b> $x$ "*b*" :smile: www.x.invalid'
    label = ":red[a] -> `b` <a href='//x.invalid'>c</a>"
    table = bookings(2000).replace({"deposit": {"none": label, "paid": f"_{label}_"}})
    table = table.rename(columns={"deposit": column, "status": "**s** [t](//x.invalid)"})
    visitor = visit("data")
    visitor.upload("[a](b) *c*.csv", table)
    visitor.sees("[a](b) *c*.csv")
    visitor.click("Choose a model")
    visitor.click(TRAIN)
    visitor.sees("**s** [t](//x.invalid) gives the target away")
    visitor.go_to("Explanation")
    visitor.sees(column)
    visitor.sees(label)
    for title in (*PAGES[3:], "Data"):
        visitor.go_to(title)
        assert visitor.main.locator("img[src*=invalid], a[href*=invalid], svg a").count() == 0


def test_eight_visitors_at_once_see_only_their_own_work(visit):
    # Eight browsers drawing charts would take most of the tests' time.
    visitors = [visit("data", charts=False) for _ in range(8)]
    for number, visitor in enumerate(visitors):
        table = bookings(2000, number).rename(columns={"status": f"secret_{number}"})
        visitor.upload(f"secret_{number}.csv", table)
    for step in ("Choose a model", TRAIN):
        for visitor in visitors:
            visitor.click(step)
    for number, visitor in enumerate(visitors):
        visitor.sees(f"secret_{number} gives the target away")
        assert set(re.findall(r"secret_\d", visitor.page.content())) == {f"secret_{number}"}


def test_long_training_leaves_other_visitors_free(visit):
    trainer, other = visit("model"), visit("data")
    other.settle()
    trainer.main.get_by_text("Random forest", exact=True).click()
    trainer.main.get_by_text("Size, rows and columns").click()
    trainer.settle()
    for label, size in (("Trees", "1000"), ("Leaves per tree", "4096")):
        trainer.main.get_by_role("spinbutton", name=label).fill(size)
        trainer.page.keyboard.press("Enter")
    trainer.click(TRAIN)
    trainer.sees("of 1,000")
    other.go_to("Explanation")
    other.sees("The approval rate fell")
    assert "of 1,000" in trainer.main.inner_text()


def choose(visitor, label, option):
    visitor.settle()
    visitor.main.get_by_role("combobox", name=re.compile(label)).first.click()
    visitor.page.get_by_role("option", name=option, exact=True).click()


def test_a_stale_model_is_shown_against_outcomes_and_then_explained_like_with_like(visit):
    table = make_subscriptions().query("renewal_date < '2025-09-01'").drop(columns="churn_score")
    visitor = visit("data")
    visitor.upload("renewals.csv", table.assign(year=table.renewal_date.dt.year))
    visitor.click("Choose a model")
    choose(visitor, "Column to predict", "churned")
    visitor.main.get_by_text("Size, rows and columns").click()
    visitor.main.get_by_text("Learn from 2024 alone").click()
    visitor.click(re.compile("^Train$"))
    visitor.sees("Held-out")
    choose(visitor, "What to explain", "Its mean, beside what really happened")
    visitor.sees("Column of outcomes")
    visitor.settle()
    visitor.click("See the explanation")
    visitor.sees("The model did not follow reality")
    visitor.sees("Only rows that the model was not fitted to")
    visitor.click("Explain the gap")
    visitor.sees("Rows where channel is app and plan is basic")
    visitor.click("Compare January to August")
    visitor.sees("Only January to August is compared")
    visitor.click("Compare all the dates")
    visitor.sees("cover different parts of the year")
    visitor.settle()
