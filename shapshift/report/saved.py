"""A finding as JSON, and back. docs/reports.md defines the format.

Every key is spelt out here, so that renaming a field of ours cannot change the format.
"""

import json
from typing import Any, get_args

import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.report.json_values import Entry, plain
from shapshift.report.saved_checks import read_checks, read_twin, write_checks, write_twin
from shapshift.report.saved_figures import read_figures, read_pair, write_figures, write_pair
from shapshift.report.saved_subgroups import (
    read_condition,
    read_facts,
    read_subgroups,
    write_condition,
    write_facts,
    write_subgroups,
)
from shapshift.results.checks import Checks
from shapshift.results.finding import Finding, Mismatch, Setting
from shapshift.results.names import Names
from shapshift.results.story import summary
from shapshift.subgroups.base import OtherReading
from shapshift.tables.roles import Reason, SetAside

FORMAT = "shapshift-explanation"
VERSION = 2

# The format has only ever gained keys. These are what a file that lacks one means by it.
_ADDED_KEYS: dict[str, Any] = {
    **{"twins": [], "readings": [], "are_periods": True, "mismatch": None},
    "tree": {"factors": None, "segments": []},
    "figures": {"parts": None},
    "checks": {"unseen": {"repeats": [], "figures": {"parts": None}}},
}
_MEMBER_COLUMNS = {
    "tree": Entry.count,
    "percent_unexplained": Entry.number,
    "gross_percent_unexplained": Entry.number,
    "leaves": Entry.count,
    "one_sided": Entry.number,
}


def to_json(finding: Finding, checks: Checks | None) -> str:
    setting, names, tree = finding.setting, finding.names, finding.tree
    mismatch = setting.mismatch
    document = {
        "format": FORMAT,
        "version": VERSION,
        "summary": summary(finding),
        "mean_p": finding.mean_p,
        "mean_q": finding.mean_q,
        "level_p": finding.level_p,
        "level_q": finding.level_q,
        "shift": finding.shift,
        "parts": finding.parts.to_dict("index"),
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
        "unscored": write_pair(setting.unscored),
        "notes": setting.notes,
        "are_periods": setting.are_periods,
        "mismatch": mismatch
        and {
            "cycle": mismatch.cycle,
            "shared": mismatch.shared,
            "means": write_pair(mismatch.means),
        },
        "names": {
            "p": str(names.p),
            "q": str(names.q),
            "output": names.output,
            "unit": names.unit,
            "columns": names.columns,
            "labels": names.labels,
        },
        "columns": write_facts(finding.facts),
        "tree": write_subgroups(tree),
        "twins": [*map(write_twin, finding.twins)],
        "readings": [
            {
                "node": r.node,
                "given": [*map(write_condition, r.given)],
                "condition": write_condition(r.condition),
            }
            for r in finding.readings
        ],
        "figures": write_figures(finding.figures),
        "trees": None
        if finding.trees is None
        else finding.trees[list(_MEMBER_COLUMNS)].to_dict("records"),
        "checks": checks and write_checks(checks),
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
    root = Entry(_with_added_keys(document, _ADDED_KEYS))
    finding = _read_finding(root)
    return finding, root["checks"].optional(lambda entry: read_checks(entry, finding.tree))


def _with_added_keys(value: Any, added: dict[str, Any]) -> Any:
    if not isinstance(value, dict):
        return value
    inner = {key: own for key, own in added.items() if isinstance(own, dict)}
    defaults = {key: own for key, own in added.items() if key not in inner}
    filled = {key: _with_added_keys(value[key], own) for key, own in inner.items() if key in value}
    return defaults | value | filled


def _read_finding(root: Entry) -> Finding:
    tree, names = read_subgroups(root["tree"]), root["names"]
    facts = read_facts(root["columns"])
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
        unscored=read_pair(root["unscored"], Entry.count),
        notes=root["notes"].each(Entry.text),
        are_periods=root["are_periods"].flag(),
        mismatch=root["mismatch"].optional(
            lambda own: Mismatch(
                own["cycle"].text(), own["shared"].text(), own["means"].optional(read_pair)
            )
        ),
    )
    return Finding(
        tree=tree,
        figures=read_figures(root["figures"], tree),
        facts=facts,
        setting=setting,
        method=root["method"].text(),
        member=root["member"].optional(Entry.count),
        trees=root["trees"].optional(_read_members),
        twins=root["twins"].each(lambda own: read_twin(own, tree, facts)),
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
