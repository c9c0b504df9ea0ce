"""A visitor's work at one moment. A change makes a new one, so a refused change loses nothing."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from shapshift.api.analysis import Analysis
from shapshift.api.explanation import Explanation
from shapshift.engine.options import Options, Progress, Route
from shapshift.errors import ShapShiftError
from shapshift.models.base import Model
from shapshift.models.binding import bind_model
from shapshift.results.names import Names
from shapshift.ui.data import Data, Source
from shapshift.ui.fitted import Fitted


class Pending(NamedTuple):
    """Files that were read, and that another sheet or a column's type may yet make usable."""

    source: Source
    problem: ShapShiftError


@dataclass(frozen=True, eq=False)
class Work:
    data: Data | None = None
    fitted: Fitted | None = None
    options: Options = field(default_factory=Options)
    route: Route = field(default_factory=Route)
    names: Names = field(default_factory=Names)
    analysis: Analysis | None = None
    explanation: Explanation | None = None  # with no analysis, one opened from a file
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
            split_on=self.data.split_on,
            set_aside=self.fitted.set_aside,
        )
        p, q = self.data.sides
        analysis = Analysis(model, p, q, options, self.names, progress, self.route)
        explanation = analysis.explain(self.route, progress).named(self.names)
        return replace(self, options=options, analysis=analysis, explanation=explanation, memo={})

    def routed(self, route: Route, progress: Progress) -> "Work":
        assert self.analysis is not None
        explanation = self.analysis.explain(route, progress).named(self.names)
        return replace(self, route=route, explanation=explanation)

    def named(self, names: Names) -> "Work":
        explanation = self.explanation and self.explanation.named(names)
        return replace(self, names=names, explanation=explanation)


def _first_choice(model: Model) -> tuple[Any, ...] | None:
    """The library asks which of many classes to explain. A page shows one, and offers the rest."""
    if model.classes is None:
        return model.choices[:1] if model.width > 1 else None
    return model.classes[:1] if len(model.classes) > 2 else None
