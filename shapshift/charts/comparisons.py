"""Other trees for the same shift: the paper's Figures 6, 12 and 16."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import factor_label
from shapshift.charts.rows import Row, Rows
from shapshift.charts.style import Spec
from shapshift.results.finding import Finding
from shapshift.subgroups.members import MOST_ONE_SIDED

_PERCENT: Spec = {"ticksuffix": "%", "rangemode": "tozero", "exponentformat": "none"}
_GROWTH = {"surrogate": "Grown for the shift", "naive": "Grown for accuracy (naive)"}
_WAYS = (
    (style.ACCENT, "", "■"),
    (style.SECOND_ACCENT, "/", "▨"),
    (style.NEUTRAL, "x", "▩"),
)


def member_bars(trees: pd.DataFrame, in_use: int | None = None) -> Figure:
    """`trees` is as `Explanation.trees`. Each bar holds its tree's number in `customdata[0]`."""
    numbers = trees["tree"].tolist()
    net, gross = (trees[f"{kind}percent_unexplained"].to_numpy() for kind in ("", "gross_"))
    is_lopsided = trees["one_sided"].to_numpy() > MOST_ONE_SIDED
    labels = [
        style.hover(
            f"Tree {number}, {leaves:,} leaves",
            f"Net unexplained: {own_net:,.1f}%",
            f"Gross unexplained: {own_gross:,.1f}%",
            "Many of its rows are in leaves that only one group reaches." if lopsided else "",
        )
        for number, leaves, own_net, own_gross, lopsided in zip(
            numbers, trees["leaves"], net, gross, is_lopsided, strict=True
        )
    ]
    bar = {"type": "bar", "x": numbers, **style.clickable(numbers)}
    pale, solid = style.faded(style.ACCENT, 0.35), style.ACCENT
    running = np.cumsum(net) / np.arange(1, len(net) + 1)
    traces = [
        bar | _series("Gross", gross, pale) | style.hovering(labels),
        bar | _series("Net", net, solid) | {"hoverinfo": "skip"},
        {"type": "scatter", "mode": "lines", "x": numbers, "hoverinfo": "skip"}
        | _series("Running mean of net", running, style.SECOND_ACCENT)
        | {"line": {"color": style.SECOND_ACCENT, "width": 2.5}},
    ]
    if is_lopsided.any():
        traces.append(
            {"type": "scatter", "mode": "markers", "hoverinfo": "skip"}
            | _series("Mostly tells the groups apart", gross[is_lopsided], style.NEUTRAL)
            | {"x": trees["tree"][is_lopsided].tolist()}
            | {"marker": {"symbol": "x", "size": 7, "color": style.NEUTRAL}}
        )
    best = int(np.lexsort((net, is_lopsided))[0])
    marked = numbers.index(in_use) if in_use in numbers else best
    pointer = style.note(
        style.ink(
            f"<b>{'In use' if in_use in numbers else 'Lowest net'}: tree {numbers[marked]}</b>"
        ),
        numbers[marked],
        float(gross[marked]),
    ) | {"showarrow": True, "arrowcolor": style.NEUTRAL, "arrowwidth": 1.5, "arrowhead": 2}
    top = 1.12 * float(gross.max()) or 1.0
    pointer |= {"ax": 0, "ay": top, "ayref": "y"}
    alt = (
        f"The share of the shift that each of {len(numbers):,} trees leaves unexplained. Net, it "
        f"runs from {net.min():.1f}% to {net.max():.1f}%, with a mean of {net.mean():.1f}%."
    )
    return style.figure(
        traces,
        alt,
        360,
        xaxis=style.titled("Tree") | {"showgrid": False} | _whole_ticks(len(numbers)),
        yaxis=style.titled("Unexplained") | _PERCENT | {"range": [0, 1.06 * top]},
        annotations=[pointer],
        showlegend=True,
        hovermode="x",
        bargap=0.15 if len(numbers) <= 300 else 0,
    )


def size_lines(curve: pd.DataFrame, gross: bool, in_use: str | None = None) -> Figure:
    """`curve` is as `size_curve` gives it. Each point holds "method leaves" in `customdata[0]`."""
    kind = "Gross" if gross else "Net"
    column = "gross_percent_unexplained" if gross else "percent_unexplained"
    traces, ends = [], []
    for method, colour, symbol, dash in (
        ("surrogate", style.ACCENT, "circle", "solid"),
        ("naive", style.SECOND_ACCENT, "diamond", "dot"),
    ):
        own = curve[curve["method"] == method]
        points = list(zip(own["leaves"], own[column], strict=True))
        marks = [f"{method} {leaves}" for leaves, _ in points]
        sizes = [16 if mark == in_use else 8 for mark in marks]
        labels = (style.hover(_GROWTH[method], f"{n} leaves: {y:,.1f}%") for n, y in points)
        traces.append(
            _series(_GROWTH[method], own[column].to_numpy(), colour)
            | {"type": "scatter", "mode": "lines+markers", "x": own["leaves"].tolist()}
            | {
                "marker": {
                    "color": colour,
                    "symbol": symbol,
                    "size": sizes,
                    "opacity": 1,
                    "line": {"width": 0},
                }
            }
            | {"line": {"color": colour, "dash": dash}, "cliponaxis": False}
            | style.hovering(labels)
            | style.clickable(marks)
        )
        ends.append(f"{_GROWTH[method]}: {points[-1][1]:.1f}% at {points[-1][0]} leaves.")
    return style.figure(
        traces,
        f"{kind} unexplained against the number of leaves. {' '.join(ends)}",
        xaxis=style.titled("Subgroups (leaves)")
        | {"showgrid": False}
        | _whole_ticks(curve["leaves"].max()),
        yaxis=style.titled(f"{kind} unexplained") | _PERCENT,
        showlegend=True,
    )


def values_side_by_side(ways: Mapping[str, Finding], most: int = 6) -> Figure:
    """The first finding's largest factors, with the value that each of up to three gives them."""
    first = next(iter(ways.values()))
    nodes, scale = first.ranked[:most].tolist(), first.scale
    values = np.array([[_value_of(own, first, node) for node in nodes] for own in ways.values()])
    texts = [["not kept" if np.isnan(v) else scale.change(v) for v in own] for own in values.T]
    rows = Rows(
        [
            Row(
                label=factor_label(first, first.factor(node)),
                figures=[
                    f"{style.ink(style.escape(text))} {style.coloured(mark, colour)}"
                    for text, (colour, _, mark) in zip(own, _WAYS, strict=False)
                ],
                hover=style.hover(first.condition(node), *map("{}: {}".format, ways, own)),
            )
            for node, own in zip(nodes, texts, strict=True)
        ]
    )
    lengths = np.nan_to_num(values) * scale.multiplier
    traces = []
    for at, (name, (colour, pattern, _)) in enumerate(zip(ways, _WAYS, strict=False)):
        marker = {"color": colour, "pattern": {"shape": pattern, "size": 5, "solidity": 0.6}}
        bars = rows.bars(range(len(nodes)), [0] * len(nodes), lengths[at].tolist(), marker)
        ys = [y + 16 * (at - (len(ways) - 1) / 2) for y in rows.y]
        traces.append(bars | {"y": ys, "width": 12, "name": style.ink(name), "showlegend": True})
    axis = style.output_axis(scale, "Effect", change=True) | style.ZERO_LINE
    axis["range"] = style.padded_range([0, *lengths.ravel()])
    largest = ", ".join(map("{} {}".format, ways, texts[0]))
    alt = (
        f"The largest factors, valued in {len(ways)} ways. {first.condition(nodes[0])}: {largest}."
    )
    return rows.figure(traces, alt, axis)


def _value_of(finding: Finding, other: Finding, node: int) -> float:
    """The value of `other`'s split in a tree that shares its top; NaN if it was pruned away."""
    tree, at = finding.tree, 0
    for branch in other.tree.paths[node]:
        if tree.is_leaf[at]:
            return np.nan
        at = at + 1 if tree.conditions[at] == branch else int(tree.right[at])
    return (
        finding.figures.value[at] if tree.conditions[at] == other.tree.conditions[node] else np.nan
    )


def _series(name: str, values: np.ndarray, colour: str) -> Spec:
    marker = {"color": colour, "line": {"width": 0}}
    return {"name": style.ink(name), "y": values.tolist(), "marker": marker}


def _whole_ticks(count: int) -> Spec:
    return {"dtick": 1} if count <= 16 else {}
