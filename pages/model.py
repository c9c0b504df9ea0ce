"""Whose predictions?"""

import streamlit as st

from shapshift.ui.columns import set_aside_card
from shapshift.ui.components import heading, literal, require_data
from shapshift.ui.model_choice import choice_card
from shapshift.ui.model_in_use import model_card, output_card
from shapshift.ui.model_order import order_card
from shapshift.ui.subject import subject_card

heading("Whose predictions?", "Choose a model, or any column, and what to explain of it.")
space, data = require_data()
if space.work.remark:
    st.warning(literal(space.work.remark))
if space.work.unordered:
    order_card(space, data, space.work.unordered)

choice, in_use = st.columns(2)
with choice:
    choice_card(space, data)
    if space.has_analysis:
        set_aside_card(space, data)
with in_use:
    if space.has_analysis and space.work.fitted:
        model_card(space, space.work.fitted)
        subject_card(space, data)
        output_card(space)
    else:
        set_aside_card(space, data)
