"""Changes of the form "within this context, the share that passes this test moved"."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapshift.subgroups.binning import LABELS, Split
from shapshift.subgroups.criteria import CONTEXT, TEST, Criterion, as_cell, in_context
from shapshift.subgroups.histograms import Histograms, Path
from shapshift.subgroups.scan import Scan, scan
from shapshift.subgroups.search import constants
from shapshift.subgroups.search.balance import LEFT, OUTPUT, WEIGHT, Balanced
from shapshift.trees.jit import kernel


class Share(NamedTuple):
    contexts: Path
    test: Split

    @property
    def cost(self) -> float:
        return sum(split.cost for split in (*self.contexts, self.test))

    @property
    def branches(self) -> tuple[Path, Path]:
        return (*self.contexts, self.test), (*self.contexts, self.test.flipped())

    @property
    def key(self) -> tuple[frozenset[object], object]:
        return frozenset(context.key for context in self.contexts), self.test.key[:2]

    def readings(self) -> Iterator["Share"]:
        """With the test and a condition in each other's places, or a condition turned round."""
        for at, context in enumerate(self.contexts):
            others = (*self.contexts[:at], *self.contexts[at + 1 :])
            yield Share((*others, self.test), context)
            yield Share((*others, self.test.flipped()), context)
            yield Share((*others, context.flipped()), self.test)


class ShareFinder:
    """Looks for shares in what a fit leaves of the side.

    If that fit holds the columns, they have taken up the test's change in all rows, so what is left
    to find is that it changed more `against_rest`: in the context than outside it.
    """

    def __init__(self, rows: Balanced, left: Histograms, against_rest: bool) -> None:
        self._merits: dict[Share, float] = {}
        self._contexts: dict[tuple[Path, Split], Split | None] = {}
        self._tests: dict[Path, Split | None] = {}
        self._rows, self.left, self._against_rest = rows, left, against_rest

    def column_seeds(self) -> list[Share]:
        """The surest changes in a single column, and those that move the mean most."""
        tests = self._scan_tests((), each=True).top(constants.MOST_COLUMNS)

        def moved(test: Split) -> float:
            passing = self.left.totals((test,))[0]
            failing = self.left.totals(())[0] - passing
            gaps = passing / passing[WEIGHT] - failing / failing[WEIGHT]
            return abs(gaps[LEFT] * gaps[OUTPUT]) * passing[WEIGHT] * failing[WEIGHT]

        largest = sorted(tests, key=moved, reverse=True)[: constants.SEEDS]
        return [Share((), test) for test in dict.fromkeys([*tests[: constants.SEEDS], *largest])]

    def pair_seeds(self) -> list[Share]:
        """The cuts of two columns that changed together most surely, each way round."""
        least = 2 * np.log(self._rows.start[-1] ** 2 / 2)
        pairs = self.pairs(self._pair_sums, least, constants.SEEDS)
        return [share for a, b in pairs for share in (Share((a,), b), Share((b,), a))]

    def pairs(
        self, along: np.ndarray, least_evidence: float, most: int
    ) -> list[tuple[Split, Split]]:
        """Cuts of two columns that changed together, and furthest `along` some pairwise sums."""
        rows = self._rows
        is_ordered = np.array([rows.binned.columns[c.column].form != LABELS for c in rows.columns])
        sums = np.stack([rows.pair_weights, self._pair_sums, along], axis=2)
        effects = rows.effects[[column.column for column in rows.columns]]
        least = least_evidence * np.minimum.outer(effects, effects)
        merit, bands = _interactions(sums, rows.start, is_ordered, least)
        best = np.argsort(-merit, axis=None, kind="stable")[: min(most, np.count_nonzero(merit))]
        return [
            (
                self._cut(a, bands[a, b, 0], is_ordered[a]),
                self._cut(b, bands[a, b, 1], is_ordered[b]),
            )
            for a, b in zip(*np.unravel_index(best, merit.shape), strict=True)
        ]

    @cached_property
    def _pair_sums(self) -> np.ndarray:
        return self._rows.pairs(self.left.binned.sums[:, LEFT])

    def developed(self, share: Share, most_conditions: int) -> list[Share]:
        """Refitted, and narrowed while that pays; then the other readings that come near it."""
        stages = [share := self._refitted(share)]
        while len(share.contexts) < most_conditions:
            context = self._best_context(share.contexts, share.test)
            narrower = context and Share((*share.contexts, context), share.test)
            if not narrower or self.merit(narrower) <= self.merit(share):
                break
            stages.append(share := self._refitted(narrower))
        if len(share.contexts) > 1:
            stages += [Share((context,), share.test) for context in share.contexts]
        least = max(constants.PROMISING * self.merit(share), 0)
        readings = (each for stage in stages for each in (stage, *stage.readings()))
        others = [each for each in dict.fromkeys(readings) if self.merit(each) > least]
        others = others if self._against_rest else list(map(self._refitted, others))
        return [each for each in (share, *others) if self.merit(each) > -np.inf]

    def merit(self, share: Share) -> float:
        """The evidence less the costs; -inf if its context is too wide."""
        if share not in self._merits:
            self._merits[share] = self._merit(share)
        return self._merits[share]

    def _merit(self, share: Share) -> float:
        contexts, left = share.contexts, self.left
        inside = np.stack([left.totals(branch)[0] for branch in share.branches])
        wider = ((*contexts[:at], *contexts[at + 1 :]) for at in range(len(contexts)))
        widest = min((left.totals(path)[0, WEIGHT] for path in wider), default=np.inf)
        if inside[:, WEIGHT].sum() >= constants.WIDEST * widest or not inside[:, WEIGHT].all():
            return -np.inf
        evidence = in_context(self._rule(CONTEXT, share.test), as_cell(inside))
        return evidence / self._rows.effects[share.test.column] - 2 * share.cost

    def _refitted(self, share: Share) -> Share:
        """Choose each condition again, given the others, until none improves."""
        while True:
            before = share
            share = max(share, Share(share.contexts, self._best_test(share)), key=self.merit)
            for context in before.contexts:
                others = tuple(each for each in share.contexts if each is not context)
                better = self._best_context(others, share.test) or context
                options = share, Share((*others, better), share.test), Share(others, share.test)
                share = max(options, key=self.merit)
            if not self.merit(share) > self.merit(before) + 1e-6:
                break
        return share

    def _rule(self, kind: int, test: Split | None = None) -> Criterion:
        rule = Criterion(kind, against_rest=self._against_rest)
        if test is None:
            return rule
        branches = np.stack([self.left.totals((each,))[0] for each in (test, test.flipped())])
        return rule._replace(everyone=as_cell(branches))

    def _scan_tests(self, contexts: Path, only: int | None = None, each: bool = False) -> Scan:
        inside, rows = self.left.histogram(contexts), self._rows
        histogram = np.concatenate([inside, self.left.histogram(()) - inside])
        return scan(rows.binned.layout, histogram, self._rule(TEST), rows.effects, only, each)

    def _best_test(self, share: Share) -> Split:
        if not share.contexts:  # Otherwise every seed would end as the same cut.
            return self._scan_tests((), share.test.column).best()[1] or share.test
        if share.contexts not in self._tests:
            self._tests[share.contexts] = self._scan_tests(share.contexts).best()[1]
        return self._tests[share.contexts] or share.test

    def _best_context(self, path: Path, test: Split) -> Split | None:
        if (path, test) not in self._contexts:
            self._contexts[path, test] = self._scan_contexts(path, test)
        return self._contexts[path, test]

    def _scan_contexts(self, path: Path, test: Split) -> Split | None:
        everyone, passing = self.left.histogram(path), self.left.histogram((*path, test))
        histogram, rule = np.concatenate([passing, everyone - passing]), self._rule(CONTEXT, test)
        layout = self._rows.binned.layout
        effects = np.full(len(layout.form), self._rows.effects[test.column])
        rule = rule._replace(widest=constants.WIDEST * everyone[0, : layout.start[1], WEIGHT].sum())
        split = scan(layout, histogram, rule, effects).best()[1]
        if split is None:
            return None
        own = histogram[:, layout.start[split.column] : layout.start[split.column + 1]]
        return max(split, split.flipped(), key=lambda b: in_context(rule, as_cell(b.bins @ own)))

    def _cut(self, at: np.intp, band: int, is_ordered: bool) -> Split:
        column, band_of_bin = self._rows.columns[at]
        is_missing = band == band_of_bin[-1]
        inside = band_of_bin <= band if is_ordered and not is_missing else band_of_bin == band
        cost = np.log(len(self._rows.binned.columns) * max(len(band_of_bin) - 2, 1))
        return Split(column, inside.tobytes(), not is_ordered or is_missing, float(cost))


@kernel
def _interactions(
    sums: np.ndarray, start: np.ndarray, is_ordered: np.ndarray, least: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`sums` is `(bands, bands, 3)`: weights, and two residuals. It is overwritten.

    For each two columns, finds the cuts whose four corners show the largest product of the two
    residuals' interactions, given enough evidence in the first. Gives that product, and the bands.
    """
    count, size = len(is_ordered), start[-1]
    alone, usable, total = np.empty((size, 3)), np.ones(size, np.bool_), np.zeros(3)
    for band in range(size):
        for lane in range(3):
            alone[band, lane] = sums[band, band, lane]
            total[lane] += sums[band, band, lane] * (band < start[1])
    for column in range(count):
        usable[start[column + 1] - 2] = False  # The last range, or the labels with no name.
        for band in range(start[column] + 1, (start[column + 1] - 2) * is_ordered[column]):
            for lane in range(3):
                alone[band, lane] += alone[band - 1, lane]
            for other in range(size):
                for lane in range(3):
                    sums[band, other, lane] += sums[band - 1, other, lane]
                    sums[other, band, lane] += sums[other, band - 1, lane]
    merit, bands = np.zeros((count, count)), np.zeros((count, count, 2), np.intp)
    gaps = np.empty(3)
    for first in range(count):
        for a in range(start[first], start[first + 1]):
            for second in range(first + 1, count * usable[a]):
                for b in range(start[second], start[second + 1]):
                    both = sums[a, b, 0]
                    only_a, only_b = alone[a, 0] - both, alone[b, 0] - both
                    neither = total[0] - both - only_a - only_b
                    if not usable[b] or min(both, only_a, only_b, neither) <= 0:
                        continue
                    for lane in range(1, 3):
                        own = sums[a, b, lane]
                        of_a, of_b = alone[a, lane] - own, alone[b, lane] - own
                        gaps[lane] = own / both - of_a / only_a - of_b / only_b
                        gaps[lane] += (total[lane] - own - of_a - of_b) / neither
                    variance = 1 / both + 1 / only_a + 1 / only_b + 1 / neither
                    product = gaps[1] * gaps[2] / variance
                    is_sure = gaps[1] ** 2 > least[first, second] * variance
                    if is_sure and product > merit[first, second]:
                        merit[first, second] = product
                        bands[first, second, 0] = a - start[first]
                        bands[first, second, 1] = b - start[second]
    return merit, bands
