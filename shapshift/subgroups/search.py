"""The search: propose trees in two ways, and choose among them by one rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapshift.subgroups.binning import Split
from shapshift.subgroups.criteria import SURE_IMPURITY, VALUE_MOVED, as_cell, gap
from shapshift.subgroups.growth import Grower, Sketch
from shapshift.subgroups.histograms import Contrast, Path
from shapshift.subgroups.stories import LEAST_GAP, Story, StoryFinder
from shapshift.subgroups.tree import SubgroupTree
from shapshift.trees.jit import in_parallel
from shapshift.trees.tally import WW, W

LEAST_MERIT = 6.0  # of the best story; below it, nothing moved
TUNE = dict(
    leaf=0.15,
    within=3.0,
    widen=1.25,
    firsts=4,
    stories=3,
    stable=0.03,
    carry=0.8,
    gapc=2.0,
    finish=6.0,
)


@dataclass(frozen=True, eq=False)
class Candidate:
    sketch: Sketch
    story: Story | None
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
    def top(self) -> Path:
        return max(self.values, key=lambda path: abs(self.values[path]))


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
    """Extend `start`. `looks` is how many contrasts are searched, each a chance of a false alarm."""
    room = most_leaves - start.leaf_count
    if room <= 0:
        return Found(start)
    finder = StoryFinder(contrast)
    told = [(base, story) for base in start.leaves() for story in finder.find(base, room)]
    told = [
        (base, story) for base, story in told if story.merit > LEAST_MERIT + 2 * math.log(looks)
    ]
    if not told:
        return Found(start)
    told.sort(key=lambda item: -item[1].merit)
    covering = Grower(
        contrast, SURE_IMPURITY, least_change=4.0, least_gap=4.0, gap_costs=TUNE["gapc"]
    )
    totals = contrast.totals(())
    error = math.sqrt(contrast.design_effects[-1] * (totals[:, WW] / totals[:, W] ** 2).sum())

    def finish(job: tuple[Sketch, Story | None]) -> Candidate:
        sketch, story = job
        if story is None:
            sketch = covering.grow(sketch, most_leaves, TUNE["leaf"] * error)
        else:
            sketch = finder.changes.grow(sketch, most_leaves, TUNE["finish"])
        return _assess(finder, sketch, story, error)

    jobs: list[tuple[Sketch, Story | None]] = []
    for base, story in told[: TUNE["stories"]]:
        jobs.append((start.with_chain(base, story.chain), story))
    for base, story in told[:1]:
        jobs.append((start.with_chain(base, story.chain), None))
    base = told[0][0]
    firsts = covering.scan(base, each=True).top(TUNE["firsts"])
    firsts += Grower(contrast, VALUE_MOVED, least_change=4.0, least_gap=LEAST_GAP).scan(base).top(1)
    jobs += [
        (start.with_chain(base, [split]), None) for split in {s.key: s for s in firsts}.values()
    ]
    if not start.splits:
        sketches = (_adopted(finder, tree, most_leaves) for tree in proposals)
        jobs += [(sketch, None) for sketch in sketches if sketch.splits]
    candidates = in_parallel(finish, jobs)
    best = max((c for c in candidates if c.story), key=lambda c: c.merit)
    if not start.splits and room > 2:
        candidates += [finish((sketch, best.story)) for sketch in _rerooted(finder, best)]
    return _choose(candidates)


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


def _choose(candidates: Sequence[Candidate]) -> Found:
    fallback = min(candidates, key=lambda c: c.gross + TUNE["leaf"] * c.sketch.leaf_count)
    for c in sorted((c for c in candidates if c.story), key=lambda c: -c.standing):
        top = c.top
        share = abs(c.values[top]) / sum(map(abs, c.values.values()))
        context = sum(c.evidence[top[:depth]] for depth in range(len(top)))
        is_stable = context < TUNE["stable"] * c.evidence[top] + 4 * len(top)
        is_plain = share >= TUNE["carry"] or (is_stable and len(top) > 0)
        if (
            is_plain
            and c.gross < fallback.gross + TUNE["within"]
            and max(c.evidence.values()) >= fallback.evidence[fallback.top]
        ):
            return Found(c.sketch)
    return Found(fallback.sketch, TUNE["widen"])


def _assess(finder: StoryFinder, sketch: Sketch, story: Story | None, error: float) -> Candidate:
    values, unexplained = sketch.values(finder.contrast)
    return Candidate(
        sketch,
        story,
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
