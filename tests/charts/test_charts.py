import html
import itertools
import re

import numpy as np
import pytest
from plotly.graph_objects import Figure

from shapshift.api.comparisons import members_compared, size_curve
from shapshift.charts import checks, comparisons, style
from shapshift.charts.bands import band_chart
from shapshift.charts.factors import NOT_CLEAR
from shapshift.charts.tree_diagram import tree_diagram
from shapshift.charts.tree_layout import MOST_SLOTS, tree_layout
from shapshift.charts.waterfall import FOLDED, waterfall
from shapshift.engine.options import Route
from shapshift.report import privacy
from shapshift.results.bands import readable_bands
from shapshift.results.faithfulness import faithfulness
from tests.charts.findings import SHAPES, P, Q, analysis, finding, score


def strings(value):
    if isinstance(value, dict):
        value = [own for key, own in value.items() if key != "meta"]
    if isinstance(value, list | tuple):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


def nodes_of(trace):
    return [node for (node,) in trace["customdata"]]


def every_chart(found):
    yield waterfall(found)
    yield tree_diagram(found)
    yield checks.leaf_chart(found)
    if len(found.ranked):
        yield checks.interval_chart(found)
        yield checks.faithfulness_chart(found, faithfulness(found))
    if len(found.ranked) and found.method != "search":
        yield checks.activation_chart(faithfulness(found))
        yield comparisons.values_side_by_side({"Exact": found, "Again": found})
    if found.checks.unseen and found.checks.unseen.repeats:
        yield checks.repeat_chart(found, found.checks.unseen)
    yield from (band_chart(found, factor) for factor in found.records if factor.bands)
    if found.checks.bystanders:
        yield checks.bystander_chart(found, found.checks)


@pytest.mark.parametrize("shape", SHAPES)
def test_charts_are_valid_described_and_keep_text_as_text(shape):
    for chart in every_chart(finding(shape)):
        spec = chart.to_dict()
        Figure(spec)  # The validation that the charts skip.
        assert len(style.alt_text(chart)) > 20
        text = " ".join(strings(spec))
        assert set(re.findall(r"</?(\w+)", text)) <= {"b", "br", "span", "extra"}
        assert "$" not in text and "%{y}" not in text
        assert not re.search(r"\b(nan|inf)\b", text + style.alt_text(chart))


@pytest.mark.parametrize("shape", SHAPES)
def test_waterfall_walks_from_one_mean_to_the_other(shape):
    found = finding(shape)
    bars = [trace for trace in waterfall(found).to_dict()["data"][1:] if trace["type"] == "bar"]
    starts, lengths = (np.concatenate([bar[key] for bar in bars]) for key in ("base", "x"))
    assert starts[0] == pytest.approx(found.mean_p)
    assert starts + lengths == pytest.approx([*starts[1:], found.mean_q])
    assert lengths[-1] == pytest.approx(found.unexplained)
    assert len(lengths) <= 11
    for node, length in zip(nodes_of(bars[0]), bars[0]["x"], strict=True):
        assert node == FOLDED or length == pytest.approx(found.figures.value[node])


def test_unclear_factors_are_on_show_and_say_so():
    found = finding("grown")
    clear = found.factors["clear"]
    assert clear.any() and not clear.all()
    spec = waterfall(found, opened=True).to_dict()
    assert {node for node in nodes_of(spec["data"][0]) if node is not None} == set(found.ranked)
    notes = strings(spec["layout"]["annotations"])
    assert sum(NOT_CLEAR in note for note in notes) == (~clear).sum()
    labels = tree_diagram(found).to_dict()["data"][-1]["text"]
    assert sum(NOT_CLEAR in label for label in labels) == (~clear).sum()


def test_any_node_of_a_large_tree_unfolds_with_no_card_on_another():
    found = finding("large")
    assert found.tree.leaf_count > 2500
    for node in [None, *np.random.default_rng(0).choice(len(found.tree.conditions), 25).tolist()]:
        cards = tree_diagram(found, unfolded=node).to_dict()["data"][1]
        assert node is None or node in nodes_of(cards)
        boxes = zip(cards["base"], cards["x"], cards["y"], cards["width"], strict=True)
        for (left, width, y, height), other in itertools.combinations(boxes, 2):
            is_beside = left + width <= other[0] or other[0] + other[1] <= left
            assert is_beside or abs(y - other[2]) >= (height + other[3]) / 2
        layout = tree_layout(found, node)
        assert layout.right - layout.left <= MOST_SLOTS


def test_small_tree_is_drawn_whole_with_its_shares():
    found = finding("grown")
    traces = tree_diagram(found).to_dict()["data"]
    nodes = nodes_of(traces[1])
    assert sorted(nodes) == list(range(len(found.tree.conditions)))
    splits = [node for node in nodes if not found.tree.is_leaf[node]]
    assert traces[3]["x"] == pytest.approx(found.shares[:, splits].T.ravel())


def test_forces_are_grouped_by_direction_and_the_small_ones_fold_and_open():
    found = analysis("large").explain(Route("pruned", 20))
    closed, opened = (waterfall(found, own).to_dict()["data"][2] for own in (False, True))
    assert nodes_of(closed)[-1] == FOLDED and FOLDED not in nodes_of(opened)
    assert sum(closed["x"]) == pytest.approx(sum(opened["x"]))
    assert found.shift < 0 and np.sign(opened["x"]).tolist() == sorted(np.sign(opened["x"]))
    text = " ".join(strings(waterfall(found).to_dict()["layout"]["annotations"]))
    assert text.index("PULLED IT DOWN") < text.index("HELD IT UP") < text.index("smaller factors")


def test_a_columns_bands_show_what_pandas_gives():
    found = finding("searched")
    factor = next(own for own in found.records if own.column == "income")
    traces = band_chart(found, factor).to_dict()["data"]
    bands = [band.rows for band in readable_bands(found, factor)]
    assert 4 < len(bands) <= 12
    for table, bars, dots in ((P, *traces[:2]), (Q, *traces[2:4])):
        inside = [np.all([c.holds(table) for c in band.conditions], axis=0) for band in bands]
        assert bars["x"] == pytest.approx([rows.mean() for rows in inside])
        assert dots["x"] == pytest.approx([score(table)[rows].mean() for rows in inside])
    assert sum(traces[4]["x"]) == pytest.approx(factor.value, rel=0.1)


def test_each_leading_factor_is_a_small_tree():
    found = finding("searched")
    cards = nodes_of(tree_diagram(found).to_dict()["data"][1])
    top = found.records[0].grown
    assert cards[:3] == [top.node, top.meeting.node, top.rest.node]


def test_small_subgroups_can_be_kept_out(monkeypatch):
    monkeypatch.setattr(privacy, "LEAST_ROWS", 400)
    found = privacy.Discreet.of(finding("large"))
    rows = found.figures.rows.sum(0)
    assert min(rows[nodes_of(tree_diagram(found).to_dict()["data"][1])]) >= 400
    shown = nodes_of(waterfall(found).to_dict()["data"][0])
    assert min(rows[[node + 1 for node in shown if node not in (None, FOLDED)]]) >= 400


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("rooms per household ≤ 6.4", ["rooms per", "household ≤ 6.4"]),
        ("required_car_parking_spaces ≤ 0", ["required_car_parking_", "spaces ≤ 0"]),
        ("x" * 50, ["x" * 21, "x" * 21 + "…"]),
        ("東" * 12, ["東" * 10, "東" * 2]),
        ("", [""]),
    ],
)
def test_lines_break_where_they_read_best(text, lines):
    assert [html.unescape(line) for line in style.wrapped_lines(text, 21, 2)] == lines


def test_member_bars_show_net_gross_and_the_running_mean():
    trees = members_compared(analysis("forest"))
    gross, net, running = Figure(comparisons.member_bars(trees, 2).to_dict()).data[:3]
    assert gross.y == pytest.approx(trees.gross_percent_unexplained.tolist())
    assert net.y == pytest.approx(trees.percent_unexplained.tolist())
    assert running.y == pytest.approx(trees.percent_unexplained.expanding().mean().tolist())
    assert nodes_of(gross) == [0, 1, 2, 3]


def test_size_lines_name_the_route_of_each_point():
    curve = size_curve(analysis("function"), 3)
    grown, naive = Figure(comparisons.size_lines(curve, gross=True).to_dict()).data
    assert nodes_of(naive) == ["naive 1", "naive 2", "naive 3"]
    assert grown.y + naive.y == pytest.approx(curve.gross_percent_unexplained.tolist())


def test_pruned_values_stand_beside_the_same_factor():
    whole, pruned = (analysis("large").explain(r) for r in (Route("tree"), Route("pruned", 4)))
    chart = comparisons.values_side_by_side({"Exact": whole, "Pruned": pruned}).to_dict()
    kept = pruned.factors.set_index(["given", "condition"])["value"]
    expected = [kept.get((f.given, f.condition), 0) for f in whole.factors[:6].itertuples()]
    assert np.count_nonzero(expected) >= 2
    assert chart["data"][2]["x"] == pytest.approx(expected)
