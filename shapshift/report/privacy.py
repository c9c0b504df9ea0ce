"""What a report that gets passed around may say: nothing about fewer than ten rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shapshift.results.finding import Finding
from shapshift.results.phrases import Phrases
from shapshift.results.story import Sentence, story
from shapshift.tables.columns import Label
from shapshift.tables.conditions import Membership
from shapshift.tables.writing import counted

LEAST_ROWS = 10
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
    """A finding whose words and tables leave out small subgroups, and labels that name a row."""

    @staticmethod
    def of(finding: Finding) -> "Discreet":
        """The mean of a few rows is nearly a row's own score, so it is left blank."""
        own = {field.name: getattr(finding, field.name) for field in fields(Finding)}
        mean = finding.figures.mean.copy()
        mean[:, 1:][finding.figures.rows[:, 1:] < LEAST_ROWS] = np.nan
        return replace(Discreet(**own), figures=replace(finding.figures, mean=mean))

    @cached_property
    def is_small(self) -> np.ndarray:
        """Per node: it has too few rows, or splits off a subgroup that has."""
        tree, few = self.tree, self.figures.rows.sum(0) < LEAST_ROWS
        return few | (~tree.is_leaf & (few[tree.left] | few[tree.right]))

    @cached_property
    def phrases(self) -> Phrases:
        """A split on an identifier lists values that each stand for a few rows, or one unit."""
        rare: dict[str, set[Label]] = {}
        common: dict[str, set[Label]] = {}
        for node, test in enumerate(self.tree.conditions):
            if isinstance(test, Membership):
                rows = self.figures.rows[:, self.tree.right[node] if test.outside else node + 1]
                has_many = self.facts[test.column].labels is None
                is_rare = has_many and rows.sum() < LEAST_ROWS * len(test.labels)
                is_rare |= test.column == self.setting.options.get("unit")
                # One of several labels may be rare, though they are common on average.
                if is_rare or len(test.labels) == 1:
                    (rare if is_rare else common).setdefault(test.column, set()).update(test.labels)
        withheld = {column: own - common.get(column, set()) for column, own in rare.items()}
        return _DiscreetPhrases(self.facts, self.names, withheld)

    @cached_property
    def sentences(self) -> list[Sentence]:
        told = []
        for sentence in story(self):
            if sentence.node is None or not self.is_small[sentence.node]:
                told.append(sentence)
            elif sentence.role == "factor":
                value = self.scale.change(self.figures.value[sentence.node])
                told.append(Sentence("factor", f"A subgroup of {SMALL} accounts for {value}."))
        return told

    @cached_property
    def folded_factors(self) -> pd.DataFrame:
        """`factors`, with a last row, which has no node, for those of small subgroups."""
        is_small = self.is_small[self.factors["node"]]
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
        is_small = self.is_small[leaves["node"]]
        sums = {c: leaves[c][is_small].sum() for c in ("p", "q", "value", "rows_p", "rows_q")}
        name = f"{counted(is_small.sum(), 'subgroup')} of {SMALL}, combined"
        return _folded(leaves, is_small, {"subgroup": name, **sums})


def _folded(table: pd.DataFrame, is_small: np.ndarray, line: dict[str, object]) -> pd.DataFrame:
    parts = [table[~is_small], pd.DataFrame([line])] if is_small.any() else [table]
    return pd.concat(parts, ignore_index=True).astype({"node": "Int64"})
