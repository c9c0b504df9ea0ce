"""Tell a column's encoder by its labels, where the column cannot be followed to it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from shapshift.models.inputs import Input
from shapshift.models.parts import parts_of
from shapshift.models.readers.base import is_a
from shapshift.models.vocabulary import PANDAS_GAPS, Vocabulary
from shapshift.tables.columns import kind_of

_ENCODERS = "sklearn.preprocessing", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"


def likely_vocabularies(model: Any, sources: Sequence[Input]) -> list[Vocabulary]:
    """For each text column, that of the encoder which knows most of its labels, if one does."""
    texts = [x for x in sources if x.columns and all(kind_of(c) == "category" for c in x.columns)]
    encoders = [part for part in parts_of(model) if is_a(part, *_ENCODERS)] if texts else []
    lists = [
        [label for label in categories.tolist() if not pd.isna(label)]
        for encoder in encoders
        for categories in getattr(encoder, "categories_", ())
    ]
    vocabularies = []
    for source in texts if lists else ():
        labels = {label for label in source.found if isinstance(label, str)} - PANDAS_GAPS
        shared = [len(labels.intersection(known)) for known in lists]
        if most := max(shared):
            # Columns may share their labels. What any of their encoders knows is no gap.
            best = (known for known, count in zip(lists, shared, strict=True) if count == most)
            known = list(dict.fromkeys(label for own in best for label in own))
            source.vocabulary = Vocabulary(source, known, knows_missing=True)
            vocabularies.append(source.vocabulary)
    return vocabularies
