import streamlit as st

from shapshift.report.privacy import SMALL
from shapshift.ui import report as parts
from shapshift.ui.components import heading, next_step, workspace
from shapshift.ui.panels import panel

heading(
    "What do I hand over?",
    f"No file holds a row of your data. All but the saved work combine subgroups of {SMALL}.",
)
space = workspace()
found = space.work.explanation
if found is None:
    st.info("There is nothing to hand over yet. Choose a model, or reopen saved work below.")
    next_step("model", "Choose a model")
else:
    parts.downloads(found)
if space.has_analysis:
    line = "Either gives these same figures. Next month, change the file names."
    if space.work.is_held_out:
        line = "Either uses every row, so give it files that the model was not trained on."
    with panel("Repeat it", line):
        parts.repeat(space)
if found is not None and found.every_factor:
    with panel("Find the rows", "SQL that selects a factor's rows in your database."):
        parts.sql(space)
with panel("Reopen saved work", "See it again without the data, or put its subgroups to new data."):
    parts.reopen(space)
