"""Numbers as people and spreadsheets write them: 1,234.5 or 1.234,5, $12, (12), 12%, 12 kg."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]

# What programs write for "no value". In a column of text only ERROR_CELLS mean that.
ERROR_CELLS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!"),
    *("<NA>", "\\N"),
)
NO_VALUE = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "(null)", "none", "missing", "unknown"}
    | {"-", "--", "–", "—", ".", "..", "?", *(cell.lower() for cell in ERROR_CELLS)}
)

_CURRENCY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺₪₫฿₦₱]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|kr)"
_DIGITS = "[.,]?[0-9](?:[0-9.,' ’]*[0-9])?[.]?(?:[eE][-+]?[0-9]+)?"
_NUMBER_LIKE = re.compile(
    rf"[-+−–( ]*(?P<before>{_CURRENCY})?[-+−–( ]*{_DIGITS}\)?"
    rf"(?: ?(?P<sign>%|{_CURRENCY})| (?P<unit>°?[^\W\d_]{{1,8}}[²³]?(?:/[a-z]+)?))?[-)]?"
)
_INFINITY = "(?i:inf|infinity)|∞"
_GROUPED_BY_POINTS = re.compile(r"[-+]?(?:[0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})")
EXACT_WHOLE = 2**53  # float64 holds every whole number below this


def looks_like_number(text: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(text) or re.fullmatch(f"[-+−]?(?:{_INFINITY})", text))


def unit_of(sample: list[str]) -> str:
    """The sample's first currency or percent sign, or else a unit that all of it has."""
    found = [match for text in sample if (match := _NUMBER_LIKE.fullmatch(text))]
    signs = [match["before"] or match["sign"] for match in found]
    units = {match["unit"] or "" for match in found}
    return next(filter(None, signs), units.pop() if len(units) == 1 else "")


def read_plain(cells: pa.ChunkedArray, sample: list[str]) -> np.ndarray | None:
    """The quick way: the values if every cell is a number as a program writes it, else None."""
    whole = all(text.lstrip("-").isdecimal() for text in sample)
    if not whole and all(map(_GROUPED_BY_POINTS.fullmatch, sample)):
        return None  # 1.234 may be a thousand and more.
    try:
        cells[:1].cast(pa.float64())  # Arrow is slow to give up on a long column.
        numbers = cells.cast(pa.int64() if whole else pa.float64())
    except pa.ArrowInvalid:
        return None
    # In text order this range holds the codes, such as 007, and 0x7, which Arrow reads as 7.
    if pc.any(pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "1"))).as_py():
        return None
    values = numbers.to_numpy()
    return None if whole and (np.abs(values) >= EXACT_WHOLE).any() else values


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
