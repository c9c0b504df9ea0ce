"""Clicks on charts, which only a browser can make."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def click_mark(visitor, chart, index):
    """Plotly listens on a layer above its marks, and acts on the mark that was last hovered."""
    mark = visitor.page.locator(f".st-key-{chart} .bars .point").nth(index)
    mark.hover(force=True)
    visitor.page.locator(f".st-key-{chart} .hovertext").first.wait_for()
    mark.click(force=True)


def test_a_bar_opens_its_subgroup_every_time_and_so_does_a_node(visit):
    visitor = visit()
    drawer = visitor.page.get_by_role("dialog")
    highlight = visitor.page.locator(".st-key-waterfall .bars").first.locator("[style*='0.16']")
    visitor.settle()
    for chart, index, text in [("waterfall", 1, "income")] * 2 + [("tree", 2, "employment")]:
        click_mark(visitor, chart, index)
        expect(drawer.get_by_role("heading").first).to_contain_text(text)
        expect(drawer.locator(".js-plotly-plot")).to_be_visible()
        visitor.settle()
        drawer.get_by_role("button", name="Close").click()
        expect(drawer).to_have_count(0)
        expect(highlight).to_have_count(0)


def test_forces_show_both_ways_a_column_opens_and_so_do_the_small_factors(visit):
    rng, rows = np.random.default_rng(0), 40_000
    is_late = np.arange(rows) >= rows / 2
    moves = {"notice": 0.8, "price": -0.6, "nights": 0.15, "guests": 0.15, "visits": 0.15}
    table = pd.DataFrame(
        {name: rng.normal(move * is_late).round(2) for name, move in moves.items()}
    )
    table = table.assign(year=2016 + is_late, target=table @ [1, 1, 0.3, 0.3, 0.3])
    visitor = visit("data")
    visitor.upload("stays.csv", table)
    visitor.click("Choose a model")
    visitor.click(re.compile("^Train$"))
    visitor.click("See the explanation")
    visitor.sees(
        re.compile(r"larger forces.*change in notice accounts for \+.*price accounts for −", re.S)
    )
    visitor.sees("You can rely on this explanation")
    waterfall = visitor.page.locator(".st-key-waterfall")
    expect(waterfall).to_contain_text(re.compile("PUSHED IT UP.*HELD IT DOWN.*smaller factors"))
    visitor.settle()
    rows = waterfall.locator(".bars").first.locator(".point").count()
    click_mark(visitor, "waterfall", rows - 3)  # Above the unexplained part and Q.
    expect(waterfall).to_contain_text("guests")
    visitor.settle()
    click_mark(visitor, "waterfall", 2)
    drawer = visitor.page.get_by_role("dialog")
    expect(drawer.get_by_role("heading").first).to_have_text("notice")
    expect(drawer.locator(".js-plotly-plot")).to_contain_text("By itself")


def test_a_trees_bar_makes_it_the_one_in_use(visit):
    visitor = visit("trees")
    visitor.settle()
    click_mark(visitor, "members", 50)
    visitor.sees("In use: tree 50")
