"""Numbers as people and spreadsheets write them: 1,234.5 or 1.234,5, $12, (12), 12%, 12 kg."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapshift.tables.texts import are_no_value, with_nulls

Mark = Literal[".", ","]

_CURRENCY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺₪₫฿₦₱]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|kr)"
_DIGITS = "[.,]?[0-9](?:[0-9.,' ’]*[0-9])?[.]?(?:[eE][-+]?[0-9]+)?"
_NUMBER_LIKE = re.compile(
    rf"[-+−–( ]*(?P<before>{_CURRENCY})?[-+−–( ]*{_DIGITS}\)?"
    rf"(?: ?(?P<sign>%|{_CURRENCY})| (?P<unit>°?[^\W\d_]{{1,8}}[²³]?(?:/[a-z]+)?))?[-)]?"
)
_INFINITY = "(?i:inf|infinity)|∞"
_MAYBE_GROUPED = re.compile(r"[-+]?(?:[0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3})")
_SWAPPED_MARKS = bytes.maketrans(b".,", b",.")
_TRIAL_CELLS = 500
EXACT_WHOLE = 2**53  # float64 holds every whole number below this


def looks_like_number(text: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(text) or re.fullmatch(f"[-+−]?(?:{_INFINITY})", text))


def unit_of(sample: list[str]) -> str:
    """The sample's first currency or percent sign, or else a unit that all of it has."""
    found = [match for text in sample if (match := _NUMBER_LIKE.fullmatch(text))]
    signs = [match["before"] or match["sign"] for match in found]
    units = {match["unit"] or "" for match in found}
    return next(filter(None, signs), units.pop() if len(units) == 1 else "")


def read_plain(cells: pa.ChunkedArray, sample: list[str], mark: Mark) -> np.ndarray | None:
    """The quick way: the values if every cell is a number as a program writes it, else None."""
    whole = all(text.lstrip("-").isdecimal() for text in sample)
    if not whole and all(map(_MAYBE_GROUPED.fullmatch, sample)):
        return None  # 1.234 may be a thousand and more.
    kind, pieces = pa.int64() if whole else pa.float64(), []
    gaps = _gaps(cells[:_TRIAL_CELLS])
    # Arrow is slow to give up on a long column.
    for chunk in (*cells[:_TRIAL_CELLS].chunks, *cells[_TRIAL_CELLS:].chunks):
        numbers = _cast(chunk, kind, mark, gaps)
        if numbers is None:
            numbers = _cast(chunk, kind, mark, gaps := gaps | _gaps(chunk))
        if numbers is None:
            return None
        pieces.append(numbers)
    values = pa.chunked_array(pieces, kind).to_numpy()
    is_long = whole and max(np.nanmax(values), -float(np.nanmin(values))) >= EXACT_WHOLE
    return None if is_long else values


def _gaps(cells: pa.Array | pa.ChunkedArray) -> set[str]:
    """The ways in which these cells say that there is no value."""
    return set(pc.unique(cells.filter(are_no_value(cells))).drop_null().to_pylist())


def _cast(cells: pa.Array, kind: pa.DataType, mark: Mark, gaps: set[str]) -> pa.Array | None:
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), kind)
    if _has_leading_zero(cells):
        return None
    if gaps:
        cells = with_nulls(pa.chunked_array([cells]), gaps).chunk(0)
    if mark == ",":  # Swapping the bytes is many times quicker than replacing in each cell.
        nulls, offsets, content = cells.buffers()
        swapped = pa.py_buffer(content.to_pybytes().translate(_SWAPPED_MARKS))
        buffers = [nulls, offsets, swapped]
        cells = pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _has_leading_zero(cells: pa.Array) -> bool:
    """Codes such as 007, and 0x7, which Arrow reads as 7. Comparing the cells takes far longer."""
    _, offsets, content = cells.buffers()
    edges: np.ndarray = np.frombuffer(offsets, np.int32 if cells.type == pa.string() else np.int64)
    edges = edges[cells.offset : cells.offset + len(cells) + 1]
    starts, codes = edges[:-1][np.diff(edges) > 1], np.frombuffer(content, np.uint8)
    return bool((codes[starts[codes[starts] == ord("0")] + 1] >= ord("0")).any())


def has_codes(texts: pa.Array) -> bool:
    """Whether some would lose digits as numbers: 00100, or an id too long for float64."""
    if pc.any(pc.match_substring_regex(texts, r"^0[0-9]+(\.[0-9]+)?$")).as_py():
        return True
    long = texts.filter(pc.match_substring_regex(texts, "^-?[0-9]{16,}$")).cast(pa.float64())
    is_measured = pc.any(pc.match_substring_regex(texts, "[.,][0-9]")).as_py()
    return not is_measured and bool((np.abs(np.asarray(long)) >= EXACT_WHOLE).any())


def read_numbers(
    texts: pa.Array, mark: Mark, unit: str = "", hundredths: bool = True
) -> np.ndarray:
    """float64 values of trimmed texts with this decimal mark; NaN for what is no such number.

    `unit` may stand beside any of them. If `hundredths`, 12% is 0.12.
    """
    group = "," if mark == "." else "."
    whole = "|".join(
        [
            "[0-9]+",
            *(f"[1-9][0-9]{{0,2}}(?:[{each}][0-9]{{3}})+" for each in (group, " ", "'’")),
            f"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}",  # India's 12,34,567
        ]
    )
    digits = f"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    beside = f"(?: ?\\Q{unit}\\E ?)?" if unit else ""
    amount, sign = f"{beside}{digits}{beside}", "[-+−–]"
    is_number = pc.match_substring_regex(
        texts,
        rf"^(?:{sign}? ?{amount}|{beside}{sign}{digits}|{amount}-"
        rf"|\({amount}\)|{beside}\({digits}\){beside})$",
    )
    numbers = texts.filter(is_number)
    bare = pc.utf8_trim(numbers, f"-+−–() {unit}")
    for old, new in ((group, ""), (" ", ""), ("'", ""), ("’", ""), (mark, ".")):
        bare = pc.replace_substring(bare, old, new) if old != new else bare
    found = bare.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    if unit == "%" and hundredths:
        # Moving the point in the text is exact, which dividing by 100 is not.
        has_sign = pc.match_substring(numbers, "%")
        exact = pc.and_not(has_sign, pc.match_substring(bare, "e", ignore_case=True))
        found[np.asarray(has_sign)] /= 100
        moved = pc.replace_substring_regex(bare.filter(exact), "^(.+)$", r"\1e-2")
        found[np.asarray(exact)] = moved.cast(pa.float64())
    found[np.asarray(pc.match_substring_regex(numbers, "^[^0-9]*[-−–(]|-$"))] *= -1

    values = np.full(len(texts), np.nan)
    values[np.asarray(is_number)] = found
    for pattern, value in ((r"\+?", np.inf), ("[-−]", -np.inf)):
        values[np.asarray(pc.match_substring_regex(texts, f"^{pattern}(?:{_INFINITY})$"))] = value
    return values
