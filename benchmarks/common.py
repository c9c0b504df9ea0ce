"""What the benchmarks share: timing, memory, a made-up table and Markdown output."""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def best_time(work: Callable[[], Any], repeats: int = 3) -> float:
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory(work: Callable[[], Any]) -> int:
    """The most bytes that Python, NumPy and numba held at once beyond what they held before."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def synthetic_table(rows: int, columns: int, seed: int, messy: bool = False) -> pd.DataFrame:
    """Normal columns x0, x1, ... If `messy`, one in five is text and one in five has gaps."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({f"x{index}": rng.normal(size=rows) for index in range(columns)})
    if messy:
        labels = pd.array([f"kind {index}" for index in range(12)], dtype="str")
        for name in table.columns[4::5]:
            table[name] = labels.take(rng.integers(len(labels), size=rows))
        for name in table.columns[3::5]:
            table[name] = table[name].mask(rng.random(rows) < 0.1)
    return table


def print_table(rows: list[dict[str, Any]]) -> None:
    headers = list(dict.fromkeys(key for row in rows for key in row))
    print("| " + " | ".join(headers) + " |\n" + "|---" * len(headers) + "|")
    for row in rows:
        print("| " + " | ".join(_cell(row.get(key, "")) for key in headers) + " |")
    print(flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)
