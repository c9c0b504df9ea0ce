"""Find what changed between the sides: which columns, and which shares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from shapshift.subgroups.histograms import Histograms
from shapshift.subgroups.search import constants
from shapshift.subgroups.search.balance import OUTPUT, WEIGHT
from shapshift.subgroups.search.fit import BARRED, Fit
from shapshift.subgroups.search.shares import Share, ShareFinder
from shapshift.subgroups.search.sweep import Sweep
from shapshift.trees.jit import in_parallel

Seed = tuple[ShareFinder, Share]


class Proposal(NamedTuple):
    share: Share
    seen: Histograms  # where its histograms already are


def with_changes(fit: Fit, most_conditions: int) -> Fit:
    """To settled columns, add the best share and refit the others, for as long as it gains."""
    # The more that the columns tell of the side, the less noise is left to mislead.
    prices = fit.prices * (1 - fit.explained / fit.rows.weight)
    # A column that is in the fit only to offset another hints at a share of the two.
    prices += constants.OFFSET_PRICE * fit.evidence * fit.offsetting()
    fit = fit.with_column_prices(prices).settled()
    left = _Left.of(fit, most_conditions)
    if left.pairs:
        # Columns take up so much of a few shares that the rest may not show which they were.
        alone = _by_shares_alone(fit, left.pairs, most_conditions)
        if alone.merit > fit.merit:
            fit, left = alone, _Left.of(alone, most_conditions)
    for _ in range(constants.MOST_SHARES):
        plain = fit.finder(with_columns=False)
        seeds = [(plain, seed) for seed in plain.column_seeds()]
        seeds += [(finder, seed) for seed in left.pairs for finder in (left.finder, plain)]
        # A column that is in has its cuts already.
        proposals = [
            proposal
            for proposal in _developed(seeds, most_conditions)
            if proposal.share.contexts or not fit.has_column(proposal.share.test.column)
        ]
        better = _best(fit, proposals, fit.merit)
        if better is None:
            break
        fit, left = better, _Left.of(better, most_conditions)
        if len(left.ordinary(fit)) > 1:  # A real shift: more rounds would only find more of them.
            break
        if not left.ordinary(fit):
            fit = _refitted(fit, most_conditions, (False, True))
            left = left if fit is better else _Left.of(fit, most_conditions)
    for block in left.ordinary(fit):
        fit = fit.without(block)
    return fit.settled()


class _Left(NamedTuple):
    """What a fit leaves, and the pairs of cuts that show most there."""

    finder: ShareFinder
    pairs: list[Share]

    @staticmethod
    def of(fit: Fit, most_conditions: int) -> "_Left":
        finder = fit.finder(with_columns=True)
        return _Left(finder, finder.pair_seeds() if most_conditions else [])

    def ordinary(self, fit: Fit) -> list[int]:
        """In a real shift many columns change together a little. The shares that the search
        happened to take are no more the story than the rest, and would only blur their columns."""
        least = constants.STANDING_OUT * max(map(self.finder.merit, self.pairs), default=0)
        return [
            block
            for block in fit.share_blocks
            if fit.feature(block).share.contexts
            and not fit.is_forced(block)
            and fit.surplus[block] < least
        ]


def other_reading(fit: Fit, block: int) -> Share | None:
    """The share with its test and a condition in each other's places, if that fits as well."""
    share = fit.feature(block).share
    swapped = [each for each in share.readings() if each.test.column != share.test.column]
    if not swapped or not fit.sweep.is_in[block]:
        return None
    proposals = [Proposal(each, fit.rows.raw) for each in swapped]
    found = _best(fit.without(block), proposals, fit.merit - constants.TIE)
    if found is None or _standing(found, -1) < _standing(fit, block) - constants.TIE:
        return None
    return found.features[-1].share


def _by_shares_alone(start: Fit, pairs: Sequence[Share], most_conditions: int) -> Fit:
    fit = start.with_column_prices(start.prices + BARRED)
    fit = replace(fit, sweep=Sweep.of(fit.all_products(), fit.sweep.start)).settled()
    for rounds_left in reversed(range(constants.MOST_SHARES)):
        plain = fit.finder(with_columns=False)
        seeds = [(plain, seed) for seed in (*plain.column_seeds(), *pairs)]
        better = _best(fit, _developed(seeds, most_conditions), fit.merit)
        if better is None:
            break
        # Each round gains less than the one before.
        if better.merit + rounds_left * (better.merit - fit.merit) < start.merit:
            break
        fit = _refitted(better, most_conditions, (False,))
    return fit.with_column_prices(start.prices).settled()


def _refitted(fit: Fit, most_conditions: int, with_columns: Sequence[bool]) -> Fit:
    """Each share chosen again, on what the others leave."""
    for block in fit.share_blocks:
        share = fit.feature(block).share
        if fit.sweep.is_in[block] and not fit.is_forced(block):
            rest = fit.without(block)
            finders = map(rest.finder, with_columns if share.contexts else [False])
            starts = [share, *share.readings()][: 3 if len(share.contexts) == 1 else 1]
            found = _developed([(f, start) for f in finders for start in starts], most_conditions)
            fit = (
                _best(rest, (own for own in found if own.share.key != share.key), fit.merit) or fit
            )
    return fit


def _developed(seeds: Sequence[Seed], most_conditions: int) -> list[Proposal]:
    def develop(seed: Seed) -> list[Proposal]:
        finder, start = seed
        return [Proposal(share, finder.left) for share in finder.developed(start, most_conditions)]

    found = (proposal for own in in_parallel(develop, seeds) for proposal in own)
    return list({proposal.share.key: proposal for proposal in found}.values())


def _best(fit: Fit, proposals: Iterable[Proposal], least_merit: float) -> Fit | None:
    """The fit with the best of some shares, if any gives it more than this merit."""
    known = {fit.feature(block).share.key for block in fit.share_blocks}
    # Any change can be read several ways. A reading that says nothing of the output is of no use.
    fresh = [own for own in proposals if own.share.key not in known and _matters(fit, own)]
    grown = (fit.with_share(*proposal) for proposal in fresh)
    gaining = (own for own in grown if own.merit > least_merit)
    return max(gaining, key=lambda own: _standing(own, -1), default=None)


def _matters(fit: Fit, proposal: Proposal) -> bool:
    passing, failing = (proposal.seen.totals(branch)[0] for branch in proposal.share.branches)
    if not passing[WEIGHT] or not failing[WEIGHT]:
        return False
    gap = passing[OUTPUT] / passing[WEIGHT] - failing[OUTPUT] / failing[WEIGHT]
    return fit.rows.bears_on_output(gap**2 / (1 / passing[WEIGHT] + 1 / failing[WEIGHT]), 1)


def _standing(fit: Fit, block: int) -> float:
    """Beside their columns, the readings of a share fit alike: prefer the most confined."""
    return fit.merit - constants.LEAK_PRICE * fit.leak(block % len(fit.prices)) ** 2
