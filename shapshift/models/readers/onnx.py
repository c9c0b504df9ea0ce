"""An ONNX Runtime session, known by its predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.features import Feature
from shapshift.models.functions import as_columns
from shapshift.models.inputs import Input
from shapshift.models.libraries import optional_library
from shapshift.models.pipelines import Block
from shapshift.models.readers.base import Ask, Reader, largest, misfit
from shapshift.models.readers.onnx_labels import Expected, expected_labels
from shapshift.models.vocabulary import Vocabulary, missing_refused
from shapshift.tables.columns import Label, positions_in

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}
_LEAST_AGREEMENT = 0.8  # of the rows. A vote between pairs of classes can overrule the margins.


def _parsed(data: bytes) -> Any:
    return optional_library("onnx").load_model_from_string(data)


def check_graph(data: bytes, name: str) -> None:
    """Refuse a model that would read other files, or might never finish."""
    waiting = [_parsed(data)]
    while waiting:
        part = waiting.pop()
        if part.DESCRIPTOR.name == "TensorProto":
            if part.data_location or part.external_data:
                raise ShapShiftError(
                    f"'{name}' keeps its weights in other files. Export it as a single file."
                )
            continue
        if getattr(part, "op_type", None) == "Loop":
            raise ShapShiftError(
                f"'{name}' contains a loop, which might never end. Add the model's predictions to "
                "the table, and use that column."
            )
        if getattr(part, "op_type", "").startswith("TreeEnsemble"):
            _check_trees({attribute.name: attribute for attribute in part.attribute})
        for field, value in part.ListFields():
            if field.message_type:
                waiting += [value] if hasattr(value, "ListFields") else value


def _check_trees(attributes: dict[str, Any]) -> None:
    """ONNX Runtime follows a cycle for ever. Branches may rejoin, as in LightGBM's exports."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    def numbers(key: str) -> np.ndarray:
        return np.array(attributes[f"nodes_{key}"].ints, np.int64)

    children = np.stack([numbers("truenodeids"), numbers("falsenodeids")])
    if "nodes_treeids" in attributes:  # The older operators number each tree's nodes apart.
        trees = numbers("treeids") << 32
        parents, children = trees + numbers("nodeids"), trees + children
        is_inner = np.array([mode != b"LEAF" for mode in attributes["nodes_modes"].strings])
    else:
        parents = np.arange(children.shape[1])
        is_inner = np.stack([numbers("trueleafs"), numbers("falseleafs")]) == 0
    parents, is_inner = (np.broadcast_to(x, children.shape) for x in (parents, is_inner))
    nodes, ends = np.unique([parents[is_inner], children[is_inner]], return_inverse=True)
    ends = ends.reshape(2, -1).astype(np.int32)  # for NumPy 1, and older SciPy
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(nodes) + 1,) * 2)
    is_cyclic = connected_components(links, connection="strong")[0] <= len(nodes)
    if is_cyclic or (ends[0] == ends[1]).any() or (numbers("featureids") < 0).any():
        raise misfit()


class OnnxReader(Reader):
    def __init__(self, session: Any) -> None:
        self.estimator = session
        self._data = session._model_bytes or Path(session._model_path).read_bytes()
        self._feeds: list[tuple[str, np.dtype, int, bool]] = []  # name, type, columns, is flat
        for feed in session.get_inputs():
            width = feed.shape[1] if len(feed.shape) == 2 else 1
            if len(feed.shape) > 2 or not isinstance(width, int) or "tensor(" not in feed.type[:7]:
                raise ShapShiftError(
                    f"The model's input '{feed.name}' is not a table. Export it with inputs of "
                    "shape (rows, a fixed number of columns)."
                )
            kind = feed.type.removeprefix("tensor(").removesuffix(")")
            self._feeds.append(
                (feed.name, np.dtype(_DTYPES.get(kind, kind)), width, len(feed.shape) < 2)
            )
        self.width = sum(feed[2] for feed in self._feeds)
        self.names = [feed[0] for feed in self._feeds] if self.width == len(self._feeds) else None
        if self.names in (["X"], ["input"], ["float_input"]):  # a matrix that has one column
            self.names = None
        self._answers = [answer.name for answer in session.get_outputs()]
        self.classes = _classes(_parsed(self._data).graph) if len(self._answers) > 1 else None
        self.outputs = ("label",) if self.classes else ("value",)
        self.name = f"ONNX {'classifier' if self.classes else 'model'}"
        self._margin_sign = 1

    def study(self, ask: Ask) -> None:
        """Converters call whatever follows the label "probabilities", even margins."""
        if len(self._answers) < 2:
            return
        if not self.classes:  # An outlier detector's one score, or a distance to each cluster.
            self.is_own_margin = False
            self.outputs += ("margin",) if ask(self._scores).ndim == 1 else ()
            return
        labels = ask(self.label)
        if labels.ndim == 2:
            raise ShapShiftError(
                "This ONNX model classifies several targets, and does not record each one's "
                "classes. Use the model that it was exported from, or export one target."
            )
        scores, positions = as_columns(ask(self._scores)), positions_in(labels, self.classes)
        is_per_class = scores.shape[1] == len(self.classes)
        if is_per_class and (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-3):
            self.outputs = ("probability", "label", "entropy")
        elif len(self.classes) == 2:
            # A support vector machine's two columns come the other way round.
            agreement = np.mean((scores[:, -1] > 0) == positions)
            self._margin_sign = 1 if agreement > 0.5 else -1
            self.outputs += ("margin",) if max(agreement, 1 - agreement) > _LEAST_AGREEMENT else ()
        elif is_per_class and np.mean(largest(scores) == positions) > _LEAST_AGREEMENT:
            self.outputs += ("margin",)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "estimator": None}  # A session cannot be pickled; `_run` makes one.

    def _run(self, rows: Any, answers: list[str]) -> list[Any]:
        if self.estimator is None:
            self.estimator = optional_library("onnxruntime").InferenceSession(self._data)
        frame, feeds, start = pd.DataFrame(rows), {}, 0
        for name, dtype, width, is_flat in self._feeds:
            part, start = frame.iloc[:, start : start + width], start + width
            if dtype.kind in "iub" and part.isna().any(axis=None):
                raise missing_refused(name)
            feeds[name] = part.to_numpy(dtype).ravel() if is_flat else part.to_numpy(dtype)
        return self.estimator.run(answers, feeds)

    def _scores(self, rows: Any) -> np.ndarray:
        answers = self._run(rows, self._answers[1:])
        if isinstance(answers[0], list):  # a dictionary for each row
            return np.array([[row[label] for label in self.classes or ()] for row in answers[0]])
        is_by_class = answers[0].ndim == 1 and len(answers) == len(self.classes or ())
        return np.column_stack(answers) if is_by_class else answers[0]

    def predict(self, rows: Any) -> Any:
        if not self.classes:
            return self.label(rows)
        if "probability" in self.outputs:
            return self._scores(rows)
        return self.label(rows).reshape(-1, 1) == np.array(self.classes, object)

    def margin(self, rows: Any) -> Any:
        scores = self._scores(rows)
        return self._margin_sign * scores[:, -1] if len(self.classes or ()) == 2 else scores

    def label(self, rows: Any) -> Any:
        return self._run(rows, self._answers[:1])[0]

    def trace(self, block: Block) -> list[Feature]:
        is_text = [dtype.kind == "O" for _, dtype, width, _ in self._feeds for _ in range(width)]
        pairs = zip(block.features, is_text, strict=True)
        features = [feature.as_text() if text else feature.as_number() for feature, text in pairs]
        widths = {name: width for name, _, width, _ in self._feeds}
        needs = expected_labels(_parsed(self._data).graph, widths)
        for feature, text, expected in zip(features, is_text, needs, strict=True):
            if feature.source and feature.is_unscaled and not feature.steps and expected.known:
                feature.source.takes = "labels"
                feature.source.vocabulary = _vocabulary(feature.source, expected, text)
        return features


def _vocabulary(source: Input, expected: Expected, is_text: bool) -> Vocabulary:
    blanks = [] if expected.blank is None else [expected.blank]
    known = list(dict.fromkeys([*expected.known, *blanks]))
    blank = [*blanks, "nan"][0] if is_text else np.nan
    vocabulary = Vocabulary(source, known, blank=blank, knows_missing=bool(blanks))
    vocabulary.refuses_unseen = expected.is_strict
    vocabulary.refuses_missing = expected.is_strict and not blanks
    return vocabulary


def _classes(graph: Any) -> tuple[Label, ...] | None:
    """The labels in the last classifier of the graph, or in the table that converters index."""
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_") and (attribute.strings or attribute.ints):
                return tuple(text.decode() for text in attribute.strings) or tuple(attribute.ints)
    for tensor in graph.initializer:
        if tensor.name == "classes":
            return tuple(optional_library("onnx").numpy_helper.to_array(tensor).tolist())
    return None
