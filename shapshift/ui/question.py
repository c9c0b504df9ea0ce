"""The user's own question: a pinned first split, columns ruled out, and the method's settings."""

import re
from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from shapshift.engine.options import DEFAULT_LEAVES, GROWN, Route
from shapshift.errors import ShapShiftError
from shapshift.report.settings import settings
from shapshift.results.names import Names
from shapshift.results.phrases import listed
from shapshift.results.story import why_set_aside
from shapshift.tables.rule_text import write_text
from shapshift.ui.changes import put_back
from shapshift.ui.components import attempt, change, literal, show_error
from shapshift.ui.routes import LINES, TITLES, methods
from shapshift.ui.workspace import Workspace

_MOST_LEAVES = 256


def ask(space: Workspace, first_split: str | None, exclude: Sequence[str]) -> None:
    """Redraw with these, keeping as much of the route as they allow."""
    route, is_rescored = space.route, set(exclude) != set(space.options.exclude)
    if first_split is not None and first_split in exclude:
        name = space.names.column(first_split)
        show_error(ShapShiftError(f"'{name}' is both first and ruled out. Choose one of the two."))
        return
    if route.tree is not None or (first_split is not None and route.method not in GROWN):
        route = Route(max_leaves=route.max_leaves)
    route = replace(route, first_split=first_split)
    if is_rescored:
        options = replace(space.options, exclude=exclude)
        attempt(lambda progress: space.set_options(options, progress, route))
    else:
        attempt(lambda progress: space.set_route(route, progress))


def pinned(space: Workspace) -> str | None:
    first = space.route.first_split
    return first if isinstance(first, str) else None


def question_form(space: Workspace) -> None:
    usable, first = space.analysis.usable, pinned(space)
    columns = list(dict.fromkeys([*usable.kinds, *space.options.exclude]))
    with st.form(space.key("question"), border=False):
        starts = list(dict.fromkeys([*columns, *filter(None, [first])]))
        # Unlike `index`, this leaves the box clearable.
        st.session_state.setdefault(space.key("first split"), first)
        first = st.selectbox(
            "Split first on",
            starts,
            index=None,
            format_func=space.names.column,
            placeholder="A column, or type a condition",
            accept_new_options=True,
            help="A column, or a condition such as `age <= 30`. It is credited first.",
            key=space.key("first split"),
        )
        exclude = st.multiselect(
            "Rule out",
            columns,
            default=space.options.exclude,
            format_func=space.names.column,
            placeholder="Columns that may not define subgroups",
            help="The model still uses them. Only the explanation does without.",
            key=space.key("rule out"),
        )
        if st.form_submit_button("Redraw", type="primary"):
            is_typed = first is not None and first not in starts
            ask(space, _in_own_names(str(first), space.names) if is_typed else first, exclude)


def _in_own_names(condition: str, names: Names) -> str:
    """People type the names that they see, and conditions are read in the table's."""
    for column, shown in sorted(names.columns.items(), key=lambda pair: -len(pair[1])):
        if shown and (
            found := re.match(
                rf"\s*{re.escape(shown)}(?=\s*[<>=≤≥≠!]| i[ns] | not )", condition, re.I
            )
        ):
            return write_text(column) + condition[found.end() :]
    return condition


def question_asked(space: Workspace) -> None:
    """Says what the user has changed, and offers the way back."""
    first, names, parts = pinned(space), space.names, []
    if first is not None:
        parts.append(f"split first on {names.column(first)}")
    if space.options.exclude:
        parts.append(f"without {listed([names.column(c) for c in space.options.exclude])}")
    if parts:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/push_pin: **Your question:** {literal(', '.join(parts))}.")
            is_cleared = st.button("Clear", "clear question", size="small")
        if is_cleared:
            ask(space, None, ())


def set_aside_list(space: Workspace) -> None:
    """Why each column was left out, with a button to put it back where the rows are at hand."""
    finding = space.explanation
    unasked = [a for a in finding.setting.set_aside if a.column not in space.options.split_on]
    if not unasked:
        return
    names = listed([space.names.column(aside.column) for aside in unasked])
    with st.expander(f"Set aside: {literal(names)}", icon=":material/visibility_off:"):
        for at, aside in enumerate(unasked):
            with st.container(horizontal=True, vertical_alignment="center"):
                name, why = space.names.column(aside.column), why_set_aside(aside, space.names)
                st.markdown(f"**{literal(name)}** {literal(why)}.", width="stretch")
                may_return = space.has_analysis and aside.reason != "constant"
                is_back = may_return and st.button("Put back", f"put back {at}", size="small")
            if is_back:
                change(put_back, (*space.options.keep, aside.column))


def method_settings(space: Workspace) -> None:
    with st.expander("Method and settings", icon=":material/tune:"):
        if space.has_analysis:
            _method_form(space)
        lines = settings(space.explanation)
        st.caption("  \n".join(f"**{label}:** {literal(text)}" for label, text in lines))


def _method_form(space: Workspace) -> None:
    route, choices = space.route, methods(space)
    with st.form(space.key("method form"), border=False):
        method = st.radio(
            "Where the subgroups come from",
            choices,
            index=choices.index(route.method) if route.method in choices else 0,
            format_func=TITLES.__getitem__,
            captions=[LINES[choice] for choice in choices],
            key=space.key("method"),
        )
        leaves = st.number_input(
            "Most subgroups",
            min_value=1,
            max_value=max(_MOST_LEAVES, route.max_leaves or 0),
            value=route.max_leaves,
            placeholder=f"No limit, or {DEFAULT_LEAVES} for a grown tree",
            key=space.key("most subgroups"),
            help="The search names one factor fewer than this.",
            width=280,
        )
        if st.form_submit_button("Apply"):
            first = route.first_split if method in ("auto", *GROWN) else None
            wanted = Route(method, leaves, first_split=first)
            attempt(lambda progress: space.set_route(wanted, progress))
