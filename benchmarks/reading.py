"""Time to read and type a CSV file, against pandas.read_csv, and how it grows with the rows."""

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import best_time, print_table, synthetic_table
from shapshift.tables.reading import read_table


def _cases(rows: int, columns: int) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """A name, a table, and the options with which pandas writes and reads it."""
    yield "Full-precision numbers", synthetic_table(rows, columns, 0), {}
    yield "Small whole numbers", (synthetic_table(rows, columns, 0) * 9).astype("int64"), {}
    mixed = synthetic_table(rows, columns, 0, messy=True).round(3)
    mixed["x0"] = np.datetime64("2024-01-01") + np.arange(rows) % 731
    mixed["x1"] = (mixed["x1"] * 1000).astype("int64")
    yield "Numbers, text, dates and gaps", mixed, {}
    yield "The same, with NA in the gaps", mixed, {"na_rep": "NA"}
    yield "The same, with decimal commas", mixed, {"sep": ";", "decimal": ","}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=20)
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path, tenth = Path(folder, "table.csv"), Path(folder, "tenth.csv")
        for name, table, dialect in _cases(options.rows, options.columns):
            table.to_csv(path, index=False, **dialect)
            table[: options.rows // 10].to_csv(tenth, index=False, **dialect)
            dialect.pop("na_rep", None)
            ours = best_time(partial(read_table, path))
            theirs = best_time(partial(pd.read_csv, path, **dialect))
            results.append(
                {
                    "File": name,
                    "MB": path.stat().st_size / 1e6,
                    "read_table, s": ours,
                    "pandas.read_csv, s": theirs,
                    "Ratio": ours / theirs,
                    "Against a tenth of the rows": ours / best_time(partial(read_table, tenth)),
                }
            )
    print(f"{options.rows:,} rows × {options.columns} columns\n")
    print_table(results)


if __name__ == "__main__":
    main()
