"""The paper benchmark's own arithmetic, and its page."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from benchmarks.paper import transport
from benchmarks.paper.page import as_markdown, with_blocks
from benchmarks.paper.summaries import summaries


def pairing(columns=5):
    rng = np.random.default_rng(0)
    sides = rng.normal(size=(2, 60, columns))
    sides[1] += rng.normal(size=columns)
    return transport.Pairing(sides, ((sides[1] - sides[0]) ** 2).mean(0))


def curved(rows):
    return rows[:, 0] * rows[:, 1] + np.tanh(rows[:, 2:].sum(1))


def test_rows_are_paired_at_the_least_one_hot_distance():
    pytest.importorskip("ot")
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(40, 9, 60), "job": rng.integers(4, size=60)})
    p, q = table[:30], table[30:]
    wide = pd.get_dummies(table, columns=["job"], dtype=float)
    wide = wide.assign(age=(table.age - table.age.mean()) / table.age.std(ddof=0)).to_numpy()
    cost = ((wide[:30, None] - wide[None, 30:]) ** 2).sum(2)

    found = transport.pair_rows(p, q, ["age"])

    assert found.costs.sum() == pytest.approx(cost[linear_sum_assignment(cost)].mean())
    assert sorted(found.sides[1, :, 0]) == sorted(q.age)


def test_feature_values_agree_with_every_order_of_the_players():
    pairs = pairing()
    p, q = pairs.sides
    ranked = np.argsort(-pairs.costs)
    players, slow = [*([column] for column in ranked[:3]), ranked[3:]], np.zeros(4)
    for order in itertools.permutations(range(4)):
        rows = p.copy()
        for player in order:
            before = curved(rows).mean()
            rows[:, players[player]] = q[:, players[player]]
            slow[player] += (curved(rows).mean() - before) / 24
    found = transport.by_feature(curved, pairs, 3)
    assert [*found.values, found.unexplained] == pytest.approx(slow)


def test_cluster_values_add_up_to_the_shift():
    pairs = pairing(columns=21)
    found = transport.by_cluster(curved, pairs)
    p, q = pairs.sides
    assert found.values.sum() == pytest.approx(curved(q).mean() - curved(p).mean())
    assert found.complexity == 301  # the paper's figure for its widest table


@pytest.mark.parametrize("attribute", [transport.by_cluster, transport.by_feature])
def test_both_baselines_are_wholly_faithful_to_a_linear_model(attribute):
    found = attribute(lambda rows: rows @ np.arange(1.0, 6), pairing(), 4)
    metrics = transport.metrics_of(found)
    steps = np.sort(found.values / metrics.shift)
    assert metrics.correlation == pytest.approx((1, 1))
    assert metrics.auac == pytest.approx([steps[::-1].cumsum().mean()] * 2)
    assert metrics.auiac == pytest.approx([steps.cumsum().mean()] * 2)


def records(*changes):
    numbers = ("seconds", "unexplained", "gross", "median_tree", "entropy", "complexity", "factors")
    usual = dict.fromkeys(numbers, 1.0) | dict.fromkeys(("correlation", "auac", "auiac"), (1, 1))
    usual |= {"study": "main", "table": "income", "model": "forest", "method": "ensemble"}
    usual |= {"unseen": 1.0, "unseen_gross": 1.0}
    usual |= {"shift": 0.1, "p_value": 0.01, "trees": 100, "leaves": 8}
    return pd.DataFrame([usual | change for change in changes])


def test_summaries_pool_directions_and_leave_out_what_is_undefined():
    tables = summaries(
        records(
            {"unexplained": 2.0, "correlation": (0.9, np.nan)},
            {"unexplained": 6.0, "correlation": (0.99, 1.0), "p_value": 0.5},
            {"unexplained": np.nan, "shift": 0.0},
        )
    )
    every, sure, faithful = (
        tables[name][2] for name in ("completeness", "beyond-noise", "faithfulness")
    )
    assert (every["shifts"], every["unexplained"]) == (2, "4.0%")
    assert (sure["shifts"], sure["unexplained"]) == (1, "2.0%")
    assert (faithful["values of R"], faithful["R"]) == (3, "0.9900")


def test_the_manual_has_a_place_for_every_census_table():
    page = (Path(__file__).parents[2] / "docs" / "paper.md").read_text("utf-8")
    names = list(summaries(records({})))
    assert with_blocks(page, dict.fromkeys(names, "NEW TABLE")).count("NEW TABLE") == len(names)


def test_only_the_text_between_markers_is_replaced():
    page = "above\n<!-- a -->\nold\n<!-- /a -->\nbelow"
    blocks = {"a": as_markdown([{"x": 1}])}
    written = with_blocks(page, blocks)
    assert written == "above\n<!-- a -->\n\n| x |\n|---|\n| 1 |\n\n<!-- /a -->\nbelow"
    assert with_blocks(written, blocks) == written
    with pytest.raises(ValueError, match="lacks <!-- b -->"):
        with_blocks(page, {"b": ""})
