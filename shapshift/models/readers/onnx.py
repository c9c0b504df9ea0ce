"""An ONNX Runtime session, known by its predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.models.features import Feature
from shapshift.models.inputs import missing_refused
from shapshift.models.pipelines import Block
from shapshift.models.readers.base import Reader, optional_library
from shapshift.tables.columns import Label

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}


def graph_of(data: bytes) -> Any:
    return optional_library("onnx").load_model_from_string(data)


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
        self.classes = _classes(graph_of(self._data).graph) if len(self._answers) > 1 else None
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
