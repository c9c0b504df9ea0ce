"""The evidence on whether to trust a finding."""

import math
from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import (
    UNEXPLAINED_FILL,
    factor_label,
    factor_row,
    interval,
    subgroup_hover,
)
from shapshift.charts.rows import LABEL_WIDTH, Row, Rows
from shapshift.charts.style import Spec
from shapshift.results.checks import Checks, Unseen
from shapshift.results.faithfulness import Faithfulness
from shapshift.results.finding import Finding
from shapshift.results.phrases import Phrases
from shapshift.results.scale import write_shares

MOST_INTERVALS = 8
_MOST_POINTS = 300
_GUIDE: Spec = {"color": style.faded(style.NEUTRAL, 0.7), "width": 1, "dash": "dot"}


def interval_chart(finding: Finding) -> Figure:
    """The largest factors with their 95% intervals. Needs a factor."""
    factors = finding.every_factor[:MOST_INTERVALS]
    rows = Rows([factor_row(finding, factor) for factor in factors])
    values, margins = finding.scale.multiplier * np.array([(f.value, f.margin) for f in factors]).T
    known = np.flatnonzero(np.isfinite(margins) & (margins > 0))
    colours = [style.direction_colour(value) for value in values]
    symbols = ["diamond" if factor.clear else "diamond-open" for factor in factors]
    traces = [
        rows.whiskers(known.tolist(), values[known].tolist(), margins[known].tolist()),
        rows.points(values.tolist(), {"color": colours, "symbol": symbols, "size": 11}),
    ]
    axis = style.output_axis(finding.scale, "Effect", change=True) | style.ZERO_LINE
    axis["range"] = style.padded_range([0, *values, *(values - margins), *(values + margins)])
    listed = " ".join(f"{finding.title(f.grown)}: {interval(finding, f)}." for f in factors[:3])
    return rows.figure(traces, f"The factors' 95% intervals. {listed}", axis)


def repeat_chart(finding: Finding, unseen: Unseen) -> Figure:
    """Each leading factor's value beside those that the two halves of the rows gave it."""
    scale = finding.scale
    repeats = [
        each for each in unseen.repeats if not finding.withholds(finding.any_factor(each.node))
    ]
    factors = [finding.any_factor(each.node).grown for each in repeats]
    texts = [
        (
            "came out again" if each.holds else "did not come out again",
            " and ".join(scale.change(v, unit=False) if v else "not found" for v in each.values),
        )
        for each in repeats
    ]
    rows = Rows(
        [
            Row(
                label=factor_label(finding, factor),
                figures=[style.ink(outcome), style.soft(style.escape(halves))],
                hover=style.hover(finding.title(factor), f"In the halves: {halves}"),
                node=factor.node,
            )
            for factor, (outcome, halves) in zip(factors, texts, strict=True)
        ]
    )
    whole = [scale.multiplier * factor.value for factor in factors]
    halves = [[scale.multiplier * each.values[half] for each in repeats] for half in (0, 1)]
    fill = {"color": [style.faded(style.direction_colour(value), 0.45) for value in whole]}
    traces = [
        rows.bars(range(len(whole)), [0] * len(whole), whole, fill),
        *(
            rows.points(own, {"color": style.ACCENT, "symbol": symbol, "size": 11})
            | {"name": style.ink(name), "showlegend": True, "y": [y + drop for y in rows.y]}
            for own, name, symbol, drop in (
                (halves[0], "One half", "diamond", -5),
                (halves[1], "The other", "x", 5),
            )
        ),
    ]
    axis = style.output_axis(scale, "Effect", change=True) | style.ZERO_LINE
    axis["range"] = style.padded_range([0, *whole, *halves[0], *halves[1]])
    alt = " ".join(f"{finding.title(f)}: {t[0]}." for f, t in zip(factors, texts, strict=True))
    return rows.figure(traces, f"The leading factors on other rows. {alt}", axis)


def leaf_chart(finding: Finding, most: int = 6) -> Figure:
    """The leaves that hold most of the unexplained part."""
    figures, scale = finding.figures, finding.scale
    leaves = np.flatnonzero(finding.tree.is_leaf)
    nodes = leaves[np.argsort(-np.abs(figures.value[leaves]), kind="stable")][:most].tolist()
    rows = Rows(
        [
            Row(
                label=[*map(style.ink, style.wrapped_lines(finding.subgroup(node), LABEL_WIDTH))],
                figures=[
                    style.ink(style.escape(scale.change(figures.value[node]))),
                    style.soft(
                        style.escape(
                            " → ".join(map(finding.mean_scale.level, figures.mean[:, node]))
                        )
                    ),
                ],
                hover=subgroup_hover(finding, finding.subgroups[node]),
                node=node,
            )
            for node in nodes
        ]
    )
    lengths = (scale.multiplier * figures.value[nodes]).tolist()
    bars = rows.bars(range(len(nodes)), [0] * len(nodes), lengths, UNEXPLAINED_FILL)
    axis = style.output_axis(scale, "Unexplained", change=True) | style.ZERO_LINE
    # What is small beside the shift should look small.
    least = scale.multiplier * finding.shift / 5
    axis["range"] = style.padded_range([-least, least, *lengths])
    listed = " ".join(
        f"{finding.subgroup(n)}: {scale.change(figures.value[n])}." for n in nodes[:2]
    )
    return rows.figure([bars], f"The unexplained part, by subgroup. {listed}", axis)


def faithfulness_chart(finding: Finding, faithful: Faithfulness, backward: bool = False) -> Figure:
    """Each factor's value against what changing it alone does to the mean."""
    scale, nodes = finding.scale, finding.ranked[:_MOST_POINTS]
    values = finding.figures.value[nodes]
    effects = faithful.effects[:_MOST_POINTS] * (-1 if backward else 1)
    span = style.padded_range(scale.multiplier * np.concatenate([[0], values, effects]), 0.08)
    labels = (
        style.hover(
            finding.title(finding.factor(node).grown),
            f"Its effect: {scale.change(value)}",
            f"Changed alone: {scale.change(effect)}",
        )
        for node, value, effect in zip(nodes, values, effects, strict=True)
    )
    points = {"x": (scale.multiplier * values).tolist(), "y": (scale.multiplier * effects).tolist()}
    marker = {"color": style.faded(style.ACCENT, 0.75), "size": 10}
    traces = [
        {"type": "scatter", "mode": "lines", "x": span, "y": span, "line": _GUIDE}
        | {"hoverinfo": "skip"},
        {"type": "scatter", "mode": "markers", "marker": marker, **points}
        | style.hovering(labels)
        | style.clickable(nodes.tolist()),
    ]
    r = faithful.correlation
    return style.figure(
        traces,
        "Each factor's effect against that of changing it alone."
        + ("" if math.isnan(r) else f" Their correlation is {r:.3f}."),
        xaxis=style.output_axis(scale, "Effect as reported", change=True) | {"range": span},
        yaxis=style.output_axis(scale, "Changed alone", change=True) | {"range": span},
    )


def activation_chart(faithful: Faithfulness) -> Figure:
    """How much of the shift is made as the shares are changed one after another."""
    steps = [0, *faithful.steps.tolist()]
    traces = [
        {"type": "scatter", "mode": "lines+markers" if len(steps) <= 20 else "lines"}
        | {"x": steps, "y": [0, *curve.tolist()], "name": style.ink(name)}
        | {"line": {"color": colour, "dash": dash}, "marker": {"symbol": symbol, "size": 7}}
        | {"hovertemplate": f"{name}: %{{y:.0%}} after %{{x}}<extra></extra>"}
        for name, curve, colour, dash, symbol in (
            ("Strongest first", faithful.activation, style.ACCENT, "solid", "circle"),
            ("Weakest first", faithful.inverse, style.SECOND_ACCENT, "dot", "diamond"),
        )
    ]
    ticks = {"dtick": 1} if len(steps) <= 16 else {}
    return style.figure(
        traces,
        f"The share of the shift made as factors are changed in turn: on average "
        f"{faithful.auac:.0%} with the strongest first, and {faithful.auiac:.0%} with the weakest.",
        xaxis=style.titled("Factors changed") | {"showgrid": False} | ticks,
        yaxis=style.titled("Share of the shift made") | {"tickformat": ",.0%"},
        showlegend=True,
    )


def bystander_chart(finding: Finding, checks: Checks) -> Figure:
    """Shares that clearly moved, and would have moved the mean little by themselves."""
    phrases, names = Phrases(checks.facts, finding.names), (finding.names.p, finding.names.q)
    texts = [
        (
            phrases.condition(each.condition),
            " → ".join(write_shares(each.p, each.q)),
            f"{finding.scale.change(each.effect)} by itself",
        )
        for each in checks.bystanders
    ]
    rows = Rows(
        [
            Row(
                label=[*map(style.ink, style.wrapped_lines(condition, LABEL_WIDTH))],
                figures=[style.ink(shares), style.soft(style.escape(effect))],
                hover=style.hover(condition, shares, effect),
            )
            for condition, shares, effect in texts
        ]
    )
    sides: Sequence[list[float]] = (
        [each.p for each in checks.bystanders],
        [each.q for each in checks.bystanders],
    )
    lengths = [q - p for p, q in zip(*sides, strict=True)]
    joins = rows.bars(range(len(texts)), sides[0], lengths, {"color": style.GRID}) | {"width": 5}
    points = [
        rows.points(sides[side], style.side_marker(side, 11))
        | {"name": style.ink(style.wrap(names[side], 28, 1)), "showlegend": True}
        for side in (0, 1)
    ]
    axis = style.titled("Share of rows") | {"range": [-0.03, 1.03], "tickformat": ".0%"}
    alt = " ".join(f"{condition}: {shares}, {effect}." for condition, shares, effect in texts)
    return rows.figure([joins, *points], f"Shares that moved without mattering. {alt}", axis)
