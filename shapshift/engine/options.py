"""What the user asks for: which number on which rows, and by which route."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from shapshift.errors import ShapShiftError
from shapshift.subgroups.base import Subgroups
from shapshift.tables.columns import as_label
from shapshift.tables.conditions import Condition
from shapshift.tables.roles import SetAside

Progress = Callable[[float, str], None]  # the fraction done, and what is being done

METHODS = ("auto", "search", "tree", "ensemble", "pruned", "kernel", "surrogate", "naive")
METRICS = ("bias", "error", "squared_error", "log_loss")
GROWN = ("search", "surrogate", "naive")
DEFAULT_LEAVES = 8


def no_progress(fraction: float, text: str) -> None:
    """For callers with nobody to tell."""


@dataclass(frozen=True)
class Options:
    """The arguments of `explain` that decide the scores and the usable columns."""

    output: Any = "auto"
    classes: Any = None
    cutoff: float | None = None
    features: Sequence[str] | None = None
    weights: str | None = None
    unit: str | None = None
    exclude: Sequence[str] = ()
    keep: Sequence[str] = ()
    split_on: Sequence[str] = ()
    seed: int = 0
    actual: str | None = None
    metric: str | None = None
    new_model: Any = None
    total: bool = False
    per: str | None = None
    match_dates: bool = False
    # Columns that were already left out of training, for the summary to name.
    set_aside: tuple[SetAside, ...] = ()
    notes: tuple[str, ...] = ()  # and anything else for it to say of how the rows were chosen

    def __post_init__(self) -> None:
        for name in ("features", "exclude", "keep", "split_on"):
            given = getattr(self, name)
            if given is not None:
                columns = [given] if isinstance(given, str | Integral) else given
                object.__setattr__(self, name, tuple(dict.fromkeys(map(str, columns))))
        for name in ("weights", "unit", "actual", "per"):
            given = getattr(self, name)
            if not isinstance(given, str | None):
                raise ShapShiftError(
                    f"{name} must be the name of a column, not a {type(given).__name__}. "
                    "Add the values to the table, and pass that column's name."
                )
        _require_whole("seed", self.seed, 0)
        if self.metric not in (None, *METRICS):
            raise ShapShiftError(
                f"The metric {self.metric!r} is unknown. Choose from {', '.join(METRICS)}."
            )
        if self.metric and self.actual is None:
            raise ShapShiftError(
                f"The metric '{self.metric}' compares predictions with what happened. Name the "
                "column of outcomes, with actual."
            )
        if self.total and self.per is not None:
            raise ShapShiftError(
                "A ratio has no total: it is already one sum over another. Leave out total or per."
            )
        if self.actual is not None and self.actual in (*(self.features or ()), *self.keep):
            raise ShapShiftError(
                f"Column '{self.actual}' is the outcome, so it may not define subgroups. Take it "
                "out of features and keep."
            )

    @property
    def role_columns(self) -> list[str]:
        """Those that serve some purpose other than to describe a row."""
        named = (self.weights, self.unit, self.actual, self.per, self.new_model)
        return [name for name in named if isinstance(name, str)]


@dataclass(frozen=True)
class Route:
    """The arguments of `explain` that decide the tree."""

    method: str = "auto"
    max_leaves: int | None = None
    member: int | None = None  # one of an ensemble's trees, in place of the best
    first_split: str | Condition | None = None  # a column, or a condition or its text
    tree: Subgroups | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ShapShiftError(
                f"The method {self.method!r} is unknown. Choose from {', '.join(METHODS)}."
            )
        if self.max_leaves is not None:
            _require_whole("max_leaves", self.max_leaves, 1)
        if self.member is not None:
            _require_whole("member", self.member, 0)
        if not isinstance(self.tree, Subgroups | None):
            raise ShapShiftError(
                f"tree must be an earlier explanation's .tree, not a {type(self.tree).__name__}."
            )
        if self.first_split is not None and self.method not in ("auto", *GROWN):
            raise ShapShiftError(
                f"The method '{self.method}' takes the model's own trees, whose first split is "
                "fixed. Use the method 'search', or leave out first_split."
            )

    @property
    def reads_members(self) -> bool:
        """Whether the model's own trees are candidates."""
        return self.tree is None and self.first_split is None and self.method not in GROWN


def changed(*records: Options | Route) -> dict[str, Any]:
    """The arguments that differ from their defaults, as values that JSON can hold."""
    return {
        field.name: _plain(value)
        for record in records
        for field in fields(record)
        if field.name not in ("tree", "set_aside", "notes")
        and (value := getattr(record, field.name)) is not None
        and (field.name != "new_model" or isinstance(value, str))
        and _plain(value) != _plain(field.default)
    }


def _plain(value: Any) -> Any:
    if callable(value):
        return getattr(value, "__name__", "function")
    if hasattr(value, "__iter__") and not isinstance(value, str):
        return [_plain(item) for item in value]
    return None if value is None else as_label(value)


def _require_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ShapShiftError(f"{name} must be a whole number of at least {least}, not {value!r}.")
