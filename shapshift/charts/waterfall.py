"""From P's mean to Q's, a factor at a time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import NOT_CLEAR, UNEXPLAINED_FILL, factor_fill, factor_row
from shapshift.charts.rows import LABEL_WIDTH, Row, Rows
from shapshift.charts.style import Spec
from shapshift.results.emphasis import leading_factors
from shapshift.results.factors import AnyFactor, Segment, forces
from shapshift.results.finding import Finding
from shapshift.results.part_sentences import part_title
from shapshift.tables.writing import counted

FOLDED = -1  # the id of the bar that holds the small factors

_MOST_BARS, _MOST_OPENED = 8, 60
_LEAST_BAR = 0.1  # of the largest


def small_factors(finding: Finding, opened: bool = False) -> list[AnyFactor]:
    """Those that share one bar: the small ones, or if it is `opened`, those that must stay.

    Where the shift is told in parts, only the mix has such a bar.
    """
    every: Sequence[AnyFactor] = finding.records if finding.is_split else finding.every_factor
    allowed = [factor for factor in every if not finding.withholds(factor)]
    largest = max(
        (abs(own.value) for own in finding.every_factor if own.kind != "volume"), default=0
    )
    most = _MOST_OPENED if opened else _MOST_BARS - 3 * finding.is_split
    large = [own for own in allowed[:most] if opened or abs(own.value) >= _LEAST_BAR * largest]
    leading = [own for own in leading_factors(finding) if not finding.withholds(own)]
    shown = {own.node for own in (*large, *leading)}
    if len(allowed) == len(every) == len(shown) + 1:  # One factor needs no folding.
        return []
    return [factor for factor in every if factor.node not in shown]


def how_to_read(finding: Finding) -> str:
    if not finding.every_factor:
        return "There is no factor, so one step covers the whole difference."
    bars = "Each bar is what a change in one column, or in one subgroup's share, did to the mean"
    if finding.is_split:
        bars = "Each bar is one factor's part of the shift. Where segments overlap, their bars add"
    return f"{bars}. Whiskers are 95% intervals, and hollow bars could be noise."


def waterfall(finding: Finding, opened: bool = False) -> Figure:
    """The forces that go the shift's way, then those against it, then the small ones in one bar;
    or, if the shift is told in parts, each part's.

    A factor's marks hold its node in `customdata[0]`, that bar's hold FOLDED, and others None.
    """
    multiplier, steps = finding.scale.multiplier, _steps(finding, opened)
    rows = Rows([_mean_row(finding, 0), *(step.row for step in steps), _mean_row(finding, 1)])
    ends = np.cumsum(
        [multiplier * finding.level_p, *(multiplier * s.value for s in steps)]
    ).tolist()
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
    shown = [factor for factor in finding.every_factor if factor.node not in folded]
    rest = [_Step(_unexplained_row(finding), finding.unexplained)]
    if small:
        value, is_clear = sum(factor.value for factor in small), any(own.clear for own in small)
        rest.insert(0, _Step(_folded_row(finding, small), value, clear=is_clear))

    def bars(factors: list[AnyFactor]) -> list[_Step]:
        return [_Step(factor_row(finding, f), f.value, f.margin, f.clear) for f in factors]

    def heading(title: str, value: float | None) -> _Step:
        colour = style.NEUTRAL if not value else style.direction_colour(value)
        lines = style.wrapped_lines(title.upper(), LABEL_WIDTH + 4, 2)
        texts = [
            style.coloured(f'<span style="font-size:12px"><b>{x}</b></span>', colour) for x in lines
        ]
        return _Step(Row(texts, [], style.escape(title)))

    if finding.is_split:
        steps = []
        for part in ("volume", "behaviour", "mix"):
            own = [f for f in shown if (f.kind if isinstance(f, Segment) else "mix") == part]
            if own or part == "mix":
                amount = finding.scale.rounded(finding.shown_part(part))
                title = f"{part_title(finding, part)}: {finding.scale.change(amount, unit=False)}"
                steps += [heading(title, amount), *bars(own)]
        return steps + rest
    ups, downs = [f for f in shown if f.value > 0], [f for f in shown if f.value <= 0]
    if not (ups and downs):
        return bars(shown) + rest
    if finding.shift < 0:
        steps = [heading("Pulled it down", -1), *bars(downs), heading("Held it up", 1), *bars(ups)]
    else:
        steps = [heading("Pushed it up", 1), *bars(ups), heading("Held it down", -1), *bars(downs)]
    return [*steps, heading("The rest", None), *rest]


def _mean_row(finding: Finding, side: int) -> Row:
    name = (finding.names.p, finding.names.q)[side]
    mean = finding.scale.level(finding.figures.levels[side])
    rows = counted(int(finding.figures.rows[side, 0]), "row")
    return Row(
        label=[style.ink(f"<b>{line}</b>") for line in style.wrapped_lines(name, LABEL_WIDTH, 2)],
        figures=[style.ink(f"<b>{style.escape(mean)}</b>")],
        hover=style.hover(name, f"{style.capitalised(finding.output_name)}: {mean}", rows),
    )


def _folded_row(finding: Finding, small: list[AnyFactor]) -> Row:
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
    where = "what the factors leave" if finding.every_factor else "no factor accounts for it"
    if math.isnan(percent) and not finding.every_factor:
        where = "nothing moved"
    share = [style.soft(f"{percent:,.1f}% of the shift")] if finding.has_moved else []
    return Row(
        label=[style.ink("Unexplained"), style.soft(where)],
        figures=[style.ink(style.escape(amount)), *share],
        hover=style.hover(f"Unexplained: {amount}", "What the factors do not cover."),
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
        for factor in finding.every_factor[:3]
        if not finding.withholds(factor)
    )
    return (
        f"Waterfall of the {finding.output_name}, from {scale.level(finding.level_p)} in {names.p} "
        f"to {scale.level(finding.level_q)} in {names.q}. {steps}"
        f"Unexplained: {scale.change(finding.shown_unexplained)}."
    )
