import streamlit as st

from shapshift.charts.waterfall import waterfall
from shapshift.ui import explanation as parts
from shapshift.ui import question
from shapshift.ui.components import heading, next_step, require_explanation
from shapshift.ui.panels import chart, panel
from shapshift.ui.subgroup import open_subgroup, prepare_subgroups, show_clicked_subgroup

space = require_explanation()
finding = space.explanation
show_clicked_subgroup(space)
has_factors = len(finding.ranked) > 0

with st.container(horizontal=True, vertical_alignment="center"):
    heading("Why did it move?", parts.subject(space))
    if space.has_analysis:
        with st.popover("Ask your own question", icon=":material/push_pin:", key=space.key("ask")):
            question.question_form(space)
with st.container():
    question.question_asked(space)
    parts.headline(finding)
parts.tiles(finding)

with panel(
    "From one mean to the other",
    "Each bar is what a change in one subgroup's share did to the mean, with its 95% interval. "
    "Hollow bars could be noise. Click a row to look inside."
    if has_factors
    else "No subgroup's share is used here, so one step covers the whole difference.",
):
    chart(waterfall(finding), "waterfall", open_subgroup)

with panel(
    "The subgroups",
    "Each split shows the share of its rows that answer yes, in each group. "
    "Each leaf shows its rows' mean. Click a box to look inside."
    if has_factors
    else "Each group's mean, over all its rows.",
):
    parts.tree(space)

if has_factors:
    with panel("Every factor", "Largest first, the unclear ones too. Click a row to look inside."):
        parts.factor_table(space)

with st.container():
    question.set_aside_list(space)
    question.method_settings(space)
next_step("checks", "Can I trust it?")
prepare_subgroups(space)
