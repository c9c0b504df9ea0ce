import io
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

import shapshift
from shapshift.cli import main
from shapshift.cli.terminal import progress_line, say
from tests.report.cases import customers

EXPLAIN = ["explain", "p.csv", "q.csv", "--score", "score"]
TIMELINE = ["timeline", "all.parquet", "--score", "score"]
RULE = ["--p-rule", "date < 2024-04-01"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    p, q = customers()
    p.to_csv("p.csv", index=False)
    q.to_csv("q.csv", index=False)
    table = pd.concat([p, q], ignore_index=True)
    months = pd.date_range("2024-01-15", periods=6, freq=pd.DateOffset(months=1))
    table.assign(date=months.repeat(400)).to_parquet("all.parquet")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(arguments)
        return status, *capsys.readouterr()

    return run


def in_folder():
    Path("folder").mkdir()
    table = pd.read_parquet("all.parquet")
    for part in range(3):
        table[part::3].to_parquet(f"folder/{part}.parquet")


def values(path):
    return shapshift.load_explanation(path).factors["value"].tolist()


def test_explain_prints_the_librarys_summary_and_writes_each_file(run):
    exports = ["--json", "a.json", "--html", "a.html", "--excel", "a.xlsx", "--csv", "a.csv"]
    found = shapshift.explain("score", *customers())
    assert run(*EXPLAIN, *exports) == (0, found.summary() + "\n", "")
    assert values("a.json") == found.factors["value"].tolist()
    assert pd.read_csv("a.csv")["value"].tolist() == pytest.approx(values("a.json"))
    sheet = pd.read_excel("a.xlsx", "Factors", engine="openpyxl")
    assert sheet.iloc[:, 4].tolist() == pytest.approx(values("a.json"))
    assert "income ≤ 40,000" in Path("a.html").read_text("utf-8")


def test_a_rule_splits_one_file_and_a_saved_tree_is_measured(run):
    run(*EXPLAIN, "--json", "two.json")
    one = ["explain", "all.parquet", "--score", "score", *RULE]
    assert run(*one, "--tree", "two.json", "--json", "one.json")[0] == 0
    assert values("one.json") == pytest.approx(values("two.json"))
    run(*one, "--q-rule", "date = 2024-06", "--json", "june.json")
    june = shapshift.load_explanation("june.json")
    assert june.figures.rows[:, 0].tolist() == [1200, 400]
    assert june.setting.options == {"split_on": ["date"]}


def test_a_scheduled_job_fails_only_on_a_clear_shift_past_the_limit(run):
    status, _, error = run(*EXPLAIN, "--fail-above", "0.05", "--json", "a.json")
    assert (status, "larger than 0.05" in error, Path("a.json").exists()) == (3, True, True)
    assert run(*EXPLAIN, "--fail-above", "0.2")[0] == 0
    customers(seed=1)[0].to_csv("q.csv", index=False)
    status, said, _ = run(*EXPLAIN, "--fail-above", "0")
    assert (status, "within noise" in said) == (0, True)


def test_timeline_lists_the_periods_and_judges_the_last(run):
    reference = ["--reference", "2024-01", "2024-02"]
    status, said, _ = run(*TIMELINE, *reference, "--csv", "t.csv", "--fail-above", "0.05")
    assert status == 3
    assert "from Apr 2024 on" in said
    ends = [line.split()[-1] for line in said.splitlines()[-6:]]
    assert ends == ["reference", "reference", ends[2], "factor", "factor", "factor"]
    periods = pd.read_csv("t.csv")["period"].unique().tolist()
    assert periods == ["2024-03", "2024-04", "2024-05", "2024-06"]
    assert run(*TIMELINE, "--reference", "2024-05", "--fail-above", "0.05")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "p.csv", "q.csv"], "--model --score is required"),
        (["expalin"], "invalid choice"),
        (["explain", "none.csv", "q.csv", "--score", "score"], "'none.csv' cannot be opened"),
        (["explain", "p.csv", "--score", "score"], "needs a rule"),
        (["explain", "p.csv", "q.csv", "--score", "sc\nore"], "Did you mean 'score'"),
        (["explain", "p.csv", "q.csv", "--model", "p.csv"], "not a model file"),
        (["explain", "example:lones", "--score", "score"], "example:loans"),
        ([*EXPLAIN, *RULE], "A rule splits one table"),
        ([*EXPLAIN, "--method", "best"], "'best' is unknown"),
        ([*EXPLAIN, "--tree", "p.csv"], "not JSON"),
        ([*EXPLAIN, "--type", "age"], "COLUMN=TYPE"),
        ([*EXPLAIN, "--labels", '{"age": 1}'], "not a JSON object"),
        ([*EXPLAIN, "--fail-above", "nan"], "zero or more"),
        ([*EXPLAIN, "--csv", "./q.csv"], "would overwrite"),
        ([*EXPLAIN, "--html", "none/a.html"], "a folder that exists"),
        ([*TIMELINE, "--time", "age"], "does not hold dates"),
        ([*TIMELINE, "--reference", "1", "2", "3"], "a first and a last"),
        (["app", "--port", "0"], "not a port"),
        (["app", "none.csv"], "cannot be opened"),
    ],
)
def test_a_refusal_is_one_line_and_status_2(run, arguments, message):
    status, _, error = run(*arguments)
    assert (status, error.count("\n")) == (2, 1)
    assert error.startswith("shapshift: error: ")
    assert message in error


@pytest.mark.parametrize("command", [[], ["app"], ["explain"], ["timeline"]])
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--help"])
    assert capsys.readouterr().out.startswith(" ".join(["usage: shapshift", *command]))


def test_the_manual_names_every_option(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")
    for command in ("app", "explain", "timeline"):
        with pytest.raises(SystemExit):
            main([command, "--help"])
    lines = capsys.readouterr().out.splitlines()
    flags = {line.split()[0] for line in lines if line.startswith("  --")}
    assert [flag for flag in sorted(flags) if f"`{flag}" not in manual] == []


def test_app_hands_its_arguments_to_the_launcher(monkeypatch):
    calls = []
    monkeypatch.setattr("shapshift.ui.launcher.launch", lambda *given: calls.append(given))
    main([])
    main(["app", "p.csv", "q.csv", "--model", "m.json", "--port", "9000"])
    tables = [Path("p.csv"), Path("q.csv")]
    assert calls == [([], None, None, None), (tables, Path("m.json"), None, 9000)]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pandas", "numba"}),
        (EXPLAIN, {"streamlit", "plotly", "sklearn", "xgboost", "shap", "dask", "jinja2"}),
    ],
)
def test_a_run_imports_only_what_it_needs(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "shapshift", *arguments]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "shapshift.cli.arguments" in imported
    assert not imported & unwanted
    assert "usage" in done.stdout or "income <= 40,000" in done.stdout


def test_progress_shows_on_a_terminal_and_labels_cannot_drive_it(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with progress_line() as progress:
        progress(0.5, "Scoring")
    assert terminal.getvalue() == "\r\x1b[K[##########          ]  50% Scoring\r\x1b[K"
    say("a\x1b[2Jb", log := io.StringIO())
    assert log.getvalue() == "a [2Jb\n"


def test_a_folder_gives_the_figures_of_one_file_here_and_on_a_cluster(run):
    in_folder()
    run("explain", "all.parquet", "--score", "score", *RULE, "--json", "file.json")
    folder = ["explain", "folder", "--score", "score", *RULE, "--json", "folder.json"]
    assert run(*folder, "--tree", "file.json")[0] == 0
    assert values("folder.json") == pytest.approx(values("file.json"), abs=1e-9)
    assert "from Apr 2024 on" in run("timeline", "folder", "--score", "score")[1]
    with LocalCluster(
        1, 1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        status, said, _ = run(*folder, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert (status, "income ≤ 40,000" in said) == (0, True)
    assert json.loads(Path("folder.json").read_bytes())["method"] == "search"


def test_an_empty_folder_and_a_silent_scheduler_are_refused(run, monkeypatch):
    Path("empty").mkdir()
    assert "no Parquet files" in run("timeline", "empty", "--score", "score")[2]
    monkeypatch.setattr("shapshift.cli.commands._CONNECT_SECONDS", 0.2)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        scheduler = ["--scheduler", f"tcp://127.0.0.1:{own.getsockname()[1]}"]
        assert "No Dask scheduler" in run("timeline", "empty", "--score", "score", *scheduler)[2]
        assert "only folders" in run(*EXPLAIN, *scheduler)[2]
