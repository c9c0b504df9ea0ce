"""Each feature through the library, the command line and a browser, at several sizes."""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import shapshift
from benchmarks.common import best_time, peak_memory, print_table, synthetic_table

SIZES = ((700, 10), (100_000, 10), (100_000, 500), (1_000_000, 10), (5_000_000, 10))
PAGES = ("Trees", "Checks", "Features", "Timeline", "Report", "Data", "Model", "Explanation")
COMMAND = (sys.executable, "-m", "shapshift")


def workload(rows: int, columns: int, trees: int = 100) -> tuple:
    """XGBoost, and two sides with text columns, gaps, dates, a score and a cause."""
    from xgboost import XGBClassifier

    table, rng = synthetic_table(rows, columns, 0, messy=True), np.random.default_rng(0)
    is_q = np.arange(rows) >= rows // 2
    table["x1"] = table.x1.mask(is_q & (table.x0 > 0) & (rng.random(rows) < 0.5), table.x1.abs())
    score = table.x1 + table.x2 * table.x0 + table.x3.fillna(1) + (table.x4 == "kind 3")
    some = table[:10_000].astype(dict.fromkeys(table.select_dtypes("str"), "category"))
    model = XGBClassifier(n_estimators=trees, enable_categorical=True)
    model.fit(some, score[:10_000] + rng.normal(size=len(some)) > 0)
    days = pd.to_timedelta(np.arange(rows) * 730 // rows, "D")
    table = table.copy().assign(score=score, date=pd.Timestamp("2022-01-01") + days)
    return model, table, table[~is_q], table[is_q]


def library(rows: int, columns: int) -> dict:
    model, table, p, q = workload(rows, columns)
    repeats, done = 3 if rows * columns <= 10_000_000 else 1, shapshift.explain(model, p, q)
    jobs = {
        "explain, scores": lambda: shapshift.explain("score", p, q),
        "explain, XGBoost": lambda: shapshift.explain(model, p, q),
        "explain and checks": lambda: shapshift.explain(model, p, q).checks,
        "timeline": lambda: shapshift.timeline(model, table),
        "tree_shap": lambda: shapshift.tree_shap(model, table),
        "HTML, Excel, JSON": lambda: (done.to_html(), done.to_excel(), done.to_json()),
    }
    times = {name: best_time(job, repeats) for name, job in jobs.items()}
    return {"rows": f"{rows:,}", "columns": columns, **times}


def saved(folder: Path, rows: int, columns: int) -> None:
    model, table, p, q = workload(rows, columns)
    model.save_model(folder / "model.ubj")
    for name, part in (("all", table), ("p", p), ("q", q)):
        part.to_parquet(folder / f"{name}.parquet", index=False)


def command_line(rows: int, columns: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        saved(Path(folder), rows, columns)

        def seconds(*words: str) -> float:
            options = {"cwd": folder, "check": True, "stdout": subprocess.DEVNULL}
            return best_time(lambda: subprocess.run(words, **options), 5 if rows < 1000 else 2)

        explain = (*COMMAND, "explain", "p.parquet", "q.parquet")
        floor = seconds(sys.executable, "-c", "import pandas, numba")
        times = {
            "explain --score": seconds(*explain, "--score", "score"),
            "explain --model": seconds(*explain, "--model", "model.ubj"),
            "timeline --score": seconds(*COMMAND, "timeline", "all.parquet", "--score", "score"),
        }
    ratios = {name: f"{own:.2f} s ({own / floor:.1f}×)" for name, own in times.items()}
    return {"rows": f"{rows:,}", "columns": columns, **ratios}


@contextmanager
def dashboard(folder: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = (*COMMAND, "app", "p.parquet", "q.parquet", "--model=model.ubj", f"--port={port}")
    headless = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    server = subprocess.Popen(words, cwd=folder, env=headless, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()


def browser(rows: int, columns: int) -> dict:
    """From a click until the page has run and its charts are drawn: first visit, then warm."""
    from playwright.sync_api import sync_playwright

    drawn = """old => document.querySelector('h1')?.innerText !== old
        && document.querySelector('[data-test-script-state=notRunning]')
        && [...document.querySelectorAll('[data-testid=stPlotlyChart]')]
            .every(chart => chart.querySelector('.main-svg'))"""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        saved(Path(folder), rows, columns)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)

        def change_page(title: str) -> float:
            old, start = page.locator("h1").inner_text(), time.perf_counter()
            page.get_by_test_id("stTopNavLink").filter(has_text=title).first.dispatch_event("click")
            page.wait_for_function(drawn, arg=old)
            return time.perf_counter() - start

        def click_bar() -> float:
            mark = page.locator(".st-key-waterfall .bars .point").nth(1)
            mark.hover(force=True)
            page.locator(".st-key-waterfall .hovertext").first.wait_for()
            start = time.perf_counter()
            mark.click(force=True)
            page.wait_for_function("document.querySelector('[role=dialog] .main-svg')")
            seconds = time.perf_counter() - start
            page.get_by_role("dialog").get_by_role("button", name="Close").click()
            page.wait_for_timeout(1000)
            return seconds

        with dashboard(folder) as url:
            page.goto(url)
            page.locator(".st-key-waterfall .main-svg").first.wait_for()
            rounds = [
                {title: change_page(title) for title in PAGES} | {"a bar": click_bar()}
                for _ in range(4)
            ]
    warm = {name: statistics.median(own[name] for own in rounds[1:]) for name in rounds[0]}
    shown = {name: f"{warm[name]:.2f} ({first:.1f})" for name, first in rounds[0].items()}
    return {"rows": f"{rows:,}", "columns": columns, **shown}


def growth() -> list[dict]:
    def cost(rows: int = 200_000, columns: int = 20, trees: int = 50) -> np.ndarray:
        model, _, p, q = workload(rows, columns, trees)

        def job() -> None:
            shapshift.explain(model, p, q)

        return np.array([best_time(job), peak_memory(job)])

    usual = cost()
    larger = {"rows": cost(rows=2_000_000), "columns": cost(columns=200), "trees": cost(trees=500)}
    return [
        {"ten times the": name, "time": (own / usual)[0], "memory": (own / usual)[1]}
        for name, own in larger.items()
    ]


def main() -> None:
    doors = {"library": library, "command-line": command_line, "browser": browser}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*doors, "growth"])
    parser.add_argument("--most-cells", type=int, default=50_000_000)
    args = parser.parse_args()
    sizes = [size for size in SIZES if size[0] * size[1] <= args.most_cells]
    print_table(growth() if args.part == "growth" else [doors[args.part](*size) for size in sizes])


if __name__ == "__main__":
    main()
