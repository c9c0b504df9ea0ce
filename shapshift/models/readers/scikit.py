"""scikit-learn's trees, forests and gradient boosting."""

from dataclasses import replace
from typing import Any

import numpy as np

from shapshift.models.features import Feature
from shapshift.models.pipelines import Block, trace
from shapshift.models.readers.base import (
    Ask,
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
from shapshift.trees.form import LEAF, Forest, Tree, checked_tree

_NUMERIC_MODULES = ("linear_model", "svm", "neural_network", "neighbors", "naive_bayes")
_BY_BITSET, _BY_HASH = 1, 2  # the kinds of a split on categories


def read_scikit(estimator: Any) -> Reader:
    def is_ensemble(family: str) -> bool:
        return is_a(estimator, "sklearn.ensemble", f"{family}Classifier", f"{family}Regressor")

    if is_a(estimator, "sklearn.tree", "BaseDecisionTree"):
        return _ForestReader(estimator, [estimator], "Decision tree")
    if is_ensemble("RandomForest"):
        return _ForestReader(estimator, estimator.estimators_, "Random forest")
    if is_ensemble("ExtraTrees"):
        return _ForestReader(estimator, estimator.estimators_, "Extra trees")
    if is_ensemble("GradientBoosting"):
        return _BoostingReader(estimator)
    if is_ensemble("HistGradientBoosting"):
        return _HistogramReader(estimator)
    reader = Reader(estimator)
    module = type(estimator).__module__
    reader.takes_numbers = module.startswith(tuple(f"sklearn.{m}" for m in _NUMERIC_MODULES))
    return reader


def read_tree(tree: Any, width: int, scale: float = 1.0) -> Tree:
    """One of scikit-learn's low-level `Tree` objects, checked."""
    if tree.node_count > tree.capacity or tree.children_left.min(initial=0) < LEAF:
        raise misfit()
    return checked_tree(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left,
        value=tree.value * scale,
        cover=tree.weighted_n_node_samples,
        categories=_left_categories(tree),
        feature_count=width,
    )


def _left_categories(tree: Any) -> dict[int, np.ndarray]:
    """By node. Only trees from scikit-learn 1.10 on have any."""
    kinds = np.asarray(getattr(tree, "split_kind", ()))
    if not (kinds > 0).any():
        return {}
    words, hashed = tree._left_cat_bitset, np.flatnonzero(kinds == _BY_HASH)
    sets = {node: set_bits(words[node]) for node in np.flatnonzero(kinds == _BY_BITSET).tolist()}
    counts = tree._n_categories[tree.feature[hashed]]
    require_size(int(counts.sum()))
    for node, count in zip(hashed.tolist(), counts, strict=True):
        # Extra trees keep only a seed, and send a code left if its "lowbias32" hash is odd.
        mixed = np.arange(count, dtype=np.uint32) ^ words[node, 0]
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
            mixed = (mixed ^ (mixed >> shift)) * np.uint32(factor)
        sets[node] = np.flatnonzero((mixed ^ (mixed >> 16)) & 1)
    return sets


class _TreeReader(Reader):
    takes_numbers = True

    def study(self, ask: Ask) -> None:
        """Its classes tell all."""

    def encoded(self, block: Block) -> Block:
        """After the estimator's own encoder of categories, which moves them to the front."""
        encoder = getattr(self.estimator, "_preprocessor", None)
        traced = trace(encoder, block)
        if encoder is not None and any(feature.is_opaque for feature in traced.features):
            raise Unreadable("their categories come from a step that ShapShift cannot follow")
        return traced


class _ForestReader(_TreeReader):
    def __init__(self, estimator: Any, members: list[Any], family: str) -> None:
        super().__init__(estimator)
        self._members = members
        self.describe(family, len(members))
        if members[0] is estimator:
            self.name = self.name.replace("1 tree", f"{estimator.get_n_leaves():,} leaves")

    def trace(self, block: Block) -> list[Feature]:
        features = super().trace(self.encoded(block))
        is_categorical = getattr(self.estimator, "is_categorical_", None)
        if is_categorical is None:
            return features
        # These trees number the columns as they were before the encoder.
        return [features[at] for at in np.argsort(np.argsort(~is_categorical, kind="stable"))]

    def check(self) -> None:
        for member in self._members:
            read_tree(member.tree_, self.estimator.n_features_in_)

    def read_trees(self) -> Reading:
        require_size(sum(member.tree_.node_count for member in self._members))
        width = self.estimator.n_features_in_
        trees = tuple(read_tree(member.tree_, width) for member in self._members)
        if self.heads:
            trees = tuple(map(self._by_head, trees))
        base, first_output = np.zeros(trees[0].value.shape[1]), np.zeros(len(trees), np.int32)
        forest = Forest(trees, width, base, first_output, len(trees))
        return Reading(forest, identity, None if self.heads else largest)

    def _by_head(self, tree: Tree) -> Tree:
        classes = self.estimator.classes_
        chances = tree.value.reshape(len(tree.value), len(classes), -1).swapaxes(0, 1)
        return replace(tree, value=self.of_heads(list(chances), classes))


class _BoostingReader(_TreeReader):
    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.describe("Gradient boosting", estimator.estimators_.size)

    def check(self) -> None:
        model, width = self.estimator, self.estimator.n_features_in_
        spans = {read_tree(member.tree_, width).value.shape[1] for member in model.estimators_.flat}
        outputs = model._raw_predict_init(np.zeros((1, width), np.float32)).shape[1]
        if spans != {1} or model.estimators_.shape[1] != outputs:
            raise misfit()

    def read_trees(self) -> Reading:
        model, width = self.estimator, self.estimator.n_features_in_
        if model.init not in (None, "zero"):
            raise Unreadable("they add to the predictions of another model, its init")
        members = model.estimators_.ravel()
        require_size(sum(member.tree_.node_count for member in members))
        trees = [read_tree(member.tree_, width, model.learning_rate) for member in members]
        base = model._raw_predict_init(np.zeros((1, width), np.float32))
        forest = boosted(trees, width, base, np.float32)
        if self.classes is None:
            return Reading(forest, identity, takes_missing=False)
        if len(self.classes) > 2:
            return Reading(forest, softmax, largest, takes_missing=False)
        slope = 2 if model.loss == "exponential" else 1
        return Reading(
            forest,
            lambda raw: both_classes(sigmoid(slope * raw)),
            lambda raw: raw[:, 0] >= 0,
            takes_missing=False,
        )


class _HistogramReader(_TreeReader):
    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        count = estimator.n_iter_ * estimator.n_trees_per_iteration_
        self.describe("Histogram gradient boosting", count)

    def trace(self, block: Block) -> list[Feature]:
        return super().trace(self.encoded(block))

    def check(self) -> None:
        model = self.estimator
        is_categorical = model._bin_mapper.is_categorical_ != 0
        if len(is_categorical) != model.n_features_in_:
            raise misfit()
        for member in (member for iteration in model._predictors for member in iteration):
            tree = read_predictor(member, model.n_features_in_)
            if not is_categorical[tree.feature[list(tree.categories)]].all():
                raise misfit()

    def read_trees(self) -> Reading:
        model, width = self.estimator, self.estimator.n_features_in_
        members = [member for iteration in model._predictors for member in iteration]
        require_size(sum(len(member.nodes) for member in members))
        trees = [read_predictor(member, width) for member in members]
        forest = boosted(trees, width, model._baseline_prediction, np.float64)
        if self.classes is None:
            return Reading(forest, np.exp if "margin" in self.outputs else identity)
        if len(self.classes) > 2:
            return Reading(forest, softmax, largest)
        return Reading(forest, lambda raw: both_classes(sigmoid(raw)), lambda raw: raw[:, 0] > 0)


def read_predictor(predictor: Any, width: int) -> Tree:
    """One of HistGradientBoosting's trees, checked."""
    nodes, bitsets = predictor.nodes, np.asarray(predictor.raw_left_cat_bitsets, "<u4")
    is_split = nodes["is_leaf"] == 0
    sets = np.flatnonzero(is_split & (nodes["is_categorical"] != 0))
    if len(sets) and (bitsets.shape[1:] != (8,) or nodes["bitset_idx"][sets].max() >= len(bitsets)):
        raise misfit()
    return checked_tree(
        left=np.where(is_split, nodes["left"].astype(np.int64), -1),
        right=nodes["right"],
        feature=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        value=nodes["value"],
        cover=nodes["count"],
        categories={int(node): set_bits(bitsets[nodes["bitset_idx"][node]]) for node in sets},
        feature_count=width,
    )
