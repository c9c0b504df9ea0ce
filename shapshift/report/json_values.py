"""Values to strict JSON, which has no NaN or infinity, and back with their types checked."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import Label

Value = TypeVar("Value")

_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


def plain(value: Any) -> Any:
    """NaN becomes null, and an infinity its name."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def write_label(label: Label) -> Any:
    """An infinite label is wrapped, to tell it from a category that is called "Infinity"."""
    return {"number": label} if isinstance(label, float) and math.isinf(label) else label


@dataclass(frozen=True)
class Entry:
    """A part of a JSON document that knows where it stands, so that a refusal can say so."""

    value: Any
    path: str = ""

    def require(self, holds: Any, fault: str) -> None:
        if not holds:
            raise ShapShiftError(
                f"This saved explanation is damaged: {self.path.lstrip('.')} {fault}. "
                "Save it again from the data."
            )

    def __getitem__(self, key: str) -> "Entry":
        child = Entry(self._typed(dict, "an object").get(key), f"{self.path}.{key}")
        child.require(key in self.value, "is missing")
        return child

    def each(self, read: Callable[["Entry"], Value]) -> tuple[Value, ...]:
        items = enumerate(self._typed(list, "a list"))
        return tuple(read(Entry(item, f"{self.path}[{at}]")) for at, item in items)

    def mapping(self, read: Callable[["Entry"], Value]) -> dict[str, Value]:
        return {key: read(self[key]) for key in self._typed(dict, "an object")}

    def optional(self, read: Callable[["Entry"], Value]) -> Value | None:
        return None if self.value is None else read(self)

    def text(self) -> str:
        return self._typed(str, "text")

    def flag(self) -> bool:
        return self._typed(bool, "true or false")

    def count(self) -> int:
        self.require(0 <= self._typed(int, "a count") < 2**63, "is not a count")
        return self.value

    def number(self) -> float:
        if self.value is None:
            return math.nan
        if isinstance(self.value, str) and self.value in _INFINITIES:
            return _INFINITIES[self.value]
        self.require(type(self.value) in (int, float), "is not a number")
        return float(str(self.value))  # Through text, a huge integer cannot overflow.

    def label(self) -> Label:
        if isinstance(self.value, dict):
            return self["number"].number()
        self.require(isinstance(self.value, Label), "is not a label")
        return self.value

    def one_of(self, known: Collection[Any]) -> Any:
        self.require(type(self.value) in (str, int) and self.value in known, "is unknown")
        return self.value

    def _typed(self, kind: type, name: str) -> Any:
        self.require(type(self.value) is kind, f"is not {name}")
        return self.value
