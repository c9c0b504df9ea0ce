"""What a model's trees split on, as functions of one of the user's columns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shapshift.models.inputs import Input
from shapshift.models.vocabulary import Vocabulary

Step = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Fill:
    """Missing values become `value`."""

    value: Any

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), float(self.value), values)


@dataclass(frozen=True)
class Blank:
    """`value`, or anything `within` that distance of it, becomes missing."""

    value: Any
    within: float = 0.0
    dtype: type | None = None  # in which the two are compared

    def __call__(self, values: np.ndarray) -> np.ndarray:
        compared = values.astype(self.dtype or values.dtype, copy=False)
        return np.where(np.abs(compared - float(self.value)) <= self.within, np.nan, values)


class BlankBelow(Blank):
    """Anything under `value` becomes missing, as it does outside a logarithm's domain."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.where(values < self.value, np.nan, values)


@dataclass(frozen=True, eq=False)
class Feature:
    """The column's numbers, or its slots in `vocabulary`, passed through `steps`.

    On numbers, every step but `Fill` and `Blank` keeps the order, so that a threshold on the
    feature is a threshold on the column.
    """

    source: Input | None  # None if it mixes several columns
    steps: tuple[Step, ...] = ()
    vocabulary: Vocabulary | None = None
    dtype: np.dtype = field(default_factory=lambda: np.dtype(np.float64))  # as the library has it
    is_opaque: bool = False  # only the pipeline's own `transform` can compute it

    @property
    def is_unscaled(self) -> bool:
        """Whether it still holds the column's own values, gaps apart."""
        is_filled = all(isinstance(step, Fill | Blank) for step in self.steps)
        return is_filled and not self.is_opaque and self.vocabulary is None

    def then(self, *steps: Step, dtype: np.dtype | None = None) -> "Feature":
        return replace(self, steps=self.steps + steps, dtype=dtype or self.dtype)

    def compute(self, values: np.ndarray, blanks: bool = True) -> np.ndarray:
        with np.errstate(all="ignore"):
            for step in self.steps:
                if blanks or not isinstance(step, Blank):
                    values = step(values)
        return values

    def slot_values(self, dtype: type) -> np.ndarray:
        """What the trees see for each slot of the vocabulary."""
        assert self.vocabulary is not None
        return rounded(self.compute(np.arange(self.vocabulary.missing + 1)), dtype)

    def as_number(self) -> "Feature":
        """Note that the model computes with this feature."""
        if self.source and self.is_unscaled and self.source.takes == "anything":
            self.source.takes = "numbers"
        return self

    def as_text(self) -> "Feature":
        """Note that the model reads this feature as text, with "nan" for a missing value."""
        if self.source and self.is_unscaled and not self.steps:
            self.source.takes = "text"
        return self


def rounded(values: np.ndarray, dtype: type) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(dtype)


def coded(feature: Feature, vocabulary: Vocabulary) -> Feature:
    """A pandas categorical as boosters read it: a label's position, or missing if it has none."""
    assert feature.source is not None
    feature.source.takes, feature.source.vocabulary = "categorical", vocabulary
    return Feature(
        feature.source, (Blank(vocabulary.unseen), Blank(vocabulary.missing)), vocabulary
    )
