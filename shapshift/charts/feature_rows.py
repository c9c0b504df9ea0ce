"""SHAP values with a dot for each drawn row. `customdata[0]` is `2 * position + side`."""

from collections import Counter

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.features import MOST_FEATURES, feature_label
from shapshift.charts.style import Spec
from shapshift.results.features import MISSING, FeatureShift, RowValues, write_cells
from shapshift.results.names import Names
from shapshift.tables.columns import as_numbers, kind_of

SWARM_ROWS = 150  # of each group
HEIGHT = 480
# Neither of the pairs that mean P and Q, or up and down.
_LOW_TO_HIGH = [[0, "#2E8FEA"], [0.5, "#A08BB8"], [1, "#E5366F"]]
_RING = {"symbol": "circle-open", "size": 16, "color": "#E5366F", "line": {"width": 2.5}}
_MISSING_AXIS = {
    "domain": [0.9, 1],
    "range": [-0.5, 0.5],
    "tickvals": [0],
    "ticktext": [MISSING],
    "tickfont": {"color": style.NEUTRAL, "size": 12},
    "showgrid": False,
    "zeroline": False,
    "fixedrange": True,
}
_SWARM_BINS = 70
_MOST_LABELS = 10


def beeswarm(shift: FeatureShift, names: Names) -> Figure:
    """Each feature's SHAP values, with P's rows above its line and Q's below."""
    scale, shown = shift.row_scale(names), shift.by_importance[:MOST_FEATURES].tolist()
    cells, values, sides, ids = _drawn(shift, SWARM_ROWS)
    shown = [feature for feature in shown if values[:, feature].any()] or shown[:1]
    x = scale.multiplier * values[:, shown]
    span, traces = style.padded_range([x.min(), x.max(), 0], 0.03), []
    for at, feature in enumerate(shown):
        column = cells.iloc[:, feature]
        bins = ((x[:, at] - span[0]) / (span[1] - span[0]) * _SWARM_BINS).astype(int)
        heights = pd.Series(bins).groupby([bins, sides]).cumcount().to_numpy()
        y = at + (2 * sides - 1) * (0.06 + 0.36 * heights / max(heights.max(), 6))
        is_ordered = kind_of(column) != "category"
        ranks = pd.Series(as_numbers(column) if is_ordered else np.full(len(y), np.nan)).rank()
        shades = ((ranks - 0.5) / ranks.count()).round(2).to_numpy()
        texts = _hovers(shift, names, feature, column, values, sides)
        for chosen, colour in (
            (np.isnan(shades), {"color": style.NEUTRAL}),
            (
                ~np.isnan(shades),
                {"color": shades[~np.isnan(shades)].tolist(), "coloraxis": "coloraxis"},
            ),
        ):
            if chosen.any():
                marker = {"size": 4.5, "opacity": 0.8, **colour}
                traces.append(_dots(x[chosen, at], y[chosen], texts[chosen], ids[chosen], marker))
    titles = [names.column(shift.columns[feature]) for feature in shown]
    key = {
        "orientation": "h",
        "thickness": 7,
        "len": 0.45,
        "x": 1,
        "xanchor": "right",
        "y": 1.01,
        "yanchor": "bottom",
        "ypad": 2,
        "outlinewidth": 0,
        "tickvals": [0.12, 0.88],
        "ticktext": ["low value", "high value"],
        "tickfont": {"color": style.NEUTRAL, "size": 12},
    }
    axis: Spec = _value_axis(shift, names) | {"range": span}
    title = axis.pop("title")["text"]  # In this chart Plotly can set it among the ticks.
    return style.figure(
        traces,
        f"Beeswarm of the SHAP values of {', '.join(titles)}.",
        min(HEIGHT, 120 + 80 * len(shown)),
        xaxis=axis,
        margin={"l": 8, "r": 8, "t": 44, "b": 50},
        annotations=[style.note(title, 0.5, 0, xref="paper", yref="paper", yshift=-44)],
        yaxis={
            "range": [len(shown) - 0.5, -0.5],
            "tickvals": list(range(len(shown))),
            "ticktext": ["<br>".join(feature_label(title)) for title in titles],
            "tickfont": {"size": 13},
        },
        coloraxis={"colorscale": _LOW_TO_HIGH, "cmin": 0, "cmax": 1, "colorbar": key},
    )


def dependence_chart(
    shift: FeatureShift, names: Names, feature: int, marked: RowValues | None = None
) -> Figure:
    """One feature's SHAP value against its own value, by group. `marked` is ringed if drawn."""
    cells, values, sides, ids = _drawn(shift)
    column, name = cells.iloc[:, feature], names.column(shift.columns[feature])
    x, axis = _positions(column, names)
    y = shift.row_scale(names).multiplier * values[:, feature]
    texts, is_apart = _hovers(shift, names, feature, column, values, sides), np.isnan(x)
    x = np.where(is_apart, _jitter(len(x)), x)
    series = [
        (group, sides == side, style.side_marker(side, 5) | {"opacity": (0.9, 0.6)[side]})
        for side, group in enumerate((names.p, names.q))
    ]
    if marked:
        is_marked = ids == 2 * marked.position + marked.side
        series.append((style.capitalised(marked.name), is_marked, _RING))
    traces = []
    for title, members, marker in series:
        named = {"name": style.ink(style.wrap(title, 24, 1)), "legendgroup": title}
        parts = {"x": members & ~is_apart, "x2": members & is_apart}
        for count, on in enumerate(on for on in parts if parts[on].any()):
            own, placing = parts[on], {"xaxis": on, "showlegend": count == 0}
            traces.append(_dots(x[own], y[own], texts[own], ids[own], marker) | named | placing)
    strip = {"xaxis": axis | {"domain": [0, 0.87]}, "xaxis2": _MISSING_AXIS}
    return style.figure(
        traces,
        f"Scatter of the SHAP value of {name} against its value, in {names.p} and {names.q}.",
        HEIGHT - 56,
        yaxis=_value_axis(shift, names),
        showlegend=True,
        **(strip if is_apart.any() else {"xaxis": axis}),
    )


def _drawn(
    shift: FeatureShift, most: int | None = None
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray]:
    """Both groups' cells, values, sides, and ids."""
    rows = [group.rows[:most] for group in shift.groups]
    sides = np.repeat([0, 1], [len(own) for own in rows])
    return (
        pd.concat([group.cells.iloc[:most] for group in shift.groups if group.used]),
        np.concatenate([group.values[:most] for group in shift.groups]),
        sides,
        2 * np.concatenate(rows) + sides,
    )


def _hovers(
    shift: FeatureShift,
    names: Names,
    feature: int,
    column: pd.Series,
    values: np.ndarray,
    sides: np.ndarray,
) -> np.ndarray:
    scale, cells = shift.row_scale(names), write_cells(column, names)
    groups = [style.wrap(group, 30, 1) for group in (names.p, names.q)]
    rows = zip(cells, values[:, feature].tolist(), sides, strict=True)
    texts = [
        f"<b>{style.escape(cell[:60])}</b> in {groups[side]}<br>"
        f"SHAP value: {style.escape(scale.change(value))}"
        for cell, value, side in rows
    ]
    return np.array(texts, object)


def _dots(x: np.ndarray, y: np.ndarray, texts: np.ndarray, ids: np.ndarray, marker: Spec) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "marker": marker,
        **style.clickable(ids.tolist()),
        "unselected": {"marker": {"opacity": marker.get("opacity", 1)}},
        **style.hovering(texts),
    }


def _value_axis(shift: FeatureShift, names: Names) -> Spec:
    axis = style.output_axis(shift.row_scale(names), "SHAP value", change=True)
    return axis | {"zeroline": True, "zerolinecolor": style.faded(style.NEUTRAL, 0.6)}


def _positions(column: pd.Series, names: Names) -> tuple[np.ndarray, Spec]:
    """Where each cell goes along the x axis, NaN for a missing number; and the axis."""
    title, kind = names.column(str(column.name)), kind_of(column)
    texts = write_cells(column, names)
    counts = Counter(texts)
    if kind == "category" or len(counts) <= _MOST_LABELS:
        labels = [label for label, _ in counts.most_common(_MOST_LABELS)]
        if kind != "category":
            labels = list(dict.fromkeys(texts[row] for row in np.argsort(as_numbers(column))))
        place = {label: at for at, label in enumerate(labels)}
        x = np.array([place.get(text, len(labels)) for text in texts]) + _jitter(len(texts))
        labels += ["all others"] * (len(counts) > len(labels))
        ticks = {"tickvals": list(range(len(labels))), "showgrid": False}
        ticks["ticktext"] = [style.wrap(label, 14, 2) for label in labels]
        return x, ticks | style.titled(title)

    x = as_numbers(column) / (1000 if kind == "date" else 1)  # Plotly counts milliseconds.
    finite = x[np.isfinite(x)]
    low, high = np.quantile(finite, [0.02, 0.98])
    # A few far values would squeeze the rest into a sliver.
    room = (high - low) / 2 or np.inf
    low, high = max(finite.min(), low - room), min(finite.max(), high + room)
    if ((x < low) | (x > high)).any():
        title += " (extremes drawn at the edge)"
    axis = style.titled(title) | ({"type": "date"} if kind == "date" else {"nticks": 7})
    distinct = np.unique(finite)
    if len(distinct) <= 4 * _MOST_LABELS:  # Dots on few values would hide each other.
        return x.clip(low, high) + _jitter(len(x)) * np.diff(distinct).min(), axis
    return x.clip(low, high), axis


def _jitter(count: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-0.28, 0.28, count)
