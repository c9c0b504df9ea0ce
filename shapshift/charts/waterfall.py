"""From P's mean to Q's, a factor at a time."""

import math

import numpy as np
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import NOT_CLEAR, UNEXPLAINED_FILL, factor_fill, factor_row, may_show
from shapshift.charts.rows import LABEL_WIDTH, Row, Rows
from shapshift.charts.style import Spec
from shapshift.results.figures import FALSE_ALARMS
from shapshift.results.finding import Finding
from shapshift.tables.writing import counted


def waterfall(finding: Finding, most_bars: int = 12, least_rows: int = 0) -> Figure:
    """The smallest factors fold into one bar beyond `most_bars`.

    So do those that set fewer than `least_rows` rows apart, which could identify people.

    A factor's marks hold its node in `customdata[0]`, and other marks hold None.
    """
    figures, multiplier = finding.figures, finding.scale.multiplier
    is_whole = len(finding.ranked) <= most_bars
    nodes = finding.ranked[may_show(finding, least_rows)[finding.ranked]].tolist()
    nodes = nodes[: most_bars if is_whole else most_bars - 1]
    folded = np.setdiff1d(finding.ranked, nodes)
    values, clear = figures.value[nodes].tolist(), figures.clear[nodes].tolist()
    steps = [factor_row(finding, node) for node in nodes]
    if len(folded):
        values.append(float(figures.value[folded].sum()))
        clear.append(bool(figures.clear[folded].any()))
        steps.append(_folded_row(finding, folded))
    rows = Rows([_mean_row(finding, 0), *steps, _unexplained_row(finding), _mean_row(finding, 1)])
    lengths = (multiplier * np.array([*values, finding.unexplained])).tolist()
    ends = np.cumsum([multiplier * finding.mean_p, *lengths]).tolist()
    margins = (multiplier * figures.margin[nodes]).tolist()
    known = [at + 1 for at, margin in enumerate(margins) if 0 < margin < math.inf]
    reach = [ends[at] + sign * margins[at - 1] for at in known for sign in (-1, 1)]
    last = len(lengths)
    traces = [
        connectors(rows, ends),
        rows.bars(range(1, last), ends[:-2], lengths[:-1], factor_fill(values, clear)),
        rows.bars([last], ends[-2:-1], lengths[-1:], UNEXPLAINED_FILL),
        rows.whiskers(known, [ends[at] for at in known], [margins[at - 1] for at in known], 16),
        *mean_points(rows, ends),
    ]
    if finding.p_value >= FALSE_ALARMS and 0 < figures.shift_margin < math.inf:
        # Zooming in on a difference that is only noise would make it look large.
        band = [ends[0] + sign * multiplier * figures.shift_margin for sign in (-1, 1)]
        reach += band
        traces.append(_noise_band(rows, *band))
    axis = style.output_axis(finding.scale, style.capitalised(finding.output_name))
    axis["range"] = style.padded_range([*ends, *reach])
    return rows.figure(traces, _alt(finding, nodes), axis)


def _mean_row(finding: Finding, side: int) -> Row:
    name = (finding.names.p, finding.names.q)[side]
    mean = finding.scale.level(finding.figures.mean[side, 0])
    rows = counted(int(finding.figures.rows[side, 0]), "row")
    return Row(
        label=[style.ink(f"<b>{line}</b>") for line in style.wrapped_lines(name, LABEL_WIDTH, 2)],
        figures=[style.ink(f"<b>{style.escape(mean)}</b>")],
        hover=style.hover(name, f"{style.capitalised(finding.output_name)}: {mean}", rows),
    )


def _folded_row(finding: Finding, nodes: np.ndarray) -> Row:
    value, scale = finding.figures.value[nodes], finding.scale
    title = counted(len(nodes), "other factor")
    up, down = scale.change(value[value > 0].sum()), scale.change(value[value < 0].sum())
    clear = f"{finding.figures.clear[nodes].sum():,} of them clear"
    return Row(
        label=[style.ink(title), style.soft(clear)],
        figures=[style.ink(style.escape(scale.change(value.sum())))],
        hover=style.hover(title, f"{up} upwards and {down} downwards"),
    )


def _unexplained_row(finding: Finding) -> Row:
    amount, percent = finding.scale.change(finding.unexplained), finding.percent_unexplained
    has_splits = finding.tree.leaf_count > 1
    where = "change inside the subgroups" if has_splits else "no subgroup accounts for it"
    if math.isnan(percent) and not has_splits:
        where = "nothing moved"
    share = [style.soft(f"{percent:,.1f}% of the shift")] if finding.p_value < FALSE_ALARMS else []
    return Row(
        label=[style.ink("Unexplained"), style.soft(where)],
        figures=[style.ink(style.escape(amount)), *share],
        hover=style.hover(f"Unexplained: {amount}", "What the subgroups' shares do not cover."),
    )


def connectors(rows: Rows, ends: list[float]) -> Spec:
    x: list[float | None] = []
    y: list[float | None] = []
    for at, end in enumerate(ends):
        x += [end, end, None]
        y += [rows.y[at] + 8, rows.y[at + 1] - 8, None]
    line = {"color": style.faded(style.NEUTRAL, 0.8), "width": 1, "dash": "2px,2px"}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip"}


def _noise_band(rows: Rows, low: float, high: float) -> Spec:
    bottom = sum(rows.heights)
    return {
        "type": "scatter",
        "mode": "none",
        "x": [low, high, high, low],
        "y": [0, 0, bottom, bottom],
        "fill": "toself",
        "fillcolor": style.faded(style.NEUTRAL, 0.12),
        "name": style.ink("How far noise alone could move it"),
        "showlegend": True,
        "hoverinfo": "skip",
    }


def mean_points(rows: Rows, ends: list[float]) -> list[Spec]:
    """Points, since a bar on an axis that does not start at zero would mislead."""
    return [
        rows.points(ends[:1], style.side_marker(0, 14)),
        rows.points(ends[-1:], style.side_marker(1, 14), len(rows.y) - 1),
    ]


def _alt(finding: Finding, nodes: list[int]) -> str:
    scale, names, figures = finding.scale, finding.names, finding.figures
    steps = "".join(
        f"{finding.condition(node)}: {scale.change(figures.value[node])}"
        f"{'' if figures.clear[node] else f', which {NOT_CLEAR}'}. "
        for node in nodes[:3]
    )
    return (
        f"Waterfall of the {finding.output_name}, from {scale.level(finding.mean_p)} in {names.p} "
        f"to {scale.level(finding.mean_q)} in {names.q}. {steps}"
        f"Unexplained: {scale.change(finding.unexplained)}."
    )
