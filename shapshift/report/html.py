"""A finding as a web page that draws offline, and as a notebook's output."""

import json
import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from shapshift.charts import style
from shapshift.charts.checks import bystander_chart, unseen_chart
from shapshift.charts.factors import NOT_CLEAR, interval
from shapshift.charts.tree_diagram import tree_diagram
from shapshift.charts.waterfall import waterfall
from shapshift.report.privacy import LEAST_ROWS, Discreet
from shapshift.report.settings import settings
from shapshift.results.checks import Checks, LoneChange, verdict
from shapshift.results.faithfulness import faithfulness
from shapshift.results.figures import FALSE_ALARMS
from shapshift.results.finding import Finding
from shapshift.results.phrases import Phrases
from shapshift.results.scale import write_shares
from shapshift.results.story import story
from shapshift.tables.conditions import Condition, Membership
from shapshift.tables.writing import counted

_MOST_LINES = 30  # of a table; the workbook has them all
_NOTEBOOK_BARS = 8


def html_report(finding: Finding, checks: Checks | None) -> str:
    agreement = faithfulness(finding).correlation
    finding = Discreet.of(finding)
    charts = {"waterfall": waterfall(finding, least_rows=LEAST_ROWS)}
    if not (finding.tree.is_leaf[0] or finding.is_small[0]):
        charts["tree"] = tree_diagram(finding, least_rows=LEAST_ROWS)
    checks = checks and _discreet_checks(finding, checks)
    if checks and checks.unseen:
        charts["unseen"] = unseen_chart(finding, checks.unseen)
    if checks and checks.bystanders:
        charts["bystanders"] = bystander_chart(finding, checks)
    leaves = finding.folded_leaves.sort_values("value", key=abs, ascending=False, kind="stable")
    margin = finding.figures.shift_margin
    return _render(
        "report.html",
        finding,
        sentences=finding.sentences,
        has_moved=finding.p_value < FALSE_ALARMS,
        shift_margin=finding.scale.amount(margin) if math.isfinite(margin) else None,
        charts={name: _for_page(figure) for name, figure in charts.items()},
        factors=_lines(finding.folded_factors),
        leaves=_lines(leaves),
        checks=checks,
        check_phrases=checks and Phrases(checks.facts, finding.names),
        verdict=checks and verdict(finding, checks),
        agreement=None if math.isnan(agreement) else agreement,
        settings=settings(finding),
        plotly=get_plotlyjs(),
    )


def notebook_html(finding: Finding) -> str:
    """With no script, so that it is small, and shows wherever the notebook is viewed."""
    values, nodes = finding.figures.value, finding.ranked[:_NOTEBOOK_BARS].tolist()
    steps = [{"node": node, "value": values[node]} for node in nodes]
    if len(others := finding.ranked[_NOTEBOOK_BARS:]):
        steps.append({"title": counted(len(others), "other factor"), "value": values[others].sum()})
    steps.append({"title": "Unexplained", "value": finding.unexplained})
    ends = np.cumsum([finding.mean_p, *(step["value"] for step in steps)])
    noise = finding.figures.shift_margin if finding.p_value >= FALSE_ALARMS else 0
    low, high = style.padded_range([*ends, ends[0] - noise, ends[0] + noise])
    places = (100 * (ends - low) / (high - low)).round(2).tolist()
    return _render("notebook.html", finding, sentences=story(finding), steps=steps, places=places)


def _discreet_checks(finding: Discreet, checks: Checks) -> Checks:
    def names_few(condition: Condition, rows: float) -> bool:
        count = len(condition.labels) if isinstance(condition, Membership) else 1
        return rows < LEAST_ROWS * count

    rows = finding.figures.rows
    twins = (
        twin
        for twin in checks.twins
        if not finding.is_small[twin.node]
        and not names_few(twin.condition, rows[:, twin.node].sum())
    )

    def is_safe(change: LoneChange) -> bool:
        return not names_few(change.condition, rows[:, 0] @ [change.p, change.q])

    return replace(
        checks,
        twins=tuple(twins),
        bystanders=tuple(filter(is_safe, checks.bystanders)),
        rival=checks.rival if checks.rival and is_safe(checks.rival) else None,
    )


def _lines(table: Any) -> dict[str, Any]:
    """The first rows, then the line of small subgroups, which is the one without a node."""
    named, folded = table[table["node"].notna()], table[table["node"].isna()]
    return {
        "named": named[:_MOST_LINES].to_dict("records"),
        "more": len(named[_MOST_LINES:]),
        "more_value": named["value"][_MOST_LINES:].sum(),
        "folded": folded.to_dict("records"),
    }


def _for_page(figure: Figure) -> dict[str, Any]:
    spec = json.loads(figure.to_json(validate=False))
    return {"alt": style.alt_text(figure), "spec": spec | {"config": style.CONFIG}}


def _render(template: str, finding: Finding, **values: Any) -> str:
    shared = {"finding": finding, "names": finding.names, "scale": finding.scale}
    return _templates().get_template(template).render(**shared, **values)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("shapshift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        style=style,
        counted=counted,
        interval=interval,
        shares=write_shares,
        LEAST_ROWS=LEAST_ROWS,
        NOT_CLEAR=NOT_CLEAR,
    )
    return environment
