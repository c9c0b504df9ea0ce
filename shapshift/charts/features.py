"""SHAP values by feature, as bars. A feature's marks hold its position in `customdata[0]`."""

from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import factor_fill
from shapshift.charts.rows import Row, Rows
from shapshift.charts.waterfall import connectors, mean_points
from shapshift.results.features import FeatureShift, RowValues, write_cells
from shapshift.results.names import Names
from shapshift.results.scale import Scale
from shapshift.tables.writing import counted

MOST_FEATURES = 8
_NAME_WIDTH = 24  # characters


def shift_waterfall(shift: FeatureShift, names: Names, selected: int | None = None) -> Figure:
    """From P's mean to Q's, a feature at a time. A change that could be noise is hollow."""
    scale, (shown, folded) = shift.scale(names), _fold(shift.by_change)
    steps, margins = [], np.where(np.isfinite(shift.margin), shift.margin, 0)
    for feature in shown:
        name, change = names.column(shift.columns[feature]), shift.change[feature]
        before, after = (scale.change(group.mean[feature]) for group in shift.groups)
        error = f"±{scale.amount(shift.margin[feature])}" if margins[feature] else ""
        means = f"Mean SHAP value: {before} in {names.p}, {after} in {names.q}"
        hover = style.hover(name, f"Change: {scale.change(change)} {error}", means)
        amount = _signed(change, scale, shift.clear[feature])
        figures = [amount, *([style.soft(style.escape(error))] if error else [])]
        steps.append(Row(feature_label(name), figures, hover, feature))
    values, clear = shift.change[shown].tolist(), shift.clear[shown].tolist()
    if folded:
        values.append(shift.change[folded].sum())
        steps.append(_folded_row(len(folded), values[-1], scale))
    ends = [
        _end_row(n, scale.level(m)) for n, m in zip((names.p, names.q), shift.means, strict=True)
    ]
    title = style.capitalised(shift.measure.of_groups(names))
    alt = (
        f"Waterfall of the change in the {shift.measure.of_groups(names)}, by feature. "
        + " ".join(
            f"{names.column(shift.columns[feature])}: {scale.change(shift.change[feature])}."
            for feature in shown[:3]
        )
    )
    rows = Rows([ends[0], *steps, ends[1]])
    traces, axis = _walk(rows, shift.means[0], values, clear, margins[shown].tolist(), scale, title)
    return rows.figure(traces, alt, axis, selected)


def row_waterfall(
    row: RowValues, shift: FeatureShift, names: Names, selected: int | None = None
) -> Figure:
    """From the bias to one row's prediction."""
    scale, title = shift.row_scale(names), style.capitalised(shift.measure.of_rows(names))
    shown, folded = _fold(np.argsort(-np.abs(row.values[:-1]), kind="stable"))
    steps, said = [], []
    for feature in shown:
        name, value = names.column(shift.columns[feature]), row.values[feature]
        (cell,) = write_cells(row.cells.iloc[:, feature], names)
        label = [
            style.ink(style.wrap(name, _NAME_WIDTH, 1)),
            style.soft(style.wrap(cell, _NAME_WIDTH, 1)),
        ]
        hover = style.hover(name, cell, f"SHAP value: {scale.change(value)}")
        steps.append(Row(label, [_signed(value, scale)], hover, feature))
        said.append(f"{name} is {cell}: {scale.change(value)}.")
    values = row.values[shown].tolist()
    if folded:
        values.append(row.values[folded].sum())
        steps.append(_folded_row(len(folded), values[-1], scale))
    first = _end_row("Knowing no feature", scale.level(row.values[-1]))
    rows = Rows([first, *steps, _end_row("This row", scale.level(row.prediction))])
    traces, axis = _walk(rows, row.values[-1], values, [True] * len(shown), [], scale, title)
    traces[-2]["marker"] = {"color": style.NEUTRAL, "symbol": "diamond", "size": 11}
    traces[-1]["marker"] = style.side_marker(row.side, 14)
    alt = f"Waterfall of the {shift.measure.of_rows(names)} for {row.name}. {' '.join(said[:3])}"
    return rows.figure(traces, alt, axis, selected)


def importance_chart(shift: FeatureShift, names: Names, selected: int | None = None) -> Figure:
    """Each feature's mean absolute SHAP value, in P above Q."""
    scale, shown = shift.row_scale(names), shift.by_importance[:MOST_FEATURES].tolist()
    sides = [side for side, group in enumerate(shift.groups) if group.used]
    lines = []
    for feature in shown:
        name = names.column(shift.columns[feature])
        amounts = [scale.amount(shift.groups[side].importance[feature]) for side in sides]
        pairs = list(zip(sides, amounts, strict=True))
        figures = [style.soft(style.escape(amount)) for amount in amounts]
        hover = style.hover(name, *(f"{x} in {(names.p, names.q)[side]}" for side, x in pairs))
        lines.append(Row(feature_label(name), figures, hover, feature))
    rows, traces, longest = Rows(lines), [], 0.0
    for side in sides:
        lengths = (scale.multiplier * shift.groups[side].importance[shown]).tolist()
        bars = rows.bars(
            range(len(shown)), [0] * len(shown), lengths, {"color": style.SIDE_COLOURS[side]}
        )
        offset = 16 * (side - np.mean(sides))
        bars |= {"y": [y + offset for y in rows.y], "width": 13, "showlegend": True}
        traces.append(bars | {"name": style.ink(style.wrap((names.p, names.q)[side], 24, 1))})
        longest = max([longest, *lengths])
    axis = style.output_axis(scale, "Mean absolute SHAP value", change=True)
    axis["range"] = [0, 1.04 * longest or 1]
    ranking = ", ".join(names.column(shift.columns[feature]) for feature in shown[:3])
    alt = f"Bars of each feature's importance in {names.p} and {names.q}. The largest: {ranking}."
    return rows.figure(traces, alt, axis, selected)


def feature_label(name: str) -> list[str]:
    return [style.ink(line) for line in style.wrapped_lines(name, _NAME_WIDTH, 2)]


def _fold(ranked: np.ndarray) -> tuple[list[int], list[int]]:
    count = len(ranked) if len(ranked) <= MOST_FEATURES else MOST_FEATURES - 1
    return ranked[:count].tolist(), ranked[count:].tolist()


def _signed(value: float, scale: Scale, is_clear: bool = True) -> str:
    is_marked = is_clear and scale.amount(value) != scale.amount(0)
    mark = style.direction_mark(value) if is_marked else ""
    return mark + style.ink(style.escape(scale.change(value)))


def _folded_row(count: int, value: float, scale: Scale) -> Row:
    title, amount = counted(count, "other feature"), scale.change(value)
    return Row([style.soft(title)], [style.ink(style.escape(amount))], style.hover(title, amount))


def _end_row(name: str, level: str) -> Row:
    label = [f"<b>{line}</b>" for line in feature_label(name)]
    return Row(label, [style.ink(f"<b>{style.escape(level)}</b>")], style.hover(name, level))


def _walk(
    rows: Rows,
    start: float,
    values: Sequence[float],
    clear: Sequence[bool],
    margins: Sequence[float],
    scale: Scale,
    title: str,
) -> tuple[list[style.Spec], style.Spec]:
    """A waterfall's traces, with its two ends last, and its axis."""
    lengths = [scale.multiplier * float(value) for value in values]
    ends = np.cumsum([scale.multiplier * start, *lengths]).tolist()
    errors = {at + 1: scale.multiplier * margin for at, margin in enumerate(margins) if margin}
    fill = factor_fill(values, [*clear, False][: len(values)])
    traces = [
        connectors(rows, ends),
        rows.bars(range(1, len(ends)), ends[:-1], lengths, fill),
        rows.whiskers(list(errors), [ends[at] for at in errors], list(errors.values())),
        *mean_points(rows, ends),
    ]
    reach = [ends[at] + sign * error for at, error in errors.items() for sign in (-1, 1)]
    return traces, style.output_axis(scale, title) | {"range": style.padded_range([*ends, *reach])}
