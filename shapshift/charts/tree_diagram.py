"""The subgroups as trees: each side's share on every split, and its mean on every leaf."""

from itertools import groupby

from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.cards import LEVEL_GAP, SPLIT_SLOTS, Card, Drawing
from shapshift.charts.tree_layout import branch_end, tree_layout
from shapshift.results.emphasis import leading_factors
from shapshift.results.factors import Factor
from shapshift.results.finding import Finding
from shapshift.results.scale import write_shares
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.writing import counted

_SMALL_TREES, _ABREAST = 3, 3
_SMALL_TREE_SLOTS = 3.0


def tree_diagram(finding: Finding, unfolded: int | None = None) -> Figure:
    """One tree, whose branches are folded if they do not fit, but never the one that leads to
    `unfolded`; or, for factors that may overlap, a small tree for each of the leading ones."""
    if isinstance(finding.tree, SubgroupTree):
        return _one_tree(finding, finding.tree, unfolded)
    return _small_trees(finding)


def _one_tree(finding: Finding, tree: SubgroupTree, unfolded: int | None) -> Figure:
    layout = tree_layout(finding, unfolded)
    drawing, cards = Drawing(finding, layout.left, layout.right), dict[int, Card]()
    by_level = sorted(layout.places.items(), key=lambda item: item[1][1])
    for _, places in groupby(by_level, key=lambda item: item[1][1]):
        top = drawing.next_top
        for node, (x, _) in places:
            if node in layout.opened:
                cards[node] = drawing.split(finding.factor(node), x, top)
            else:
                hidden = (branch_end(tree, node) - node) // 2
                title = f"+{counted(hidden, 'split')}" if hidden else "mean" if node else "all rows"
                width = 1 if node else SPLIT_SLOTS
                cards[node] = drawing.leaf(finding.subgroups[node], title, x, top, width)
            if node != layout.root:
                parent = int(tree.parent[node])
                drawing.join(cards[parent], cards[node], "yes" if node == parent + 1 else "no")
    remarks = []
    if layout.root:
        remarks = style.wrapped_lines(f"Only the branch where {finding.subgroup(layout.root)}", 100)
    if not layout.opened:
        remarks += ["The tree has no split: all the rows form one subgroup."] * (
            tree.leaf_count == 1
        )
        return drawing.figure(
            "A tree with no split drawn: all the rows form one subgroup.", remarks
        )
    alt = (
        f"A tree of {tree.leaf_count:,} subgroups, with {counted(len(layout.opened), 'split')} "
        f"drawn. {_first_question(finding, finding.factor(layout.root))}"
    )
    return drawing.figure(alt, remarks)


def _small_trees(finding: Finding) -> Figure:
    chosen = leading_factors(finding) or finding.records[:_SMALL_TREES]
    factors = [factor.grown for factor in chosen if not finding.withholds(factor)]
    abreast = 2 if len(factors) == 4 else min(max(len(factors), 1), _ABREAST)
    drawing, width = Drawing(finding, 0, abreast * _SMALL_TREE_SLOTS), _SMALL_TREE_SLOTS - 0.4
    if not factors:
        drawing.leaf(finding.subgroups[0], "all rows", _SMALL_TREE_SLOTS / 2, 0, SPLIT_SLOTS)
        return drawing.figure("A tree with no split drawn: the subgroups are too small.", [])
    for first in range(0, len(factors), abreast):
        top = drawing.next_top
        for at, factor in enumerate(factors[first : first + abreast]):
            x = (at + 0.5) * _SMALL_TREE_SLOTS
            context = (
                drawing.context(factor.given, x, top, width) if factor.given.conditions else None
            )
            split = drawing.split(factor, x, _below(context) if context else top, width)
            if context:
                drawing.join(context, split, "yes")
            for rows, way, word in ((factor.meeting, -1, "yes"), (factor.rest, 1, "no")):
                leaf = drawing.leaf(rows, "mean", x + way * width / 4, _below(split), width / 2)
                drawing.join(split, leaf, word)
    alt = f"A small tree for each leading factor. {_first_question(finding, factors[0])}"
    return drawing.figure(alt, [])


def _below(card: Card) -> float:
    return card.top + card.height + LEVEL_GAP


def _first_question(finding: Finding, factor: Factor) -> str:
    before, after = write_shares(*factor.shares)
    return (
        f"The first asks whether {finding.phrases.condition(factor.condition)}, which holds for "
        f"{before} of its rows in {finding.names.p} and {after} in {finding.names.q}."
    )
