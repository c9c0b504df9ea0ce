"""A text file's bytes as UTF-8."""

import codecs
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.tables.writing import counted


class Encoding(NamedTuple):
    title: str
    odds: float  # A table has few words, and on so few "Genève" passes for the Czech "Genčve".


CODE_PAGES = {
    "cp1252": Encoding("Windows-1252 (Western European)", 3),
    "cp1250": Encoding("Windows-1250 (Central European)", 1),
    "cp1251": Encoding("Windows-1251 (Cyrillic)", 1),
    "cp1253": Encoding("Windows-1253 (Greek)", 0.6),
    "cp1254": Encoding("Windows-1254 (Turkish)", 1),
    "cp1255": Encoding("Windows-1255 (Hebrew)", 0.6),
    "cp1256": Encoding("Windows-1256 (Arabic)", 0.6),
    "cp1257": Encoding("Windows-1257 (Baltic)", 0.6),
    "cp874": Encoding("Windows-874 (Thai)", 0.6),
    "cp932": Encoding("Shift-JIS (Japanese)", 1),
    "gb18030": Encoding("GBK (Simplified Chinese)", 1),
    "big5hkscs": Encoding("Big5 (Traditional Chinese)", 0.6),
    "cp949": Encoding("Windows-949 (Korean)", 0.6),
}
# Those that the dashboard offers. The last ones are too rare to be worth a guess.
ENCODINGS = (
    *CODE_PAGES,
    "utf-8",
    "iso-8859-2",
    "iso-8859-15",
    "koi8-r",
    "euc-jp",
    "macintosh",
    "cp850",
)
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# The second byte of an East Asian character may be any of @ to ~. A sign on its own, such as £,
# is no word, and tells nothing of the language.
_FOREIGN_WORD = re.compile(rb"(?<![@-~\x80-\xff])(?=[@-~]*+[\x80-\xff])[@-~\x80-\xff]{2,}")
_JUDGED_WORDS = 50_000
_NO_CONFIDENCE = 0.002
_REMEDY = "Give its encoding, or save it as UTF-8."


class Text(NamedTuple):
    utf8: memoryview
    encoding: str | None = None  # unless the file left no doubt
    note: str | None = None


def title_of(encoding: str) -> str:
    return CODE_PAGES[encoding].title if encoding in CODE_PAGES else encoding.upper()


def as_utf8(data: memoryview, name: str, encoding: str | None) -> Text:
    if encoding and encoding.lower() not in ("utf-8", "utf8"):
        utf8, note = _recoded(data, name, encoding), None
        if len(utf8) > len(data) and _is_utf8(data):
            note = f"{name}: read as {title_of(encoding)}, as asked, though it looks like UTF-8."
        return Text(utf8, encoding, note)
    for mark, declared in _MARKS.items():
        if data[: len(mark)] == mark:
            return Text(_recoded(data, name, declared))
    if _is_utf8(data):
        return Text(data)

    words = Counter(match[0] for match in islice(_FOREIGN_WORD.finditer(data), _JUDGED_WORDS))
    if data[:3] == codecs.BOM_UTF8 or _is_mostly_utf8(words):
        text = str(data, "utf-8", "replace")
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        damage = counted(text.count("\ufffd"), "unreadable character")
        note = f"{name}: read as UTF-8, with \ufffd for {damage}, from line {line:,}."
        return Text(memoryview(text.encode()), "utf-8", note)
    encoding = encoding or _code_page(b" ".join(words), name)
    note = f"{name}: read as {title_of(encoding)}. If its letters look wrong, give its encoding."
    return Text(_recoded(data, name, encoding), encoding, note)


def _is_utf8(data: memoryview) -> bool:
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    try:
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _is_mostly_utf8(words: Counter[bytes]) -> bool:
    """Words in a code page are seldom valid UTF-8 by chance."""
    valid = [
        count for word, count in words.items() if word.decode(errors="ignore").encode() == word
    ]
    others = len(words) - len(valid), words.total() - sum(valid)
    return len(valid) > others[0] or sum(valid) > 10 * others[1]


def _code_page(words: bytes, name: str) -> str:
    from chardet import detect_all

    guesses = detect_all(
        words,
        ignore_threshold=True,
        include_encodings=CODE_PAGES,
        empty_input_encoding="cp1252",
        compat_names=False,
    )
    chances = {
        page: (guess["confidence"] + _NO_CONFIDENCE / 2) * CODE_PAGES[page].odds
        for guess in guesses
        if (page := guess["encoding"]) in CODE_PAGES
    }
    # chardet takes Japanese that is all kana for no language at all.
    is_foreign = sum(byte > 127 for byte in words) > max(len(words) / 3, 15)
    if not chances or (is_foreign and guesses[0]["confidence"] < _NO_CONFIDENCE):
        raise ShapShiftError(
            f"{name} is not UTF-8, and its words do not tell what it is. {_REMEDY}"
        )
    return max(chances, key=chances.__getitem__)


def _recoded(data: memoryview, name: str, encoding: str) -> memoryview:
    try:
        return memoryview(str(data, encoding).encode())
    except LookupError:
        raise ShapShiftError(
            f"'{encoding}' is not an encoding. Give one such as utf-8, cp1250, shift_jis or gbk."
        ) from None
    except UnicodeDecodeError as error:
        line = str(data[: error.start], encoding, "replace").count("\n") + 1
        raise ShapShiftError(
            f"Line {line:,} of {name} does not read as {title_of(encoding)}. {_REMEDY}"
        ) from None
