"""The rows that subgroups are chosen on: a bounded draw, binned."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from shapshift.subgroups.base import Conditions
from shapshift.subgroups.binning import Binned, bin_sides
from shapshift.subgroups.histograms import Contrast
from shapshift.subgroups.sample import Scored, lots, unit_codes, unit_lots
from shapshift.tables.columns import LEAST_NAMED, Kind
from shapshift.tables.conditions import Condition
from shapshift.tables.frames import with_categories
from shapshift.tables.periods import period_numbers
from shapshift.tables.rules import rows_meeting
from shapshift.trees.jit import in_parallel

SEARCH_EDGES = 64
FINE_EDGES = 250  # for the paper's surrogate, which would try every threshold

_MOST_ROWS = 150_000  # a side
_MOST_CELLS = 15_000_000
_EDGE_ROWS = 5_000


class Study:
    def __init__(
        self,
        sides: Sequence[Scored],
        kinds: Mapping[str, Kind],
        unit: str | None,
        seed: int,
        is_ratio: bool = False,
        date: str | None = None,
    ) -> None:
        """`date` is the column that divides the rows into periods, if there is one."""
        self.kinds, self._unit, self._date = kinds, unit, date
        columns = list(dict.fromkeys([*kinds, *filter(None, [unit])]))
        text = [name for name, kind in kinds.items() if kind == "category"]
        most = int(np.clip(_MOST_CELLS // max(len(kinds), 1), 50_000, _MOST_ROWS))

        def draw(side: Scored) -> tuple[Scored, np.ndarray, np.ndarray, np.ndarray]:
            side = replace(side, table=with_categories(side.table[columns], text))
            own = lots(side, kinds, seed)
            share = min(most / len(own), 1)
            chosen = own < share
            side, own = side.take(chosen), own[chosen] / share
            # A unit's rows fall in one half, or the other half would not be unseen.
            shared = own if unit is None else unit_lots(side.table[unit], own, seed)
            return side.pooled() if is_ratio else side, chosen, own, shared

        # `lots` are uniform in [0, 1), one for each row of `sides`.
        self.sides, self.chosen, self._row_lots, self.lots = zip(
            *in_parallel(draw, sides), strict=True
        )
        self._given = sides
        self._members: dict[Conditions, np.ndarray] = {}
        self._binned: dict[tuple[int, Condition | None], Binned] = {}

    @cached_property
    def whole_sides(self) -> list[Scored]:
        """The rows of `sides` with all their columns, as the model needs them."""
        return list(map(Scored.take, self._given, self.chosen))

    def binned(self, most_edges: int, pinned: Condition | None = None) -> Binned:
        if (most_edges, pinned) not in self._binned:
            rows = [own < _EDGE_ROWS / len(own) for own in self._row_lots]
            # Between columns that tie, the paper's methods take the first; the search, by name.
            by_name = dict(sorted(self.kinds.items(), key=lambda item: item[0].strip().casefold()))
            kinds = by_name if most_edges == SEARCH_EDGES else self.kinds
            least_rows = LEAST_NAMED if most_edges == SEARCH_EDGES else 1
            binned = bin_sides(self.sides, kinds, rows, most_edges, pinned, least_rows)
            self._binned[most_edges, pinned] = binned
        return self._binned[most_edges, pinned]

    def members(self, conditions: Conditions) -> np.ndarray:
        """Of the sides' rows one after another."""
        if conditions not in self._members:
            own = [rows_meeting(side.table, conditions) for side in self.sides]
            self._members[conditions] = np.concatenate(own)
        return self._members[conditions]

    @cached_property
    def joined(self) -> Scored:
        """The same, without their columns."""
        scores, weights, extras = (
            [getattr(side, name) for side in self.sides] for name in ("scores", "weights", "extras")
        )
        more = None if extras[0] is None else np.concatenate(extras)
        return Scored(pd.DataFrame(), np.concatenate(scores), np.concatenate(weights), 0, more)

    def contrast(self, binned: Binned) -> Contrast:
        """The first side against the second."""
        in_q = np.repeat([False, True], [len(own) for own in self.lots])
        return Contrast(binned, ~in_q, in_q, self.units)

    @cached_property
    def days(self) -> np.ndarray | None:
        if self._date is None:
            return None
        pairs = zip(self._given, self.chosen, strict=True)
        return np.concatenate(
            [period_numbers(side.table[self._date][own], "D") for side, own in pairs]
        )

    @cached_property
    def units(self) -> np.ndarray | None:
        if self._unit is None:
            return None
        return np.concatenate(unit_codes([side.table[self._unit] for side in self.sides])[0])
