import streamlit as st

from shapshift.results.figures import FALSE_ALARMS
from shapshift.ui import routes
from shapshift.ui import trees as parts
from shapshift.ui.components import heading, next_step, require_analysis
from shapshift.ui.panels import panel

heading(
    "Would another tree say it better?",
    "Many trees of subgroups can explain the same shift. Compare them, and use any on every page.",
)
space = require_analysis()
with st.container():
    parts.follow_click(space)
trees, has_shift = routes.tree_count(space), parts.has_shift(space)

with panel(
    "The routes",
    "**Net** is the share of the shift left unexplained. **Gross** is the same without letting "
    "subgroups cancel, so it is harder to flatter. Low figures make a tree complete, not true.",
):
    parts.route_table(space)
    if has_shift and space.explanation.p_value >= FALSE_ALARMS:
        st.caption("The shift is within noise, so percentages of it say little.")
    if not trees:
        st.caption("The model has no trees that ShapShift can read, so all of these are grown.")

if not has_shift:
    st.info("The two means are the same, so there is no shift for trees to compete over.")
    next_step("data", "Compare other groups")
    st.stop()

if trees > 1:
    with panel(
        "Each of the model's trees",
        "How much each leaves unexplained (the paper's PercentUnexplained): lower is better. "
        "Click a bar to explain by that tree.",
    ):
        parts.members(space)

if space.analysis.usable.kinds:
    with panel(
        "How many subgroups does it take?",
        "A tree grown for the shift usually needs fewer than one grown for accuracy. These figures "
        "are for the rows that the trees grew on. Click a point to use that tree.",
    ):
        parts.sizes(space)

if trees:
    with panel(
        "Exact, pruned or estimated",
        "The model's tree valued in three ways: exactly, cut down to its main splits, and by "
        "Kernel SHAP's sampling.",
    ):
        parts.values(space)

next_step("explanation", "Read the explanation")
