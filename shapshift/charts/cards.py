"""The cards that tree diagrams are made of.

Across, the unit is a slot, whose text is sized for 76 pixels. Down, it is the pixel.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import NOT_CLEAR, factor_hover, subgroup_hover
from shapshift.charts.style import Spec
from shapshift.results.factors import Factor, Subgroup
from shapshift.results.finding import Finding
from shapshift.results.scale import write_shares

MOST_SLOTS, SPLIT_SLOTS = 9, 2
LEVEL_GAP = 38
_LEAST_SLOTS, _MOST_ZOOM = 6.5, 1.2
_GUTTER = 0.08
_LINE, _PADDING = 16, 8
_SPLIT_CHARACTERS, _LEAF_CHARACTERS = 21, 10
_PLAIN = style.faded(style.NEUTRAL, 0.1), style.TRANSPARENT, 1.0
_OUTLINED = style.faded(style.NEUTRAL, 0.03), style.faded(style.NEUTRAL, 0.5), 1.0


class Card(NamedTuple):
    node: int
    x: float
    width: float
    top: float
    height: float
    paint: tuple[str, str, float]  # the fill, and the border's colour and width
    hover: str


@dataclass
class Drawing:
    """Marks gathered into a few traces, which draw far faster than shapes and annotations."""

    finding: Finding
    left: float
    right: float
    cards: list[Card] = field(default_factory=list)
    _texts: list[tuple[float, float, str, str, float]] = field(default_factory=list)
    _meters: list[tuple[float, float, float, str]] = field(default_factory=list)
    _edges: list[tuple[float | None, float | None]] = field(default_factory=list)

    def split(self, factor: Factor, x: float, top: float, width: float = SPLIT_SLOTS) -> Card:
        weight = "<b>{}</b>" if factor.clear else "{}"
        y = self._title(self.finding.phrases.condition(factor.condition), weight, x, top, width)
        y = self._shares(factor.shares, x, y) + 6
        amount = style.ink(
            weight.format(style.wrap(self.finding.scale.change(factor.shown), 20, 1))
        )
        self._write(x, y, style.direction_mark(factor.value * factor.clear) + amount, size=13)
        for remark in ["for the whole column"] * bool(factor.bands) + [NOT_CLEAR] * (
            not factor.clear
        ):
            self._write(x, y := y + _LINE, style.soft(remark))
        colour = style.direction_colour(factor.value)
        paint = (style.faded(colour, 0.1), colour, 1.5) if factor.clear else _OUTLINED
        return self._card(factor.node, x, width, top, y, paint, factor_hover(self.finding, factor))

    def context(self, rows: Subgroup, x: float, top: float, width: float) -> Card:
        y = self._title(self.finding.phrases.subgroup(rows.conditions), "{}", x, top, width)
        y = self._shares(rows.reach, x, y) - _LINE + 3
        return self._card(
            rows.node, x, width, top, y, _OUTLINED, subgroup_hover(self.finding, rows)
        )

    def leaf(self, rows: Subgroup, title: str, x: float, top: float, width: float = 1) -> Card:
        scale, y = self.finding.mean_scale, top + _PADDING + _LINE / 2
        unit = "" if scale.level_suffix == "%" else scale.level_suffix
        means = [
            scale.level(mean).removesuffix(unit) if count else "no rows"
            for mean, count in zip(rows.mean, rows.rows, strict=True)
        ]
        size = 12 * min(1, _LEAF_CHARACTERS * width / (1 + max(map(len, means))))
        self._write(x, y, style.soft(title))
        for side, mean in enumerate(means):
            text = f"{style.side_mark(side)} {style.ink(style.escape(mean))}"
            self._write(x, y := y + _LINE, text, size=size)
        paint = _OUTLINED if title.startswith("+") else _PLAIN
        return self._card(rows.node, x, width, top, y, paint, subgroup_hover(self.finding, rows))

    def join(self, parent: Card, child: Card, word: str) -> None:
        turn, bottom = child.top - LEVEL_GAP + 14, parent.top + parent.height
        corners = (parent.x, bottom), (parent.x, turn), (child.x, turn), (child.x, child.top)
        self._edges += [*corners, (None, None)]
        side, shift = ("left", -0.04) if word == "yes" else ("right", 0.04)
        self._write(child.x + shift, child.top - 12, style.soft(word), side)

    @property
    def next_top(self) -> float:
        """For a level below every card so far."""
        return max((card.top + card.height + LEVEL_GAP for card in self.cards), default=0.0)

    def figure(self, alt: str, remarks: list[str]) -> Figure:
        """Each card holds its node in `customdata[0]`. No text overlaps from 720 pixels wide."""
        names = self.finding.names.p, self.finding.names.q
        sides = (f"{style.side_mark(s)} {style.ink(style.wrap(names[s], 36, 1))}" for s in (0, 1))
        key = ["    ".join(sides), *map(style.soft, remarks)]
        middle, half = (self.left + self.right) / 2, self._slots / 2
        top, bottom = 14 + style.LINE_HEIGHT * len(key), self.next_top - LEVEL_GAP + 4
        return style.figure(
            [self._edge_trace(), self._card_trace(), *self._meter_traces(), self._text_trace()],
            alt,
            top + self._zoom * bottom + 8,
            xaxis={"range": [middle - half, middle + half], "visible": False},
            yaxis={"range": [bottom, -4], "visible": False},
            margin={"l": 0, "r": 0, "t": top, "b": 4},
            annotations=[
                style.note("<br>".join(key), 0, 1, xref="paper", yref="paper", yshift=10)
                | {"xanchor": "left", "yanchor": "bottom", "align": "left"}
            ],
        )

    @property
    def _slots(self) -> float:
        return max(self.right - self.left, _LEAST_SLOTS)

    @property
    def _zoom(self) -> float:
        """A small tree has room for larger, longer lines."""
        return min(MOST_SLOTS / self._slots, _MOST_ZOOM)

    def _write(
        self, x: float, y: float, markup: str, side: str = "center", size: float = 12
    ) -> None:
        self._texts.append((x, y, markup, f"middle {side}", size))

    def _title(self, text: str, weight: str, x: float, top: float, width: float) -> float:
        characters = _SPLIT_CHARACTERS * width / SPLIT_SLOTS * MOST_SLOTS / self._slots / self._zoom
        y = top + _PADDING + _LINE / 2
        for line in style.wrapped_lines(text, int(characters), 4):
            self._write(x, y, style.ink(weight.format(line)), size=13)
            y += _LINE
        return y

    def _shares(self, shares: tuple[float, float], x: float, y: float) -> float:
        for side, text in enumerate(write_shares(*shares)):
            self._write(x - 0.26, y + 3, f"{style.ink(text)} {style.side_mark(side)}", "left")
            self._meters.append(
                (x - 0.22, y + 3, np.nan_to_num(shares[side]), style.SIDE_COLOURS[side])
            )
            y += _LINE
        return y

    def _card(
        self,
        node: int,
        x: float,
        width: float,
        top: float,
        last_line: float,
        paint: tuple[str, str, float],
        hover: str,
    ) -> Card:
        height = last_line + _LINE / 2 + _PADDING - top
        self.cards.append(Card(node, x, width - _GUTTER, top, height, paint, hover))
        return self.cards[-1]

    def _edge_trace(self) -> Spec:
        line = {"color": style.faded(style.NEUTRAL, 0.7), "width": 1.25}
        xs, ys = ([point[axis] for point in self._edges] for axis in (0, 1))
        return {
            "type": "scatter",
            "mode": "lines",
            "x": xs,
            "y": ys,
            "line": line,
            "hoverinfo": "skip",
        }

    def _card_trace(self) -> Spec:
        fills, borders, lines = zip(*(card.paint for card in self.cards), strict=True)
        return {
            "type": "bar",
            "orientation": "h",
            "base": [card.x - card.width / 2 for card in self.cards],
            "x": [card.width for card in self.cards],
            "y": [card.top + card.height / 2 for card in self.cards],
            "width": [card.height for card in self.cards],
            "marker": {
                "color": fills,
                "line": {"color": borders, "width": lines},
                "cornerradius": 8,
            },
            **style.hovering(card.hover for card in self.cards),
            **style.clickable(card.node for card in self.cards),
            **style.LIT_WHEN_CLICKED,
        }

    def _meter_traces(self) -> list[Spec]:
        if not self._meters:
            return []
        lefts, ys, shares, colours = zip(*self._meters, strict=True)
        return [
            {"type": "bar", "orientation": "h", "base": lefts, "x": lengths, "y": ys, "width": 7}
            | {"marker": {"color": colour, "line": {"width": 0}, "cornerradius": 2}}
            | {"unselected": {"marker": {"opacity": 1}}, "hoverinfo": "skip"}
            for lengths, colour in (([1.0] * len(ys), style.GRID), (shares, colours))
        ]

    def _text_trace(self) -> Spec:
        xs, ys, texts, positions, sizes = zip(*self._texts, strict=True)
        return {
            "type": "scatter",
            "mode": "text",
            "x": xs,
            "y": ys,
            "text": texts,
            "textposition": positions,
            "textfont": {"size": [self._zoom * size for size in sizes]},
            "unselected": {"textfont": {"color": style.NEUTRAL}},
            "hoverinfo": "skip",
        }
