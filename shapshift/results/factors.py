"""A measured subgroup and a measured factor, as records. Pairs hold P, then Q."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from shapshift.results.parts import Pair
from shapshift.subgroups.base import Conditions
from shapshift.tables.conditions import Condition

_ENOUGH_ROWS = 30  # for a mean to be quoted


@dataclass(frozen=True, slots=True)
class Subgroup:
    node: int
    conditions: Conditions
    rows: tuple[int, int]
    reach: Pair  # its share of the side's weight
    mean: Pair  # NaN on a side where it has no rows
    value: float = 0.0  # a leaf's unexplained part, or what a band's change does by itself


@dataclass(frozen=True, slots=True)
class Factor:
    """A change in the share of `given` that meets `condition`; or, if there are `bands`, in a whole
    column, of which `condition` is the most telling cut."""

    given: Subgroup
    condition: Condition
    meeting: Subgroup
    rest: Subgroup
    bands: tuple[Subgroup, ...]
    value: float
    shown: float  # the value, rounded so that the figures on show add up
    margin: float  # half the width of its 95% interval
    clear: bool

    @property
    def node(self) -> int:
        return self.given.node

    @property
    def kind(self) -> Literal["share", "column"]:
        return "column" if self.bands else "share"

    @property
    def column(self) -> str:
        return self.condition.column

    @property
    def shares(self) -> Pair:
        """NaN on a side that has no rows in `given`."""
        pairs = zip(self.meeting.reach, self.given.reach, strict=True)
        p, q = (part / whole if whole else math.nan for part, whole in pairs)
        return p, q

    @property
    def grown(self) -> "Factor":
        """The same, with the condition that names the side that grew."""
        if not self.shares[1] < self.shares[0]:
            return self
        return replace(
            self, condition=self.condition.negated(), meeting=self.rest, rest=self.meeting
        )

    @property
    def means(self) -> Pair:
        """Of the rows that meet the condition, and of the rest: in Q, unless it has too few."""
        in_p, in_q = map(min, self.meeting.rows, self.rest.rows)
        side = int(in_q >= min(in_p, _ENOUGH_ROWS))
        return self.meeting.mean[side], self.rest.mean[side]

    @property
    def is_direct(self) -> bool:
        """Whether the shares and the means, read by themselves, point the way of the value."""
        return (
            not (self.shares[1] - self.shares[0]) * (self.means[0] - self.means[1]) * self.value < 0
        )


@dataclass(frozen=True, slots=True)
class Segment:
    """A factor that is not of the mix: how far some rows' behaviour changed beyond that of the
    wider segments, or how far everyone's did, or the volume."""

    kind: Literal["behaviour", "volume"]
    rows: Subgroup
    change: float  # in the mean of its rows, like for like
    value: float
    shown: float
    margin: float
    clear: bool

    @property
    def node(self) -> int:
        return self.rows.node

    @property
    def shares(self) -> Pair:
        return self.rows.reach

    @property
    def column(self) -> str | None:
        """That of its last condition."""
        return self.rows.conditions[-1].column if self.rows.conditions else None

    @property
    def grown(self) -> "Segment":
        return self


AnyFactor = Factor | Segment


def forces(factors: Sequence[AnyFactor]) -> Pair:
    """The sum of the values that raise the mean, and of those that lower it, as shown."""
    return sum(max(f.shown, 0) for f in factors), sum(min(f.shown, 0) for f in factors)


def merged(parts: Sequence[Subgroup], conditions: Conditions) -> Subgroup:
    def mean(side: int) -> float:
        filled = [part for part in parts if part.reach[side]]
        weight = sum(part.reach[side] for part in filled)
        return sum(p.reach[side] * p.mean[side] for p in filled) / weight if filled else math.nan

    rows = sum(part.rows[0] for part in parts), sum(part.rows[1] for part in parts)
    reach = sum(part.reach[0] for part in parts), sum(part.reach[1] for part in parts)
    value = sum(part.value for part in parts)
    return Subgroup(parts[0].node, conditions, rows, reach, (mean(0), mean(1)), value)
