"""The frame of a chart that reads like a table: words on the left, marks, then figures."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.style import Spec

LABEL_WIDTH = 38  # characters
_CHARACTER = 6.6  # pixels, generously
_BAR = 20  # pixels


@dataclass(frozen=True)
class Row:
    label: Sequence[str]  # lines of markup
    figures: Sequence[str]  # none for a heading
    hover: str
    node: int | None = None


class Rows:
    """Rows as tall as their text. The y axis counts pixels from the top."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.heights = [
            max(len(row.label), len(row.figures), 1.5) * style.LINE_HEIGHT + 14 * bool(row.figures)
            for row in rows
        ]
        self.y = [sum(self.heights[:at]) + own / 2 for at, own in enumerate(self.heights)]

    def bars(
        self, at: Sequence[int], starts: Sequence[float], lengths: Sequence[float], marker: Spec
    ) -> Spec:
        return {
            "type": "bar",
            "orientation": "h",
            "y": [self.y[row] for row in at],
            "base": list(starts),
            "x": list(lengths),
            "width": _BAR,
            "marker": {"cornerradius": 3, **marker},
            "hoverinfo": "skip",
            **style.clickable(self.rows[row].node for row in at),
        }

    def points(self, xs: Sequence[float], marker: Spec, first: int = 0) -> Spec:
        """One on each row, from `first` down."""
        at = range(first, first + len(xs))
        return {
            "type": "scatter",
            "mode": "markers",
            "x": list(xs),
            "y": [self.y[row] for row in at],
            "marker": marker,
            "hoverinfo": "skip",
            **style.clickable(self.rows[row].node for row in at),
        }

    def whiskers(
        self, at: Sequence[int], centres: Sequence[float], margins: Sequence[float], drop: float = 0
    ) -> Spec:
        return {
            "type": "scatter",
            "mode": "markers",
            "x": list(centres),
            "y": [self.y[row] + drop for row in at],
            "marker": {"color": style.TRANSPARENT},
            "error_x": {
                "array": list(margins),
                "color": style.NEUTRAL,
                "thickness": 1.5,
                "width": 3,
            },
            "hoverinfo": "skip",
        }

    def figure(
        self, traces: Sequence[Spec], alt: str, xaxis: Spec, selected: int | None = None
    ) -> Figure:
        """`xaxis` must have a range."""
        rows, (low, high), total = self.rows, xaxis["range"], sum(self.heights)
        # The whole row answers to the pointer, so that a sliver of a bar can be clicked too.
        targets = self.bars(range(len(rows)), [low] * len(rows), [high - low] * len(rows), {})
        is_lit = (selected is not None and row.node == selected for row in rows)
        fills = [style.LIT if lit else style.TRANSPARENT for lit in is_lit]
        targets |= {"width": self.heights, "marker": {"color": fills, "line": {"width": 0}}}
        targets |= style.LIT_WHEN_CLICKED
        targets |= style.hovering(row.hover for row in rows)
        left = _pixels([line for row in rows for line in row.label]) + 16
        right = _pixels([line for row in rows for line in row.figures]) + 16
        notes = [
            style.note("<br>".join(lines), x, y, xref="paper", xshift=shift, **placing)
            for row, y in zip(rows, self.y, strict=True)
            for lines, x, shift, placing in (
                (row.label, 0, -left, {"xanchor": "left", "align": "left"}),
                (row.figures, 1, right, {"xanchor": "right", "align": "right"}),
            )
            if lines
        ]
        return style.figure(
            [{"showlegend": False} | trace for trace in (targets, *traces)],
            alt,
            total + 76,
            xaxis={"automargin": False, "tickangle": 0, **xaxis},
            yaxis={"range": [total, 0], "visible": False},
            margin={"l": left, "r": right, "t": 26, "b": 50},
            annotations=notes,
            showlegend=any(trace.get("showlegend") for trace in traces),
        )


def _pixels(lines: Sequence[str]) -> int:
    """Roughly the width of the longest line."""
    shown = (html.unescape(re.sub("<[^>]*>", "", line)) for line in lines)
    return round(_CHARACTER * max(map(style.text_width, shown), default=0))
