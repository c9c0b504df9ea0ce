"""Model page: the model in use, and which of its outputs is explained."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from shapshift.models.base import Model
from shapshift.models.loading import model_bytes
from shapshift.models.outputs import output_choices
from shapshift.tables.writing import MINUS, counted
from shapshift.ui import changes
from shapshift.ui.components import change, literal, name_input, next_step
from shapshift.ui.fitted import Fitted
from shapshift.ui.workspace import Workspace

_OUTPUTS = {
    "value": "Value",
    "probability": "Probability",
    "label": "Predicted label",
    "margin": "Margin",
    "entropy": "Uncertainty",
}
_OUTPUT_HELP = (
    "A predicted label gives a rate: the share of rows put in the class. The margin is the raw "
    "score, such as log-odds. Uncertainty is the entropy of the probabilities."
)
_METRIC_HELP = {
    "AUC": "0.5 is a coin toss and 1 is perfect.",
    "R²": "0 is no better than the mean and 1 is perfect.",
    "Accuracy": "The share that it labels correctly.",
}


def model_card(space: Workspace, fitted: Fitted) -> None:
    model, explanation = space.analysis.model, space.explanation
    with st.card("In use", icon=":material/check_circle:", height="content"):
        origin = f", from {literal(fitted.file)}" if fitted.file else ""
        if fitted.recipe:
            target, inputs = literal(fitted.recipe.target), counted(len(fitted.features), "column")
            origin = f", trained to predict **{target}** from {inputs}"
        st.markdown(f"**{literal(model.name)}**{origin}.")
        with st.container(horizontal=True):
            if fitted.trained and not math.isnan(fitted.trained.score):
                metric, score = fitted.trained.metric, f"{fitted.trained.score:.3f}"
                meaning = f"On the fifth of the rows that it did not see. {_METRIC_HELP[metric]}"
                st.metric(f"Held-out {metric}", score.replace("-", MINUS), help=meaning)
            means = zip(
                (explanation.names.p, explanation.names.q), explanation.figures.levels, strict=True
            )
            for name, mean in means:
                st.metric(
                    f"{'Total' if explanation.is_total else 'Mean'}: {literal(name)}",
                    literal(explanation.scale.level(mean)),
                )
        notes = [
            *(fitted.trained.notes if fitted.trained else ()),
            model.why_no_trees,
            *model.notes,
        ]
        if any(notes):
            st.caption(" ".join(literal(note) for note in notes if note))
        with st.container(horizontal=True):
            next_step("explanation", "See the explanation")
            if fitted.trained:
                st.download_button(
                    "Download the model",
                    partial(model_bytes, fitted.model),
                    "model.skops",
                    "application/octet-stream",
                    on_click="ignore",
                    icon=":material/download:",
                )


def output_card(space: Workspace) -> None:
    model, options = space.analysis.model, space.options
    with st.card("The output", icon=":material/target:", height="content"):
        outputs = output_choices(model)
        present = options.output if options.output in outputs else outputs[0]
        output = present
        if len(outputs) > 1:
            output = st.radio(
                "Output",
                outputs,
                outputs.index(present),
                _OUTPUTS.__getitem__,
                help=_OUTPUT_HELP,
                horizontal=True,
                key=space.key("output"),
            )
        left, right = st.columns(2)
        with left:
            before, classes = _classes(space, model, output)
        cutoff = (right if before else left).number_input(
            "Cutoff",
            value=options.cutoff,
            format="%.10g",
            placeholder="None",
            help="With a cutoff, the share of rows at or above it is explained, not the mean.",
            disabled=output == "label",
            key=space.key("cutoff"),
        )
        if before and not classes:
            st.info("Choose at least one.")
        elif output != present:  # A cutoff belongs to one output's scale.
            change(changes.new_output, output, classes[:1] if output == "margin" else classes, None)
        elif (classes, cutoff) != (before, options.cutoff):
            change(changes.new_output, output, classes, cutoff)
        _output_names(space)


def _classes(space: Workspace, model: Model, output: str) -> tuple[list[Any], list[Any]]:
    """Those in use, and those now chosen. Both are empty for a model with one number."""
    known = list(model.choices)
    if len(known) < 2:
        return [], []
    before, column = list(space.options.classes or known[-1:]), model.target or model.score_column
    return before, st.multiselect(
        "Class of interest" if model.classes else "Outputs to add up",
        known,
        before,
        format_func=lambda label: space.names.label(column or "", label),
        disabled=output == "entropy",
        key=space.key("classes"),
    )


def _output_names(space: Workspace) -> None:
    left, right = st.columns(2)
    with left:
        name_input(
            "Call it",
            space.names.output or "",
            "output",
            lambda text: space.set_names(replace(space.names, output=text or None)),
            placeholder=space.explanation.setting.output_name,
            help="Words that fit “The … fell”, such as “approval rate”.",
        )
    with right:
        name_input(
            "Unit",
            space.names.unit or "",
            "unit",
            lambda text: space.set_names(replace(space.names, unit=text or None)),
            placeholder="Such as $, % or days",
        )
