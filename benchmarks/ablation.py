"""What each of the search's constants earns: the benchmark again, with that one switched off."""

import argparse
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config

from benchmarks import search, tables
from benchmarks.common import print_table
from shapshift.subgroups.search import constants

OFF = {
    "LEAST_BAND_EVIDENCE": 0.0,
    "LEAST_BAND_GAIN": 0.0,
    "LEAST_MERIT": 0.0,
    "BAND_PRICE": 1.0,
    "OFFSET_PRICE": 0.0,
    "WIDEST": 1.0,
    "PROMISING": 1.0,
    "LEAK_PRICE": 0.0,
    "STANDING_OUT": 0.0,
    "STEP": 1.0,
    "LEAST_RELEVANCE": -99.0,
    "LEAST_REMAINDER": 1e9,
    "DOUBT": 0.0,
    "CURSE": 0.0,
}
# A case of `benchmarks.search`, and the figures that are shown of it.
CASES = {
    ("one", "conditions in the context: 0"): {"found": "no context"},
    ("one", "conditions in the context: 1"): {"found": "one condition"},
    ("still", "1,000 rows a side"): {"factors": "factors, still"},
    ("several", "three drawn independently"): {"found": "three causes"},
    ("amid", "conditions in the context: 1"): {
        "clear, in either reading": "amid drift",
        "clear, as planted": "as planted",
    },
    ("four", "a drift of 0.2"): {
        "every large one clear": "four drift",
        "credit to others": "to others",
        "covered, columns": "columns covered",
    },
    ("faint", "a move of 0.05"): {
        "found": "faint",
        "covered": "covered",
        "factors": "factors, faint",
    },
    ("real", ""): {
        "credit that moves": "moves",
        "unexplained": "unexplained",
        "factors": "factors, real",
    },
}


def trial(folder: Path, part: str, title: str, number: int, off: str | None) -> dict:
    usual, rng = dict(vars(constants)), np.random.default_rng([*title.encode(), number])
    vars(constants).update({off: OFF[off]} if off else {})
    try:
        if part == "real":
            table, group = tables.scored(folder, "income")
            return search.real_shift(table, rng, group)
        name = tables.DEVELOPED[number % len(tables.DEVELOPED)]
        return search.CASES[part][title](tables.some_rows(folder, name), rng)
    finally:
        vars(constants).update(usual)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=90)
    args = parser.parse_args()
    rows = []
    with parallel_config("loky", inner_max_num_threads=1), Parallel(cpu_count()) as run:
        for off in (None, *OFF):
            rows.append({"switched off": f"`{off}`" if off else "nothing"})
            for case, shown in CASES.items():
                found = run(delayed(trial)(args.data, *case, n, off) for n in range(args.trials))
                means = search.averaged("", found)
                rows[-1] |= {title: means[name] for name, title in shown.items()}
    print_table(rows)


if __name__ == "__main__":
    main()
