"""Subgroups, conditions and what is known of their columns as JSON, and back."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from shapshift.report.json_values import Entry, write_label
from shapshift.subgroups.base import Subgroups
from shapshift.subgroups.factor_set import MOST_CELLS, Bands, Definition, FactorSet
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.columns import Kind
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.facts import ColumnFacts


def write_subgroups(tree: Subgroups) -> dict[str, Any]:
    return {
        "kinds": tree.kinds,
        "nodes": [
            condition and write_condition(condition) for condition in tree.partition.conditions
        ],
        "factors": [*map(_write_factor, tree.definitions)] if isinstance(tree, FactorSet) else None,
        "segments": [[*map(write_condition, segment)] for segment in tree.segments],
    }


def read_subgroups(entry: Entry) -> Subgroups:
    kinds = entry["kinds"].mapping(lambda kind: kind.one_of(get_args(Kind)))
    nodes = entry["nodes"].each(lambda node: node.optional(lambda c: read_condition(c, kinds)))
    # Each split opens one more branch and each leaf closes one; the last leaf closes the last.
    still_open = np.cumsum([1, *(-1 if node is None else 1 for node in nodes)])
    entry["nodes"].require(still_open[-1] == 0 and still_open[:-1].all(), "is not a whole tree")
    factors = entry["factors"].optional(lambda own: own.each(lambda f: _read_factor(f, kinds)))
    segments = entry["segments"].each(lambda own: own.each(lambda c: read_condition(c, kinds)))
    entry["segments"].require(not any(segments[:1]), "do not start with all the rows")
    if not factors:
        return SubgroupTree(nodes, kinds, segments)
    entry["nodes"].require(len(nodes) <= MOST_CELLS, "has too many leaves")
    return FactorSet(factors, SubgroupTree.of(nodes, kinds), kinds, segments)


def _write_factor(factor: Definition) -> dict[str, Any]:
    bands = factor.bands
    return {
        "given": [*map(write_condition, factor.given)],
        "condition": write_condition(factor.condition),
        "bands": bands and {"edges": bands.edges, "labels": [*map(write_label, bands.labels)]},
        "turn": factor.turn,
    }


def _read_factor(entry: Entry, kinds: Mapping[str, Kind]) -> Definition:
    given = entry["given"].each(lambda own: read_condition(own, kinds))
    condition, turn = read_condition(entry["condition"], kinds), entry["turn"].count()

    def bands(own: Entry) -> Bands:
        edges, labels = own["edges"].each(Entry.number), own["labels"].each(Entry.label)
        is_in_order = (np.diff(edges) > 0).all() and not np.isnan(edges).any()
        own["edges"].require(is_in_order and not (edges and labels), "are not in order")
        own.require(len(edges or labels) + 2 <= MOST_CELLS, "are too many")
        own.require(not given, "belong to a factor with a context")
        return Bands(condition.column, edges, labels)

    return Definition(given, condition, entry["bands"].optional(bands), turn)


def write_condition(condition: Condition) -> dict[str, Any]:
    own: dict[str, Any]
    if isinstance(condition, Membership):
        own = {
            "test": "not in" if condition.outside else "in",
            "labels": [*map(write_label, condition.labels)],
        }
    else:
        own = {
            "test": ">" if condition.above else "<=",
            "limit": condition.limit,
            "shown": condition.shown,
            "stand_in": condition.stand_in,
        }
    return {"column": condition.column, **own, "missing": condition.missing}


def read_condition(entry: Entry, columns: Mapping[str, Any]) -> Condition:
    column, missing = entry["column"].one_of(columns), entry["missing"].flag()
    test = entry["test"].one_of(("<=", ">", "in", "not in"))
    if test.endswith("in"):
        return Membership(column, entry["labels"].each(Entry.label), test == "not in", missing)
    limit = entry["limit"].number()
    entry["limit"].require(not np.isnan(limit), "is not a number")
    stand_in, shown = (entry[key].optional(Entry.number) for key in ("stand_in", "shown"))
    return Threshold(column, limit, test == ">", missing, stand_in, shown)


def write_facts(facts: Mapping[str, ColumnFacts]) -> dict[str, Any]:
    return {
        column: {
            "kind": own.kind,
            "has_missing": own.has_missing,
            "whole": own.whole,
            "zoned": own.zoned,
            "duration": own.duration,
            "labels": own.labels and [*map(write_label, own.labels)],
        }
        for column, own in facts.items()
    }


def read_facts(entry: Entry) -> dict[str, ColumnFacts]:
    return entry.mapping(
        lambda own: ColumnFacts(
            kind=own["kind"].one_of(get_args(Kind)),
            has_missing=own["has_missing"].flag(),
            whole=own["whole"].flag(),
            zoned=own["zoned"].flag(),
            duration=own["duration"].flag(),
            labels=own["labels"].optional(lambda labels: labels.each(Entry.label)),
        )
    )
