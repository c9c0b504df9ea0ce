"""One table's rows by period, in memory or distributed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shapshift.engine.coded import Grouped, Passes, centre_of
from shapshift.engine.inputs import is_distributed, local_tables, models_of
from shapshift.engine.options import Options, Progress
from shapshift.engine.rows import LocalPasses
from shapshift.engine.scoring import Scoring, require_rows
from shapshift.engine.usable import Usable, usable_columns
from shapshift.errors import ShapShiftError
from shapshift.subgroups.base import Subgroups
from shapshift.subgroups.sample import Scored
from shapshift.tables.frames import require_columns, with_headers
from shapshift.tables.periods import NO_PERIOD, period_numbers, period_range, periods_within
from shapshift.tables.roles import screen_columns

_NAME = "The table"
_ROWS_TO_SCREEN = 200


@dataclass(frozen=True, eq=False)
class Dated:
    scoring: Scoring
    time: str
    index: pd.PeriodIndex
    is_reference: np.ndarray  # per period
    sample: Scored  # the dated rows that are in memory
    periods: np.ndarray  # their positions in `index`
    passes: Callable[[Subgroups], Passes]  # The reference is one more group, after the periods.


def dated_rows(
    model: Any,
    table: Any,
    time: str,
    freq: str,
    reference: Any,
    options: Options,
    progress: Progress,
) -> Dated:
    if options.match_dates:
        raise ShapShiftError("A timeline compares whole periods. Leave out match_dates.")
    is_local = not is_distributed(table)
    if is_local:
        (frame,) = local_tables([table], [_NAME], model, options)
        frame = with_headers(frame, [time])
        require_columns(frame, [time], "the dates", _NAME)
        numbers = period_numbers(frame[time], freq)
        ends = numbers
    else:
        from shapshift.engine.distributed import DaskPasses, Partitions

        require_columns(table, [time], "the dates", _NAME)
        partitions = Partitions([table], [_NAME], progress)
        (frame,) = local_tables(partitions.sample(options.seed), [_NAME], model, options)
        numbers = period_numbers(frame[time], freq)
        ends = partitions.distinct(time, lambda column: period_numbers(column, freq))
    index = period_range(ends, freq, time)
    first = int(index.asi8[0])
    is_reference = np.arange(len(index)) == 0
    if reference is not None:
        is_reference = periods_within(index, reference)
    if is_reference.all() or not is_reference[ends[ends != NO_PERIOD] - first].any():
        raise ShapShiftError(
            f"The reference {reference!r} must hold some of the rows, and not all. They run from "
            f"{index[0]} to {index[-1]}."
        )
    progress(0.15, "Scoring the rows")
    scoring = Scoring.of(models_of(model, table, options), [frame], options)

    def grouped(side: Scored, known: np.ndarray | None = None) -> list[Grouped]:
        """Dated rows by period; and the reference's again, as one more group."""
        own = period_numbers(side.table[time], freq) if known is None else known
        side, periods = side.take(own != NO_PERIOD), own[own != NO_PERIOD] - first
        if scoring.knows_change:
            side = scoring.by_new_model(side, ~is_reference[periods])
        return [(side, periods), (side.take(is_reference[periods]), len(index))]

    scored = scoring.scored(frame, _NAME)
    parts = grouped(scored, numbers if len(scored.scores) == len(frame) else None)
    sample, periods = parts[0]
    require_rows(len(sample.scores), scored.unscored, "the table")

    def passes(tree: Subgroups) -> Passes:
        if is_local:
            return LocalPasses(tree, [scored], parts, options.unit)
        centre, unit = centre_of(sample), options.unit
        return DaskPasses(
            partitions, scoring, tree, lambda side, _: grouped(side), centre, unit, [time]
        )

    return Dated(scoring, time, index, is_reference, sample, np.asarray(periods), passes)


def usable_over_time(dated: Dated, options: Options) -> Usable:
    """As for two tables, and without the columns that tell periods apart, such as a month."""
    table, periods = dated.sample.table, dated.periods
    rows = np.bincount(periods)
    if np.count_nonzero(rows) < 2:
        raise ShapShiftError("Only one period has rows with a score. Choose a shorter period.")
    # Periods, merged until each block has enough rows to judge by.
    block_of = np.unique((np.cumsum(rows) - rows) // _ROWS_TO_SCREEN, return_inverse=True)[1]
    blocks = block_of[periods] if block_of[periods].any() else periods
    present = np.flatnonzero(np.bincount(blocks))
    is_late = blocks >= present[len(present) // 2]
    options = replace(options, split_on=(*options.split_on, dated.time))
    usable = usable_columns(dated.scoring, [table[~is_late], table[is_late]], [_NAME] * 2, options)
    found = {aside.column: aside for aside in usable.set_aside}
    if options.features is None and len(present) > 2:
        opening = table[blocks == present[0]]
        for later in {present[1], present[len(present) // 2], present[-2]}:
            columns = [c for c in usable.kinds if c not in found and c not in options.keep]
            for aside in screen_columns(opening, table[blocks == later], columns):
                if aside.reason in ("split", "separates"):
                    found[aside.column] = aside
    for name, aside in found.items():
        if aside.reason == "separates" and _follows_the_date(table, name, dated.time):
            found[name] = replace(aside, reason="split")
    kinds = {name: kind for name, kind in usable.kinds.items() if name not in found}
    dividing = (*usable.dividing, *(name for name, own in found.items() if own.reason == "split"))
    return replace(usable, kinds=kinds, set_aside=tuple(found.values()), dividing=dividing)


def _follows_the_date(table: pd.DataFrame, column: str, time: str) -> bool:
    some = table[[column, time]].iloc[:: len(table) // 50_000 + 1]
    by_day = some[column].groupby(period_numbers(some[time], "D"))
    return bool(by_day.ngroups < len(some) / 2 and by_day.nunique(dropna=False).max() == 1)
