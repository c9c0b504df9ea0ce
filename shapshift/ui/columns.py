"""Data page: each column's role, type and readable name."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import streamlit as st

from shapshift.results.story import why_set_aside
from shapshift.tables.columns import as_numbers
from shapshift.tables.reading import COLUMN_TYPES
from shapshift.tables.roles import SetAside, screen_columns
from shapshift.tables.writing import write_date, write_number
from shapshift.ui import changes
from shapshift.ui.components import change, literal, name_input
from shapshift.ui.data import Data, Source
from shapshift.ui.labels import commonest_labels, in_order
from shapshift.ui.workspace import Workspace

_KINDS = {"number": "Number", "date": "Date", "category": "Category"}
_AS_FOUND = "as found"
_SHOWN_ASIDE = 8
_SHOWN_ROWS, _SHOWN_CELLS = 200, 20_000
_MOST_CODES, _MOST_NUMERIC_CODES = 600, 60


def set_aside(space: Workspace, data: Data) -> Sequence[SetAside]:
    if space.has_analysis:
        return space.analysis.usable.set_aside
    taken = {*space.options.keep, space.options.weights, space.options.unit}
    columns = [name for name in data.shared_columns if name not in taken]
    return space.memo("set aside", lambda: screen_columns(data.p, data.q, columns, data.split_on))


def set_aside_card(space: Workspace, data: Data) -> None:
    found, keep = set_aside(space, data), list(space.options.keep)
    if not found and not keep:
        return
    caption = "These stay out of training and of subgroups."
    with st.card("Columns set aside", icon=":material/block:", caption=caption, height="content"):
        ordered = sorted(found, key=lambda aside: aside.reason in ("constant", "split"))
        with st.container(gap="xsmall"):
            for aside in ordered[:_SHOWN_ASIDE]:
                reason = f"{literal(why_set_aside(aside, space.names))}."
                if _line(aside.column, reason, "Put back"):
                    change(changes.put_back, [*keep, aside.column])
            for column in keep:
                if _line(column, "was put back.", "Set aside"):
                    change(changes.put_back, [name for name in keep if name != column])
        if more := {aside.column: aside for aside in ordered[_SHOWN_ASIDE:]}:
            chosen = st.selectbox(
                f"Put back one of {len(more):,} more",
                list(more),
                None,
                format_func=lambda name: f"{name} {why_set_aside(more[name], space.names)}",
                key=space.key("put back"),
            )
            if chosen is not None:
                change(changes.put_back, [*keep, chosen])


def _line(column: str, remark: str, action: str) -> bool:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(f"**{literal(column)}** {remark}", width="stretch")
        return st.button(action, key=f"{action}-{column}", size="small")


def columns_card(space: Workspace, data: Data) -> None:
    with st.card("Columns", icon=":material/view_column:"):
        titles = ["Overview", "Types and names", "Weights and units", "Rows"]
        overview, edit, roles, rows = st.tabs(titles, key="column-tabs", on_change="rerun")
        if overview.open:
            with overview:
                _overview(space, data)
        with edit:
            _edit_column(space, data.source)
        with roles:
            _weights_and_unit(space, data)
        if rows.open:
            with rows:
                _rows(space, data)


def _roles(space: Workspace, data: Data) -> dict[str, str]:
    work, options = space.work, space.options
    roles = dict.fromkeys(data.source.kinds, "In one file only")
    roles |= dict.fromkeys(data.shared_columns, "Not used" if space.has_analysis else "Available")
    if space.has_analysis:
        model = space.analysis.model
        roles |= dict.fromkeys(space.analysis.usable.kinds, "Can define subgroups")
        roles |= dict.fromkeys(model.inputs or (), "Model input")
    roles |= {aside.column: "Set aside" for aside in set_aside(space, data)}
    roles |= dict.fromkeys(options.exclude, "Ruled out")
    roles |= dict.fromkeys(data.split_on, "Splits the table")
    special = {options.weights: "Weights", options.unit: "Unit"}
    if work.fitted and space.has_analysis:
        special |= {model.target: "Target", model.score_column: "Scores"}
    return {column: special.get(column, role) for column, role in roles.items()}


def _profile(source: Source) -> pd.DataFrame:
    rows = []
    for column, kind in source.kinds.items():
        own = [table[column] for table in source.tables if column in table.columns]
        missing = 1 - sum(side.count() for side in own) / sum(map(len, own))
        seen = next(table[column] for table in source.previews if column in table.columns).dropna()
        if kind == "category" or not len(seen):
            labels = commonest_labels(seen, 5)
            values = ", ".join(str(label)[:30] for label in labels[:4]) + ", …" * (len(labels) > 4)
        else:
            write, numbers = write_date if kind == "date" else write_number, as_numbers(seen)
            values = f"{write(numbers.min())} to {write(numbers.max())}"
        share = "" if not missing else "under 1%" if missing < 0.01 else f"{missing:.0%}"
        rows.append((column, _KINDS[kind], share, values))
    return pd.DataFrame(rows, columns=["Column", "Type", "Missing", "Typical values"])


def _overview(space: Workspace, data: Data) -> None:
    table = space.memo("profile", lambda: _profile(data.source)).copy()
    columns, key = list(data.source.kinds), space.key("overview")
    table.insert(1, "Role", list(_roles(space, data).values()))
    table["Readable name"] = [space.names.columns.get(column, "") for column in columns]

    def rename() -> None:
        for row, edit in st.session_state[key]["edited_rows"].items():
            _rename_column(space, columns[int(row)], edit.get("Readable name") or "")

    st.data_editor(
        table,
        hide_index=True,
        disabled=list(table.columns[:-1]),
        key=key,
        on_change=rename,
        placeholder="",
        alt="Each column's role, type, missing share, typical values and readable name",
    )
    st.caption("Double-click a readable name to change it. Charts and reports use it.")


def _rename_column(space: Workspace, column: str, text: str) -> None:
    names = space.names
    space.set_names(replace(names, columns={**names.columns, column: text.strip()}))


def _edit_column(space: Workspace, source: Source) -> None:
    which, typed, named = st.columns(3)
    column = which.selectbox("Column", list(source.kinds), key="edited-column")
    present = source.types.get(column, _AS_FOUND)
    choices = [_AS_FOUND, *COLUMN_TYPES]
    chosen = typed.selectbox(
        "Read it as",
        choices,
        choices.index(present),
        key=space.key(f"type-{column}"),
        disabled=not source.cells,
        help="Codes, such as 1 for married, are best read as text. The types of examples and "
        "folders are fixed.",
    )
    with named:
        name = space.names.columns.get(column, "")
        name_input(
            "Readable name", name, f"column-{column}", lambda to: _rename_column(space, column, to)
        )
    if chosen != present:
        change(changes.new_type, column, None if chosen == _AS_FOUND else chosen)
    if source.kinds[column] != "date":
        _edit_codes(space, source, column)


def _edit_codes(space: Workspace, source: Source, column: str) -> None:
    def commonest() -> list[str]:
        values = pd.concat([table[column] for table in source.previews if column in table.columns])
        labels = commonest_labels(values, _MOST_CODES)
        if source.kinds[column] == "number" and len(labels) > _MOST_NUMERIC_CODES:
            return []
        return [str(label) for label in in_order(labels)]

    codes = space.memo(("codes", column), commonest)
    if not codes:
        return
    given, key = space.names.labels.get(column, {}), space.key(f"codes-{column}")

    def rename() -> None:
        edits = st.session_state[key]["edited_rows"].items()
        new = {codes[int(row)]: (edit.get("Readable name") or "").strip() for row, edit in edits}
        labels = space.names.labels
        own = {**labels.get(column, {}), **new}
        space.set_names(replace(space.names, labels={**labels, column: own}))

    st.data_editor(
        pd.DataFrame({"Value": codes, "Readable name": [given.get(code, "") for code in codes]}),
        hide_index=True,
        disabled=["Value"],
        key=key,
        on_change=rename,
        placeholder="",
        alt="The column's values and their readable names",
    )


def _weights_and_unit(space: Workspace, data: Data) -> None:
    columns, options = data.shared_columns, space.options
    numbers = [name for name in columns if data.source.kinds[name] == "number"]
    left, right = st.columns(2)

    def choose(label: str, among: list[str], present: str | None, hint: str) -> str | None:
        choices = [None, *dict.fromkeys([*among, *filter(None, [present])])]
        return st.selectbox(
            label,
            choices,
            choices.index(present),
            format_func=lambda name: hint if name is None else name,
            placeholder=hint,
            key=space.key(label),
        )

    with left:
        weights = choose("Weight of each row", numbers, options.weights, "All rows count alike")
        st.caption("Such as a survey weight or an exposure.")
    with right:
        unit = choose("Rows that belong together", columns, options.unit, "All are independent")
        st.caption("Such as a customer with many rows. The intervals allow for it.")
    if (weights, unit) != (options.weights, options.unit):
        change(changes.new_roles, weights, unit)


def _rows(space: Workspace, data: Data) -> None:
    names = space.names
    side = st.segmented_control(
        "Group",
        (0, 1),
        default=0,
        required=True,
        format_func=lambda at: f"{'PQ'[at]}: {literal((names.p, names.q)[at])}",
        label_visibility="collapsed",
    )
    table = (data.p, data.q)[side]
    shown = table.head(max(min(_SHOWN_ROWS, _SHOWN_CELLS // len(table.columns)), 10))
    st.dataframe(shown, hide_index=True, placeholder="", alt="The first rows of the group")
    st.caption(f"The first {len(shown):,} rows.")
