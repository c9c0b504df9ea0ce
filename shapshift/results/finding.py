"""Everything that one comparison measured, as a plain record with no rows of data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shapshift.results.figures import Figures
from shapshift.results.names import Names
from shapshift.results.phrases import Phrases
from shapshift.results.scale import Scale
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.conditions import Condition
from shapshift.tables.facts import ColumnFacts
from shapshift.tables.roles import SetAside


@dataclass(frozen=True)
class Setting:
    """What was compared, and how."""

    model: str  # "XGBoost classifier, 100 trees"
    output_kind: str  # "value", "probability", "rate", "margin" or "entropy"
    output_name: str  # fits "The ... fell": "mean prediction"
    options: Mapping[str, Any] = field(default_factory=dict)  # explain's, where not the default
    set_aside: tuple[SetAside, ...] = ()
    unscored: tuple[int, int] = (0, 0)  # rows of P and Q left out for having no score
    notes: tuple[str, ...] = ()  # whole sentences


@dataclass(frozen=True, eq=False)
class Finding:
    tree: SubgroupTree
    figures: Figures
    facts: Mapping[str, ColumnFacts]  # of the tree's columns
    setting: Setting
    method: str  # the route that gave the tree: never "auto"; "given" under `tree=`
    member: int | None = None  # which of the model's trees it is
    trees: pd.DataFrame | None = None  # a row per member of an ensemble
    names: Names = field(default_factory=Names)

    @property
    def mean_p(self) -> float:
        return float(self.figures.mean[0, 0])

    @property
    def mean_q(self) -> float:
        return float(self.figures.mean[1, 0])

    @property
    def shift(self) -> float:
        return self.figures.shift

    @property
    def p_value(self) -> float:
        """Of "the mean did not move"."""
        return self.figures.p_value

    @property
    def unexplained(self) -> float:
        return float(self.figures.value[self.tree.is_leaf].sum())

    @property
    def gross_unexplained(self) -> float:
        """The leaves' parts added without letting them cancel."""
        return float(np.abs(self.figures.value[self.tree.is_leaf]).sum())

    @property
    def percent_unexplained(self) -> float:
        return float(self.figures.percent_of_shift(self.unexplained))

    @property
    def gross_percent_unexplained(self) -> float:
        return float(self.figures.percent_of_shift(self.gross_unexplained))

    @property
    def output_name(self) -> str:
        return self.names.output or self.setting.output_name

    @cached_property
    def scale(self) -> Scale:
        level = max(abs(self.mean_p), abs(self.mean_q))
        change = max(abs(self.shift), float(np.abs(self.figures.value).max()))
        return Scale.of(self.setting.output_kind, self.names.unit, level, change)

    @cached_property
    def phrases(self) -> Phrases:
        return Phrases(self.facts, self.names)

    @cached_property
    def shares(self) -> np.ndarray:
        """`(2, nodes)`: the share of a split's rows that meet its condition, in P and in Q.

        Where one side has no such rows, it takes the other's share, as the Shapley game does.
        """
        reach = self.figures.reach
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = np.where(reach > 0, reach[:, self.tree.left] / reach, np.nan)
        return np.where(self.tree.is_leaf, np.nan, np.where(np.isnan(shares), shares[::-1], shares))

    @cached_property
    def ranked(self) -> np.ndarray:
        """The splits, largest |value| first."""
        splits = np.flatnonzero(~self.tree.is_leaf)
        return splits[np.argsort(-np.abs(self.figures.value[splits]), kind="stable")]

    def subgroup(self, node: int) -> str:
        """The rows that reach a node, in words."""
        return self.phrases.subgroup(self.tree.path(node))

    def condition(self, node: int) -> str:
        """A split's condition, in words."""
        return self.phrases.condition(self.tree.branch(node + 1))

    @cached_property
    def factors(self) -> pd.DataFrame:
        """A row per split, largest |value| first."""
        nodes, figures = self.ranked, self.figures
        value, margin = figures.value[nodes], figures.margin[nodes]
        return pd.DataFrame(
            {
                "node": nodes,
                "given": _text(self._subgroups[node] for node in nodes),
                "condition": _text(self.condition(node) for node in nodes),
                "feature": _text(self.tree.branch(node + 1).column for node in nodes),
                "p": self.shares[0, nodes],
                "q": self.shares[1, nodes],
                "value": value,
                "low": value - margin,
                "high": value + margin,
                "clear": figures.clear[nodes],
            }
        )

    @cached_property
    def leaves(self) -> pd.DataFrame:
        """A row per leaf: its share of each side, its means, and its unexplained part."""
        nodes, figures = np.flatnonzero(self.tree.is_leaf), self.figures
        return pd.DataFrame(
            {
                "node": nodes,
                "subgroup": _text(self._subgroups[node] for node in nodes),
                "p": figures.reach[0, nodes],
                "q": figures.reach[1, nodes],
                "mean_p": figures.mean[0, nodes],
                "mean_q": figures.mean[1, nodes],
                "value": figures.value[nodes],
            }
        )

    @cached_property
    def _subgroups(self) -> list[str]:
        """`subgroup` of every node, rewording only the column that each branch narrows."""
        states: list[dict[str, tuple[list[Condition], str]]] = [{}]
        for node in range(1, len(self.tree.conditions)):
            above, branch = states[self.tree.parent[node]], self.tree.branch(node)
            own = [*above.get(branch.column, ([], ""))[0], branch]
            states.append({**above, branch.column: (own, self.phrases.on_column(own))})
        return [Phrases.joined([text for _, text in state.values()]) for state in states]


def _text(values: Any) -> Any:
    return pd.array(list(values), dtype="str")
