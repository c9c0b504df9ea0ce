"""A model's own trees, fed straight from the user's columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shapshift.models.features import Feature
from shapshift.models.readers.base import Reading, Unreadable
from shapshift.models.translation import Translator
from shapshift.models.vocabulary import Vocabulary, missing_refused
from shapshift.tables.conditions import Condition
from shapshift.trees.form import LEAF, Forest, Tree
from shapshift.trees.routing import Router

_MOST_SET_FLAGS = 500_000_000  # The router keeps a byte for each code up to a set's largest.


class Trees:
    """`NativeTrees` for every library. `transform` is the pipeline's, for opaque features."""

    def __init__(
        self,
        reading: Reading,
        features: Sequence[Feature],
        transform: Callable[[pd.DataFrame], Any],
    ) -> None:
        forest = reading.forest
        if len(features) != forest.feature_count:
            raise Unreadable("the steps before them do not give the columns that they read")
        sets = (codes for tree in forest.trees for codes in tree.categories.values())
        if sum(int(codes.max(initial=0)) for codes in sets) > _MOST_SET_FLAGS:
            raise Unreadable("their category codes are too large")
        self._is_opaque = any(feature.is_opaque for feature in features)
        if not self._is_opaque:
            forest, features = _without_idle_labels(forest, features)
        self.router = Router(forest)
        self.link, self.winner = reading.link, reading.winner
        self.sources = [f.source.header if f.source else None for f in features]
        self._features, self._transform = features, transform
        self._takes_missing = reading.takes_missing
        self._translator = Translator(features, forest.dtype)
        self._lookups: dict[Vocabulary, list[tuple[int, np.ndarray]]] = {}
        for index, feature in enumerate(features):
            if feature.vocabulary and not self._is_opaque:
                values = feature.slot_values(forest.dtype)
                self._lookups.setdefault(feature.vocabulary, []).append((index, values))

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        matrix: np.ndarray = np.empty((len(self._features), len(table)), self.router.forest.dtype)
        with np.errstate(over="ignore"):  # Too large for float32 routes as infinity does.
            if self._is_opaque and len(table):
                matrix[:] = self._transform(table).T
            elif len(table):
                self._fill(matrix, table)
        if not self._takes_missing and matrix.size and np.isnan(matrix.min()):
            raise missing_refused(self.sources[np.isnan(matrix).any(axis=1).argmax()] or "?")
        return matrix

    def _fill(self, matrix: np.ndarray, table: pd.DataFrame) -> None:
        for row, feature in zip(matrix, self._features, strict=True):
            if feature.source and not feature.vocabulary:
                row[:] = feature.compute(feature.source.numbers(table))
        for vocabulary, lookups in self._lookups.items():
            codes, slots, _ = vocabulary.locate(table[vocabulary.header])
            codes = codes.astype(np.intp, copy=False)
            for index, values in lookups:
                values[slots].take(codes, out=matrix[index], mode="wrap")

    def conditions(self, tree: Tree) -> list[Condition | None] | None:
        return self._translator.conditions(tree)


def _without_idle_labels(
    forest: Forest, features: Sequence[Feature]
) -> tuple[Forest, Sequence[Feature]]:
    """Drop the one-hot features that no tree reads, keeping one for each column."""
    is_kept = np.zeros(len(features), np.bool_)
    firsts = {feature.vocabulary or index: index for index, feature in enumerate(features)}
    is_kept[list(firsts.values())] = True
    if is_kept.all():
        return forest, features
    for tree in forest.trees:
        is_kept[tree.feature[tree.left != LEAF]] = True
    number = np.maximum(np.cumsum(is_kept) - 1, 0).astype(np.int32)
    trees = tuple(replace(tree, feature=number[tree.feature]) for tree in forest.trees)
    kept = [features[index] for index in np.flatnonzero(is_kept).tolist()]
    return replace(forest, trees=trees, feature_count=len(kept)), kept
