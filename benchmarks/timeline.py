"""Whether the timeline finds a cause that comes and goes, and how often it cries wolf."""

import argparse
from pathlib import Path

import pandas as pd

import shapshift
from benchmarks import causes, tables
from benchmarks.common import print_table
from benchmarks.search import averaged, trials


def dated(parts: list[pd.DataFrame]) -> pd.DataFrame:
    days = pd.date_range("2020-01-01", periods=len(parts))
    return pd.concat([part.assign(date=day) for part, day in zip(parts, days, strict=True)])


def passing_cause(table, rng, periods: int, rows: int, length: int) -> dict:
    cause, start = causes.random_cause(table, 1, rng), rng.integers(2, periods - length - 1)
    weights = [cause.weights if start <= at < start + length else None for at in range(periods)]
    parts = [causes.draw(table, rows, rng, own) for own in weights]
    line = shapshift.timeline("score", dated(parts), freq="D")
    nodes, last = line.onsets.node.head(1), line.explanation(line.index[-1])
    return {"found": any(causes.names(last, node, cause, table) for node in nodes)}


def nothing_moved(table, rng, periods: int, rows: int) -> dict:
    parts = [causes.draw(table, rows, rng) for _ in range(periods)]
    return {"false alarm": shapshift.timeline("score", dated(parts), freq="D").periods.clear.any()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=tables.REPORTED, choices=tables.SOURCES)
    parser.add_argument("--trials", type=int, default=100)
    args = parser.parse_args()
    cases = {
        "a cause in 4 of 24 periods of 4,000 rows": (passing_cause, 24, 4000, 4),
        "a cause in 1 of 24 periods of 4,000 rows": (passing_cause, 24, 4000, 1),
        "nothing moved, 24 periods of 1,000 rows": (nothing_moved, 24, 1000),
        "nothing moved, 200 periods of 50 rows": (nothing_moved, 200, 50),
    }
    print_table(
        [
            averaged(
                name, [run(*t, *sizes) for t in trials(args.data, args.tables, args.trials, 0)]
            )
            for name, (run, *sizes) in cases.items()
        ]
    )


if __name__ == "__main__":
    main()
