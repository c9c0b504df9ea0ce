"""What ShapShift asks of a model's last step. The defaults suit anything like scikit-learn."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.models.features import Feature
from shapshift.models.pipelines import Block
from shapshift.tables.columns import Label, as_label
from shapshift.trees.form import Forest, Tree

# Reading trees takes about 60 bytes a node. Larger models are scored by their library.
MAX_NODES = 20_000_000

Link = Callable[[np.ndarray], np.ndarray]


class Unreadable(Exception):
    """Why a tree model must be treated as a black box, as the end of a sentence."""


@dataclass(frozen=True, eq=False)
class Reading:
    """A model's trees, and how their raw predictions become its answers."""

    forest: Forest
    link: Link  # to what `Reader.predict` returns
    winner: Link | None = None  # to the predicted class's position
    takes_missing: bool = True
    rounding: float = 1e-10  # the relative error that the library makes in adding a tree


class Reader:
    """A fitted estimator that is known only by its answers."""

    takes_numbers = False

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.name = type(estimator).__name__
        self.names, self.width = recorded_columns(estimator)
        self.classes = _classes_of(estimator)
        self.outputs: tuple[str, ...] = ("value",)
        if self.classes is not None:
            has_probabilities = hasattr(estimator, "predict_proba")
            self.outputs = ("probability", "label", "entropy") if has_probabilities else ("label",)
            self.outputs += ("margin",) if hasattr(estimator, "decision_function") else ()

    def predict(self, rows: Any) -> Any:
        """Values, or probabilities; a classifier that has none gives 1 to its predicted class."""
        if self.classes is None:
            return self.estimator.predict(rows)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(rows)
        return np.ravel(self.label(rows))[:, None] == np.asarray(self.estimator.classes_)

    def margin(self, rows: Any) -> Any:
        return self.estimator.decision_function(rows)

    def label(self, rows: Any) -> Any:
        return self.estimator.predict(rows)

    def trace(self, block: Block) -> list[Feature]:
        """Note what the estimator needs of its inputs, and return the features of its trees."""
        return [f.as_number() if self.takes_numbers else f for f in block.features]

    def as_matrix(self, rows: Any) -> np.ndarray:
        """The estimator's input as its trees read it."""
        return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, np.float64)

    def read_trees(self) -> Reading | None:
        return None

    def check(self) -> None:
        """Refuse trees that would lead their library astray, whether or not we can read them."""

    def describe(self, family: str, trees: int) -> None:
        role = "regressor" if self.classes is None else "classifier"
        self.name = f"{family} {role}, {trees:,} tree{'s' * (trees != 1)}"


def is_a(thing: Any, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: if the library is not loaded, it did not make `thing`."""
    found = (getattr(sys.modules.get(module), name, None) for name in classes)
    return isinstance(thing, tuple(kind for kind in found if kind))


def optional_library(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ShapShiftError(
            f"This model needs {module}, which is not installed. Install it with: "
            f"pip install {'onnx onnxruntime' if 'onnx' in module else module}"
        ) from None


def misfit() -> ShapShiftError:
    return ShapShiftError("The model is damaged: its trees do not fit together. Save it again.")


def set_bits(words: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


def recorded_columns(estimator: Any) -> tuple[list[str] | None, int | None]:
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        return None, getattr(estimator, "n_features_in_", None)
    return [str(name) for name in names], len(names)


def _classes_of(estimator: Any) -> tuple[Label, ...] | None:
    classes = getattr(estimator, "classes_", None)
    if classes is None or len(classes) == 0:
        return None
    if np.ndim(classes[0]):
        raise ShapShiftError(
            "The model classifies several targets at once. Pass a function of the table that "
            "returns the prediction for one of them."
        )
    return tuple(as_label(label) for label in classes)


def require_size(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise Unreadable(f"they have more than {MAX_NODES:,} nodes")


def boosted(
    trees: Sequence[Tree], width: int, base: Any, dtype: type, divisor: float = 1.0
) -> Forest:
    """A forest whose trees add to each output in turn."""
    base = np.ravel(base).astype(np.float64)
    first_output = (np.arange(len(trees)) % len(base)).astype(np.int32)
    return Forest(tuple(trees), width, base, first_output, divisor, dtype)


def identity(raw: np.ndarray) -> np.ndarray:
    return raw


def sigmoid(raw: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-raw))


def softmax(raw: np.ndarray) -> np.ndarray:
    powers = np.exp(raw - raw.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def both_classes(positive: np.ndarray) -> np.ndarray:
    """The probability of the second class as a column for each class."""
    positive = np.ravel(positive)
    return np.stack([1 - positive, positive]).T


def largest(scores: np.ndarray) -> np.ndarray:
    """The best class's position; on a tie, the first."""
    return scores[:, 1] > scores[:, 0] if scores.shape[1] == 2 else scores.argmax(axis=1)
