"""Everything that one comparison measured, as a plain record with no rows of data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shapshift.results.factors import AnyFactor, Factor, Segment, Subgroup
from shapshift.results.figures import FALSE_ALARMS, Figures
from shapshift.results.names import Names
from shapshift.results.parts import Pair, Parts
from shapshift.results.phrases import Phrases
from shapshift.results.scale import Scale
from shapshift.subgroups.base import OtherReading, Subgroups, Twin
from shapshift.tables.facts import ColumnFacts
from shapshift.tables.roles import SetAside


@dataclass(frozen=True)
class Mismatch:
    """Two periods that cover different parts of the year, or of the week."""

    cycle: str  # "year" or "week"
    shared: str  # "January to August"
    # Each side's figure over that part, before `Figures.sizes`; None if only that was compared.
    means: Pair | None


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
    mismatch: Mismatch | None = None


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
    def level_p(self) -> float:
        """The figure that is explained: the mean, the total or the ratio."""
        return float(self.figures.levels[0])

    @property
    def level_q(self) -> float:
        return float(self.figures.levels[1])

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
        """For the levels, the shift and its parts."""
        level = max(abs(self.level_p), abs(self.level_q))
        change = max(abs(self.shift), float(np.abs(self.figures.every_value).max()))
        kind, unit = self.setting.output_kind, self.names.unit
        if self.is_total:
            kind, unit = "value", None if unit == "%" else unit
        return Scale.of(kind, unit, level, change)

    @cached_property
    def mean_scale(self) -> Scale:
        """For the means of subgroups, which differs from `scale` where that is of totals."""
        if not self.is_total:
            return self.scale
        level = max(abs(self.mean_p), abs(self.mean_q))
        change = max(abs(self.mean_q - self.mean_p), level / 10)
        return Scale.of(self.setting.output_kind, self.names.unit, level, change)

    @property
    def is_total(self) -> bool:
        return self.extras.sizes is not None

    @property
    def is_split(self) -> bool:
        """Whether the shift is told in parts: where more than the mix was asked about, or found."""
        is_asked = "metric" in self.setting.options or self.extras.regime in ("models", "input")
        return any(own.clear or is_asked or self.is_total for own in self.figures.segments)

    @property
    def extras(self) -> Parts:
        return self.figures.parts or Parts()

    @property
    def mean_name(self) -> str:
        """What a subgroup's mean is called."""
        return "mean" if self.is_total else self.output_name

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
        values[bands] = (np.diff(figures.reach, axis=0)[0] * gaps)[bands] * figures.sizes.mean()
        pairs = (
            zip(*own.tolist(), strict=True) for own in (figures.rows, figures.reach, figures.mean)
        )
        return list(map(Subgroup, range(len(values)), tree.paths, *pairs, values.tolist()))

    @cached_property
    def records(self) -> list[Factor]:
        """The factors of the mix, largest |value| first."""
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

    @cached_property
    def segments(self) -> list[Segment]:
        """The factors of behaviour, all rows first, and then any volume."""
        first, paths = len(self.tree.conditions), (*self.tree.segments, ())
        shown = self._shown[len(self.ranked) :]
        return [
            Segment(
                own.kind,
                Subgroup(first + at, paths[at], own.rows, own.reach, own.mean),
                *(own.change, own.value, shown[at], own.margin, own.clear),
            )
            for at, own in enumerate(self.figures.segments)
        ]

    @cached_property
    def every_factor(self) -> list[AnyFactor]:
        """Of every kind, largest |value| first."""
        both: list[AnyFactor] = [*self.records, *self.segments]
        return sorted(both, key=lambda factor: -abs(factor.value))

    def factor(self, node: int) -> Factor:
        return self._by_node[node]

    def segment(self, node: int) -> Segment | None:
        return next((own for own in self.segments if own.node == node), None)

    def any_factor(self, node: int) -> AnyFactor:
        return self.segment(node) or self.factor(node)

    @cached_property
    def parts(self) -> pd.DataFrame:
        """The mix, with what is unexplained; behaviour; and, for a total, volume."""
        margin = self.figures.shift_margin
        extras = self.figures.parts or Parts(mix=(self.shift - margin, self.shift + margin))
        behaviour = sum(own.value for own in self.segments if own.kind == "behaviour")
        rows = {
            "mix": (self.shift - sum(own.value for own in self.segments), *extras.mix),
            "behaviour": (behaviour, *extras.behaviour),
        }
        for own in self.segments[-1:] if self.is_total else ():
            rows["volume"] = (own.value, own.value - own.margin, own.value + own.margin)
        table = pd.DataFrame.from_dict(rows, "index", float, ["value", "low", "high"])
        return table.rename_axis("part")

    def shown_part(self, part: str) -> float:
        """One of `parts`, rounded so that they add up."""
        if part == "mix":
            return self.shown_shift - sum(own.shown for own in self.segments)
        return sum(own.shown for own in self.segments if own.kind == part)

    def title(self, factor: AnyFactor) -> str:
        """A factor in a few words: its column, or its condition."""
        if isinstance(factor, Segment):
            if factor.kind == "volume":
                return "Volume"
            return (
                self.phrases.subgroup(factor.rows.conditions)
                if factor.rows.conditions
                else "Everywhere"
            )
        return (
            self.names.column(factor.column)
            if factor.bands
            else self.phrases.condition(factor.condition)
        )

    def withholds(self, rows: AnyFactor | Subgroup) -> bool:
        """Whether these are too few rows to name. See `report.privacy`."""
        return False

    @property
    def shown_shift(self) -> float:
        """The difference between the levels as they are written."""
        return self.scale.rounded(self.level_q) - self.scale.rounded(self.level_p)

    @property
    def shown_unexplained(self) -> float:
        return self._shown[-1]

    def subgroup(self, node: int) -> str:
        """A node's rows, in words."""
        return self.phrases.subgroup(() if self.segment(node) else self.tree.paths[node])

    def condition(self, node: int) -> str:
        """A factor's condition, in words."""
        if segment := self.segment(node):
            return self.phrases.subgroup(segment.rows.conditions)
        return self.phrases.condition(self.tree.condition(node))

    @cached_property
    def factors(self) -> pd.DataFrame:
        """A row per factor, largest |value| first."""
        every = self.every_factor
        p, q, value, margin = np.reshape([(*f.shares, f.value, f.margin) for f in every], (-1, 4)).T
        return pd.DataFrame(
            {
                "node": np.array([factor.node for factor in every], np.int64),
                "given": _text(self.subgroup(factor.node) for factor in every),
                "condition": _text(self.condition(factor.node) for factor in every),
                "feature": _text(factor.column for factor in every),
                "p": p,
                "q": q,
                "value": value,
                "low": value - margin,
                "high": value + margin,
                "clear": np.array([factor.clear for factor in every], np.bool_),
                "kind": _text(factor.kind for factor in every),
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
        values = np.concatenate(
            [
                self.figures.value[self.ranked],
                [own.value for own in self.figures.segments],
                [self.unexplained],
            ]
        )
        return self.scale.apportioned(values, self.shown_shift).tolist()


def _text(values: Any) -> Any:
    return pd.array(list(values), dtype="str")
