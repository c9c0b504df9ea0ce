"""Everything that one comparison measured, as a plain record with no rows of data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shapshift.results.factors import Factor, Subgroup
from shapshift.results.figures import FALSE_ALARMS, Figures
from shapshift.results.names import Names
from shapshift.results.phrases import Phrases
from shapshift.results.scale import Scale
from shapshift.subgroups.base import OtherReading, Subgroups, Twin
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
    are_periods: bool = True  # False if the groups are known to be alike in time


@dataclass(frozen=True, eq=False)
class Finding:
    tree: Subgroups
    figures: Figures
    facts: Mapping[str, ColumnFacts]  # of the columns that the conditions name
    setting: Setting
    method: str  # the route that gave the tree: never "auto"; "given" under `tree=`
    member: int | None = None  # which of the model's trees it is
    trees: pd.DataFrame | None = None  # a row per member of an ensemble
    names: Names = field(default_factory=Names)
    # What the search could not tell its factors from:
    twins: tuple[Twin, ...] = ()
    readings: tuple[OtherReading, ...] = ()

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
    def has_moved(self) -> bool:
        return self.p_value < FALSE_ALARMS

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
        """`(2, nodes)`: the share of a factor's rows that meet its condition, in P and in Q.

        Where one side has no such rows, it takes the other's share, as the Shapley game does.
        """
        reach = self.figures.reach
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = np.where(reach > 0, reach[:, self.tree.left] / reach, np.nan)
        return np.where(
            self.tree.left < 0, np.nan, np.where(np.isnan(shares), shares[::-1], shares)
        )

    @cached_property
    def ranked(self) -> np.ndarray:
        """The factors' nodes, largest |value| first."""
        splits = self.tree.factor_nodes
        return splits[np.argsort(-np.abs(self.figures.value[splits]), kind="stable")]

    @cached_property
    def subgroups(self) -> list[Subgroup]:
        """By node."""
        figures, tree = self.figures, self.tree
        values = np.where(tree.is_leaf, figures.value, 0.0)
        # A band's mean is taken from its side's, or a change for everyone would seem to be its own.
        known = ~np.isnan(figures.mean)
        gaps = np.where(known, figures.mean - figures.mean[:, :1], 0).sum(0) / known.sum(0).clip(1)
        bands = [band for node in tree.factor_nodes.tolist() for band in tree.bands(node)]
        values[bands] = (np.diff(figures.reach, axis=0)[0] * gaps)[bands]
        pairs = (
            zip(*own.tolist(), strict=True) for own in (figures.rows, figures.reach, figures.mean)
        )
        return list(map(Subgroup, range(len(values)), tree.paths, *pairs, values.tolist()))

    @cached_property
    def records(self) -> list[Factor]:
        """The factors, largest |value| first."""
        tree, figures, parts = self.tree, self.figures, self.subgroups
        return [
            Factor(
                given=parts[node],
                condition=tree.condition(node),
                meeting=parts[tree.left[node]],
                rest=parts[tree.right[node]],
                bands=tuple(parts[band] for band in tree.bands(node)),
                value=float(figures.value[node]),
                shown=shown,
                margin=float(figures.margin[node]),
                clear=bool(figures.clear[node]),
            )
            for node, shown in zip(self.ranked.tolist(), self._shown, strict=False)
        ]

    def factor(self, node: int) -> Factor:
        return self._by_node[node]

    def title(self, factor: Factor) -> str:
        """A factor in a few words: its column, or its condition."""
        return (
            self.names.column(factor.column)
            if factor.bands
            else self.phrases.condition(factor.condition)
        )

    def withholds(self, rows: Factor | Subgroup) -> bool:
        """Whether these are too few rows to name. See `report.privacy`."""
        return False

    @property
    def shown_shift(self) -> float:
        """The difference between the means as they are written."""
        return self.scale.rounded(self.mean_q) - self.scale.rounded(self.mean_p)

    @property
    def shown_unexplained(self) -> float:
        return self._shown[-1]

    def subgroup(self, node: int) -> str:
        """A node's rows, in words."""
        return self.phrases.subgroup(self.tree.paths[node])

    def condition(self, node: int) -> str:
        """A factor's condition, in words."""
        return self.phrases.condition(self.tree.condition(node))

    @cached_property
    def factors(self) -> pd.DataFrame:
        """A row per factor, largest |value| first."""
        nodes, figures = self.ranked, self.figures
        value, margin = figures.value[nodes], figures.margin[nodes]
        return pd.DataFrame(
            {
                "node": nodes,
                "given": _text(self.subgroup(node) for node in nodes),
                "condition": _text(self.condition(node) for node in nodes),
                "feature": _text(self.tree.condition(node).column for node in nodes),
                "p": self.shares[0, nodes],
                "q": self.shares[1, nodes],
                "value": value,
                "low": value - margin,
                "high": value + margin,
                "clear": figures.clear[nodes],
                "kind": _text("column" if self.tree.bands(node) else "share" for node in nodes),
            }
        )

    @cached_property
    def leaves(self) -> pd.DataFrame:
        """A row per leaf: its share of each side, its means, and its unexplained part."""
        nodes, figures = np.flatnonzero(self.tree.is_leaf).tolist(), self.figures
        return pd.DataFrame(
            {
                "node": nodes,
                "subgroup": _text(self.subgroup(node) for node in nodes),
                "p": figures.reach[0, nodes],
                "q": figures.reach[1, nodes],
                "mean_p": figures.mean[0, nodes],
                "mean_q": figures.mean[1, nodes],
                "value": figures.value[nodes],
            }
        )

    @cached_property
    def _by_node(self) -> dict[int, Factor]:
        return {factor.node: factor for factor in self.records}

    @cached_property
    def _shown(self) -> list[float]:
        values = np.append(self.figures.value[self.ranked], self.unexplained)
        return self.scale.apportioned(values, self.shown_shift).tolist()


def _text(values: Any) -> Any:
    return pd.array(list(values), dtype="str")
