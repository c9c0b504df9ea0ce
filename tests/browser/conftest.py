import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.visitor import PATIENCE, Visitor


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    """The dashboard as the `shapshift` command starts it, from another folder."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, "-c", "from shapshift.cli import main; main()", "app", f"--port={port}"],
        cwd=tmp_path_factory.mktemp("elsewhere"),
        env={**os.environ, "STREAMLIT_SERVER_HEADLESS": "true"},
    )
    try:
        for _ in range(1200):
            assert server.poll() is None, "The server stopped."
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        # Even a failing test reaches no other host.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, url):
    """Opens a page as a new visitor. No page may crash, or ask anything of another host."""
    visitors = []

    def arrive(path="", charts=True):
        visitors.append(
            Visitor(
                browser.new_context(
                    viewport={"width": 1280, "height": 720}, reduced_motion="reduce"
                ),
                url,
            )
        )
        if not charts:  # Their script never arrives.
            visitors[-1].page.route("**/PlotlyChart.*.js", lambda route: None)
        visitors[-1].page.goto(f"{url}/{path}", wait_until="commit")
        return visitors[-1]

    yield arrive
    for visitor in visitors:
        crashes = visitor.page.get_by_test_id("stException").all_inner_texts()
        visitor.page.context.close()
        assert (crashes, visitor.foreign_requests) == ([], [])
