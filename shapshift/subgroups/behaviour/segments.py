"""Find the few segments of rows whose behaviour changed more, or less, than everyone's."""

import math
from dataclasses import replace

import numpy as np

from shapshift.subgroups.base import Conditions
from shapshift.subgroups.behaviour import constants
from shapshift.subgroups.behaviour.candidates import Candidates, Finder, cost_of
from shapshift.subgroups.behaviour.comparison import Comparison
from shapshift.subgroups.binning import ORDERED, Split
from shapshift.subgroups.histograms import Path
from shapshift.subgroups.study import SEARCH_EDGES, Study
from shapshift.tables.columns import as_numbers
from shapshift.tables.conditions import Condition, Membership

_GRID = 2.0**-20  # Sums of multiples of this are the same in any order.


def find_segments(comparison: Comparison) -> list[Conditions]:
    """All rows first."""
    if not comparison.study.kinds or not comparison.changes.precision.any():
        return [()]
    search = _Search(comparison)
    paths = search.best_set()
    for path in paths[::-1]:
        if not search.stands_out(others := [own for own in paths if own is not path], path):
            paths = others
    in_order = (sorted(path, key=lambda split: split.key) for path in paths)
    return [(), *(tuple(map(search.condition, path)) for path in in_order)]


def _lone_codes(study: Study) -> dict[Split, int]:
    """Whole numbers that are common, in a column of too many for each to have a bin. They may be
    codes, such as an agent's, which no threshold picks out."""
    binned, codes = study.binned(SEARCH_EDGES), {}
    for at, bins in enumerate(binned.columns):
        if bins.form != ORDERED or study.kinds[bins.name] != "number":
            continue
        sizes = np.bincount(binned.by_column[at], minlength=bins.count)[:-1]
        common = np.flatnonzero(sizes >= constants.LEAST_CODE * len(binned.by_row))
        values = np.concatenate([as_numbers(side.table[bins.name]) for side in study.sides])
        for own in common.tolist():
            held = values[binned.by_column[at] == own]
            if held.min() == held.max() and held[0].is_integer():
                inside = np.arange(bins.count) == own
                cost = math.log(len(binned.columns) * len(common))
                codes[Split(at, inside.tobytes(), True, cost)] = int(held[0])
    return codes


class _Search:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison, rows = comparison, comparison.rows
        binned, changes = comparison.study.binned(SEARCH_EDGES), comparison.changes
        if len(rows) < len(binned.by_row):
            by_column = np.ascontiguousarray(binned.by_column[:, rows])
            binned = replace(binned, by_column=by_column, by_row=binned.by_row[rows])
        self.binned, self._codes = binned, _lone_codes(comparison.study)
        # Where a segment lies is best seen with each row weighed by how much it can tell.
        scale = changes.evenness / (changes.evenness @ changes.precision) * len(rows)
        self._pull, self._precision = changes.pull * scale, changes.precision * scale

    def condition(self, split: Split) -> Condition:
        if (code := self._codes.get(split._replace(holds=True))) is None:
            return self.binned.branch(split)
        condition = Membership(self.binned.columns[split.column].name, (code,))
        return condition if split.holds else condition.negated()

    def members(self, paths: list[Path]) -> np.ndarray:
        members = np.ones((len(paths) + 1, len(self._pull)))
        for own, path in zip(members[1:], paths, strict=True):
            for split in path:
                own *= split.bins[self.binned.by_column[split.column]]
        return members

    def best_set(self) -> list[Path]:
        """One segment can mimic two, so candidates are gathered, and then tried in every set."""
        first = self._finder(np.zeros(len(self._pull)))
        candidates = Candidates(first)
        paths: list[Path] = []
        found = self._finder(self._fitted(self.members([]))).candidates()
        for _ in range(constants.ROUNDS):
            before, paths = paths, candidates.best_set([*paths, *found])
            if set(paths) == set(before):
                break
            members = self.members(paths)
            amounts = self._amounts(members)
            found = self._finder(amounts @ members).candidates()
            for at, path in enumerate(paths, 1):  # Each again, on what the others leave.
                others = amounts @ members - amounts[at] * members[at]
                found = [*self._finder(others).candidates([(split,) for split in path]), *found]
        return paths

    def _finder(self, fitted: np.ndarray) -> Finder:
        """On what these amounts leave."""
        left, units = self._pull - self._precision * fitted, self._comparison.units
        noise = left - self._precision * (left.sum() / len(left))
        spread = float(f"{math.sqrt(noise @ noise / len(left)):.5e}") or 1.0
        effect = 1.0
        if units is not None:
            effect = max(
                round(np.square(np.bincount(units, noise / spread)).sum() / len(left), 3), 1
            )
        sums = np.column_stack(
            [self._precision, left / spread, (noise / spread) ** 2, self._precision > 0]
        )
        return Finder(
            replace(self.binned, sums=np.rint(sums / _GRID) * _GRID), effect, list(self._codes)
        )

    def stands_out(self, others: list[Path], path: Path) -> bool:
        """Whether it is sure, with the fits' own error allowed for, and large enough to tell of."""
        comparison, members = self._comparison, self.members([*others, path])
        if min(np.bincount(comparison.sides, members[-1])) < constants.LEAST_ROWS / 2:
            return False
        valued = comparison.valued(members)
        # Its share's own error has no bearing on whether its amount is zero.
        matched = members[-1] * comparison.changes.is_matched
        sways = valued.sways[-2] - valued.amounts[-1] * comparison.centred(matched) / 2
        noise, value = comparison.error(sways), abs(valued.values[-1])
        bar = math.sqrt(2 * cost_of(path) + constants.LEAST_MERIT)
        with_it, without = (self._fitted(own) for own in (members, members[:-1]))
        gain, whole = (self._precision @ own**2 for own in (with_it - without, with_it))
        is_sure = value > math.hypot(bar * noise, constants.BIAS * valued.biases[-2])
        return bool(is_sure and gain > constants.LEAST_PART * whole)

    def _amounts(self, members: np.ndarray) -> np.ndarray:
        products = (members * self._precision) @ members.T
        return np.linalg.lstsq(products, members @ self._pull, 1e-10)[0]

    def _fitted(self, members: np.ndarray) -> np.ndarray:
        return self._amounts(members) @ members
