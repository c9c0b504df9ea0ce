"""A column factor band by band: how many rows, how they score, and what their change does."""

import math

from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import by_side
from shapshift.charts.style import Spec
from shapshift.results.bands import readable_bands
from shapshift.results.factors import Factor
from shapshift.results.finding import Finding
from shapshift.results.scale import write_shares

_ROW = 36  # pixels
_PANELS = ((0.0, 0.34), (0.39, 0.64), (0.69, 1.0))


def band_chart(finding: Finding, factor: Factor) -> Figure:
    scale, of_means, names = finding.scale, finding.mean_scale, finding.names
    titles, bands = zip(*readable_bands(finding, factor), strict=True)
    places = list(range(len(bands)))
    hovers = style.hovering(
        style.hover(
            title,
            f"Share of rows: {by_side(finding, write_shares(*band.reach))}",
            f"Mean: {by_side(finding, [*map(of_means.level, band.mean)])}",
            f"By itself, this change gives {scale.change(band.value)}",
        )
        for title, band in zip(titles, bands, strict=True)
    )
    traces: list[Spec] = []
    for side, name in enumerate((names.p, names.q)):
        means = [of_means.multiplier * band.mean[side] for band in bands]
        traces += [
            {"type": "bar", "orientation": "h", "x": [band.reach[side] for band in bands]}
            | {"y": [at + 0.36 * side - 0.18 for at in places], "width": 0.34}
            | {"marker": style.SIDE_FILLS[side], "name": style.ink(style.wrap(name, 28, 1))}
            | hovers,
            {"type": "scatter", "mode": "markers", "xaxis": "x2", "y": places, "showlegend": False}
            | {"x": [None if math.isnan(mean) else mean for mean in means]}
            | {"marker": style.side_marker(side, 11 - 3 * side)}
            | hovers,
        ]
    effects = [scale.multiplier * band.value for band in bands]
    texts = [style.soft(style.escape(scale.change(band.value, unit=False))) for band in bands]
    traces.append(
        {"type": "bar", "orientation": "h", "xaxis": "x3", "x": effects, "y": places, "width": 0.5}
        | {"marker": {"color": [*map(style.direction_colour, effects)], "cornerradius": 2}}
        | {"text": texts, "textposition": "outside", "cliponaxis": False, "constraintext": "none"}
        | {"showlegend": False}
        | hovers
    )
    axes = (
        style.titled("Share of rows") | {"tickformat": ".0%", "rangemode": "tozero"},
        style.output_axis(of_means, "Mean"),
        style.output_axis(scale, "By itself", change=True)
        | style.ZERO_LINE
        | {"range": style.padded_range([0, *effects], 0.55), "showticklabels": False},
    )
    xaxes = {
        f"xaxis{at + 1 if at else ''}": axis | {"domain": domain, "nticks": 4, "tickangle": 0}
        for at, (axis, domain) in enumerate(zip(axes, _PANELS, strict=True))
    }
    xaxes["xaxis3"]["showgrid"] = False
    ticks = [style.ink(style.wrap(title, 18, 2)) for title in titles]
    title, band = max(zip(titles, bands, strict=True), key=lambda pair: abs(pair[1].value))
    return style.figure(
        traces,
        f"The distribution of {names.column(factor.column)} in {names.p} and {names.q}, with the "
        f"mean in each band. The band that does most is {title}: {scale.change(band.value)}.",
        90 + _ROW * len(bands),
        **xaxes,
        yaxis={"tickvals": places, "ticktext": ticks, "range": [len(bands) - 0.5, -0.5]}
        | {"showgrid": False, "ticklabelstandoff": 8},
        showlegend=True,
    )
