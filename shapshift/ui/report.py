"""The parts of the Report page."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from shapshift.api.explanation import Explanation
from shapshift.api.files import EXAMPLE_PREFIX
from shapshift.engine.options import changed
from shapshift.errors import ShapShiftError
from shapshift.models.inputs import WithColumns
from shapshift.models.loading import model_bytes
from shapshift.report.delimited import factors_csv
from shapshift.report.repeat import Run, command, python
from shapshift.report.saved import from_json
from shapshift.results.phrases import ALL_ROWS
from shapshift.tables.rules import format_conditions
from shapshift.ui.components import attempt, literal, show_error
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace

MODEL_FILE, SAVED_FILE = "model.skops", "explanation.json"

_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MOST_CHOICES = 200


def downloads(found: Explanation) -> None:
    """Each file is made only when its button is clicked."""
    offers: list[tuple[str, str, Callable[[], Any], str, str]] = [
        (
            "Report",
            "The sentence, charts, checks and method. Opens offline, and prints.",
            found.to_html,
            "report.html",
            "text/html",
        ),
        (
            "Workbook",
            "The summary, factors, subgroups and settings, for Excel.",
            found.to_excel,
            "report.xlsx",
            _WORKBOOK,
        ),
        (
            "Factors",
            "One plain table, for a script or a database.",
            partial(factors_csv, found),
            "factors.csv",
            "text/csv",
        ),
        (
            "Saved work",
            "Yours to reopen. It is complete, small subgroups included.",
            found.to_json,
            SAVED_FILE,
            "application/json",
        ),
    ]
    with st.grid(4, min_column_width=160):
        for at, (title, line, content, file, mime) in enumerate(offers):
            with st.container(border=True, height="stretch", vertical_alignment="distribute"):
                st.markdown(f"**{title}**  \n:gray[{line}]")
                _download(
                    file, content, mime, type="secondary" if at else "primary", width="stretch"
                )


def _download(file: str, content: Callable[[], Any], mime: str, **look: Any) -> None:
    icon = ":material/download:"
    st.download_button(file, content, file, mime, icon=icon, on_click="ignore", **look)


def sql(space: Workspace) -> None:
    found = space.explanation
    nodes = [factor.node for factor in found.every_factor[:_MOST_CHOICES]]
    if space.node is not None and space.node not in nodes and found.tree.conditions[space.node]:
        nodes.append(space.node)

    def worded(node: int) -> str:
        where = "" if found.subgroup(node) == ALL_ROWS else f", where {found.subgroup(node)}"
        value = found.scale.change(found.any_factor(node).shown)
        return f"{found.condition(node)}{where} ({value})"

    opened = nodes.index(space.node) if space.node in nodes else 0
    node = st.selectbox("Factor", nodes, opened, worded, key=space.key(f"sql {opened}"))
    titles = ("The subgroup", "Those of its rows that meet the condition")
    with st.grid(2, min_column_width=320):
        for title, condition in zip(titles, found.sql(node), strict=True):
            with st.container(gap="xsmall"):
                st.caption(title)
                st.code(f"WHERE {condition}", "sql", wrap_lines=True)


def run_of(work: Work) -> Run:
    """The work in terms of files, by the names that they were uploaded or are offered under."""
    data, fitted = work.data, work.fitted
    assert data is not None and fitted is not None
    source, rule = data.source, data.rule
    p_rule, q_rule = (
        format_conditions(side, source.previews[0]) if side else None
        for side in ((rule.p, rule.q) if rule else ((), ()))
    )
    sheets = tuple(str(file.sheet) if len(file.sheets) > 1 else "" for file in source.cells)
    encodings = tuple(file.encoding or "" for file in source.cells)
    options = changed(work.options, work.route)
    options.pop("split_on", None)
    if not isinstance(work.route.first_split, str | None):
        options["first_split"] = format_conditions([work.route.first_split], source.previews[0])
    new_score = options.pop("new_model", None)
    tables = (EXAMPLE_PREFIX + source.example.key,) if source.example else source.files
    is_column = isinstance(fitted.model, str)
    return Run(
        tables=tables,
        p_rule=p_rule,
        q_rule=q_rule,
        sheets=sheets if any(sheets) else (),
        encodings=encodings if any(encodings) else (),
        types=source.types,
        model=None if is_column else fitted.file or MODEL_FILE,
        model_columns=fitted.model.columns if isinstance(fitted.model, WithColumns) else (),
        score=fitted.model if is_column else None,
        new_model=work.new_file,
        new_score=new_score,
        same_rows=work.same_rows,
        tree=None if work.route.tree is None else SAVED_FILE,
        options=options,
        names=work.shown_names,
    )


def repeat(space: Workspace) -> None:
    run, fitted = run_of(space.work), space.work.fitted
    shell, script = st.tabs(["Command", "Python"])
    shell.code(command(run), "bash", wrap_lines=True)
    script.code(python(run), "python", wrap_lines=True)
    files = [name for name in (*run.tables, run.model, run.new_model, run.tree) if name]
    needed = ", ".join(dict.fromkeys(n for n in files if not n.startswith(EXAMPLE_PREFIX)))
    with st.container(horizontal=True, vertical_alignment="center"):
        if fitted and fitted.recipe:
            _download(MODEL_FILE, partial(model_bytes, fitted.model), "application/octet-stream")
        if needed:
            st.caption(literal(f"Run it in a folder that holds {needed}."))


def reopen(space: Workspace) -> None:
    file = st.file_uploader(
        "A saved explanation", type="json", key=space.key("saved"), max_upload_size=200
    )
    if file is None:
        return
    try:
        saved = Explanation.of(*from_json(file.getvalue()))
    except ShapShiftError as error:
        show_error(error)
        return
    st.markdown(literal(saved.summary()))
    with st.container(horizontal=True):
        measures = space.has_analysis and st.button(
            "Measure its subgroups on my data", type="primary"
        )
        opens = st.button("Open it in place of my present work" if space.data else "Open it")
    if opens:
        space.open_saved(saved)
    if opens or (measures and attempt(partial(space.measure_tree, saved.tree), rerun=False)):
        st.switch_page("pages/explanation.py")
