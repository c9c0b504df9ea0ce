"""Clicks on charts, which only a browser can make."""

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


def test_a_trees_bar_makes_it_the_one_in_use(visit):
    visitor = visit("trees")
    visitor.settle()
    click_mark(visitor, "members", 50)
    visitor.sees("In use: tree 50")
