"""A cell's text: its invisible differences, and the ways to write that there is no value."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# In a column of text only these mean "no value".
ERROR_CELLS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!"),
    *("<NA>", "\\N"),
)
_WORDS = ("na", "n/a", "n.a.", "nan", "nat", "null", "(null)", "none", "missing", "unknown")
_PLACEHOLDER = "[-–—.…?*:_/]*"  # such as ***, or nothing at all
_NO_VALUE = re.compile(f"(?i)^(?:{'|'.join(map(re.escape, _WORDS + ERROR_CELLS))}|{_PLACEHOLDER})$")


def tidy(text: str) -> str:
    """Text without its invisible differences: outer spaces, no-break spaces, loose accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", re.sub("[\xa0\u202f\u2009]", " ", text))
        text = text.strip("\ufeff\u200b")
    return text.strip()


def is_no_value(text: str) -> bool:
    """Whether a tidied cell is missing, if it stands among numbers or dates."""
    return _NO_VALUE.match(text) is not None


def are_no_value(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, _NO_VALUE.pattern).fill_null(True))


def with_nulls(cells: pa.ChunkedArray, gaps: Iterable[str]) -> pa.ChunkedArray:
    """Null in place of each of these texts."""
    is_gap = pc.is_in(cells, pa.array(list(gaps), cells.type))
    if not pc.any(is_gap).as_py():
        return cells
    # Given a slice, pyarrow 22's if_else returns a corrupt array.
    whole = [pa.concat_arrays([chunk]) if chunk.offset else chunk for chunk in cells.chunks]
    return pc.if_else(is_gap, None, pa.chunked_array(whole))


def are_blank(cells: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.or_kleene(pc.utf8_is_space(cells), pc.equal(cells, "")).fill_null(True))


def is_empty(cells: pa.ChunkedArray) -> bool:
    return bool(are_blank(cells[:100]).all() and are_blank(cells).all())
