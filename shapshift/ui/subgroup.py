"""The drawer that opens on a factor or a subgroup: its size, and its column on each side."""

import streamlit as st

from shapshift.api.feature_shift import why_no_features
from shapshift.api.profiling import profile
from shapshift.charts.bands import band_chart
from shapshift.charts.factors import NOT_CLEAR, interval
from shapshift.charts.profile import profile_chart
from shapshift.results.factors import AnyFactor, Factor, Segment, Subgroup
from shapshift.results.finding import Finding
from shapshift.results.scale import write_shares
from shapshift.results.story import factor_sentence
from shapshift.subgroups.base import Conditions
from shapshift.ui.components import literal, workspace
from shapshift.ui.features import open_features
from shapshift.ui.panels import chart
from shapshift.ui.question import ask, pinned
from shapshift.ui.workspace import Workspace

_CLICKED = "clicked subgroup"


def open_subgroup(node: int) -> None:
    """For a click's callback."""
    st.session_state[workspace().key(_CLICKED)] = int(node)


def show_clicked_subgroup(space: Workspace) -> None:
    node = st.session_state.pop(space.key(_CLICKED), None)
    if node is not None:
        finding = space.explanation
        segment = finding.segment(node)
        space.node = None if segment else node
        is_factor = segment or finding.tree.conditions[node] is not None
        title = (
            finding.title(finding.any_factor(node).grown) if is_factor else finding.subgroup(node)
        )
        drawer = st.dialog(literal(title), width=620, position="right", on_dismiss="rerun")
        drawer(_drawer)(node, space.revision)


def prepare_subgroups(space: Workspace) -> None:
    """Draws the sample of rows once the page is up, so that no click waits for it."""
    if space.has_analysis:
        _ = space.analysis.preview


def _drawer(node: int, revision: int) -> None:
    space = workspace()
    if space.revision != revision:  # Another tab has changed the tree.
        st.rerun()
    finding = space.explanation
    if segment := finding.segment(node):
        _segment(space, segment)
        return
    rows = finding.subgroups[node]
    factor = finding.factor(node).grown if finding.tree.conditions[node] else None
    st.markdown(literal(_factor_text(finding, factor) if factor else _rows_text(finding, rows)))
    if factor and factor.bands:
        _bands(finding, factor)
    else:
        st.table(_sizes(finding, rows, factor), border="horizontal", hide_index=True)
        conditions = (*rows.conditions, factor.condition) if factor else rows.conditions
        if not space.has_analysis:
            st.caption("A saved explanation holds no rows, so there is no distribution to draw.")
        elif conditions:
            _distribution(space, conditions)
    if space.has_analysis and finding.records:
        if factor:
            _questions(space, factor.column)
        has_features = why_no_features(space.analysis.model) is None
        if has_features and st.button(
            "See the features behind these rows", icon=":material/bar_chart:"
        ):
            open_features(space, node)


def _segment(space: Workspace, segment: Segment) -> None:
    finding, conditions = space.explanation, segment.rows.conditions
    st.markdown(literal(_factor_text(finding, segment)))
    st.table(_sizes(finding, segment.rows, None), border="horizontal", hide_index=True)
    if segment.kind == "behaviour":
        change = finding.mean_scale.change(segment.change)
        text = f"Like for like, the mean of these rows differs by {change}."
        if conditions:
            text += " Their effect is their share, times what that adds to the wider changes."
        st.caption(literal(text))
    if conditions and space.has_analysis:
        _distribution(space, conditions)
        _questions(space, conditions[-1].column, may_lead=False)


def _factor_text(finding: Finding, factor: AnyFactor) -> str:
    doubt = "" if factor.clear else f", and it {NOT_CLEAR}"
    bounds = f"The 95% interval is {interval(finding, factor)}{doubt}."
    return f"{factor_sentence(finding, factor)} {bounds}"


def _rows_text(finding: Finding, rows: Subgroup) -> str:
    names, scale = finding.names, finding.scale
    if not all(rows.rows):
        return "Only one group has such rows."
    before, after = map(finding.mean_scale.level, rows.mean)
    left = f", which leaves {scale.change(rows.value)} of the shift unexplained"
    return (
        f"Here the {finding.mean_name} is {before} in {names.p} and {after} in {names.q}"
        f"{left if finding.tree.is_leaf[rows.node] else ''}."
    )


def _bands(finding: Finding, factor: Factor) -> None:
    chart(band_chart(finding, factor), "bands")
    alone = finding.scale.change(sum(band.value for band in factor.bands))
    text = (
        "A band pushes the mean up if it grew and scores above average, or shrank and scores "
        f"below. By themselves, these changes add up to {alone}."
    )
    if finding.records[1:]:
        text += " The column's effect allows for what it shares with the other factors."
    st.caption(literal(text))


def _sizes(finding: Finding, rows: Subgroup, factor: Factor | None) -> dict[str, list[str]]:
    lines = [("Rows in the subgroup", [f"{count:,}" for count in rows.rows])]
    if rows.conditions:
        lines.append(("Share of all rows", write_shares(*rows.reach)))
    means = {"Mean": rows}
    if factor:
        counts = zip(factor.meeting.rows, write_shares(*factor.shares), strict=True)
        met = [f"{count:,} ({share})" if count else "0" for count, share in counts]
        lines.append(("Of those, meeting the condition", met))
        means = {"Mean where it is met": factor.meeting, "Mean where it is not": factor.rest}
    lines += [(label, [*map(finding.mean_scale.level, own.mean)]) for label, own in means.items()]
    sides = (f"○ {literal(finding.names.p)}", f"● {literal(finding.names.q)}")
    return {" ": [label for label, _ in lines]} | {
        name: [literal(texts[side]) for _, texts in lines] for side, name in enumerate(sides)
    }


def _distribution(space: Workspace, conditions: Conditions) -> None:
    finding = space.explanation
    found = profile(space.analysis, finding, conditions)
    if not any(found.rows):
        st.caption("This subgroup is too small to show in the sample of rows kept for pictures.")
        return
    column = finding.names.column(found.condition.column)
    among = f"where {finding.phrases.subgroup(found.given)}" if found.given else "in all rows"
    st.markdown(f"**{literal(column)}** :gray[{literal(among)}]")
    chart(profile_chart(finding, found), "profile")
    drawn = f" Drawn from a random sample of {sum(found.rows):,} of these rows." * found.is_sample
    tails = " The end bars include anything beyond them." * (found.edges is not None)
    if found.edges is not None and found.missing.any():
        before, after = write_shares(*found.missing)
        tails += f" Missing: {before} in {finding.names.p} and {after} in {finding.names.q}."
    shaded = f"Shaded: {finding.phrases.condition(found.condition)}."
    st.caption(literal(f"Bars are shares of each group. {shaded}{tails}{drawn}"))


def _questions(space: Workspace, column: str, may_lead: bool = True) -> None:
    first, exclude = pinned(space), space.options.exclude
    with st.container(horizontal=True):
        is_first = may_lead and st.button("Split on this column first", icon=":material/push_pin:")
        is_out = st.button("Rule this column out", icon=":material/block:")
    if is_first:
        ask(space, column, [name for name in exclude if name != column])
    if is_out:
        ask(space, None if first == column else first, (*exclude, column))
