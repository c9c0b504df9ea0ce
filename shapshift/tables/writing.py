"""A column's values as people write them."""

import math

import numpy as np

MINUS = "−"


def write_number(value: float, digits: int = 4) -> str:
    """To `digits` significant figures or the nearest whole number, with no trailing zeros."""
    if math.isinf(value):
        return "∞" if value > 0 else MINUS + "∞"
    if value == 0 or not 1e-7 < abs(value) < 1e15:
        return f"{value + 0:.{digits}g}".replace("-", MINUS)
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    # Four digits stay ungrouped, since they are often years or codes.
    text = f"{value:{',' if abs(value) >= 10_000 else ''}.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", MINUS)


def write_date(microseconds: float) -> str:
    moment = np.datetime64(int(microseconds), "us")
    text = str(np.datetime_as_string(moment, unit="auto")).replace("T", " ")
    return text + ":00" if len(text) == len("2000-01-01 00") else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """A cell in a message."""
    return f"'{text[:40]}…'" if len(text) > 40 else f"'{text}'"
