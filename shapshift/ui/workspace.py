"""What the pages read and change. Every setter finishes its work before it replaces the old."""

import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

from shapshift.api.analysis import Analysis
from shapshift.api.explanation import Explanation
from shapshift.engine.options import Options, Progress, Route, no_progress
from shapshift.errors import ShapShiftError
from shapshift.results.names import Names
from shapshift.subgroups.base import Subgroups
from shapshift.ui.data import Data
from shapshift.ui.work import Work

Result = TypeVar("Result")

_MEMO_ENTRIES = 64
_ABSENT = object()
_revisions = count()


class Workspace:
    """`admit` may refuse work for which the server has no room."""

    def __init__(self, work: Work, admit: Callable[["Workspace", Work], None] | None = None):
        self.work = replace(work, memo={})
        self.node: int | None = None  # the subgroup that is open; None again when the tree changes
        self.opened = self.revision = next(_revisions)
        self.last_seen = time.monotonic()
        self._admit = admit

    @property
    def data(self) -> Data | None:
        """`.whole`, `.rule`, `.files`, `.source.example`. None beside a saved explanation."""
        return self.work.data

    @property
    def model(self) -> Any:
        """The estimator, or the name of a column of scores, or None."""
        return self.work.fitted and self.work.fitted.model

    @property
    def has_analysis(self) -> bool:
        return self.work.analysis is not None

    @property
    def analysis(self) -> Analysis:
        """For pages that have called `require_analysis`, or checked `has_analysis`."""
        assert self.work.analysis is not None
        return self.work.analysis

    @property
    def explanation(self) -> Explanation:
        """In the user's words. For pages that have called `require_explanation`."""
        assert self.work.explanation is not None
        return self.work.explanation

    @property
    def options(self) -> Options:
        return self.work.options

    @property
    def route(self) -> Route:
        return self.work.route

    @property
    def names(self) -> Names:
        return self.work.names

    def key(self, name: str) -> str:
        """A widget key under which the widget starts afresh whenever the result changes."""
        return f"{name}-{self.revision}"

    def memo(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Kept until the data, model or options change. Put the route in `key` if it matters."""
        memo = self.work.memo
        value = memo.pop(key, _ABSENT)
        value = compute() if value is _ABSENT else value
        memo[key] = value
        for stale in list(memo)[:-_MEMO_ENTRIES]:
            memo.pop(stale, None)
        return value

    def adopt(self, work: Work, progress: Progress = no_progress) -> None:
        # A run that the visitor has left behind stops here, before it overwrites newer work.
        progress(1.0, "Done")
        if self._admit and _holdings(work) != _holdings(self.work):
            self._admit(self, work)
        self.work, self.node, self.revision = work, None, next(_revisions)

    def set_route(self, route: Route, progress: Progress = no_progress) -> None:
        self.adopt(self.work.routed(route, progress), progress)

    def set_options(
        self, options: Options, progress: Progress = no_progress, route: Route | None = None
    ) -> None:
        """Scores the rows again. Pass `route` where the present one would no longer fit."""
        work = replace(self.work, options=options, route=route or self.route)
        self.adopt(work.analysed(progress), progress)

    def set_names(self, names: Names) -> None:
        self.work = self.work.named(names)

    def open_saved(self, explanation: Explanation) -> None:
        """Show a saved explanation in place of the present data and model."""
        self.adopt(Work(names=explanation.names, explanation=explanation))

    def measure_tree(self, tree: Subgroups, progress: Progress = no_progress) -> None:
        """Explain the present data by a saved explanation's subgroups."""
        if not self.has_analysis:
            raise ShapShiftError("There are no rows to measure. Choose data and a model first.")
        self.set_route(Route(tree=tree), progress)


def _holdings(work: Work) -> list[int]:
    return [id(part) for part in (work.data, work.fitted, work.analysis, work.pending)]
