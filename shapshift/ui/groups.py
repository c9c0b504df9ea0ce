"""Data page: the rule that splits one table, and the names of the two groups."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import streamlit as st

from shapshift.charts.style import alt_text
from shapshift.engine.options import Progress
from shapshift.errors import ShapShiftError
from shapshift.results.phrases import listed
from shapshift.tables.columns import Label, as_numbers
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.rules import (
    Rule,
    Suggestion,
    compare,
    format_conditions,
    opposite,
    parse_conditions,
    suggest_rule,
)
from shapshift.tables.writing import counted, write_number
from shapshift.ui import changes
from shapshift.ui.components import change, literal, name_input, show_chart
from shapshift.ui.data import Data
from shapshift.ui.labels import commonest_labels, in_order
from shapshift.ui.rule_chart import rule_chart
from shapshift.ui.work import Work
from shapshift.ui.workspace import Workspace

_SIDES = ("Reference (P)", "Comparison (Q)")
_NAME_LABELS = ("Call the reference", "Call the comparison")
_REST = "the rest"
_MOST_OPTIONS = 2000
_LONGEST_NAME = 40


def groups_card(space: Workspace, data: Data) -> None:
    with st.card("The two groups", icon=":material/compare_arrows:"):
        if data.rule is None:
            _names(space, data)
            if st.button("Swap the groups", icon=":material/swap_horiz:", type="tertiary"):
                change(changes.swapped_files)
            return
        controls, picture = st.columns([5, 6], gap="large")
        with controls:
            _rule_controls(space, data, data.rule)
            _names(space, data)
        with picture:
            _picture(space, data, data.rule)
        with st.expander("Write the rule, on several columns if you like", type="compact"):
            _written(space, data, data.rule)


def _names(space: Workspace, data: Data) -> None:
    sides = zip(st.columns(2), "pq", (data.p, data.q), strict=True)
    for at, (column, side, table) in enumerate(sides):

        def rename(text: str, side: str = side) -> None:
            space.set_names(replace(space.names, **{side: text or side.upper()}))  # type: ignore[arg-type]

        with column.container(gap="xsmall"):
            name_input(_NAME_LABELS[at], getattr(space.names, side), side, rename)
            origin = f" of {literal(data.files[at])}" if data.rule is None else ""
            st.caption(counted(len(table), "row") + origin + " in the sample" * data.is_sample)


def _picture(space: Workspace, data: Data, rule: Rule) -> None:
    column, names = rule.columns[0], space.names
    figure = space.memo(
        ("rule chart", repr(names)),
        lambda: rule_chart(data.source.previews[0], rule, column, names),
    )
    show_chart(figure, alt_text(figure))
    if data.left_out:
        sampled = " of the sample" * data.is_sample
        st.caption(f"In neither group, and left out: {counted(data.left_out, 'row')}{sampled}.")


def _rule_controls(space: Workspace, data: Data, rule: Rule) -> None:
    columns, column = list(data.source.kinds), rule.columns[0]
    is_single = len(rule.columns) == 1
    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Split by",
            columns,
            columns.index(column) if is_single else None,
            placeholder="Several columns",
            key=space.key("split"),
        )
        other = rule.q or (tuple(map(opposite, rule.p)) if len(rule.p) == 1 else None)
        is_swapped = st.button("Swap", icon=":material/swap_horiz:", disabled=other is None)
    if is_swapped and other:
        change(changes.new_groups, Suggestion(Rule(other, rule.p), space.names.q, space.names.p))
    elif chosen and (chosen != column or not is_single):
        change(_split_by, chosen)
    elif not is_single or not _edit(space, data, rule, column):
        for title, text in zip(_SIDES, _texts(data, rule), strict=True):
            st.text(f"{title}: {text or _REST}")


def _split_by(work: Work, column: str, progress: Progress) -> Work:
    assert work.data is not None
    table = work.data.source.tables[0][[column]]
    try:
        groups = suggest_rule(table)
    except ShapShiftError:
        labels = commonest_labels(table[column], 2)
        if len(labels) < 2:
            raise ShapShiftError(
                f"Column '{column}' never varies, so it cannot split the rows. Choose another."
            ) from None
        groups = _by_labels(work, column, labels[:1], [])
    return changes.new_groups(work, groups, progress)


def _edit(space: Workspace, data: Data, rule: Rule, column: str) -> bool:
    """Draws the controls that fit the rule, and says whether any do."""
    conditions, kind = (*rule.p, *(rule.q or ())), data.source.kinds[column]
    if any(each.missing for each in conditions):
        return False
    lists = [each for each in conditions if isinstance(each, Membership) and not each.outside]
    if len(lists) == len(conditions) and len(rule.p) == 1 and len(rule.q or ()) < 2:
        _edit_labels(space, data, column, [each.labels for each in lists])
        return True
    limits = [each for each in conditions if isinstance(each, Threshold)]
    if len(limits) < len(conditions) or rule.q is None:
        return False
    if kind == "date":
        _edit_dates(space, data, column, limits[: len(rule.p)], limits[len(rule.p) :])
        return True
    if len(limits) == 2 and limits[0].limit == limits[1].limit:
        _edit_limit(space, column, limits[0])
        return True
    return False


def _edit_labels(
    space: Workspace, data: Data, column: str, present: list[tuple[Label, ...]]
) -> None:
    found = space.memo(
        ("labels", column), lambda: commonest_labels(data.source.tables[0][column], _MOST_OPTIONS)
    )
    before = [list(labels) for labels in [*present, ()][:2]]
    options = in_order({*found, *before[0], *before[1]})
    after = [
        place.multiselect(
            title,
            options,
            labels,
            format_func=lambda label: space.names.label(column, label),
            placeholder=hint,
            key=space.key(title),
        )
        for place, title, labels, hint in zip(
            st.columns(2), _SIDES, before, ("Choose", "All the rest"), strict=True
        )
    ]
    if not after[0]:
        st.info("Choose at least one value for the reference group.")
    elif after != before:
        change(changes.new_groups, _by_labels(space.work, column, *after))


def _by_labels(work: Work, column: str, p: Sequence[Label], q: Sequence[Label]) -> Suggestion:
    rule = Rule((Membership(column, tuple(p)),), (Membership(column, tuple(q)),) if q else None)
    p_name, q_name = (listed([work.names.label(column, x) for x in own], most=3) for own in (p, q))
    return Suggestion(rule, p_name, q_name or _REST)


def _edit_limit(space: Workspace, column: str, first: Threshold) -> None:
    label = f"The reference is {'above' if first.above else 'at or below'}"
    limit = st.number_input(
        label, value=float(first.limit), step=1.0, format="%.10g", key=space.key("limit")
    )
    if limit != first.limit:
        sides = [Threshold(column, limit, above) for above in (first.above, not first.above)]
        name, number = space.names.column(column), write_number(limit, 10)
        names = [f"{name} {'>' if side.above else '≤'} {number}" for side in sides]
        change(changes.new_groups, Suggestion(Rule((sides[0],), (sides[1],)), *names))


def _edit_dates(space: Workspace, data: Data, column: str, *sides: list[Threshold]) -> None:
    def span() -> tuple[float, float]:
        values = as_numbers(data.source.tables[0][column])
        return np.nanmin(values), np.nanmax(values)

    first, last = space.memo(("span", column), span)
    before = [
        (
            _day(max((each.limit + 1 for each in own if each.above), default=first)),
            _day(min((each.limit for each in own if not each.above), default=last)),
        )
        for own in sides
    ]
    days = [_day(first), _day(last), *before[0], *before[1]]
    after = [
        st.date_input(title, own, min(days), max(days), format="YYYY-MM-DD", key=space.key(title))
        for title, own in zip(_SIDES, before, strict=True)
    ]
    ranges = [own for own in after if isinstance(own, tuple) and len(own) == 2]
    if len(ranges) == 2 and ranges != before:
        p, q = (
            compare(column, ">=", np.datetime64(start)) + compare(column, "<=", np.datetime64(end))
            for start, end in ranges
        )
        names = [f"{start} to {end}" for start, end in ranges]
        change(changes.new_groups, Suggestion(Rule(p, q), *names))


def _day(microseconds: float) -> dt.date:
    return np.datetime64(int(microseconds), "us").astype("datetime64[D]").item()


def _texts(data: Data, rule: Rule) -> list[str]:
    return [format_conditions(own or (), data.source.previews[0]) for own in (rule.p, rule.q)]


def _written(space: Workspace, data: Data, rule: Rule) -> None:
    with st.form(space.key("written"), border=False):
        texts = [
            st.text_input(f"{title}: rule", text, placeholder=hint, key=space.key(f"text-{title}"))
            for title, text, hint in zip(
                _SIDES, _texts(data, rule), ("", "All the other rows"), strict=True
            )
        ]
        st.caption("For example: `year = 2016 and country in PRT, ESP and date >= 2016-03-01`")
        if st.form_submit_button("Apply the rule"):
            change(_by_text, *texts)


def _by_text(work: Work, p_text: str, q_text: str, progress: Progress) -> Work:
    assert work.data is not None
    table = work.data.source.tables[0]
    p = parse_conditions(p_text, table)
    q = parse_conditions(q_text, table) if q_text.strip() else None

    def name(own: Sequence[Condition], other: Sequence[Condition], otherwise: str) -> str:
        text = format_conditions([each for each in own if each not in other], table)
        return text if 0 < len(text) <= _LONGEST_NAME else otherwise

    groups = Suggestion(Rule(p, q), name(p, q or (), "P"), name(q, p, "Q") if q else _REST)
    return changes.new_groups(work, groups, progress)
