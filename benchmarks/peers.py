"""A whole process on a column, against other tools, with a planted cause or segment."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import behaviour, causes, tables
from benchmarks.common import print_table

TOOLS = ("shapshift", "evidently", "nannyml", "wise_pizza")
SEGMENT_TOOLS = ("shapshift", "wise_pizza", "dowhy")
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}
PATIENCE = 120  # seconds


def timed(python: str, tool: str, files: list[Path]) -> tuple[float, list[str] | None]:
    start = time.perf_counter()
    try:
        done = subprocess.run(
            [python, "-P", Path(__file__).with_name("peer_jobs.py"), tool, *files],
            env=os.environ | NO_TELEMETRY,
            stdout=subprocess.PIPE,
            check=True,
            timeout=PATIENCE,
        )
    except subprocess.TimeoutExpired:
        return PATIENCE, None
    return time.perf_counter() - start, json.loads(done.stdout.splitlines()[-1])


def compared(data: Path, name: str, peers: str, rows: int) -> list[dict]:
    table, rng = tables.scored(data, name)[0], np.random.default_rng(0)
    cause = causes.random_cause(table, 1, rng)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "p.parquet"), Path(folder, "q.parquet")]
        for file, weights in zip(files, (None, cause.weights), strict=True):
            causes.draw(table, rows, rng, weights).to_parquet(file, index=False)
        runs = {}
        for tool in TOOLS:
            python = sys.executable if tool == "shapshift" else peers
            runs[tool] = timed(python, tool, files)
            if runs[tool][0] < 30:  # Again, with warm caches.
                runs[tool] = min(runs[tool], *(timed(python, tool, files) for _ in range(2)))

    def named(columns: list[str] | None) -> str:
        if columns is None:
            return f"stopped after {PATIENCE} s"
        right = [column for column in cause.columns if column in columns]
        return ("neither column", "one of its two columns", "both its columns")[len(right)]

    return [
        {
            "table": name,
            "tool": tool,
            "seconds": seconds,
            "ShapShift's time / its time": runs["shapshift"][0] / seconds,
            "of the cause, its top finding names": named(columns),
        }
        for tool, (seconds, columns) in runs.items()
    ]


def segments_compared(data: Path, name: str, peers: str, trials: int) -> list[dict]:
    """A segment's outcome moves while every column drifts. A tool that times out is not rerun."""
    table, runs = tables.scored(data, name)[0], {tool: [] for tool in SEGMENT_TOOLS}
    for trial in range(trials):
        rng = np.random.default_rng(trial)
        inside, columns = behaviour.random_segment(table, rng)
        changes, weights = behaviour.MOVE * inside, behaviour.drifted(table, rng)
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, "p.parquet"), Path(folder, "q.parquet")]
            for file, side in zip(
                files, behaviour.with_outcomes(table, rng, changes, weights), strict=True
            ):
                side.rename(columns={"outcome": "score"}).to_parquet(file, index=False)
            for tool, own in runs.items():
                if all(seconds < PATIENCE for seconds, _ in own):
                    python = sys.executable if tool == "shapshift" else peers
                    seconds, named = timed(python, f"{tool}_segment", files)
                    own.append((seconds, set(named or ()) == set(columns)))
    medians = {tool: np.median([seconds for seconds, _ in own]) for tool, own in runs.items()}
    return [
        {
            "table": name,
            "tool": tool,
            "runs": len(own),
            "names just its columns": sum(is_right for _, is_right in own),
            "median seconds": medians[tool] if medians[tool] < PATIENCE else f"over {PATIENCE}",
            "ShapShift's time / its time": medians["shapshift"] / medians[tool],
        }
        for tool, own in runs.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peers", help="a Python that has evidently, nannyml, wise-pizza and dowhy")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument(
        "--tables", nargs="+", default=["coverage", "hotel"], choices=tables.SOURCES
    )
    parser.add_argument("--parts", nargs="+", default=["mix", "behaviour"])
    args = parser.parse_args()
    if "mix" in args.parts:
        tables_compared = (compared(args.data, name, args.peers, args.rows) for name in args.tables)
        print_table([row for own in tables_compared for row in own])
    for name in args.tables if "behaviour" in args.parts else ():
        print_table(segments_compared(args.data, name, args.peers, args.trials))


if __name__ == "__main__":
    main()
