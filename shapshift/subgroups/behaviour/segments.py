"""Find the few segments of rows whose behaviour changed more, or less, than everyone's."""

import math
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from shapshift.subgroups.base import Conditions
from shapshift.subgroups.behaviour import constants
from shapshift.subgroups.behaviour.comparison import Comparison
from shapshift.subgroups.binning import Binned, Split
from shapshift.subgroups.criteria import SEGMENT, Criterion, as_cell, standing_out
from shapshift.subgroups.histograms import Histograms, Path
from shapshift.subgroups.scan import Scan, scan
from shapshift.subgroups.study import SEARCH_EDGES

_GRID = 2.0**-20  # Sums of multiples of this are the same in any order.


class Segment(NamedTuple):
    conditions: Conditions
    cost: float


def find_segments(comparison: Comparison) -> list[Segment]:
    """All rows first."""
    if not comparison.study.kinds or not comparison.changes.precision.any():
        return [Segment((), 0.0)]
    search = _Search(comparison)
    paths = search.best_set()
    for path in paths[::-1]:
        if not search.stands_out(others := [own for own in paths if own is not path], path):
            paths = others
    named = (
        Segment(tuple(map(search.binned.branch, sorted(path, key=lambda s: s.key))), _cost(path))
        for path in paths
    )
    return [Segment((), 0.0), *named]


def _cost(path: Path) -> float:
    return sum(split.cost + math.log(2) for split in path)


def _ways(split: Split) -> tuple[Split, Split]:
    return split, split.flipped()


class _Search:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison, rows = comparison, comparison.rows
        binned, changes = comparison.study.binned(SEARCH_EDGES), comparison.changes
        if len(rows) < len(binned.by_row):
            by_column = np.ascontiguousarray(binned.by_column[:, rows])
            binned = replace(binned, by_column=by_column, by_row=binned.by_row[rows])
        self.binned = binned
        # Where a segment lies is best seen with each row weighed by how much it can tell.
        scale = changes.evenness / (changes.evenness @ changes.precision) * len(rows)
        self._pull, self._precision = changes.pull * scale, changes.precision * scale

    def members(self, paths: list[Path]) -> np.ndarray:
        members = np.ones((len(paths) + 1, len(self._pull)))
        for own, path in zip(members[1:], paths, strict=True):
            for split in path:
                own *= split.bins[self.binned.by_column[split.column]]
        return members

    def best_set(self) -> list[Path]:
        """One segment can mimic two, so candidates are gathered, and then tried in every set."""
        first = self._finder(np.zeros(len(self._pull)))
        candidates = _Candidates(first)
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

    def _finder(self, fitted: np.ndarray) -> "_Finder":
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
        return _Finder(replace(self.binned, sums=np.rint(sums / _GRID) * _GRID), effect)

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
        bar = math.sqrt(2 * _cost(path) + constants.LEAST_MERIT)
        with_it, without = (self._fitted(own) for own in (members, members[:-1]))
        gain, whole = (self._precision @ own**2 for own in (with_it - without, with_it))
        is_sure = value > math.hypot(bar * noise, constants.BIAS * valued.biases[-2])
        return bool(is_sure and gain > constants.LEAST_PART * whole)

    def _amounts(self, members: np.ndarray) -> np.ndarray:
        products = (members * self._precision) @ members.T
        return np.linalg.lstsq(products, members @ self._pull, 1e-10)[0]

    def _fitted(self, members: np.ndarray) -> np.ndarray:
        return self._amounts(members) @ members


class _Candidates:
    def __init__(self, finder: "_Finder") -> None:
        self._finder = finder
        self._shared: dict[frozenset[Path], float] = {}

    def best_set(self, found: list[Path]) -> list[Path]:
        """The few that together fit best, for their price."""
        rows, keys = self._finder.rows, (frozenset(split.key for split in path) for path in found)
        unique = dict(zip(keys, found, strict=True)).values()
        usable = [path for path in unique if self._finder.merit(path) > -math.inf]
        paths = [(), *usable[: constants.MOST_CANDIDATES]]
        pulls = np.array([rows.totals(path)[0, 1] for path in paths]) / self._finder.effect**0.5
        products = np.array([[self._weight(a, b) for b in paths] for a in paths])
        products += 1e-6 * np.eye(len(paths))
        # Real changes are sure in every detail, so a detail must also earn its place by its size.
        centred = pulls - products[0] * pulls[0] / products[0, 0]
        spreads = np.diag(products) - products[0] ** 2 / products[0, 0]
        usual = (centred[1:] ** 2 / spreads[1:]).max(initial=0)
        prices = constants.COST_PRICE * np.array([*map(_cost, paths)]) + constants.SEGMENT_PRICE
        prices[0] = constants.PRICE_OF_ALL
        prices += constants.DETAIL_PRICE * usual * np.array([max(len(path), 1) for path in paths])

        def fitted(sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            shared = products[sets[..., None], sets[:, None]]
            amounts = np.linalg.solve(shared, pulls[sets, None])[..., 0]
            return amounts, (amounts * pulls[sets] - prices[sets]).sum(1).round(3)

        best, chosen = pulls[0] ** 2 / products[0, 0] - prices[0], []
        for size in range(1, min(constants.MOST_SEGMENTS, len(paths) - 1) + 1):
            sets = np.array([*combinations(range(1, len(paths)), size)])
            with_all = np.pad(sets, ((0, 0), (1, 0)))
            amounts, merits = fitted(with_all)
            merits = np.maximum(merits, fitted(sets)[1])
            # A segment is where behaviour changed, and not a hole cut in another's change. Nor may
            # the baseline be a large step the wrong way, which the segments then take back.
            changes = pulls[with_all] / np.diag(products)[with_all]
            is_hole = changes * amounts < constants.LEAST_OWN_CHANGE * amounts**2
            sizes = np.abs(amounts)
            is_hole[:, 0] &= sizes[:, 0] > constants.LEAST_OWN_CHANGE * sizes[:, 1:].min(1)
            shared = products[with_all[..., None], with_all[:, None]]
            is_repeated = np.linalg.eigvalsh(shared)[:, 0] < 1
            merits[is_hole.any(1) | is_repeated] = -math.inf
            if merits.max() > best:
                best, chosen = merits.max(), sets[merits.argmax()].tolist()
        return [paths[at] for at in chosen]

    def _weight(self, a: Path, b: Path) -> float:
        if (key := frozenset((a, b))) not in self._shared:
            self._shared[key] = self._finder.rows.shared_weights([a], [b])[0, 0]
        return self._shared[key]


class _Finder:
    def __init__(self, binned: Binned, effect: float) -> None:
        self._layout, self.effect = binned.layout, effect
        nobody = np.zeros(len(binned.sums), np.bool_)
        self.rows = Histograms(binned, [~nobody, nobody])
        everyone = as_cell(self.rows.totals(()))
        self._rule = Criterion(SEGMENT, least_rows=constants.LEAST_ROWS, everyone=everyone)

    def candidates(self, starts: list[Path] | None = None) -> list[Path]:
        """The best segments from some starts, or from the surest cuts; then their parts."""
        seeds = (
            [path[0] for path in starts] if starts else self._scan((), True).top(constants.SEEDS)
        )
        # The rows that changed may lie on either side of the cut that shows them best.
        developed = [self.developed((way,)) for seed in seeds for way in _ways(seed)]
        best = sorted(dict.fromkeys(developed), key=self.merit, reverse=True)[: constants.SEEDS]
        splits = [*best[0], *seeds] if best else []
        turned = [
            (a, b) for path in best[:1] if path[1:] for a in _ways(path[0]) for b in _ways(path[1])
        ]
        return [*best, *turned, *((way,) for split in splits for way in _ways(split))]

    def developed(self, path: Path) -> Path:
        """Each of two conditions chosen given the other, until neither improves."""
        best, kept = path, path[-1]
        while other := self._best_branch((kept,)):
            options = [(kept, other), (other,), (kept,)]
            better = max(options, key=self.merit)
            if better is not options[0] and len(best) == 1:  # The seed may yet be cut better.
                kept = self._best_branch((other,)) or kept
                better = max(better, (kept, other), key=self.merit)
            if self.merit(better) <= self.merit(best) + 1e-9:
                break
            best, kept = better, better[-1]
        return best

    def merit(self, path: Path) -> float:
        evidence = standing_out(self._rule, as_cell(self.rows.totals(path))) / self.effect
        return evidence - constants.COST_PRICE * _cost(path)

    def _best_branch(self, path: Path) -> Split | None:
        split = self._scan(path).best()[1]
        return split and max(split, split.flipped(), key=lambda own: self.merit((*path, own)))

    def _scan(self, path: Path, each: bool = False) -> Scan:
        effects = np.full(len(self._layout.form), self.effect)
        return scan(self._layout, self.rows.histogram(path), self._rule, effects, each=each)
