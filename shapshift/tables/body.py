"""The rows below a delimited file's header, as columns, read block by block on all cores."""

import re
import threading
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np
import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.tables import limits, scanning
from shapshift.tables.scanning import DECIMAL_COMMA, DECIMAL_POINT, NUMBER, OTHER, SURE_MARK
from shapshift.tables.writing import counted
from shapshift.trees.jit import in_parallel

LINE_END = re.compile(rb"\r\n?|\n")
BLOCK_BYTES = 2**22
_TRIAL_BYTES = 2**17


@dataclass(frozen=True, eq=False)
class PlainNumbers:
    """A column of numbers as programs write them, with nothing left to decide but their use."""

    pieces: list[np.ndarray]
    mark: str  # the decimal mark, if any cell has one
    is_whole: bool  # and without gaps
    body: "Body"
    position: int

    @property
    def nbytes(self) -> int:
        return 8 * len(self) + self.body.share_of_memory(self.position)

    def __len__(self) -> int:
        return sum(map(len, self.pieces))

    def values(self) -> np.ndarray:
        dtype = np.int64 if self.is_whole else np.float64
        return np.concatenate(self.pieces, dtype=dtype, casting="unsafe")


Column: TypeAlias = pa.ChunkedArray | PlainNumbers


def as_written(column: Column) -> pa.ChunkedArray:
    return column.body.as_written(column.position) if isinstance(column, PlainNumbers) else column


class _Block(NamedTuple):
    numbers: np.ndarray  # by column and row
    texts: dict[int, pa.Array]
    seen: np.ndarray
    empty_rows: int
    ending: int
    stopped_at: int
    last_cells: int


class Body:
    def __init__(self, data: memoryview, start: int, separator: str, width: int, name: str) -> None:
        self._text = np.frombuffer(data.toreadonly(), np.uint8)
        self._separator, self._width, self._name = ord(separator), width, name
        self._edges = [start]
        while self._edges[-1] < len(data):
            end = LINE_END.search(data, self._edges[-1] + BLOCK_BYTES * (1 + width // 500))
            self._edges.append(end.end() if end else len(data))
        self._lock = threading.Lock()
        self._is_plain = np.zeros(width, bool)
        self._all_texts: dict[int, pa.ChunkedArray] = {}

    def read(self) -> tuple[list[Column], int]:
        """The columns, and the number of empty rows."""
        blocks = [self._text[start:stop] for start, stop in pairwise(self._edges)]
        limits.check_shape(sum(in_parallel(scanning.count_lines, blocks)), self._width, self._name)
        start, everything = self._edges[0], np.ones(self._width, bool)
        end = LINE_END.search(self._text.data, start + _TRIAL_BYTES)
        trial = self._block(everything, ~everything, (start, end.end() if end else len(self._text)))
        is_tried = trial.seen & OTHER == 0
        numbers, columns, seen, empty_rows = self._scan(is_tried, ~is_tried)

        is_text = np.zeros(self._width, bool)
        for slot, (at, bits) in enumerate(
            zip(np.flatnonzero(is_tried).tolist(), seen.tolist(), strict=True)
        ):
            pieces = [block[slot] for block in numbers]
            rows = sum(map(len, pieces))
            mark = "." * bool(bits & DECIMAL_POINT) + "," * bool(bits & DECIMAL_COMMA)
            is_sure = not mark or (len(mark) == 1 and bits & SURE_MARK)
            if bits & NUMBER and is_sure and not bits & OTHER:
                columns[at] = PlainNumbers(pieces, mark, bits == NUMBER, self, at)
            elif not bits & ~scanning.EMPTY:
                columns[at] = pa.chunked_array([pa.nulls(rows, pa.large_string())])
            else:
                is_text[at] = True
        if is_text.any():
            columns |= self._scan(~everything, is_text)[1]
        self._is_plain = is_tried & ~is_text
        return [columns[at] for at in range(self._width)], empty_rows

    def share_of_memory(self, column: int) -> int:
        """What a column of plain numbers keeps alive, so that it can be read as text."""
        texts = self._all_texts.get(column)
        return len(self._text) // int(self._is_plain.sum()) + (texts.nbytes if texts else 0)

    def as_written(self, column: int) -> pa.ChunkedArray:
        with self._lock:  # One more pass serves every column that is asked for.
            if not self._all_texts:
                self._all_texts = self._scan(np.zeros(self._width, bool), self._is_plain)[1]
        return self._all_texts[column]

    def _scan(
        self, as_number: np.ndarray, as_text: np.ndarray
    ) -> tuple[list[np.ndarray], dict[int, Column], np.ndarray, int]:
        read = partial(self._block, as_number, as_text)
        ranges = list(pairwise(self._edges))
        blocks, at = [], self._edges[0]
        for (start, stop), block in zip(ranges, in_parallel(read, ranges), strict=True):
            if at < start:  # The edge fell on a line break inside quotes.
                block = read((at, stop))
            blocks.append(block)
            at = block.stopped_at
            may_close = stop < len(self._text) and stop - at < limits.MAX_QUOTED_BYTES
            if block.ending and not (block.ending == scanning.OPEN_QUOTE and may_close):
                self._refuse(block)
        texts = {
            column: pa.chunked_array([block.texts[column] for block in blocks], pa.large_string())
            for column in np.flatnonzero(as_text).tolist()
        }
        seen = np.zeros(as_number.sum(), np.int64)
        for block in blocks:
            seen |= block.seen
        return [b.numbers for b in blocks], texts, seen, sum(b.empty_rows for b in blocks)

    def _block(self, as_number: np.ndarray, as_text: np.ndarray, edges: tuple[int, int]) -> _Block:
        text = self._text[edges[0] : edges[1]]
        if bytes(text[-1:]) not in b"\r\n":
            text = np.frombuffer(bytes(text) + b"\n", np.uint8)
        # A row has a byte per cell at least. The row after the last is written too, then dropped.
        room = min(scanning.count_lines(text), len(text) // self._width) + 1
        # Columns that nobody wants share the last row of `spans`.
        slots = np.where(as_text, -as_text.cumsum(), ~as_text.sum())
        slots = np.where(as_number, as_number.cumsum() - 1, slots)
        numbers = np.empty((as_number.sum(), room))
        spans = np.empty((as_text.sum() + 1, room, 2), np.int32)
        seen = np.zeros(len(numbers), np.int64)
        rows, empty_rows, ending, stop, cells = scanning.scan(
            text, self._separator, slots, scanning.NO_VALUE_WORDS, numbers, spans, seen
        )
        texts = {
            column: pa.LargeStringArray.from_buffers(
                rows, *map(pa.py_buffer, scanning.gather(text, spans[slot, :rows]))
            )
            for slot, column in enumerate(np.flatnonzero(as_text).tolist())
        }
        return _Block(numbers[:, :rows], texts, seen, empty_rows, ending, edges[0] + stop, cells)

    def _refuse(self, block: _Block) -> NoReturn:
        line = scanning.count_lines(self._text[: block.stopped_at]) + 1
        fault = 'opens a quote (") that does not close at the end of a cell'
        if block.ending == scanning.RAGGED:
            fault = (
                f"has {counted(block.last_cells, 'cell')}, where the table has "
                f"{counted(self._width, 'column')}"
            )
        raise ShapShiftError(f"Line {line:,} of {self._name} {fault}. Correct or remove that line.")
