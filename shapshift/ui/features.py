"""The Features page's controls and panels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from shapshift.api.feature_shift import FeatureStudy, why_estimated
from shapshift.charts.feature_rows import SWARM_ROWS, beeswarm, dependence_chart
from shapshift.charts.features import importance_chart, row_waterfall, shift_waterfall
from shapshift.charts.style import capitalised
from shapshift.results.features import FeatureShift, RowValues, headline, provenance
from shapshift.results.finding import Finding
from shapshift.ui.components import literal, progress_bar
from shapshift.ui.panels import chart, panel
from shapshift.ui.workspace import Workspace

_MOST_SUBGROUPS = 200
_TABS = ("One feature", "Beeswarm of the top features")
_RANKS = {"Lowest": 0.0, "Typical": 0.5, "Highest": 1.0}


def choose_subgroup(space: Workspace) -> int:
    """A node of the explanation's tree. A large tree offers its largest, and the last opened."""
    finding, opened = space.explanation, space.node or 0
    largest = np.argsort(-finding.figures.reach.max(axis=0), kind="stable")[:_MOST_SUBGROUPS]
    bands = {band.node for factor in finding.records for band in factor.bands}
    # Several factors may be given the same rows.
    nodes = sorted({_first_node(finding, node) for node in {0, opened, *largest.tolist()} - bands})
    labels = {node: capitalised(finding.subgroup(node)) for node in nodes}
    return st.selectbox(
        "Rows",
        nodes,
        format_func=labels.__getitem__,
        key=space.key("features-node"),
        persist_state="session",
        help="Narrow every chart to a subgroup from the Explanation page, to see which features "
        "moved its mean.",
    )


def _first_node(finding: Finding, node: int) -> int:
    is_one_tree = finding.tree.is_one_tree
    return node if is_one_tree else finding.tree.paths.index(finding.tree.paths[node])


def open_features(space: Workspace, node: int) -> None:
    """Go to the Features page, narrowed to a subgroup."""
    st.session_state[space.key("features-node")] = _first_node(space.explanation, node)
    st.switch_page("pages/features.py")


def choose_class(space: Workspace) -> Any:
    """Only where the trees have a margin for each of several classes; those do not add up."""
    model, chosen = space.analysis.model, np.ravel(space.options.classes).tolist()
    classes = list(model.classes or ())
    is_one = space.options.classes is not None and len(chosen) == 1
    adds_up = space.options.classes is not None and "margin" not in model.outputs
    if len(classes) <= 2 or is_one or adds_up or why_estimated(model):
        return None
    first = classes.index(chosen[0]) if chosen[0] in classes else 0
    return st.selectbox("Class", classes, first, key=space.key("features-class"), width=240)


@dataclass(frozen=True)
class View:
    """The page's panels for one class and subgroup."""

    space: Workspace
    study: FeatureStudy
    shift: FeatureShift
    node: int
    classes: Any

    @staticmethod
    def of(space: Workspace, node: int, classes: Any) -> "View":
        study = space.memo(("features", classes), lambda: FeatureStudy(space.analysis, classes))
        tree = space.explanation.tree

        def compute() -> FeatureShift:
            members = [tree.members(node, table)[0] for table in study.tables] if node else None
            return study.shift(members, progress)

        # The bar's place is kept on every run, or the charts below it would move and be rebuilt.
        with progress_bar() as progress:
            shift = space.memo(("features", classes, tree.paths[node]), compute)
        return View(space, study, shift, node, classes)

    def _key(self, name: str) -> str:
        return self.space.key(f"features-{name}-{self.node}-{self.classes}")

    @property
    def feature(self) -> int:
        ranked = self.shift.by_change if self.shift.is_comparable else self.shift.by_importance
        return st.session_state.get(self._key("feature"), int(ranked[0]))

    def _open_feature(self, feature: int) -> None:
        st.session_state[self._key("feature")] = int(feature)
        st.session_state[self._key("tab")] = _TABS[0]

    def _open_row(self, dot: int) -> None:
        st.session_state[self._key("row")] = divmod(int(dot), 2)
        st.session_state[self._key("rank")] = None

    @property
    def _sides(self) -> list[int]:
        return [side for side, group in enumerate(self.shift.groups) if group.used]

    @property
    def row(self) -> RowValues:
        """The row last clicked, or else the drawn row of the chosen group and rank."""
        state = st.session_state
        rank, clicked = state.get(self._key("rank"), "Typical"), state.get(self._key("row"))
        if rank is None and clicked:
            position, side = clicked
            at = int(np.argmax(self.shift.groups[side].rows == position))
        else:
            side = state.get(self._key("side"), self._sides[-1])
            order = np.argsort(self.shift.groups[side].values.sum(axis=1), kind="stable")
            at = order[int(_RANKS[rank or "Typical"] * (len(order) - 1))]
        return self.shift.row(side, at)

    def summary(self) -> None:
        names, subgroup = self.space.names, self.space.explanation.subgroup(self.node)
        moved, largest = headline(self.shift, names, subgroup if self.node else None)
        notes = [self._scale_note(), self.study.why_estimated, provenance(self.shift, names)]
        with st.container(gap="xsmall"):
            st.markdown(f"#### {literal(moved)} {literal(largest)}", anchors=False)
            st.markdown(f":gray[{literal(' '.join(filter(None, notes)))}]")

    def _scale_note(self) -> str | None:
        finding, measure = self.space.explanation, self.shift.measure
        if measure.is_explained:
            return None
        return (
            f"This page measures the {measure.of_rows(finding.names)}, in which the features' "
            f"parts add up, so its figures differ from the Explanation page's "
            f"{finding.output_name}."
        )

    def shift_panel(self) -> None:
        line = (
            "How far each one's mean SHAP value moved, with its 95% interval. Hollow bars could "
            "be noise. Click a row to open it below."
        )
        with panel("The shift by feature", line):
            if self.shift.is_comparable:
                figure = shift_waterfall(self.shift, self.space.names, self.feature)
                chart(figure, self._key("shift"), self._open_feature)
            else:
                st.info("Only one group has such rows, so there is nothing to compare.")

    def importance_panel(self) -> None:
        with panel("Importance", "How far each feature moves a row's prediction, on average."):
            figure = importance_chart(self.shift, self.space.names, self.feature)
            chart(figure, self._key("importance"), self._open_feature)

    def dots_panel(self) -> None:
        """One chart at a time, since drawing dots is most of the page's time."""
        with panel("Row by row", "Click a dot to see why that row got its score."):
            one, every = st.tabs(list(_TABS), key=self._key("tab"), on_change="rerun")
            tab, draw = (one, self._dependence) if one.open else (every, self._swarm)
            with tab:
                draw()

    def _swarm(self) -> None:
        names = self.space.names
        key = ("beeswarm", self.shift, repr(names))
        figure = self.space.memo(key, lambda: beeswarm(self.shift, names))
        chart(figure, self._key("swarm"), self._open_row)
        st.caption(
            f"{self._dots(SWARM_ROWS)}: {literal(names.p)} above each line, {literal(names.q)} "
            "below. Grey is a category or a missing value."
        )

    def _dependence(self) -> None:
        shift, names = self.shift, self.space.names
        st.session_state[self._key("feature")] = self.feature
        st.selectbox(
            "Feature",
            shift.by_importance.tolist(),
            format_func=lambda feature: names.column(shift.columns[feature]),
            key=self._key("feature"),
            persist_state="page",
            label_visibility="collapsed",
        )
        figure = dependence_chart(shift, names, self.feature, self.row)
        chart(figure, self._key("dependence"), self._open_row)
        st.caption(f"{self._dots(None)}.")

    def _dots(self, most: int | None) -> str:
        drawn = sum(len(group.rows[:most]) for group in self.shift.groups)
        is_all = drawn == self.shift.p.size + self.shift.q.size
        return "A dot for each row" if is_all else f"A dot for each of {drawn:,} random rows"

    def row_panel(self) -> None:
        names, row, state = self.space.names, self.row, st.session_state
        groups = (names.p, names.q)
        state[self._key("side")] = row.side
        state.setdefault(self._key("rank"), "Typical")

        def forget_click() -> None:
            state[self._key("rank")] = state[self._key("rank")] or "Typical"

        box = panel(
            literal(f"{capitalised(row.name)}, in {groups[row.side]}"),
            "Why it got its score. Click a dot, or choose among the dots by their scores.",
        )
        with box.container(horizontal=True):
            st.segmented_control(
                "Group",
                self._sides,
                format_func=lambda side: literal(groups[side]),
                key=self._key("side"),
                required=True,
                on_change=forget_click,
                label_visibility="collapsed",
            )
            st.segmented_control(
                "Score",
                list(_RANKS),
                key=self._key("rank"),
                on_change=forget_click,
                label_visibility="collapsed",
            )
        with box:
            figure = row_waterfall(row, self.shift, names, self.feature)
            chart(figure, self._key("row-chart"), self._open_feature)
