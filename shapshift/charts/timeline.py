"""The mean period by period, the factors stacked beneath it, and when each was clear."""

from dataclasses import dataclass

import numpy as np
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import NOT_CLEAR, UNEXPLAINED_FILL
from shapshift.charts.style import Spec
from shapshift.results.history import History
from shapshift.results.part_sentences import part_title
from shapshift.results.phrases import ALL_ROWS
from shapshift.tables.writing import counted

# A pattern says what a colour says. Neither side's colour is here, nor either direction's.
_PAINTS = ((style.ACCENT, ""), (style.SECOND_ACCENT, "."), ("#C9569B", "x"), ("#5C9A3A", "-"))
_MOST_TICKS = 8
_MOST_DOTS = 120  # periods, beyond which they are drawn as a line alone
_STEPS = {"M": (1, 2, 3, 6, 12), "Q": (1, 2, 4), "D": (1, 2, 7, 14, 28)}
# Heights, in pixels.
_MEANS, _STACK, _STRIP, _TITLE, _TICKS = 170, 190, 44, 64, 26


@dataclass(frozen=True, eq=False)
class _Series:
    name: str  # plain text
    values: np.ndarray  # per period; NaN where it is not compared
    fill: Spec
    clear: np.ndarray | None = None  # per period, for a factor
    context: str = ""  # follows a factor's name


def timeline_chart(history: History, selected: int | None = None) -> Figure:
    """A click anywhere on a period reports its position in `history.index` in `customdata[0]`."""
    scale, count = history.peak.scale, len(history.index)
    factors = _factors(history)
    stack = [*factors, *_remainder(history, factors)]
    lengths = scale.multiplier * np.nan_to_num([series.values for series in stack])
    ranges: list[list[float]] = [
        _mean_range(history),
        style.padded_range([0, *lengths.clip(min=0).sum(0), *lengths.clip(max=0).sum(0)], 0.1),
        [len(factors), 0],
    ]
    heights = [_MEANS, _STACK, _STRIP * len(factors)][: 2 + bool(factors)]
    total = sum(heights) + (_TITLE + _TICKS) * (len(heights) - 1)
    tops = 1 - np.cumsum([0, *(height + _TITLE + _TICKS for height in heights[:-1])]) / total
    axes: list[Spec] = [
        style.output_axis(scale) | {"nticks": 6},
        style.output_axis(scale, change=True) | style.ZERO_LINE | {"nticks": 6},
        {"visible": False},
    ]
    titles = (
        f"{style.capitalised(history.peak.output_name)}, with its 95% interval",
        "The shift against the reference, by factor",
        "When each factor is clear of noise",
    )
    layout: Spec = {"annotations": _strip_labels(factors), "shapes": []}
    traces = [*_means(history), *_stacked(history, stack, lengths), *_strips(factors)]
    hovers = [_hover(history, stack, at) for at in range(count)]
    for panel, height in enumerate(heights):
        own = "" if panel == 0 else panel + 1
        on = {"xaxis": f"x{own}", "yaxis": f"y{own}"}
        domain = [max(tops[panel] - height / total, 0), tops[panel]]
        layout[f"xaxis{own}"] = _time_axis(history) | {"anchor": f"y{own}"}
        layout[f"yaxis{own}"] = axes[panel] | {
            "range": ranges[panel],
            "domain": domain,
            "anchor": f"x{own}",
        }
        layout["annotations"].append(
            style.note(style.ink(f"<b>{style.wrap(titles[panel], 80, 1)}</b>"), 0, tops[panel])
            | {
                "xref": "paper",
                "yref": "paper",
                "xanchor": "left",
                "yanchor": "bottom",
                "yshift": 6,
            }
        )
        if panel < 2:
            layout["shapes"] += _bands(history, selected, f"y{own} domain")
        traces.append(_targets(hovers, ranges[panel]) | on)
    layout["annotations"] += _reference_label(history)
    layout["annotations"].append(_key(stack[len(factors) :], layout["yaxis2"]["domain"][0]))
    margin = {"l": 8, "r": 24, "t": 32, "b": 28 if factors else 56}
    alt = f"The {history.peak.output_name} in each of {count:,} periods. {history.summary()}"
    return style.figure(traces, alt, total + margin["t"] + margin["b"], **layout, margin=margin)


def _factors(history: History) -> list[_Series]:
    """The largest of those that were ever clear."""
    found = []
    for onset, (colour, pattern) in zip(history.onsets.itertuples(), _PAINTS, strict=False):
        values = np.array([f.every_value[onset.node] if f else np.nan for f in history.figures])
        clear = np.array([bool(f and f.every_clear[onset.node]) for f in history.figures])
        factor = history.peak.any_factor(onset.node)
        context = "" if onset.given == ALL_ROWS else f", where {onset.given}"
        if factor.kind == "behaviour":
            context = f": {part_title(history.peak, factor.kind)}"
        shape = {"shape": pattern, "fgcolor": "#FFFFFF", "size": 6, "fillmode": "overlay"}
        found.append(
            _Series(
                history.peak.title(factor),
                values,
                {"color": colour, "pattern": shape},
                clear,
                context,
            )
        )
    return found


def _remainder(history: History, factors: list[_Series]) -> list[_Series]:
    periods = history.periods
    is_compared = ~periods["reference"].to_numpy()
    shift, unexplained = (
        np.where(is_compared, periods[c], np.nan) for c in ("shift", "unexplained")
    )
    rest = [_Series("Unexplained", unexplained, UNEXPLAINED_FILL)]
    if len(factors) < len(history.peak.every_factor):
        others = shift - unexplained - sum(series.values for series in factors)
        name = "Other factors" if factors else "Factors, none clear"
        rest.insert(0, _Series(name, others, {"color": style.faded(style.NEUTRAL, 0.55)}))
    return rest


def _mean_range(history: History) -> list[float]:
    """The wide interval of a period with a few rows may run off the chart."""
    known = history.margin[np.isfinite(history.margin)]
    margin = np.minimum(np.nan_to_num(history.margin), 3 * np.median(known) if len(known) else 0)
    ends = np.concatenate([history.mean - margin, history.mean + margin])
    return style.padded_range(history.peak.scale.multiplier * ends, 0.12)


def _means(history: History) -> list[Spec]:
    multiplier, count = history.peak.scale.multiplier, len(history.index)
    means, margins = multiplier * history.mean, multiplier * history.margin
    common = {"type": "scatter", "hoverinfo": "skip"}
    whiskers = {
        "x": _listed(np.repeat(np.arange(count), 3)),
        "y": _listed(np.stack([means - margins, means + margins, means * np.nan], 1).ravel()),
        "line": {"color": style.faded(style.Q_COLOUR, 0.3), "width": min(max(300 / count, 1), 7)},
    }
    is_known = np.isfinite(np.pad(means, 1, constant_values=np.nan))
    is_alone = ~is_known[:-2] & ~is_known[2:]
    sides = (~history.is_reference).astype(int)
    marker = {
        "color": [style.SIDE_COLOURS[side] for side in sides],
        "symbol": [style.SIDE_SYMBOLS[side] for side in sides],
        "size": _listed(np.where(count <= 40, 8, np.where(is_alone | (count <= _MOST_DOTS), 4, 0))),
        "line": {"width": 2 if count <= 40 else 1, "color": style.TRANSPARENT},
        "opacity": 1,
    }
    line = {"x": list(range(count)), "y": _listed(means), "marker": marker}
    line["line"] = {"color": style.Q_COLOUR, "width": 1.5 if count <= _MOST_DOTS else 1}
    return [common | {"mode": "lines"} | whiskers, common | {"mode": "lines+markers"} | line]


def _stacked(history: History, stack: list[_Series], lengths: np.ndarray) -> list[Spec]:
    """Rises stack upwards from zero and falls downwards, so a diamond marks their sum."""
    at = np.flatnonzero([figures is not None for figures in history.figures])
    common = {"x": at.tolist(), "xaxis": "x2", "yaxis": "y2", "hoverinfo": "skip"}
    ups, downs = np.cumsum(lengths.clip(min=0), 0), np.cumsum(lengths.clip(max=0), 0)
    bases = np.where(lengths > 0, ups, downs) - lengths
    is_dense = len(history.index) > _MOST_DOTS
    traces = []
    for series, length, base in zip(stack, lengths, bases, strict=True):
        marker = series.fill | ({"line": {"width": 0}} if is_dense else {})
        if series.clear is not None:
            marker["opacity"] = np.where(series.clear[at], 1, 0.4).tolist()
        traces.append(
            common
            | {"type": "bar", "y": length[at].tolist(), "base": base[at].tolist(), "marker": marker}
            | {"width": 1 if is_dense else 0.7, "name": style.escape(series.name)}
        )
    size = min(max(400 / len(history.index), 2), 10)
    marker = {"symbol": "diamond", "size": size, "color": style.Q_COLOUR}
    marker["line"] = {"color": "#FFFFFF", "width": 0 if is_dense else size / 7}
    total = {
        "type": "scatter",
        "mode": "markers",
        "y": lengths.sum(0)[at].tolist(),
        "marker": marker,
    }
    return [*traces, common | total]


def _key(remainder: list[_Series], bottom: float) -> Spec:
    """Below the stack, for what is not a clear factor."""
    marks = [
        f"{style.coloured('▨' if each.fill is UNEXPLAINED_FILL else '■', style.NEUTRAL)} "
        + style.soft(each.name)
        for each in remainder
    ]
    marks.append(f"{style.coloured('◆', style.Q_COLOUR)} {style.soft('The whole shift')}")
    place = {"xanchor": "left", "yanchor": "top", "yshift": -_TICKS}
    return style.note("     ".join(marks), 0, bottom, xref="paper", yref="paper", **place)


def _strips(factors: list[_Series]) -> list[Spec]:
    """A row of cells for each factor, painted where it is clear. They are also the bars' key."""
    traces = []
    for row, series in enumerate(factors):
        assert series.clear is not None
        unclear = ~series.clear & np.isfinite(series.values)
        for where, marker in ((series.clear, series.fill), (unclear, {"color": style.GRID})):
            at = np.flatnonzero(where).tolist()
            traces.append(
                {"type": "bar", "xaxis": "x3", "yaxis": "y3", "x": at, "y": [0.34] * len(at)}
                | {"base": row + 0.5, "width": 1 if len(where) > _MOST_DOTS else 0.9}
                | {"marker": marker | {"line": {"width": 0}}}
                | {"hoverinfo": "skip"}
            )
    return traces


def _strip_labels(factors: list[_Series]) -> list[Spec]:
    return [
        style.note(
            style.coloured("■ ", series.fill["color"])
            + style.ink(style.wrap(series.name + series.context, 92, 1)),
            0,
            row + 0.24,
        )
        | {"xref": "paper", "yref": "y3", "xanchor": "left"}
        for row, series in enumerate(factors)
    ]


def _targets(hovers: list[str], span: list[float]) -> Spec:
    """An invisible bar over each period, as tall as the panel, takes the hovers and clicks."""
    count, low, high = len(hovers), min(span), max(span)
    return {
        "type": "bar",
        "x": list(range(count)),
        "y": [high - low] * count,
        "base": low,
        "width": 1,
        "marker": {"color": style.TRANSPARENT, "line": {"width": 0}},
        **style.hovering(hovers),
        **style.clickable(range(count)),
    }


def _hover(history: History, stack: list[_Series], at: int) -> str:
    scale, title = history.peak.scale, style.capitalised(history.labels[at])
    if not history.rows[at]:
        return style.hover(title, "No rows")
    margin = f" ± {scale.amount(history.margin[at])}" if np.isfinite(history.margin[at]) else ""
    lines = [f"{scale.level(history.mean[at])}{margin}, from {counted(history.rows[at], 'row')}"]
    if (figures := history.figures[at]) is None:
        return style.hover(title, *lines, "In the reference")
    lines.append(f"Shift: {scale.change(figures.shift)}")
    for series in stack:
        doubt = f" ({NOT_CLEAR})" if series.clear is not None and not series.clear[at] else ""
        lines.append(f"{series.name}: {scale.change(series.values[at])}{doubt}")
    return style.hover(title, *lines)


def _time_axis(history: History) -> Spec:
    index, count = history.index, len(history.index)
    steps = _STEPS.get(index.freqstr[0], (1,))
    longer = (steps[-1] * 10**power * digit for power in range(4) for digit in (2, 5, 10))
    step = next(each for each in (*steps, *longer) if count <= _MOST_TICKS * each)
    ticks = np.flatnonzero(index.asi8 % step == 0).tolist()  # Months fall on January, and so on.
    labels = [history.labels[at].removeprefix("the week of ") for at in ticks]
    return {
        "range": [-0.5, count - 0.5],
        "tickvals": ticks,
        "ticktext": labels,
        "tickangle": 0,
        "showgrid": False,
        "automargin": False,
    }


def _bands(history: History, selected: int | None, panel: str) -> list[Spec]:
    reference = np.flatnonzero(history.is_reference).tolist()
    spans = [(reference[0], reference[-1], style.faded(style.P_COLOUR, 0.13))]
    if selected is not None:
        spans.append((selected, selected, style.faded(style.Q_COLOUR, 0.16)))
    return [
        {"type": "rect", "xref": "x", "yref": panel, "x0": first - 0.5, "x1": last + 0.5}
        | {"y0": 0, "y1": 1, "fillcolor": colour, "line": {"width": 0}, "layer": "below"}
        for first, last, colour in spans
    ]


def _reference_label(history: History) -> list[Spec]:
    """In the lower panel, where the reference has no bars."""
    angle = 0 if history.is_reference.mean() > 0.14 else -90
    middle = float(np.flatnonzero(history.is_reference).mean())
    label = style.note(style.soft("Reference"), middle, 1, xref="x2", yref="y2 domain")
    return (
        [label | {"textangle": angle, "yanchor": "top", "yshift": -4}]
        if history.is_reference.mean() > 0.02
        else []
    )


def _listed(values: np.ndarray) -> list[float | None]:
    """A gap in a line is None."""
    return [value if np.isfinite(value) else None for value in values.tolist()]
