"""Changes of the form "within this context, the share that passes this test moved".

Many trees explain a shift almost completely. The true one stands out because one conditional
carries all the change, so its evidence is the highest that any conditional can have.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shapshift.subgroups import criteria
from shapshift.subgroups.binning import Split
from shapshift.subgroups.criteria import CHANGE, CONTEXT, MEAN_MOVED, REFUSED, VALUE_MOVED, as_cell
from shapshift.subgroups.growth import Grower
from shapshift.subgroups.histograms import Contrast, Path
from shapshift.subgroups.scan import scan, with_test
from shapshift.trees.jit import in_parallel
from shapshift.trees.tally import W

LEAST_GAP = 8.0  # the evidence that a test's branches differ in score, so that it can matter
_SEEDS = 3  # of each sort
_MOST_CONTEXTS = 2
_REFITS = 3
_TURNED = 2
_SLIDING = 0.01  # of the test's own evidence
_PROMISING = 0.6  # of the original's merit, before a turned story is refitted


class Story(NamedTuple):
    merit: float  # the evidence for the change, less twice the costs of the test and contexts
    contexts: Path
    test: Split

    @property
    def chain(self) -> Path:
        return (*self.contexts, self.test)


class StoryFinder:
    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        self.changes = Grower(contrast, CHANGE, least_gap=LEAST_GAP)
        self._any_change = Grower(contrast, CHANGE)
        self._values = Grower(contrast, VALUE_MOVED, least_change=4.0)
        self._means = Grower(contrast, MEAN_MOVED)
        self._context_rule = self.changes.rule._replace(kind=CONTEXT)

    def find(self, base: Path, room: int) -> list[Story]:
        """Stories of at most `room` splits inside the subgroup `base`, best first."""
        tests = self._values.scan(base, each=True).top(_SEEDS)
        tests += self._any_change.scan(base, each=True).top(_SEEDS)
        seeds: list[tuple[Path, Split | None]] = [
            ((), test) for test in {t.key: t for t in tests}.values()
        ]
        # Changes that cancel leave no trace in their column, but the mean moves in their context.
        if room > 1:
            for split in self._means.scan(base, each=True).top(2):
                branches = (split, split.flipped())
                moved = max(branches, key=lambda b: criteria.mean_moved(self._cell((*base, b))))
                seeds.append(((moved,), None))
        most = min(_MOST_CONTEXTS, room - 1)
        stories = _distinct(in_parallel(lambda seed: self._develop(base, *seed, most), seeds))
        turned = [self._turned(base, story, most) for story in stories[:_TURNED]]
        return _distinct([*stories, *turned])

    def evidence(self, path: Path, test: Split) -> float:
        """That the share of a subgroup which passes a test differs between the sides."""
        passing, failing = (
            self.contrast.totals((*path, b))[:, ::3] for b in (test, test.flipped())
        )
        cell = as_cell(np.hstack([passing, failing]))
        return criteria.within(cell, 0.0) / self.contrast.design_effects[test.column]

    def effect(self, base: Path, story: Story) -> float:
        """How far a story alone moves the mean, in the scores' spread."""
        whole = self.contrast.totals((*base, *story.contexts))[:, W]
        p, q = self.contrast.totals((*base, *story.chain))[:, W] / whole
        return float((whole / self.contrast.weights).mean() * (q - p) * self._gap(base, story)[0])

    def slides(self, path: Path, test: Split, evidence: float) -> bool:
        """Whether the test's column also moved within its branches, as when all values drift.

        No threshold is then the cause, and the best one is where the score turns.
        """
        branches = () if test.is_set else (test, test.flipped())
        inside = (self._any_change.scan((*path, b), only=test.column).best()[0] for b in branches)
        # On both sides: a threshold that only misses a little leaves a change on one.
        return min(inside, default=0) > _SLIDING * evidence

    def _gap(self, base: Path, story: Story) -> tuple[float, float]:
        branches = (story.test, story.test.flipped())
        return criteria.gap(*(self._cell((*base, *story.contexts, b)) for b in branches))

    def _cell(self, path: Path) -> criteria.Cell:
        return as_cell(self.contrast.totals(path))

    def _story(self, base: Path, contexts: Path, test: Split) -> Story:
        costs = sum(split.cost for split in (*contexts, test))
        return Story(self.evidence((*base, *contexts), test) - 2 * costs, contexts, test)

    def _develop(self, base: Path, contexts: Path, test: Split | None, most: int) -> Story | None:
        test = test or self.changes.best((*base, *contexts))[1]
        if test is None:
            return None
        story = self._story(base, contexts, test)
        while len(story.contexts) < most:
            context = self._best_context((*base, *story.contexts), story.test)
            if context is None:
                break
            narrower = self._refit(base, self._story(base, (*story.contexts, context), story.test))
            if narrower.merit <= story.merit:
                break
            is_longer, story = len(narrower.contexts) > len(story.contexts), narrower
            if not is_longer:
                break
        # Finish on a test that can matter.
        if self._gap(base, story)[1] > LEAST_GAP * self.changes.rule.score_effect:
            return story
        _, test = self.changes.best((*base, *story.contexts))
        if test is not None and test.key != story.test.key:
            story = self._refit(base, self._story(base, story.contexts, test), self.changes)
        return None if test is None else story

    def _turned(self, base: Path, story: Story, most: int) -> Story | None:
        """A better story with the test as a context, and a context as the test.

        A change in A given B also shows as one in B given A, and refitting cannot swap them.
        """
        options = [
            self._story(base, (*(c for c in story.contexts if c is not test), context), test)
            for test in story.contexts
            for context in (story.test, story.test.flipped())
        ]
        best = max(options, key=_merit, default=None)
        if best is None or best.merit < _PROMISING * story.merit:
            return None
        test = best.test if best.test.holds else best.test.flipped()
        best = self._refit(base, best._replace(test=test))
        return self._develop(base, best.contexts, best.test, most)

    def _refit(self, base: Path, story: Story, tests: Grower | None = None) -> Story:
        """Choose the test and each context again in turn, with the others held, while it helps."""
        for turn in range(_REFITS):
            before = story
            path = (*base, *story.contexts)
            found = (tests or self._any_change).scan(path, only=story.test.column).best()[1]
            if found is not None and found.key != story.test.key:
                story = max(story, self._story(base, story.contexts, found), key=_merit)
            is_fresh = story is before and turn == 0 and tests is None
            for old in story.contexts[: -1 if is_fresh else None]:
                others = tuple(context for context in story.contexts if context is not old)
                options = [story, self._story(base, others, story.test)]
                context = self._best_context((*base, *others), story.test)
                if context is not None and context.key != old.key:
                    swapped = tuple(context if c is old else c for c in story.contexts)
                    options.append(self._story(base, swapped, story.test))
                story = max(options, key=_merit)
            if story is before:
                break
        return story

    def _best_context(self, path: Path, test: Split) -> Split | None:
        contrast = self.contrast
        everyone = contrast.histogram(path)
        histogram = with_test(contrast.histogram((*path, test)), everyone)
        layout = contrast.binned.layout
        effects = np.full(len(layout.form), contrast.design_effects[test.column])
        merit, split = scan(layout, histogram, self._context_rule, effects).best()
        if split is None or merit == REFUSED:
            return None
        own = histogram[:, layout.start[split.column] : layout.start[split.column + 1]]
        return max(
            (split, split.flipped()), key=lambda b: criteria.within(as_cell(b.bins @ own), 0.0)
        )


def _distinct(stories: Iterable[Story | None]) -> list[Story]:
    """Best first."""
    found = {(frozenset(c.key for c in s.contexts), s.test.key): s for s in stories if s}
    return sorted(found.values(), key=lambda story: -story.merit)


def _merit(story: Story) -> float:
    return story.merit
