"""The parts of the Checks page."""

import math

import streamlit as st

from shapshift.charts import checks as charts
from shapshift.results.checks import Checks, Verdict
from shapshift.results.faithfulness import Faithfulness, faithfulness
from shapshift.results.finding import Finding
from shapshift.results.phrases import Phrases
from shapshift.tables.writing import counted
from shapshift.ui.components import literal
from shapshift.ui.panels import chart, tile
from shapshift.ui.subgroup import open_subgroup
from shapshift.ui.workspace import Workspace

_BANNERS = {
    "good": (st.success, "verified"),
    "mixed": (st.warning, "rule"),
    "poor": (st.error, "report"),
    "quiet": (st.info, "horizontal_rule"),
}


def banner(verdict: Verdict, heading: str = "###") -> None:
    show, icon = _BANNERS[verdict.level]
    with st.container(key="verdict"):
        show(f"{heading} {verdict.headline}\n{literal(verdict.reason)}", icon=f":material/{icon}:")


def intervals(finding: Finding) -> None:
    scale, margin, count = finding.scale, finding.figures.shift_margin, len(finding.every_factor)
    chance = "p < 0.001" if finding.p_value < 0.001 else f"p = {finding.p_value:.3f}"
    bounds = " to ".join(scale.change(finding.shift + s * margin, unit=False) for s in (-1, 1))
    doubt = f"95% interval {bounds}, {chance}" if math.isfinite(margin) else "too few rows to tell"
    judged = "more than noise" if finding.has_moved else "within noise"
    clear = int(finding.figures.every_clear.sum())
    factors = f"Clear factors: {clear:,} of {count:,}." if count else "There are no factors."
    st.markdown(
        literal(
            f"The shift of {scale.change(finding.shown_shift)} is {judged} ({doubt}). {factors}"
        )
    )
    if count:
        chart(charts.interval_chart(finding), "intervals", open_subgroup)
    if count > charts.MOST_INTERVALS:
        st.caption("These are the largest. The Explanation page lists every factor's interval.")


def unseen(finding: Finding, checks: Checks) -> None:
    found = checks.unseen
    if found is None:
        was_chosen = (
            finding.method not in ("tree", "given") and "member" not in finding.setting.options
        )
        st.markdown(
            "This check needs factors that were chosen on these rows, and enough rows to halve."
            if was_chosen
            else "These factors were not chosen on these rows, so there is no choice to test."
        )
        return
    how = (
        "The factors were chosen again on half the rows, and measured on the other half."
        if found.repeated
        else f"The search never saw {counted(found.rows, 'row')}."
    )
    which = "leading factors" if found.repeats[1:] else "main factor"
    outcome = {
        True: f" **The {which} came out again.**",
        False: f" **The {which} did not {'all ' * bool(found.repeats[1:])}come out again.**",
        None: "",
    }
    left = f" Those rows leave {literal(finding.scale.change(found.net))} unexplained."
    st.markdown(how + outcome[found.top_holds] + left)
    if found.repeats:
        chart(charts.repeat_chart(finding, found), "repeats", open_subgroup)


def unexplained(finding: Finding) -> None:
    scale, has_moved = finding.scale, finding.has_moved
    if scale.amount(finding.gross_unexplained) == scale.amount(0):
        st.markdown("Nothing is unexplained: the factors account for every subgroup's mean.")
        return
    with st.grid(2, min_column_width=200):
        for label, amount, percent in (
            ("Net", scale.change(finding.shown_unexplained), finding.percent_unexplained),
            ("Gross", scale.amount(finding.gross_unexplained), finding.gross_percent_unexplained),
        ):
            tile(label, amount, f"{percent:,.1f}% of the shift" if has_moved else "")
    if finding.tree.leaf_count > 1:
        chart(charts.leaf_chart(finding), "leaves", open_subgroup)


def faithful(space: Workspace) -> None:
    finding, names = space.explanation, space.explanation.names
    ways = (f"{names.p} towards {names.q}", f"{names.q} towards {names.p}")
    backward = st.radio(
        "Reweight",
        (False, True),
        format_func=lambda is_backward: literal(ways[is_backward]),
        horizontal=True,
        key="reweight",
    )
    found = space.memo(
        ("faithfulness", space.revision, backward), lambda: faithfulness(finding, backward)
    )
    if len(finding.ranked) == 1:
        claimed = (-1 if backward else 1) * finding.records[0].value
        moved, due = map(finding.scale.change, (found.effects[0], claimed))
        st.markdown(literal(f"The mean moves by {moved}, where the one factor says {due}."))
        return
    has_curves = finding.has_moved and len(found.steps) > 0
    with st.grid(1 + has_curves, min_column_width=340):
        with st.container():
            _agreement(finding, found, backward)
            chart(charts.faithfulness_chart(finding, found, backward), "faithfulness")
        if has_curves:
            with st.container():
                tile(
                    "Strongest first, against weakest first",
                    f"{found.auac:.2f} against {found.auiac:.2f}",
                    "the first should be higher",
                    "The areas under the activation curve and its inverse: AUAC and AUIAC.",
                    box=False,
                )
                chart(charts.activation_chart(found), "activation")


def _agreement(finding: Finding, found: Faithfulness, backward: bool) -> None:
    if math.isnan(found.correlation):
        gaps = found.effects - (-1 if backward else 1) * finding.figures.value[finding.ranked]
        help = "R-Faithfulness is a correlation, so it needs three factors that differ."
        gap = finding.scale.amount(abs(gaps).max())
        tile("Largest disagreement", gap, "0 is perfect: every point on the line", help, box=False)
    else:
        help = "The correlation between the factors' effects and what reweighting does."
        note = "1 is perfect: every point on a line"
        tile("Agreement (R-Faithfulness)", f"{found.correlation:.3f}", note, help, box=False)


def bystanders(finding: Finding, checks: Checks) -> None:
    if checks.bystanders:
        chart(charts.bystander_chart(finding, checks), "bystanders")
    else:
        st.markdown("None found: no other column both moved clearly and left the mean alone.")


def twins(finding: Finding, checks: Checks) -> None:
    phrases = Phrases(checks.facts, finding.names)
    lines = [
        f"- **{literal(finding.condition(twin.node))}** picks nearly the same rows as "
        f"**{literal(phrases.condition(twin.condition))}** ({twin.agreement:.0%} overlap)"
        + (
            literal(f", where {finding.subgroup(twin.node)}.")
            if finding.tree.paths[twin.node]
            else "."
        )
        for twin in checks.twins
    ]
    st.markdown("\n".join(lines) or "None found: no other column mimics a main factor.")
