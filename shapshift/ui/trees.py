"""The parts of the Trees page."""

import math
from functools import partial

import streamlit as st

from shapshift.api.comparisons import members_compared, size_curve, values_compared
from shapshift.charts.comparisons import member_bars, size_lines, values_side_by_side
from shapshift.charts.factors import NOT_CLEAR
from shapshift.engine.options import DEFAULT_LEAVES, Route
from shapshift.errors import ShapShiftError
from shapshift.results.factors import Factor
from shapshift.results.finding import Finding
from shapshift.results.scale import NO_VALUE
from shapshift.tables.writing import counted, write_number
from shapshift.trees.kernel_shap import MOST_LEAVES
from shapshift.ui import routes
from shapshift.ui.components import literal, workspace
from shapshift.ui.panels import chart, tile
from shapshift.ui.workspace import Workspace

_CLICKED = "clicked route"
_QUICK_KERNEL_LEAVES = 100
_WAYS = {"exact": "Exact", "pruned": "Pruned", "kernel": "Kernel SHAP"}
_ROUTE_COLUMNS = (3.2, 4.2, 1.3, 1.3, 1.7)


def follow_click(space: Workspace) -> None:
    """Change to the route that was clicked in a chart, and say so once it is in use."""
    if route := st.session_state.pop(space.key(_CLICKED), None):
        routes.use(space, route)
    if st.session_state.pop("route changed", False):
        st.toast(f"Now in use: {routes.source(space.explanation, space.route)}.")


def _want(route: Route) -> None:
    st.session_state[workspace().key(_CLICKED)] = route


def has_shift(space: Workspace) -> bool:
    """Whether there is a shift to take percentages of."""
    return not math.isnan(space.explanation.percent_unexplained)


def route_table(space: Workspace) -> None:
    headers = ("Route", "Largest factor", "Net", "Gross", "")
    for cell, header in zip(st.columns(_ROUTE_COLUMNS), headers, strict=True):
        cell.caption(header)
    listed = [Route(m) for m in routes.methods(space) if m not in ("search", "kernel")]
    for route in dict.fromkeys([*listed, space.route]):
        try:
            with st.spinner("Trying another route"):
                finding = space.memo(("route", route), partial(space.analysis.explain, route))
        except ShapShiftError as error:
            st.caption(literal(f"{routes.TITLES[route.method]}: {error}"))
            continue
        _route_row(space, route, finding.named(space.names), route in listed)


def _route_row(space: Workspace, route: Route, finding: Finding, is_listed: bool) -> None:
    title, factor, net, gross, action = st.columns(_ROUTE_COLUMNS, vertical_alignment="center")
    name = routes.TITLES[route.method] if is_listed else "Your own choice"
    size = routes.size(finding)
    is_plain = is_listed and finding.method == route.method
    detail = size if is_plain else routes.source(finding, route)
    title.markdown(
        f"**{name}**  \n:gray[:small[{detail}]]",
        help=routes.LINES[route.method] if is_listed else None,
    )
    factor.markdown(_largest_factor(finding))
    net.markdown(_percent(finding.percent_unexplained))
    gross.markdown(_percent(finding.gross_percent_unexplained))
    with action:
        routes.use_button(space, route, f"use {route.method if is_listed else 'own'}")


def _largest_factor(finding: Finding) -> str:
    if not finding.every_factor:
        return ":gray[None]"
    factor = finding.every_factor[0]
    detail = finding.scale.change(factor.shown) + ("" if factor.clear else f" ({NOT_CLEAR})")
    if isinstance(factor, Factor) and factor.given.conditions:
        detail += f", where {finding.subgroup(factor.node)}"
    detail += {"column": ", for the whole column", "behaviour": ", in behaviour"}.get(
        factor.kind, ""
    )
    detail = literal(detail)
    return f"{literal(finding.title(factor))}  \n:gray[:small[{detail}]]"


def _percent(value: float) -> str:
    return NO_VALUE if math.isnan(value) else f"{value:,.1f}%"


def members(space: Workspace) -> None:
    leaves = None
    if _largest_tree(space) > DEFAULT_LEAVES and st.toggle(
        f"Prune each tree to {DEFAULT_LEAVES} leaves first", key="prune members"
    ):
        leaves = DEFAULT_LEAVES
    with st.spinner("Comparing the model's trees"):
        trees = space.memo(("members", leaves), lambda: members_compared(space.analysis, leaves))
    assert trees is not None
    chart(
        member_bars(trees, space.explanation.member),
        "members",
        lambda member: _want(Route("ensemble", leaves, int(member))),
    )


def _largest_tree(space: Workspace) -> int:
    trees = space.analysis.model.trees
    return max(tree.leaf_count for tree in trees.router.forest.trees) if trees else 0


def sizes(space: Workspace) -> None:
    with st.spinner("Growing trees of each size"):
        curve = space.memo("size curve", lambda: size_curve(space.analysis))

    def clicked(mark: str) -> None:
        method, leaves = mark.split()
        _want(Route(method, int(leaves)))

    in_use = f"{space.route.method} {space.explanation.tree.leaf_count}"
    with st.grid(2, min_column_width=380):
        for gross in (False, True):
            chart(size_lines(curve, gross, in_use), f"sizes {gross}", clicked)


def values(space: Workspace) -> None:
    if _largest_tree(space) > MOST_LEAVES:
        st.markdown(
            f"Kernel SHAP takes trees of up to {MOST_LEAVES:,} leaves, and these are larger. "
            "The exact and the pruned tree are among the routes above."
        )
        return
    is_slow = _largest_tree(space) > _QUICK_KERNEL_LEAVES
    if is_slow and not st.toggle(
        "Compare them (Kernel SHAP can take minutes on a tree this large)",
        key=f"kernel {id(space.analysis)}",
    ):
        return
    with st.spinner("Estimating the values with Kernel SHAP", show_time=True):
        compared = space.memo("values compared", lambda: values_compared(space.analysis))
    ways = {_WAYS[name]: way.explanation.named(space.names) for name, way in compared.items()}
    with st.grid(3, min_column_width=190):
        for name, way in compared.items():
            with st.container(border=True):
                finding = way.explanation
                size = counted(finding.tree.leaf_count, "subgroup")
                note = f"{size}, {_percent(finding.percent_unexplained)} unexplained"
                help = "The time to compute the values, once the rows are counted."
                tile(_WAYS[name], _duration(way.seconds), help=help, box=False)
                st.caption(note)
                routes.use_button(space, way.route, f"use values {name}")
    if len(ways["Exact"].ranked):
        chart(values_side_by_side(ways), "values")


def _duration(seconds: float) -> str:
    return (
        f"{write_number(seconds, 2)} s" if seconds >= 1 else f"{write_number(1000 * seconds, 2)} ms"
    )
