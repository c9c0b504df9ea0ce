"""A finding as JSON, and back. docs/reports.md defines the format.

Every key is spelt out here, so that renaming a field of ours cannot change the format.
"""

import json
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.report.json_values import Entry, plain, write_label
from shapshift.report.saved_subgroups import (
    read_condition,
    read_subgroups,
    write_condition,
    write_subgroups,
)
from shapshift.results.checks import Checks, LoneChange, Repeat, Unseen
from shapshift.results.figures import Figures
from shapshift.results.finding import Finding, Setting
from shapshift.results.names import Names
from shapshift.results.story import summary
from shapshift.subgroups.base import OtherReading, Subgroups, Twin
from shapshift.tables.columns import Kind
from shapshift.tables.facts import ColumnFacts
from shapshift.tables.roles import Reason, SetAside

FORMAT = "shapshift-explanation"
VERSION = 2

_SIDES = ("p", "q")
_MEMBER_COLUMNS = {
    "tree": Entry.count,
    "percent_unexplained": Entry.number,
    "gross_percent_unexplained": Entry.number,
    "leaves": Entry.count,
    "one_sided": Entry.number,
}


def to_json(finding: Finding, checks: Checks | None) -> str:
    setting, names, tree = finding.setting, finding.names, finding.tree
    document = {
        "format": FORMAT,
        "version": VERSION,
        "summary": summary(finding),
        "mean_p": finding.mean_p,
        "mean_q": finding.mean_q,
        "shift": finding.shift,
        "unexplained": finding.unexplained,
        "percent_unexplained": finding.percent_unexplained,
        "gross_percent_unexplained": finding.gross_percent_unexplained,
        "factors": finding.factors.to_dict("records"),
        "model": setting.model,
        "output": {"kind": setting.output_kind, "name": setting.output_name},
        "method": finding.method,
        "member": finding.member,
        "options": setting.options,
        "set_aside": [
            {"column": a.column, "reason": a.reason, "in_p": a.in_p, "in_q": a.in_q}
            for a in setting.set_aside
        ],
        "unscored": dict(zip(_SIDES, setting.unscored, strict=True)),
        "notes": setting.notes,
        "are_periods": setting.are_periods,
        "names": {
            "p": str(names.p),
            "q": str(names.q),
            "output": names.output,
            "unit": names.unit,
            "columns": names.columns,
            "labels": names.labels,
        },
        "columns": _write_facts(finding.facts),
        "tree": write_subgroups(tree),
        "twins": [*map(_write_twin, finding.twins)],
        "readings": [
            {
                "node": r.node,
                "given": [*map(write_condition, r.given)],
                "condition": write_condition(r.condition),
            }
            for r in finding.readings
        ],
        "figures": _write_figures(finding.figures),
        "trees": None
        if finding.trees is None
        else finding.trees[list(_MEMBER_COLUMNS)].to_dict("records"),
        "checks": checks and _write_checks(checks),
    }
    return json.dumps(plain(document), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def from_json(data: bytes) -> tuple[Finding, Checks | None]:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise ShapShiftError(
            "This file is not JSON, or is cut short. Choose one that ShapShift saved."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ShapShiftError(
            "This JSON file is not a saved explanation. Choose one that ShapShift saved."
        )
    root = Entry(document)
    if (version := root["version"].count()) > VERSION:
        raise ShapShiftError(
            f"This explanation is in format version {version}, and this ShapShift reads up to "
            f"version {VERSION}. Upgrade ShapShift to open it."
        )
    if version < 2:
        root = _from_version_1(root)
    finding = _read_finding(root)
    return finding, root["checks"].optional(lambda entry: _read_checks(entry, finding.tree))


def _from_version_1(root: Entry) -> Entry:
    """Version 2 only added keys."""

    def with_keys(entry: Entry, **more: Any) -> dict[str, Any]:
        return entry.mapping(lambda own: own.value) | more

    def checks(entry: Entry) -> dict[str, Any]:
        return with_keys(
            entry, unseen=entry["unseen"].optional(lambda own: with_keys(own, repeats=[]))
        )

    tree = with_keys(root["tree"], factors=None)
    added = {"twins": [], "readings": [], "are_periods": True}
    return Entry(with_keys(root, tree=tree, checks=root["checks"].optional(checks), **added))


def _read_finding(root: Entry) -> Finding:
    tree, names = read_subgroups(root["tree"]), root["names"]
    facts = _read_facts(root["columns"])
    root["columns"].require(set(facts) >= set(tree.kinds), "lacks a column of the tree")
    setting = Setting(
        model=root["model"].text(),
        output_kind=root["output"]["kind"].text(),
        output_name=root["output"]["name"].text(),
        options=root["options"].mapping(lambda entry: entry.value),
        set_aside=root["set_aside"].each(
            lambda a: SetAside(
                a["column"].text(),
                a["reason"].one_of(get_args(Reason)),
                a["in_p"].text(),
                a["in_q"].text(),
            )
        ),
        unscored=(root["unscored"]["p"].count(), root["unscored"]["q"].count()),
        notes=root["notes"].each(Entry.text),
        are_periods=root["are_periods"].flag(),
    )
    return Finding(
        tree=tree,
        figures=_read_figures(root["figures"], tree),
        facts=facts,
        setting=setting,
        method=root["method"].text(),
        member=root["member"].optional(Entry.count),
        trees=root["trees"].optional(_read_members),
        twins=root["twins"].each(lambda own: _read_twin(own, tree, facts)),
        readings=root["readings"].each(
            lambda own: OtherReading(
                own["node"].one_of(tree.factor_nodes.tolist()),
                own["given"].each(lambda condition: read_condition(condition, facts)),
                read_condition(own["condition"], facts),
            )
        ),
        names=Names(
            p=names["p"].text(),
            q=names["q"].text(),
            output=names["output"].optional(Entry.text),
            unit=names["unit"].optional(Entry.text),
            columns=names["columns"].mapping(Entry.text),
            labels=names["labels"].mapping(lambda codes: codes.mapping(Entry.text)),
        ),
    )


def _read_members(entry: Entry) -> pd.DataFrame:
    rows = entry.each(lambda row: [read(row[name]) for name, read in _MEMBER_COLUMNS.items()])
    return pd.DataFrame(list(rows), columns=list(_MEMBER_COLUMNS))


def _write_facts(facts: Mapping[str, ColumnFacts]) -> dict[str, Any]:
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


def _read_facts(entry: Entry) -> dict[str, ColumnFacts]:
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


def _write_figures(figures: Figures) -> dict[str, Any]:
    nodes = [
        {
            **{
                name: {
                    "rows": figures.rows[side, node],
                    "share": figures.reach[side, node],
                    "mean": figures.mean[side, node],
                }
                for side, name in enumerate(_SIDES)
            },
            "value": figures.value[node],
            "margin": figures.margin[node],
            "clear": figures.clear[node],
        }
        for node in range(len(figures.value))
    ]
    return {
        "shift_margin": figures.shift_margin,
        "p_value": figures.p_value,
        "noise": figures.noise,
        "nodes": nodes,
    }


def _read_figures(entry: Entry, tree: Subgroups) -> Figures:
    nodes = entry["nodes"].each(lambda node: node)
    entry["nodes"].require(len(nodes) == len(tree.conditions), "does not match the tree")

    def by_side(key: str, read: Any) -> np.ndarray:
        return np.array([[read(node[side][key]) for node in nodes] for side in _SIDES])

    figures = Figures(
        rows=by_side("rows", Entry.count),
        reach=by_side("share", Entry.number),
        mean=by_side("mean", Entry.number),
        value=np.array([node["value"].number() for node in nodes]),
        margin=np.array([node["margin"].number() for node in nodes]),
        clear=np.array([node["clear"].flag() for node in nodes]),
        shift_margin=entry["shift_margin"].number(),
        p_value=entry["p_value"].number(),
        noise=entry["noise"].number(),
    )
    is_finite = np.isfinite([*figures.value, *figures.mean[:, 0], *figures.reach.flat]).all()
    entry["nodes"].require(is_finite, "lacks a value, a share or a mean")
    entry["nodes"].require(not figures.clear[tree.left < 0].any(), "calls a leaf clear")
    # Loose enough for Kernel SHAP's estimates, and for a mean far larger than its shift.
    slack = 1e-6 * np.abs(figures.value).sum() + 1e-9 * np.nanmax(np.abs(figures.mean))
    adds_up = abs(figures.value.sum() - figures.shift) <= slack
    entry["nodes"].require(adds_up, "has values that do not add up to the shift")
    return figures


def _write_checks(checks: Checks) -> dict[str, Any]:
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
            "figures": unseen.figures and _write_figures(unseen.figures),
        },
        "bystanders": list(map(_write_change, checks.bystanders)),
        "rival": checks.rival and _write_change(checks.rival),
        "twins": [*map(_write_twin, checks.twins)],
        "columns": _write_facts(checks.facts),
    }


def _write_twin(twin: Twin) -> dict[str, Any]:
    condition = write_condition(twin.condition)
    return {"node": twin.node, "condition": condition, "agreement": twin.agreement}


def _read_twin(entry: Entry, tree: Subgroups, facts: Mapping[str, ColumnFacts]) -> Twin:
    node, condition = (
        entry["node"].one_of(tree.factor_nodes.tolist()),
        read_condition(entry["condition"], facts),
    )
    return Twin(node, condition, entry["agreement"].number())


def _write_change(change: LoneChange) -> dict[str, Any]:
    condition = write_condition(change.condition)
    return {"condition": condition, "p": change.p, "q": change.q, "effect": change.effect}


def _read_checks(entry: Entry, tree: Subgroups) -> Checks:
    facts = _read_facts(entry["columns"])

    def repeat(own: Entry) -> Repeat:
        values = own["values"].each(Entry.number)
        own["values"].require(len(values) == 2 and np.isfinite(values).all(), "is not two numbers")
        return Repeat(own["node"].one_of(tree.factor_nodes.tolist()), values, own["holds"].flag())

    unseen = entry["unseen"].optional(
        lambda own: Unseen(
            rows=own["rows"].count(),
            net=own["net"].number(),
            gross=own["gross"].number(),
            noise=own["noise"].number(),
            top_holds=own["top_holds"].optional(Entry.flag),
            repeats=own["repeats"].each(repeat),
            figures=own["figures"].optional(lambda figures: _read_figures(figures, tree)),
        )
    )

    def change(own: Entry) -> LoneChange:
        figures = (own[key].number() for key in ("p", "q", "effect"))
        return LoneChange(read_condition(own["condition"], facts), *figures)

    bystanders, rival = entry["bystanders"].each(change), entry["rival"].optional(change)
    twins = entry["twins"].each(lambda own: _read_twin(own, tree, facts))
    return Checks(unseen, bystanders, twins, facts, rival)
