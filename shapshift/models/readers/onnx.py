"""An ONNX Runtime session, known by its predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.features import Feature
from shapshift.models.inputs import missing_refused
from shapshift.models.pipelines import Block
from shapshift.models.readers.base import Reader, misfit, optional_library
from shapshift.tables.columns import Label

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}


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
        self.outputs = ("probability", "label", "entropy") if self.classes else ("value",)
        self.name = f"ONNX {'classifier' if self.classes else 'model'}"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "estimator": None}  # A session cannot be pickled; `_run` makes one.

    def _run(self, rows: Any, answer: str) -> Any:
        if self.estimator is None:
            self.estimator = optional_library("onnxruntime").InferenceSession(self._data)
        frame, feeds, start = pd.DataFrame(rows), {}, 0
        for name, dtype, width, is_flat in self._feeds:
            part, start = frame.iloc[:, start : start + width], start + width
            if dtype.kind in "iub" and part.isna().any(axis=None):
                raise missing_refused(name)
            feeds[name] = part.to_numpy(dtype).ravel() if is_flat else part.to_numpy(dtype)
        return self.estimator.run([answer], feeds)[0]

    def predict(self, rows: Any) -> Any:
        if not self.classes:
            return self._run(rows, self._answers[0])
        answer = self._run(rows, self._answers[1])
        if isinstance(answer, list):  # a dictionary for each row
            return np.array([[row[label] for label in self.classes] for row in answer])
        return answer

    def label(self, rows: Any) -> Any:
        return np.ravel(self._run(rows, self._answers[0]))

    def trace(self, block: Block) -> list[Feature]:
        is_text = [dtype.kind == "O" for _, dtype, width, _ in self._feeds for _ in range(width)]
        pairs = zip(block.features, is_text, strict=True)
        return [feature.as_text() if text else feature.as_number() for feature, text in pairs]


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
