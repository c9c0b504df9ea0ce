"""The routes that a model allows, in plain words, and making one the route in use."""

import streamlit as st

from shapshift.engine.options import Progress, Route
from shapshift.results.finding import Finding
from shapshift.tables.writing import counted
from shapshift.ui.components import attempt
from shapshift.ui.workspace import Workspace

TITLES = {
    "auto": "Automatic",
    "search": "Search",
    "tree": "The model's own tree",
    "ensemble": "The model's best tree",
    "pruned": "The model's tree, pruned",
    "kernel": "The model's tree, by Kernel SHAP",
    "surrogate": "Grown for the shift",
    "naive": "Grown for accuracy (naive)",
    "given": "Saved subgroups",
}
LINES = {
    "auto": "A small tree explains itself; otherwise the search. Recommended.",
    "search": "Looks for every column and share that really changed, in both directions.",
    "tree": "Every split of the model, with nothing left out.",
    "ensemble": "Whichever of its trees leaves the least unexplained.",
    "pruned": "Only the splits that matter most to this shift.",
    "kernel": "The same tree, with its values estimated by sampling. Slow, and never better.",
    "surrogate": "The paper's surrogate: each split leaves as little unexplained as it can.",
    "naive": "An ordinary tree fitted to the predictions, blind to the shift. For comparison.",
}


def tree_count(space: Workspace) -> int:
    """How many trees the model has that can be read."""
    trees = space.analysis.model.trees
    return len(trees.router.forest.trees) if trees else 0


def methods(space: Workspace) -> list[str]:
    count = tree_count(space)
    own = ["tree" if count == 1 else "ensemble", "pruned", "kernel"] if count else []
    return ["auto", "search", "surrogate", "naive", *own]


def source(finding: Finding, route: Route) -> str:
    """Where a finding's subgroups came from: "The model's tree 17, 8 subgroups"."""
    title = TITLES[finding.method]
    if finding.member is not None:
        is_plain = finding.method == "ensemble" and route.member is not None
        title = "The model's tree" if is_plain else title
        title += f" (number {finding.member})"
    return f"{title}, {size(finding)}"


def size(finding: Finding) -> str:
    if finding.tree.is_one_tree and not finding.tree.segments:
        return counted(finding.tree.leaf_count, "subgroup")
    return counted(len(finding.every_factor), "factor")


def is_in_use(space: Workspace, route: Route) -> bool:
    return space.route == route


def use(space: Workspace, route: Route) -> None:
    def change(progress: Progress) -> None:
        space.set_route(route, progress)
        st.session_state["route changed"] = True

    attempt(change)


def use_button(space: Workspace, route: Route, key: str) -> None:
    if is_in_use(space, route):
        st.button("In use", key, icon=":material/check:", disabled=True, width=104)
    elif st.button("Use this", key, width=104):
        use(space, route)
