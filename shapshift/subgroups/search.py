"""The search: propose trees in two ways, and choose among them by one rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapshift.subgroups.binning import Split
from shapshift.subgroups.criteria import SURE_IMPURITY, VALUE_MOVED, as_cell, gap, mean_moved
from shapshift.subgroups.growth import Grower, Sketch
from shapshift.subgroups.histograms import Contrast, Path
from shapshift.subgroups.stories import LEAST_GAP, StoryFinder
from shapshift.subgroups.tree import SubgroupTree
from shapshift.trees.jit import in_parallel
from shapshift.trees.tally import WW, W

# All set by trial, on tables that the benchmarks do not report on.
LEAST_MERIT = 6.0  # of a story, or of a split added to one; below it, nothing moved
_MOVED_MEAN = 6.6  # chi-squared, for a chance of 1%
_STORIES = 3
_FIRST_SPLITS = 4
_LEAF_PRICE = 0.15  # in standard errors of the shift, as is the next
_GROSS_ALLOWANCE = 3.0  # how much more a story may leave unexplained than the fullest tree
_STABLE_CONTEXT = 0.03  # of the test's evidence
_DOMINANT_SHARE = 0.8  # of all the factors' absolute values
_NEGLIGIBLE = 0.03  # of the largest value
_WIDENING = 1.06  # of the intervals, where no story stands out


@dataclass(frozen=True, eq=False)
class Candidate:
    sketch: Sketch
    is_story: bool  # whether it grew from one
    gross: float  # unexplained, in standard errors of the shift
    values: dict[Path, float]  # of the splits
    evidence: dict[Path, float]

    @property
    def merit(self) -> float:
        return sum(
            self.evidence[path] - 2 * split.cost for path, split in self.sketch.splits.items()
        )

    @property
    def standing(self) -> float:
        """Of two trees that fit alike, the smaller, whose change lies in one or two factors."""
        first, second, *_ = [*sorted(self.evidence.values(), reverse=True), 0.0]
        return self.merit + 0.15 * first + 0.1 * second - 8 * self.sketch.leaf_count

    @property
    def is_plain(self) -> bool:
        """Whether the top factor dwarfs the others, or has a context that stayed put."""
        top = self.top
        context = sum(self.evidence[top[:depth]] for depth in range(len(top)))
        is_stable = context < _STABLE_CONTEXT * self.evidence[top] + 4 * len(top)
        share = abs(self.values[top]) / (sum(map(abs, self.values.values())) or 1)
        return share >= _DOMINANT_SHARE or (is_stable and len(top) > 0)

    @property
    def top(self) -> Path:
        return max(self.values, key=lambda path: abs(self.values[path]))


Job = tuple[Sketch, Grower, bool]  # a beginning, what finishes it, and whether it is a story


@dataclass(frozen=True)
class Found:
    sketch: Sketch
    widening: float = 1.0  # of the intervals, for the tree having been fitted to these rows


def search(
    contrast: Contrast,
    start: Sketch,
    most_leaves: int,
    proposals: Sequence[SubgroupTree] = (),
    looks: float = 1,
) -> Found:
    """Extend `start`. `looks` counts the contrasts searched, each a chance of a false alarm."""
    room = most_leaves - start.leaf_count
    if room <= 0:
        return Found(start)
    finder = StoryFinder(contrast)
    told = [(base, story) for base in start.leaves() for story in finder.find(base, room)]
    told = [
        (base, story) for base, story in told if story.merit > LEAST_MERIT + 2 * math.log(looks)
    ]
    # With few rows, a mean can move beyond doubt while no single share does.
    root = as_cell(contrast.totals(()))
    has_moved = mean_moved(root) / contrast.design_effects[-1] > _MOVED_MEAN + 2 * math.log(looks)
    if not told and (start.splits or not has_moved):
        return Found(start)
    told.sort(key=lambda item: -item[1].merit)
    covering = Grower(contrast, SURE_IMPURITY, least_change=4.0, least_gap=4.0, gap_costs=2.0)
    totals = contrast.totals(())
    error = math.sqrt(contrast.design_effects[-1] * (totals[:, WW] / totals[:, W] ** 2).sum())

    def finish(job: Job) -> Candidate:
        sketch, grower, is_story = job
        least_gain = _LEAF_PRICE * error if grower is covering else LEAST_MERIT
        grown = grower.grow(sketch, most_leaves, least_gain)
        if is_story:
            grown = _without_idle_splits(contrast, grown, start)
        return _assess(finder, grown, is_story, error)

    # Amid other drift, the story that matters is the largest, and may not be among the surest.
    largest = sorted(told, key=lambda item: -abs(finder.effect(*item)))[:1]
    leading = dict.fromkeys([*largest, *told[:_STORIES]])
    chains = [start.with_chain(base, story.chain) for base, story in leading]
    jobs: list[Job] = [(chain, finder.changes, True) for chain in chains]
    jobs += [(chain, covering, False) for chain in chains[:1]]
    base = told[0][0] if told else ()
    firsts = covering.scan(base, each=True).top(_FIRST_SPLITS)
    firsts += Grower(contrast, VALUE_MOVED, least_change=4.0, least_gap=LEAST_GAP).scan(base).top(1)
    openings = [start.with_chain(base, [split]) for split in {s.key: s for s in firsts}.values()]
    if not start.splits:
        openings += [_adopted(finder, tree, most_leaves) for tree in proposals]
    jobs += [(sketch, covering, False) for sketch in openings if sketch.splits]
    candidates = in_parallel(finish, jobs)
    best = max((c for c in candidates if c.is_story), key=lambda c: c.merit, default=None)
    if best and not start.splits and room > 2:
        candidates += [finish((root, finder.changes, True)) for root in _rerooted(finder, best)]
    return _choose(finder, candidates) if candidates else Found(start)


def _without_idle_splits(contrast: Contrast, sketch: Sketch, start: Sketch) -> Sketch:
    """Cut the branches whose shares changed without moving the mean."""
    values, _ = sketch.values(contrast)
    least = _NEGLIGIBLE * max(map(abs, values.values()))
    needed = [path for path, value in values.items() if abs(value) >= least or path in start.splits]
    kept = {path[:depth] for path in needed for depth in range(len(path) + 1)}
    return Sketch({path: split for path, split in sketch.splits.items() if path in kept})


def _rerooted(finder: StoryFinder, best: Candidate) -> list[Sketch]:
    """A tree whose root is one of this one's lower splits, if three splits then say as much.

    Two causes on either side of a condition are easily told the wrong way up.
    """
    lower = sorted((path for path in best.evidence if path), key=lambda p: -best.evidence[p])
    roots = {best.sketch.splits[path].key: best.sketch.splits[path] for path in lower[:3]}

    def merit(root: Split) -> float:
        below = (max(finder.changes.best((side,))[0], 0) for side in (root, root.flipped()))
        return finder.evidence((), root) - 2 * root.cost + sum(below)

    root = max(roots.values(), key=merit, default=None)
    return [Sketch().with_chain((), [root])] if root and merit(root) > 0.8 * best.merit else []


def _choose(finder: StoryFinder, candidates: Sequence[Candidate]) -> Found:
    """A plain story that explains about as much as any tree; otherwise the fullest tree."""
    fallback = min(candidates, key=lambda c: c.gross + _LEAF_PRICE * c.sketch.leaf_count)
    # The score may be a step in one column, which no story on that column can improve on.
    step = fallback.sketch.splits[()].column if fallback.gross < 1e-3 else None
    for c in sorted((c for c in candidates if c.is_story), key=lambda c: -c.standing):
        if {split.column for split in c.sketch.splits.values()} == {step}:
            break
        if (
            c.is_plain
            and c.gross < fallback.gross + _GROSS_ALLOWANCE
            and max(c.evidence.values()) >= fallback.evidence[fallback.top]
            and not _slides(finder, c)
        ):
            return Found(c.sketch)
    return Found(fallback.sketch, _WIDENING)


def _slides(finder: StoryFinder, c: Candidate) -> bool:
    splits, top = c.sketch.splits, c.top
    # From the first split on the test's column, since a context may be part of the same drift.
    path = next(
        top[:at] for at in range(len(top) + 1) if splits[top[:at]].column == splits[top].column
    )
    return c.evidence[path] > 2 * LEAST_MERIT and finder.slides(
        path, splits[path], c.evidence[path]
    )


def _assess(finder: StoryFinder, sketch: Sketch, is_story: bool, error: float) -> Candidate:
    values, unexplained = sketch.values(finder.contrast)
    return Candidate(
        sketch,
        is_story,
        gross=float(np.abs(unexplained).sum() / error),
        values=values,
        evidence={path: finder.evidence(path, split) for path, split in sketch.splits.items()},
    )


def _adopted(finder: StoryFinder, tree: SubgroupTree, most_leaves: int) -> Sketch:
    """A model's tree moved to the nearest round edges, and cut where the evidence gives out."""
    contrast = finder.contrast

    def adopt(node: int, path: Path) -> dict[Path, object]:
        condition = tree.conditions[node]
        branch = None if condition is None else contrast.binned.nearest(condition)
        if branch is None or (branch.is_set and sum(branch.inside) > 6):
            return {}
        sides = [contrast.totals((*path, side)) for side in (branch, branch.flipped())]
        if min(side[:, W].min() for side in sides) <= 0:
            return {}
        below = adopt(node + 1, (*path, branch)) | adopt(
            tree.right[node], (*path, branch.flipped())
        )
        matters = finder.evidence(path, branch) > 4 and gap(*map(as_cell, sides))[1] > LEAST_GAP
        return (
            {path: branch if branch.holds else branch.flipped(), **below}
            if below or matters
            else {}
        )

    return Sketch(adopt(0, ())).first(most_leaves - 1)  # type: ignore[arg-type]
