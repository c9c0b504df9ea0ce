"""The parts of the Explanation page."""

import html
import math
from typing import Any

import pandas as pd
import streamlit as st

from shapshift.api.explanation import Explanation
from shapshift.charts.factors import NOT_CLEAR, interval
from shapshift.charts.outcomes import outcome_chart
from shapshift.charts.style import direction_colour
from shapshift.charts.tree_diagram import tree_diagram
from shapshift.charts.tree_layout import tree_layout
from shapshift.charts.waterfall import FOLDED, small_factors, waterfall
from shapshift.results.factors import AnyFactor, Segment
from shapshift.results.finding import Finding
from shapshift.results.part_sentences import mismatch_sentences, part_title
from shapshift.results.story import Sentence, story
from shapshift.tables.writing import counted
from shapshift.ui import changes
from shapshift.ui.checks import banner
from shapshift.ui.components import change, literal
from shapshift.ui.panels import chart, tile
from shapshift.ui.subgroup import open_subgroup
from shapshift.ui.workspace import Workspace

_MOST_LISTED = 5000  # The table is sent to the browser again on every click.
_SHORT_TEXT = 30  # characters
_SHORT_ROW, _TALL_ROW, _MOST_HEIGHT = 36, 66, 560  # pixels; Streamlit wraps text in rows over 64


def subject(space: Workspace) -> str:
    """What the page shows, and for an example that it is one, in Markdown."""
    line = "The change in the mean, shared out among the changes in the mix of rows."
    if space.explanation.is_split:
        line = "The change, split into its parts and shared out among their factors."
    example = space.data and space.data.source.example
    return f"**Example: {example.title}.** {line}" if example else line


def headline(finding: Finding) -> None:
    """The story: the shift and its main factor large, then the rest."""
    sentences = story(finding)
    if alerts := _said(sentences, "alert"):
        st.warning(literal(alerts), icon=":material/warning:")
    body = [own for own in sentences if own.role in ("factor", "others", "forces")]
    is_alone = len(body) == 1 and not finding.is_split and not finding.extras.outcomes
    leads = ["outcome", "parts"] if finding.is_split or finding.extras.outcomes else []
    parts = [
        _paragraph("shift", _said(sentences, "shift")),
        *(_paragraph("lead", _said(sentences, role)) for role in leads),
        *(
            _factor(own, "lead" if is_alone else "more")
            if own.factor
            else _paragraph("more" if leads else "lead", own.text)
            for own in body
        ),
        _paragraph("more", f"{_said(sentences, 'rest')} {_said(sentences, 'doubt')}".strip()),
        _paragraph("note", _said(sentences, "note")),
    ]
    st.html(f'<div class="story">{"".join(parts)}</div>')


def like_with_like(space: Workspace) -> None:
    """Where the periods cover different stretches: the one that they share, and the way back."""
    finding = space.explanation
    if (mismatch := finding.setting.mismatch) is None:
        return
    is_matched = mismatch.means is None
    with st.container(horizontal=True, vertical_alignment="center", key="like_with_like"):
        text = (
            f"Only {mismatch.shared} is compared." if is_matched else mismatch_sentences(finding)[0]
        )
        (st.info if is_matched else st.warning)(literal(text), icon=":material/calendar_month:")
        label = "Compare all the dates" if is_matched else f"Compare {mismatch.shared}"
        is_clicked = space.has_analysis and st.button(label, "match dates")
    if is_clicked:
        change(changes.matched_dates, not is_matched)


def outcomes(space: Workspace) -> None:
    finding, asked = space.explanation, space.work.subject
    assert finding.extras.outcomes is not None
    chart(outcome_chart(finding, finding.extras.outcomes), "outcomes")
    if (
        space.has_analysis
        and not asked.metric
        and st.button("Explain the gap", icon=":material/search:")
    ):
        change(changes.new_subject, asked._replace(metric="bias"))


def verdict(place: Any, finding: Explanation) -> None:
    """It costs two more searches, so it is drawn last, in a place that was kept for it."""
    with place, st.spinner("Testing it on other rows"):
        banner(finding.verdict, "####")


def _said(sentences: list[Sentence], role: str) -> str:
    return " ".join(sentence.text for sentence in sentences if sentence.role == role)


def _paragraph(kind: str, text: str) -> str:
    return f'<p class="{kind}">{html.escape(text)}</p>' if text else ""


def _factor(sentence: Sentence, kind: str) -> str:
    assert sentence.factor is not None
    colour, (stressed, rest) = (
        direction_colour(sentence.factor.value),
        map(html.escape, sentence.parts),
    )
    return f'<p class="factor {kind}" style="border-color:{colour}"><b>{stressed}</b>{rest}</p>'


def tiles(finding: Finding) -> None:
    scale, figures, names = finding.scale, finding.figures, finding.names
    has_moved = finding.has_moved
    with st.grid(4, min_column_width=150, key="tiles"):
        for side, (name, role) in enumerate(
            ((f"○ {names.p}", "reference group, P"), (f"● {names.q}", "comparison group, Q"))
        ):
            rows = counted(int(figures.rows[side, 0]), "row")
            tile(
                name,
                scale.level(figures.levels[side]),
                rows,
                literal(f"The {finding.output_name} in the {role}."),
            )
        margin = figures.shift_margin
        doubt = f"± {scale.amount(margin)}" if math.isfinite(margin) else ""
        tile(
            "Shift",
            scale.change(finding.shown_shift),
            doubt if has_moved else "within noise" if finding.shift else "none at all",
            "The second figure less the first, with half the width of its 95% interval.",
        )
        tile(
            "Unexplained",
            scale.change(finding.shown_unexplained),
            f"{finding.percent_unexplained:,.1f}% of the shift" if has_moved else "no clear shift",
            "The part of the shift that the factors do not account for. As a "
            "percentage of the shift, this is the paper's PercentUnexplained.",
        )


def steps(space: Workspace) -> None:
    finding, key = space.explanation, space.key("small factors")

    def clicked(node: int) -> None:
        if node == FOLDED:
            st.session_state[key] = True
        else:
            open_subgroup(node)

    chart(waterfall(finding, st.session_state.get(key, False)), "waterfall", clicked)
    if small_factors(finding):
        st.toggle("Show the smaller factors", key=key)


def tree(space: Workspace) -> None:
    finding = space.explanation
    if finding.tree.is_one_tree and tree_layout(finding, space.node) != tree_layout(finding):
        st.button("Back to the largest factors", on_click=setattr, args=(space, "node", None))
    with st.container(key="tree_frame"):
        chart(tree_diagram(finding, space.node), "tree", open_subgroup)


def factor_table(space: Workspace) -> None:
    finding, key = space.explanation, space.key("factors")
    scale, names = finding.scale, finding.names
    table = space.memo(("factor table", space.revision, repr(names)), lambda: _factors(finding))

    def clicked() -> None:
        for row, _ in st.session_state[key]["selection"]["cells"]:
            open_subgroup(finding.every_factor[row].node)
        st.session_state[key] = {"selection": {"cells": []}}

    config = st.column_config
    unit = scale.change_suffix.strip() or scale.prefix
    longest = max(table[column].str.len().max() for column in ("condition", "given"))
    row_height = _TALL_ROW if longest > _SHORT_TEXT else _SHORT_ROW
    st.dataframe(
        table,
        hide_index=True,
        row_height=row_height,
        height=min(len(table) * row_height + 38, _MOST_HEIGHT),
        key=key,
        on_select=clicked,
        selection_mode="single-cell",
        alt="Every factor, largest first",
        column_config={
            "condition": config.TextColumn("Factor", width=210),
            "given": config.TextColumn("Among", width=280),
            "p": config.NumberColumn(f"Share in {names.p}", format="%.1f%%"),
            "q": config.NumberColumn(f"Share in {names.q}", format="%.1f%%"),
            "value": config.NumberColumn(
                f"Effect ({unit})" if unit else "Effect",
                format=f"%+,.{scale.decimals}f",
                help="The factor's Shapley value: its part of the shift.",
            ),
            "interval": config.TextColumn("95% interval"),
            "certainty": config.TextColumn("Certainty"),
        },
    )
    if len(finding.every_factor) > len(table):
        st.caption(
            f"The largest {len(table):,} of {len(finding.every_factor):,}. The Report page has all."
        )


def _among(finding: Finding, factor: AnyFactor) -> str:
    if isinstance(factor, Segment):
        return part_title(finding, factor.kind)
    if factor.bands:
        return f"whole column; shares where {finding.phrases.condition(factor.condition)}"
    return finding.phrases.subgroup(factor.given.conditions)


def _factors(finding: Finding) -> pd.DataFrame:
    scale = finding.scale
    return pd.DataFrame(
        {
            "condition": finding.title(factor),
            "given": _among(finding, factor),
            "value": scale.multiplier * factor.shown + 0,
            "interval": interval(finding, factor),
            "certainty": "clear" if factor.clear else NOT_CLEAR,
            "p": 100 * factor.shares[0],
            "q": 100 * factor.shares[1],
        }
        for factor in (own.grown for own in finding.every_factor[:_MOST_LISTED])
    )
