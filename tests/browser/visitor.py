"""One person at the dashboard."""

from playwright.sync_api import expect

from tests.ui.bookings import as_csv

PATIENCE = 180_000  # milliseconds; the first start compiles


class Visitor:
    def __init__(self, context, url):
        self.url, self.foreign_requests = url, []
        context.on("request", self._note)
        context.set_default_timeout(PATIENCE)
        self.page = context.new_page()
        self.main = self.page.get_by_test_id("stMain")

    def _note(self, request):
        if not request.url.startswith((self.url + "/", "data:", "blob:")):
            self.foreign_requests.append(request.url)

    def click(self, name):
        self.main.get_by_role("button", name=name).first.click()

    def upload(self, name, table):
        self.settle()
        file = {"name": name, "mimeType": "text/csv", "buffer": as_csv(table)}
        self.page.locator("input[type=file]").first.set_input_files(file)

    def go_to(self, title):
        before = self.main.locator("h1").inner_text()
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
        expect(self.main.locator("h1")).not_to_have_text(before)
        self.settle()

    def settle(self):
        self.main.locator("h1").wait_for()
        self.page.locator("[data-test-script-state=notRunning]").wait_for()
        expect(self.page.get_by_test_id("stException")).to_have_count(0, timeout=1000)

    def sees(self, text):
        expect(self.main).to_contain_text(text)
