"""How a factor or a subgroup is worded and filled, alike in every chart."""

import math
from collections.abc import Sequence

from shapshift.charts import style
from shapshift.charts.rows import LABEL_WIDTH, Row
from shapshift.charts.style import Spec
from shapshift.results.factors import AnyFactor, Segment, Subgroup
from shapshift.results.finding import Finding
from shapshift.results.part_sentences import part_title
from shapshift.results.scale import write_shares

NOT_CLEAR = "could be noise"


def factor_detail(finding: Finding, factor: AnyFactor) -> str:
    """The line under `finding.title`."""
    if isinstance(factor, Segment):
        return _segment_detail(finding, factor)
    shares = " → ".join(write_shares(*factor.shares))
    if factor.bands:
        return f"whole column; {finding.phrases.values([factor.condition])}: {shares}"
    among = finding.phrases.subgroup(factor.given.conditions)
    return f"{shares} where {among}" if factor.given.conditions else f"{shares} of all rows"


def _segment_detail(finding: Finding, segment: Segment) -> str:
    if segment.kind == "volume":
        unit = "in weight" if "weights" in finding.setting.options else "rows"
        return " → ".join(f"{size:,.0f}" for size in finding.figures.sizes) + f" {unit}"
    if not segment.rows.conditions:
        return "the baseline, in all the rows"
    (share,) = write_shares(sum(segment.shares) / 2)
    return f"{share} of rows; mean {' → '.join(map(finding.mean_scale.level, segment.rows.mean))}"


def factor_label(finding: Finding, factor: AnyFactor) -> list[str]:
    weight = "<b>{}</b>" if factor.clear else "{}"
    title = style.wrapped_lines(finding.title(factor), LABEL_WIDTH)
    detail = style.wrapped_lines(factor_detail(finding, factor), LABEL_WIDTH + 6, 3)
    return [*(style.ink(weight.format(line)) for line in title), *map(style.soft, detail)]


def factor_row(finding: Finding, factor: AnyFactor) -> Row:
    factor = factor.grown
    amount = style.escape(finding.scale.change(factor.shown))
    bounds = style.escape(interval(finding, factor))
    figures = (
        [style.direction_mark(factor.value) + style.ink(f"<b>{amount}</b>"), style.soft(bounds)]
        if factor.clear
        else [style.ink(amount), style.soft(NOT_CLEAR)]
    )
    return Row(factor_label(finding, factor), figures, factor_hover(finding, factor), factor.node)


def interval(finding: Finding, factor: AnyFactor) -> str:
    if not math.isfinite(factor.margin):
        return "unknown"
    ends = (factor.value + sign * factor.margin for sign in (-1, 1))
    return " to ".join(finding.scale.change(end, unit=False) for end in ends)


def subgroup_hover(finding: Finding, rows: Subgroup) -> str:
    scale, is_leaf = finding.scale, finding.tree.is_leaf[rows.node]
    means = [finding.mean_scale.level(mean) for mean in rows.mean]
    return style.hover(
        finding.phrases.subgroup(rows.conditions),
        f"Share of rows: {by_side(finding, write_shares(*rows.reach))}",
        f"{style.capitalised(finding.mean_name)}: {by_side(finding, means)}",
        f"Unexplained here: {scale.change(rows.value)}" if is_leaf else "",
    )


def factor_hover(finding: Finding, factor: AnyFactor) -> str:
    shares = by_side(finding, write_shares(*factor.shares))
    if isinstance(factor, Segment):
        means = by_side(finding, [*map(finding.mean_scale.level, factor.rows.mean)])
        lines = [part_title(finding, factor.kind), f"Mean: {means}"]
        lines += [f"Share of rows: {shares}"] * bool(factor.rows.conditions)
    else:
        phrases, given = finding.phrases, factor.given.conditions
        share = f"Share where {phrases.condition(factor.condition)}" if factor.bands else "Share"
        lines = [
            f"Among rows where {phrases.subgroup(given)}" if given else "",
            f"{share}: {shares}",
        ]
    return style.hover(
        finding.title(factor),
        *lines,
        f"Accounts for {finding.scale.change(factor.shown)}"
        + ("" if factor.clear else f", which {NOT_CLEAR}"),
        f"95% interval: {interval(finding, factor)}",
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


def by_side(finding: Finding, texts: Sequence[str]) -> str:
    return f"{texts[0]} in {finding.names.p}, {texts[1]} in {finding.names.q}"
