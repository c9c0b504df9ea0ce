"""A finding as a web page that draws offline, and as a notebook's output."""

import json
import math
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from shapshift.charts import style
from shapshift.charts.bands import band_chart
from shapshift.charts.checks import bystander_chart, repeat_chart
from shapshift.charts.factors import NOT_CLEAR, factor_detail, interval
from shapshift.charts.outcomes import has_outcomes, outcome_chart
from shapshift.charts.tree_diagram import tree_diagram
from shapshift.charts.waterfall import how_to_read, small_factors, waterfall
from shapshift.report.privacy import LEAST_ROWS, Discreet
from shapshift.report.settings import settings
from shapshift.results.checks import Checks, verdict
from shapshift.results.emphasis import leading_factors
from shapshift.results.faithfulness import faithfulness
from shapshift.results.finding import Finding
from shapshift.results.part_sentences import part_title
from shapshift.results.phrases import Phrases
from shapshift.results.scale import write_shares
from shapshift.results.story import story
from shapshift.tables.writing import counted

_MOST_LINES = 30  # of a table; the workbook has them all
_NOTEBOOK_BARS = 8


def html_report(finding: Finding, checks: Checks | None) -> str:
    agreement = faithfulness(finding).correlation
    finding = Discreet.of(finding)
    checks = checks and finding.checks_to_show(checks)
    named = [factor for factor in finding.every_factor if not finding.withholds(factor)]
    columns = [own for own in leading_factors(finding) if own.bands and not finding.withholds(own)]
    opens = len(small_factors(finding)) - len(small_factors(finding, opened=True))
    charts = {"waterfall": waterfall(finding)}
    charts |= {f"bands{factor.node}": band_chart(finding, factor) for factor in columns}
    if opens:
        charts["opened"] = waterfall(finding, opened=True)
    if finding.extras.outcomes and has_outcomes(finding):
        charts["outcomes"] = outcome_chart(finding, finding.extras.outcomes)
    if any(factor in named for factor in finding.records):
        charts["tree"] = tree_diagram(finding)
    if checks and checks.unseen and checks.unseen.repeats:
        charts["repeats"] = repeat_chart(finding, checks.unseen)
    if checks and checks.bystanders:
        charts["bystanders"] = bystander_chart(finding, checks)
    leaves = finding.folded_leaves.sort_values("value", key=abs, ascending=False, kind="stable")
    margin = finding.figures.shift_margin
    return _render(
        "report.html",
        finding,
        shift_margin=finding.scale.amount(margin) if math.isfinite(margin) else None,
        charts={name: _for_page(figure) for name, figure in charts.items()},
        opens=opens,
        columns=columns,
        factors=[factor.grown for factor in named[:_MOST_LINES]],
        more_factors=named[_MOST_LINES:],
        withheld=[factor for factor in finding.every_factor if finding.withholds(factor)],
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
    steps: list[dict[str, Any]] = [
        {"factor": factor.grown, "value": factor.value, "shown": factor.shown}
        for factor in finding.every_factor[:_NOTEBOOK_BARS]
    ]
    if others := finding.every_factor[_NOTEBOOK_BARS:]:
        value, shown = sum(own.value for own in others), sum(own.shown for own in others)
        steps.append(
            {"title": counted(len(others), "smaller factor"), "value": value, "shown": shown}
        )
    steps.append(
        {"title": "Unexplained", "value": finding.unexplained, "shown": finding.shown_unexplained}
    )
    ends = np.cumsum([finding.level_p, *(step["value"] for step in steps)])
    noise = 0 if finding.has_moved else finding.figures.shift_margin
    low, high = style.padded_range([*ends, ends[0] - noise, ends[0] + noise])
    places = (100 * (ends - low) / (high - low)).round(2).tolist()
    return _render("notebook.html", finding, steps=steps, places=places)


def _lines(table: Any) -> dict[str, Any]:
    """The first rows, then the line of small subgroups, which is the one without a node."""
    named, folded = table[table["node"].notna()], table[table["node"].isna()]
    return {
        "shown": named[:_MOST_LINES].to_dict("records") + folded.to_dict("records"),
        "more": len(named[_MOST_LINES:]),
        "more_value": named["value"][_MOST_LINES:].sum(),
    }


def _for_page(figure: Figure) -> dict[str, Any]:
    spec = json.loads(figure.to_json(validate=False))
    return {"alt": style.alt_text(figure), "spec": spec | {"config": style.CONFIG}}


def _render(template: str, finding: Finding, **values: Any) -> str:
    shared = {"finding": finding, "names": finding.names, "scale": finding.scale}
    return _templates().get_template(template).render(**shared, sentences=story(finding), **values)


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
        part_title=part_title,
        how_to_read=how_to_read,
        detail=factor_detail,
        shares=write_shares,
        LEAST_ROWS=LEAST_ROWS,
        NOT_CLEAR=NOT_CLEAR,
    )
    return environment
