import pytest
from playwright.sync_api import expect

import shapshift
from tests.report.cases import customers

pytestmark = pytest.mark.browser


def test_the_report_draws_offline_and_prints(browser, tmp_path):
    markup = '</script><img src=x onerror="alert(1)">'
    names = shapshift.Names(markup, "June", columns={"income": "<b>$x$</b>"})
    shapshift.explain("score", *customers(), names=names).to_html(path := tmp_path / "report.html")
    with browser.new_page(offline=True) as page:
        events = []
        for kind in ("request", "pageerror", "console", "dialog"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(path.as_uri())
        expect(page.locator("#waterfall")).to_contain_text("<b>$x$</b> ≤ 40,000")
        expect(page.locator(".chart .plot-container")).to_have_count(page.locator(".chart").count())
        assert page.pdf().startswith(b"%PDF")
        assert events == [path.as_uri()]


def test_a_click_on_a_period_explains_it(visit):
    visitor = visit("timeline")
    visitor.sees("clear from Jan 2025 on")
    visitor.settle()
    panel = visitor.main.locator(".js-plotly-plot .nsewdrag").first
    panel.scroll_into_view_if_needed()
    box = panel.bounding_box()
    # The last of 24 months. Plotly takes a click only on a mark that it has seen hovered.
    visitor.page.mouse.move(box["x"] + box["width"] * 23.5 / 24, box["y"] + 20)
    expect(visitor.main.locator(".hovertext")).to_contain_text("Dec 2025")
    visitor.page.mouse.down()
    visitor.page.mouse.up()
    visitor.sees("% in Dec 2025.")


def test_saved_work_is_downloaded_and_reopened(visit, tmp_path):
    visitor = visit("report")
    visitor.settle()
    with visitor.page.expect_download() as download:
        visitor.click("explanation.json")
    download.value.save_as(path := tmp_path / "saved.json")
    visitor.page.locator("input[type=file]").set_input_files(path)
    visitor.click("Open it")
    visitor.sees("Why did it move?")
    visitor.sees(shapshift.load_explanation(path).factors["condition"][0])
    visitor.go_to("Timeline")
    visitor.sees("holds no rows")
