"""Which factors are worth telling of, and when much is left over."""

from collections.abc import Sequence
from typing import TypeVar

from shapshift.results.factors import AnyFactor, Factor, forces
from shapshift.results.finding import Finding

Kind = TypeVar("Kind", bound=AnyFactor)

_MOST_FACTORS = 3
LEAST_FACTOR = 0.25  # of the largest, to be named; likewise for the forces against the larger sum
_MUCH = 0.25  # of what there is to explain


def leading_factors(finding: Finding) -> list[Factor]:
    """The few clear factors of the mix that matter beside the largest, with the largest the other
    way; none if the mix is slight beside behaviour."""
    large = _large(finding.records)
    behaviour = (abs(own.value) for own in finding.segments if own.clear and own.kind != "volume")
    up, down = forces([own for own in finding.records if own.clear])
    if max(up, -down) < LEAST_FACTOR * max(behaviour, default=0):
        return []
    against = [own for own in large if own.value * large[0].value < 0][:1]
    leading = large[: _MOST_FACTORS - finding.is_split]
    return leading + [own for own in against if own not in leading]


def told_factors(finding: Finding) -> list[AnyFactor]:
    """Those, after the volume and the few changes in behaviour that matter."""
    volume = [own for own in finding.segments if own.kind == "volume" and own.clear]
    behaviour = _large([own for own in finding.every_factor if own.kind == "behaviour"])
    return [*volume, *behaviour[:_MOST_FACTORS], *leading_factors(finding)]


def _large(factors: Sequence[Kind]) -> list[Kind]:
    clear = [own for own in factors if own.clear]
    return [own for own in clear if abs(own.value) >= LEAST_FACTOR * abs(clear[0].value)]


def is_much(finding: Finding, unexplained: float, noise: float) -> bool:
    """Whether an unexplained part is beyond noise, and large beside what there is to explain."""
    largest = next((abs(own.value) for own in finding.every_factor if own.clear), 0.0)
    return abs(unexplained) > max(_MUCH * max(abs(finding.shift), largest), 2 * noise)


def much_cancels(finding: Finding) -> bool:
    """Whether the leaves' unexplained parts are large, however little they add up to."""
    up, down = forces([factor for factor in finding.every_factor if factor.clear])
    hidden = finding.gross_unexplained - abs(finding.unexplained) - 2 * finding.figures.noise
    return hidden > 2 * _MUCH * max(abs(finding.shift), up, -down)
