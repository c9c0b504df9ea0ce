"""How a factor or a subgroup is worded and filled, alike in every chart."""

import math
from collections.abc import Sequence

import numpy as np

from shapshift.charts import style
from shapshift.charts.rows import LABEL_WIDTH, Row
from shapshift.charts.style import Spec
from shapshift.results.finding import Finding
from shapshift.results.scale import write_shares

NOT_CLEAR = "could be noise"


def factor_label(finding: Finding, node: int) -> list[str]:
    before, after = write_shares(*finding.shares[:, node])
    context = f"where {finding.subgroup(node)}" if node else "of all rows"
    weight = "<b>{}</b>" if finding.figures.clear[node] else "{}"
    condition = style.wrapped_lines(finding.condition(node), LABEL_WIDTH)
    detail = style.wrapped_lines(f"{before} → {after} {context}", LABEL_WIDTH + 6, 3)
    return [*(style.ink(weight.format(line)) for line in condition), *map(style.soft, detail)]


def factor_row(finding: Finding, node: int) -> Row:
    value = finding.figures.value[node]
    amount, bounds = (
        style.escape(finding.scale.change(value)),
        style.escape(interval(finding, node)),
    )
    figures = (
        [style.direction_mark(value) + style.ink(f"<b>{amount}</b>"), style.soft(bounds)]
        if finding.figures.clear[node]
        else [style.ink(amount), style.soft(NOT_CLEAR)]
    )
    return Row(factor_label(finding, node), figures, split_hover(finding, node), node)


def may_show(finding: Finding, least_rows: int) -> np.ndarray:
    """Per node: whether it is a split whose branches both hold `least_rows`, P and Q together."""
    tree, rows = finding.tree, finding.figures.rows.sum(0)
    return ~tree.is_leaf & (np.minimum(rows[tree.left], rows[tree.right]) >= least_rows)


def interval(finding: Finding, node: int) -> str:
    value, margin = finding.figures.value[node], finding.figures.margin[node]
    if not math.isfinite(margin):
        return "unknown"
    return " to ".join(finding.scale.change(value + sign * margin, unit=False) for sign in (-1, 1))


def subgroup_hover(finding: Finding, node: int) -> str:
    figures, scale = finding.figures, finding.scale
    means = [scale.level(mean) for mean in figures.mean[:, node]]
    is_leaf = finding.tree.is_leaf[node]
    return style.hover(
        finding.subgroup(node),
        f"Share of rows: {_by_side(finding, write_shares(*figures.reach[:, node]))}",
        f"{style.capitalised(finding.output_name)}: {_by_side(finding, means)}",
        f"Unexplained here: {scale.change(figures.value[node])}" if is_leaf else "",
    )


def split_hover(finding: Finding, node: int) -> str:
    figures, scale = finding.figures, finding.scale
    return style.hover(
        finding.condition(node),
        f"Among rows where {finding.subgroup(node)}" if node else "",
        f"Share: {_by_side(finding, write_shares(*finding.shares[:, node]))}",
        f"Accounts for {scale.change(figures.value[node])}"
        + ("" if figures.clear[node] else f", which {NOT_CLEAR}"),
        f"95% interval: {interval(finding, node)}",
    )


def factor_fill(values: Sequence[float], clear: Sequence[bool]) -> Spec:
    """A bar marker: solid where clear, and hollow otherwise."""
    colours = [style.direction_colour(value) for value in values]
    pairs = list(zip(colours, clear, strict=True))
    return {
        "color": [colour if on else style.faded(colour, 0.14) for colour, on in pairs],
        "line": {"color": [style.faded(c, 1 if on else 0.7) for c, on in pairs], "width": 1},
    }


UNEXPLAINED_FILL: Spec = {
    "color": style.faded(style.NEUTRAL, 0.12),
    "line": {"color": style.NEUTRAL, "width": 1},
    "pattern": {"shape": "/", "fgcolor": style.NEUTRAL, "size": 6, "fillmode": "overlay"},
}


def _by_side(finding: Finding, texts: Sequence[str]) -> str:
    return f"{texts[0]} in {finding.names.p}, {texts[1]} in {finding.names.q}"
