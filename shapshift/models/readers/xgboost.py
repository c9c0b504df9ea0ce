"""XGBoost's boosters and wrappers, read from their saved form."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.features import Blank, Feature
from shapshift.models.libraries import installed
from shapshift.models.pipelines import Block
from shapshift.models.readers.base import (
    MAX_NODES,
    Ask,
    Link,
    Reader,
    Reading,
    TooLarge,
    Unreadable,
    both_classes,
    identity,
    is_a,
    largest,
    misfit,
    reading_privately,
    require_size,
    sigmoid,
    softmax,
)
from shapshift.models.readers.xgboost_labels import by_stored_labels, by_table_labels, stored_labels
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
        learner = json.loads(booster.save_config())["learner"]
        self._is_linear = learner["gradient_booster"]["name"] == "gblinear"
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
        self.classes = tuple(range(max(self._output_count, 2))) if is_classifier else None
        self.outputs = ("value", "margin") if self._objective in _LINKS else ("value",)
        if is_classifier:
            self.outputs = {
                "binary:hinge": ("label", "margin"),
                "binary:logitraw": ("margin", "label"),
            }.get(self._objective, ("probability", "label", "entropy", "margin"))
        if is_classifier and int(sizes["num_target"]) > 1:
            self.take_targets([(0, 1)] * self._output_count)

        self._categories: dict[int, pd.Index] = {}
        self._forest: Forest | Unreadable | ShapShiftError
        try:
            with reading_privately():
                self._forest = self._read()
            self.describe("XGBoost", len(self._forest.trees))
        except (Unreadable, ShapShiftError) as reason:
            self._forest, self.name = reason, "XGBoost model"

    def study(self, ask: Ask) -> None:
        """Its configuration tells all."""

    def _run(self, rows: Any, kind: str) -> np.ndarray:
        from xgboost import DMatrix

        # With the training categories, the codes mean the same to every version.
        if (
            isinstance(rows, pd.DataFrame)
            and self._categories
            and all(
                rows.iloc[:, index].cat.categories.equals(categories)
                for index, categories in self._categories.items()
            )
        ):
            rows = rows.copy(deep=False)
            for index in self._categories:
                codes = rows.iloc[:, index].cat.codes
                rows.isetitem(index, codes.where(codes >= 0))
            rows = rows.to_numpy(np.float32, na_value=np.nan)
        options = {"validate_features": False, "iteration_range": (0, self._rounds)}
        if self._is_linear:  # It cannot predict in place.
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
        return self.margin(rows) > 0 if self.heads else largest(self.predict(rows)).astype(int)

    def _per_class(self, values: np.ndarray) -> np.ndarray:
        return both_classes(values) if self.classes and self._output_count == 1 else values

    def trace(self, block: Block) -> list[Feature]:
        features = []
        kinds = self._booster.feature_types or [None] * len(block.features)
        labelled = zip(block.features, kinds, stored_labels(self._booster), strict=True)
        for index, (feature, kind, stored) in enumerate(labelled):
            is_direct = feature.source and feature.is_unscaled and not feature.steps
            if stored is not None and not is_direct:
                self._categories.clear()
                raise Unreadable("their categories come from a step that ShapShift cannot follow")
            if stored is not None:
                feature = by_stored_labels(feature, stored, installed("xgboost"))
            elif kind == "c" and is_direct and self.names:  # An array can only have held codes.
                feature = by_table_labels(feature, self._largest_code(index))
            if kind == "c" and is_direct and feature.vocabulary:
                self._categories[index] = pd.Index(feature.vocabulary.originals)
            # Without a table it is not known whether the column has labels or their codes.
            is_open = kind == "c" and feature.source and not feature.source.columns
            feature = feature if is_open else feature.as_number()
            if block.is_sparse:  # What a sparse matrix leaves out is missing, to XGBoost.
                feature = feature.then(Blank(0.0))
            if not np.isnan(self._missing):
                feature = feature.then(Blank(self._missing, dtype=np.float32))
            features.append(feature)
        return features

    def _largest_code(self, feature: int) -> int:
        trees = self._forest.trees if isinstance(self._forest, Forest) else ()
        sets = (x for t in trees for node, x in t.categories.items() if t.feature[node] == feature)
        return max((int(codes.max(initial=0)) for codes in sets), default=0)

    def as_matrix(self, rows: Any) -> np.ndarray:
        matrix = super().as_matrix(rows)
        if hasattr(rows, "tocoo"):
            cells = rows.tocoo()
            matrix.fill(np.nan)
            matrix[cells.row, cells.col] = cells.data
        return Blank(self._missing, dtype=np.float32)(matrix)

    def check(self) -> None:
        if isinstance(self._forest, Forest) or self._is_linear:
            return
        if isinstance(self._forest, ShapShiftError):
            raise self._forest
        if isinstance(self._forest, TooLarge):
            raise ShapShiftError(
                f"The model has more than the limit of {MAX_NODES:,} nodes. Add its predictions "
                "to the table, and use that column."
            )
        # XGBoost itself wrote what we read, so only another version lacks a key that we expect.
        if not isinstance(self._forest.__cause__, KeyError | None):
            raise misfit()

    def read_trees(self) -> Reading:
        if not isinstance(self._forest, Forest):
            raise self._forest
        convert = _LINKS.get(self._objective, identity)

        def link(raw: np.ndarray) -> np.ndarray:
            return self._per_class(convert(raw))

        def winner(raw: np.ndarray) -> np.ndarray:
            return raw > 0 if self.heads else largest(link(raw).astype(np.float32))

        return Reading(self._forest, link, winner, rounding=2e-6)

    def _read(self) -> Forest:
        text = self._booster.save_raw("json").decode(errors="replace")
        learner = json.loads(text, object_hook=_compact, strict=False)["learner"]
        booster = learner["gradient_booster"]
        model = booster.get("gbtree", booster)["model"]
        if self._is_linear or not model["trees"]:
            raise Unreadable("it has none")
        count = model["iteration_indptr"][self._rounds] if self._rounds else len(model["trees"])
        members = model["trees"][:count]
        require_size(sum(len(member["left_children"]) for member in members))
        weights = booster.get("weight_drop", model.get("weight_drop")) or [1.0] * count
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


def _compact(member: dict[str, Any]) -> dict[str, Any]:
    """Each tree's lists become arrays as it is parsed, since lists take several times the room."""
    if "left_children" not in member:
        return member
    return {key: np.array(x) if isinstance(x, list) else x for key, x in member.items()}


def _tree(member: dict[str, Any], weight: float, width: int) -> Tree:
    left, right = (np.array(member[f"{side}_children"], np.int64) for side in ("left", "right"))
    conditions = np.array(member["split_conditions"], np.float32)
    missing_left = np.array(member["default_left"], np.bool_)
    value: np.ndarray = conditions
    outputs = int(member["tree_param"]["size_leaf_vector"])
    if outputs > 1 and "leaf_weights" not in member:  # Older versions have a row for each node.
        value = np.array(member["base_weights"], np.float32).reshape(-1, outputs)
    elif outputs > 1:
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
        cover=member.get("sum_hessian"),
        categories=categories,
        feature_count=width,
    )
    return tree if tree.cover is None or tree.cover[0] > 0 else replace(tree, cover=None)
