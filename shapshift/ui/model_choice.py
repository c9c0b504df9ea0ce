"""Model page: train a model, load one, or use a column of scores."""

from functools import partial
from typing import Any

import streamlit as st

from shapshift.engine.options import Progress
from shapshift.models import training
from shapshift.models.formats import MAX_MODEL_BYTES
from shapshift.models.loading import load_upload
from shapshift.ui import changes
from shapshift.ui.columns import set_aside
from shapshift.ui.components import change, literal, uploaders
from shapshift.ui.data import Data
from shapshift.ui.fitted import Recipe
from shapshift.ui.guesses import likely_score, likely_target, outcome_columns
from shapshift.ui.visitors import VISITORS
from shapshift.ui.workspace import Workspace

_KINDS: dict[training.ModelKind, str] = {
    "xgboost": "XGBoost",
    "forest": "Random forest",
    "tree": "Decision tree",
    "network": "Neural network",
}
MODEL_FILES = "skops, XGBoost JSON or UBJ, LightGBM text, CatBoost or ONNX"
_GROWTH = 5  # from a model's file to the model and our reading of it


def choice_card(space: Workspace, data: Data) -> None:
    ways = {"Train a model": _train, "Load a model": _load, "Use a column": _use_column}
    fitted = space.work.fitted
    present = list(ways)[0 if fitted is None or fitted.recipe else 1 if fitted.file else 2]
    with st.card("Where the predictions come from", icon=":material/neurology:", height="content"):
        way = st.segmented_control(
            "Source", list(ways), default=present, required=True, label_visibility="collapsed"
        )
        ways[way](space, data)


def outcome_counts(space: Workspace, data: Data) -> dict[str, int]:
    counts = space.memo("outcome columns", lambda: outcome_columns(data))
    if not counts:
        st.info("No column holds numbers or a few labels. Change a type on the Data page.")
    return counts


def _train(space: Workspace, data: Data) -> None:
    if not (counts := outcome_counts(space, data)):
        return
    recipe = space.work.fitted and space.work.fitted.recipe
    if not recipe or recipe.target not in counts:
        aside = {each.column for each in set_aside(space, data)}
        recipe = Recipe(likely_target(counts, aside), "xgboost")
    targets, kinds = list(counts), list(_KINDS)
    target = st.selectbox(
        "Column to predict", targets, targets.index(recipe.target), key=space.key("target")
    )
    kind = st.radio(
        "Kind of model",
        kinds,
        kinds.index(recipe.kind),
        _KINDS.__getitem__,
        horizontal=True,
        key=space.key("kind"),
    )
    with st.expander("Size, rows and columns", type="compact"):
        leaves, trees = _size(space, kind, recipe if kind == recipe.kind else Recipe(target, kind))
        without = st.multiselect(
            "Columns not to learn from",
            data.shared_columns,
            [name for name in recipe.without if name in data.shared_columns],
            key=space.key("without"),
        )
        on_p_alone = st.checkbox(
            f"Learn from {literal(space.names.p)} alone",
            recipe.on_p_alone,
            help="As a model in production would have, to see whether it has gone stale.",
            key=space.key("on p alone"),
        )
    if st.button("Train", type="secondary" if space.has_analysis else "primary"):
        change(
            changes.trained_model, Recipe(target, kind, leaves, trees, tuple(without), on_p_alone)
        )


def _size(space: Workspace, kind: str, recipe: Recipe) -> tuple[int | None, int | None]:
    left, right = st.columns(2)
    leaves = trees = None
    if kind in training.DEFAULT_LEAVES:
        leaves = left.number_input(
            "Leaves per tree",
            2,
            training.MAX_LEAVES,
            recipe.leaves or training.DEFAULT_LEAVES[kind],
            key=space.key(f"leaves-{kind}"),
        )
    if kind in ("forest", "xgboost"):
        present = recipe.trees or training.DEFAULT_TREES
        trees = right.number_input("Trees", 1, training.MAX_TREES, present, key=space.key("trees"))
    return leaves, trees


def _load(space: Workspace, data: Data) -> None:
    uploaders(
        [f"A model: {MODEL_FILES}"], partial(_take, space), max_upload_size=MAX_MODEL_BYTES // 10**6
    )
    st.caption("Its inputs are matched to the table's columns by name, if it records any.")


def _take(space: Workspace, files: list[Any], progress: Progress) -> None:
    (file,) = files
    model = loaded_model(space, file, progress)
    space.adopt(changes.other_model(space.work, model, file.name, progress), progress)


def loaded_model(space: Workspace, file: Any, progress: Progress) -> Any:
    progress(0.0, "Checking the file")
    VISITORS.require_room(space, _GROWTH * file.size)
    return load_upload(file.getvalue(), file.name)


def _use_column(space: Workspace, data: Data) -> None:
    if not (counts := outcome_counts(space, data)):
        return
    columns, model = list(counts), space.model
    present = model if isinstance(model, str) and model in counts else likely_score(counts)
    column = st.selectbox(
        "Column to explain", columns, columns.index(present), key=space.key("score")
    )
    st.caption("Any outcome or measure, such as revenue or defaults; or a model's scores.")
    if st.button("Use this column", type="secondary" if space.has_analysis else "primary"):
        change(changes.other_model, column, None)
