"""The drawer that opens on a subgroup: its size, and its column's distribution on each side."""

import streamlit as st

from shapshift.api.feature_shift import why_no_features
from shapshift.api.profiling import profile
from shapshift.charts.factors import NOT_CLEAR
from shapshift.charts.profile import profile_chart
from shapshift.results.finding import Finding
from shapshift.results.scale import write_shares
from shapshift.results.story import factor_sentence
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
        space.node = node
        finding = space.explanation
        title = finding.subgroup(node) if finding.tree.is_leaf[node] else finding.condition(node)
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
    is_leaf = finding.tree.is_leaf[node]
    st.markdown(literal(_leaf_sentence(finding, node) if is_leaf else _split_text(finding, node)))
    st.table(_sizes(finding, node), border="horizontal", hide_index=True)
    if not space.has_analysis:
        st.caption("A saved explanation holds no rows, so there is no distribution to draw.")
    elif finding.tree.leaf_count > 1:
        _distribution(space, node)
        if not is_leaf:
            _questions(space, finding.tree.branch(node + 1).column)
        has_features = why_no_features(space.analysis.model) is None
        if has_features and st.button(
            "See the features behind these rows", icon=":material/bar_chart:"
        ):
            open_features(space, node)


def _split_text(finding: Finding, node: int) -> str:
    doubt = "" if finding.figures.clear[node] else f" This {NOT_CLEAR}."
    return factor_sentence(finding, node) + doubt


def _leaf_sentence(finding: Finding, node: int) -> str:
    names, scale = finding.names, finding.scale
    if not finding.figures.rows[:, node].all():
        return "One group has no such rows, so nothing here counts as unexplained."
    before, after = map(scale.level, finding.figures.mean[:, node])
    return (
        f"Here the {finding.output_name} is {before} in {names.p} and {after} in {names.q}, which "
        f"leaves {scale.change(finding.figures.value[node])} of the shift unexplained."
    )


def _sizes(finding: Finding, node: int) -> dict[str, list[str]]:
    figures, tree = finding.figures, finding.tree
    parts = [] if tree.is_leaf[node] else [node + 1, int(tree.right[node])]
    lines = [("Rows in the subgroup", [f"{count:,}" for count in figures.rows[:, node]])]
    if node:
        lines.append(("Share of all rows", write_shares(*figures.reach[:, node])))
    if parts:
        counts = zip(figures.rows[:, node + 1], write_shares(*finding.shares[:, node]), strict=True)
        met = [f"{count:,} ({share})" if count else "0" for count, share in counts]
        lines.append(("Of those, meeting the condition", met))
    labels = ("Mean where it is met", "Mean where it is not") if parts else ("Mean",)
    for label, part in zip(labels, parts or [node], strict=True):
        lines.append((label, [finding.scale.level(mean) for mean in figures.mean[:, part]]))
    sides = (f"○ {literal(finding.names.p)}", f"● {literal(finding.names.q)}")
    return {" ": [label for label, _ in lines]} | {
        name: [literal(texts[side]) for _, texts in lines] for side, name in enumerate(sides)
    }


def _distribution(space: Workspace, node: int) -> None:
    finding = space.explanation
    found = profile(space.analysis, finding, node)
    if not any(found.rows):
        st.caption("This subgroup is too small to show in the sample of rows kept for pictures.")
        return
    column = finding.names.column(found.condition.column)
    among = f"where {finding.subgroup(found.node)}" if found.node else "in all rows"
    st.markdown(f"**{literal(column)}** :gray[{literal(among)}]")
    chart(profile_chart(finding, found), "profile")
    drawn = f" Drawn from a random sample of {sum(found.rows):,} of these rows." * found.is_sample
    tails = " The end bars include anything beyond them." * (found.edges is not None)
    if found.edges is not None and found.missing.any():
        before, after = write_shares(*found.missing)
        tails += f" Missing: {before} in {finding.names.p} and {after} in {finding.names.q}."
    shaded = f"Shaded: {finding.phrases.condition(found.condition)}."
    st.caption(literal(f"Bars are shares of each group. {shaded}{tails}{drawn}"))


def _questions(space: Workspace, column: str) -> None:
    first, exclude = pinned(space), space.options.exclude
    with st.container(horizontal=True):
        is_first = st.button("Split on this column first", icon=":material/push_pin:")
        is_out = st.button("Rule this column out", icon=":material/block:")
    if is_first:
        ask(space, column, [name for name in exclude if name != column])
    if is_out:
        ask(space, None if first == column else first, (*exclude, column))
