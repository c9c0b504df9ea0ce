"""The labels that a model knows in a column, matched to the table's spelling of them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import Label, as_categories, as_label
from shapshift.tables.texts import ERROR_CELLS, tidy

# Most models are trained on what pandas' readers give, and they read these as missing.
PANDAS_GAPS = frozenset(
    {"", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "None", "NULL", "null"}
    | {"NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
# What training may have had where ShapShift reads a missing value.
_GAP_LABELS = ("", "nan", *ERROR_CELLS)


class Column(Protocol):
    """What a vocabulary needs of an `Input`."""

    header: str
    is_trained_here: bool

    @property
    def found(self) -> list[Label]: ...

    @property
    def gaps(self) -> frozenset[str]: ...


class Vocabulary:
    """A row's slot is its label's position in `known`; then come one slot for the labels unseen in
    training, and a last one for missing values.

    `knows_missing` says whether training had missing values here; None if the model does not tell.
    `blank` is how the library takes one.
    """

    def __init__(
        self,
        source: Column,
        known: Sequence[Any],
        *,
        blank: Any = np.nan,
        knows_missing: bool | None = None,
        unseen_as: Callable[[Label], int] | None = None,
    ) -> None:
        self.header, self.originals, self.blank = source.header, list(known), blank
        self.known = [as_label(value) for value in known]
        self.unseen, self.missing = len(known), len(known) + 1
        self.refuses_unseen = self.refuses_missing = False
        self._source, self._unseen_as = source, unseen_as
        self._exact = {label: slot for slot, label in enumerate(self.known)}
        self._is_text = any(isinstance(label, str) for label in self.known)
        found = set(source.found if self.known else ())
        self.is_all_found = found.issuperset(self.known)
        # A label that the table also spells as training did means that its twin is really new.
        absent = {x: at for x, at in self._exact.items() if isinstance(x, str) and x not in found}
        self._tidied = {tidy(label): slot for label, slot in absent.items()}
        stand_ins = [] if knows_missing else [absent[x] for x in _GAP_LABELS if x in absent]
        self.gap_slot = stand_ins[0] if stand_ins else self.missing  # of a missing value
        has_gaps = not source.is_trained_here and (knows_missing is not False or stand_ins)
        self.gaps = PANDAS_GAPS - {*self._exact, *self._tidied} if has_gaps else frozenset()

    @cached_property
    def slots(self) -> dict[Label, int]:
        """The table's labels first, so that conditions spell a label as the table does."""
        found = self._source.found if self.known or self._source.gaps else ()
        slots = {label: self._slot(label) for label in found}
        met = {self._match(label) for label in slots}
        return slots | {label: slot for slot, label in enumerate(self.known) if slot not in met}

    @property
    def strangers(self) -> list[Label]:
        """The table's labels that the model never saw."""
        return [label for label in self._source.found if self._match(label) is None]

    @cached_property
    def found_gaps(self) -> list[Label]:
        return [label for label in self._source.found if label in self.gaps]

    @cached_property
    def is_verbatim(self) -> bool:
        """Whether the table's column needs no respelling to mean what it should."""
        return self.gap_slot == self.missing and all(
            label in self._exact
            or (self._match(label) is None and isinstance(label, str) == self._is_text)
            for label in self._source.found
        )

    @cached_property
    def _loose(self) -> dict[Label, int]:
        return {loose_label(label): slot for slot, label in enumerate(self.known)}

    def _match(self, label: Label) -> int | None:
        if label in self._exact:
            return self._exact[label]
        if label in self._source.gaps:
            return self.gap_slot
        # Only across types: to a model trained on text, "03" is not "3".
        if isinstance(label, str) and self._is_text:
            return self._tidied.get(label)
        return self._loose.get(loose_label(label))

    def _slot(self, label: Label) -> int:
        slot = self._match(label)
        if slot is None:
            return self._unseen_as(label) if self._unseen_as else self.unseen
        return slot

    def locate(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray, list[Label]]:
        """A code per row (-1 if missing), each code's slot (missing last), and its label."""
        if not self.known and not self.refuses_unseen and not self._source.gaps:
            return -column.isna().to_numpy(np.intp), np.array([self.unseen, self.missing]), [""]
        codes, labels = as_categories(column)
        slots = np.array(
            [self.slots[x] if x in self.slots else self._slot(x) for x in labels] + [self.gap_slot]
        )
        if self.refuses_missing and (slots[codes] == self.missing).any():
            raise missing_refused(self.header)
        if self.refuses_unseen and (slots == self.unseen).any():
            for code in codes[slots[codes] == self.unseen][:1]:
                raise ShapShiftError(
                    f"Column '{self.header}' has the label '{labels[code]}', which the model's "
                    "encoder never saw and refuses. Set its handle_unknown option, or leave out "
                    "those rows."
                )
        return codes, slots, labels

    def as_categorical(self, column: pd.Series) -> pd.Categorical:
        codes, slots, _ = self.locate(column)
        known = np.where(slots < self.unseen, slots, -1)
        categories = pd.Index(self.originals, dtype=object if self._is_text else None)
        return pd.Categorical.from_codes(known[codes], categories)

    def respelled(self, column: pd.Series) -> pd.Series:
        """The column with each label as it was written in training."""
        codes, slots, labels = self.locate(column)
        trained = [*self.originals, None, self.blank]
        values = [
            self._in_kind(label) if slot == self.unseen else trained[slot]
            for slot, label in zip(slots, labels, strict=False)
        ]
        if (codes < 0).any():
            values.append(trained[self.gap_slot])
        is_object = self._is_text or self.blank is None
        spelled = np.array(values, object if is_object else None)
        return pd.Series(spelled[codes], dtype=spelled.dtype, copy=False)

    def _in_kind(self, label: Label) -> Label:
        if self._is_text:
            return str(label)
        number = loose_label(label)
        return self.stranger if isinstance(number, str) else number

    @property
    def stranger(self) -> Label:
        """A label that the model does not know."""
        if self._is_text:
            return max(map(str, self.known), key=len) + "?"
        return 2 * max((abs(float(label)) for label in self.known), default=0) + 2


def missing_refused(header: str) -> ShapShiftError:
    return ShapShiftError(
        f"Column '{header}' has missing values, which this model cannot score. Fill them in, "
        "leave out those rows, or put an imputer in front of the model."
    )


def loose_label(label: Label) -> Label:
    """One form for 3, 3.0 and "3", and for True and "true"."""
    if not isinstance(label, str):
        return label
    try:
        return as_label(float(label))
    except ValueError:
        return {"true": True, "false": False}.get(label.strip().casefold(), label)
