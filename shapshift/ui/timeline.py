"""The parts of the Timeline page."""

import html
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
import streamlit as st

from shapshift.api.timeline import Timeline, timeline
from shapshift.charts.timeline import timeline_chart
from shapshift.charts.waterfall import waterfall
from shapshift.report.delimited import timeline_csv
from shapshift.results.history import period_label
from shapshift.results.story import Role
from shapshift.tables.periods import FREQUENCIES, NO_PERIOD, period_numbers, period_range
from shapshift.ui.components import literal, progress_bar
from shapshift.ui.data import Data
from shapshift.ui.explanation import headline
from shapshift.ui.panels import chart
from shapshift.ui.workspace import Workspace

_DAYS = {"D": 1, "W": 7, "M": 30.5, "Q": 91.5, "Y": 365.5}
_MOST_BY_DEFAULT = 48  # periods


@dataclass(frozen=True)
class Question:
    column: str
    freq: str
    reference: tuple[pd.Period, pd.Period]
    same_tree: bool


def date_columns(data: Data) -> list[str]:
    """The one that the rule splits on comes first."""
    dates = [name for name in data.shared_columns if data.source.kinds[name] == "date"]
    return sorted(dates, key=lambda name: name not in data.split_on)


def ask(space: Workspace, data: Data) -> Question:
    def kept(*name: object) -> dict[str, Any]:
        return {"key": space.key(f"timeline {name}"), "persist_state": "session"}

    with st.container(horizontal=True):
        column = st.selectbox(
            "Date", date_columns(data), format_func=space.names.column, width=200, **kept("date")
        )
        freq = st.segmented_control(
            "Period",
            list(FREQUENCIES),
            default=space.memo(("usual period", column), lambda: _usual_period(data, column)),
            required=True,
            format_func=lambda letter: FREQUENCIES[letter].title(),
            **kept("period", column),
        )
        same_tree = st.selectbox(
            "Subgroups",
            (False, True),
            format_func=lambda same: "The Explanation page's" if same else "Found over time",
            help="The same factors serve every period. A search over time also finds a cause that "
            "comes and goes.",
            width=210,
            **kept("tree"),
        )
    labels, usual = space.memo(("periods", column, freq), lambda: _periods(data, column, freq))
    reference = st.select_slider(
        "Reference: the periods that the others are compared with",
        list(labels),
        usual,
        format_func=labels.__getitem__,
        **kept("reference", column, freq),
    )
    first, last = (pd.Period(ordinal=number, freq=freq) for number in reference)
    return Question(column, freq, (first, last), same_tree)


def _usual_period(data: Data, column: str) -> str:
    days = np.concatenate([period_numbers(table[column], "D") for table in data.source.previews])
    span = np.ptp(days[days != NO_PERIOD]) if (days != NO_PERIOD).any() else 0
    return next((freq for freq, length in _DAYS.items() if span < _MOST_BY_DEFAULT * length), "Y")


def _periods(data: Data, column: str, freq: str) -> tuple[dict[int, str], tuple[int, int]]:
    """Each period's name by its number, and the usual reference: P's periods, or else the first."""
    numbers = [period_numbers(table[column], freq) for table in data.source.tables]
    index = period_range(np.concatenate(numbers), freq, column)
    labels = {p.ordinal: period_label(p).removeprefix("the week of ") for p in index}
    p, q = (pd.unique(period_numbers(side[column], freq)) for side in (data.p, data.q))
    own = np.setdiff1d(p, [*q, NO_PERIOD])
    if not len(own) or ((q >= own[0]) & (q <= own[-1])).any() or len(own) < len(p) / 2:
        own = index.asi8[:1]
    return labels, (int(own[0]), int(own[-1]))


def answer(space: Workspace, data: Data, question: Question) -> Timeline:
    def compute() -> Timeline:
        asked = {f.name: getattr(space.options, f.name) for f in fields(space.options)}
        asked["match_dates"] = False  # Whole periods are compared.
        if question.same_tree:
            asked["tree"] = space.explanation.tree
        else:
            asked |= {f.name: getattr(space.route, f.name) for f in fields(space.route)}
        when = question.column, question.freq, question.reference
        with progress_bar() as progress:
            return timeline(space.model, space.work.every_row, *when, progress=progress, **asked)

    key = ("timeline", question, space.route)
    return space.memo(
        (*key, repr(space.names)), lambda: space.memo(key, compute).named(space.work.shown_names)
    )


def overview(space: Workspace, history: Timeline, key: str) -> None:
    """`key` is that of the box which holds the open period."""

    def clicked(position: int) -> None:
        if history.figures[position] is None:
            reason = "is part of the reference" if history.rows[position] else "has no rows"
            st.toast(f"That period {reason}, so there is nothing to compare.")
        else:
            st.session_state[key] = position

    if key not in st.session_state:
        st.session_state[key] = _telling_period(history)
    chart(timeline_chart(history, st.session_state[key]), "timeline", clicked)


def _telling_period(history: Timeline) -> int:
    return next(at for at, own in enumerate(history.figures) if own is history.peak.figures)


def period(history: Timeline, key: str) -> None:
    compared = [at for at, figures in enumerate(history.figures) if figures is not None]
    position = st.selectbox(
        "Period to explain", compared, format_func=history.labels.__getitem__, key=key, width=260
    )
    finding = history.finding(position)
    assert finding is not None
    headline(finding)
    chart(waterfall(finding), "period")


def summary(history: Timeline) -> None:
    """The largest factor stands out, and the others follow it."""
    said = {role: [s.text for s in history.story if s.role == role] for role in get_args(Role)}
    if said["alert"]:
        st.warning(literal(" ".join(said["alert"])), icon=":material/warning:")
    (when, *whens), factors = said["shift"], said["factor"]
    paragraphs = [
        ("shift", when),
        *(("lead", text) for text in factors[:1]),
        *(("more", " ".join(pair)) for pair in zip(whens, factors[1:], strict=True)),
        ("note", " ".join(said["note"])),
    ]
    body = "".join(
        f'<p class="{kind}">{html.escape(text)}</p>' for kind, text in paragraphs if text
    )
    st.html(f'<div class="story">{body}</div>')


def download(history: Timeline) -> None:
    st.download_button(
        "Every period's factors, as CSV",
        partial(timeline_csv, history),
        "timeline.csv",
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
    )
