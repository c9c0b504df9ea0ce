"""What ShapShift asks of a model's last step. The defaults suit anything like scikit-learn."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.models.base import Head
from shapshift.models.features import Feature
from shapshift.models.functions import Scores, first_line
from shapshift.models.pipelines import Block
from shapshift.tables.columns import Label, as_label
from shapshift.trees.form import Forest, Tree

# Reading trees takes about 60 bytes a node. Larger models are scored by their library.
MAX_NODES = 20_000_000

Link = Callable[[np.ndarray], np.ndarray]
Ask = Callable[[Callable[[Any], Any]], Scores]  # a method's answer on some of the user's rows


class Unreadable(Exception):
    """Why a tree model must be treated as a black box, as the end of a sentence."""


class TooLarge(Unreadable):
    """The trees would take too much memory."""


@contextmanager
def reading_privately() -> Iterator[None]:
    """Around code that relies on a library's insides, which any version may change."""
    try:
        yield
    except (Unreadable, ShapShiftError):
        raise
    except Exception as error:
        raise Unreadable(f"they could not be read ({first_line(error)})") from error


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
    heads: tuple[Head, ...] = ()  # in place of `classes`, if it classifies several targets
    classes: tuple[Label, ...] | None = None
    is_own_margin = True

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.name = type(estimator).__name__
        self.names, self.width = recorded_columns(estimator)
        self.is_own_margin = not hasattr(estimator, "fit_predict")  # A cluster's number is none.
        self.outputs: tuple[str, ...] = ("value",)
        classes = getattr(estimator, "classes_", None)
        if classes is not None and len(classes):
            has_probabilities = hasattr(estimator, "predict_proba")
            self.outputs = ("probability", "label", "entropy") if has_probabilities else ("label",)
            self.classes = tuple(as_label(label) for label in classes)
        # Between three classes, the three margins of the pairs would pass for theirs.
        is_pairwise = getattr(estimator, "decision_function_shape", None) == "ovo"
        has_scores = hasattr(estimator, "decision_function")
        has_scores &= not (is_pairwise and len(self.classes or ()) > 2)
        self.outputs += ("margin",) if has_scores or _is_logarithmic(estimator) else ()
        if self.classes and np.ndim(classes[0]):  # type: ignore[index]
            self.take_targets(classes)  # type: ignore[arg-type]

    def take_targets(self, classes: Sequence[Sequence[Any]]) -> None:
        """Become a classifier of several targets, given each one's classes."""
        heads = []
        for output, own in enumerate(classes):
            labels = [as_label(label) for label in own]
            if len(labels) > 2:
                heads += [Head(output, label, f"{output}={label}") for label in labels]
            else:  # A flag that was never set in training is still a flag.
                heads.append(Head(output, 1 if labels == [0] else labels[-1], output))
        self.classes, self.heads = None, tuple(heads)
        self.outputs = tuple(output for output in self.outputs if output != "entropy")

    def study(self, ask: Ask) -> None:
        """Learn from its answers what its attributes do not tell."""
        if self.classes and (labels := ask(self.label)).ndim == 2 and np.isin(labels, (0, 1)).all():
            self.take_targets([(0, 1)] * labels.shape[1])

    def predict(self, rows: Any) -> Any:
        """Values, or probabilities; a classifier that has none gives 1 to its predicted class."""
        if self.classes is None and not self.heads:
            return self.estimator.predict(rows)
        if not hasattr(self.estimator, "predict_proba"):
            labels = self.label(rows)
            return labels if self.heads else np.ravel(labels)[:, None] == self.estimator.classes_
        chances = dense(self.estimator.predict_proba(rows))
        if self.heads and isinstance(chances, list):
            return self.of_heads(chances, self.estimator.classes_)
        return chances

    def of_heads(self, chances: Sequence[np.ndarray], classes: Sequence[Any]) -> np.ndarray:
        """A column for each head, from each target's probabilities and classes."""
        columns = []
        for output, label, _ in self.heads:
            places = [at for at, own in enumerate(classes[output]) if as_label(own) == label]
            columns.append(chances[output][:, places].sum(axis=1))
        return np.column_stack(columns)

    def margin(self, rows: Any) -> Any:
        if _is_logarithmic(self.estimator):
            return np.log(self.estimator.predict(rows))
        return self.estimator.decision_function(rows)

    def label(self, rows: Any) -> Any:
        return self.marked(dense(self.estimator.predict(rows)))

    def marked(self, labels: Any) -> Any:
        """Predicted labels; of several targets, as a column of 0 and 1 for each head."""
        if not self.heads:
            return labels
        labels = np.asarray(labels, object)
        return np.column_stack([labels[:, head.output] == head.label for head in self.heads])

    def trace(self, block: Block) -> list[Feature]:
        """Note what the estimator needs of its inputs, and return the features of its trees."""
        return [f.as_number() if self.takes_numbers else f for f in block.features]

    def as_matrix(self, rows: Any) -> np.ndarray:
        """The estimator's input as its trees read it."""
        return np.asarray(dense(rows), np.float64)

    def read_trees(self) -> Reading | None:
        return None

    def check(self) -> None:
        """Refuse trees that would lead their library astray, whether or not we can read them."""

    def describe(self, family: str, trees: int) -> None:
        role = "classifier" if self.classes or self.heads else "regressor"
        self.name = f"{family} {role}, {trees:,} tree{'s' * (trees != 1)}"


def is_a(thing: Any, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: if the library is not loaded, it did not make `thing`."""
    found = (getattr(sys.modules.get(module), name, None) for name in classes)
    return isinstance(thing, tuple(kind for kind in found if kind))


def dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def misfit() -> ShapShiftError:
    return ShapShiftError("The model is damaged: its trees do not fit together. Save it again.")


def set_bits(words: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


def recorded_columns(estimator: Any) -> tuple[list[str] | None, int | None]:
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        return None, getattr(estimator, "n_features_in_", None)
    return [str(name) for name in names], len(names)


def _is_logarithmic(estimator: Any) -> bool:
    """Whether it is one of scikit-learn's regressors with a logarithm as its link function."""
    if is_a(estimator, "sklearn.linear_model", "TweedieRegressor"):
        return estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0)
    if is_a(estimator, "sklearn.ensemble", "HistGradientBoostingRegressor"):
        return estimator.loss in ("poisson", "gamma")
    is_network = is_a(estimator, "sklearn.neural_network", "MLPRegressor")
    return is_a(estimator, "sklearn.linear_model", "PoissonRegressor", "GammaRegressor") or (
        is_network and estimator.out_activation_ == "exp"
    )


def require_size(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise TooLarge(f"they have more than {MAX_NODES:,} nodes")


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
