"""What a report that gets passed around may say: nothing about fewer than ten rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shapshift.results.checks import Checks, LoneChange
from shapshift.results.factors import AnyFactor, Factor, Segment, Subgroup
from shapshift.results.finding import Finding
from shapshift.results.parts import SegmentFigures
from shapshift.results.phrases import Phrases
from shapshift.tables.columns import LEAST_NAMED, Label
from shapshift.tables.conditions import Condition, Membership
from shapshift.tables.writing import counted

LEAST_ROWS = LEAST_NAMED
SMALL = f"under {LEAST_ROWS} rows"


@dataclass(frozen=True)
class _DiscreetPhrases(Phrases):
    rare: Mapping[str, set[Label]]

    def _labels(self, column: str, labels: Iterable[Label]) -> list[str]:
        labels, rare = set(labels), self.rare.get(column, set())
        count = len(labels & rare)
        withheld = ["a withheld value" if count == 1 else f"one of {count:,} withheld values"]
        return super()._labels(column, labels - rare) + (withheld if count else [])


class Discreet(Finding):
    """A finding that leaves out small subgroups, and labels that name a row."""

    @staticmethod
    def of(finding: Finding) -> "Discreet":
        """The mean of a few rows is nearly a row's own score, so it is left blank."""
        own = {field.name: getattr(finding, field.name) for field in fields(Finding)}
        mean = finding.figures.mean.copy()
        mean[:, 1:][finding.figures.rows[:, 1:] < LEAST_ROWS] = np.nan
        parts = finding.figures.parts
        if parts:
            parts = replace(parts, segments=tuple(map(_blanked, parts.segments)))
        return replace(Discreet(**own), figures=replace(finding.figures, mean=mean, parts=parts))

    def withholds(self, rows: AnyFactor | Subgroup) -> bool:
        """A factor is withheld if it splits off a subgroup that is."""
        if isinstance(rows, Segment):
            return bool(rows.rows.conditions) and self.withholds(rows.rows)
        parts = (rows.meeting, rows.rest) if isinstance(rows, Factor) else (rows,)
        return min(sum(part.rows) for part in parts) < LEAST_ROWS

    @cached_property
    def phrases(self) -> Phrases:
        """A split on an identifier lists values that each stand for a few rows, or one unit."""
        rare: dict[str, set[Label]] = {}
        common: dict[str, set[Label]] = {}
        for test, rows in self._rows_meeting():
            if isinstance(test, Membership):
                is_rare = self.facts[test.column].labels is None and _are_few(test, rows)
                is_rare |= test.column == self.setting.options.get("unit")
                # One of several labels may be rare, though they are common on average.
                if is_rare or len(test.labels) == 1:
                    (rare if is_rare else common).setdefault(test.column, set()).update(test.labels)
        withheld = {column: own - common.get(column, set()) for column, own in rare.items()}
        return _DiscreetPhrases(self.facts, self.names, withheld)

    def checks_to_show(self, checks: Checks) -> Checks:
        rows = self.figures.rows[:, 0]

        def is_safe(change: LoneChange) -> bool:
            return not _are_few(change.condition, rows @ [change.p, change.q])

        factors = [self.factor(twin.node) for twin in checks.twins]
        twins = (
            twin
            for twin, factor in zip(checks.twins, factors, strict=True)
            if not self.withholds(factor) and not _are_few(twin.condition, sum(factor.given.rows))
        )
        return replace(
            checks,
            twins=tuple(twins),
            bystanders=tuple(filter(is_safe, checks.bystanders)),
            rival=checks.rival if checks.rival and is_safe(checks.rival) else None,
        )

    @cached_property
    def folded_factors(self) -> pd.DataFrame:
        """`factors`, with a last row, which has no node, for those of small subgroups."""
        is_small = np.array([*map(self.withholds, self.every_factor)], np.bool_)
        line = {
            "given": f"subgroups of {SMALL}",
            "condition": f"{counted(is_small.sum(), 'factor')}, combined",
            "value": self.factors["value"][is_small].sum(),
            "clear": False,
        }
        return _folded(self.factors, is_small, line)

    @cached_property
    def folded_leaves(self) -> pd.DataFrame:
        """The same for `leaves`, with their counts of rows."""
        rows_p, rows_q = self.figures.rows[:, self.leaves["node"]]
        leaves = self.leaves.assign(rows_p=rows_p, rows_q=rows_q)
        is_small = np.array([self.withholds(self.subgroups[node]) for node in leaves["node"]])
        sums = {c: leaves[c][is_small].sum() for c in ("p", "q", "value", "rows_p", "rows_q")}
        name = f"{counted(is_small.sum(), 'subgroup')} of {SMALL}, combined"
        return _folded(leaves, is_small, {"subgroup": name, **sums})

    def _rows_meeting(self) -> Iterator[tuple[Condition, int]]:
        """Each condition, with how many rows are known to hold the labels that it lists."""
        for factor in self.records:
            is_outside = getattr(factor.condition, "outside", False)
            yield factor.condition, sum((factor.rest if is_outside else factor.meeting).rows)
        # A tree's contexts are factors themselves.
        contexts = [] if self.tree.is_one_tree else [factor.given for factor in self.records]
        for rows in (*contexts, *(segment.rows for segment in self.segments)):
            inside, everyone = sum(rows.rows), self.figures.rows[:, 0].sum()
            for condition in rows.conditions:
                is_outside = getattr(condition, "outside", False)
                yield condition, everyone - inside if is_outside else inside


def _blanked(segment: SegmentFigures) -> SegmentFigures:
    p, q = np.where(np.array(segment.rows) < LEAST_ROWS, np.nan, segment.mean).tolist()
    return replace(segment, mean=(p, q))


def _are_few(condition: Condition, rows: float) -> bool:
    return rows < LEAST_ROWS * (len(condition.labels) if isinstance(condition, Membership) else 1)


def _folded(table: pd.DataFrame, is_small: np.ndarray, line: dict[str, object]) -> pd.DataFrame:
    parts = [table[~is_small], pd.DataFrame([line])] if is_small.any() else [table]
    return pd.concat(parts, ignore_index=True).astype({"node": "Int64"})
