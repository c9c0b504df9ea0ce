"""Segments that stand out in one set of histograms, and the best set of them."""

import math
from itertools import combinations

import numpy as np

from shapshift.subgroups.behaviour import constants
from shapshift.subgroups.binning import Binned, Split
from shapshift.subgroups.criteria import SEGMENT, Criterion, as_cell, standing_out
from shapshift.subgroups.histograms import Histograms, Path
from shapshift.subgroups.scan import Scan, scan


def cost_of(path: Path) -> float:
    return sum(split.cost + math.log(2) for split in path)


def _ways(split: Split) -> tuple[Split, Split]:
    return split, split.flipped()


class Finder:
    def __init__(self, binned: Binned, effect: float, codes: list[Split]) -> None:
        self._codes = codes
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
        if not starts:
            seeds += sorted(self._codes, key=lambda code: -self.merit((code,)))[
                : constants.SEEDS // 2
            ]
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
        return evidence - constants.COST_PRICE * cost_of(path)

    def _best_branch(self, path: Path) -> Split | None:
        split = self._scan(path).best()[1]
        return split and max(split, split.flipped(), key=lambda own: self.merit((*path, own)))

    def _scan(self, path: Path, each: bool = False) -> Scan:
        effects = np.full(len(self._layout.form), self.effect)
        return scan(self._layout, self.rows.histogram(path), self._rule, effects, each=each)


class Candidates:
    def __init__(self, finder: Finder) -> None:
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
        prices = constants.COST_PRICE * np.array([*map(cost_of, paths)]) + constants.SEGMENT_PRICE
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
