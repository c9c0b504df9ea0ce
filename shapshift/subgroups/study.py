"""The rows that a tree is grown on: a bounded draw, binned, with a part held back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from shapshift.errors import ShapShiftError
from shapshift.subgroups.binning import Binned, bin_sides
from shapshift.subgroups.criteria import CHANGE, IMPURITY
from shapshift.subgroups.growth import Grower, Sketch
from shapshift.subgroups.histograms import Contrast
from shapshift.subgroups.sample import Scored, lots, unit_codes, unit_lots
from shapshift.tables.columns import Kind
from shapshift.tables.conditions import Condition
from shapshift.tables.frames import with_categories
from shapshift.trees.jit import in_parallel

SEARCH_EDGES = 64
FINE_EDGES = 250  # for the paper's surrogate, which would try every threshold

_MOST_ROWS = 150_000  # a side
_MOST_CELLS = 15_000_000
_EDGE_ROWS = 5_000
_ROWS_TO_SPARE = 10_000  # With fewer on a side, the search needs them all.
_HELD_BACK = 0.2


class Study:
    def __init__(
        self, sides: Sequence[Scored], kinds: Mapping[str, Kind], unit: str | None, seed: int
    ) -> None:
        self.kinds, self._unit = kinds, unit
        columns = list(dict.fromkeys([*kinds, *filter(None, [unit])]))
        text = [name for name, kind in kinds.items() if kind == "category"]
        most = int(np.clip(_MOST_CELLS // max(len(kinds), 1), 50_000, _MOST_ROWS))

        def draw(side: Scored) -> tuple[Scored, np.ndarray, np.ndarray, np.ndarray]:
            side = replace(side, table=with_categories(side.table[columns], text))
            own = lots(side, kinds, seed)
            share = min(most / len(own), 1)
            chosen = own < share
            side, own = side.take(chosen), own[chosen] / share
            # A unit's rows are held back together, or the held-back ones would not be unseen.
            shared = own if unit is None else unit_lots(side.table[unit], own, seed)
            return side, chosen, own, shared

        # `lots` are uniform in [0, 1), one for each row of `sides`.
        self.sides, self.chosen, self._row_lots, self.lots = zip(
            *in_parallel(draw, sides), strict=True
        )
        self._given = sides
        self._binned: dict[tuple[int, Condition | None], Binned] = {}

    @cached_property
    def whole_sides(self) -> list[Scored]:
        """The rows of `sides` with all their columns, as the model needs them."""
        return list(map(Scored.take, self._given, self.chosen))

    @cached_property
    def held_back(self) -> list[np.ndarray] | None:
        """Each side's rows that the search does not see, if there are enough to spare."""
        held = [own >= 1 - _HELD_BACK for own in self.lots]
        is_ample = all(len(own) >= _ROWS_TO_SPARE and 0.1 < own.mean() < 0.3 for own in held)
        return held if is_ample else None

    def binned(self, most_edges: int, pinned: Condition | None = None) -> Binned:
        if (most_edges, pinned) not in self._binned:
            rows = [own < _EDGE_ROWS / len(own) for own in self._row_lots]
            binned = bin_sides(self.sides, self.kinds, rows, most_edges, pinned)
            self._binned[most_edges, pinned] = binned
        return self._binned[most_edges, pinned]

    def contrast(self, binned: Binned, hold_back: bool = False) -> Contrast:
        """The first side against the second."""
        in_q = np.repeat([False, True], [len(own) for own in self.lots])
        seen = ~np.concatenate(self.held_back) if hold_back and self.held_back else True
        return Contrast(binned, ~in_q & seen, in_q & seen, self.units)

    @cached_property
    def units(self) -> np.ndarray | None:
        if self._unit is None:
            return None
        return np.concatenate(unit_codes([side.table[self._unit] for side in self.sides])[0])


def opening(contrast: Contrast, first_split: str | Condition | None) -> Sketch:
    """The tree to grow from: one leaf, or the user's own first split."""
    if first_split is None:
        return Sketch()
    binned = contrast.binned
    if isinstance(first_split, str):
        column = list(binned.kinds).index(first_split)
        # Where the column's shares did not move, it is wanted as a context.
        moved = Grower(contrast, CHANGE, least_change=6.0, change_costs=2.0)
        growers = (moved, Grower(contrast, IMPURITY, least_rows=1.0))
        splits = (grower.scan((), only=column).best()[1] for grower in growers)
        split = next(filter(None, splits), None)
    else:
        split = binned.nearest(first_split)
        split = split and split._replace(cost=0.0)
    if split is None:
        name = first_split if isinstance(first_split, str) else first_split.column
        raise ShapShiftError(
            f"No such split on '{name}' leaves rows of both groups in each branch. Choose "
            "another first split."
        )
    return Sketch().with_chain((), [split])
