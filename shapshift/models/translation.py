"""A tree's splits as conditions on the user's own columns, units and labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pandas.api.types import infer_dtype

from shapshift.models.features import Blank, Feature, rounded
from shapshift.models.vocabulary import loose_label
from shapshift.tables.columns import Label, as_numbers, kind_of
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.trees.form import LEAF, Tree

# Up to this many labels are listed even if the other side has fewer.
_SHORT_LIST = 5
_MOST_STAND_INS = 2
_SIGN = np.uint64(1 << 63)


class _Column(NamedTuple):
    """What the tables say about a feature's column, which is needed after they are gone."""

    is_boolean: bool
    spellings: dict[Label, Label]  # of its numbers, if the table holds them as text
    stand_ins: np.ndarray  # values that the model blanks
    has_missing: bool  # known only where there are stand-ins


class Translator:
    def __init__(self, features: Sequence[Feature], dtype: type) -> None:
        self._features, self._dtype = features, dtype
        self._columns = {
            index: _survey(feature)
            for index, feature in enumerate(features)
            if not feature.is_opaque and not feature.vocabulary
        }

    def conditions(self, tree: Tree) -> list[Condition | None] | None:
        conditions: list[Condition | None] = [None] * len(tree.left)
        splits = np.flatnonzero(tree.left != LEAF)
        for index in np.unique(tree.feature[splits]).tolist():
            feature, nodes = self._features[index], splits[tree.feature[splits] == index].tolist()
            if feature.is_opaque:
                return None
            found: Sequence[Condition | None]
            if feature.vocabulary:
                found = self._on_labels(feature, tree, nodes)
            else:
                found = self._on_numbers(feature, self._columns[index], tree, nodes)
            for node, condition in zip(nodes, found, strict=True):
                if condition is None:
                    return None
                conditions[node] = condition
        return conditions

    def _on_labels(self, feature: Feature, tree: Tree, nodes: list[int]) -> list[Membership]:
        vocabulary = feature.vocabulary
        assert vocabulary is not None
        values = feature.slot_values(self._dtype)
        labels = np.array(list(vocabulary.slots), object)
        slots = np.array(list(vocabulary.slots.values()), np.intp)
        made: dict[bytes, Membership] = {}  # Large trees repeat their splits.
        conditions = []
        for node in nodes:
            goes_left = _goes_left(tree, node, values)
            if (key := goes_left.tobytes()) not in made:
                outside = bool(goes_left[vocabulary.unseen])
                is_listed = goes_left[slots] != outside
                # Listing the other side moves only labels that neither table nor model has.
                longest = 0 if vocabulary.refuses_unseen else _SHORT_LIST
                if is_listed.sum() > max(longest, (~is_listed).sum()) and not is_listed.all():
                    outside, is_listed = not outside, ~is_listed
                missing = bool(goes_left[vocabulary.gap_slot])
                made[key] = Membership(
                    vocabulary.header, tuple(labels[is_listed]), outside, missing
                )
            conditions.append(made[key])
        return conditions

    def _on_numbers(
        self, feature: Feature, column: _Column, tree: Tree, nodes: list[int]
    ) -> list[Condition | None]:
        assert feature.source is not None
        header = feature.source.header
        thresholds, which = np.unique(tree.threshold[nodes], return_inverse=True)
        limits = _limits(feature, thresholds, self._dtype)[which].tolist()
        stand_ins = column.stand_ins.tolist()
        probes = rounded(feature.compute(np.array([np.nan, 0, 1, *stand_ins])), self._dtype)
        routes = np.where(
            np.isnan(probes), tree.missing_left[nodes, None], probes <= tree.threshold[nodes, None]
        ).tolist()
        conditions: list[Condition | None] = []
        for node, limit, route in zip(nodes, limits, routes, strict=True):
            has_set = node in tree.categories
            missing, zero, one, *others = (
                _goes_left(tree, node, probes).tolist() if has_set else route
            )
            if column.is_boolean:
                conditions.append(Membership(header, (True,) * (zero != one), zero, missing))
            elif has_set and feature.is_unscaled:
                codes = set(tree.categories[node].tolist()) - set(stand_ins)
                codes |= {value for value, left in zip(stand_ins, others, strict=True) if left}
                labels = tuple(column.spellings.get(code, code) for code in sorted(codes))
                conditions.append(Membership(header, labels, missing=missing))
            elif has_set:
                conditions.append(None)
            else:
                conditions.append(_threshold(header, limit, missing, column, others))
        return conditions


def _threshold(
    header: str, limit: float, missing: bool, column: _Column, routes: list[bool]
) -> Condition | None:
    """`routes` says whether each stand-in goes left. A condition has room for one exception."""
    pairs = zip(column.stand_ins.tolist(), routes, strict=True) if routes else ()
    exceptions = [(value, left) for value, left in pairs if left != (value <= limit)]
    if len(routes) >= _MOST_STAND_INS + 1 or len(exceptions) > 1:
        return None
    stand_in = None
    if exceptions:
        if exceptions[0][1] != missing and column.has_missing:
            return None
        stand_in, missing = exceptions[0]
    if limit != limit:  # No number goes left.
        return Threshold(header, np.inf, above=True, missing=missing, stand_in=stand_in)
    if limit == np.inf and stand_in is None:
        return Membership(header, (), outside=True, missing=missing)
    return Threshold(header, limit, missing=missing, stand_in=stand_in)


def _goes_left(tree: Tree, node: int, values: np.ndarray) -> np.ndarray:
    if node in tree.categories:
        passes = np.isin(np.floor(values), tree.categories[node])
    else:
        passes = values <= tree.threshold[node]
    return np.where(np.isnan(values), tree.missing_left[node], passes)


def _limits(feature: Feature, thresholds: np.ndarray, dtype: type) -> np.ndarray:
    """The largest float64 that goes left at each threshold; NaN if none does.

    Inverting a scaler rounds differently from applying it, so this bisects through the steps as
    they run, on the 64 bits of a float ordered as whole numbers.
    """
    if feature.is_unscaled and dtype is np.float64:
        return thresholds
    if feature.is_unscaled:
        return _float32_limits(thresholds)
    lowest, highest = _ordered(np.array([-np.inf, np.inf]))
    keys = np.zeros(len(thresholds), np.uint64)
    for bit in range(63, -1, -1):
        trial = keys | np.uint64(1 << bit)
        values = rounded(feature.compute(_unordered(trial), blanks=False), dtype)
        passes = (trial < lowest) | ((trial <= highest) & (values <= thresholds))
        keys = np.where(passes, trial, keys)
    return _unordered(keys)


def _float32_limits(thresholds: np.ndarray) -> np.ndarray:
    """Halfway to the next float32, or just under that if a tie would round up."""
    below = rounded(thresholds, np.float32)
    with np.errstate(over="ignore"):
        below = np.where(below > thresholds, np.nextafter(below, -np.inf), below)
        above = np.nextafter(below, np.inf).astype(np.float64)
    halfway = (below.astype(np.float64).clip(-(2.0**128)) + above.clip(max=2.0**128)) / 2
    is_left = rounded(halfway, np.float32) <= below
    return np.where(is_left, halfway, np.nextafter(halfway, -np.inf))


def _ordered(values: np.ndarray) -> np.ndarray:
    bits = values.view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def _unordered(keys: np.ndarray) -> np.ndarray:
    return np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)


def _survey(feature: Feature) -> _Column:
    source = feature.source
    assert source is not None
    is_boolean = all(infer_dtype(column) == "boolean" for column in source.columns)
    is_text = not is_boolean and any(kind_of(column) == "category" for column in source.columns)
    spellings = {loose_label(label): label for label in source.found} if is_text else {}
    blanks = [float(step.value) for step in feature.steps if isinstance(step, Blank)]
    if not blanks:
        return _Column(is_boolean, spellings, np.empty(0), False)
    if feature.is_unscaled and all(isinstance(step, Blank) for step in feature.steps):
        return _Column(is_boolean, spellings, np.unique(blanks), False)
    # Which values a later step blanks depends on the arithmetic before it: look for them.
    values = np.concatenate([as_numbers(column) for column in source.columns])
    is_missing = np.isnan(values)
    is_blanked = (feature.compute(values) != feature.compute(values, blanks=False)) & ~is_missing
    stand_ins = np.unique(values[is_blanked])[: _MOST_STAND_INS + 1]
    return _Column(is_boolean, spellings, stand_ins, bool(is_missing.any()))
