"""The labels behind XGBoost's category codes, which each version keeps differently, or not at all.

Up to 3.0 it keeps none. From 3.1 to 3.3 it counts a label's characters as its bytes, and so garbles
those that are not ASCII. Saving such a model again with a later version does not mend it.
"""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from shapshift.errors import ShapShiftError
from shapshift.models.features import Feature, coded
from shapshift.models.inputs import Input
from shapshift.models.vocabulary import Vocabulary, loose_label
from shapshift.tables.columns import Label


def stored_labels(booster: Any) -> list[pa.Array | None]:
    """By feature."""
    if not hasattr(booster, "get_categories"):
        return [None] * booster.num_features()
    found = booster.get_categories(export_to_arrow=True).to_arrow()
    return [labels if labels is not None and len(labels) else None for _, labels in found]


def by_stored_labels(feature: Feature, stored: pa.Array, version: tuple[int, ...]) -> Feature:
    source = feature.source
    assert source is not None
    labels = _decoded(stored, source) if pa.types.is_string(stored.type) else stored.to_pylist()
    is_ascii = all(str(label).isascii() for label in (*labels, *source.found))
    source.is_matched_by_library = is_ascii or version >= (3, 4)
    # Later versions refuse an unseen label, and then it is taken for missing.
    unseen_as = _next_label(labels) if version < (3, 3) else None
    return coded(feature, Vocabulary(source, labels, unseen_as=unseen_as))


def by_table_labels(feature: Feature, largest_code: int) -> Feature:
    """For a model that was trained on pandas' codes, and knows nothing of their labels."""
    source = feature.source
    assert source is not None
    own = _own_categories(source)
    if own and len(own) == len(source.columns) and all(labels == own[0] for labels in own):
        if len(own[0]) > largest_code:
            return coded(feature, Vocabulary(source, own[0], knows_missing=False))
    # Whether these are labels or codes makes no difference.
    elif not own and set(map(loose_label, source.found)) == set(range(len(source.found))):
        return feature
    raise _labels_lost(source)


def _own_categories(source: Input) -> list[list[Any]]:
    return [c.cat.categories.tolist() for c in source.columns if c.dtype == "category"]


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


def _decoded(stored: pa.Array, source: Input) -> list[str]:
    """The offsets count bytes or characters: whichever finds more of the table's labels."""
    _, offsets, content = stored.buffers()
    spans = np.frombuffer(offsets, np.int32, len(stored) + 1).tolist()
    data = content.to_pybytes()[: spans[-1]] if spans[-1] else b""
    by_bytes = [data[start:end].decode(errors="replace") for start, end in pairwise(spans)]
    if data.isascii():
        return by_bytes
    text, lengths = data.decode(errors="ignore"), np.diff(spans).tolist()
    starts = [text[start:end] for start, end in pairwise(spans)]
    found = {str(label) for label in source.found}
    by_characters = sum(
        start in found
        if len(start) == length
        else bool(start) and any(len(x) == length and x.startswith(start) for x in found)
        for start, length in zip(starts, lengths, strict=True)
    )
    if len(found.intersection(by_bytes)) >= by_characters and "\ufffd" not in "".join(by_bytes):
        return by_bytes
    return _restored(starts, lengths, source)


def _restored(labels: list[str], lengths: list[int], source: Input) -> list[str]:
    """As many bytes were kept as there are characters, so the last labels are cut short."""
    for candidate in _own_categories(source):
        is_start = "".join(map(str, candidate)).startswith("".join(labels))
        if is_start and [len(str(x)) for x in candidate] == lengths:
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
        f"XGBoost did not keep the training categories of column '{source.header}'. Make the "
        "column a pandas categorical with exactly the categories that it had in training, in every "
        "table; or, in a file, replace each label by its position among them, counted from 0."
    )
