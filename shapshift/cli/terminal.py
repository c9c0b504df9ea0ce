"""What the command writes to a terminal or a log."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

_BAR = 20
_CLEAR_LINE = "\r\x1b[K"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ASCII_SIGNS = {"−": "-", "–": "-", "≤": "<=", "≥": ">=", "…": "...", "∞": "inf"}


def say(text: str, stream: TextIO | None = None, wrap: bool = False) -> None:
    """One line, or with `wrap` several on a terminal. A label's control codes become spaces."""
    stream, text = stream or sys.stdout, _CONTROL.sub(" ", text)
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(str.maketrans(_ASCII_SIGNS))
    if stream.isatty():
        width = min(shutil.get_terminal_size().columns, 100)
        text = _CLEAR_LINE + (textwrap.fill(text, width) if wrap else text)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextmanager
def progress_line() -> Iterator[Callable[[float, str], None]]:
    """A bar that is erased at the end. Logs and pipes get none."""
    stream = sys.stderr

    def write(text: str) -> None:
        if stream.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(_CLEAR_LINE + _CONTROL.sub(" ", text)[:width], end="", file=stream, flush=True)

    try:
        yield lambda done, text: write(f"[{'#' * round(done * _BAR):<{_BAR}}] {done:4.0%} {text}")
    finally:
        write("")
