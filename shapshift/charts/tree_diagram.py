"""The tree of subgroups: each side's share on every split, and its mean on every leaf."""

from dataclasses import dataclass, field

from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.factors import NOT_CLEAR, split_hover, subgroup_hover
from shapshift.charts.style import Spec
from shapshift.charts.tree_layout import MOST_SLOTS, SPLIT_SLOTS, Layout, branch_end, tree_layout
from shapshift.results.finding import Finding
from shapshift.results.scale import write_shares
from shapshift.tables.writing import counted

# Across, the unit is a slot, whose text is sized for 76 pixels. Down, it is the pixel.
_LEAST_SLOTS, _MOST_ZOOM = 6.5, 1.2
_GUTTER = 0.08
_LINE, _PADDING, _LEVEL_GAP = 16, 8, 38
_SPLIT_CHARACTERS, _LEAF_CHARACTERS = 21, 10


@dataclass
class _Drawing:
    """Marks gathered into a few traces, which draw far faster than shapes and annotations."""

    texts: list[tuple[float, float, str, str, float]] = field(default_factory=list)
    cards: list[tuple[int, float, float, float, float, str, str, float]] = field(
        default_factory=list
    )
    meters: list[tuple[float, float, float, str]] = field(default_factory=list)

    def write(
        self, x: float, y: float, markup: str, side: str = "center", size: float = 12
    ) -> None:
        self.texts.append((x, y, markup, f"middle {side}", size))


def tree_diagram(finding: Finding, unfolded: int | None = None, least_rows: int = 0) -> Figure:
    """Branches that do not fit are folded, never the one that leads to `unfolded`.

    So are splits that set fewer than `least_rows` rows apart, which could identify people.

    Each card holds its node in `customdata[0]`. No text overlaps at widths from 720 pixels.
    """
    layout, drawing = tree_layout(finding, unfolded, least_rows), _Drawing()
    slots = max(layout.right - layout.left, _LEAST_SLOTS)
    zoom = min(MOST_SLOTS / slots, _MOST_ZOOM)  # A small tree has room for larger, longer lines.
    characters = int(_SPLIT_CHARACTERS * MOST_SLOTS / slots / zoom)
    titles = {
        node: style.wrapped_lines(finding.condition(node), characters, 4) for node in layout.opened
    }
    heights = {node: _height(finding, node, titles.get(node)) for node in layout.places}
    tops = [0.0]
    for level in range(1 + max(level for _, level in layout.places.values())):
        own = (heights[node] for node, (_, at) in layout.places.items() if at == level)
        tops.append(tops[-1] + max(own) + _LEVEL_GAP)
    for node, (x, level) in layout.places.items():
        if node in titles:
            _write_split(drawing, finding, node, titles[node], x, tops[level])
        else:
            _write_leaf(drawing, finding, node, x, tops[level])
        width = (SPLIT_SLOTS if node in titles or not node else 1) - _GUTTER
        paint = _paint(finding, node, node in titles)
        drawing.cards.append((node, x - width / 2, width, tops[level], heights[node], *paint))
    edges = _edges(drawing, finding, layout, tops, heights)
    middle, half = ((layout.left + layout.right) / 2, slots / 2)
    key = _key(finding, layout)
    top, bottom = 14 + style.LINE_HEIGHT * len(key), tops[-1] - _LEVEL_GAP + 4
    return style.figure(
        [edges, _cards(drawing, finding, layout), *_meters(drawing), _texts(drawing, zoom)],
        _alt(finding, layout),
        top + zoom * bottom + 8,
        xaxis={"range": [middle - half, middle + half], "visible": False},
        yaxis={"range": [bottom, -4], "visible": False},
        margin={"l": 0, "r": 0, "t": top, "b": 4},
        annotations=[
            style.note("<br>".join(key), 0, 1, xref="paper", yref="paper", yshift=10)
            | {"xanchor": "left", "yanchor": "bottom", "align": "left"}
        ],
    )


def _height(finding: Finding, node: int, title: list[str] | None) -> float:
    lines = len(title) + 3 + (not finding.figures.clear[node]) if title else 3
    return lines * _LINE + 2 * _PADDING + (6 if title else 0)


def _write_split(
    drawing: _Drawing, finding: Finding, node: int, title: list[str], x: float, top: float
) -> None:
    value, is_clear = finding.figures.value[node], finding.figures.clear[node]
    weight, y = "<b>{}</b>" if is_clear else "{}", top + _PADDING + _LINE / 2
    for line in title:
        drawing.write(x, y, style.ink(weight.format(line)), size=13)
        y += _LINE
    shares = finding.shares[:, node]
    for side, text in enumerate(write_shares(*shares)):
        drawing.write(x - 0.26, y + 3, f"{style.ink(text)} {style.side_mark(side)}", "left")
        drawing.meters.append((x - 0.22, y + 3, shares[side], style.SIDE_COLOURS[side]))
        y += _LINE
    amount = style.ink(weight.format(style.wrap(finding.scale.change(value), 20, 1)))
    drawing.write(x, y + 6, style.direction_mark(value * is_clear) + amount, size=13)
    if not is_clear:
        drawing.write(x, y + 6 + _LINE, style.soft(NOT_CLEAR))


def _write_leaf(drawing: _Drawing, finding: Finding, node: int, x: float, top: float) -> None:
    scale, y = finding.scale, top + _PADDING + _LINE / 2
    unit = "" if scale.level_suffix == "%" else scale.level_suffix
    means = [
        scale.level(mean).removesuffix(unit) if rows else "no rows"
        for mean, rows in zip(
            finding.figures.mean[:, node], finding.figures.rows[:, node], strict=True
        )
    ]
    size = 12 * min(1, _LEAF_CHARACTERS / (1 + max(map(len, means))))
    hidden = (branch_end(finding.tree, node) - node) // 2
    title = f"+{counted(hidden, 'split')}" if hidden else "mean" if node else "all rows"
    drawing.write(x, y, style.soft(title))
    for side, mean in enumerate(means):
        text = f"{style.side_mark(side)} {style.ink(style.escape(mean))}"
        drawing.write(x, y + (1 + side) * _LINE, text, size=size)


def _paint(finding: Finding, node: int, is_open: bool) -> tuple[str, str, float]:
    """A card's fill, and its border's colour and width."""
    fill, border, width = style.faded(style.NEUTRAL, 0.1), style.TRANSPARENT, 1.0
    if is_open and finding.figures.clear[node]:
        border = style.direction_colour(finding.figures.value[node])
        fill, width = style.faded(border, 0.1), 1.5
    elif not finding.tree.is_leaf[node]:
        fill, border = style.faded(style.NEUTRAL, 0.03), style.faded(style.NEUTRAL, 0.5)
    return fill, border, width


def _edges(
    drawing: _Drawing,
    finding: Finding,
    layout: Layout,
    tops: list[float],
    heights: dict[int, float],
) -> Spec:
    xs: list[float | None] = []
    ys: list[float | None] = []
    for node in layout.opened:
        x, level = layout.places[node]
        below = tops[level + 1]
        turn = below - _LEVEL_GAP + 14
        for child, word in ((node + 1, "yes"), (int(finding.tree.right[node]), "no")):
            end = layout.places[child][0]
            xs += [x, x, end, end, None]
            ys += [tops[level] + heights[node], turn, turn, below, None]
            side, shift = ("left", -0.04) if word == "yes" else ("right", 0.04)
            drawing.write(end + shift, below - 12, style.soft(word), side)
    line = {"color": style.faded(style.NEUTRAL, 0.7), "width": 1.25}
    return {"type": "scatter", "mode": "lines", "x": xs, "y": ys, "line": line, "hoverinfo": "skip"}


def _cards(drawing: _Drawing, finding: Finding, layout: Layout) -> Spec:
    nodes, lefts, widths, tops, heights, fills, borders, lines = zip(*drawing.cards, strict=True)
    return {
        "type": "bar",
        "orientation": "h",
        "base": lefts,
        "x": widths,
        "y": [top + height / 2 for top, height in zip(tops, heights, strict=True)],
        "width": heights,
        "marker": {"color": fills, "line": {"color": borders, "width": lines}, "cornerradius": 8},
        **style.hovering(
            (split_hover if node in layout.opened else subgroup_hover)(finding, node)
            for node in nodes
        ),
        **style.clickable(nodes),
        **style.LIT_WHEN_CLICKED,
    }


def _meters(drawing: _Drawing) -> list[Spec]:
    if not drawing.meters:
        return []
    lefts, ys, shares, colours = zip(*drawing.meters, strict=True)
    full = 1.0
    return [
        {
            "type": "bar",
            "orientation": "h",
            "base": lefts,
            "x": lengths,
            "y": ys,
            "width": 7,
            "marker": {"color": colour, "line": {"width": 0}, "cornerradius": 2},
            "unselected": {"marker": {"opacity": 1}},
            "hoverinfo": "skip",
        }
        for lengths, colour in (
            ([full] * len(ys), style.GRID),
            ([full * float(share) for share in shares], colours),
        )
    ]


def _texts(drawing: _Drawing, zoom: float) -> Spec:
    xs, ys, texts, positions, sizes = zip(*drawing.texts, strict=True)
    return {
        "type": "scatter",
        "mode": "text",
        "x": xs,
        "y": ys,
        "text": texts,
        "textposition": positions,
        "textfont": {"size": [zoom * size for size in sizes]},
        "unselected": {"textfont": {"color": style.NEUTRAL}},
        "hoverinfo": "skip",
    }


def _key(finding: Finding, layout: Layout) -> list[str]:
    names = (finding.names.p, finding.names.q)
    sides = (f"{style.side_mark(s)} {style.ink(style.wrap(names[s], 36, 1))}" for s in (0, 1))
    lines = ["    ".join(sides)]
    if layout.root:
        within = f"Only the branch where {finding.subgroup(layout.root)}"
        lines += map(style.soft, style.wrapped_lines(within, 100))
    if finding.tree.leaf_count == 1:
        lines.append(style.soft("The tree has no split: all the rows form one subgroup."))
    return lines


def _alt(finding: Finding, layout: Layout) -> str:
    if not layout.opened:
        return "A tree with no split drawn: all the rows form one subgroup."
    before, after = write_shares(*finding.shares[:, layout.root])
    return (
        f"A tree of {finding.tree.leaf_count:,} subgroups, with "
        f"{counted(len(layout.opened), 'split')} drawn. The first asks whether "
        f"{finding.condition(layout.root)}, which holds for {before} of its rows in "
        f"{finding.names.p} and {after} in {finding.names.q}."
    )
