"""What every page is made of."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NoReturn

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from shapshift.charts.style import CONFIG
from shapshift.engine.options import Progress
from shapshift.errors import ShapShiftError
from shapshift.models.loading import PickleRefused
from shapshift.ui.data import Data
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace

_bars = count()
_QUIET_SECONDS = 0.1  # between updates of a progress bar
# Streamlit finds links, emoji and arrows in text after unescaping it, but not across an element.
_STILL_ACTIVE = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])", re.I)
_EMPTY_ELEMENT = ":gray[]"


def workspace() -> Workspace:
    """The visitor's own."""
    return st.session_state["workspace"]()


def require_explanation() -> Workspace:
    """The workspace, if it has a result to show. Otherwise the page links on, and stops."""
    space = workspace()
    if space.work.explanation is None:
        _lead_on(space)
    return space


def require_analysis() -> Workspace:
    """The same for pages that need the rows, which a saved explanation lacks."""
    space = workspace()
    if not space.has_analysis:
        _lead_on(space)
    return space


def require_data() -> tuple[Workspace, Data]:
    space = workspace()
    return space, space.data or _lead_on(space)


def _lead_on(space: Workspace) -> NoReturn:
    if space.data is None:
        saved = "A saved explanation holds no rows, and this page needs them."
        st.info(saved if space.work.explanation else "There is no data yet.")
        next_step("data", "Choose data")
    else:
        st.info("The data is ready. Now choose whose predictions to explain.")
        next_step("model", "Choose a model")
    st.stop()


def next_step(page: str, label: str) -> None:
    if st.button(label, type="primary", icon=":material/arrow_forward:", icon_position="right"):
        st.switch_page(f"pages/{page}.py")


def heading(title: str, line: str) -> None:
    """The page's title, and one line on what it shows and how to read it. Both are Markdown."""
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.markdown(f":gray[{line}]")


def literal(text: object) -> str:
    """Markdown that shows the user's text as it is: for labels, alerts, captions and metrics."""
    pieces = _STILL_ACTIVE.split(" ".join(str(text).split()))
    return _EMPTY_ELEMENT.join(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", piece) for piece in pieces)


def show_error(error: ShapShiftError) -> None:
    if isinstance(error, PickleRefused):
        st.error(literal(error.reason), icon=":material/error:")
        st.code(error.command, wrap_lines=True)
    else:
        st.error(literal(error), icon=":material/error:")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """As in `with progress_bar() as progress:`. It floats, and shows only after a moment."""
    box = st.empty()
    place = box.container(key=f"progress-{next(_bars)}").empty()
    shown_at, shown_text = time.monotonic(), ""

    def report(fraction: float, text: str) -> None:
        nonlocal shown_at, shown_text
        # A new step is always shown, since it may be the long one.
        step = re.sub(r"[\d,]", "", text)
        if step != shown_text or time.monotonic() - shown_at > _QUIET_SECONDS:
            place.progress(min(max(float(fraction), 0.0), 1.0), literal(text))
            shown_at, shown_text = time.monotonic(), step

    try:
        yield report
    finally:
        box.empty()


def attempt(change: Callable[[Progress], Any], rerun: bool = True) -> bool:
    """Make a change with a progress bar, then redraw the page; or show why it was refused.

    As in `attempt(lambda progress: space.set_route(route, progress))`.
    """
    try:
        with progress_bar() as progress:
            change(progress)
    except ShapShiftError as error:
        show_error(error)
        return False
    if rerun:
        st.rerun()
    return True


def uploaders(labels: Sequence[str], take: Callable[..., Any], **more: Any) -> None:
    """Calls `take(files, progress)` once each uploader has a file, and then empties them."""
    state = st.session_state
    turn = state.setdefault("upload turn", 0)
    files = [st.file_uploader(label, key=f"{label}-{turn}", **more) for label in labels]
    if refusal := state.pop("upload refusal", None):
        show_error(refusal)
    if not all(files):
        return
    try:
        with progress_bar() as progress:
            take(files, progress)
    except ShapShiftError as error:
        state["upload refusal"] = error
    state["upload turn"] += 1
    # Streamlit would keep every file until its tab closes, outside the memory budget.
    context: Any = get_script_run_ctx()
    for file in files:
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)
    st.rerun()


def change(step: Callable[..., Work], *arguments: Any) -> None:
    """Attempt one of `shapshift.ui.changes`."""
    space = workspace()
    attempt(lambda progress: space.adopt(step(space.work, *arguments, progress), progress))


def show_chart(figure: Any, alt: str, key: str | None = None, on_click: Any = None) -> None:
    """Draw a Plotly figure. `alt` says in plain text what it shows.

    `on_click(customdata)` is called with the clicked mark's, before the page is redrawn. It needs
    a `key`.
    """

    def clicked() -> None:
        for point in st.session_state[str(key)]["selection"]["points"][:1]:
            if point.get("customdata") is not None:
                on_click(point["customdata"])

    st.plotly_chart(
        figure,
        key=key,
        alt=alt,
        on_select=clicked if on_click else "ignore",
        selection_mode="points",
        config=CONFIG,
    )


def name_input(
    label: str, value: str, key: str, rename: Callable[[str], None], **more: Any
) -> None:
    """A text box whose text is kept even if the next click leaves the page."""
    # The value is in the key so that a name changed elsewhere, as in another tab, shows here.
    key = workspace().key(f"name-{key}-{value}")
    st.text_input(
        label,
        value,
        max_chars=80,
        key=key,
        on_change=lambda: rename(st.session_state[key].strip()),
        **more,
    )
