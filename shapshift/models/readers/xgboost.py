"""XGBoost's boosters and wrappers, read from their saved form."""

import json
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.features import Blank, Feature, coded
from shapshift.models.inputs import Input, Vocabulary, holds_text, loose_label
from shapshift.models.pipelines import Block
from shapshift.models.readers.base import (
    MAX_NODES,
    Link,
    Reader,
    Reading,
    Unreadable,
    both_classes,
    identity,
    is_a,
    largest,
    misfit,
    require_size,
    sigmoid,
    softmax,
)
from shapshift.models.readers.ubjson import read_ubjson
from shapshift.tables.columns import Label
from shapshift.trees.form import Forest, Tree, checked_tree

# XGBoost's files omit `missing=`, so the loaders keep it in this attribute of the booster.
MISSING_ATTRIBUTE = "shapshift_missing"
_LARGEST_CODE = 2**24  # XGBoost's own limit

_LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary:logistic", "reg:logistic"), sigmoid),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), np.exp),
    **dict.fromkeys(("survival:cox", "survival:aft"), np.exp),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), softmax),
    "binary:hinge": lambda raw: (raw > 0).astype(np.float64),
}


class XGBoostReader(Reader):
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        is_wrapper = not is_a(estimator, "xgboost", "Booster")
        self._booster = booster = estimator.get_booster() if is_wrapper else estimator
        learner = read_ubjson(booster.save_raw("ubj"))["learner"]
        self.names, self.width = booster.feature_names, booster.num_features()
        self._objective = learner["objective"]["name"]
        missing = estimator.missing if is_wrapper else booster.attr(MISSING_ATTRIBUTE)
        self._missing = float(np.nan if missing is None else missing)
        # After early stopping a wrapper predicts with its best trees, and a booster with all.
        best = booster.attr("best_iteration") if is_wrapper else None
        self._rounds = 0 if best is None else int(best) + 1

        sizes = learner["learner_model_param"]
        self._output_count = max(int(sizes["num_class"]), int(sizes["num_target"]), 1)
        is_classifier = self._objective.startswith(("binary:logistic", "binary:hinge", "multi:"))
        if is_wrapper:
            is_classifier = is_a(estimator, "xgboost", "XGBClassifier")
        is_classifier &= int(sizes["num_target"]) <= 1
        self.classes = tuple(range(max(self._output_count, 2))) if is_classifier else None
        self.outputs = ("value", "margin") if self._objective in _LINKS else ("value",)
        if is_classifier:
            self.outputs = {
                "binary:hinge": ("label", "margin"),
                "binary:logitraw": ("margin", "label"),
            }.get(self._objective, ("probability", "label", "entropy", "margin"))

        trees = learner["gradient_booster"].get("gbtree", learner["gradient_booster"])["model"]
        # As lists, since arrays would keep the whole saved model in memory.
        self._stored_labels = [
            {key: np.asarray(values).tolist() for key, values in stored.items()}
            for stored in trees.get("cats", {}).get("enc", [])
        ]
        self._tree_count = len(trees.get("trees", ()))
        self._categories: dict[int, pd.Index] = {}
        self._forest: Forest | Unreadable
        try:
            self._forest = self._read(learner, trees)
            self.describe("XGBoost", len(self._forest.trees))
        except Unreadable as reason:
            self._forest, self.name = reason, "XGBoost model"

    def _run(self, rows: Any, kind: str) -> np.ndarray:
        from xgboost import DMatrix

        if isinstance(rows, pd.DataFrame) and self._categories:
            # As codes, since XGBoost garbles labels that are not ASCII when it matches them.
            rows = rows.copy(deep=False)
            for index, categories in self._categories.items():
                codes = rows.iloc[:, index].cat.set_categories(categories).cat.codes
                rows.isetitem(index, codes.where(codes >= 0))
            rows = rows.to_numpy(np.float32, na_value=np.nan)
        options = {"validate_features": False, "iteration_range": (0, self._rounds)}
        if isinstance(self._forest, Unreadable):  # A linear booster cannot predict in place.
            matrix = DMatrix(rows, missing=self._missing, enable_categorical=True)
            return self._booster.predict(matrix, output_margin=kind == "margin", **options)
        return self._booster.inplace_predict(
            rows, predict_type=kind, missing=self._missing, **options
        )

    def margin(self, rows: Any) -> np.ndarray:
        return self._run(rows, "margin")

    def predict(self, rows: Any) -> np.ndarray:
        if self._objective == "multi:softmax":
            return softmax(self.margin(rows))
        return self._per_class(self._run(rows, "value"))

    def label(self, rows: Any) -> np.ndarray:
        return largest(self.predict(rows)).astype(int)

    def _per_class(self, values: np.ndarray) -> np.ndarray:
        return both_classes(values) if self.classes and self._output_count == 1 else values

    def trace(self, block: Block) -> list[Feature]:
        features = []
        kinds = self._booster.feature_types or [None] * len(block.features)
        for index, (feature, kind) in enumerate(zip(block.features, kinds, strict=True)):
            stored = self._stored_labels[index] if self._stored_labels else {"values": []}
            is_direct = feature.is_unscaled and not feature.steps
            if stored["values"] and not is_direct:
                self._categories.clear()
                raise Unreadable("their categories come from a step that ShapShift cannot follow")
            if kind == "c" and is_direct and feature.source:
                labels = _labels(stored, feature.source)
                if labels:
                    unseen_as = _next_label(labels)
                    feature = coded(
                        feature, Vocabulary(feature.source, labels, unseen_as=unseen_as)
                    )
                    self._categories[index] = pd.Index(labels)
            feature = feature.as_number()
            if block.is_sparse:  # What a sparse matrix leaves out is missing, to XGBoost.
                feature = feature.then(Blank(0.0))
            if not np.isnan(self._missing):
                feature = feature.then(Blank(self._missing, dtype=np.float32))
            features.append(feature)
        return features

    def as_matrix(self, rows: Any) -> np.ndarray:
        matrix = super().as_matrix(rows)
        if hasattr(rows, "tocoo"):
            cells = rows.tocoo()
            matrix.fill(np.nan)
            matrix[cells.row, cells.col] = cells.data
        return Blank(self._missing, dtype=np.float32)(matrix)

    def check(self) -> None:
        if isinstance(self._forest, Unreadable) and self._tree_count:
            raise ShapShiftError(
                f"The model has more than the limit of {MAX_NODES:,} nodes. Add its predictions "
                "to the table, and use that column."
            )

    def read_trees(self) -> Reading:
        if isinstance(self._forest, Unreadable):
            raise self._forest
        convert = _LINKS.get(self._objective, identity)

        def link(raw: np.ndarray) -> np.ndarray:
            return self._per_class(convert(raw))

        def winner(raw: np.ndarray) -> np.ndarray:
            return largest(link(raw).astype(np.float32))

        return Reading(self._forest, link, winner, rounding=2e-6)

    def _read(self, learner: dict[str, Any], model: dict[str, Any]) -> Forest:
        if not model.get("trees"):
            raise Unreadable("it has none")
        count = model["iteration_indptr"][self._rounds] if self._rounds else len(model["trees"])
        members = model["trees"][:count]
        require_size(sum(len(member["left_children"]) for member in members))
        weights = learner["gradient_booster"].get("weight_drop", [1.0] * count)
        width = self._booster.num_features()
        trees = tuple(_tree(m, weight, width) for m, weight in zip(members, weights, strict=False))

        stored = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32)
        base = np.broadcast_to(stored.astype(np.float64), self._output_count).copy()
        if _LINKS.get(self._objective) is sigmoid:
            base = np.log(base / (1 - base))
        elif _LINKS.get(self._objective) is np.exp:
            base = np.log(base)
        first_output = np.array(model["tree_info"][:count], np.int32)
        spans = {tree.value.shape[1] for tree in trees}
        if len(trees) != len(first_output) or len(spans) > 1 or first_output.min() < 0:
            raise misfit()
        if first_output.max() + spans.pop() > len(base):
            raise misfit()
        return Forest(trees, width, base, first_output)


def _tree(member: dict[str, Any], weight: float, width: int) -> Tree:
    left, right = (np.array(member[f"{side}_children"], np.int64) for side in ("left", "right"))
    conditions = np.array(member["split_conditions"], np.float32)
    missing_left = np.array(member["default_left"], np.bool_)
    value: np.ndarray = conditions
    outputs = int(member["tree_param"]["size_leaf_vector"])
    if outputs > 1:
        leaf_values = np.array(member["leaf_weights"], np.float32).reshape(-1, outputs)
        value = leaf_values[np.where(left < 0, right, 0)]
    sets = zip(member["categories_segments"], member["categories_sizes"], strict=True)
    codes = np.array(member["categories"], np.int64)
    if ((codes < 0) | (codes >= _LARGEST_CODE)).any() or left.min(initial=0) < -1:
        raise misfit()
    categories = {
        node: codes[start : start + size]
        for node, (start, size) in zip(member["categories_nodes"], sets, strict=True)
    }
    # XGBoost sends a category set to the right, and ShapShift to the left.
    swapped = np.array(list(categories), np.intp)
    left[swapped], right[swapped] = right[swapped], left[swapped]
    missing_left[swapped] ^= True
    tree = checked_tree(
        left=left,
        right=right,
        feature=member["split_indices"],
        threshold=np.nextafter(conditions, np.float32(-np.inf)),  # It tests `<`, not `<=`.
        missing_left=missing_left,
        value=value.astype(np.float64) * float(weight),
        cover=member["sum_hessian"],
        categories=categories,
        feature_count=width,
    )
    return tree if member["sum_hessian"][0] > 0 else replace(tree, cover=None)


def _next_label(labels: list[Any]) -> Callable[[Label], int]:
    """XGBoost reads an unseen label as the next in sort order. Past the last, we say missing."""
    order = sorted(range(len(labels)), key=labels.__getitem__)
    ranked, is_text = [labels[slot] for slot in order], isinstance(labels[0], str)

    def slot_of(label: Label) -> int:
        label = str(label) if is_text else loose_label(label)
        if isinstance(label, str) != is_text:
            return len(labels)
        return [*order, len(labels)][bisect_left(ranked, label)]

    return slot_of


def _labels(stored: dict[str, Any], source: Input) -> list[Any]:
    """A categorical feature's labels in training order; none if it was trained on plain codes."""
    own = [c.cat.categories.tolist() for c in source.columns if c.dtype == "category"]
    if not stored["values"]:
        if own and all(labels == own[0] for labels in own) and len(own) == len(source.columns):
            return own[0]
        if holds_text(source):
            raise _labels_lost(source)
        return []
    if "offsets" not in stored:
        return stored["values"]
    data, spans = np.array(stored["values"]).astype(np.uint8).tobytes(), stored["offsets"]
    text = data.decode(errors="ignore")
    labels = [text[start:end] for start, end in pairwise(spans)]
    if data.isascii():
        return labels
    # The offsets count characters, but as many bytes were kept: the last labels are cut short.
    lengths = np.diff(spans).tolist()
    for candidate in own:
        if [len(str(x)) for x in candidate] == lengths and "".join(candidate).startswith(text):
            return candidate
    cut = [slot for slot, label in enumerate(labels) if len(label) < lengths[slot]]
    whole = labels[: cut[0]] if cut else labels
    is_sorted = whole == sorted(whole)
    spare = sorted({str(label) for label in source.found} - set(whole))
    spare = [label for label in spare if not is_sorted or label > max(whole, default="")]
    for slot in cut:
        fits = [x for x in spare if len(x) == lengths[slot] and x.startswith(labels[slot])]
        places = sum(lengths[other] == lengths[slot] for other in cut if other >= slot)
        is_certain = len(fits) == 1 and (places == 1 or labels[slot])
        if fits and not is_certain and not (is_sorted and (len(fits) == places)):
            raise _labels_lost(source)
        labels[slot] = fits[0] if fits else f"{labels[slot]}… ({slot})"
        spare = [label for label in spare if label != labels[slot]]
    return labels


def _labels_lost(source: Input) -> ShapShiftError:
    return ShapShiftError(
        f"XGBoost did not keep all the labels of column '{source.header}'. Make the column a "
        "pandas categorical with exactly the categories that it had in training."
    )
