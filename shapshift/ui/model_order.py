"""Model page: which columns a model without names takes, and in what order."""

import streamlit as st

from shapshift.models.binding import unnamed_width
from shapshift.tables.writing import counted
from shapshift.ui import changes
from shapshift.ui.components import change, literal
from shapshift.ui.data import Data
from shapshift.ui.fitted import Fitted
from shapshift.ui.workspace import Workspace


def order_card(space: Workspace, data: Data, waiting: Fitted) -> None:
    columns = list(data.shared_columns)
    width = space.memo(("width", waiting), lambda: unnamed_width(waiting.model, columns)) or 0
    guesses = columns, [name for name in columns if name not in data.split_on]
    with st.card("Confirm the order of the columns", icon=":material/help:", height="content"):
        st.markdown(
            f"**{literal(waiting.file or '')}** takes {counted(width, 'column')} and records no "
            "names. Other columns, or another order, would give wrong predictions."
        )
        chosen = st.multiselect(
            "Its columns, in the order of training",
            columns,
            next((guess for guess in guesses if len(guess) == width), []),
            key=space.key("order"),
        )
        if len(chosen) != width:
            st.caption(f"{len(chosen):,} of {width:,} chosen.")
        if st.button("Use this order", type="primary", disabled=len(chosen) != width):
            change(changes.ordered_model, chosen)
