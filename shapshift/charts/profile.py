"""A column's distribution under P and Q, with the part that meets a condition shaded."""

import math

import numpy as np
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.style import Spec
from shapshift.results.finding import Finding
from shapshift.results.profile import Profile
from shapshift.results.scale import write_shares
from shapshift.tables.writing import write_date, write_number

_SHADE: Spec = {
    "type": "rect",
    "fillcolor": style.faded(style.NEUTRAL, 0.13),
    "line": {"width": 0},
    "layer": "below",
}


def profile_chart(finding: Finding, profile: Profile) -> Figure:
    names = finding.names
    met = profile.shares[:, profile.meets].sum(1) + profile.condition.missing * profile.missing
    before, after = write_shares(*np.clip(met, 0, 1))
    alt = (
        f"The distribution of {names.column(profile.condition.column)} in {names.p} and {names.q}. "
        f"The rows where {finding.phrases.condition(profile.condition)} make up {before} and "
        f"{after} of those drawn."
    )
    return (_label_bars if profile.edges is None else _histogram)(finding, profile, alt)


def _histogram(finding: Finding, profile: Profile, alt: str) -> Figure:
    assert profile.edges is not None
    facts = finding.facts[profile.condition.column]
    is_date = facts.kind == "date"
    edges = profile.edges / 1000 if is_date else profile.edges  # Plotly's dates are milliseconds.
    step = float(edges[1] - edges[0])
    titles = _bin_titles(profile.edges, is_date, facts.whole)
    traces = [
        _bars(finding, side, titles, profile.shares)
        | {"x": (edges[:-1] + step * (0.29 + 0.42 * side)).tolist(), "width": 0.4 * step}
        | {"y": profile.shares[side].tolist()}
        for side in (0, 1)
    ]
    inside = np.flatnonzero(profile.meets)
    shade = {"x0": edges[inside[0]], "x1": edges[inside[-1] + 1], "y0": 0, "y1": 1, "yref": "paper"}
    xaxis = style.titled(finding.names.column(profile.condition.column))
    xaxis |= {"type": "date" if is_date else "linear", "showgrid": False}
    if facts.whole and step == 1:
        xaxis |= {"tick0": 0, "dtick": math.ceil(len(edges) / 12)}
    return style.figure(
        traces,
        alt,
        290,
        xaxis=xaxis,
        yaxis={"tickformat": ".0%", "nticks": 5, "rangemode": "tozero"},
        shapes=[_SHADE | shade],
        showlegend=True,
    )


def _bin_titles(edges: np.ndarray, is_date: bool, whole: bool) -> list[str]:
    write = write_date if is_date else lambda value: write_number(value, 5)
    lows, highs = (edges[:-1] + 0.5, edges[1:] - 0.5) if whole else (edges[:-1], edges[1:])
    titles = [
        write(low) if low == high else f"{write(low)} to {write(high)}"
        for low, high in zip(lows, highs, strict=True)
    ]
    return [f"up to {write(highs[0])}", *titles[1:-1], f"from {write(lows[-1])}"]


def _label_bars(finding: Finding, profile: Profile, alt: str) -> Figure:
    condition = profile.condition
    other = "any other value" if profile.labels else "has a value"
    labels = [finding.names.label(condition.column, label) for label in profile.labels]
    every = [*labels, other, other, "missing"]
    shares = np.column_stack([profile.shares, profile.missing])
    meets = np.append(profile.meets, condition.missing)
    order = [at for at in np.argsort(~meets, kind="stable") if shares[:, at].any()]
    titles, shares = [every[at] for at in order], shares[:, order]
    places = np.arange(len(order))
    traces = [
        _bars(finding, side, titles, shares)
        | {"orientation": "h", "x": shares[side].tolist(), "width": 0.36}
        | {"y": (places + 0.38 * side - 0.19).tolist(), "textposition": "outside"}
        | {"text": [style.soft(f"{share:.1%}") for share in shares[side]]}
        | {"constraintext": "none", "cliponaxis": False}
        for side in (0, 1)
    ]
    shade = {"y0": -0.5, "y1": int(meets[order].sum()) - 0.5, "x0": 0, "x1": 1, "xref": "paper"}
    ticks = [style.ink(style.wrap(title, 24, 2)) for title in titles]
    return style.figure(
        traces,
        alt,
        50 + 42 * len(order),
        xaxis={"visible": False, "range": [0, 1.2 * shares.max(initial=0.01)]},
        yaxis={"tickvals": places.tolist(), "ticktext": ticks, "showgrid": False}
        | {"range": [len(order) - 0.5, -0.5], "ticklabelstandoff": 8},
        shapes=[_SHADE | shade],
        showlegend=True,
    )


def _bars(finding: Finding, side: int, titles: list[str], shares: np.ndarray) -> Spec:
    names = (finding.names.p, finding.names.q)
    labels = (
        style.hover(title, f"{names[0]}: {p:.1%}", f"{names[1]}: {q:.1%}")
        for title, (p, q) in zip(titles, shares.T, strict=True)
    )
    name = style.ink(style.wrap(names[side], 28, 1))
    return {"type": "bar", "name": name, "marker": style.SIDE_FILLS[side], **style.hovering(labels)}
