"""The binary JSON that XGBoost itself writes. Its arrays need no parsing, unlike those of text."""

from typing import Any

import numpy as np

_NUMBERS = {
    ord(marker): np.dtype(f">{dtype}")
    for marker, dtype in zip("iUIlLdD", ("i1", "u1", "i2", "i4", "i8", "f4", "f8"), strict=True)
}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _OBJECT_END, _ARRAY, _TYPED, _TEXT = b"{}[$S"
_LENGTH_BYTES = 9  # XGBoost writes every length as "L" and 64 bits.


def read_ubjson(data: bytes | bytearray) -> Any:
    """Dictionaries, lists and text, with arrays of numbers as NumPy views of `data`."""
    at = 0

    def length() -> int:
        nonlocal at
        at += _LENGTH_BYTES
        return int.from_bytes(data[at - 8 : at])

    def text() -> str:
        nonlocal at
        size = length()
        at += size
        return data[at - size : at].decode(errors="replace")

    def numbers(marker: int, count: int) -> np.ndarray:
        nonlocal at
        array = np.frombuffer(data, _NUMBERS[marker], count, at)
        at += array.nbytes
        return array

    def value() -> Any:
        nonlocal at
        marker = data[at]
        at += 1
        if marker == _ARRAY and data[at] == _TYPED:  # [$, a type, #, a length
            at += 3
            return numbers(data[at - 2], length())
        if marker == _ARRAY:  # [#, a length
            at += 1
            return [value() for _ in range(length())]
        if marker == _OBJECT:
            members = {}
            while data[at] != _OBJECT_END:
                key = text()
                members[key] = value()
            at += 1
            return members
        if marker == _TEXT:
            return text()
        return _CONSTANTS[marker] if marker in _CONSTANTS else numbers(marker, 1).item()

    return value()
