"""Model page: the one control for what to explain."""

from functools import partial
from typing import Any

import streamlit as st

from shapshift.engine.options import Progress
from shapshift.models.binding import unnamed_width
from shapshift.models.formats import MAX_MODEL_BYTES
from shapshift.models.inputs import WithColumns
from shapshift.ui import changes
from shapshift.ui.components import change, literal, uploaders
from shapshift.ui.data import Data
from shapshift.ui.model_choice import MODEL_FILES, loaded_model, outcome_counts
from shapshift.ui.work import Subject
from shapshift.ui.workspace import Workspace

_KINDS = {
    "mean": "Its mean",
    "outcomes": "Its mean, beside what really happened",
    "errors": "Its errors",
    "models": "What a new model changes",
    "total": "Its total",
    "ratio": "Its sum per some other column",
}
METRICS = {
    "bias": "Bias: predicted less actual",
    "error": "Error: absolute, or the share misclassified",
    "squared_error": "Squared error",
    "log_loss": "Log loss",
}


def subject_card(space: Workspace, data: Data) -> None:
    """Each choice takes effect as soon as it is whole."""
    present = space.work.subject
    with st.card("What to explain", icon=":material/help:", height="content"):
        kind = st.selectbox(
            "What to explain",
            list(_KINDS),
            list(_KINDS).index(_kind_of(present)),
            _KINDS.__getitem__,
            label_visibility="collapsed",
            key=space.key("subject"),
        )
        wanted: Subject | None = Subject(total=kind == "total")
        if kind in ("outcomes", "errors"):
            wanted = _outcome(space, data, kind == "errors")
        elif kind == "ratio":
            per = _column(space, "Per", _numbers(space, data), present.per)
            wanted = Subject(per=per) if per else None
        elif kind == "models":
            wanted = _new_model(space, data)
        if wanted is not None and wanted != present:
            change(changes.new_subject, wanted)


def _kind_of(subject: Subject) -> str:
    if subject.actual is not None:
        return "errors" if subject.metric else "outcomes"
    if subject.new_model is not None:
        return "models"
    return "total" if subject.total else "ratio" if subject.per else "mean"


def _column(space: Workspace, label: str, columns: list[str], present: Any) -> str | None:
    return st.selectbox(
        label,
        columns,
        columns.index(present) if isinstance(present, str) and present in columns else None,
        space.names.column,
        placeholder="Choose a column",
        key=space.key(label),
    )


def _others(space: Workspace, data: Data) -> dict[str, int]:
    own = space.analysis.model.score_column
    counts = outcome_counts(space, data).items()
    return {name: count for name, count in counts if name != own and name in data.shared_columns}


def _numbers(space: Workspace, data: Data) -> list[str]:
    return [name for name in _others(space, data) if data.source.kinds[name] == "number"]


def _outcome(space: Workspace, data: Data, is_metric: bool) -> Subject | None:
    present, columns = space.work.subject, list(_others(space, data))
    actual = _column(
        space, "Column of outcomes", columns, present.actual or space.analysis.model.target
    )
    metric = None
    if is_metric:
        choices = list(METRICS)
        at = choices.index(present.metric or "bias")
        metric = st.radio("Measure", choices, at, METRICS.__getitem__, key=space.key("metric"))
    return Subject(actual, metric) if actual else None


def _new_model(space: Workspace, data: Data) -> Subject | None:
    present, (p, q) = space.work.subject, map(literal, (space.names.p, space.names.q))
    ways = {True: f"Both models on {q}", False: f"The old on {p}, and the new on {q}"}
    is_chosen = present.new_model is not None
    same_rows = st.radio(
        "Rows",
        list(ways),
        int(is_chosen and not present.same_rows),
        ways.__getitem__,
        key=space.key("rows"),
    )
    column = _column(space, "The new model's column", list(_others(space, data)), present.new_model)
    uploaders(
        [f"Or its file: {MODEL_FILES}"],
        partial(_take, space, same_rows),
        max_upload_size=MAX_MODEL_BYTES // 10**6,
    )
    if column:
        return Subject(new_model=column, same_rows=same_rows)
    if present.new_file:
        st.caption(literal(f"The new model is from {present.new_file}."))
        return present._replace(same_rows=same_rows)
    return None


def _take(space: Workspace, same_rows: bool, files: list[Any], progress: Progress) -> None:
    (file,) = files
    model = loaded_model(space, file, progress)
    if space.data and unnamed_width(model, space.data.shared_columns):
        # It records no names, so it is taken to read what the old one does. The summary says so.
        model = WithColumns(model, space.analysis.model.inputs or ())
    wanted = Subject(new_model=model, new_file=file.name, same_rows=same_rows)
    space.adopt(changes.new_subject(space.work, wanted, progress), progress)
