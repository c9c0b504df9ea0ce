"""What was measured as JSON, and back."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from shapshift.report.json_values import Entry
from shapshift.results.figures import Figures
from shapshift.results.parts import Flips, Outcomes, Parts, Regime, SegmentFigures
from shapshift.subgroups.base import Subgroups

SIDES, _ENDS, _WAYS = ("p", "q"), ("low", "high"), ("to_yes", "to_no")


def write_figures(figures: Figures) -> dict[str, Any]:
    nodes = [
        {
            **{
                name: {
                    "rows": figures.rows[side, node],
                    "share": figures.reach[side, node],
                    "mean": figures.mean[side, node],
                }
                for side, name in enumerate(SIDES)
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
        "parts": figures.parts and _write_parts(figures.parts),
    }


def read_figures(entry: Entry, tree: Subgroups) -> Figures:
    nodes = entry["nodes"].each(lambda node: node)
    entry["nodes"].require(len(nodes) == len(tree.conditions), "does not match the tree")

    def by_side(key: str, read: Any) -> np.ndarray:
        return np.array([[read(node[side][key]) for node in nodes] for side in SIDES])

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
        parts=entry["parts"].optional(lambda own: _read_parts(own, tree)),
    )
    entry["parts"].require(figures.parts or not tree.segments, "is missing")
    values = figures.every_value
    is_finite = np.isfinite([*values, *figures.levels, *figures.reach.flat]).all()
    entry["nodes"].require(is_finite, "lacks a value, a share or a mean")
    entry["nodes"].require(not figures.clear[tree.left < 0].any(), "calls a leaf clear")
    # Loose enough for Kernel SHAP's estimates, and for a mean far larger than its shift.
    slack = (
        1e-6 * np.abs(values).sum() + 1e-9 * np.nanmax(np.abs(figures.mean)) * figures.sizes.max()
    )
    adds_up = abs(values.sum() - figures.shift) <= slack
    entry["nodes"].require(adds_up, "has values that do not add up to the shift")
    return figures


def write_pair(pair: Any, keys: tuple[str, str] = SIDES) -> dict[str, Any] | None:
    return pair and dict(zip(keys, pair, strict=True))


def read_pair(
    entry: Entry, read: Callable[[Entry], Any] = Entry.number, keys: tuple[str, str] = SIDES
) -> tuple[Any, Any]:
    return read(entry[keys[0]]), read(entry[keys[1]])


def _write_parts(parts: Parts) -> dict[str, Any]:
    flips, outcomes = parts.flips, parts.outcomes
    return {
        "regime": parts.regime,
        "inputs": parts.inputs,
        "same_rows": parts.is_paired,
        "sizes": write_pair(parts.sizes),
        "segments": [
            {"kind": own.kind, "rows": write_pair(own.rows), "share": write_pair(own.reach)}
            | {"mean": write_pair(own.mean), "change": own.change, "value": own.value}
            | {"margin": own.margin, "clear": own.clear}
            for own in parts.segments
        ],
        "mix": write_pair(parts.mix, _ENDS),
        "behaviour": write_pair(parts.behaviour, _ENDS),
        "flips": flips
        and {"rows": write_pair(flips.rows, _WAYS), "shares": write_pair(flips.shares, _WAYS)},
        "outcomes": outcomes
        and {
            "name": outcomes.name,
            "kind": outcomes.kind,
            "missing": write_pair(outcomes.missing),
            "predicted": write_pair(outcomes.predicted),
            "actual": write_pair(outcomes.actual),
            "actual_margin": outcomes.actual_margin,
            "gap_margin": outcomes.gap_margin,
        },
    }


def _read_parts(entry: Entry, tree: Subgroups) -> Parts:
    parts = Parts(
        regime=entry["regime"].optional(lambda own: own.one_of(get_args(Regime))),
        inputs=entry["inputs"].each(Entry.text),
        is_paired=entry["same_rows"].flag(),
        sizes=entry["sizes"].optional(read_pair),
        segments=entry["segments"].each(
            lambda own: SegmentFigures(
                own["kind"].one_of(("behaviour", "volume")),
                read_pair(own["rows"], Entry.count),
                read_pair(own["share"]),
                read_pair(own["mean"]),
                own["change"].number(),
                own["value"].number(),
                own["margin"].number(),
                own["clear"].flag(),
            )
        ),
        mix=read_pair(entry["mix"], keys=_ENDS),
        behaviour=read_pair(entry["behaviour"], keys=_ENDS),
        flips=entry["flips"].optional(
            lambda own: Flips(
                read_pair(own["rows"], Entry.count, _WAYS), read_pair(own["shares"], keys=_WAYS)
            )
        ),
        outcomes=entry["outcomes"].optional(
            lambda own: Outcomes(
                own["name"].optional(Entry.text),
                own["kind"].text(),
                read_pair(own["missing"], Entry.count),
                read_pair(own["predicted"]),
                read_pair(own["actual"]),
                own["actual_margin"].number(),
                own["gap_margin"].number(),
            )
        ),
    )
    kinds = ["behaviour"] * len(tree.segments) + ["volume"] * bool(parts.sizes)
    entry["segments"].require(
        [own.kind for own in parts.segments] == kinds, "do not match the tree"
    )
    return parts
