"""What every chart shares: colours, text, axes and the figure around them.

No chart knows its theme. Backgrounds are transparent, colours are mid-tones that stand out on white
and on near-black, and text passed through `ink` takes the colour of the page around it.
"""

import html
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from plotly.graph_objects import Figure

from shapshift.results.scale import Scale

Spec = dict[str, Any]  # a trace, an axis or an annotation, as Plotly's JSON

P_COLOUR, Q_COLOUR = "#8490A6", "#7C5CF0"
UP_COLOUR, DOWN_COLOUR = "#0F9E9A", "#E2691F"
SIDE_COLOURS = (P_COLOUR, Q_COLOUR)
# Shapes say what colours say, for readers who cannot tell the colours apart.
SIDE_SYMBOLS, SIDE_MARKS = ("circle-open", "circle"), ("○", "●")
SIDE_FILLS: tuple[Spec, Spec] = (
    {"color": "rgba(132,144,166,0.3)", "line": {"color": P_COLOUR, "width": 1.2}},
    {"color": Q_COLOUR, "line": {"width": 0}},
)
ACCENT, SECOND_ACCENT = "#3B8BE0", "#B98A12"  # for what is neither a side nor a direction
NEUTRAL = "#7B8494"
GRID = "rgba(123,132,148,0.18)"
TRANSPARENT = "rgba(0,0,0,0)"
FONT = '"Source Sans", "Source Sans Pro", Arial, sans-serif'
LINE_HEIGHT = 18  # pixels, of 14-pixel text

LIT = "rgba(124,92,240,0.16)"
LIT_WHEN_CLICKED: Spec = {"selected": {"marker": {"color": LIT}}}
ZERO_LINE: Spec = {"zeroline": True, "zerolinecolor": NEUTRAL, "zerolinewidth": 1}
CONFIG: Spec = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"filename": "shapshift", "scale": 2},
}

# From best to worst: between words with comparisons kept whole, before a sign, in_a_name, anywhere.
_BREAKS = tuple(
    map(
        re.compile,
        (r"(?<= )(?<! [<>≤≥→] )(?![<>≤≥→] )", r"(?<= )(?<! [<>≤≥] )", r"(?<=[ _./-])", r"(?<=.)"),
    )
)
_AXIS: Spec = {
    "automargin": True,
    "fixedrange": True,
    "showgrid": True,
    "gridcolor": GRID,
    "zeroline": False,
    "tickfont": {"color": NEUTRAL, "size": 13},
}
_LAYOUT: Spec = {
    "template": {"layout": {"colorway": [Q_COLOUR, UP_COLOUR, DOWN_COLOUR, P_COLOUR]}},
    "paper_bgcolor": TRANSPARENT,
    "plot_bgcolor": TRANSPARENT,
    "font": {"family": FONT, "size": 14, "color": NEUTRAL},
    "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
    "hovermode": "closest",
    "hoverlabel": {
        "align": "left",
        "bgcolor": "#232838",
        "bordercolor": "#4A5268",
        "font": {"family": FONT, "size": 13, "color": "#FFFFFF"},
    },
    "legend": {
        "orientation": "h",
        "x": 0,
        "y": 1,
        "yanchor": "bottom",
        "bgcolor": TRANSPARENT,
        "itemclick": False,
        "itemdoubleclick": False,
    },
    "showlegend": False,
    "modebar": {"bgcolor": TRANSPARENT, "color": NEUTRAL, "activecolor": Q_COLOUR},
    "dragmode": False,
    "barmode": "overlay",
}


def figure(traces: Sequence[Spec], alt: str, height: float = 320, **layout: Any) -> Figure:
    """`alt` says in plain words what the chart shows; `alt_text` reads it back.

    Plotly's validation takes far longer than drawing, so it is left to the tests. Without it,
    properties must be nested in full: `{"marker": {"color": ...}}`, never `marker_color`.
    """
    names = {"xaxis", "yaxis", *(name for name in layout if name[1:5] == "axis")}
    axes = {name: _AXIS | layout.get(name, {}) for name in sorted(names)}
    own = {"height": round(height), "meta": {"alt": alt}}
    return Figure({"data": list(traces), "layout": _LAYOUT | layout | axes | own}, _validate=False)


def alt_text(chart: Figure) -> str:
    return chart.layout.meta["alt"]


def direction_colour(value: float) -> str:
    return UP_COLOUR if value > 0 else DOWN_COLOUR if value < 0 else NEUTRAL


def direction_mark(value: float) -> str:
    """A coloured triangle and a space, to stand before a signed amount."""
    return coloured("▲ " if value > 0 else "▼ ", direction_colour(value)) if value else ""


def side_mark(side: int) -> str:
    return coloured(SIDE_MARKS[side], SIDE_COLOURS[side])


def side_marker(side: int, size: int) -> Spec:
    colour = SIDE_COLOURS[side]
    line = {"width": size / 5, "color": colour}
    return {"color": colour, "symbol": SIDE_SYMBOLS[side], "size": size, "line": line}


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def escape(text: str) -> str:
    """Users' text as Plotly will show it to the letter: no tags, `%{fields}` or `$maths$`."""
    return html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def text_width(text: str) -> float:
    """In average characters: capitals are wider, and East Asian characters twice as wide."""
    return sum(2 if ord(c) >= 0x2E80 else 1.25 if c.isupper() else 1 for c in text)


def wrapped_lines(text: str, width: int, most: int = 3) -> list[str]:
    """Escaped lines of at most `width` average characters, ending in "…" if there are too many."""
    lines = [""]
    for piece in _pieces(" ".join(text.split()), width):
        if lines[-1] and text_width((lines[-1] + piece).rstrip()) > width:
            if len(lines) == most:
                lines[-1] = lines[-1].rstrip() + "…"
                break
            lines.append("")
        lines[-1] += piece
    return [escape(line.strip()) for line in lines]


def _pieces(text: str, width: int, breaks: Sequence[re.Pattern[str]] = _BREAKS) -> Iterator[str]:
    """Parts that each fit a line, broken at the best places that allow it."""
    for part in breaks[0].split(text):
        if breaks[1:] and text_width(part.rstrip()) > width:
            yield from _pieces(part, width, breaks[1:])
        else:
            yield part


def wrap(text: str, width: int, most: int = 3) -> str:
    return "<br>".join(wrapped_lines(text, width, most))


def coloured(markup: str, colour: str) -> str:
    return f'<span style="color:{colour}">{markup}</span>'


def ink(markup: str) -> str:
    """In the page's own text colour. Not for hover labels, which have their own background."""
    return coloured(markup, "currentColor")


def soft(markup: str) -> str:
    """As `ink`, for text of second rank."""
    return f'<span style="color:currentColor;fill-opacity:0.72;font-size:0.92em">{markup}</span>'


def hover(title: str, *lines: str) -> str:
    """A hover label from plain text."""
    return "<br>".join([f"<b>{wrap(title, 52, 6)}</b>", *(wrap(x, 52, 8) for x in lines if x)])


def hovering(labels: Iterable[str]) -> Spec:
    return {"hovertext": list(labels), "hoverinfo": "text"}


def clickable(ids: Iterable[Any]) -> Spec:
    """Marks that report an id in `customdata[0]` when clicked, and do not fade when others are."""
    return {"customdata": [[each] for each in ids], "unselected": {"marker": {"opacity": 1}}}


def titled(text: str) -> Spec:
    font = {"color": NEUTRAL, "size": 13}
    return {"title": {"text": escape(text), "standoff": 12, "font": font}}


def output_axis(scale: Scale, title: str = "", change: bool = False) -> Spec:
    """An axis for means, or for their differences, already multiplied by `scale.multiplier`."""
    is_percent = scale.level_suffix == "%" and not change
    # Plotly would write a currency sign before the minus, so it goes in the title.
    unit = "" if is_percent else scale.change_suffix.strip() or scale.prefix
    title = f"{title} ({unit})" if title and unit else title or unit
    return {
        "ticksuffix": "%" if is_percent else "",
        "exponentformat": "B" if scale.decimals == 0 else "none" if scale.decimals < 7 else "e",
        "nticks": 6,
        **titled(title),
    }


def padded_range(values: Iterable[float], padding: float = 0.06) -> list[float]:
    """The span of the finite values and a little more; never empty."""
    finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
    low, high = min(finite), max(finite)
    size = max(abs(low), abs(high))
    room = padding * (high - low) if high - low > 1e-9 * size else 0.05 * size or 1.0
    return [low - room, high + room]


def note(text: str, x: float, y: float, **placing: Any) -> Spec:
    return {"text": text, "x": x, "y": y, "showarrow": False, **placing}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
