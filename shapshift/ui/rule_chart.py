"""A column's histogram, coloured by the group that the rule gives each row."""

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.results.names import Names
from shapshift.tables.columns import DAY, as_numbers, kind_of, positions_in
from shapshift.tables.conditions import Threshold
from shapshift.tables.rules import Rule
from shapshift.tables.writing import write_date, write_number
from shapshift.ui.labels import commonest_labels, in_order

_BINS = 48
_MOST_LABELS = 14
_PATTERNS = ("", "/", "")


def rule_chart(table: pd.DataFrame, rule: Rule, column: str, names: Names) -> Figure:
    """Heights are shares of `table`, which may be a sample."""
    in_p, in_q = rule.rows(table, 0), rule.rows(table, 1)
    groups = (in_p, in_q, ~in_p & ~in_q)
    kind = kind_of(table[column])
    if kind == "category" or (kind == "number" and table[column].nunique() <= _MOST_LABELS):
        bins, labels = _labelled(table[column], names)
        marks: style.Spec = {"x": list(range(len(labels)))}
        ticks = [style.wrap(label, 12, 2) for label in labels]
        axis: style.Spec = {"tickvals": marks["x"], "ticktext": ticks}
    else:
        limits = [
            each.limit
            for each in (*rule.p, *(rule.q or ()))
            if isinstance(each, Threshold) and each.column == column
        ]
        bins, edges = _binned(as_numbers(table[column]), limits, DAY if kind == "date" else 1)
        write = write_date if kind == "date" else write_number
        labels = [f"{write(edges[at])} to {write(edges[at + 1])}" for at in range(len(edges) - 1)]
        labels[0], labels[-1] = f"up to {write(edges[1])}", f"from {write(edges[-2])}"
        # Plotly's dates are in milliseconds.
        marks = {"x": ((edges[:-1] + edges[1:]) / (2000 if kind == "date" else 2)).tolist()}
        axis = {"type": "date"} if kind == "date" else {"tickformat": ",~r"}
    titles = (names.p, names.q, "In neither group")
    colours = (*style.SIDE_COLOURS, style.GRID)
    traces = []
    for rows, title, colour, pattern in zip(groups, titles, colours, _PATTERNS, strict=True):
        shares = np.bincount(bins[rows & (bins >= 0)], minlength=len(labels)) / len(table)
        hovers = map(style.hover, labels, (f"{title}: {share:.1%} of all rows" for share in shares))
        fill = {"shape": pattern, "solidity": 0.12, "fillmode": "overlay", "fgcolor": "#FFFFFF"}
        if rows.any():
            name = style.ink(style.wrap(title, 32, 1))
            traces.append(
                {"type": "bar", "name": name, "y": shares.tolist(), **marks}
                | {"marker": {"color": colour, "pattern": fill, "line": {"width": 0}}}
                | style.hovering(hovers)
            )
    alt = (
        f"Histogram of {names.column(column)}. {names.p} holds {in_p.mean():.0%} of the rows, "
        f"and {names.q} holds {in_q.mean():.0%}."
    )
    return style.figure(
        traces,
        alt,
        290,
        barmode="stack",
        bargap=0.08 if len(labels) > _MOST_LABELS + 1 else 0.3,
        showlegend=True,
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        xaxis=axis | {"showgrid": False} | style.titled(names.column(column)),
        yaxis={"tickformat": "~%", "nticks": 5} | style.titled("Share of rows"),
    )


def _labelled(column: pd.Series, names: Names) -> tuple[np.ndarray, list[str]]:
    """A bar per row, and the bars' labels: the commonest values, then the rest together."""
    labels = commonest_labels(column, _MOST_LABELS + 1)
    has_others = len(labels) > _MOST_LABELS
    labels = labels[:_MOST_LABELS] if has_others else in_order(labels)
    bars = np.nan_to_num(positions_in(column, labels), nan=len(labels)).astype(np.intp)
    titles = [names.label(str(column.name), label) for label in labels]
    return bars, titles + ["others" if has_others else "missing"] * bool(bars.max() == len(labels))


def _binned(values: np.ndarray, limits: list[float], unit: float) -> tuple[np.ndarray, np.ndarray]:
    """A bar per row, or -1, and the edges, one of them at a limit. End bars hold the tails."""
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0.005, 0.995]) if len(finite) else (0.0, 0.0)
    limit = min(limits, key=lambda each: abs(each - (low + high) / 2), default=low)
    limit = float(np.clip(limit, finite.min(initial=low), finite.max(initial=high)))
    low, high = min(low, limit), max(high, limit)
    width = (high - low) / _BINS or max(abs(low) * 1e-6, unit)
    if not (finite % unit).any():  # Whole numbers or days would fill bars of other widths unevenly.
        width, limit = np.ceil(width / unit) * unit, np.floor(limit / unit) * unit + unit / 2
    first, last = np.floor((low - limit) / width), np.floor((high - limit) / width) + 1
    edges = limit + width * np.arange(first, last + 1)
    bars = np.clip(edges.searchsorted(values) - 1, 0, len(edges) - 2)
    return np.where(np.isnan(values), -1, bars), edges if unit == 1 else edges.round()
