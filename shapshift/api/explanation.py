"""A finding with the methods that users call."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.results.checks import Checks, Verdict, verdict
from shapshift.results.finding import Finding
from shapshift.results.names import Names
from shapshift.results.story import summary
from shapshift.tables.frames import as_frame, with_headers
from shapshift.tables.rules import rows_meeting

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

File = str | PathLike[str]


class LazyChecks:
    """Checks cost another search, so they are run when first wanted."""

    def __init__(self, run: Callable[[], Checks] | None = None, done: Checks | None = None) -> None:
        self._run, self._done = run, done

    def get(self) -> Checks | None:
        if run := self._run:
            self._done, self._run = run(), None
        return self._done

    def __reduce__(self) -> tuple[type, tuple[None, Checks | None]]:
        return LazyChecks, (None, self.get())  # A pickle must not carry the tables.


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Finding):
    """Why the mean moved: `factors.value.sum() + unexplained == shift`."""

    lazy_checks: LazyChecks = field(default_factory=LazyChecks)

    @staticmethod
    def of(finding: Finding, checks: Checks | None = None) -> "Explanation":
        own = {name: getattr(finding, name) for name in Finding.__dataclass_fields__}
        return Explanation(**own, lazy_checks=LazyChecks(done=checks))

    @property
    def checks(self) -> Checks | None:
        """The evidence on whether to trust it; None for one period of a timeline."""
        return self.lazy_checks.get()

    @property
    def verdict(self) -> Verdict:
        return verdict(self, self.checks or Checks(None, (), (), {}))

    def named(self, names: Names) -> "Explanation":
        """The same figures in other words."""
        return self if names == self.names else replace(self, names=names)

    def summary(self) -> str:
        return summary(self)

    def members(self, node: int, table: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rows in a factor's `given`, and those of them that meet its `condition`."""
        frame = with_headers(as_frame(table), self.tree.kinds)
        self.tree.check([frame])
        if segment := self.segment(node):
            return np.ones(len(frame), np.bool_), rows_meeting(frame, segment.rows.conditions)
        return self.tree.members(node, frame)

    def waterfall(self) -> "Figure":
        from shapshift.charts.waterfall import waterfall

        return waterfall(self)

    def tree_diagram(self) -> "Figure":
        from shapshift.charts.tree_diagram import tree_diagram

        return tree_diagram(self)

    def sql(self, node: int) -> tuple[str, str]:
        """Two SQL conditions that select the same rows as `members`."""
        from shapshift.report.sql import subgroup_sql

        return subgroup_sql(self, node)

    def to_html(self, path: File | None = None) -> str:
        """A report in one file that draws offline. Returns its text."""
        from shapshift.report.html import html_report

        return _saved(html_report(self, self.checks), path)

    def to_json(self, path: File | None = None) -> str:
        """Everything measured, for `load_explanation`. Returns the text."""
        from shapshift.report.saved import to_json

        return _saved(to_json(self, self.checks), path)

    def to_excel(self, path: File | None = None) -> bytes:
        """A workbook of the factors, leaves and settings. Returns its bytes."""
        from shapshift.report.excel import excel_report

        return _saved(excel_report(self), path)

    def __repr__(self) -> str:
        return f"<Explanation: {self.summary()}>"

    def _repr_html_(self) -> str:
        from shapshift.report.html import notebook_html

        return notebook_html(self)


def load_explanation(path: File) -> Explanation:
    """Reopen what `to_json` saved. Needs neither the data nor the model."""
    from shapshift.report.saved import from_json

    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise ShapShiftError(
            f"'{path}' cannot be read: {error.strerror}. Check the path."
        ) from None
    return Explanation.of(*from_json(data))


def _saved(content: Any, path: File | None) -> Any:
    if path is not None:
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return content
