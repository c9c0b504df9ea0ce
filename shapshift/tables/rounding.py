"""The number or date in a range that a person would write."""

import math

import numpy as np

from shapshift.tables.columns import Kind
from shapshift.trees.jit import kernel

_DATE_UNITS = ("us", "s", "m", "h", "D", "M", "Y")


def roundest(low: np.ndarray, high: np.ndarray, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    """The roundest limit in each `[low, high)`, and a grade that is higher for rounder ones."""
    if kind != "date":
        return _roundest_numbers(np.array(low, np.float64), np.array(high, np.float64))
    limits, grades = np.array(low, np.float64), np.zeros(len(low))
    last = np.asarray(high).astype("int64").astype("datetime64[us]")
    for grade, unit in enumerate(_DATE_UNITS):
        # The last microsecond before a round date, which reads as "before" it.
        limit = last.astype(f"datetime64[{unit}]").astype("datetime64[us]").astype("int64") - 1
        fits = limit >= low
        limits[fits], grades[fits] = limit[fits], grade
    return limits, grades


@kernel
def _roundest_numbers(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    limits, grades = low.copy(), np.full(len(low), -1000.0)
    for index in range(len(low)):
        start, stop = low[index], high[index]
        if start <= 0 < stop or start == 0:
            limits[index], grades[index] = 0.0, 1000.0
        elif math.isfinite(start):
            size = max(abs(start), abs(stop)) if math.isfinite(stop) else abs(start)
            top = math.floor(math.log10(size)) + 1
            for halves in range(34):  # Steps of 1000, 500, 100, 50 and so on.
                power, digit = top - (halves + 1) // 2, 5 if halves % 2 else 1
                scale = 10.0 ** abs(power)
                count = np.ceil((start / scale if power >= 0 else start * scale) / digit - 1e-9)
                limit = count * digit * scale if power >= 0 else count * digit / scale
                if start <= limit < stop or limit == start:
                    limits[index], grades[index] = limit, 2 * top - halves
                    break
    return limits, grades
