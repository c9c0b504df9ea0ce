"""A column factor's bands, few enough to read, and named."""

from typing import NamedTuple

from shapshift.results.factors import Factor, Subgroup, merged
from shapshift.results.finding import Finding
from shapshift.tables.conditions import Threshold


class Band(NamedTuple):
    title: str
    rows: Subgroup


def readable_bands(finding: Finding, factor: Factor, most: int = 12) -> list[Band]:
    """Ranges are merged with their neighbours, and the labels that matter least into one."""
    *values, missing = factor.bands
    if isinstance(values[0].conditions[0], Threshold):
        bands = [Band(_title(finding, own), own) for own in _ranges(finding, values, most)]
    else:
        *named, rest = values
        shown = [own for own in named if sum(own.rows) and not finding.withholds(own)]
        largest = max((abs(own.value) for own in named), default=0) or 1
        shown.sort(key=lambda own: -abs(own.value) / largest - sum(own.reach))
        shown = sorted(shown[: most - 1], key=lambda own: -sum(own.reach))
        others = merged([rest, *(own for own in named if own not in shown)], ())
        bands = [
            *(Band(_title(finding, own), own) for own in shown),
            Band("any other", others),
        ]
    bands.append(Band("missing", missing))
    return [band for band in bands if sum(band.rows.rows) and not finding.withholds(band.rows)]


def _ranges(finding: Finding, ranges: list[Subgroup], most: int) -> list[Subgroup]:
    largest = max(abs(own.value) for own in ranges) or 1

    def is_slight(own: Subgroup) -> bool:
        return not sum(own.rows) or finding.withholds(own)

    def loss(at: int) -> tuple[bool, float]:
        pair = ranges[at : at + 2]
        return not any(map(is_slight, pair)), sum(
            sum(r.reach) + abs(r.value) / largest for r in pair
        )

    while len(ranges) > 2 and (len(ranges) > most or any(map(is_slight, ranges))):
        at = min(range(len(ranges) - 1), key=loss)
        low, high = ranges[at : at + 2]
        ends = [c for c in low.conditions if isinstance(c, Threshold) and c.above]
        ends += [c for c in high.conditions if isinstance(c, Threshold) and not c.above]
        ranges = [*ranges[:at], merged([low, high], tuple(ends)), *ranges[at + 2 :]]
    return ranges


def _title(finding: Finding, band: Subgroup) -> str:
    return finding.phrases.values(band.conditions).removeprefix("is ")
