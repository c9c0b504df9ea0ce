"""Kernels that cut delimited text into cells, and read plain numbers on the way.

No library's reader is quick enough to leave time for typing, while also telling 00100 from 100
and refusing a short row. Every block of text ends with a line break, which stops each loop.
"""

from fractions import Fraction
from functools import partial
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from shapshift.tables.numbers import EXACT_WHOLE, NO_VALUE
from shapshift.trees.jit import kernel

# What a column was seen to hold, as bits.
NUMBER = 1
DECIMAL_POINT = 2
DECIMAL_COMMA = 4
SURE_MARK = 8  # a mark that cannot be grouping thousands, as in 1.25 but not 1.250
EXPONENT = 16
EMPTY = 32
NO_VALUE_WORD = 64
OTHER = 128

# How a block ended.
DONE, RAGGED, OPEN_QUOTE, STRAY_QUOTE = range(4)

_LF, _CR, _SPACE, _TAB, _QUOTE, _PLUS, _MINUS, _POINT, _COMMA, _ZERO, _E = b'\n\r \t"+-.,0e'
_LOWER_CASE = 32
_MOST_EXPONENT = 250
_EXACT_POWERS = [Fraction(10) ** power for power in range(-_MOST_EXPONENT, _MOST_EXPONENT + 1)]
_POWERS = np.array([float(power) for power in _EXACT_POWERS])
_POWER_ERRORS = np.array([float(power - Fraction(float(power))) for power in _EXACT_POWERS])
# Passed to the kernel, since its cache would not notice a change in another module.
NO_VALUE_WORDS = np.array(
    [int.from_bytes(word.encode()) for word in NO_VALUE if word.isascii() and len(word) < 8]
)
# Without reference counts, which would cost more per cell than the reading does.
_inlined = partial(kernel, forceinline=True, _nrt=False)


def _define_multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c with one rounding."""
    return numba.float64(a, b, c), lambda _, builder, __, arguments: builder.fma(*arguments)


_multiply_add: Any = intrinsic(_define_multiply_add)


@_inlined
def _scaled(digits: np.uint64, exponent: int) -> float:
    """digits × 10^exponent, correctly rounded, or NaN where that is in doubt."""
    if digits < np.uint64(EXACT_WHOLE) and -22 <= exponent <= 0:  # Both are exact as floats.
        return np.int64(digits) / _POWERS[_MOST_EXPONENT - exponent]
    if abs(exponent) > _MOST_EXPONENT:
        return np.nan
    # The product is taken to about 95 bits, as the sum of two floats.
    low = digits & np.uint64(2047 if digits >= np.uint64(EXACT_WHOLE) else 0)
    high = float(digits - low)
    power, power_error = (
        _POWERS[_MOST_EXPONENT + exponent],
        _POWER_ERRORS[_MOST_EXPONENT + exponent],
    )
    product = high * power
    rest = _multiply_add(high, power, -product) + float(low) * power + float(digits) * power_error
    doubt = product * 2.0**-90
    value = product + (rest + doubt)
    return value if value == product + (rest - doubt) else np.nan


@_inlined
def _byte(text: np.ndarray, at: int) -> Any:
    return np.int64(text[np.uint64(at)])  # An unsigned index spares the test for a negative one.


@_inlined
def _digits(text: np.ndarray, at: int, digits: np.uint64) -> tuple[np.uint64, int]:
    """Append the digits from `at`. Stops early at the twentieth, which would not fit."""
    while np.uint64(_byte(text, at) - _ZERO) < np.uint64(10) and digits < np.uint64(10**18):
        digits = digits * np.uint64(10) + np.uint64(_byte(text, at) - _ZERO)
        at += 1
    return digits, at


@_inlined
def _number(text: np.ndarray, at: int, separator: int) -> tuple[float, int, int]:
    """The number such as -12, 1.5, 1,5 or 1e-5 that starts here, or NaN; its end; its bits."""
    is_negative = _byte(text, at) == _MINUS
    start = at + is_negative
    digits, at = _digits(text, start, np.uint64(0))
    length, is_zero = at - start, _byte(text, start) == _ZERO
    if length == 0 or (is_zero & (length > 1)):
        return np.nan, at, OTHER
    seen, exponent, mark = NUMBER, 0, _byte(text, at)
    if mark == _POINT or (mark == _COMMA and separator != _COMMA):
        digits, end = _digits(text, at + 1, digits)
        exponent, at = at + 1 - end, end
        seen |= DECIMAL_POINT if mark == _POINT else DECIMAL_COMMA
        seen |= SURE_MARK * (is_zero | (length > 3) | (exponent != -3))
    if _byte(text, at) | _LOWER_CASE == _E:
        sign = _byte(text, at + 1)
        start = at + 1 + ((sign == _MINUS) | (sign == _PLUS))
        power, at = _digits(text, start, np.uint64(0))
        if not 0 < at - start < 4:
            return np.nan, at, OTHER
        exponent += np.int64(power).item() * (1 - 2 * (sign == _MINUS))
        seen |= EXPONENT | SURE_MARK
    if seen == NUMBER and digits >= np.uint64(EXACT_WHOLE):
        return np.nan, at, OTHER
    return _scaled(digits, exponent) * (1 - 2 * is_negative), at, seen


@_inlined
def _ends_cell(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == _LF) | (byte == _CR)


@_inlined
def _cell(text: np.ndarray, at: int, separator: int) -> tuple[int, int, int, bool, int]:
    """The content's start and stop, the cell's end, whether it is in quotes, and how it ended."""
    while _byte(text, at) == _SPACE and separator != _SPACE:
        at += 1
    start = at
    if _byte(text, at) == _QUOTE:
        at += 1
        has_break = False
        while at < len(text) and (_byte(text, at) != _QUOTE or _byte(text, at + 1) == _QUOTE):
            has_break |= (_byte(text, at) == _LF) | (_byte(text, at) == _CR)
            at += 2 if _byte(text, at) == _QUOTE else 1
        if at == len(text):
            return start, start, start, True, OPEN_QUOTE
        end = at + 1
        while _byte(text, end) == _SPACE and separator != _SPACE:
            end += 1
        if _ends_cell(_byte(text, end), separator):
            return start + 1, at, end, True, DONE
        if has_break:
            return start, start, start, True, STRAY_QUOTE
        at = start  # The quotes are part of the text, as in: "Big" Joe.
    while not _ends_cell(_byte(text, at), separator):
        at += 1
    return start, at, at, False, DONE


@_inlined
def _is_space(text: np.ndarray, at: int, half: int) -> bool:
    """Whether an ASCII space is here, or that `half`, 0 or 1, of a no-break space."""
    byte = _byte(text, at)
    if byte < 0xA0:
        return (byte == _SPACE) | ((byte >= _TAB) & (byte <= _CR))
    return at >= half and _byte(text, at - half) == 0xC2 and _byte(text, at - half + 1) == 0xA0


@_inlined
def _trimmed(text: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    while start < stop and _is_space(text, start, 0):
        start += 1 + (_byte(text, start) > _SPACE)
    while start < stop and _is_space(text, stop - 1, 1):
        stop -= 1 + (_byte(text, stop - 1) > _SPACE)
    return start, stop


@_inlined
def _value(text: np.ndarray, start: int, stop: int, mark: int, words: np.ndarray) -> tuple:
    """A trimmed cell as a number or NaN, and its bits. `mark` is no decimal mark."""
    if start == stop:
        return np.nan, EMPTY
    value, end, seen = _number(text, start, mark)
    if end == stop and not np.isnan(value):
        return value, seen
    if stop - start < 8 and _byte(text, start):
        word = 0
        for at in range(start, stop):
            byte = _byte(text, at)
            word = word * 256 + (byte | _LOWER_CASE if 65 <= byte <= 90 else byte)
        for known in words:
            if word == known:
                return np.nan, NO_VALUE_WORD
    return np.nan, OTHER


@partial(kernel, _nrt=False)
def scan(
    text: np.ndarray,
    separator: int,
    slots: np.ndarray,
    words: np.ndarray,
    numbers: np.ndarray,
    spans: np.ndarray,
    seen: np.ndarray,
) -> tuple[int, int, int, int, int]:
    """Read rows until the text ends or one is wrong.

    A column whose slot is s >= 0 goes to `numbers[s, row]`, and adds to the bits `seen[s]`. Any
    other goes to `spans[~s, row]` as a start and a stop; the stop is inverted if it was in quotes.
    Returns the rows, the empty rows passed over, the ending, and the last row's start and cells.
    """
    at = rows = empty_rows = 0
    while at < len(text):
        row_start, column, is_filled, gaps = at, 0, False, 0
        while True:
            slot = slots[np.uint64(min(column, len(slots) - 1))]
            is_read = False
            if slot >= 0:
                value, end, bits = _number(text, at, separator)
                is_read = _ends_cell(_byte(text, end), separator) and not np.isnan(value)
            if is_read:
                is_filled = True
            else:
                start, stop, end, is_quoted, ending = _cell(text, at, separator)
                if ending != DONE:
                    return rows, empty_rows, ending, row_start, column
                start, stop = _trimmed(text, start, stop)
                is_filled |= start < stop
                if slot >= 0:
                    value, bits = _value(text, start, stop, 0 if is_quoted else separator, words)
                    gaps += bits == EMPTY
                else:
                    spans[~slot, rows, 0] = start
                    spans[~slot, rows, 1] = ~stop if is_quoted else stop
            if slot >= 0:
                numbers[np.uint64(slot), np.uint64(rows)] = value
                seen[np.uint64(slot)] |= bits & ~EMPTY
            column, at = column + 1, end + 1
            if _byte(text, end) != separator:
                break
        if _byte(text, end) == _CR and at < len(text) and _byte(text, at) == _LF:
            at += 1
        if not is_filled:
            empty_rows += 1
            continue
        if column != len(slots):
            return rows, empty_rows, RAGGED, row_start, column
        if gaps:  # Only now is it known that they are not those of an empty row.
            for slot in range(len(seen)):
                seen[slot] |= EMPTY * np.isnan(numbers[slot, rows])
        rows += 1
    return rows, empty_rows, DONE, at, 0


@kernel
def gather(text: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One column's spans as the offsets and bytes of an Arrow array."""
    size = 0
    for row in range(len(spans)):
        size += max(spans[row, 1], ~spans[row, 1]) - spans[row, 0]
    offsets, content, size = np.zeros(len(spans) + 1, np.int64), np.empty(size, np.uint8), 0
    for row in range(len(spans)):
        at, stop = np.int64(spans[row, 0]), spans[row, 1]
        while at < max(stop, ~stop):
            content[np.uint64(size)] = byte = _byte(text, at)
            size += 1
            at += 2 if stop < 0 and byte == _QUOTE else 1
        offsets[row + 1] = size
    return offsets, content[:size]


@kernel
def count_lines(text: np.ndarray) -> int:
    """The line breaks, of any of the three kinds."""
    count = int(len(text) > 0 and (text[-1] == _LF or text[-1] == _CR))
    for at in range(len(text) - 1):
        count += (text[at] == _LF) | ((text[at] == _CR) & (text[at + 1] != _LF))
    return count
