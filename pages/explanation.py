import streamlit as st

from shapshift.charts.outcomes import has_outcomes
from shapshift.charts.waterfall import how_to_read
from shapshift.ui import explanation as parts
from shapshift.ui import question
from shapshift.ui.components import heading, next_step, require_explanation
from shapshift.ui.panels import panel
from shapshift.ui.subgroup import prepare_subgroups, show_clicked_subgroup

space = require_explanation()
finding = space.explanation
show_clicked_subgroup(space)
has_factors = bool(finding.every_factor)

with st.container(horizontal=True, vertical_alignment="center"):
    heading("Why did it move?", parts.subject(space))
    if space.has_analysis:
        with st.popover("Ask your own question", icon=":material/push_pin:", key=space.key("ask")):
            question.question_form(space)
with st.container():
    question.question_asked(space)
    parts.like_with_like(space)
    story, aside = st.columns((3, 1), gap="large")
    with story:
        parts.headline(finding)
parts.tiles(finding)

if has_outcomes(finding):
    with panel(
        "Predicted against actual",
        "Over the rows that have an outcome. A model that follows reality keeps the same gap.",
    ):
        parts.outcomes(space)

with panel(
    f"From one {'total' if finding.is_total else 'mean'} to the other",
    how_to_read(finding) + " Click a row to look inside." * has_factors,
):
    parts.steps(space)

if finding.records or not has_factors:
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
parts.verdict(aside, finding)
prepare_subgroups(space)
