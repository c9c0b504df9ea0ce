import streamlit as st

from shapshift.api.feature_shift import why_no_features
from shapshift.ui.components import heading, literal, next_step, require_analysis
from shapshift.ui.features import View, choose_class, choose_subgroup

heading(
    "Which features, which rows?",
    "SHAP values share out each row's prediction among the model's inputs.",
)
space = require_analysis()
if reason := why_no_features(space.analysis.model):
    st.info(literal(reason))
    next_step("model", "Choose a model")
    st.stop()

with st.container(horizontal=True):
    node, classes = choose_subgroup(space), choose_class(space)
view = View.of(space, node, classes)
view.summary()
if view.shift.p.used or view.shift.q.used:
    left, right = st.columns(2)
    with left:
        view.shift_panel()
    with right:
        view.importance_panel()
    left, right = st.columns(2)
    with left:
        view.dots_panel()
    with right:
        view.row_panel()
next_step("timeline", "When did it happen?")
