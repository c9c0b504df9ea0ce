"""The shift period by period, by the same factors."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from shapshift.api.analysis import setting_of
from shapshift.api.explanation import Explanation
from shapshift.engine.choosing import Chooser
from shapshift.engine.dated import Dated, dated_rows, usable_over_time
from shapshift.engine.measuring import measure_groups
from shapshift.engine.options import Options, Progress, Route, changed, no_progress
from shapshift.engine.rows import LocalRows
from shapshift.engine.splitting import Splitter
from shapshift.errors import ShapShiftError
from shapshift.results.figures import mean_margins
from shapshift.results.history import History, span_label
from shapshift.results.names import Names
from shapshift.subgroups.base import Choice, Subgroups
from shapshift.subgroups.behaviour.comparison import Comparison
from shapshift.subgroups.search.windows import contrasts_over_time
from shapshift.subgroups.study import SEARCH_EDGES
from shapshift.tables.periods import frequency, periods_within
from shapshift.trees.tally import ROWS

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_FACTORS = 12  # Every period is valued, at a cost that grows with their square.
_REFERENCE_PER_ROW, _LEAST_REFERENCE = 4, 2000


@dataclass(frozen=True, eq=False, repr=False)
class Timeline(History):
    """Has the tables `periods`, `factors` (a row per period and factor) and `onsets`."""

    def explanation(self, period: Any) -> Explanation:
        """One period, such as "2021-03", against the reference."""
        positions = np.flatnonzero(periods_within(self.index, period))
        finding = self.finding(int(positions[0])) if len(positions) == 1 else None
        if finding is None:
            raise ShapShiftError(
                f"{period!r} is not one period with rows, outside the reference. Choose one from "
                f"{self.index[0]} to {self.index[-1]}."
            )
        return Explanation.of(finding)

    def named(self, names: Names) -> "Timeline":
        return self if names == self.names else replace(self, names=names)

    def plot(self) -> "Figure":
        from shapshift.charts.timeline import timeline_chart

        return timeline_chart(self)

    def __repr__(self) -> str:
        return f"<Timeline: {self.summary()}>"


def timeline(
    model: Any,
    table: Any,
    time: str = "date",
    freq: str = "M",
    reference: Any = None,
    *,
    method: str = "auto",
    max_leaves: int | None = None,
    tree: Subgroups | None = None,
    member: int | None = None,
    first_split: str | None = None,
    names: Names | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Timeline:
    """Explain every period's mean prediction against a reference, by the same factors.

    Args:
        time: A date column. Periods follow its own time zone.
        freq: "D", "W", "M", "Q" or "Y".
        reference: A period or date, a longer period such as "2021", or a (first, last) pair.
            By default the first period.

    The other arguments are `explain`'s.
    """
    route, settings = Route(method, max_leaves, member, first_split, tree), Options(**options)
    dated = dated_rows(model, table, time, frequency(freq), reference, settings, progress)
    usable = usable_over_time(dated, settings)
    progress(0.5, "Choosing the subgroups")
    rows_drawn = LocalRows(dated.scoring, [dated.sample], settings.unit)
    chooser = Chooser(dated.scoring, rows_drawn, usable, settings, is_over_time=True)
    choice = _choose(dated, chooser, route)
    progress(0.8, "Measuring every period")
    index, is_reference, passes = dated.index, dated.is_reference, dated.passes(choice.tree)
    # The reference is tallied as one more group, after the periods.
    others = np.flatnonzero(~is_reference).tolist()
    tally, figures = measure_groups(
        choice, passes, len(index), others, len(index) + 1, _splitter(dated, chooser, choice)
    )
    rows, census = tally.sums[..., ROWS].sum(1).astype(np.int64), passes.census
    undated, unscored = census.scored - int(rows[:-1].sum()), sum(census.unscored)
    if not figures:
        lacking = "Nothing outside the reference" if rows[-1] else "No row of the reference"
        raise ShapShiftError(f"{lacking} has a score. Choose another reference.")
    asked = {"time": time, "freq": frequency(freq), **changed(settings, route)}
    setting = setting_of(dated.scoring, usable, choice, asked)
    left_out = [
        f"Left out for having no {what}: {count:,} {'row' if count == 1 else 'rows'}."
        for what, count in (("date", undated), ("score", unscored))
        if count
    ]
    mean, margin = mean_margins(tally, settings.total)
    return Timeline(
        tree=choice.tree,
        facts=census.facts,
        setting=replace(setting, notes=(*setting.notes, *left_out)),
        method=choice.method,
        index=index,
        is_reference=is_reference,
        reference_name=span_label(*index[is_reference][[0, -1]]),
        rows=rows[:-1],
        mean=mean[:-1],
        margin=margin[:-1],
        figures=tuple(map(figures.get, range(len(index)))),
        names=names or Names(),
    )


def _choose(dated: Dated, chooser: Chooser, route: Route) -> Choice:
    if route.tree is not None:
        route.tree.check([dated.sample.table])
        return Choice.fixed(route.tree, "given")
    if route.method not in ("auto", "search") or route.member is not None:
        in_reference = dated.is_reference[dated.periods]
        sides = [dated.sample.take(mask) for mask in (in_reference, ~in_reference)]
        return chooser.on(sides).choose(route)[0]
    if route.first_split is None:
        chooser.usable.require_some()
    study, first = chooser.pinned(route)
    binned = study.binned(SEARCH_EDGES, None if isinstance(first, str) else first)
    periods = dated.periods[study.chosen[0]]
    contrasts, looks = contrasts_over_time(binned, periods, study.units)
    # A new model begins where the reference ends. Else behaviour shows where the mean differs most.
    is_known, in_reference = dated.scoring.knows_change, dated.is_reference[periods]
    in_q = ~in_reference if is_known else contrasts[0].masks[1]
    in_q = ~in_q if in_q[in_reference].mean() > in_q[~in_reference].mean() else in_q
    comparison = Comparison(study, np.arange(len(periods)), in_q, is_known)
    # Neighbouring windows are nearly the same test, so they count for fewer looks.
    most_leaves = route.max_leaves or _MOST_FACTORS + 1
    return chooser.searched(comparison, contrasts, first, most_leaves, looks**0.5)


def _splitter(dated: Dated, chooser: Chooser, choice: Choice) -> Splitter | None:
    # Where no behaviour was found, estimating it for every period would only cost time.
    splitter = chooser.splitter(replace(choice, method="given"))
    if splitter is None:
        return None
    study = chooser.study_with(choice.tree.kinds)
    periods, lots = dated.periods[study.chosen[0]], study.lots[0]
    reference = np.flatnonzero(dated.is_reference[periods])
    is_estimated = splitter.regime == "estimated"

    def comparison(period: int) -> Comparison:
        own = np.flatnonzero(periods == period)
        # A reference of many times the period's rows would add more work than it takes noise.
        most = max(_REFERENCE_PER_ROW * len(own), _LEAST_REFERENCE) if is_estimated else math.inf
        rows = np.concatenate([reference[lots[reference] * len(reference) < most], own])
        return Comparison(study, rows, periods[rows] == period, dated.scoring.knows_change)

    return replace(splitter, comparison=comparison, periods=int(dated.is_reference.sum()))
