"""What a shift holds besides its mix: behaviour, volume, and how predictions met outcomes."""

from dataclasses import dataclass
from typing import Literal

Pair = tuple[float, float]  # P, then Q; or an interval's ends
# Why the same row may score differently on the two sides: nobody knows, so it is estimated; there
# are two models; or the one model reads the columns that define the groups.
Regime = Literal["estimated", "models", "input"]


@dataclass(frozen=True)
class SegmentFigures:
    """A factor that is not of the mix: the behaviour of a segment of rows, or the volume."""

    kind: Literal["behaviour", "volume"]
    rows: tuple[int, int]
    reach: Pair
    mean: Pair
    change: float  # in the mean of its rows, like for like
    value: float
    margin: float
    clear: bool


@dataclass(frozen=True)
class Flips:
    """The decisions that a new model turns on, and off."""

    rows: tuple[int, int]
    shares: Pair


@dataclass(frozen=True)
class Outcomes:
    """Over the rows that have an outcome."""

    name: str | None  # the labels that are counted, if that needs saying
    kind: str  # as `Setting.output_kind`
    missing: tuple[int, int]  # rows with a prediction, and no outcome yet
    predicted: Pair
    actual: Pair
    actual_margin: float  # of its change
    gap_margin: float  # of the change in predicted less actual

    @property
    def gaps(self) -> Pair:
        return self.predicted[0] - self.actual[0], self.predicted[1] - self.actual[1]


@dataclass(frozen=True)
class Parts:
    regime: Regime | None = None
    inputs: tuple[str, ...] = ()  # whose direct effect is the behaviour
    is_paired: bool = False  # whether both sides are the same rows
    sizes: Pair | None = None  # of a total: each side's weight
    segments: tuple[SegmentFigures, ...] = ()  # as in `Subgroups`, then any volume
    # 95% intervals. An estimate that shows no change has an interval, and no factor.
    mix: Pair = (0.0, 0.0)
    behaviour: Pair = (0.0, 0.0)
    flips: Flips | None = None
    outcomes: Outcomes | None = None
