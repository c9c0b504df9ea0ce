"""What a summary must say of how the tables were fitted to the model."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from shapshift.models.vocabulary import Vocabulary
from shapshift.tables.columns import LEAST_NAMED, Label, as_categories
from shapshift.tables.writing import quoted

_MANY = 0.01  # of a table's rows
_MOST_LABELS = 3
_MOST_COLUMNS = 3
_MOST_IN_ORDER = 20


def order_note(headers: Sequence[str]) -> str:
    listed = ", ".join(map(quoted, headers[:_MOST_IN_ORDER]))
    rest = f", and the table's other {len(headers) - _MOST_IN_ORDER:,}"
    return (
        "The model records no column names, so it was given the columns in the table's order: "
        f"{listed}{rest * (len(headers) > _MOST_IN_ORDER)}."
    )


def unseen_notes(
    vocabularies: Sequence[Vocabulary], tables: Sequence[pd.DataFrame], drops_rare: bool
) -> list[str]:
    """`drops_rare` is for a model trained here, which also lacks the rare labels that it saw."""
    found = [(*_holding(tables, own.header, own.strangers), own.header) for own in vocabularies]
    found = sorted((each for each in found if each[0] >= _MANY), reverse=True)
    notes = [
        f"In {_rows(share, tables)}, {quoted(header)} holds labels that the model never saw"
        f"{' or left out as rare' * drops_rare}{f', such as {examples}' * bool(examples)}."
        for share, examples, header in found[:_MOST_COLUMNS]
    ]
    if others := [quoted(header) for *_, header in found[_MOST_COLUMNS:]]:
        notes.append(f"The same goes for {', '.join(others)}.")
    return notes


def gap_notes(vocabularies: Sequence[Vocabulary], tables: Sequence[pd.DataFrame]) -> list[str]:
    found = [
        f"{', '.join(quoted(str(label)) for label in own.found_gaps)} in {quoted(own.header)}"
        for own in vocabularies
        if _holding(tables, own.header, own.found_gaps)[0]
    ]
    if not found:
        return []
    more = f"; and the like in {len(found) - _MOST_COLUMNS:,} more" * (len(found) > _MOST_COLUMNS)
    return [
        "Given to the model as missing, since it knows no such label and pandas reads it so: "
        f"{'; '.join(found[:_MOST_COLUMNS])}{more}."
    ]


def _holding(
    tables: Sequence[pd.DataFrame], header: str, labels: Collection[Label]
) -> tuple[float, str]:
    """The largest share of a table's rows that hold one of the labels, and the commonest ones."""
    wanted, largest, totals = set(labels), 0.0, Counter[Label]()
    for table in tables if wanted else ():
        codes, found = as_categories(table[header])
        counts = np.bincount(codes[codes >= 0], minlength=len(found)).tolist()
        own = {label: count for label, count in zip(found, counts, strict=True) if label in wanted}
        largest = max(largest, sum(own.values()) / len(table))
        totals.update(own)
    common = (label for label, count in totals.most_common(_MOST_LABELS) if count >= LEAST_NAMED)
    return largest, ", ".join(quoted(str(label)) for label in common)


def _rows(share: float, tables: Sequence[pd.DataFrame]) -> str:
    return f"up to {share:.0%} of a group's rows" if tables[1:] else f"{share:.0%} of the rows"
