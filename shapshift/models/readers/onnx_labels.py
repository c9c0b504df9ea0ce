"""What an ONNX graph's imputers and encoders expect of each input column."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shapshift.models.libraries import optional_library

_KEEP_COLUMNS = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast")


@dataclass
class Expected:
    known: list[Any] = field(default_factory=list)  # its encoder's labels
    blank: str | None = None  # the text that stands for a missing value
    is_strict: bool = False  # whether the encoder refuses other labels


def expected_labels(graph: Any, widths: dict[str, int]) -> list[Expected]:
    """By column. `widths` has the number of columns in each input, in their order."""
    columns = {name: [Expected() for _ in range(width)] for name, width in widths.items()}
    inputs = [column for own in columns.values() for column in own]
    constants = {tensor.name: tensor for tensor in graph.initializer}
    # The converter's imputer of text is a one-key lookup, which then chooses in a Where.
    tests = {node.input[0] for node in graph.node if node.op_type == "Where"}
    tests |= {x.input[0] for x in graph.node if x.op_type == "Cast" and x.output[0] in tests}
    for node in graph.node:
        kind, given = node.op_type, [columns.get(name) for name in node.input]
        made, own = node.output[0], given[-1 if kind == "Where" else 0] if given else None
        if own is None:
            continue
        attributes = {attribute.name: attribute for attribute in node.attribute}
        if kind == "Concat" and None not in given:
            columns[made] = [column for part in given for column in part or ()]
        elif kind in ("Gather", "ArrayFeatureExtractor") and node.input[1] in constants:
            places = optional_library("onnx").numpy_helper.to_array(constants[node.input[1]])
            columns[made] = [own[place] for place in np.ravel(places)]
        elif kind == "Where" or kind in _KEEP_COLUMNS:
            columns[made] = own
        elif kind in ("OneHotEncoder", "LabelEncoder"):
            for column in own:
                _note(column, attributes, is_imputer=made in tests)
    return inputs


def _note(column: Expected, attributes: dict[str, Any], is_imputer: bool) -> None:
    lists = [own for name, own in attributes.items() if name.startswith(("cats_", "keys_"))]
    labels = [label for own in lists for label in (*map(bytes.decode, own.strings), *own.ints)]
    if is_imputer:
        column.blank = next((label for label in labels if isinstance(label, str)), None)
        return
    column.known = list(dict.fromkeys([*column.known, *labels]))
    column.is_strict |= "zeros" in attributes and attributes["zeros"].i == 0
    # scikit-learn puts a missing value last, and the converter writes it as text.
    if column.blank is None and labels[-1:] in (["nan"], ["None"]):
        column.blank = labels[-1]
