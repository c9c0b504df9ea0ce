"""From a route to a tree: the model's own, one of them pruned, or one grown on the rows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from shapshift.engine.options import DEFAULT_LEAVES, GROWN, Options, Route
from shapshift.engine.rows import LocalRows, Rows
from shapshift.engine.scoring import Scoring
from shapshift.engine.splitting import Splitter
from shapshift.engine.usable import Usable
from shapshift.errors import ShapShiftError
from shapshift.results.parts import Regime
from shapshift.subgroups.base import Choice
from shapshift.subgroups.behaviour.comparison import Comparison
from shapshift.subgroups.behaviour.segments import find_segments
from shapshift.subgroups.growth import opening, surrogate
from shapshift.subgroups.histograms import Contrast
from shapshift.subgroups.members import Member, assess_members, best_first, readable, translated
from shapshift.subgroups.sample import Scored
from shapshift.subgroups.search.choice import searched
from shapshift.subgroups.study import FINE_EDGES, SEARCH_EDGES, Study
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.columns import Kind
from shapshift.tables.conditions import Condition
from shapshift.tables.facts import shared_kind
from shapshift.tables.frames import header_for, require_columns
from shapshift.tables.rules import parse_conditions

_SELF_EXPLAINING_LEAVES = 16
_UNTRANSLATED = "The model's own trees are not used, because they cannot be put in your columns."


class Chooser:
    def __init__(
        self,
        scoring: Scoring,
        rows: Rows,
        usable: Usable,
        options: Options,
        is_over_time: bool = False,
    ) -> None:
        self._is_over_time = is_over_time
        self.rows, self.usable, self._options = rows, usable, options
        self._scoring, self._model = scoring, scoring.model
        self._studies: dict[frozenset[str], Study] = {}
        self._comparisons: dict[Study, Comparison] = {}
        self._members: dict[int | None, list[Member]] = {}

    @property
    def regime(self) -> Regime | None:
        """How the output may differ between the sides for the same row; None if it cannot."""
        if self._scoring.knows_change:
            return "input" if self._scoring.swap else "models"
        is_read = set(self.usable.dividing) & set(self._model.inputs or ())
        is_unknown = self._model.score_column or self._options.metric
        return "estimated" if is_unknown or (is_read and self._is_over_time) else None

    def choose(self, route: Route) -> tuple[Choice, list[Member], str | None]:
        """The tree; the model's trees that were compared; and why they were not used, if so."""
        model, method = self._model, route.method
        if route.tree is not None:
            return Choice.fixed(route.tree, "given"), [], None
        if route.member is not None and model.trees is None:
            raise ShapShiftError(
                f"There is no tree {route.member}: this is not a tree model that ShapShift can "
                f"read ({model.name}). Leave out member."
            )
        if not route.reads_members:
            return self._grown(route, "search" if method == "auto" else method), [], None
        if model.trees is None:
            if method != "auto" and not model.why_no_trees:
                raise ShapShiftError(
                    f"The method '{method}' needs a tree model that ShapShift can read, and this "
                    f"is not one ({model.name}). Use the method 'auto'."
                )
            grown = self._grown(route, "search" if method == "auto" else "surrogate")
            return grown, [], model.why_no_trees
        trees = model.trees.router.forest.trees
        if route.member is not None and route.member >= len(trees):
            raise ShapShiftError(
                f"There is no tree {route.member}: the model's are numbered 0 to {len(trees) - 1}."
            )
        if method == "tree" and len(trees) > 1 and route.member is None:
            raise ShapShiftError(
                f"The method 'tree' is for a single tree, and this model has {len(trees):,}. "
                "Use the method 'ensemble'."
            )
        whole = min(_SELF_EXPLAINING_LEAVES, route.max_leaves or math.inf)
        is_small = len(trees) == 1 and trees[0].leaf_count <= whole
        if method == "auto" and route.member is None and (self.regime or not is_small):
            return self._grown(route, "search"), [], None
        return self._own(route)

    def on(self, sides: Sequence[Scored]) -> "Chooser":
        """The same model and settings, on some of the rows."""
        rows = LocalRows(self._scoring, sides, self._options.unit)
        return Chooser(self._scoring, rows, self.usable, self._options)

    def members(self, most_leaves: int | None) -> list[Member]:
        assert self._model.trees is not None
        if most_leaves not in self._members:
            self._members[most_leaves] = assess_members(
                self._model.trees, self.rows.member_sums(), most_leaves, self.usable.in_members
            )
        return self._members[most_leaves]

    @property
    def study(self) -> Study:
        self.usable.require_some()
        return self.study_with({})

    def study_with(self, kinds: Mapping[str, Kind]) -> Study:
        """Of the usable columns, and these."""
        kinds, options = {**self.usable.kinds, **kinds} | self.usable.kinds, self._options
        if frozenset(kinds) not in self._studies:
            is_ratio, date = options.per is not None, self.usable.date
            study = Study(self.rows.sides, kinds, options.unit, options.seed, is_ratio, date)
            self._studies[frozenset(kinds)] = study
        return self._studies[frozenset(kinds)]

    def comparison(self, study: Study) -> Comparison:
        """Kept, since it may cost four fits."""
        if study not in self._comparisons:
            self._comparisons[study] = Comparison.of_sides(study, self._scoring.knows_change)
        return self._comparisons[study]

    def splitter(self, choice: Choice) -> Splitter | None:
        """For measuring a choice; None if there is only the mix to tell of."""
        regime = self.regime if choice.tree.segments or choice.method == "search" else None
        scoring, is_total = self._scoring, self._options.total
        if not (
            choice.tree.segments or regime or is_total or scoring.outcome or scoring.knows_change
        ):
            return None
        study = self.study_with(choice.tree.kinds)
        return Splitter(choice, regime, is_total, scoring, lambda _: self.comparison(study))

    def searched(
        self,
        comparison: Comparison,
        contrasts: Sequence[Contrast],
        first: str | Condition | None,
        most_leaves: int | None,
        looks: float = 1,
    ) -> Choice:
        """Behaviour first, and then the mix in what that leaves."""
        segments = find_segments(comparison) if self.regime else []
        is_asked = comparison.is_known or self._options.metric
        if len(segments) == 1 and not is_asked and not comparison.has_changed():
            segments = []
        if not segments:
            return searched(contrasts, first, most_leaves, looks)
        choice = Choice.fixed(SubgroupTree.of([None], {}), "search")
        if contrasts:
            binned = contrasts[0].binned.with_scores(comparison.mixed(segments))
            units = comparison.study.units
            mixed = [Contrast(binned, own.masks[0], own.masks[1], units) for own in contrasts]
            choice = searched(mixed, first, most_leaves, looks)
        tree = choice.tree.with_segments(segments, comparison.study.kinds)
        return replace(choice, tree=tree)

    def pinned(self, route: Route) -> tuple[Study, str | Condition | None]:
        """A route's first split as a column or a condition, and a study that has its column."""
        first, sides = route.first_split, self.rows.sides
        first = header_for(sides[0].table, first) if isinstance(first, str) else first
        if isinstance(first, str) and first not in sides[0].table.columns:
            conditions = parse_conditions(first, sides[0].table)
            if len(conditions) != 1:
                raise ShapShiftError("A first split is one condition, such as 'age <= 30'.")
            first = conditions[0]
        column = first if isinstance(first, str | None) else first.column
        if column is not None and column == self._options.actual:
            raise ShapShiftError(
                f"Column '{column}' is the outcome, so it may not define subgroups. Choose another."
            )
        if column is not None and column in (*self.usable.dividing, self.usable.date):
            raise ShapShiftError(
                f"Column '{column}' tells the two groups apart by definition, so a split on it "
                "only restates them. Choose another."
            )
        if column is None and self.regime in ("models", "input"):
            return self.study_with({}), first  # There is something to tell without any column.
        if column is None or column in self.usable.kinds:
            return self.study, first
        for side in sides:
            require_columns(side.table, [column], "the first split", "One of the tables")
        return self.study_with({column: shared_kind([s.table[column] for s in sides])}), first

    def _own(self, route: Route) -> tuple[Choice, list[Member], str | None]:
        members = self.members(
            route.max_leaves or (DEFAULT_LEAVES if route.method == "pruned" else None)
        )
        ranked = best_first(members) if route.member is None else [members[route.member]]
        found = next(self._translations(ranked), None)
        if found is None:
            fallback = "search" if route.method == "auto" else "surrogate"
            return self._grown(route, fallback), members, _UNTRANSLATED
        member, tree = found
        tree = readable(tree.conditions, tree.kinds, [side.table for side in self.rows.sides])
        method = route.method
        if method not in ("pruned", "kernel"):
            method = "tree" if len(members) == 1 else "ensemble"
        # Any split of any member could have been the one on show.
        splits = sum(other.leaves - 1 for other in members)
        index = member.index if len(members) > 1 else None
        return Choice(tree, method, math.log(max(splits, 1)), member=index), members, None

    def _translations(self, members: list[Member]) -> Iterator[tuple[Member, SubgroupTree]]:
        assert self._model.trees is not None
        for member in members:
            conditions = translated(self._model.trees, member)
            if conditions is not None:
                kinds = {
                    column: shared_kind([side.table[column] for side in self.rows.sides])
                    for column in {c.column for c in conditions if c is not None}
                }
                yield member, SubgroupTree.of(conditions, kinds)

    def _grown(self, route: Route, method: str) -> Choice:
        assert method in GROWN
        study, first = self.pinned(route)
        if method == "search" and not study.kinds:
            return self.searched(self.comparison(study), [], first, route.max_leaves)
        study = study if study.kinds else self.study
        condition = None if isinstance(first, str) else first
        binned = study.binned(SEARCH_EDGES if method == "search" else FINE_EDGES, condition)
        contrast = study.contrast(binned)
        if method == "search":
            return self.searched(self.comparison(study), [contrast], first, route.max_leaves)
        start, most = opening(contrast, first), route.max_leaves or DEFAULT_LEAVES
        return surrogate(contrast, start, most, method == "naive").choice(binned, method)
