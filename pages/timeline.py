import streamlit as st

from shapshift.ui import timeline as parts
from shapshift.ui.components import heading, next_step, require_analysis, require_data
from shapshift.ui.panels import panel

heading("When did it happen?", "The mean and its factors, period by period, against a reference.")
require_analysis()
space, data = require_data()
if not parts.date_columns(data):
    st.info(
        "A timeline needs a column of dates, and this data has none. "
        "A column's type can be changed on the Data page."
    )
    next_step("data", "Go to the data")
    st.stop()

question = parts.ask(space, data)
history, opened = parts.answer(space, data, question), space.key(f"period {question}")
parts.summary(history)
with panel(
    "Period by period",
    "Bars stack what each factor did to the mean. Pale ones could be noise. "
    "Click a period to explain it below.",
):
    parts.overview(space, history, opened)
with panel("One period", "Its shift from the reference, by the same subgroups."):
    parts.period(history, opened)
with st.container(horizontal=True):
    next_step("report", "What do I hand over?")
    parts.download(history)
