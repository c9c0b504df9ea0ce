"""From P's mean to Q's, a factor at a time."""

import math
from typing import NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import NOT_CLEAR, UNEXPLAINED_FILL, factor_fill, factor_row
from shapshift.charts.rows import LABEL_WIDTH, Row, Rows
from shapshift.charts.style import Spec
from shapshift.results.factors import Factor, forces
from shapshift.results.finding import Finding
from shapshift.results.story import leading_factors
from shapshift.tables.writing import counted

FOLDED = -1  # the id of the bar that holds the small factors

_MOST_BARS, _MOST_OPENED = 8, 60
_LEAST_BAR = 0.1  # of the largest


def small_factors(finding: Finding, opened: bool = False) -> list[Factor]:
    """Those that share one bar: the small ones, or if it is `opened`, those that must stay."""
    allowed = [factor for factor in finding.records if not finding.withholds(factor)]
    least = 0 if opened or not allowed else _LEAST_BAR * abs(allowed[0].value)
    large = [
        own for own in allowed[: _MOST_OPENED if opened else _MOST_BARS] if abs(own.value) >= least
    ]
    leading = [own for own in leading_factors(finding) if not finding.withholds(own)]
    shown = {own.node for own in (*large, *leading)}
    if len(allowed) == len(finding.records) == len(shown) + 1:  # One factor needs no folding.
        return []
    return [factor for factor in finding.records if factor.node not in shown]


def waterfall(finding: Finding, opened: bool = False) -> Figure:
    """The forces that go the shift's way, then those against it, then the small ones in one bar.

    A factor's marks hold its node in `customdata[0]`, that bar's hold FOLDED, and others None.
    """
    multiplier, steps = finding.scale.multiplier, _steps(finding, opened)
    rows = Rows([_mean_row(finding, 0), *(step.row for step in steps), _mean_row(finding, 1)])
    ends = np.cumsum([multiplier * finding.mean_p, *(multiplier * s.value for s in steps)]).tolist()
    drawn = [(at, step) for at, step in enumerate(steps, 1) if step.row.figures]
    known = [(at, multiplier * step.margin) for at, step in drawn if 0 < step.margin < math.inf]
    reach = [ends[at] + sign * margin for at, margin in known for sign in (-1, 1)]

    def bars(own: list[tuple[int, _Step]], fill: Spec) -> Spec:
        starts, lengths = [ends[at - 1] for at, _ in own], [multiplier * s.value for _, s in own]
        return rows.bars([at for at, _ in own], starts, lengths, fill)

    factors = [step for _, step in drawn[:-1]]
    places, margins = [at for at, _ in known], [margin for _, margin in known]
    traces = [
        connectors(rows, ends),
        bars(drawn[:-1], factor_fill([s.value for s in factors], [s.clear for s in factors])),
        bars(drawn[-1:], UNEXPLAINED_FILL),
        rows.whiskers(places, [ends[at] for at in places], margins, 16),
        *mean_points(rows, ends),
    ]
    if not finding.has_moved and 0 < finding.figures.shift_margin < math.inf:
        # Zooming in on a difference that is only noise would make it look large.
        band = [ends[0] + sign * multiplier * finding.figures.shift_margin for sign in (-1, 1)]
        reach += band
        traces.append(_noise_band(rows, *band))
    axis = style.output_axis(finding.scale, style.capitalised(finding.output_name))
    axis["range"] = style.padded_range([*ends, *reach])
    return rows.figure(traces, _alt(finding), axis)


class _Step(NamedTuple):
    row: Row
    value: float = 0.0
    margin: float = 0.0
    clear: bool = False


def _steps(finding: Finding, opened: bool) -> list[_Step]:
    small = small_factors(finding, opened)
    folded = {factor.node for factor in small}
    shown = [factor for factor in finding.records if factor.node not in folded]
    ups, downs = [f for f in shown if f.value > 0], [f for f in shown if f.value <= 0]
    groups = {"Pushed it up": ups, "Held it down": downs}
    if finding.shift < 0:
        groups = {"Pulled it down": downs, "Held it up": ups}

    def heading(title: str, colour: str) -> list[_Step]:
        text = style.coloured(f'<span style="font-size:12px"><b>{title.upper()}</b></span>', colour)
        return [_Step(Row([text], [], title))] if ups and downs else []

    steps = []
    for title, factors in groups.items():
        steps += heading(title, style.direction_colour(sum(own.value for own in factors)))
        steps += [_Step(factor_row(finding, f), f.value, f.margin, f.clear) for f in factors]
    steps += heading("The rest", style.NEUTRAL)
    if small:
        value = sum(factor.value for factor in small)
        steps.append(_Step(_folded_row(finding, small), value, clear=any(f.clear for f in small)))
    return [*steps, _Step(_unexplained_row(finding), finding.unexplained)]


def _mean_row(finding: Finding, side: int) -> Row:
    name = (finding.names.p, finding.names.q)[side]
    mean = finding.scale.level(finding.figures.mean[side, 0])
    rows = counted(int(finding.figures.rows[side, 0]), "row")
    return Row(
        label=[style.ink(f"<b>{line}</b>") for line in style.wrapped_lines(name, LABEL_WIDTH, 2)],
        figures=[style.ink(f"<b>{style.escape(mean)}</b>")],
        hover=style.hover(name, f"{style.capitalised(finding.output_name)}: {mean}", rows),
    )


def _folded_row(finding: Finding, small: list[Factor]) -> Row:
    scale, (up, down) = finding.scale, forces(small)
    title = counted(len(small), "smaller factor")
    both = f"{scale.change(up, unit=False)} up and {scale.change(down, unit=False)} down"
    return Row(
        label=[style.ink(title), style.soft(style.escape(both))],
        figures=[style.ink(style.escape(scale.change(up + down)))],
        hover=style.hover(title, both, f"{sum(f.clear for f in small):,} of them clear"),
        node=FOLDED,
    )


def _unexplained_row(finding: Finding) -> Row:
    amount, percent = finding.scale.change(finding.shown_unexplained), finding.percent_unexplained
    where = "what the factors leave" if finding.records else "no factor accounts for it"
    if math.isnan(percent) and not finding.records:
        where = "nothing moved"
    share = [style.soft(f"{percent:,.1f}% of the shift")] if finding.has_moved else []
    return Row(
        label=[style.ink("Unexplained"), style.soft(where)],
        figures=[style.ink(style.escape(amount)), *share],
        hover=style.hover(f"Unexplained: {amount}", "What the changes in mix do not cover."),
    )


def connectors(rows: Rows, ends: list[float]) -> Spec:
    x: list[float | None] = []
    y: list[float | None] = []
    for at, end in enumerate(ends):
        x += [end, end, None]
        # A heading has no mark to stop short of.
        above, below = (8 * bool(row.figures) for row in rows.rows[at : at + 2])
        y += [rows.y[at] + above, rows.y[at + 1] - below, None]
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


def _alt(finding: Finding) -> str:
    scale, names = finding.scale, finding.names
    steps = "".join(
        f"{finding.title(factor.grown)}: {scale.change(factor.shown)}"
        f"{'' if factor.clear else f', which {NOT_CLEAR}'}. "
        for factor in finding.records[:3]
        if not finding.withholds(factor)
    )
    return (
        f"Waterfall of the {finding.output_name}, from {scale.level(finding.mean_p)} in {names.p} "
        f"to {scale.level(finding.mean_q)} in {names.q}. {steps}"
        f"Unexplained: {scale.change(finding.shown_unexplained)}."
    )
