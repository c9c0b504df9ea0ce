"""A visitor's work at one moment. A change makes a new one, so a refused change loses nothing."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from shapshift.api.analysis import Analysis
from shapshift.api.explanation import Explanation
from shapshift.api.options import Options, Progress, Route
from shapshift.results.names import Names
from shapshift.ui.data import Data
from shapshift.ui.fitted import Fitted


@dataclass(frozen=True, eq=False)
class Work:
    data: Data | None = None
    fitted: Fitted | None = None
    options: Options = field(default_factory=Options)
    route: Route = field(default_factory=Route)
    names: Names = field(default_factory=Names)
    analysis: Analysis | None = None
    explanation: Explanation | None = None  # with no analysis, one opened from a file
    memo: dict[Hashable, Any] = field(default_factory=dict)  # what pages derive from `analysis`

    def analysed(self, progress: Progress) -> "Work":
        """Scored and explained afresh, with nothing kept of earlier results."""
        if self.data is None or self.fitted is None:
            return replace(self, analysis=None, explanation=None, memo={})
        options = replace(
            self.options, split_on=self.data.split_on, set_aside=self.fitted.set_aside
        )
        p, q = self.data.sides
        analysis = Analysis(self.fitted.model, p, q, options, self.names, progress, self.route)
        explanation = analysis.explain(self.route, progress).named(self.names)
        return replace(self, options=options, analysis=analysis, explanation=explanation, memo={})

    def routed(self, route: Route, progress: Progress) -> "Work":
        assert self.analysis is not None
        explanation = self.analysis.explain(route, progress).named(self.names)
        return replace(self, route=route, explanation=explanation)

    def named(self, names: Names) -> "Work":
        explanation = self.explanation and self.explanation.named(names)
        return replace(self, names=names, explanation=explanation)
