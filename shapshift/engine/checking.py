"""Gather the evidence for the Checks page."""

from collections.abc import Sequence

import numpy as np

from shapshift.engine.choosing import Chooser
from shapshift.engine.options import Route
from shapshift.engine.rows import facts_of
from shapshift.errors import ShapShiftError
from shapshift.results.checks import Checks, LoneChange, Twin, Unseen
from shapshift.results.figures import Figures, measure
from shapshift.subgroups.neighbours import lone_changes, look_alikes
from shapshift.subgroups.sample import Scored
from shapshift.subgroups.study import SEARCH_EDGES
from shapshift.subgroups.tree import Choice

_FACTORS_WITH_TWINS = 3
_MOST_BYSTANDERS = 8
_IDLE_SHARE = 0.1  # of the shift, or of the largest clear factor; as is the next
_RIVAL_SHARE = 1.5
_LEAST_ROWS_TO_HALVE = 20


def run_checks(chooser: Chooser, route: Route, choice: Choice, figures: Figures) -> Checks:
    if not chooser.usable.kinds:
        return Checks(None, (), (), {})
    study, tree = chooser.study, choice.tree
    ranked = np.argsort(-np.abs(figures.value), kind="stable")
    clear = ranked[figures.clear[ranked]].tolist()
    contrast = study.contrast(study.binned(SEARCH_EDGES))
    largest = max([abs(figures.shift), *np.abs(figures.value[clear])])
    claimed = {tree.branch(node + 1).column for node in clear}
    changes = [LoneChange(*found) for found in lone_changes(contrast, claimed)]
    idle = max(_IDLE_SHARE * largest, 0.002 * contrast.binned.spread)
    bystanders = [change for change in changes if abs(change.effect) <= idle][:_MOST_BYSTANDERS]
    rivals = [change for change in changes if abs(change.effect) > _RIVAL_SHARE * largest]
    rival = max(rivals, key=lambda change: abs(change.effect), default=None)
    twins = [
        Twin(node, *found)
        for node in clear[:_FACTORS_WITH_TWINS]
        for found in look_alikes(study, tree, node)
    ]
    columns = [each.condition.column for each in (*bystanders, *filter(None, [rival]))]
    columns += [twin.condition.column for twin in twins]
    unseen = _unseen(chooser, route, choice, figures, clear[:1])
    return Checks(unseen, tuple(bystanders), tuple(twins), facts_of(columns, study.sides), rival)


def _unseen(
    chooser: Chooser, route: Route, choice: Choice, figures: Figures, top: Sequence[int]
) -> Unseen | None:
    was_chosen = choice.method != "given" and route.member is None
    if not was_chosen or (choice.method in ("tree", "kernel") and choice.member is None):
        return None
    study = chooser.pinned(route)[0]

    def part(chosen: Sequence[np.ndarray]) -> Chooser:
        return chooser.on(list(map(Scored.take, study.whole_sides, chosen)))

    repeated = choice.method != "search" or study.held_back is None
    held = [own >= 0.5 for own in study.lots] if repeated else study.held_back
    assert held is not None
    if min(min(own.sum(), (~own).sum()) for own in held) < _LEAST_ROWS_TO_HALVE:
        return None
    tree = choice.tree
    if repeated:
        try:
            tree = part([~own for own in held]).choose(route)[0].tree
        except ShapShiftError:  # Half the rows may not allow the user's first split.
            return None
    fresh = measure(Choice.fixed(tree, "given"), part(held).rows.measured(tree)[0])
    holds = None
    for node in top:
        column, value = choice.tree.branch(node + 1).column, figures.value[node]
        alike = [at for at, c in enumerate(tree.conditions) if c and c.column == column]
        again, margin = (own[alike if repeated else [node]] for own in (fresh.value, fresh.margin))
        # A part of the rows may be too few to prove the factor; then it need only agree.
        agrees = (np.abs(again) > margin) | (np.abs(again - value) <= margin)
        holds = bool((agrees & (again * value > 0)).any())
    leaves = fresh.value[tree.is_leaf]
    return Unseen(
        repeated=repeated,
        rows=int(fresh.rows[:, 0].sum()),
        net=float(leaves.sum()),
        gross=float(np.abs(leaves).sum()),
        noise=fresh.noise,
        top_holds=holds,
        figures=None if repeated else fresh,
    )
