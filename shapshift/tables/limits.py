"""The largest table that is read. Each limit is checked before the memory is spent."""

from shapshift.errors import ShapShiftError

MAX_BYTES = 2_000_000_000  # of a file, and again of what it unpacks to
MAX_ROWS = 100_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 600_000_000  # a 1 GB file of one-digit numbers has 500 million
MAX_ROW_BYTES = 64_000_000  # of a delimited file
MAX_SHEET_CELLS = 50_000_000  # of a workbook's sheet, where empty cells take memory too


def check_bytes(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise ShapShiftError(
            f"{name} holds more than the limit of {MAX_BYTES / 1e9:g} GB, counted unpacked. "
            "Use a sample of its rows, or fewer columns."
        )


def check_shape(rows: int, columns: int, name: str, sheet: bool = False) -> None:
    for count, limit, unit in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_SHEET_CELLS if sheet else MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise ShapShiftError(
                f"{name} has more than the limit of {limit:,} {unit}. "
                "Use a sample of its rows, or fewer columns."
            )
