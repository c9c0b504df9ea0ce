"""Run the ShapShift paper's evaluation, and print its tables."""

import argparse
import os
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import xgboost
from joblib import Parallel, cpu_count, delayed, parallel_config

from benchmarks.paper import census, examples, shifts, transport
from benchmarks.paper.page import as_markdown, with_blocks
from benchmarks.paper.summaries import summaries

_ALL_SHIFTS = 250


def census_records(folder: Path, count: int, jobs: int) -> pd.DataFrame:
    records = []
    with parallel_config("loky", inner_max_num_threads=1):
        tasks = (delayed(census.evaluate)(folder, number) for number in range(count))
        for done, found in enumerate(Parallel(jobs, return_as="generator")(tasks), 1):
            records += found
            print(f"{done} of {count} shifts", end="\r" if done < count else "\n", file=sys.stderr)
    return pd.DataFrame(records)


def describe_run(count: int, jobs: int, seconds: float) -> str:
    short = f", a short run of the {_ALL_SHIFTS}" if count < _ALL_SHIFTS else ""
    return (
        f"Measured on **{count} shifts**{short}, in {seconds / 60:.1f} minutes, {jobs} at a time "
        f"on {os.cpu_count()} {platform.machine()} cores.\n"
        f"Versions: scikit-learn {version('scikit-learn')}, XGBoost {xgboost.__version__}, "
        f"POT {version('pot')}.\n"
        f"Caps on rows: {shifts.MOST_ROWS:,} a side are explained, {shifts.MOST_TRAINING_ROWS:,} "
        f"of both sides train a model, and {transport.MOST_PAIRS:,} a side are paired by optimal "
        f"transport. Model sizes are tried on one shift in {census.SIZES_EVERY}."
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the census and diabetes tables")
    parser.add_argument("--shifts", type=int, default=_ALL_SHIFTS, help="fewer for a short run")
    parser.add_argument("--jobs", type=int, default=cpu_count(), help="shifts run at once")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="replace this page's tables")
    args = parser.parse_args()
    if args.shifts < 1:
        parser.error("--shifts must be at least 1.")
    start = time.perf_counter()
    small = examples.diabetes(args.data) | examples.breast_cancer()
    tables = summaries(census_records(args.data, args.shifts, args.jobs)) | small
    blocks = {"run": describe_run(args.shifts, args.jobs, time.perf_counter() - start)}
    blocks |= {name: as_markdown(rows) for name, rows in tables.items()}
    for name, block in blocks.items():
        print(f"## {name}\n\n{block}\n")
    if args.write:
        args.write.write_text(with_blocks(args.write.read_text("utf-8"), blocks), "utf-8")


if __name__ == "__main__":
    main()
