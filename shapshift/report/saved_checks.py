"""The checks as JSON, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shapshift.report.json_values import Entry
from shapshift.report.saved_figures import read_figures, write_figures
from shapshift.report.saved_subgroups import (
    read_condition,
    read_facts,
    write_condition,
    write_facts,
)
from shapshift.results.checks import Checks, LoneChange, Repeat, Unseen
from shapshift.subgroups.base import Subgroups, Twin
from shapshift.tables.facts import ColumnFacts


def write_checks(checks: Checks) -> dict[str, Any]:
    unseen = checks.unseen
    return {
        "unseen": unseen
        and {
            "repeated": unseen.repeated,
            "rows": unseen.rows,
            "net": unseen.net,
            "gross": unseen.gross,
            "noise": unseen.noise,
            "top_holds": unseen.top_holds,
            "repeats": [
                {"node": r.node, "values": r.values, "holds": r.holds} for r in unseen.repeats
            ],
            "figures": unseen.figures and write_figures(unseen.figures),
        },
        "bystanders": list(map(_write_change, checks.bystanders)),
        "rival": checks.rival and _write_change(checks.rival),
        "twins": [*map(write_twin, checks.twins)],
        "columns": write_facts(checks.facts),
    }


def write_twin(twin: Twin) -> dict[str, Any]:
    condition = write_condition(twin.condition)
    return {"node": twin.node, "condition": condition, "agreement": twin.agreement}


def read_twin(entry: Entry, tree: Subgroups, facts: Mapping[str, ColumnFacts]) -> Twin:
    node, condition = (
        entry["node"].one_of(tree.factor_nodes.tolist()),
        read_condition(entry["condition"], facts),
    )
    return Twin(node, condition, entry["agreement"].number())


def _write_change(change: LoneChange) -> dict[str, Any]:
    condition = write_condition(change.condition)
    return {"condition": condition, "p": change.p, "q": change.q, "effect": change.effect}


def read_checks(entry: Entry, tree: Subgroups) -> Checks:
    facts = read_facts(entry["columns"])

    def repeat(own: Entry) -> Repeat:
        values = own["values"].each(Entry.number)
        own["values"].require(len(values) == 2 and np.isfinite(values).all(), "is not two numbers")
        first = len(tree.conditions)
        nodes = [*tree.factor_nodes.tolist(), *range(first, first + len(tree.segments))]
        return Repeat(own["node"].one_of(nodes), values, own["holds"].flag())

    unseen = entry["unseen"].optional(
        lambda own: Unseen(
            rows=own["rows"].count(),
            net=own["net"].number(),
            gross=own["gross"].number(),
            noise=own["noise"].number(),
            top_holds=own["top_holds"].optional(Entry.flag),
            repeats=own["repeats"].each(repeat),
            figures=own["figures"].optional(lambda figures: read_figures(figures, tree)),
        )
    )

    def change(own: Entry) -> LoneChange:
        figures = (own[key].number() for key in ("p", "q", "effect"))
        return LoneChange(read_condition(own["condition"], facts), *figures)

    bystanders, rival = entry["bystanders"].each(change), entry["rival"].optional(change)
    twins = entry["twins"].each(lambda own: read_twin(own, tree, facts))
    return Checks(unseen, bystanders, twins, facts, rival)
