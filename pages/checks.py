import streamlit as st

from shapshift.ui import checks as parts
from shapshift.ui.components import heading, next_step, require_explanation
from shapshift.ui.panels import panel
from shapshift.ui.subgroup import show_clicked_subgroup

heading("Can I trust it?", "One verdict on the explanation, then the evidence for it.")
space = require_explanation()
finding = space.explanation
show_clicked_subgroup(space)
with st.container(), st.spinner("Testing the explanation on other rows", show_time=True):
    checks = finding.checks
    parts.banner(finding.verdict)

with panel(
    "Is it more than noise?",
    "A factor is clear when its interval excludes zero, and the change behind it stands out "
    "among all those that were tried. Hollow marks could be noise.",
):
    parts.intervals(finding)

if checks:
    with panel(
        "Does it come out again on other rows?",
        "A search can fit the accidents of the rows that it saw. Two halves of the rows share no "
        "accidents, so a true factor comes out of both.",
    ):
        parts.unseen(finding, checks)

with panel(
    "What is left unexplained?",
    "A subgroup's mean can move other than the factors would have it. Net lets those moves cancel, "
    "and gross does not. The subgroups that hold the most are where to look next.",
):
    parts.unexplained(finding)

if len(finding.ranked):
    with panel(
        "Do the factors do what they claim?",
        "Reweight one group's rows to the other's shares, one factor at a time, and its mean "
        "should move by about that factor's effect. Factors that overlap share the credit, so "
        "each may do more or less alone.",
    ):
        parts.faithful(space)

if checks:
    with panel(
        "What moved without mattering?",
        "A drift monitor would flag these columns, but by themselves they barely move the mean.",
    ):
        parts.bystanders(finding, checks)
    if finding.figures.clear.any():
        with panel(
            "Could another column tell the same story?",
            "Where two conditions pick nearly the same rows, the data cannot say which to blame.",
        ):
            parts.twins(finding, checks)

next_step("report", "Hand it over")
