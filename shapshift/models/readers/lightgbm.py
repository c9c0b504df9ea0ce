"""LightGBM's boosters and wrappers, read from their text form."""

import re
from functools import partial
from typing import Any

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.models.features import Blank, Feature, coded
from shapshift.models.inputs import holds_text
from shapshift.models.pipelines import Block
from shapshift.models.readers.base import (
    Ask,
    Link,
    Reader,
    Reading,
    Unreadable,
    boosted,
    both_classes,
    identity,
    is_a,
    largest,
    misfit,
    require_size,
    set_bits,
    sigmoid,
    softmax,
)
from shapshift.models.vocabulary import Vocabulary
from shapshift.tables.columns import as_label
from shapshift.trees.form import Tree, checked_tree

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as zero.
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of decision_type; the two above say what is missing
_NOTHING_IS_MISSING, _ZERO_IS_MISSING = 0, 1

Fields = dict[str, str]


class LightGBMReader(Reader):
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        is_wrapper = not is_a(estimator, "lightgbm", "Booster")
        self._booster = booster = estimator.booster_ if is_wrapper else estimator
        # Like `predict`, this stops at the best iteration.
        body, _, footer = booster.model_to_string().partition("\nend of trees")
        header, *self._members = map(_fields, body.split("\nTree="))
        self.width: int = booster.num_feature()
        names = booster.feature_name()
        self.names = None if names == [f"Column_{i}" for i in range(self.width)] else names
        declared = re.search(r"\[categorical_feature: ([\d,]+)\]", footer)
        self._declared = {int(index) for index in declared[1].split(",")} if declared else set()
        self._output_count = int(header["num_tree_per_iteration"])
        if self._output_count < 1 or int(header["num_class"]) != self._output_count:
            raise misfit()
        rounds = len(self._members) // self._output_count
        self._divisor = max(rounds, 1) if "average_output" in header else 1

        objective = header.get("objective", "custom")
        self._convert = _link(objective)
        self.classes = None
        self.outputs = ("value",) if self._convert is identity else ("value", "margin")
        is_classifier = objective.startswith(("binary", "multiclass"))
        if is_a(estimator, "lightgbm", "LGBMClassifier") and self._convert is not identity:
            self.classes = tuple(as_label(label) for label in estimator.classes_)
        elif is_classifier and not is_wrapper:
            self.classes = tuple(range(max(self._output_count, 2)))
        if self.classes:
            self.outputs = ("probability", "label", "entropy", "margin")
        self.describe("LightGBM", len(self._members))

    def study(self, ask: Ask) -> None:
        """It has one target."""

    def _run(self, rows: Any, raw_score: bool) -> np.ndarray:
        if isinstance(rows, np.ndarray):  # It would round whole numbers to float32.
            rows = rows.astype(np.float64, copy=False)
        return self._booster.predict(rows, raw_score=raw_score)

    def predict(self, rows: Any) -> np.ndarray:
        return self._per_class(self._run(rows, raw_score=False))

    def margin(self, rows: Any) -> np.ndarray:
        return self._run(rows, raw_score=True) / self._divisor

    def label(self, rows: Any) -> np.ndarray:
        return np.array(self.classes, object)[largest(self.predict(rows)).astype(int)]

    def _per_class(self, values: np.ndarray) -> np.ndarray:
        return both_classes(values) if self.classes and self._output_count == 1 else values

    def trace(self, block: Block) -> list[Feature]:
        features = list(block.features)
        for index, labels in self._categories(features).items():
            source = features[index].source
            if source is None or not features[index].is_unscaled or features[index].steps:
                raise Unreadable("their categories come from a step that ShapShift cannot follow")
            features[index] = coded(features[index], Vocabulary(source, labels))
            source.is_matched_by_library = True
        features = [feature.as_number() for feature in features]
        for index in self._zero_is_missing():
            features[index] = features[index].then(Blank(0.0, within=_ZERO))
        return features

    def _categories(self, features: list[Feature]) -> dict[int, list[Any]]:
        """LightGBM lists the labels of its pandas categoricals, but not whose they are."""
        lists = self._booster.pandas_categorical or []
        if not lists or any(feature.source is None for feature in features):
            if lists:
                raise Unreadable("their categories come from a step that ShapShift cannot follow")
            return {}
        sources = {i: f.source for i, f in enumerate(features) if f.source and f.is_unscaled}
        text = {index for index, source in sources.items() if holds_text(source)}
        typed = {i for i, s in sources.items() if any(c.dtype == "category" for c in s.columns)}
        for places in (text | typed, text | self._declared, text | typed | self._declared):
            if len(places) == len(lists):
                return dict(zip(sorted(places), lists, strict=True))
        if not any(source.columns for source in sources.values()):
            raise Unreadable("it is not known which columns are categorical")
        raise ShapShiftError(
            f"The model had {len(lists)} categorical columns, and LightGBM did not record which. "
            "Make them pandas categoricals, as they were in training."
        )

    def _zero_is_missing(self) -> set[int]:
        found: set[int] = set()
        for member in self._members:
            kinds = _numbers(member, "decision_type", np.int64)
            is_zero = ((kinds >> 2) == _ZERO_IS_MISSING) & ~(kinds & _IS_CATEGORICAL).astype(bool)
            if is_zero.any():
                found.update(_numbers(member, "split_feature", np.int64)[is_zero].tolist())
        return found

    def check(self) -> None:
        for member in self._members:
            _tree(member, self.width)
            linear = _numbers(member, "leaf_features", np.int64)
            if ((linear < 0) | (linear >= self.width)).any():
                raise misfit()

    def read_trees(self) -> Reading:
        if not self._members:
            raise Unreadable("it has none")
        if any(member.get("is_linear") == "1" for member in self._members):
            raise Unreadable("their leaves hold linear models")
        require_size(sum(2 * int(member["num_leaves"]) for member in self._members))
        trees = [_tree(member, self.width) for member in self._members]
        base = np.zeros(self._output_count)

        def link(raw: np.ndarray) -> np.ndarray:
            return self._per_class(self._convert(raw))

        forest = boosted(trees, self.width, base, np.float64, self._divisor)
        return Reading(forest, link, lambda raw: largest(link(raw)))


def _fields(block: str) -> Fields:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _numbers(fields: Fields, key: str, dtype: type = np.float64) -> np.ndarray:
    return np.fromstring(fields.get(key, ""), dtype, sep=" ")


def _link(objective: str) -> Link:
    name, *options = objective.split()
    if name in ("binary", "multiclassova", "cross_entropy"):
        slopes = [float(x.removeprefix("sigmoid:")) for x in options if x.startswith("sigmoid:")]
        return lambda raw: sigmoid(raw * slopes[0] if slopes else raw)
    if name in ("poisson", "gamma", "tweedie"):
        return np.exp
    if "sqrt" in options:
        return lambda raw: raw * np.abs(raw)
    links: dict[str, Link] = {
        "multiclass": softmax,
        "cross_entropy_lambda": partial(np.logaddexp, 0),
    }
    return links.get(name, identity)


def _tree(member: Fields, width: int) -> Tree:
    """The splits come first; then the leaves, which LightGBM numbers -1, -2 and so on."""
    kinds, limits = _numbers(member, "decision_type", np.int64), _numbers(member, "threshold")
    values = _numbers(member, "leaf_value")
    splits = len(kinds)
    if len(values) != splits + 1 or len(limits) != splits:
        raise misfit()

    def padded(array: np.ndarray, fill: int = 0) -> np.ndarray:
        return np.concatenate([array, np.full(splits + 1, fill, array.dtype)])

    def children(key: str) -> np.ndarray:
        nodes = _numbers(member, key, np.int64)
        if (nodes >= splits).any():
            raise misfit()
        return padded(np.where(nodes < 0, splits + ~nodes, nodes), -1)

    has_set = (kinds & _IS_CATEGORICAL) != 0
    bounds, words = (_numbers(member, key, np.int64) for key in ("cat_boundaries", "cat_threshold"))
    if has_set.any() and not (
        ((limits[has_set] >= 0) & (limits[has_set] < len(bounds) - 1)).all()
        and (np.diff(bounds, prepend=0, append=len(words)) >= 0).all()
    ):
        raise misfit()
    categories = {
        node: set_bits(words[bounds[int(limits[node])] : bounds[int(limits[node]) + 1]])
        for node in np.flatnonzero(has_set).tolist()
    }
    missing_left = np.where(kinds >> 2 == _NOTHING_IS_MISSING, limits >= 0, kinds & _DEFAULT_LEFT)
    beside_zero = np.where(limits < 0, np.nextafter(-_ZERO, -1), _ZERO)
    cover = np.concatenate([_numbers(member, "internal_count"), _numbers(member, "leaf_count")])
    return checked_tree(
        left=children("left_child"),
        right=children("right_child"),
        feature=padded(_numbers(member, "split_feature", np.int64)),
        threshold=padded(np.where(np.abs(limits) <= _ZERO, beside_zero, limits)),
        missing_left=padded((missing_left != 0) & ~has_set),
        value=np.concatenate([np.zeros(splits), values]),
        cover=cover if splits else np.ones(1),
        categories=categories,
        feature_count=width,
    )
