"""The pieces that the Explanation, Trees and Checks pages share."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from plotly.graph_objects import Figure

from shapshift.charts.style import alt_text
from shapshift.ui.components import literal, show_chart


def panel(title: str, line: str) -> Any:
    """A bordered container that opens with a title and how to read it, both in Markdown."""
    box = st.container(border=True, height="stretch")
    with box.container(gap=None):
        st.subheader(title, anchor=False)
        st.markdown(f":gray[{line}]")
    return box


def chart(figure: Figure, key: str, on_click: Callable[[Any], None] | None = None) -> None:
    """`on_click` gets the id of the clicked mark, if it has one."""

    def clicked(customdata: Any) -> None:
        # Streamlit passes a bar's list on as a dictionary by position.
        mark = next(iter(customdata.values() if isinstance(customdata, dict) else customdata))
        st.session_state[f"{key} is lit"] = True
        if on_click and mark is not None:
            on_click(mark)

    # A second click on a selected mark would only deselect it. Changing the figure clears the
    # selection, but redraws it, so that waits for the run after the one that answers the click.
    clicks = st.session_state.get(f"{key} clicks", 0)
    if st.session_state.pop(f"{key} is lit", False):
        st.session_state[f"{key} clicks"] = clicks + 1
    figure.layout.datarevision = clicks
    show_chart(figure, alt_text(figure), key, on_click and clicked)


def tile(label: str, value: str, note: str = "", help: str | None = None, box: bool = True) -> None:
    """All but `help` are plain text."""
    st.metric(
        literal(label),
        literal(value),
        delta_description=literal(note) or None,
        help=help,
        border=box,
    )
