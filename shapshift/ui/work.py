"""A visitor's work at one moment. A change makes a new one, so a refused change loses nothing."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from shapshift.api.analysis import Analysis
from shapshift.api.explanation import Explanation
from shapshift.engine.options import Options, Progress, Route
from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.binding import bind_model
from shapshift.results.names import Names
from shapshift.ui.data import Data, Source
from shapshift.ui.fitted import Fitted

_HELD_OUT = "Only rows that the model was not fitted to are used."
_UNITLESS = ("squared_error", "log_loss")


class Pending(NamedTuple):
    """Files that were read, and that another sheet or a column's type may yet make usable."""

    source: Source
    problem: ShapShiftError


class Subject(NamedTuple):
    """What is explained of the output. By default, its mean."""

    actual: str | None = None
    metric: str | None = None
    total: bool = False
    per: str | None = None
    new_model: Any = None
    new_file: str | None = None
    same_rows: bool = False


@dataclass(frozen=True, eq=False)
class Work:
    data: Data | None = None
    fitted: Fitted | None = None
    options: Options = field(default_factory=Options)
    route: Route = field(default_factory=Route)
    names: Names = field(default_factory=Names)
    analysis: Analysis | None = None
    explanation: Explanation | None = None  # with no analysis, one opened from a file
    new_file: str | None = None  # that `options.new_model` was loaded from
    same_rows: bool = False  # whether both models score Q's rows
    pending: Pending | None = None
    unordered: Fitted | None = None  # a model without column names, until their order is given
    remark: str | None = None  # on something that the last new data put out of use
    memo: dict[Hashable, Any] = field(default_factory=dict)  # what pages derive from `analysis`

    def analysed(self, progress: Progress) -> "Work":
        """Scored and explained afresh, with nothing kept of earlier results."""
        if self.data is None or self.fitted is None:
            return replace(self, analysis=None, explanation=None, memo={})
        progress(0.0, "Reading the model")
        model = bind_model(self.fitted.model, [self.data.p, self.data.q])
        options = replace(
            self.options,
            classes=self.options.classes or _first_choice(model),
            split_on=() if self.same_rows else self.data.split_on,
            set_aside=self.fitted.set_aside,
        )
        p, q = self.data.sides
        if self.is_held_out:
            p, q = self._unseen(0), self._unseen(1)
            options = replace(options, notes=(_HELD_OUT,))
        else:
            options = replace(options, notes=())
        p = q if self.same_rows else p
        analysis = Analysis(model, p, q, options, self.names, progress, self.route)
        explanation = analysis.explain(self.route, progress).named(self.shown_names)
        return replace(self, options=options, analysis=analysis, explanation=explanation, memo={})

    def routed(self, route: Route, progress: Progress) -> "Work":
        assert self.analysis is not None
        explanation = self.analysis.explain(route, progress).named(self.shown_names)
        return replace(self, route=route, explanation=explanation)

    def named(self, names: Names) -> "Work":
        work = replace(self, names=names)
        return replace(
            work, explanation=self.explanation and self.explanation.named(work.shown_names)
        )

    @property
    def subject(self) -> Subject:
        own = self.options
        return Subject(
            own.actual, own.metric, own.total, own.per, own.new_model, self.new_file, self.same_rows
        )

    @property
    def shown_names(self) -> Names:
        """The output's name is that of its mean, which a metric, a total or a ratio is not."""
        names, options = self.names, self.options
        if options.metric or options.total or options.per:
            names = replace(
                names, output=None, unit=None if options.metric in _UNITLESS else names.unit
            )
        return replace(names, p="the old model", q="the new model") if self.same_rows else names

    @property
    def is_held_out(self) -> bool:
        """Whether only rows that the model was not fitted to are in use."""
        return self.options.actual is not None and bool(self.fitted and self.fitted.recipe)

    @property
    def every_row(self) -> Any:
        """For the timeline: those in neither group too."""
        assert self.data is not None and self.fitted is not None
        if not self.is_held_out:
            return self.data.whole
        tables = (self.fitted.unseen(table, at) for at, table in enumerate(self.data.source.tables))
        return pd.concat(tables, join="inner", ignore_index=True)

    def _unseen(self, side: int) -> pd.DataFrame:
        assert self.data is not None and self.fitted is not None
        table = self.fitted.unseen((self.data.p, self.data.q)[side], self.data.source_of(side))
        if table.empty or not self.fitted.seen:
            raise ShapShiftError(
                "The model was fitted to every row, so none is left to judge it on. Train it "
                "again, on more rows if there are few."
            )
        return table


def _first_choice(model: Model) -> tuple[Any, ...] | None:
    """The library asks which of many classes to explain. A page shows one, and offers the rest."""
    if model.classes is None:
        return model.choices[:1] if model.width > 1 else None
    return model.classes[:1] if len(model.classes) > 2 else None
