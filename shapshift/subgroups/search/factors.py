"""One search, from two sets of binned rows to their factors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shapshift.subgroups.binning import Split
from shapshift.subgroups.criteria import TELLING, TEST, Criterion
from shapshift.subgroups.factor_set import CHANGED
from shapshift.subgroups.histograms import Contrast
from shapshift.subgroups.scan import scan
from shapshift.subgroups.search import constants
from shapshift.subgroups.search.balance import LEFT, WEIGHT, Balanced, Banded
from shapshift.subgroups.search.changes import other_reading, with_changes
from shapshift.subgroups.search.fit import FORCED, Fit
from shapshift.subgroups.search.shares import Share
from shapshift.subgroups.search.straighten import bend
from shapshift.subgroups.search.weighing import Weighing, proxy_column


class Found(NamedTuple):
    """A factor on the binned rows."""

    share: Share  # for a column, its most telling cut
    banded: Banded | None = None
    turn: int = CHANGED
    cost: float = 0.0
    evidence: float = math.inf  # that it changed, beside the others
    reading: Share | None = None  # another that fits as well


def search(
    contrast: Contrast, kept: Sequence[Found], most: int | None, looks: float = 1
) -> list[Found]:
    """Factors to go with those `kept`, up to `most` in all. `looks` is as for `Fit.empty`."""
    room = math.inf if most is None else most - len(kept)
    if room <= 0:
        return []
    rows = Balanced(contrast, [each.banded for each in kept if each.banded])
    fit, held = _columns_fit(rows, kept, looks)
    if (proxy := proxy_column(fit)) is not None:
        return search(contrast.without(proxy), kept, most, looks)
    if (bent := bend(fit)) is not None:
        fit, held = _columns_fit(rows.straightened(bent), kept, looks)
    most_conditions = int(min(constants.MOST_CONDITIONS, room - 1))
    weighing = Weighing(with_changes(fit, most_conditions))
    if most_conditions:
        weighing.add_shares()
    turns = weighing.turns() | held
    values = weighing.values(turns)
    blocks = [block for block in values if block not in held]
    blocks.sort(key=lambda block: -abs(values[block]))
    found = (
        _found(weighing.fit, block, values[block], turns[block])
        for block in blocks[: int(min(room, len(blocks)))]
    )
    return list(filter(None, found))


def _columns_fit(rows: Balanced, kept: Sequence[Found], looks: float) -> tuple[Fit, dict[int, int]]:
    """Also the turn of each block that is kept."""
    fit, held = Fit.empty(rows, looks), {}
    for each in kept:
        fit = fit if each.banded else fit.offered(each.share, rows.raw, FORCED)
        block = rows.places[each.share.test.column] if each.banded else len(fit.prices) - 1
        fit, held[block] = fit.priced(block, FORCED), each.turn
    return fit.settled(), held


def telling_cut(contrast: Contrast, column: int, direction: float) -> Split | None:
    """The cut whose change alone best shows the mean moving that way, or failing that, at all."""
    layout, histogram = contrast.binned.layout, contrast.histogram(())
    for way in (float(np.sign(direction)), 0.0):
        rule = Criterion(TELLING, direction=way)
        if cut := scan(layout, histogram, rule, contrast.design_effects, column).best()[1]:
            return cut
    return None


def _found(fit: Fit, block: int, value: float, turn: int) -> Found | None:
    rows = fit.rows
    if block >= fit.column_count:
        share = fit.feature(block).share
        evidence = fit.surplus[block] + 2 * share.cost + fit.least_merit
        return Found(share, None, turn, share.cost, evidence, other_reading(fit, block))
    banded, price = rows.columns[block], abs(fit.prices[block]) / fit.effects[block]
    step, whole, rest = _step(fit, banded.column)
    if step and rest < (1 - constants.STEP) * whole:
        evidence = whole / fit.effects[block]
        if rest / fit.effects[block] < price and _is_all_that_matters(rows, banded, step):
            return Found(Share((), step), None, turn, step.cost, evidence)
        cut: Split | None = step
    else:
        cut = telling_cut(rows.contrast, banded.column, value)
    bands, cost = banded if rows.has_bands(banded) else None, math.log(len(rows.binned.columns))
    return cut and Found(Share((), cut), bands, turn, cost, fit.surplus[block] + fit.least_merit)


def _step(fit: Fit, column: int) -> tuple[Split | None, float, float]:
    """The cut that is most like a column's change; the evidence for that; and what it leaves."""
    layout = fit.rows.binned.layout
    weights, fitted = fit.rows.own_bins(column)[:, WEIGHT], fit.by_bin(column)
    fitted -= np.average(fitted, weights=weights)
    histogram = np.zeros((2, layout.start[-1], 4))
    own = histogram[0, layout.start[column] : layout.start[column + 1]]
    own[:, WEIGHT], own[:, LEFT] = weights, weights * fitted
    step = scan(layout, histogram, Criterion(TEST), np.ones(len(layout.form)), column).best()[1]
    whole = float(weights @ fitted**2)
    parts = [own[bins].sum(0) for bins in (step.bins, ~step.bins)] if step else []
    return step, whole, whole - sum(part[LEFT] ** 2 / part[WEIGHT] for part in parts)


def _is_all_that_matters(rows: Balanced, banded: Banded, step: Split) -> bool:
    """Whether a cut moves the mean about as its whole column does, to within noise."""
    whole, noise = rows.effect_alone(banded.column, banded.band_of_bin)
    own, own_noise = rows.effect_alone(banded.column, step.bins.astype(np.intp))
    return (whole - own) ** 2 <= constants.LEAST_MERIT * abs(noise - own_noise) + 1e-12
