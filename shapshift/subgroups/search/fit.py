"""What changed: the side of a row as a sum of columns and shares, each of which pays its way.

With both sides weighing the same, that sum is exact for one column or one share. A column that
only follows another adds nothing to it, so it stays out, and the cause keeps its credit.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from shapshift.subgroups.histograms import Histograms
from shapshift.subgroups.search import constants
from shapshift.subgroups.search.balance import LEFT, OUTPUT, SIDE, WEIGHT, Balanced
from shapshift.subgroups.search.shares import Share, ShareFinder
from shapshift.subgroups.search.sweep import TARGETS, Sweep
from shapshift.trees.tally import W

FORCED, BARRED = -1e300, 1e300  # as prices


class Feature(NamedTuple):
    """A share as a number per row: 0 outside its context, and averaging 0 inside."""

    share: Share
    levels: np.ndarray  # where its test is passed, and where it is failed
    sums: np.ndarray  # (2, lanes) of the same two
    # With the side and the output, each band, each feature before it in the fit, and itself.
    products: np.ndarray


@dataclass(frozen=True, eq=False)
class Fit:
    """The blocks are the banded columns, then the features."""

    rows: Balanced
    least_merit: float
    products: np.ndarray  # of the targets and the bands, about their means
    features: tuple[Feature, ...]
    prices: np.ndarray  # per block: the evidence that it needs
    sweep: Sweep

    @staticmethod
    def empty(rows: Balanced, looks: float) -> "Fit":
        """`looks` counts the contrasts that are searched, each a chance of a false alarm."""
        root, size = rows.raw.histogram(())[0], TARGETS + rows.start[-1]
        weights = rows.by_band(root[:, WEIGHT])
        products, means = np.zeros((size, size)), weights / rows.weight
        products[TARGETS:, TARGETS:] = rows.pair_weights - np.outer(weights, means)
        for target, lane in enumerate((SIDE, OUTPUT)):
            own = rows.by_band(root[:, lane]) - means * rows.total[lane]
            products[target, TARGETS:] = products[TARGETS:, target] = own
        least_merit = constants.LEAST_MERIT + 2 * math.log(looks)
        prices = constants.BAND_PRICE * rows.freedom + 2 * math.log(len(rows.binned.columns))
        prices = (prices + least_merit) * rows.effects[list(rows.places)]
        sweep = Sweep.of(products, TARGETS + rows.start)
        return Fit(rows, least_merit, products, (), prices, sweep)

    @property
    def column_count(self) -> int:
        return len(self.rows.columns)

    @property
    def share_blocks(self) -> list[int]:
        """Of the shares that are in."""
        return (self.column_count + np.flatnonzero(self.sweep.is_in[self.column_count :])).tolist()

    def feature(self, block: int) -> Feature:
        return self.features[block - self.column_count]

    @cached_property
    def evidence(self) -> np.ndarray:
        """Per block, beside the others that are in."""
        return self.sweep.gains()[:, 0]

    @property
    def merit(self) -> float:
        return self.explained - self.prices[self.sweep.is_in].clip(0).sum()

    @property
    def explained(self) -> float:
        """The evidence of all the blocks that are in."""
        return -self.sweep.matrix[0, 0]

    @cached_property
    def effects(self) -> np.ndarray:
        """Per block, how much shared units inflate its evidence."""
        tests = [feature.share.test.column for feature in self.features]
        return self.rows.effects[[*self.rows.places, *tests]]

    @cached_property
    def surplus(self) -> np.ndarray:
        """Per block, its evidence beyond its price; 0 if it is out."""
        return (self.evidence - self.prices.clip(0)).clip(0) * self.sweep.is_in / self.effects

    @property
    def freedom(self) -> np.ndarray:
        return np.pad(self.rows.freedom, (0, len(self.features)), constant_values=1)

    def is_forced(self, blocks: int | slice) -> Any:
        return self.prices[blocks] == FORCED

    def has_column(self, column: int) -> bool:
        return column in self.rows.places and bool(self.sweep.is_in[self.rows.places[column]])

    def cuts(self) -> Iterator[tuple[int, int]]:
        """The block of each share that is in and has no context, with that of its column."""
        for block in self.share_blocks:
            contexts, test = self.feature(block).share
            if not contexts and test.column in self.rows.places:
                yield block, self.rows.places[test.column]

    def settled(self) -> "Fit":
        """Drop each block that does not pay its way, and add each that would, the surest first."""
        fit = self
        for _ in range(4 * len(self.prices)):  # Each step gains, but for rounding.
            surplus = fit.evidence - fit.prices
            gains = np.where(fit.sweep.is_in, -surplus, surplus)
            if gains.max() <= 0:
                break
            fit = replace(fit, sweep=fit.sweep.toggled(int(gains.argmax())))
        return fit

    def priced(self, block: int, price: float) -> "Fit":
        prices = self.prices.copy()
        prices[block] = price
        return replace(self, prices=prices)

    def with_column_prices(self, prices: np.ndarray) -> "Fit":
        """Those that are forced stay so."""
        own = slice(self.column_count)
        changed = np.where(self.is_forced(own), FORCED, prices[own])
        return replace(self, prices=np.concatenate([changed, self.prices[own.stop :]]))

    def without(self, block: int) -> "Fit":
        """For good."""
        sweep = self.sweep.toggled(block) if self.sweep.is_in[block] else self.sweep
        return replace(self.priced(block, BARRED), sweep=sweep)

    def offered(self, share: Share, seen: Histograms, price: float) -> "Fit":
        """With one more block, left out. `seen` may have the share's histograms already."""
        feature = self._feature_of(share, seen)
        features, sweep = (*self.features, feature), self.sweep.extended(feature.products)
        return replace(self, features=features, prices=np.append(self.prices, price), sweep=sweep)

    def with_share(self, share: Share, seen: Histograms) -> "Fit":
        """In, as the last block, with the others settled around it."""
        price = self.rows.effects[share.test.column] * (2 * share.cost + self.least_merit)
        return self.offered(share, seen, FORCED).settled().priced(-1, price)

    def finder(self, with_columns: bool) -> ShareFinder:
        """On what the fit leaves of the side, or on what its shares alone would."""
        coefficients = self.sweep.coefficients(0)
        if not with_columns:
            places, products = self.sweep.start[self.share_blocks], self.all_products()
            coefficients[:] = 0
            own = np.linalg.lstsq(products[np.ix_(places, places)], products[0, places], rcond=None)
            coefficients[places] = own[0]
        left = self.rows.less(self.fitted(coefficients)) if coefficients.any() else self.rows.raw
        return ShareFinder(self.rows, left, with_columns)

    def fitted(self, coefficients: np.ndarray) -> np.ndarray:
        """Per row, for coefficients by position in the sweep's matrix. It averages zero."""
        first = len(self.products)
        fitted = self.rows.by_row(coefficients[TARGETS:first])
        for feature, amount in zip(self.features, coefficients[first:], strict=True):
            for path, level in zip(feature.share.branches, feature.levels, strict=True):
                if amount:
                    self.rows.raw.add_to_rows(path, amount * level, fitted)
        return fitted

    def all_products(self) -> np.ndarray:
        products = np.pad(self.products, (0, len(self.features)))
        for at, feature in enumerate(self.features, len(self.products)):
            products[at, : at + 1] = products[: at + 1, at] = feature.products
        return products

    def products_with(self, left: Histograms) -> np.ndarray:
        """Of each band and each feature that is in, with the lane LEFT."""
        of_features = [
            feature.levels @ [left.totals(own)[0, LEFT] for own in feature.share.branches]
            if is_in
            else 0.0
            for feature, is_in in zip(
                self.features, self.sweep.is_in[self.column_count :], strict=True
            )
        ]
        return np.append(self.rows.by_band(left.histogram(())[0, :, LEFT]), of_features)

    def changes(self) -> np.ndarray:
        """Each band's and feature's mean in Q, less that in P."""
        contrast = self.rows.contrast
        signs = np.array([-1, 1]) / contrast.weights
        of_features = [
            feature.levels @ [signs @ contrast.totals(own)[:, W] for own in feature.share.branches]
            for feature in self.features
        ]
        return np.append(self.rows.by_band(signs @ contrast.histogram(())[..., W]), of_features)

    def by_bin(self, column: int) -> np.ndarray:
        """What the fit adds for each bin of a column, whatever the context."""
        coefficients, start = self.sweep.coefficients(0), self.sweep.start
        fitted = np.zeros(self.rows.binned.columns[column].count)
        if (at := self.rows.places.get(column)) is not None:
            fitted += coefficients[start[at] + self.rows.columns[at].band_of_bin]
        for block in self.share_blocks:
            share, levels = self.feature(block)[:2]
            if not share.contexts and share.test.column == column:
                fitted += np.where(share.test.bins, *levels) * coefficients[start[block]]
        return fitted

    def offsetting(self) -> np.ndarray:
        """Per block: 0 if it moved by itself as the fit has it move, up to 1 if not at all."""
        coefficients, products = self.sweep.coefficients(0), self.all_products()
        offsetting = np.zeros(len(self.prices))
        for block in np.flatnonzero(self.sweep.is_in):
            own = slice(*self.sweep.start[block : block + 2])
            fitted = coefficients[own] @ products[own, own] @ coefficients[own]
            offsetting[block] = 1 - coefficients[own] @ products[0, own] / (fitted + 1e-9)
        return offsetting.clip(0, 1)

    def leak(self, block: int) -> float:
        """How far a share's test moved outside its context, as a part of the share's own move."""
        contexts, test = self.feature(block).share
        own = abs(self.sweep.coefficients(0)[self.sweep.start[block]])
        if not contexts or not own:
            return 0.0
        weights, fitted = self.rows.own_bins(test.column)[:, WEIGHT], self.by_bin(test.column)
        passing, failing = (
            np.average(fitted[b], weights=weights[b]) for b in (test.bins, ~test.bins)
        )
        return float(abs(passing - failing) / own)

    def _feature_of(self, share: Share, seen: Histograms) -> Feature:
        sums = np.stack([seen.totals(branch)[0] for branch in share.branches])
        levels = sums[::-1, WEIGHT] * [1, -1] / sums[:, WEIGHT].sum()
        by_bin = levels @ [seen.histogram(branch)[0, :, WEIGHT] for branch in share.branches]
        with_features = [
            levels @ seen.shared_weights(share.branches, other.share.branches) @ other.levels
            for other in self.features
        ]
        products = [levels @ sums[:, [SIDE, OUTPUT]], self.rows.by_band(by_bin), with_features]
        return Feature(
            share, levels, sums, np.concatenate([*products, [levels**2 @ sums[:, WEIGHT]]])
        )
