"""Gather the evidence for the verdict and the Checks page."""

from collections.abc import Collection, Sequence

import numpy as np

from shapshift.engine.choosing import Chooser
from shapshift.engine.measuring import measure_sides
from shapshift.engine.options import Route
from shapshift.engine.rows import facts_of
from shapshift.errors import ShapShiftError
from shapshift.results.checks import Checks, LoneChange, Repeat, Unseen
from shapshift.results.emphasis import leading_factors, told_factors
from shapshift.results.factors import Factor, Segment
from shapshift.results.finding import Finding
from shapshift.subgroups.base import Choice, Twin
from shapshift.subgroups.neighbours import lone_changes, look_alikes
from shapshift.subgroups.sample import Scored
from shapshift.subgroups.study import SEARCH_EDGES, Study

_MOST_BYSTANDERS = 8
# Of the shift or the largest clear factor, a change alone does at most this much to be a
# bystander, and at least that much to be a rival.
_IDLE_SHARE, _RIVAL_SHARE = 0.1, 1.5
_LEAST_ROWS_TO_HALVE = 20
_LEAST_REPEAT = 1 / 3  # of a factor's value, for it to have come out again
_LEAST_OVERLAP = 0.5  # of a segment with one that is like it


def twins_of(chooser: Chooser, finding: Finding) -> tuple[Twin, ...]:
    nodes = [factor.node for factor in leading_factors(finding)]
    return tuple(twin for n in nodes for twin in look_alikes(chooser.study, finding.tree, n))


def run_checks(chooser: Chooser, route: Route, finding: Finding) -> Checks:
    if not chooser.usable.kinds:
        return Checks(None, (), (), {})
    study, clear = chooser.study, [factor for factor in finding.records if factor.clear]
    contrast = study.contrast(study.binned(SEARCH_EDGES))
    size = float(finding.figures.sizes.mean())
    largest = max([abs(finding.parts["value"]["mix"]), *(abs(factor.value) for factor in clear)])
    changes = [
        LoneChange(condition, p, q, size * effect)
        for condition, p, q, effect in lone_changes(contrast, {f.column for f in clear})
    ]
    idle = max(_IDLE_SHARE * largest, 0.002 * contrast.binned.spread * size)
    bystanders = [change for change in changes if abs(change.effect) <= idle][:_MOST_BYSTANDERS]
    # With room for every factor, the search leaves out a large change only if it follows another.
    is_whole = finding.method == "search" and route.max_leaves is None
    rivals = [c for c in changes if abs(c.effect) > _RIVAL_SHARE * largest and not is_whole]
    rival = max(rivals, key=lambda change: abs(change.effect), default=None)
    twins = finding.twins or twins_of(chooser, finding)
    columns = [each.condition.column for each in (*bystanders, *filter(None, [rival]))]
    columns += [twin.condition.column for twin in twins]
    unseen = _unseen(chooser, route, finding, twins)
    return Checks(unseen, tuple(bystanders), twins, facts_of(columns, study.sides), rival)


def _unseen(
    chooser: Chooser, route: Route, finding: Finding, twins: Sequence[Twin]
) -> Unseen | None:
    """Choose again on each half of the rows, and measure that choice on the other half."""
    was_chosen = finding.method != "given" and route.member is None
    if not was_chosen or (finding.method in ("tree", "kernel") and finding.member is None):
        return None
    study = chooser.pinned(route)[0]
    halves = [[(lots < 0.5) == is_first for lots in study.lots] for is_first in (True, False)]
    if min(own.sum() for half in halves for own in half) < _LEAST_ROWS_TO_HALVE:
        return None
    choosers = [chooser.on(list(map(Scored.take, study.whole_sides, half))) for half in halves]
    again = []
    for own, other in zip(choosers, choosers[::-1], strict=True):
        try:
            tree = own.choose(route)[0].tree
        except ShapShiftError:  # Half the rows may not allow the user's first split.
            return None
        given = Choice.fixed(tree, "given")
        figures = measure_sides(given, other.rows.passes(tree), other.splitter(given))[1]
        again.append(Finding(tree, figures, {}, finding.setting, finding.method))
    # A half's part of a total is smaller, as its rows are fewer.
    scales = [finding.figures.sizes.mean() / half.figures.sizes.mean() for half in again]
    repeats = []
    for factor in (own for own in told_factors(finding) if own.kind != "volume"):
        if isinstance(factor, Segment):
            found = [_segment_again(factor, half, study) for half in again]
        else:
            alike = {factor.column, *(t.condition.column for t in twins if t.node == factor.node)}
            found = [_value_again(factor, alike, half) for half in again]
        values = tuple(np.multiply(found, scales).tolist())
        holds = all(value / factor.value >= _LEAST_REPEAT for value in values)
        repeats.append(Repeat(factor.node, values, holds))
    return Unseen(
        rows=sum(int(half.figures.rows[:, 0].sum()) for half in again),
        net=float(np.mean(np.multiply(scales, [half.unexplained for half in again]))),
        gross=float(np.mean(np.multiply(scales, [half.gross_unexplained for half in again]))),
        noise=float(np.mean(np.multiply(scales, [half.figures.noise for half in again]))),
        top_holds=all(repeat.holds for repeat in repeats) if repeats else None,
        repeats=tuple(repeats),
    )


def _segment_again(segment: Segment, half: Finding, study: Study) -> float:
    """Of the segment there that has most nearly the same rows."""
    ours = study.members(segment.rows.conditions)

    def overlap(other: Segment) -> float:
        theirs = study.members(other.rows.conditions)
        is_alike = bool(other.rows.conditions) == bool(segment.rows.conditions)
        return (ours & theirs).sum() / (ours | theirs).sum() * is_alike

    others = [other for other in half.segments if other.kind == "behaviour"]
    nearest = max(others, key=overlap, default=None)
    return nearest.value if nearest and overlap(nearest) >= _LEAST_OVERLAP else 0.0


def _value_again(factor: Factor, alike: Collection[str], half: Finding) -> float:
    """Of the factor there that is most like this one. `alike` has its column and its twins'."""
    context = {condition.column for condition in factor.given.conditions}

    def is_like(other: Factor) -> bool:
        if not context or half.method != "search":  # A tree's contexts are only its way down.
            return other.column in alike
        columns = {other.column, *(condition.column for condition in other.given.conditions)}
        return bool(other.given.conditions and columns & set(alike) and columns & context)

    values = [other.value for other in half.records if is_like(other)]
    return min(values, key=lambda value: abs(value - factor.value), default=0.0)
