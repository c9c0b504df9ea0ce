"""What am I comparing?"""

import streamlit as st

from shapshift.tables.writing import counted
from shapshift.ui import columns, groups, uploads
from shapshift.ui.components import heading, literal, next_step, workspace
from shapshift.ui.frame import start_over

space = workspace()
heading(
    "What am I comparing?", "Choose a table, and two groups of its rows: a before and an after."
)
own, examples = st.columns(2)
with own:
    uploads.upload_card(space)
with examples:
    uploads.examples_card(space)

data = space.data
if space.work.pending:
    uploads.pending_card(space, space.work.pending)
if data is not None:
    source = data.source
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.subheader(literal(source.title), anchor=False)
            rows = counted(sum(map(len, source.tables)), "row")
            size = (
                f"{'A sample of ' * data.is_sample}{rows}, {counted(len(source.kinds), 'column')}."
            )
            st.caption(f"{size} {source.example.credit if source.example else ''}")
        if space.has_analysis:
            next_step("explanation", "See the explanation")
        else:
            next_step("model", "Choose a model")
    if data.is_sample:
        st.info("Previews and training use this random sample. The explanation uses every row.")
    if space.work.remark:
        st.warning(literal(space.work.remark))
    if source.notes:
        st.info("  \n".join(map(literal, source.notes)))
    if not space.work.pending:
        uploads.reading_choices(space, source)
    groups.groups_card(space, data)
    columns.set_aside_card(space, data)
    columns.columns_card(space, data)

with st.popover("Clear my work", icon=":material/delete:", type="tertiary"):
    st.markdown("This removes your data, model and results from the server.")
    st.button("Clear it", on_click=start_over)
