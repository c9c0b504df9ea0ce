"""Data page: files and examples."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from shapshift.engine.options import Progress
from shapshift.tables.examples import EXAMPLES, Example
from shapshift.tables.formats.encodings import ENCODINGS, title_of
from shapshift.tables.reading import AmbiguousColumn
from shapshift.ui import changes
from shapshift.ui.components import attempt, change, literal, uploaders
from shapshift.ui.data import Source
from shapshift.ui.examples import example_work
from shapshift.ui.visitors import VISITORS
from shapshift.ui.work import Pending, Work
from shapshift.ui.workspace import Workspace

FORMATS = "CSV, TSV, Excel or Parquet, gzipped or not"
_LAYOUTS = ("One file, split by a rule", "Two files")
_MOST_QUESTIONS = 20  # on show at once
_LARGE_BYTES = 50_000_000
_GROWTH = 3  # from a file's size to that of its cells, its table and its two groups
_one_large_file = threading.Lock()  # Reading briefly takes far more memory than the result.


def upload_card(space: Workspace) -> None:
    with st.card("Your own data", icon=":material/upload_file:", height="stretch"):
        layout = st.segmented_control(
            "Files", _LAYOUTS, default=_LAYOUTS[0], required=True, label_visibility="collapsed"
        )
        labels = ["Reference file (P)", "Comparison file (Q)"]
        labels = [f"A table: {FORMATS}"] if layout == _LAYOUTS[0] else labels
        uploader = st.container()
        encoding = st.selectbox(
            "Encoding of text files",
            ENCODINGS,
            index=None,
            format_func=title_of,
            placeholder="Encoding: found from the file",
            label_visibility="collapsed",
            width=300,
        )
        with uploader:
            uploaders(labels, partial(_take, space, encoding))


def _take(space: Workspace, encoding: str | None, files: Sequence[Any], progress: Progress) -> None:
    size = sum(file.size for file in files)
    progress(0.0, "Reading")
    with _one_large_file if size > _LARGE_BYTES else nullcontext():
        VISITORS.require_room(space, _GROWTH * size)
        source = Source.read([(file.name, file.getvalue()) for file in files], encoding)
        space.adopt(changes.new_files(space.work, source, progress), progress)


def examples_card(space: Workspace) -> None:
    with st.card("Examples", icon=":material/science:", height="stretch"):
        for example in EXAMPLES.values():
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                if st.button(example.title, width=160):
                    _open(space, example)
                st.caption(example.description)


def _open(space: Workspace, example: Example) -> None:
    def load(progress: Progress) -> None:
        space.adopt(replace(example_work(example), memo={}), progress)

    with st.spinner("Preparing"):
        is_open = attempt(load, rerun=False)
    if is_open:
        st.switch_page("pages/explanation.py")


def pending_card(space: Workspace, pending: Pending) -> None:
    source, problem = pending
    doubts = problem.doubts if isinstance(problem, AmbiguousColumn) else []
    questions = f"{len(doubts):,} questions" if len(doubts) > 1 else "One question"
    with st.card(f"{questions} about your file", icon=":material/help:"):
        if not doubts:
            st.warning(literal(problem))
        for at, doubt in enumerate(doubts[:_MOST_QUESTIONS]):
            st.warning(literal(doubt))
            with st.container(horizontal=True):
                for choice in doubt.choices:
                    if st.button(f"Read as {choice}", key=f"doubt-{at}-{choice}"):
                        change(changes.new_files, source.with_type(doubt.column, choice))
        reading_choices(space, source)
        if st.button("Discard the file", type="tertiary"):
            attempt(lambda _: space.adopt(replace(space.work, pending=None)))


def reading_choices(space: Workspace, source: Source) -> None:
    """A workbook's sheet, and the encoding of a text file that is not plainly Unicode."""
    read: Callable[[int, str], Source]
    for index, file in enumerate(source.cells):
        if len(file.sheets) > 1:
            what, options, current, read = "Sheet", file.sheets, file.sheet, source.with_sheet
        elif file.encoding:
            what, options, current, read = (
                "Encoding",
                ENCODINGS,
                file.encoding,
                source.with_encoding,
            )
        else:
            continue
        chosen = st.selectbox(
            f"{what} of {literal(file.name)}",
            options,
            options.index(str(current)),
            format_func=title_of if file.encoding else str,
            key=space.key(f"{what.lower()}-{index}"),
            width=360,
        )
        if chosen != current:
            change(_read_again, partial(read, index, chosen))


def _read_again(work: Work, read: Callable[[], Source], progress: Progress) -> Work:
    progress(0.0, "Reading")
    return changes.new_files(work, read(), progress)
