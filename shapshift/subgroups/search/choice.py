"""The factors that were found, put in the user's own columns."""

import math
from collections.abc import Sequence

import numpy as np

from shapshift.subgroups.base import Choice, OtherReading
from shapshift.subgroups.binning import LABELS, Binned, Split
from shapshift.subgroups.factor_set import PINNED, Bands, Definition, FactorSet
from shapshift.subgroups.growth import Sketch, opening
from shapshift.subgroups.histograms import Contrast, Path
from shapshift.subgroups.search import constants
from shapshift.subgroups.search.balance import Balanced, Banded
from shapshift.subgroups.search.factors import Found, search, telling_cut
from shapshift.subgroups.search.shares import Share
from shapshift.tables.conditions import Condition
from shapshift.trees.tally import W

_MOST_LEAVES = 8
_LEAST_LEAF = 0.02  # of the rows


def searched(
    contrasts: Sequence[Contrast],
    first_split: str | Condition | None,
    most_leaves: int | None,
    looks: float = 1,
) -> Choice:
    """Search each contrast in turn, keeping what the earlier ones gave."""
    contrast, binned = contrasts[0], contrasts[0].binned
    found = [] if first_split is None else [_pinned(contrast, first_split)]
    for parts, each in enumerate(contrasts, 2):
        # The first may fill two parts of the room, and each later one another.
        most = most_leaves and math.ceil((most_leaves - 1) * parts / (len(contrasts) + 1))
        more = search(each, found, most, looks)
        found += [own._replace(share=_grown(each, own.share)) for own in more]
    if not found:
        return Sketch().choice(binned, "search")
    definitions = [
        Definition(
            *_conditions(binned, own.share),
            own.banded and _bands(binned, own.banded),
            own.turn,
        )
        for own in found
    ]
    partition = _partition(contrast, found, min(most_leaves or _MOST_LEAVES, _MOST_LEAVES))
    tree = FactorSet(definitions, partition.choice(binned, "search").tree.partition, binned.kinds)
    alternatives, widening = np.zeros(len(tree.paths)), np.ones(len(tree.paths))
    readings = []
    for node, own in zip(tree.factor_nodes.tolist(), found, strict=True):
        # Each condition could have gone either way, and the allowance is shared between depths.
        alternatives[node] = own.cost + math.log(2) + len(own.share.contexts) * math.log(4)
        widening[node] = math.sqrt(1 + (constants.CURSE * own.cost) ** 2 / max(own.evidence, 1))
        if own.reading:
            readings.append(OtherReading(node, *_conditions(binned, _grown(contrast, own.reading))))
    return Choice(tree, "search", alternatives, widening, readings=tuple(readings))


def _pinned(contrast: Contrast, first_split: str | Condition) -> Found:
    """The user's own factor has the first claim on whatever it shares with others."""
    split = opening(contrast, first_split).splits[()]
    if not isinstance(first_split, str):
        is_negated = contrast.binned.condition(split) == first_split.negated()
        return Found(Share((), split.flipped() if is_negated else split), None, PINNED)
    rows = Balanced(contrast)
    banded = rows.banded(split.column)
    cut = telling_cut(contrast, split.column, rows.effect_alone(*banded)[0]) or split
    return Found(
        _grown(contrast, Share((), cut)), banded if rows.has_bands(banded) else None, PINNED
    )


def _grown(contrast: Contrast, share: Share) -> Share:
    """With its test turned so that it names the side that grew."""
    passing, failing = (contrast.totals(branch)[:, W] for branch in share.branches)
    has_grown = passing[1] * failing[0] >= passing[0] * failing[1]
    return share if has_grown else Share(share.contexts, share.test.flipped())


def _conditions(binned: Binned, share: Share) -> tuple[tuple[Condition, ...], Condition]:
    contexts = sorted(share.contexts, key=lambda split: split.key)
    return tuple(map(binned.branch, contexts)), binned.branch(share.test)


def _bands(binned: Binned, banded: Banded) -> Bands:
    bins, band_of_bin = binned.columns[banded.column], banded.band_of_bin
    if bins.form == LABELS:
        named = np.flatnonzero(band_of_bin < banded.size - 2).tolist()
        return Bands(bins.name, labels=tuple(bins.labels[at] for at in named))
    return Bands(bins.name, edges=tuple(bins.edges[np.diff(band_of_bin[:-1]) > 0].tolist()))


def _partition(contrast: Contrast, found: Sequence[Found], most_leaves: int) -> Sketch:
    """Leaves for the unexplained part: the first factor's branches, divided by the next ones'."""
    sketch = Sketch().with_chain((), found[0].share.branches[0][: most_leaves - 1])

    def divides(path: Path, split: Split) -> bool:
        parts = contrast.shared_weights([path], [(split,), (split.flipped(),)])
        return parts.min() > _LEAST_LEAF * contrast.weights.sum()

    for own in found[1:]:
        for split in own.share.branches[0]:
            leaves = [path for path in sketch.leaves() if divides(path, split)]
            if sketch.leaf_count + len(leaves) > most_leaves:
                return sketch
            for path in leaves:
                sketch = sketch.with_chain(path, [split])
    return sketch
